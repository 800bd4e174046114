//! What a watch remembers of a ticket, and what a new read changes in that.
//!
//! The timeline says who did what, even if it was undone between two reads. But it can lag, and a discussion has none,
//! so whatever it leaves unexplained is found by comparing.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_forge::{Deed, Ticket};
use wakeful_protocol::{Change, EventKind, TicketState, text};

use super::timeline::Watermark;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Facts {
    title: String,
    /// A hash of the description's visible text, or in format 1 of its source, without any footer.
    body: Option<u64>,
    state: TicketState,
    draft: bool,
    answer: Option<String>,
    #[serde(default)]
    timeline: Watermark,
    /// What format 1 kept in place of `timeline`. The next read converts it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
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
        let recent = &ticket.history[ticket.history.partition_point(|act| !is_news(act.at))..];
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
            timeline: Watermark::default(),
            last_act: None,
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

    /// Gives the changes since the last read. `now` is by GitHub's clock.
    pub(super) fn advance(
        &mut self,
        ticket: &Ticket,
        url: &str,
        is_news: impl Fn(Timestamp) -> bool,
        now: Timestamp,
    ) -> Vec<Found> {
        if let Some(id) = self.last_act.take() {
            self.timeline = Watermark::after(&id, &ticket.history, now);
        }
        let mut found = self.follow_timeline(ticket, url, is_news);
        found.extend(self.compare_state(ticket, url, now));
        found.extend(self.compare_texts(ticket, url));
        found
    }

    fn follow_timeline(&mut self, ticket: &Ticket, url: &str, is_news: impl Fn(Timestamp) -> bool) -> Vec<Found> {
        let mut found = Vec::new();
        for (place, act) in ticket.history.iter().enumerate() {
            if is_news(act.at) && !self.timeline.covers(act) && !is_close_of_merge(ticket, place) {
                let change = Change::new(act.actor.clone(), act.url.as_deref().unwrap_or(url).into());
                found.extend(self.apply(&act.deed, change, ticket));
            }
        }
        self.timeline.advance(&ticket.history);
        found
    }

    /// Finds the changes that the timeline left unexplained.
    fn compare_state(&mut self, ticket: &Ticket, url: &str, now: Timestamp) -> Vec<Found> {
        let state = match ticket.state {
            TicketState::Open => Deed::Reopened,
            TicketState::Merged => Deed::Merged,
            _ => Deed::Closed(ticket.close_reason.clone()),
        };
        let readied = (!ticket.draft).then_some(Deed::Readied);
        let mut found = Vec::new();
        for deed in [Deed::Renamed(ticket.title.clone()), state].into_iter().chain(readied) {
            if let Some(change) = self.apply(&deed, Change::new(None, url.into()), ticket) {
                self.timeline.expect_late(&deed, now);
                found.push(change);
            }
        }
        self.state = ticket.state;
        self.draft = ticket.draft;
        found
    }

    /// Finds a new description or answer, which no timeline has.
    fn compare_texts(&mut self, ticket: &Ticket, url: &str) -> Vec<Found> {
        let mut found = Vec::new();
        let known = self.body.replace(ticket.body.hash);
        if known != Some(ticket.body.hash) && known != Some(ticket.body.source_hash) {
            let mut change = Change::new(ticket.body.editor.clone(), url.into());
            change.snippet = Some(ticket.body.snippet.clone());
            found.push(Found {
                event: EventKind::BodyEdited,
                trusted: is_trusted(&change, ticket),
                change,
            });
        }
        let before = std::mem::replace(&mut self.answer, ticket.answer.as_ref().map(|answer| answer.id.clone()));
        if let Some(answer) = ticket.answer.as_ref().filter(|_| self.answer != before) {
            let mut change = Change::new(answer.chosen_by.clone(), answer.url.clone());
            change.snippet = Some(answer.snippet.clone());
            found.push(Found {
                event: EventKind::Answered,
                change,
                trusted: answer.trusted,
            });
        }
        found
    }

    /// Does a deed, unless things stand that way already.
    fn apply(&mut self, deed: &Deed, mut change: Change, ticket: &Ticket) -> Option<Found> {
        let event: fn(Change) -> EventKind = match deed {
            Deed::Closed(reason) if self.state == TicketState::Open => {
                self.state = TicketState::Closed;
                change.reason = reason.clone();
                EventKind::Closed
            }
            Deed::Reopened if self.state == TicketState::Closed => {
                self.state = TicketState::Open;
                EventKind::Reopened
            }
            Deed::Merged if self.state != TicketState::Merged => {
                self.state = TicketState::Merged;
                change.commit.clone_from(&ticket.merge_commit);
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
        Some(Found {
            event,
            trusted: is_trusted(&change, ticket),
            change,
        })
    }

    pub(super) fn title(&self) -> String {
        text::one_line(&self.title, text::MAX_SNIPPET)
    }

    pub(super) fn summary(&self) -> String {
        let draft = if self.draft { ", a draft" } else { "" };
        let answered = if self.answer.is_some() { ", answered" } else { "" };
        format!("{}{draft}{answered}", self.state)
    }
}

/// A merge is logged as a close too, and a lagging timeline may so far show only the close.
fn is_close_of_merge(ticket: &Ticket, place: usize) -> bool {
    let merge_follows = match ticket.history.get(place + 1) {
        Some(next) => next.deed == Deed::Merged,
        None => ticket.state == TicketState::Merged,
    };
    merge_follows && matches!(ticket.history[place].deed, Deed::Closed(_))
}

/// Anyone but the author needs write access to change a title or a description.
fn is_trusted(change: &Change, ticket: &Ticket) -> bool {
    ticket.author_trusted || (change.actor.is_some() && change.actor != ticket.author)
}
