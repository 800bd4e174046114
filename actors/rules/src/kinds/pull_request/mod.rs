//! A pull request watch: its options, and what it remembers between reads.

mod fold;
mod head;
#[cfg(test)]
mod tests;
mod tool;

use std::collections::BTreeSet;

use head::Head;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_forge::{Known, Reading, Target};
use wakeful_protocol::{Error, EventKind, EventType, Item, Kind, PullRequestSpec, Section, Spec, text};

use super::{
    checks,
    remarks::{Conversation, is_remark},
};
use crate::{
    kind::{Description, EventRule, Findings, IgnoredOptions, Policy, Ranges, WatchKind, differing},
    settings::Timing,
    source::{ForgeRead, Interest, SourceState, StepContext, Tracker},
    tool::ToolEntry,
};

const ON_BY_DEFAULT: &[EventType] = &[
    EventType::ChecksFailed,
    EventType::ChecksPassed,
    EventType::NoChecks,
    EventType::ApprovalNeeded,
    EventType::Stalled,
    EventType::Remark,
    EventType::Conflict,
    EventType::Behind,
    EventType::QueueRemoved,
    EventType::Degraded,
    EventType::Merged,
    EventType::Closed,
    EventType::Expired,
    EventType::GaveUp,
];
const OFF_BY_DEFAULT: &[EventType] = &[EventType::HeadChanged, EventType::CheckFinished];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequestWatch {
    item: Item,
    /// The events that are not at their default.
    toggled: BTreeSet<EventType>,
    tracker: Tracker,
    conversation: Conversation,
    /// `None` until the pull request has been read.
    head: Option<Head>,
    base: String,
    conflicting: bool,
    behind: bool,
    /// The id of the last removal from the merge queue.
    ejection: Option<String>,
    /// The looks that saw it end without all its remarks.
    #[serde(default)]
    end_put_off: u8,
}

impl PullRequestWatch {
    fn new(spec: &PullRequestSpec) -> Result<Self, Error> {
        let mut item = spec.target.clone();
        item.section = item.section.or(Some(Section::Pull));
        if item.section != Some(Section::Pull) {
            return Err(Error::invalid(format!(
                "{item} is not a pull request; watch it as a ticket"
            )));
        }
        let known = [ON_BY_DEFAULT, OFF_BY_DEFAULT].concat();
        if let Some(event) = spec.on.union(&spec.ignore).find(|event| !known.contains(event)) {
            let known = known.iter().map(|event| event.as_str()).collect::<Vec<_>>().join(", ");
            return Err(Error::invalid(format!(
                "a pull request has no event `{event}`; use one of: {known}"
            )));
        }
        if let Some(event) = spec.on.intersection(&spec.ignore).next() {
            return Err(Error::invalid(format!(
                "`{event}` is turned both on and off; choose one"
            )));
        }
        let turned_on = spec.on.iter().filter(|event| OFF_BY_DEFAULT.contains(event));
        let turned_off = spec.ignore.iter().filter(|event| ON_BY_DEFAULT.contains(event));
        Ok(Self {
            toggled: turned_on.chain(turned_off).copied().collect(),
            tracker: Tracker::new(Target::Pull(item.clone())),
            conversation: Conversation::new(&spec.remarks)?,
            item,
            head: None,
            base: String::new(),
            conflicting: false,
            behind: false,
            ejection: None,
            end_put_off: 0,
        })
    }

    fn is_on(&self, event: EventType) -> bool {
        OFF_BY_DEFAULT.contains(&event) == self.toggled.contains(&event)
    }

    fn sha(&self) -> Option<&str> {
        self.head.as_ref().map(|head| head.sha.as_str())
    }

    fn standing(&self) -> Option<&checks::Standing> {
        self.head.as_ref()?.standing.as_ref()
    }
}

impl WatchKind for PullRequestWatch {
    type Source = ForgeRead;
    const TOOLS: &[ToolEntry] = tool::TOOLS;

    fn from_spec(spec: &Spec, _: &Timing, _: Timestamp) -> Option<Result<Self, Error>> {
        let Spec::PullRequest(spec) = spec else { return None };
        Some(Self::new(spec))
    }

    fn policy(&self) -> Policy {
        Policy {
            ranges: Some(ranges),
            gives_up: true,
            pauses: false,
            attached: false,
            starts_early: false,
        }
    }

    fn request(&self) -> Interest {
        let in_flight = checks::are_followed(self.standing(), &self.tracker);
        let known = Known {
            in_flight,
            seen: self.conversation.seen.clone(),
            ..Known::default()
        };
        self.tracker.interest(known, self.sha())
    }

    fn fold(&mut self, reading: &Reading, step: StepContext<'_>) -> Result<Findings, Error> {
        self.fold_reading(reading, step)
    }

    fn describe(&self) -> Description {
        let mut current = checks::current(self.sha(), checks::confirmed(self.standing(), &self.tracker));
        for (holds, relation) in [(self.conflicting, "conflicts with"), (self.behind, "is behind")] {
            if holds {
                current.summary += &format!("; it {relation} {}", text::quoted(&self.base, 60));
            }
        }
        let target = self.tracker.url().map_or_else(|| self.item.to_string(), String::from);
        Description {
            trouble: self.tracker.trouble(),
            own: Some(self.conversation.own),
            ..Description::new(
                Kind::PullRequest,
                target,
                format!("pull request #{}", self.item.number),
                current,
            )
        }
    }

    fn duplicate_of(&self, other: &Self, asked: &Spec) -> Option<IgnoredOptions> {
        let Spec::PullRequest(asked) = asked else { return None };
        if !self.tracker.is_same(&other.tracker) {
            return None;
        }
        let events = [
            ("on", asked.on.iter().any(|event| !self.is_on(*event))),
            ("ignore", asked.ignore.iter().any(|event| self.is_on(*event))),
        ];
        Some(differing(
            events.into_iter().chain(self.conversation.differs_from(&asked.remarks)),
        ))
    }

    fn event_rule(&self, event: &EventKind) -> EventRule {
        let switch = if is_remark(event) {
            Some(EventType::Remark)
        } else {
            event.event_type()
        };
        let is_about_merging = matches!(event, EventKind::Conflict { .. } | EventKind::Behind { .. });
        EventRule {
            is_on: switch.is_some_and(|switch| self.is_on(switch)),
            is_perishable: head::commit_of(event).is_some() || is_about_merging,
            may_loop: is_remark(event),
        }
    }

    fn revise(&mut self, event: EventKind) -> Option<EventKind> {
        match (&event, &mut self.head) {
            (EventKind::Conflict { .. }, _) => self.conflicting.then_some(event),
            (EventKind::Behind { .. }, _) => self.behind.then_some(event),
            (_, Some(head)) => head.revise(event, self.tracker.checks_are_incomplete()),
            (_, None) => Some(event),
        }
    }

    fn source_state(&mut self) -> SourceState<'_> {
        SourceState::Forge(&mut self.tracker)
    }
}

fn ranges(timing: &Timing) -> Ranges {
    Ranges {
        every: timing.pr_interval,
        intervals: timing.min_interval..=timing.max_interval,
        deadline: Some((timing.long_deadline, timing.max_long_deadline)),
        may_be_endless: true,
    }
}
