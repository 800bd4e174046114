//! A ticket is the part of a pull request that an issue or a discussion also has: a number, a title, a description,
//! comments, and a timeline of [`Event`]s.

use jiff::Timestamp;

use super::commit::CommitRow;
use super::remarks::{Author, CommentRow};
use super::repo::RepoRow;
use super::table::Id;
use super::{Access, World};

pub(crate) struct TicketRow {
    pub(crate) repo: Id<RepoRow>,
    pub(crate) number: u64,
    /// Its address within the repository, such as `pull/7`.
    pub(super) path: String,
    pub(crate) author: Author,
    pub(crate) title: String,
    pub(crate) body: String,
    pub(crate) last_edit: Option<(Author, Timestamp)>,
    pub(crate) updated_at: Timestamp,
    pub(crate) closed_at: Option<Timestamp>,
    pub(crate) comments: Vec<Id<CommentRow>>,
    pub(crate) timeline: Vec<Event>,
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
    Closed,
    Reopened,
    Merged,
    ConvertedToDraft,
    ReadyForReview,
    RemovedFromQueue { reason: String, tested: Id<CommitRow> },
}

impl World {
    pub(crate) fn ticket_url(&self, ticket: &TicketRow) -> String {
        format!("{}/{}", self.repos[ticket.repo].url(), ticket.path)
    }

    pub(crate) fn ticket_access(&self, id: Id<TicketRow>) -> Access {
        let ticket = &self.tickets[id];
        ticket.access.max(self.repos[ticket.repo].access)
    }

    pub(super) fn add_ticket(
        &mut self,
        repo: Id<RepoRow>,
        section: &str,
        author: Author,
        title: &str,
    ) -> Id<TicketRow> {
        self.repos[repo].last_number += 1;
        let number = self.repos[repo].last_number;
        self.tickets.add(TicketRow {
            repo,
            number,
            path: format!("{section}/{number}"),
            author,
            title: title.into(),
            body: String::new(),
            last_edit: None,
            updated_at: self.now,
            closed_at: None,
            comments: Vec::new(),
            timeline: Vec::new(),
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
        let event = Event { serial: self.serial(), at: self.now, actor, change };
        let ticket = self.touch(id);
        match &event.change {
            Change::Renamed { to, .. } => ticket.title.clone_from(to),
            Change::Closed => ticket.closed_at = Some(event.at),
            Change::Reopened => ticket.closed_at = None,
            _ => {}
        }
        ticket.timeline.push(event);
    }
}
