//! The checks that a watch has been told to leave out.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wakeful_protocol::{Check, Error, WatchOptions, text};
use wildmatch::WildMatch;

const MAX_PATTERNS: usize = 100;

/// Patterns in lower case. Each is tried on a check's name, and on `workflow / name`, which is how a forge shows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::kinds) struct IgnoredChecks(Box<[String]>);

impl IgnoredChecks {
    pub(in crate::kinds) fn new(patterns: &BTreeSet<String>) -> Result<Self, Error> {
        let patterns: BTreeSet<_> = patterns.iter().map(|pattern| tidy(pattern)).collect();
        if patterns.len() > MAX_PATTERNS {
            return Err(Error::invalid(format!(
                "a watch ignores checks by at most {MAX_PATTERNS} patterns; use `*` to cover several"
            )));
        }
        let lengths = 1..=text::MAX_SNIPPET;
        if let Some(bad) = patterns.iter().find(|it| !lengths.contains(&it.chars().count())) {
            return Err(Error::invalid(format!(
                "{} is no pattern for a check's name; give 1 to {} characters, such as `codecov/*`",
                text::excerpt(bad),
                text::MAX_SNIPPET
            )));
        }
        Ok(Self(patterns.into_iter().collect()))
    }

    pub(in crate::kinds) fn edit(&mut self, options: &WatchOptions) -> Result<(), Error> {
        let mut patterns: BTreeSet<_> = self.0.iter().cloned().collect();
        for pattern in &options.unignore_checks {
            if !patterns.remove(&tidy(pattern)) {
                return Err(Error::invalid(format!(
                    "the watch has no pattern {}; it has: {}",
                    text::excerpt(pattern),
                    self.listed()
                )));
            }
        }
        patterns.extend(options.ignore_checks.iter().cloned());
        *self = Self::new(&patterns)?;
        Ok(())
    }

    pub(in crate::kinds) fn in_words(&self) -> Option<String> {
        (!self.is_empty()).then(|| format!("checks that match {}", self.listed()))
    }

    fn listed(&self) -> String {
        if self.is_empty() {
            return "none".into();
        }
        Vec::from_iter(self.0.iter().map(|pattern| text::excerpt(pattern))).join(", ")
    }

    pub(in crate::kinds) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(in crate::kinds) fn lacks_any_of(&self, asked: &BTreeSet<String>) -> bool {
        asked.iter().any(|pattern| !self.0.contains(&tidy(pattern)))
    }

    pub(in crate::kinds) fn covers(&self, check: &Check) -> bool {
        self.matches(check.workflow.as_deref(), &check.name)
    }

    pub(super) fn matches(&self, workflow: Option<&str>, name: &str) -> bool {
        self.0.iter().any(|pattern| {
            let pattern = WildMatch::new_case_insensitive(pattern);
            pattern.matches(name) || workflow.is_some_and(|workflow| pattern.matches(&format!("{workflow} / {name}")))
        })
    }
}

fn tidy(pattern: &str) -> String {
    text::trim(pattern).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_a_whole_name_with_or_without_its_workflow() {
        for (pattern, matches) in [
            ("Deploy (web)", true),
            (" deploy* ", true),
            ("preview / *", true),
            ("deploy (???)", true),
            ("deploy", false),
            ("preview", false),
        ] {
            let ignored = IgnoredChecks::new(&[pattern.into()].into()).unwrap();
            assert_eq!(ignored.matches(Some("Preview"), "deploy (web)"), matches, "{pattern}");
        }
    }

    #[test]
    fn an_empty_pattern_and_the_removal_of_an_absent_one_are_refused() {
        assert!(IgnoredChecks::new(&[" ".into()].into()).is_err());
        let mut options = WatchOptions::default();
        options.unignore_checks = ["lint".into()].into();
        let mut ignored = IgnoredChecks::new(&["docs".into()].into()).unwrap();
        assert!(ignored.edit(&options).unwrap_err().message.contains("`docs`"));
    }
}
