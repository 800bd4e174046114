//! A [`Pull`] is a ticket with commits, reviews and a way to merge.

use std::cell::Cell;

use jiff::Timestamp;

use super::{
    World,
    commit::{Commit, CommitRow},
    remarks::{Author, Review, ReviewRow, Verdict},
    repo::{BASE_BRANCH, RepoRow},
    table::{Id, Row},
    ticket::{Change, Section, Ticket, TicketRow},
};
use crate::github::SimGitHub;

/// Whether a pull request merges without conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mergeable {
    /// It does.
    Mergeable,
    /// It does not.
    Conflicting,
    /// GitHub has not worked it out yet.
    Unknown,
}

/// Where the commits of a pull request come from.
pub(crate) struct Source {
    pub(crate) branch: String,
    pub(crate) fork_owner: Option<String>,
}

/// Whose review has been asked for.
#[derive(PartialEq, Eq)]
pub(crate) enum Reviewer {
    One(Author),
    Team,
}

/// A head that one read is shown in place of the real one.
struct StaleHead {
    commit: Id<CommitRow>,
    served_at: Cell<Option<Timestamp>>,
}

/// The commits in which GitHub has tried the merge.
#[derive(Default)]
pub(crate) struct TestMerges {
    /// That of the present head.
    pub(crate) present: Option<Id<CommitRow>>,
    previous: Option<Id<CommitRow>>,
    shows_previous: bool,
}

impl TestMerges {
    pub(crate) fn shown(&self) -> Option<Id<CommitRow>> {
        self.present.or(self.previous.filter(|_| self.shows_previous))
    }

    fn outdate(&mut self) {
        self.previous = self.present.take().or(self.previous);
    }
}

pub(crate) struct PullRow {
    pub(crate) ticket: Id<TicketRow>,
    pub(crate) source: Source,
    /// The branch of the pull request that it is stacked on.
    pub(crate) stacked_on: Option<String>,
    /// The last is the head.
    commits: Vec<Id<CommitRow>>,
    stale: Option<StaleHead>,
    pub(crate) test_merges: TestMerges,
    pub(crate) draft: bool,
    pub(crate) mergeable: Mergeable,
    pub(crate) behind: bool,
    /// The commit that the merge queue tests, while it is queued.
    pub(crate) queued: Option<Id<CommitRow>>,
    /// Whether a rule that no field shows blocks the merge.
    pub(crate) blocked: bool,
    pub(crate) auto_merge_since: Option<Timestamp>,
    pub(crate) merge_commit: Option<Id<CommitRow>>,
    pub(crate) requested: Vec<Reviewer>,
    pub(crate) reviews: Vec<Id<ReviewRow>>,
}

impl Row for PullRow {
    const PREFIX: &'static str = "PR";
}

impl PullRow {
    pub(crate) fn base(&self) -> &str {
        self.stacked_on.as_deref().unwrap_or(BASE_BRANCH)
    }

    fn head(&self) -> Id<CommitRow> {
        *self.commits.last().expect("a pull request has a commit")
    }

    /// The commits that a request is shown, up to and including the head.
    pub(crate) fn shown_commits(&self, now: Timestamp) -> &[Id<CommitRow>] {
        let Some(stale) = &self.stale else { return &self.commits };
        let served_at = stale.served_at.get().unwrap_or(now);
        stale.served_at.set(Some(served_at));
        let shown = self
            .commits
            .iter()
            .position(|&commit| commit == stale.commit && served_at == now);
        shown.map_or(&self.commits, |at| &self.commits[..=at])
    }

    pub(crate) fn shown_head(&self, now: Timestamp) -> Id<CommitRow> {
        *self.shown_commits(now).last().expect("a pull request has a commit")
    }
}

impl World {
    pub(super) fn add_pull(&mut self, repo: Id<RepoRow>, author: Author, title: &str, source: Source) -> Id<PullRow> {
        let ticket = self.add_ticket(repo, Section::Pull(self.pulls.next_id()), author, title);
        let head = self.add_commit(repo, &source.branch);
        self.repos[repo]
            .pulls_by_branch
            .entry(source.branch.clone())
            .or_default()
            .push(self.pulls.next_id());
        self.pulls.add(PullRow {
            ticket,
            source,
            stacked_on: None,
            commits: vec![head],
            stale: None,
            test_merges: TestMerges::default(),
            draft: false,
            mergeable: Mergeable::Mergeable,
            behind: false,
            queued: None,
            blocked: false,
            auto_merge_since: None,
            merge_commit: None,
            requested: Vec::new(),
            reviews: Vec::new(),
        })
    }

