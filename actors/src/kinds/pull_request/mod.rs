//! A pull request watch: its options, and what it remembers between reads.

mod fold;
mod head;

use std::collections::BTreeSet;

use head::Head;
use serde::{Deserialize, Serialize};
use wakeful_forge::Known;
use wakeful_forge::Target;
use wakeful_protocol::{Current, Error, EventKind, EventType, Item, Kind, Own, PullRequestSpec, Section, Spec, text};

use super::{Rules, Source, Watch, checks, remarks::Conversation, tracker::Tracker};
use crate::{Timing, watch::Ranges};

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
pub(crate) struct PullRequestWatch {
    item: Item,
    /// The events that are not at their default.
    toggled: BTreeSet<EventType>,
    pub(super) tracker: Tracker,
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
    pub(super) fn new(spec: &PullRequestSpec) -> Result<Self, Error> {
        let mut item = spec.target.clone();
        if *item.section.get_or_insert(Section::Pull) != Section::Pull {
            return Err(Error::invalid(format!("{item} is not a pull request; watch it as a ticket")));
        }
        let known = [ON_BY_DEFAULT, OFF_BY_DEFAULT].concat();
        if let Some(event) = spec.on.union(&spec.ignore).find(|event| !known.contains(event)) {
            let known = known.iter().map(|event| event.as_str()).collect::<Vec<_>>().join(", ");
            return Err(Error::invalid(format!("a pull request has no event `{event}`; use one of: {known}")));
        }
        if let Some(event) = spec.on.intersection(&spec.ignore).next() {
            return Err(Error::invalid(format!("`{event}` is turned both on and off; choose one")));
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

impl Rules for PullRequestWatch {
    fn kind(&self) -> Kind {
        Kind::PullRequest
    }

    fn target(&self) -> String {
        self.tracker.url().map_or_else(|| self.item.to_string(), String::from)
    }

    fn label(&self) -> String {
        format!("pull request #{}", self.item.number)
    }

    fn ranges(&self, timing: &Timing) -> Option<Ranges> {
        Some(Ranges {
            every: timing.pr_interval,
            intervals: timing.min_interval..=timing.max_interval,
            deadline: Some((timing.long_deadline, timing.max_long_deadline)),
            may_be_endless: true,
        })
    }

    fn source(&self) -> Source {
        let in_flight = self.tracker.follows(self.standing());
        let known = Known { in_flight, seen: self.conversation.seen.clone(), ..Known::default() };
        Source::GitHub(self.tracker.interest(known, self.sha()))
    }

    fn current(&self) -> Current {
        let mut current = checks::current(self.sha(), self.tracker.confirmed(self.standing()));
        for (_, relation) in
            [(self.conflicting, "conflicts with"), (self.behind, "is behind")].iter().filter(|(is, _)| *is)
        {
            current.summary += &format!("; it {relation} {}", text::quoted(&self.base, 60));
        }
        current
    }

    fn is_same(&self, other: &Watch) -> bool {
        matches!(other, Watch::Pr(other) if self.tracker.is_same(&other.tracker))
    }

    fn differs_from(&self, spec: &Spec) -> Vec<(&'static str, bool)> {
        let Spec::PullRequest(spec) = spec else { return Vec::new() };
        let events = [
            ("on", spec.on.iter().any(|event| !self.is_on(*event))),
            ("ignore", spec.ignore.iter().any(|event| self.is_on(*event))),
        ];
        events.into_iter().chain(self.conversation.differs_from(&spec.remarks)).collect()
    }

    fn tells(&self, event: &EventKind) -> bool {
        match event.event_type() {
            Some(EventType::MoreRemarks) => self.is_on(EventType::Remark),
            other => other.is_some_and(|event| self.is_on(event)),
        }
    }

    fn is_perishable(&self, event: &EventKind) -> bool {
        head::commit_of(event).is_some() || matches!(event, EventKind::Conflict { .. } | EventKind::Behind { .. })
    }

    fn may_loop(&self, event: &EventKind) -> bool {
        matches!(event, EventKind::Remark(_) | EventKind::MoreRemarks { .. })
    }

    fn tracker(&self) -> Option<&Tracker> {
        Some(&self.tracker)
    }

    fn own(&self) -> Option<Own> {
        Some(self.conversation.own)
    }
}
