//! The text of each query, and what a batch of fingerprints costs.

use std::fmt::Write;

macro_rules! queries {
    ($($name:ident: $file:literal,)*) => {$(
        pub(crate) const $name: &str = include_str!(concat!("../queries/", $file, ".graphql"));
    )*};
}

queries! {
    BRANCH: "branch",
    COMMIT: "commit",
    FINGERPRINTS: "fingerprints",
    FRAGMENTS: "fragments",
    ISSUE: "issue",
    ISSUE_COMMENTS: "issue_comments",
    JOBS: "jobs",
    JOB_FAILURE: "job_failure",
    MEMBERS: "members",
    MERGE_REQUEST: "merge_request",
    MERGE_REQUEST_COMMENTS: "merge_request_comments",
    PIPELINE_FAILURE: "pipeline_failure",
    RELEASE: "release",
    RELEASES: "releases",
    VIEWER: "viewer",
}

/// Ends the line of a field that a free or an older server lacks.
const OPTIONAL: &str = "# optional";

/// The two things that a project numbers, each from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ItemKind {
    MergeRequest,
    Issue,
}

impl ItemKind {
    /// Its word in a page's address and in a REST route.
    pub(crate) fn route(self) -> &'static str {
        match self {
            Self::MergeRequest => "merge_requests",
            Self::Issue => "issues",
        }
    }

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::MergeRequest => "merge request",
            Self::Issue => "issue",
        }
    }

    /// The name under which the answer has the project at this place in a batch.
    pub(crate) fn alias(self, place: impl std::fmt::Display) -> String {
        match self {
            Self::MergeRequest => format!("mergeRequests{place}"),
            Self::Issue => format!("issues{place}"),
        }
    }

    /// The complexity of the fingerprints of `count` in one project. The selection is charged once, and 5% more for each.
    pub(crate) fn complexity(self, count: usize) -> usize {
        let selection = match self {
            Self::MergeRequest => 44,
            Self::Issue => 13,
        };
        2 + (selection * (20 + count)).div_ceil(20)
    }
}

/// The query for the fingerprints in several projects. A project is listed once for each kind that is wanted of it.
pub(crate) fn fingerprints(kinds: impl Iterator<Item = ItemKind>) -> String {
    let mut variables = String::new();
    let mut selections = String::new();
    for (place, kind) in kinds.enumerate() {
        let line = FINGERPRINTS.lines().find(|line| line.contains(&kind.alias(0)));
        selections += &line.expect("each kind has a line").replace('0', &place.to_string());
        selections.push('\n');
        write!(
            variables,
            "$path{place}: ID! $iids{place}: [String!] $first{place}: Int "
        )
        .expect("a string grows");
    }
    format!("query Fingerprints({variables}) {{\n  currentUser {{ username }}\n{selections}}}\n")
}

/// An operation less the optional fields that are `missing`, with the fragments that it uses.
pub(crate) fn document(operation: &str, missing: &[&str]) -> String {
    let is_kept = |line: &&str| optional_field(line).is_none_or(|field| !missing.contains(&field));
    let mut document = operation.lines().filter(is_kept).collect::<Vec<_>>().join("\n");
    // A fragment comes after those that it uses, so going backwards finds them all.
    for fragment in FRAGMENTS.rsplit("\n\n") {
        let name = fragment.split(' ').nth(1).expect("a fragment has a name");
        if document.contains(&format!("...{name}")) {
            document = format!("{document}\n{fragment}");
        }
    }
    document
}

/// The fields that an operation can do without.
pub(crate) fn optional_fields(operation: &str) -> impl Iterator<Item = &str> {
    operation.lines().filter_map(optional_field)
}

fn optional_field(line: &str) -> Option<&str> {
    line.strip_suffix(OPTIONAL)?.split_whitespace().next()
}
