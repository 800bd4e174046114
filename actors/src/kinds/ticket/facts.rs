//! What a watch remembers of a ticket, and what a new read changes in that.
//!
//! The timeline says who did what, even if it was undone between two reads. But it can lag, and a discussion has none,
//! so whatever it leaves unexplained is found by comparing.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_github::{Act, Deed, Ticket};
use wakeful_protocol::{Change, EventKind, TicketState, text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Facts {
    title: String,
    /// A hash of the description, without any footer.
    body: Option<u64>,
    state: TicketState,
    draft: bool,
    answer: Option<String>,
    last_act: Option<String>,
}

/// A change, before the rules on whose changes count.
pub(super) struct Found {
    pub(super) event: fn(Change) -> EventKind,
    pub(super) change: Change,
    /// Whether the words in it are a member's or a bot's.
    pub(super) trusted: bool,
}

impl Facts {
    /// The ticket as it stood before whatever `is_news` by its time.
    pub(super) fn before(ticket: &Ticket, is_news: impl Fn(Timestamp) -> bool) -> Self {
        let (past, recent) = ticket.history.split_at(ticket.history.partition_point(|act| !is_news(act.at)));
        let mut facts = Self {
            title: ticket.title.clone(),
            body: Some(ticket.body.hash).filter(|_| !ticket.body.edited.is_some_and(&is_news)),
            state: ticket.state,
            draft: ticket.draft,
            answer: ticket
                .answer
                .as_ref()
                .filter(|answer| !answer.chosen.is_some_and(&is_news))
                .map(|answer| answer.id.clone()),
            last_act: past.last().map(|act| act.id.clone()),
        };
        for act in recent.iter().rev() {
            match act.deed {
                Deed::Closed(_) | Deed::Merged => facts.state = TicketState::Open,
                Deed::Reopened => facts.state = TicketState::Closed,
                Deed::Readied => facts.draft = true,
                Deed::Renamed(_) => facts.title.clear(),
            }
        }
        facts
    }

    pub(super) fn advance(&mut self, ticket: &Ticket, url: &str) -> Vec<Found> {
        let known = ticket.history.iter().rposition(|act| Some(&act.id) == self.last_act.as_ref());
        let acts = &ticket.history[known.map_or(0, |at| at + 1)..];
        let mut found = Vec::new();
        for (at, Act { deed, actor, url: link, .. }) in acts.iter().enumerate() {
            // A merge is logged as a close too, on either side of it.
            let is_the_merge =
                matches!((deed, acts.get(at + 1).map(|next| &next.deed)), (Deed::Closed(_), Some(Deed::Merged)));
            let change = Change::new(actor.clone(), link.as_deref().unwrap_or(url).into());
            found.extend((!is_the_merge).then(|| self.apply(deed, change, ticket)).flatten());
        }
        let state = match ticket.state {
            TicketState::Open => Deed::Reopened,
            TicketState::Merged => Deed::Merged,
            _ => Deed::Closed(ticket.close_reason.clone()),
        };
        for deed in [Deed::Renamed(ticket.title.clone()), state].iter().chain((!ticket.draft).then_some(&Deed::Readied))
        {
            found.extend(self.apply(deed, Change::new(None, url.into()), ticket));
        }
        (self.state, self.draft) = (ticket.state, ticket.draft);
        self.last_act = ticket.history.last().map(|act| act.id.clone());

        if self.body.replace(ticket.body.hash) != Some(ticket.body.hash) {
            let mut change = Change::new(ticket.body.editor.clone(), url.into());
            change.snippet = Some(ticket.body.snippet.clone());
            found.push(Found { event: EventKind::BodyEdited, trusted: is_trusted(&change, ticket), change });
        }
        let before = std::mem::replace(&mut self.answer, ticket.answer.as_ref().map(|answer| answer.id.clone()));
        if let Some(answer) = ticket.answer.as_ref().filter(|_| self.answer != before) {
            let mut change = Change::new(answer.chosen_by.clone(), answer.url.clone());
            change.snippet = Some(answer.snippet.clone());
            found.push(Found { event: EventKind::Answered, change, trusted: answer.trusted });
        }
        found
    }

    /// Does a deed, unless things stand that way already.
    fn apply(&mut self, deed: &Deed, mut change: Change, ticket: &Ticket) -> Option<Found> {
        let event: fn(Change) -> EventKind = match deed {
            Deed::Closed(reason) if self.state == TicketState::Open => {
                (self.state, change.reason) = (TicketState::Closed, reason.clone());
                EventKind::Closed
            }
            Deed::Reopened if self.state == TicketState::Closed => {
                self.state = TicketState::Open;
                EventKind::Reopened
            }
            Deed::Merged if self.state != TicketState::Merged => {
                self.state = TicketState::Merged;
                EventKind::Merged
            }
            Deed::Readied if self.draft => {
                self.draft = false;
                EventKind::ReadyForReview
            }
            Deed::Renamed(title) if *title != self.title => {
                self.title.clone_from(title);
                change.title = Some(text::one_line(title, text::MAX_SNIPPET));
                EventKind::TitleChanged
            }
            _ => return None,
        };
        Some(Found { event, trusted: is_trusted(&change, ticket), change })
    }

    pub(super) fn summary(&self) -> String {
        let draft = if self.draft { ", a draft" } else { "" };
        let answered = if self.answer.is_some() { ", answered" } else { "" };
        format!("{}{draft}{answered}", self.state)
    }
}

/// Anyone but the author needs write access to change a title or a description.
fn is_trusted(change: &Change, ticket: &Ticket) -> bool {
    ticket.author_trusted || (change.actor.is_some() && change.actor != ticket.author)
}
