//! A [`Pull`] is a ticket with commits, reviews and a way to merge.

use super::commit::{Commit, CommitRow};
use super::remarks::{Author, Comment, Review, ReviewRow, Verdict};
use super::repo::RepoRow;
use super::table::Id;
use super::ticket::{Change, TicketRow};
use super::{Access, World};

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
    pub(super) branch: String,
    pub(crate) fork_owner: Option<String>,
}

pub(crate) struct PullRow {
    pub(crate) ticket: Id<TicketRow>,
    pub(crate) source: Source,
    pub(crate) head: Id<CommitRow>,
    pub(crate) commits: Vec<Id<CommitRow>>,
    pub(crate) draft: bool,
    pub(crate) mergeable: Mergeable,
    pub(crate) behind: bool,
    /// The commit that the merge queue tests, while it is queued.
    pub(crate) queued: Option<Id<CommitRow>>,
    pub(crate) merged: bool,
    pub(crate) reviews: Vec<Id<ReviewRow>>,
}

impl World {
    pub(super) fn add_pull(&mut self, repo: Id<RepoRow>, author: Author, title: &str, source: Source) -> Id<PullRow> {
        let ticket = self.add_ticket(repo, "pull", author, title);
        let head = self.add_commit(repo, &source.branch);
        self.repos[repo].pulls_by_branch.entry(source.branch.clone()).or_default().push(self.pulls.next_id());
        let id = self.pulls.add(PullRow {
            ticket,
            source,
            head,
            commits: vec![head],
            draft: false,
            mergeable: Mergeable::Mergeable,
            behind: false,
            queued: None,
            merged: false,
            reviews: Vec::new(),
        });
        self.repos[repo].pulls.insert(self.tickets[ticket].number, id);
        id
    }

    fn commit_for(&mut self, ticket: Id<TicketRow>, branch: &str) -> Id<CommitRow> {
        let repo = self.touch(ticket).repo;
        self.add_commit(repo, branch)
    }
}

handle! {
    /// A pull request into `main`.
    Pull(PullRow in pulls, "PR")
}

impl Pull {
    /// Its number.
    pub fn number(&self) -> u64 {
        self.ticket(|world, ticket| world.tickets[ticket].number)
    }

    /// Its web address.
    pub fn url(&self) -> String {
        self.ticket(|world, ticket| world.ticket_url(&world.tickets[ticket]))
    }

    /// It as `owner/name#number`.
    pub fn reference(&self) -> String {
        self.ticket(|world, ticket| {
            let ticket = &world.tickets[ticket];
            format!("{}#{}", world.repos[ticket.repo].name, ticket.number)
        })
    }

    /// Its newest commit.
    pub fn head(&self) -> Commit {
        Commit::new(&self.github, self.row(|pull| pull.head))
    }

    /// Pushes a new head, which has no checks. Mergeability stays as it was.
    pub fn push(&self) -> Commit {
        self.ticket(|world, ticket| {
            let head = world.commit_for(ticket, &world.pulls[self.id].source.branch.clone());
            let pull = &mut world.pulls[self.id];
            pull.head = head;
            pull.commits.push(head);
            Commit::new(&self.github, head)
        })
    }

    /// Converts it to a draft.
    pub fn make_draft(&self, by: impl Into<Author>) {
        self.set_draft(by.into(), true);
    }

    /// Marks it ready for review.
    pub fn make_ready(&self, by: impl Into<Author>) {
        self.set_draft(by.into(), false);
    }

    /// Changes its title.
    pub fn edit_title(&self, by: impl Into<Author>, title: &str) {
        self.ticket(|world, ticket| {
            let from = world.tickets[ticket].title.clone();
            world.record(ticket, by.into(), Change::Renamed { from, to: title.into() });
        });
    }

    /// Changes its description.
    pub fn edit_body(&self, by: impl Into<Author>, body: &str) {
        self.ticket(|world, ticket| {
            let ticket = world.touch(ticket);
            ticket.body = body.into();
            ticket.last_edit = Some((by.into(), ticket.updated_at));
        });
    }

