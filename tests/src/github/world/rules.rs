//! The [`Rules`] of a branch are what a merge into it requires.

use std::collections::BTreeMap;

/// The app that runs workflows.
pub(crate) const ACTIONS: &str = "github-actions";

/// Where a rule is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleSource {
    /// In classic branch protection.
    Protection,
    /// In a ruleset.
    Ruleset,
}

#[derive(Default)]
pub(crate) struct Rules {
    /// The names that classic branch protection requires.
    pub(crate) by_protection: Vec<String>,
    pub(crate) by_ruleset: Vec<String>,
    /// The app that a required name must come from, where not any will do.
    pub(crate) apps: BTreeMap<String, String>,
    pub(crate) approvals: usize,
    pub(crate) resolved_threads: Option<RuleSource>,
    /// An environment that the head must have been deployed to.
    pub(crate) deployment: Option<(RuleSource, String)>,
}

/// The rules of every branch but the default one.
pub(crate) static NO_RULES: Rules = Rules {
    by_protection: Vec::new(),
    by_ruleset: Vec::new(),
    apps: BTreeMap::new(),
    approvals: 0,
    resolved_threads: None,
    deployment: None,
};

impl Rules {
    pub(crate) fn required(&self) -> impl Iterator<Item = &str> {
        self.by_protection.iter().chain(&self.by_ruleset).map(String::as_str)
    }

    /// Whether classic protection asks for anything.
    pub(crate) fn is_protected(&self) -> bool {
        !self.by_protection.is_empty()
            || self.resolved_threads == Some(RuleSource::Protection)
            || self.environment(RuleSource::Protection).is_some()
    }

    pub(crate) fn environment(&self, source: RuleSource) -> Option<&str> {
        let (set_in, environment) = self.deployment.as_ref()?;
        (*set_in == source).then_some(environment)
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
