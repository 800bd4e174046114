//! A pull request's own state.

use jiff::Timestamp;

use crate::{Checks, Incomplete};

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
    /// GitHub's own word on merging it; `None` while that is unknown.
    pub merge_state: Option<MergeState>,
    /// Whether a rule asks for an approval that it does not have.
    pub awaits_review: bool,
    /// The checks that a merge requires, by protection or by an active ruleset.
    pub required: Result<Vec<Requirement>, Incomplete>,
    /// The checks of its test merge commit, if that has any.
    pub test_merge: Option<Checks>,
    /// Its latest removal from the merge queue, unless a merge caused that.
    pub ejection: Option<Ejection>,
}

impl Pull {
    /// Whether being behind the base blocks the merge; `None` while the merge state is unknown.
    pub fn is_behind(&self) -> Option<bool> {
        self.merge_state.map(|state| state == MergeState::Behind)
    }

    /// Whether GitHub says that every rule is met.
    pub fn is_unblocked(&self) -> bool {
        matches!(self.merge_state, Some(MergeState::Clean | MergeState::Unstable))
    }
}

/// Whether GitHub would merge a pull request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeState {
    /// It would, and every check has passed.
    Clean,
    /// It would, though a check that is not required has not passed.
    Unstable,
    /// A rule is not met.
    Blocked,
    /// It is behind its base, and must not be.
    Behind,
    /// It conflicts.
    Dirty,
}

/// A check that a rule requires.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement {
    /// Its name.
    pub name: String,
    /// The id of the app that must report it, if the rule names one.
    pub app: Option<i64>,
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
