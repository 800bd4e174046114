//! Why a check failed. It is asked for apart from the shared reads, once for each new failure.

use wakeful_protocol::Repository;

/// A commit whose checks may be asked for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CommitRef {
    /// Its node id.
    pub id: String,
    /// Its full SHA.
    pub sha: String,
}

/// A failed check whose detail is asked for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CheckRef {
    /// Where it is.
    pub repository: Repository,
    /// Its node id.
    pub id: String,
    /// The number of the job whose log is wanted, if it has one that may be shown.
    pub job: Option<i64>,
}

/// What could be read of a failure. Each text is printable, masked, and at most [`MAX_LOG_BYTES`](crate::MAX_LOG_BYTES).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FailureDetail {
    /// The first step that failed.
    pub step: Option<String>,
    /// The lines of the job's log that explain it.
    pub log: Option<String>,
    /// Its annotations that report a failure, one after another.
    pub annotations: Option<String>,
    /// What its app said: a title and summary, or a status's description.
    pub summary: Option<String>,
}
