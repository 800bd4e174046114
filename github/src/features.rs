//! What an older server may lack. A query marks each part that it can do without with a comment, `# Optional: NAME`,
//! and is sent without the parts of any [`Feature`] that the server has refused.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tokio::time::Instant;

const MARK: &str = "# Optional: ";
/// A feature that has worked and is then refused is more likely a passing fault than an older server.
const RETRY_PROVEN: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Feature {
    MergeQueue,
    /// Every server has it, but it is slow to work out, so a read can leave it out.
    Mergeability,
    MergeState,
    Protection,
    Rulesets,
    RunAttempts,
    Stacks,
    TestMerges,
    PullFingerprints,
    CommitFingerprints,
}

impl Feature {
    /// Those that are parts of a query, where the others are whole queries.
    const PARTS: [Self; 8] = [
        Self::MergeQueue,
        Self::Mergeability,
        Self::MergeState,
        Self::Protection,
        Self::Rulesets,
        Self::RunAttempts,
        Self::Stacks,
        Self::TestMerges,
    ];

    /// Its name in a query's mark, and in `status`.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::MergeQueue => "merge queue",
            Self::Mergeability => "mergeability",
            Self::MergeState => "merge state",
            Self::Protection => "protection details",
            Self::Rulesets => "rulesets",
            Self::RunAttempts => "run attempts",
            Self::Stacks => "stacked pull requests",
            Self::TestMerges => "test merge commits",
            Self::PullFingerprints => "fingerprints of pull requests",
            Self::CommitFingerprints => "fingerprints of commits",
        }
    }

    /// The words, in lower case, by which a refusal names one of its fields or types.
    fn words(self) -> &'static [&'static str] {
        match self {
            Self::MergeQueue => &["mergequeue", "merge_queue"],
            Self::MergeState => &["mergestatestatus"],
            Self::Protection => &["branchprotectionrule", "requiredstatuscheckdescription"],
            Self::Rulesets => &[
                "rules",
                "repositoryrule",
                "requiredstatuschecksparameters",
                "pullrequestparameters",
                "requireddeploymentsparameters",
                "integrationid",
            ],
            Self::RunAttempts => &["runattempt"],
            Self::Stacks => &["stack"],
            Self::TestMerges => &["potentialmergecommit"],
            Self::Mergeability | Self::PullFingerprints | Self::CommitFingerprints => &[],
        }
    }

    fn decides_the_gate(self) -> bool {
        matches!(
            self,
            Self::Protection | Self::Rulesets | Self::Stacks | Self::TestMerges
        )
    }

    /// The parts that a refusal names.
    pub(crate) fn named_in(refusal: &str) -> impl Iterator<Item = Self> {
        let refusal = refusal.to_ascii_lowercase();
        Self::PARTS
            .into_iter()
            .filter(move |feature| feature.words().iter().any(|word| refusal.contains(word)))
    }

    /// The parts that a query asks for.
    fn asked_by(query: &str) -> impl Iterator<Item = Self> {
        query.lines().filter_map(Self::marked_by)
    }

    fn marked_by(line: &str) -> Option<Self> {
        let name = line.strip_prefix(MARK)?;
        Self::PARTS.into_iter().find(|feature| feature.name() == name)
    }
}

/// What one server has been found to have, and to lack.
#[derive(Default)]
pub(crate) struct Support {
    proven: BTreeSet<Feature>,
    /// Each with the time from which it is asked for again.
    refused: BTreeMap<Feature, Instant>,
}

impl Support {
    pub(crate) fn lacking(&self, now: Instant) -> BTreeSet<Feature> {
        self.refused
            .iter()
            .filter(|(_, retry)| now < **retry)
            .map(|(feature, _)| *feature)
            .collect()
    }

    /// The names of all that were refused when they were last asked for.
    pub(crate) fn fallbacks(&self) -> Vec<String> {
        self.refused.keys().map(|feature| feature.name().to_owned()).collect()
    }

    pub(crate) fn refuse(&mut self, feature: Feature, refusal: &str, now: Instant, reread: Duration) {
        // A server that refuses only a part of a rule does have rules.
        if feature == Feature::Rulesets && !refusal.contains("rules'") {
            self.proven.insert(feature);
        }
        let wait = if self.proven.contains(&feature) {
            reread.min(RETRY_PROVEN)
        } else {
            reread
        };
        self.refused.insert(feature, now + wait);
    }

    /// Notes that this query was answered. `whole` is the feature that it is, if it is one.
    pub(crate) fn confirm(&mut self, query: &str, whole: Option<Feature>) {
        for feature in Feature::asked_by(query).chain(whole) {
            self.refused.remove(&feature);
            self.proven.insert(feature);
        }
    }

    /// Whether doing without these hides rules that the server is known to have.
    pub(crate) fn hides_rules(&self, lacking: &BTreeSet<Feature>) -> bool {
        lacking
            .iter()
            .any(|feature| feature.decides_the_gate() && self.proven.contains(feature))
    }
}

/// The query less each marked fragment of a feature that is `lacking`, and less the spreads of those fragments.
pub(crate) fn without<'a>(query: &'a str, lacking: &BTreeSet<Feature>) -> Cow<'a, str> {
    let is_lacking = |line: &str| Feature::marked_by(line).is_some_and(|feature| lacking.contains(&feature));
    if !query.lines().any(is_lacking) {
        return query.into();
    }
    let (dropped, kept): (Vec<_>, Vec<_>) = query.split("\n\n").partition(|part| part.lines().any(is_lacking));
    let mut text = kept.join("\n\n");
    for name in dropped
        .iter()
        .filter_map(|part| part.split_once("fragment ")?.1.split(' ').next())
    {
        text = text.replace(&format!(" ...{name} "), " ");
    }
    text.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_blames_only_the_feature_that_it_names() {
        for (refusal, blamed) in [
            (
                "Field 'isInMergeQueue' doesn't exist on type 'PullRequest'",
                &[Feature::MergeQueue][..],
            ),
            (
                "'timelineItems' has an invalid value ([REMOVED_FROM_MERGE_QUEUE_EVENT])",
                &[Feature::MergeQueue],
            ),
            ("Field 'rules' doesn't exist on type 'Ref'", &[Feature::Rulesets]),
            (
                "Field 'requiredStatusChecks' doesn't exist on type 'BranchProtectionRule'",
                &[Feature::Protection],
            ),
            (
                "Field 'checkRunCountsByState' doesn't exist on type 'StatusCheckRollupContextConnection'",
                &[],
            ),
        ] {
            assert_eq!(Feature::named_in(refusal).collect::<Vec<_>>(), blamed, "{refusal}");
        }
    }

    #[test]
    fn only_the_lacking_fragment_and_its_spread_are_left_out() {
        let rest = "\n\n# Optional: rulesets\nfragment AB on T { b }\n";
        let query = format!("query Q {{ ...A ...AB }}\n\n# Optional: merge queue\nfragment A on T {{\n  a\n}}{rest}");
        assert_eq!(
            without(&query, &[Feature::MergeQueue].into()),
            format!("query Q {{ ...AB }}{rest}")
        );
        assert_eq!(without(&query, &[Feature::Stacks].into()), query);
    }
}
