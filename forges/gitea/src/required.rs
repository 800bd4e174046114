//! The checks that a protected branch requires. Gitea's rules are globs, and wakeful's are names.

use std::collections::BTreeMap;

use regex::Regex;
use wakeful_forge::{CheckRow, Requirement};
use wakeful_rest::intake;

use crate::wire;

/// Every name that a glob matches. One that matches none stands for itself, and so is missing.
pub(crate) fn names(branch: &wire::Branch, rows: &[CheckRow]) -> Vec<Requirement> {
    // The globs stay listed after the rule is turned off.
    let globs = branch.status_check_contexts.iter().flatten();
    let mut names = BTreeMap::new();
    for glob in globs.filter(|_| branch.enable_status_check) {
        let pattern = pattern(glob);
        let is_match = |row: &&CheckRow| pattern.as_ref().is_some_and(|it| it.is_match(&row.name));
        let matches: Vec<_> = rows.iter().filter(is_match).map(|row| row.name.clone()).collect();
        if matches.is_empty() {
            names.insert(intake::name(glob.clone()), false);
        }
        for name in matches {
            let by_pattern = name != *glob;
            *names.entry(name).or_default() |= by_pattern;
        }
    }
    let required = |(name, by_pattern)| Requirement {
        name,
        app: None,
        by_pattern,
    };
    names.into_iter().map(required).collect()
}

/// `None` for a glob that is malformed.
fn pattern(glob: &str) -> Option<Regex> {
    let literal = |c: char| regex::escape(&c.to_string());
    let mut source = String::new();
    let mut open_braces = 0;
    let mut chars = glob.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '*' => source.push_str(".*"),
            '?' => source.push('.'),
            '\\' => source.push_str(&literal(chars.next()?)),
            '[' => {
                source.push_str(if chars.next_if_eq(&'!').is_some() { "[^" } else { "[" });
                loop {
                    match chars.next()? {
                        ']' => break,
                        '-' => source.push('-'),
                        member => source.push_str(&literal(member)),
                    }
                }
                source.push(']');
            }
            '{' => {
                open_braces += 1;
                source.push_str("(?:");
            }
            ',' if open_braces > 0 => source.push('|'),
            '}' if open_braces > 0 => {
                open_braces -= 1;
                source.push(')');
            }
            _ => source.push_str(&literal(c)),
        }
    }
    Regex::new(&format!("(?s)^(?:{source})$")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_matches_as_in_gitea() {
        for (glob, matched, other) in [
            ("ci/*", "ci/linux/arm", "CI/linux"),
            ("test-?", "test-1", "test-10"),
            ("shard [a-c]", "shard b", "shard d"),
            ("shard [!a-c]", "shard d", "shard b"),
            ("{lint,test {1,2}}", "test 2", "lint,test"),
            ("CI / a.b (push)", "CI / a.b (push)", "CI / axb (push)"),
            (r"a\*, b", "a*, b", "ab, b"),
        ] {
            let pattern = pattern(glob).unwrap();
            assert!(pattern.is_match(matched) && !pattern.is_match(other), "{glob}");
        }
    }

    #[test]
    fn a_malformed_glob_has_no_pattern() {
        for glob in ["[a", "{a,b", "a\\"] {
            assert!(pattern(glob).is_none(), "{glob}");
        }
    }
}
