//! A ticket watch tells of each change to an issue, a pull request or a discussion. An agent waits on one, or a host
//! **attaches** one, which nobody waits on and which never ends by itself.

mod facts;
#[cfg(test)]
mod tests;
mod timeline;
mod tool;

use std::sync::Arc;

use facts::Facts;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_forge::{Known, Reading, Target};
use wakeful_protocol::{Error, EventKind, Item, Kind, Section, Spec, TicketSpec, WatchOptions};

use super::remarks::{Conversation, is_remark, urgency};
use crate::{
    kind::{Description, EventRule, Findings, IgnoredOptions, Policy, Ranges, WatchKind, differing, summarised},
    settings::Timing,
    source::{ForgeRead, Interest, SourceState, StepContext, Tracker, start_by_forge},
    tool::ToolEntry,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TicketWatch {
    item: Item,
    attached: bool,
    tracker: Tracker,
    conversation: Conversation,
    /// `None` until the ticket has been read.
    facts: Option<Facts>,
    /// The start by GitHub's clock. It is worked out once, since our own clock may later be set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    began: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    author_trusted: bool,
}

impl TicketWatch {
    fn new(spec: &TicketSpec) -> Result<Self, Error> {
        let item = spec.target.clone();
        let tracker = Tracker::new(Target::ticket(&spec.target));
        let conversation = Conversation::new(&spec.remarks)?;
        Ok(Self {
            item,
            attached: spec.attach,
            tracker,
            conversation,
            facts: None,
            began: None,
            author_trusted: false,
        })
    }

    /// Leaves out the agent's own changes, and the words of anyone who is not quoted.
    fn news(&self, mut found: facts::Found, reading: &Reading) -> Option<EventKind> {
        let actor = found.change.actor.as_deref();
        let is_own = actor.is_some_and(|actor| self.conversation.is_agent(actor, reading));
        if !self.conversation.quotes(found.trusted) {
            found.change.title = None;
            found.change.snippet = None;
        }
        let event = (found.event)(found.change);
        // A person may share the login, and these are what an agent waits on a ticket for.
        let awaited = !self.attached
            && matches!(
                event,
                EventKind::Closed(_) | EventKind::Merged(_) | EventKind::Answered(_)
            );
        (awaited || !is_own).then_some(event)
    }
}

impl WatchKind for TicketWatch {
    type Source = ForgeRead;
    const TOOLS: &[ToolEntry] = tool::TOOLS;

    fn from_spec(spec: &Spec, _: &Timing, _: Timestamp) -> Option<Result<Self, Error>> {
        let Spec::Ticket(spec) = spec else { return None };
        Some(Self::new(spec))
    }

    fn policy(&self) -> Policy {
        Policy {
            ranges: Some(if self.attached { ranges_when_attached } else { ranges }),
            gives_up: !self.attached,
            attached: self.attached,
            options: &["linger", "ignore_authors", "quote", "own", "as"],
            ..Policy::PLAIN
        }
    }

    fn request(&self) -> Interest {
        let known = Known {
            seen: self.conversation.seen.clone(),
            ..Known::default()
        };
        Interest {
            ticket_as_given: Some(Arc::new(Target::ticket(&self.item))),
            ..self.tracker.interest(known, None)
        }
    }

    fn fold(&mut self, reading: &Reading, step: StepContext<'_>) -> Result<Findings, Error> {
        let mut findings = Findings::default();
        self.tracker.record(reading);
        if let Some(ticket) = &reading.ticket {
            self.item.section = Some(ticket.section);
            self.author_trusted = ticket.author_trusted;
            let began = *self.began.get_or_insert_with(|| start_by_forge(reading, step));
            let is_news = |at| !step.is_baseline() && at >= began;
            let facts = self.facts.get_or_insert_with(|| Facts::before(ticket, is_news));
            let found = facts.advance(ticket, &reading.node.url, is_news, step.now + reading.skew);
            findings
                .events
                .extend(found.into_iter().filter_map(|found| self.news(found, reading)));
        }
        findings.events.extend(self.conversation.fold(reading, true, step));
        findings.events.extend(self.tracker.degraded(step));
        Ok(findings)
    }

    fn describe(&self) -> Description {
        let noun = match self.item.section {
            Some(Section::Pull) => "pull request",
            Some(Section::MergeRequests) => "merge request",
            Some(Section::Issues) => "issue",
            Some(Section::Discussions) => "discussion",
            _ => "ticket",
        };
        let target = self.tracker.url().map_or_else(|| self.item.to_string(), String::from);
        let summary = self
            .facts
            .as_ref()
            .map_or_else(|| "nothing could be read yet".into(), Facts::summary);
        let mut current = summarised(summary);
        let quoted = self
            .facts
            .as_ref()
            .filter(|_| self.conversation.quotes(self.author_trusted));
        current.title = quoted.map(Facts::title);
        current.ignored_remarks = self.conversation.passed_over;
        Description {
            trouble: self.tracker.trouble(),
            own: Some(self.conversation.own),
            as_login: self.conversation.as_login.as_deref().map(String::from),
            quote: Some(self.conversation.quote),
            ..Description::new(
                Kind::Ticket,
                target,
                format!("{noun} {}", self.item.reference()),
                current,
            )
        }
    }

    fn ignores(&self) -> Vec<String> {
        let mut words = self.conversation.in_words();
        let agent = self.conversation.agent_in_words();
        words.push(format!(
            "changes by {agent}, but for a close, a merge or an answer that is waited on"
        ));
        words
    }

    fn edit(&mut self, options: &WatchOptions) -> Result<(), Error> {
        self.conversation.edit(options)
    }

    fn duplicate_of(&self, other: &Self, asked: &Spec) -> Option<IgnoredOptions> {
        let Spec::Ticket(asked) = asked else { return None };
        let is_same = self.attached == other.attached && self.tracker.is_same(&other.tracker);
        is_same.then(|| differing(self.conversation.differs_from(&asked.remarks)))
    }

    fn event_rule(&self, event: &EventKind) -> EventRule {
        EventRule {
            may_loop: !self.attached && is_remark(event),
            urgency: urgency(event),
            ..EventRule::PLAIN
        }
    }

    fn source_state(&mut self) -> SourceState<'_> {
        SourceState::Forge(&mut self.tracker)
    }
}

fn ranges(timing: &Timing) -> Ranges {
    Ranges {
        interval: Some((timing.ticket_interval, timing.min_ticket_interval..=timing.max_interval)),
        deadline: Some((timing.long_deadline, timing.max_long_deadline)),
        may_be_endless: true,
    }
}

fn ranges_when_attached(timing: &Timing) -> Ranges {
    Ranges {
        deadline: None,
        ..ranges(timing)
    }
}
