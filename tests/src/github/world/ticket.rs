//! A [`Ticket`] is an issue, a pull request or a discussion: a number, a title, a description, comments, and a timeline
//! of [`Event`]s, which a discussion keeps but does not show.

use jiff::Timestamp;

use super::{
    Access, World,
    commit::CommitRow,
    pull::PullRow,
    reactions::Reaction,
    remarks::{Author, Comment, CommentRow},
    repo::RepoRow,
    table::Id,
};

/// Why a ticket was closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CloseReason {
    /// An issue was done.
    Completed,
    /// An issue will not be done.
    NotPlanned,
    /// An issue or a discussion repeats another.
    Duplicate,
    /// A discussion reached its end.
    Resolved,
    /// A discussion no longer applies.
    Outdated,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Section {
    Issue,
    Pull(Id<PullRow>),
    Discussion,
}

/// The comment that answers a discussion.
pub(crate) struct Answer {
    pub(crate) comment: Id<CommentRow>,
    pub(crate) by: Author,
    pub(crate) at: Timestamp,
}

pub(crate) struct TicketRow {
    pub(crate) repo: Id<RepoRow>,
    pub(crate) number: u64,
    pub(crate) section: Section,
    pub(crate) author: Author,
    pub(crate) title: String,
    pub(crate) body: String,
    pub(crate) last_edit: Option<(Author, Timestamp)>,
    pub(crate) updated_at: Timestamp,
    pub(crate) closed_at: Option<Timestamp>,
    pub(crate) answer: Option<Answer>,
    pub(crate) comments: Vec<Id<CommentRow>>,
    pub(crate) reactions: Vec<Reaction>,
    pub(crate) timeline: Vec<Event>,
    /// How many events the timeline shows, while it lags.
    pub(crate) shown_events: Option<usize>,
    pub(crate) access: Access,
}

pub(crate) struct Event {
    pub(crate) serial: u64,
    pub(crate) at: Timestamp,
    pub(crate) actor: Author,
    pub(crate) change: Change,
}

pub(crate) enum Change {
    Renamed { from: String, to: String },
    Closed(Option<CloseReason>),
    Reopened,
    Merged,
    ConvertedToDraft,
    ReadyForReview,
    RemovedFromQueue { reason: String, tested: Id<CommitRow> },
}

impl World {
    pub(crate) fn ticket_url(&self, ticket: &TicketRow) -> String {
        let section = match ticket.section {
            Section::Issue => "issues",
            Section::Pull(_) => "pull",
            Section::Discussion => "discussions",
        };
        format!("{}/{section}/{}", self.repos[ticket.repo].url(), ticket.number)
    }

    pub(crate) fn ticket_access(&self, id: Id<TicketRow>) -> Access {
        let ticket = &self.tickets[id];
        ticket.access.max(self.repos[ticket.repo].access)
    }

    pub(super) fn add_ticket(
        &mut self,
        repo: Id<RepoRow>,
        section: Section,
        author: Author,
        title: &str,
    ) -> Id<TicketRow> {
        let numbered = &mut self.repos[repo].tickets;
        numbered.push(self.tickets.next_id());
        let number = numbered.len() as u64;
        self.tickets.add(TicketRow {
            repo,
            number,
            section,
            author,
            title: title.into(),
            body: String::new(),
            last_edit: None,
            updated_at: self.now,
            closed_at: None,
            answer: None,
            comments: Vec::new(),
            reactions: Vec::new(),
            timeline: Vec::new(),
            shown_events: None,
            access: Access::Open,
        })
    }

    /// Opens a ticket for a change that moves its `updatedAt`.
    pub(super) fn touch(&mut self, id: Id<TicketRow>) -> &mut TicketRow {
        let ticket = &mut self.tickets[id];
        ticket.updated_at = self.now;
        ticket
    }

    /// Applies a change to a ticket, and puts it on the timeline.
    pub(super) fn record(&mut self, id: Id<TicketRow>, actor: Author, change: Change) {
        let event = Event {
            serial: self.serial(),
            at: self.now,
            actor,
            change,
        };
        let ticket = self.touch(id);
        match &event.change {
            Change::Renamed { to, .. } => ticket.title.clone_from(to),
            Change::Closed(_) => ticket.closed_at = Some(event.at),
            Change::Reopened => ticket.closed_at = None,
            _ => {}
        }
        ticket.timeline.push(event);
    }
}

handle! {
    /// An issue, a pull request or a discussion.
    Ticket(TicketRow in tickets, "T")
}
target!(Ticket);

impl Ticket {
    /// Its number.
    pub fn number(&self) -> u64 {
        self.row(|ticket| ticket.number)
    }

    /// Its web address.
    pub fn url(&self) -> String {
        self.github.world(|world| world.ticket_url(&world.tickets[self.id]))
    }

    /// It as `owner/name#number`.
    pub fn reference(&self) -> String {
        self.github.world(|world| {
            let ticket = &world.tickets[self.id];
            format!("{}#{}", world.repos[ticket.repo].name, ticket.number)
        })
    }

    /// Makes it someone else's, as if they had opened it.
    pub fn set_author(&self, author: impl Into<Author>) {
        self.row(|ticket| ticket.author = author.into());
    }

    /// Changes its title.
    pub fn edit_title(&self, by: impl Into<Author>, title: &str) {
        let from = self.row(|ticket| ticket.title.clone());
        self.github
            .world(|world| world.record(self.id, by.into(), Change::Renamed { from, to: title.into() }));
    }

    /// Changes its description.
    pub fn edit_body(&self, by: impl Into<Author>, body: &str) {
        self.github.world(|world| {
            let ticket = world.touch(self.id);
            ticket.body = body.into();
            ticket.last_edit = Some((by.into(), ticket.updated_at));
        });
    }

    /// Closes it: an issue as completed, a discussion as resolved, a pull request without merging.
    pub fn close(&self, by: impl Into<Author>) {
        match self.row(|ticket| ticket.section) {
            Section::Issue => self.close_as(by, CloseReason::Completed),
            Section::Discussion => self.close_as(by, CloseReason::Resolved),
            Section::Pull(pull) => self.github.world(|world| {
                world.leave_queue(pull, "manual");
                world.record(self.id, by.into(), Change::Closed(None));
            }),
        }
    }

    /// Closes an issue or a discussion, for a reason that its kind has.
    pub fn close_as(&self, by: impl Into<Author>, reason: CloseReason) {
        self.github
            .world(|world| world.record(self.id, by.into(), Change::Closed(Some(reason))));
    }

    /// Reopens it.
    pub fn reopen(&self, by: impl Into<Author>) {
        self.github
            .world(|world| world.record(self.id, by.into(), Change::Reopened));
    }

    /// Makes its timeline lag: it shows only its first `events`, whatever happens to the ticket.
    pub fn lag_timeline(&self, events: usize) {
        self.row(|ticket| ticket.shown_events = Some(events));
    }

    /// Makes its timeline show every event again.
    pub fn catch_up_timeline(&self) {
        self.row(|ticket| ticket.shown_events = None);
    }

    /// Adds a comment to its conversation.
    pub fn comment(&self, by: impl Into<Author>, body: &str) -> Comment {
        Comment::new(
            &self.github,
            self.github
                .world(|world| world.add_comment(self.id, None, by.into(), body)),
        )
    }

    /// Leaves a discussion without an answer. Like choosing one, it does not move `updatedAt`.
    pub fn withdraw_answer(&self) {
        self.row(|ticket| ticket.answer = None);
    }
}
