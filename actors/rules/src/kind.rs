//! What a kind of watch supplies. Deadlines, failure counts, commits and delivery are the same for all.

use std::{ops::RangeInclusive, time::Duration};

use jiff::Timestamp;
use serde::{Serialize, de::DeserializeOwned};
use wakeful_protocol::{
    Current, Error, EventKind, EventType, GiveUp, Kind, Own, Quote, Spec, WatchOptions, WatchState,
};

use crate::{
    settings::Timing,
    source::{Explanation, Inquiry, Source, SourceState, StepContext},
    tool::ToolEntry,
};

/// A watch's options and watermark, with its rules. The fields are stored, so their names are the store's format.
pub trait WatchKind: Clone + PartialEq + Serialize + DeserializeOwned {
    type Source: Source;

    /// The agent's tools for this kind.
    const TOOLS: &[ToolEntry];

    /// Gives `None` for another kind's spec.
    fn from_spec(spec: &Spec, timing: &Timing, now: Timestamp) -> Option<Result<Self, Error>>;

    fn policy(&self) -> Policy;

    /// What its next look asks.
    fn request(&self) -> <Self::Source as Source>::Request;

    /// Moves the watermark over what was seen. An error refuses the start, so only a baseline gives one.
    fn fold(&mut self, seen: &<Self::Source as Source>::Answer, step: StepContext<'_>) -> Result<Findings, Error>;

    /// Keeps what it needs of the answer to its fold's inquiry.
    fn explain(&mut self, _: &Explanation) {}

    fn describe(&self) -> Description;

    /// What its options leave out, in words for people.
    fn ignores(&self) -> Vec<String> {
        Vec::new()
    }

    /// Changes the options that its [`Policy`] names. After an error the watch is thrown away.
    fn edit(&mut self, _: &WatchOptions) -> Result<(), Error> {
        Ok(())
    }

    /// If `other`, which was made from `asked`, is this watch again: the options that it asks for in vain.
    fn duplicate_of(&self, other: &Self, asked: &Spec) -> Option<IgnoredOptions>;

    fn event_rule(&self, event: &EventKind) -> EventRule;

    /// Trims an unsent event to what still holds, or gives `None` if nothing does. It then counts as never told.
    fn revise(&mut self, event: EventKind) -> Option<EventKind> {
        Some(event)
    }

    fn source_state(&mut self) -> SourceState<'_>;
}

/// The names of options, as a start's answer lists them.
pub type IgnoredOptions = Vec<&'static str>;

/// The names of the options that are marked as differing.
pub(crate) fn differing(options: impl IntoIterator<Item = (&'static str, bool)>) -> IgnoredOptions {
    options
        .into_iter()
        .filter(|(_, differs)| *differs)
        .map(|(name, _)| name)
        .collect()
}

/// How the shared life of a watch treats a kind.
#[derive(Clone, Copy)]
pub struct Policy {
    /// Its defaults and bounds, unless it has neither interval nor deadline.
    pub ranges: Option<fn(&Timing) -> Ranges>,
    /// Whether failed looks can end it.
    pub gives_up: bool,
    /// Whether it stops looking while its thread works, or has its news unaccepted.
    pub pauses: bool,
    /// Whether nobody waits on it.
    pub attached: bool,
    /// Whether a start is answered after `first_read`, while its first run goes on.
    pub starts_early: bool,
    /// The options that can be edited, beside the note, the interval and the deadline.
    pub options: &'static [&'static str],
}

impl Policy {
    /// Someone waits on it, it looks whatever its thread is doing, and failed looks end it.
    pub const PLAIN: Self = Self {
        ranges: None,
        gives_up: true,
        pauses: false,
        attached: false,
        starts_early: false,
        options: &[],
    };
}

/// A kind's defaults and bounds.
pub struct Ranges {
    /// The default interval and its bounds; `None` for a watch that takes none.
    pub interval: Option<(Duration, RangeInclusive<Duration>)>,
    /// The default and the longest deadline; `None` for a watch that takes none.
    pub deadline: Option<(Duration, Duration)>,
    pub may_be_endless: bool,
}

impl Ranges {
    /// Those of a kind that polls for one result.
    pub(crate) fn firing_once(timing: &Timing) -> Self {
        Self {
            interval: Some((timing.short_interval, timing.min_interval..=timing.max_interval)),
            deadline: Some((timing.short_deadline, timing.max_short_deadline)),
            may_be_endless: false,
        }
    }
}

/// What becomes of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventRule {
    pub is_on: bool,
    /// Whether a later look can outdate it.
    pub is_perishable: bool,
    /// Whether a wake that holds nothing but such events counts towards the loop guard.
    pub may_loop: bool,
    /// Whether it is lines that are added to those of an unsent one.
    pub accumulates: bool,
    /// This is asked anew while the event waits, and may change.
    pub urgency: Urgency,
}

