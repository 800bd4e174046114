//! Everything that reports on a commit, as GitHub lists it: superseded runs too.

use jiff::Timestamp;

use crate::Incomplete;

/// A commit's checks, as far as they could be read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checks {
    /// The commit's full SHA.
    pub head: String,
    /// Check runs and legacy statuses.
    pub rows: Vec<CheckRow>,
    /// The suites that have a workflow run.
    pub runs: Vec<WorkflowRun>,
    /// Why there may be more than these.
    pub gap: Option<Incomplete>,
}

/// A check run or a legacy status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckRow {
    /// Its node id. A rerun has a new one, and so has a job that is carried into a new attempt.
    pub id: String,
    /// Its `databaseId`, or 0 for a status.
    pub serial: i64,
    /// Its name or context.
    pub name: String,
    /// Who reported it.
    pub reporter: Reporter,
    /// The id of its suite, which is a [`WorkflowRun::suite`] if a workflow made it.
    pub suite: Option<String>,
    /// How it stands.
    pub outcome: Outcome,
    /// Whether it waits for an environment.
    pub waiting: bool,
    /// When it began.
    pub started: Option<Timestamp>,
    /// When it ended.
    pub ended: Option<Timestamp>,
    /// Its details, if the link is http(s).
    pub url: Option<String>,
}

/// Who reported a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reporter {
    /// It is a check run of the app with this id, unless that app has been deleted.
    App(Option<i64>),
    /// It is a status, and GitHub says that an app posted it, but not which.
    StatusOfAnApp,
    /// It is a status from anyone else.
    Status,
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
    /// Whether it waits for an environment's reviewer.
    pub awaits_reviewer: bool,
    /// Its page.
    pub url: Option<String>,
    /// Its attempt, from 1, if the server says.
    pub attempt: Option<u32>,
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
