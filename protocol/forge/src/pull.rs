//! A pull request's own state.

use jiff::Timestamp;

use crate::{Checks, CommitRef, Decision, Incomplete, Reviews};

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
    /// The checks that a merge requires, by protection or by an active ruleset.
    pub required: Result<Vec<Requirement>, Incomplete>,
    /// The checks of its test merge commit, if that has any.
    pub test_merge: Option<Checks>,
    /// Its latest removal from the merge queue, unless a merge caused that.
    pub ejection: Option<Ejection>,
    /// Its title.
    pub title: String,
    /// Whether its author is an owner, a member, a collaborator, a bot or the token's account.
    pub author_trusted: bool,
    /// The rest of what bears on its merge.
    pub merging: Merging,
    /// Where its reviewers stand, if that could be read.
    pub reviews: Option<Reviews>,
}

/// What bears on a merge, beside checks, conflicts and reviews.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Merging {
    /// Whether it is a draft.
    pub draft: bool,
    /// Whether its base merges through a queue.
    pub has_queue: bool,
    /// Whether it is in that queue.
    pub queued: bool,
    /// Whether it merges by itself once it can.
    pub auto_merge: bool,
    /// Whether its base is known not to be the default branch.
    pub off_default: bool,
    /// `None` if no rule asks for approvals.
    pub decision: Option<Decision>,
    /// Whether a rule asks that every review thread be resolved.
    pub must_resolve_threads: bool,
    /// The environments that a rule asks its head to reach, and that it has not.
    pub missing_deployments: Vec<String>,
    /// The tip of its base.
    pub base_tip: Option<CommitRef>,
    /// The full SHA of the commit that its merge made.
    pub merge_commit: Option<String>,
}

impl Pull {
    /// Whether a rule asks for an approval that it does not have.
    pub fn awaits_review(&self) -> bool {
        self.merging.decision.is_some_and(|it| it != Decision::Approved)
    }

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
    /// Whether a pattern matched it, which checks that have yet to report may match too.
    pub by_pattern: bool,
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
    /// The page of the commit that the queue's checks ran on.
    pub url: Option<String>,
    /// That commit.
    pub commit: Option<CommitRef>,
}
