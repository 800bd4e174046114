//! A pull request's own state.

use jiff::Timestamp;

use crate::Incomplete;

/// A pull request, apart from its checks and remarks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pull {
    /// Open, merged or closed.
    pub state: PullState,
    /// The full SHA of its head.
    pub head: String,
    /// Its base branch.
    pub base: String,
    /// Whether it conflicts; `None` while GitHub has not worked that out.
    pub conflicting: Option<bool>,
    /// Whether being behind the base blocks the merge; `None` while the merge state is unknown.
    pub behind: Option<bool>,
    /// The names of the checks that the base requires, by protection or by an active ruleset.
    pub required: Result<Vec<String>, Incomplete>,
    /// Its latest removal from the merge queue, unless a merge caused that.
    pub ejection: Option<Ejection>,
}

/// Whether a pull request has ended, and who ended it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PullState {
    /// It has not.
    Open,
    /// Merged, by this login.
    Merged(Option<String>),
    /// Closed, by this login.
    Closed(Option<String>),
}

/// A removal from the merge queue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ejection {
    /// The event's id.
    pub id: String,
    /// When it happened.
    pub at: Timestamp,
    /// GitHub's reason.
    pub reason: Option<String>,
    /// The commit that the queue's checks ran on.
    pub url: Option<String>,
}
