//! Whether a pull request can be merged, and what is in the way.

use serde::{Deserialize, Serialize};
use wakeful_forge::{Decision, MergeState, Pull};
use wakeful_protocol::{Blocker, Gate, Merge};

/// The most names that are kept in one list.
const MAX_NAMES: usize = 10;

/// What the last read said of a merge, beside the checks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Readiness {
    /// `None` while the forge has not said.
    word: Option<ForgeWord>,
    draft: bool,
    queued: bool,
    pub(super) has_queue: bool,
    pub(super) auto_merge: bool,
    pub(super) off_default: bool,
    needs_approval: bool,
    changes_requested: bool,
    must_resolve_threads: bool,
    /// Whether the last read showed the reviews.
    knows_reviews: bool,
    pub(super) unresolved: u32,
    /// Whether it has threads that were not read.
    pub(super) may_have_more: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) names: Option<Box<Names>>,
    /// Whether the last look that could tell had a blocker other than the checks.
    pub(super) was_blocked: bool,
}

/// Whom and what it waits for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Names {
    pub(super) objectors: Vec<String>,
    /// A team is `None`.
    pub(super) requested: Vec<Option<String>>,
    pub(super) environments: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ForgeWord {
    Allows,
    Blocks,
    Conflicts,
}

/// What the rest of the watch knows.
#[derive(Clone, Copy)]
pub(super) struct Branch {
    pub(super) gate: Gate,
    pub(super) conflicting: bool,
    pub(super) behind: bool,
}

impl Readiness {
    /// Takes a read. While the forge has no word its last one stands, unless the pull request `has_changed`.
    pub(super) fn record(&mut self, pull: &Pull, has_changed: bool) {
        self.word = match pull.merge_state {
            Some(MergeState::Clean | MergeState::Unstable) => Some(ForgeWord::Allows),
            Some(MergeState::Blocked | MergeState::Behind) => Some(ForgeWord::Blocks),
            Some(MergeState::Dirty) => Some(ForgeWord::Conflicts),
            None => self.word.filter(|_| !has_changed),
        };
        let merging = &pull.merging;
        self.draft = merging.draft;
        self.queued = merging.queued;
        self.has_queue = merging.has_queue;
        self.auto_merge = merging.auto_merge;
        self.off_default = merging.off_default;
        self.needs_approval = merging.decision == Some(Decision::ReviewRequired);
        self.changes_requested = merging.decision == Some(Decision::ChangesRequested);
        self.must_resolve_threads = merging.must_resolve_threads;
        self.knows_reviews = pull.reviews.is_some();

        let mut names = self.names.take().unwrap_or_default();
        names.environments = merging.missing_deployments.iter().take(MAX_NAMES).cloned().collect();
        if let Some(reviews) = &pull.reviews {
            let objectors = reviews.objections.iter().take(MAX_NAMES);
            names.objectors = objectors.map(|it| it.author.clone().unwrap_or_default()).collect();
            names.requested = reviews.requested.iter().take(MAX_NAMES).cloned().collect();
            self.unresolved = reviews.threads.iter().filter(|thread| !thread.resolved).count() as u32;
            self.may_have_more = reviews.unread_threads > 0;
        }
        self.names = (*names != Names::default()).then_some(names);
    }

    pub(super) fn forget_word(&mut self) {
        self.word = None;
    }

    pub(super) fn awaits_forge(&self) -> bool {
        self.word.is_none()
    }

    pub(super) fn judge(&self, branch: Branch) -> (Merge, Vec<Blocker>) {
        if self.queued {
            return (Merge::Queued, Vec::new());
        }
        let blockers = self.known_blockers(branch);
        if !blockers.is_empty() {
            return (Merge::Blocked, blockers);
        }
        match self.word.filter(|_| branch.gate == Gate::Passed && self.knows_reviews) {
            Some(ForgeWord::Allows) => (Merge::Ready, Vec::new()),
            Some(_) => (Merge::Blocked, vec![Blocker::Other]),
            None => (Merge::Unknown, Vec::new()),
        }
    }

    fn known_blockers(&self, branch: Branch) -> Vec<Blocker> {
        let names = self.names.as_deref();
        let has_objectors = names.is_some_and(|names| !names.objectors.is_empty());
        let conflicts = branch.conflicting || self.word == Some(ForgeWord::Conflicts);
        let blockers = [
            (Blocker::Checks, !matches!(branch.gate, Gate::Passed | Gate::Unknown)),
            (Blocker::Draft, self.draft),
            (Blocker::Conflict, conflicts),
            (Blocker::Behind, branch.behind),
            (Blocker::ReviewRequired, self.needs_approval),
            (Blocker::ChangesRequested, self.changes_requested || has_objectors),
            (
                Blocker::UnresolvedThreads,
                self.must_resolve_threads && self.unresolved > 0,
            ),
            (
                Blocker::Deployments,
                names.is_some_and(|names| !names.environments.is_empty()),
            ),
        ];
        let holding = blockers.into_iter().filter(|(_, holds)| *holds);
        holding.map(|(blocker, _)| blocker).collect()
    }

    /// Notes a look, and says whether it is the one that finds the last blocker gone.
    pub(super) fn advance(&mut self, branch: Branch) -> bool {
        let (merge, blockers) = self.judge(branch);
        let is_blocked = blockers.iter().any(|blocker| *blocker != Blocker::Checks);
        let became_ready = self.was_blocked && merge == Merge::Ready;
        let can_tell = merge == Merge::Queued || (merge != Merge::Unknown && !self.awaits_forge());
        self.was_blocked = is_blocked || (self.was_blocked && !can_tell);
        became_ready
    }
}
