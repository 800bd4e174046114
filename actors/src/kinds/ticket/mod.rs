//! A ticket watch tells of each change to an issue, a pull request or a discussion. An agent waits on one, or a host
//! **attaches** one, which nobody waits on and which never ends by itself.

mod facts;
mod timeline;

use facts::Facts;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_forge::Known;
use wakeful_forge::Reading;
use wakeful_forge::Target;
use wakeful_protocol::{Current, Error, EventKind, Item, Kind, Own, Section, Spec, TicketSpec};

use super::{
    Rules, Source, Watch,
    remarks::{Conversation, login},
    tracker::{Tracker, start_by_github},
};
use crate::{
    Timing,
    watch::{Folded, Moment, Ranges},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TicketWatch {
    pub(super) item: Item,
    attached: bool,
    pub(super) tracker: Tracker,
    conversation: Conversation,
    /// `None` until the ticket has been read.
    facts: Option<Facts>,
    /// The start by GitHub's clock. It is worked out once, since our own clock may later be set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    began: Option<Timestamp>,
}

impl TicketWatch {
    pub(super) fn new(spec: &TicketSpec) -> Result<Self, Error> {
        let (item, tracker) = (spec.target.clone(), Tracker::new(Target::ticket(&spec.target)));
        let conversation = Conversation::new(&spec.remarks)?;
        Ok(Self { item, attached: spec.attach, tracker, conversation, facts: None, began: None })
    }

    pub(super) fn fold(&mut self, reading: &Reading, moment: Moment<'_>) -> Folded {
        let mut folded = Folded::default();
        self.tracker.record(reading);
        if let Some(ticket) = &reading.ticket {
            self.item.section = Some(ticket.section);
            let began = *self.began.get_or_insert_with(|| start_by_github(reading, moment));
            let is_news = |at| !moment.is_baseline() && at >= began;
            let facts = self.facts.get_or_insert_with(|| Facts::before(ticket, is_news));
            let found = facts.advance(ticket, &reading.node.url, is_news, moment.now + reading.skew);
            folded.events.extend(found.into_iter().filter_map(|found| self.news(found, reading)));
        }
        folded.events.extend(self.conversation.fold(reading, moment));
        folded.events.extend(self.tracker.degraded(moment));
        folded
    }

    /// Leaves out the account's own changes, and the words of anyone who is not quoted.
    fn news(&self, mut found: facts::Found, reading: &Reading) -> Option<EventKind> {
        let by_account =
            found.change.actor.as_deref().zip(reading.account.as_deref()).is_some_and(|(a, b)| login(a) == login(b));
        if !self.conversation.quotes(found.trusted) {
            (found.change.title, found.change.snippet) = (None, None);
        }
        let event = (found.event)(found.change);
        // A person may share the login, and these are what an agent waits on a ticket for.
        let awaited =
            !self.attached && matches!(event, EventKind::Closed(_) | EventKind::Merged(_) | EventKind::Answered(_));
        (awaited || !by_account).then_some(event)
    }
}

impl Rules for TicketWatch {
    fn kind(&self) -> Kind {
        Kind::Ticket
    }

    fn target(&self) -> String {
        self.tracker.url().map_or_else(|| self.item.to_string(), String::from)
    }

    fn label(&self) -> String {
        let noun = match self.item.section {
            Some(Section::Pull) => "pull request",
            Some(Section::Issues) => "issue",
            Some(Section::Discussions) => "discussion",
            _ => "ticket",
        };
        format!("{noun} #{}", self.item.number)
    }

    fn ranges(&self, timing: &Timing) -> Option<Ranges> {
        Some(Ranges {
            every: timing.ticket_interval,
            intervals: timing.min_ticket_interval..=timing.max_interval,
            deadline: (!self.attached).then_some((timing.long_deadline, timing.max_long_deadline)),
            may_be_endless: true,
        })
    }

    fn source(&self) -> Source {
        Source::GitHub(self.tracker.interest(Known { seen: self.conversation.seen.clone(), ..Known::default() }, None))
    }

    fn current(&self) -> Current {
        let mut current = Current::default();
        current.summary = self.facts.as_ref().map_or_else(|| "nothing could be read yet".into(), Facts::summary);
        current
    }

    fn is_same(&self, other: &Watch) -> bool {
        matches!(other, Watch::Ticket(other) if self.attached == other.attached && self.tracker.is_same(&other.tracker))
    }

    fn differs_from(&self, spec: &Spec) -> Vec<(&'static str, bool)> {
        if let Spec::Ticket(spec) = spec { self.conversation.differs_from(&spec.remarks).into() } else { Vec::new() }
    }

    fn gives_up(&self) -> bool {
        !self.attached
    }

    fn may_loop(&self, event: &EventKind) -> bool {
        !self.attached && matches!(event, EventKind::Remark(_) | EventKind::MoreRemarks { .. })
    }

    fn is_attached(&self) -> bool {
        self.attached
    }

    fn tracker(&self) -> Option<&Tracker> {
        Some(&self.tracker)
    }

    fn own(&self) -> Option<Own> {
        Some(self.conversation.own)
    }
}