    /// Sets its mergeability, which does not move `updatedAt`.
    pub fn set_mergeable(&self, mergeable: Mergeable) {
        self.row(|pull| pull.mergeable = mergeable);
    }

    /// Whether being behind the base blocks the merge.
    pub fn set_behind(&self, behind: bool) {
        self.row(|pull| pull.behind = behind);
    }

    /// Puts it in the merge queue, and returns the commit that the queue tests.
    pub fn enqueue(&self) -> Commit {
        self.ticket(|world, ticket| {
            let tested = world.commit_for(ticket, "gh-readonly-queue/main");
            world.pulls[self.id].queued = Some(tested);
            Commit::new(&self.github, tested)
        })
    }

    /// Removes it from the merge queue, if it is there, for a reason such as `failed_checks`.
    pub fn eject(&self, reason: &str) {
        self.ticket(|world, ticket| self.leave_queue(world, ticket, reason));
    }

    /// Merges it. If it was queued, that also logs a removal from the queue.
    pub fn merge(&self, by: impl Into<Author>) {
        let by = by.into();
        self.ticket(|world, ticket| {
            self.leave_queue(world, ticket, "merged");
            let pull = &mut world.pulls[self.id];
            pull.merged = true;
            pull.mergeable = Mergeable::Unknown;
            world.record(ticket, by.clone(), Change::Merged);
            world.record(ticket, by, Change::Closed);
        });
    }

    /// Closes it without merging.
    pub fn close(&self, by: impl Into<Author>) {
        self.ticket(|world, ticket| {
            self.leave_queue(world, ticket, "manual");
            world.record(ticket, by.into(), Change::Closed);
        });
    }

    /// Reopens it.
    pub fn reopen(&self, by: impl Into<Author>) {
        self.ticket(|world, ticket| world.record(ticket, by.into(), Change::Reopened));
    }

    /// Adds a comment to its conversation.
    pub fn comment(&self, by: impl Into<Author>, body: &str) -> Comment {
        Comment::new(&self.github, self.ticket(|world, ticket| world.add_comment(ticket, by.into(), body)))
    }

    /// Submits a review that has no inline comments.
    pub fn review(&self, by: impl Into<Author>, verdict: Verdict, body: &str) -> Review {
        let review = self.start_review(by);
        review.submit(verdict, body);
        review
    }

    /// Starts a pending review, which only its author sees until it is submitted.
    pub fn start_review(&self, by: impl Into<Author>) -> Review {
        Review::new(&self.github, self.github.world(|world| world.add_review(self.id, by.into())))
    }

    /// Makes it answer `NOT_FOUND`.
    pub fn hide(&self) {
        self.set_access(Access::Hidden);
    }

    /// Makes every request that names it time out with a 502.
    pub fn poison(&self) {
        self.set_access(Access::Poisoned);
    }

    /// Undoes [`hide`](Self::hide) and [`poison`](Self::poison).
    pub fn show(&self) {
        self.set_access(Access::Open);
    }

    fn ticket<R>(&self, visit: impl FnOnce(&mut World, Id<TicketRow>) -> R) -> R {
        self.github.world(|world| visit(world, world.pulls[self.id].ticket))
    }

    fn set_access(&self, access: Access) {
        self.ticket(|world, ticket| world.tickets[ticket].access = access);
    }

    fn set_draft(&self, by: Author, draft: bool) {
        self.ticket(|world, ticket| {
            world.pulls[self.id].draft = draft;
            world.record(ticket, by, if draft { Change::ConvertedToDraft } else { Change::ReadyForReview });
        });
    }

    fn leave_queue(&self, world: &mut World, ticket: Id<TicketRow>, reason: &str) {
        if let Some(tested) = world.pulls[self.id].queued.take() {
            let removal = Change::RemovedFromQueue { reason: reason.into(), tested };
            world.record(ticket, Author::bot("github-merge-queue"), removal);
        }
    }
}
