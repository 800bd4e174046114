//! A change as lines removed and added. The rest of a host's file may hold secrets, so none of it is shown: there are
//! no lines of context, a removed line shows only its key, and a word that a changed line merely keeps is left out.

use std::collections::HashSet;

use similar::{ChangeTag, TextDiff};

pub(super) fn render(before: &str, after: &str) -> String {
    let diff = TextDiff::from_lines(before, after);
    let lines = |tag| {
        diff.iter_all_changes()
            .filter(|line| line.tag() == tag)
            .map(|line| line.value())
            .collect()
    };
    let deleted: Vec<&str> = lines(ChangeTag::Delete);
    let mut added: Vec<&str> = lines(ChangeTag::Insert);
    // The line before an addition gains a comma, which is not worth showing it for.
    let gist = |line: &str| line.replace([' ', '\t', '\r', '\n', ','], "");
    let mut removed = Vec::new();
    for old in deleted {
        if let Some(at) = added.iter().position(|new| gist(new) == gist(old)) {
            added.remove(at);
        } else {
            removed.push(old);
        }
    }
    let kept = &words(&removed) & &words(&added);
    let removed = removed.iter().map(|line| format!("- {}\n", key_of(line.trim_end())));
    removed
        .chain(
            added
                .iter()
                .map(|line| format!("+ {}\n", without(line.trim_end(), &kept))),
        )
        .collect()
}

/// A line up to its value. Even inside our own entry, any value may be one that the user put there.
fn key_of(line: &str) -> String {
    let is_name = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    let bare = line.trim_start();
    let is_heading = bare
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
        .is_some_and(is_name);
    if is_heading || bare.chars().all(divides) {
        return line.into();
    }
    let key = ["\":", " = "].into_iter().find_map(|mark| {
        let (key, _) = line.split_once(mark)?;
        is_name(key.trim_start().trim_start_matches('"')).then(|| format!("{key}{} ", mark.trim_end()))
    });
    format!("{}…", key.as_deref().unwrap_or(&line[..line.len() - bare.len()]))
}

fn divides(c: char) -> bool {
    c.is_whitespace() || "\"'{}[],:=".contains(c)
}

fn words<'a>(lines: &[&'a str]) -> HashSet<&'a str> {
    lines
        .iter()
        .flat_map(|line| line.split(divides))
        .filter(|word| !word.is_empty())
        .collect()
}

fn without(line: &str, kept: &HashSet<&str>) -> String {
    let hide = |piece: &str| {
        let word = piece.trim_end_matches(divides);
        if kept.contains(word) {
            piece.replacen(word, "…", 1)
        } else {
            piece.to_owned()
        }
    };
    line.split_inclusive(divides).map(hide).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_line_shows_no_value() {
        let before = "[a.env]\nKEY = 'hush'\nK='hush'\n  \"key\": \"hush\",\n  \"hush:x==\",\n}\n";
        assert_eq!(
            render(before, ""),
            "- [a.env]\n- KEY = …\n- …\n-   \"key\": …\n-   …\n- }\n"
        );
    }

    #[test]
    fn only_what_changes_is_shown() {
        assert_eq!(
            render("{\n \"key\": \"hush\"\n}\n", "{\n \"key\": \"hush\",\n \"new\": 1\n}\n"),
            "+  \"new\": 1\n"
        );
        let one_line = render(r#"{"key":"hush"}"#, "{\n\"key\":\"hush\",\n\"new\": 1\n}");
        assert!(
            one_line.contains("+ \"new\": 1") && !one_line.contains("hush"),
            "{one_line}"
        );
    }
}