    pub(super) fn leave_queue(&mut self, pull: Id<PullRow>, reason: &str) {
        if let Some(tested) = self.pulls[pull].queued.take() {
            let removal = Change::RemovedFromQueue {
                reason: reason.into(),
                tested,
            };
            self.record(self.pulls[pull].ticket, Author::bot("github-merge-queue"), removal);
        }
    }

    fn add_test_merge(&mut self, id: Id<PullRow>) -> Id<CommitRow> {
        let pull = &self.pulls[id];
        let repo = self.tickets[pull.ticket].repo;
        let head = pull.head();
        let base = self.repos[repo]
            .resolve(pull.base())
            .unwrap_or_else(|| self.add_commit(repo, BASE_BRANCH));
        let merge = self.add_commit(repo, &format!("refs/pull/{}/merge", id.database_id()));
        self.commits[merge].parents = vec![base, head];
        merge
    }

    fn commit_for(&mut self, ticket: Id<TicketRow>, branch: &str) -> Id<CommitRow> {
        let repo = self.touch(ticket).repo;
        self.add_commit(repo, branch)
    }
}

/// A pull request into `main`. It is also a [`Ticket`].
#[derive(Clone)]
pub struct Pull {
    ticket: Ticket,
    id: Id<PullRow>,
}

impl std::ops::Deref for Pull {
    type Target = Ticket;

    fn deref(&self) -> &Ticket {
        &self.ticket
    }
}

impl Pull {
    pub(super) fn new(github: &SimGitHub, id: Id<PullRow>) -> Self {
        Self {
            ticket: Ticket::new(github, github.world(|world| world.pulls[id].ticket)),
            id,
        }
    }

    /// Its GraphQL node id.
    pub fn node_id(&self) -> String {
        self.id.node_id()
    }

    /// Its newest commit.
    pub fn head(&self) -> Commit {
        Commit::new(&self.github, self.row(|pull| pull.head()))
    }

    /// Pushes a new head, which has no checks. Mergeability stays as it was.
    pub fn push(&self) -> Commit {
        self.ticket(|world, ticket| {
            let head = world.commit_for(ticket, &world.pulls[self.id].source.branch.clone());
            world.pulls[self.id].commits.push(head);
            world.pulls[self.id].test_merges.outdate();
            Commit::new(&self.github, head)
        })
    }

    /// Force-pushes it back to one of its earlier commits, which still has its checks.
    pub fn force_push(&self, to: &Commit) {
        self.ticket(|world, ticket| {
            let repo = world.touch(ticket).repo;
            let pull = &mut world.pulls[self.id];
            let at = pull
                .commits
                .iter()
                .position(|&commit| commit == to.id)
                .expect("the commit is one of its own");
            pull.commits.truncate(at + 1);
            pull.test_merges.outdate();
            world.repos[repo].branches.insert(pull.source.branch.clone(), to.id);
        });
    }

    /// Shows the next read the head from before the last push, as GitHub can just after one. A read is all the requests
    /// of one second.
    pub fn serve_previous_head_once(&self) {
        self.row(|pull| {
            let commit = *pull.commits.iter().nth_back(1).expect("there has been a push");
            pull.stale = Some(StaleHead {
                commit,
                served_at: Cell::new(None),
            });
        });
    }

    /// The test merge commit of its present head. There is none until this is called, and a push drops it.
    pub fn test_merge(&self) -> Commit {
        self.github.world(|world| {
            let merge = world.pulls[self.id]
                .test_merges
                .present
                .unwrap_or_else(|| world.add_test_merge(self.id));
            world.pulls[self.id].test_merges = TestMerges {
                present: Some(merge),
                ..TestMerges::default()
            };
            Commit::new(&self.github, merge)
        })
    }

    /// Keeps showing the previous head's test merge commit after a push, until [`test_merge`](Self::test_merge).
    pub fn serve_stale_test_merge(&self) {
        self.row(|pull| pull.test_merges.shows_previous = true);
    }

