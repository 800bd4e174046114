//! Everything that reports on a commit, as GitHub lists it: superseded runs too.

/// A complete list of a commit's checks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checks {
    /// The commit's full SHA.
    pub head: String,
    /// Check runs and legacy statuses.
    pub rows: Vec<CheckRow>,
    /// The suites that have a workflow run.
    pub runs: Vec<WorkflowRun>,
}

/// A check run or a legacy status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckRow {
    /// Its node id. A rerun has a new one.
    pub id: String,
    /// Its `databaseId`, or 0 for a status.
    pub serial: i64,
    /// Its name or context.
    pub name: String,
    /// The app that reported it; `None` for a status.
    pub app: Option<String>,
    /// The id of its suite, which is a [`WorkflowRun::suite`] if a workflow made it.
    pub suite: Option<String>,
    /// How it stands.
    pub outcome: Outcome,
    /// Its details, if the link is http(s).
    pub url: Option<String>,
}

/// A run of a workflow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkflowRun {
    /// The id of its suite.
    pub suite: String,
    /// Its `databaseId`: a newer run has a higher one.
    pub serial: i64,
    /// The workflow's id. Two workflows can share a name.
    pub workflow: String,
    /// The workflow's name.
    pub name: String,
    /// What triggered it.
    pub event: String,
    /// How its suite stands.
    pub outcome: Outcome,
    /// Its page.
    pub url: Option<String>,
}

/// A status and a conclusion as one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "these are GitHub's own words")]
pub enum Outcome {
    /// Not concluded, or concluded in a way that this release does not know.
    Pending,
    Success,
    Skipped,
    Neutral,
    Failure,
    Error,
    TimedOut,
    StartupFailure,
    Cancelled,
    Stale,
    ActionRequired,
}
