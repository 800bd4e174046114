//! The [`Rules`] of a branch are the checks that a merge into it requires.

use std::collections::BTreeMap;

/// The app that runs workflows.
pub(crate) const ACTIONS: &str = "github-actions";

#[derive(Default)]
pub(crate) struct Rules {
    /// The names that classic branch protection requires.
    pub(crate) by_protection: Vec<String>,
    pub(crate) by_ruleset: Vec<String>,
    /// The app that a required name must come from, where not any will do.
    pub(crate) apps: BTreeMap<String, String>,
}

/// The rules of every branch but the default one.
pub(crate) static NO_RULES: Rules = Rules {
    by_protection: Vec::new(),
    by_ruleset: Vec::new(),
    apps: BTreeMap::new(),
};

impl Rules {
    pub(crate) fn required(&self) -> impl Iterator<Item = &str> {
        self.by_protection.iter().chain(&self.by_ruleset).map(String::as_str)
    }

    pub(crate) fn app_for(&self, name: &str) -> Option<&str> {
        self.apps.get(name).map(String::as_str)
    }
}

/// The `databaseId` of an app, which follows from its slug alone.
pub(crate) fn app_id(slug: &str) -> u64 {
    const PRIME: u64 = 999_999_937;
    slug.bytes().fold(1, |id, byte| (id * 257 + u64::from(byte)) % PRIME)
}