    /// Makes the branch of another pull request its base. That has no rules, but those of `main` still bind it.
    pub fn stack_on(&self, below: &Pull) {
        let branch = below.row(|pull| pull.source.branch.clone());
        self.row(|pull| pull.stacked_on = Some(branch));
    }

    /// Converts it to a draft.
    pub fn make_draft(&self, by: impl Into<Author>) {
        self.set_draft(by.into(), true);
    }

    /// Marks it ready for review.
    pub fn make_ready(&self, by: impl Into<Author>) {
        self.set_draft(by.into(), false);
    }

    /// Sets its mergeability, which does not move `updatedAt`.
    pub fn set_mergeable(&self, mergeable: Mergeable) {
        self.row(|pull| pull.mergeable = mergeable);
    }

    /// Whether being behind the base blocks the merge.
    pub fn set_behind(&self, behind: bool) {
        self.row(|pull| pull.behind = behind);
    }

    /// Whether a rule that no field shows, such as one on signatures, blocks the merge.
    pub fn set_blocked(&self, blocked: bool) {
        self.row(|pull| pull.blocked = blocked);
    }

    /// Turns auto-merge on or off. Only [`merge`](Self::merge) merges it.
    pub fn set_auto_merge(&self, enabled: bool) {
        let since = enabled.then(|| self.github.now());
        self.row(|pull| pull.auto_merge_since = since);
    }

    /// Asks for a review. The request lasts until that reviewer submits one.
    pub fn request_review(&self, from: impl Into<Author>) {
        self.row(|pull| pull.requested.push(Reviewer::One(from.into())));
    }

    /// Asks a team for a review.
    pub fn request_team_review(&self) {
        self.row(|pull| pull.requested.push(Reviewer::Team));
    }

    /// The commit that its merge made, if it has been merged.
    pub fn merge_commit(&self) -> Option<Commit> {
        self.row(|pull| pull.merge_commit)
            .map(|id| Commit::new(&self.github, id))
    }

    /// Puts it in the merge queue, and returns the commit that the queue tests.
    pub fn enqueue(&self) -> Commit {
        self.ticket(|world, ticket| {
            let tested = world.commit_for(ticket, "gh-readonly-queue/main");
            world.pulls[self.id].queued = Some(tested);
            world.repos[world.tickets[ticket].repo].has_merge_queue = true;
            Commit::new(&self.github, tested)
        })
    }

    /// Removes it from the merge queue, if it is there, for a reason such as `failed_checks`.
    pub fn eject(&self, reason: &str) {
        self.github.world(|world| world.leave_queue(self.id, reason));
    }

    /// Merges it. If it was queued, that also logs a removal from the queue.
    pub fn merge(&self, by: impl Into<Author>) {
        let by = by.into();
        self.ticket(|world, ticket| {
            world.leave_queue(self.id, "merged");
            let base = world.pulls[self.id].base().to_owned();
            let merge = world.commit_for(ticket, &base);
            let pull = &mut world.pulls[self.id];
            pull.merge_commit = Some(merge);
            pull.mergeable = Mergeable::Unknown;
            world.record(ticket, by.clone(), Change::Merged);
            world.record(ticket, by, Change::Closed(None));
        });
    }

    /// Submits a review that has no inline comments.
    pub fn review(&self, by: impl Into<Author>, verdict: Verdict, body: &str) -> Review {
        let review = self.start_review(by);
        review.submit(verdict, body);
        review
    }

    /// Starts a pending review, which only its author sees until it is submitted.
    pub fn start_review(&self, by: impl Into<Author>) -> Review {
        Review::new(
            &self.github,
            self.github.world(|world| world.add_review(self.id, by.into())),
        )
    }

    fn row<R>(&self, visit: impl FnOnce(&mut PullRow) -> R) -> R {
        self.github.world(|world| visit(&mut world.pulls[self.id]))
    }

    fn ticket<R>(&self, visit: impl FnOnce(&mut World, Id<TicketRow>) -> R) -> R {
        self.github.world(|world| visit(world, world.pulls[self.id].ticket))
    }

    fn set_draft(&self, by: Author, draft: bool) {
        self.ticket(|world, ticket| {
            world.pulls[self.id].draft = draft;
            world.record(
                ticket,
                by,
                if draft {
                    Change::ConvertedToDraft
                } else {
                    Change::ReadyForReview
                },
            );
        });
    }
}