/// How soon an event makes a wake. One that lingers also joins any earlier wake of its thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    AtOnce,
    /// After its watch's wait.
    Lingers,
    /// The same, but each wake in a row that holds only such news doubles the wait.
    Repetitive,
}

impl EventRule {
    /// It is told as it is.
    pub const PLAIN: Self = Self {
        is_on: true,
        is_perishable: false,
        may_loop: false,
        accumulates: false,
        urgency: Urgency::AtOnce,
    };
}

/// A watch in words.
pub struct Description {
    pub kind: Kind,
    /// Its URL, command or instant.
    pub target: String,
    /// A few words for it.
    pub label: String,
    pub current: Current,
    /// What an expiry says, if not the summary in `current`.
    pub last_seen: Option<String>,
    /// Why its looks see only part.
    pub trouble: Option<String>,
    /// Which remarks it takes for the agent's own, if it reads remarks.
    pub own: Option<Own>,
    /// The agent's login, if it is not the token's account.
    pub as_login: Option<String>,
    /// Whose words it quotes, if it reads remarks.
    pub quote: Option<Quote>,
    /// Whether its command may be one that takes too long to be a probe.
    pub may_overrun: bool,
}

impl Description {
    pub fn new(kind: Kind, target: String, label: String, current: Current) -> Self {
        Self {
            kind,
            target,
            label,
            current,
            last_seen: None,
            trouble: None,
            own: None,
            as_login: None,
            quote: None,
            may_overrun: false,
        }
    }
}

/// How things stand, for a kind that has only words for it.
pub(crate) fn summarised(summary: String) -> Current {
    let mut current = Current::default();
    current.summary = summary;
    current
}

/// The state that a watch ends in, and why.
pub type End = (WatchState, String);

/// What a fold found.
#[derive(Debug, Default)]
pub struct Findings {
    pub events: Vec<EventKind>,
    /// What a baseline found standing. The start's answer tells it, and no wake does.
    pub standing: Vec<EventKind>,
    /// The events that were found, and are turned off.
    pub turned_off: Vec<EventType>,
    /// What to find out before the events are told.
    pub inquiry: Option<Box<Inquiry>>,
    pub end: Option<End>,
    /// Whether the loop guard starts counting again.
    pub fresh_start: bool,
    /// How soon time alone will change what it sees.
    pub ripe_in: Option<Duration>,
    /// Why what was seen is a failed look.
    pub failure: Option<String>,
}

impl Findings {
    pub(crate) fn gave_up(reason: GiveUp, cause: String) -> Self {
        let end = Some((WatchState::Failed, cause.clone()));
        Self {
            events: vec![EventKind::GaveUp { reason, cause }],
            end,
            ..Self::default()
        }
    }

    pub fn failed(cause: String) -> Self {
        Self {
            failure: Some(cause),
            ..Self::default()
        }
    }

    /// Ends the watch with the event that it waited for.
    pub fn fire(&mut self, event: EventKind, reason: impl Into<String>) {
        self.events.push(event);
        self.end = Some((WatchState::Fired, reason.into()));
    }
}
