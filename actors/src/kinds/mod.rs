//! The kinds of watch. Each has a folder, holding its state and its pure fold; the other files are rules they share.
//!
//! A kind implements [`Rules`], and has a variant in [`Watch`].

mod checks;
mod ci;
mod command;
mod gate_report;
mod pull_request;
mod remarks;
mod ticket;
mod timer;
mod tracker;

use std::{ops::Deref, sync::Arc};

use ci::CiWatch;
use command::CommandWatch;
pub use gate_report::compare_gate;
use jiff::Timestamp;
use pull_request::PullRequestWatch;
use serde::{Deserialize, Serialize};
use ticket::TicketWatch;
use timer::TimerWatch;
use tracker::Tracker;
use wakeful_forge::Reading;
use wakeful_forge::Target;
use wakeful_protocol::{Current, Error, EventKind, Kind, Own, Spec};

use crate::{
    Timing,
    coalescer::Interest,
    runner::{Job, Ran},
    watch::{Folded, Moment, Ranges},
};

/// A watch's options and watermark.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Watch {
    Pr(Box<PullRequestWatch>),
    Timer(TimerWatch),
    Ci(Box<CiWatch>),
    Command(Box<CommandWatch>),
    Ticket(Box<TicketWatch>),
}

/// Where a watch looks.
pub(crate) enum Source {
    GitHub(Interest),
    Command(Job),
    Clock(Timestamp),
}

/// What it saw there.
#[derive(Clone, Copy)]
pub(crate) enum Sight<'a> {
    Reading(&'a Reading),
    Ran(&'a Ran),
    Clock,
}

/// What the shared life of a watch asks of a kind.
pub(crate) trait Rules {
    fn kind(&self) -> Kind;

    /// Its URL, command or instant.
    fn target(&self) -> String;

    /// A few words for it.
    fn label(&self) -> String;

    /// Its defaults and bounds, unless it has neither interval nor deadline.
    fn ranges(&self, timing: &Timing) -> Option<Ranges>;

    fn source(&self) -> Source;

    fn current(&self) -> Current;

    /// Whether starting `other` would be starting this again.
    fn is_same(&self, other: &Watch) -> bool;

    /// Each of the kind's own options, and whether `spec` asks for something else.
    fn differs_from(&self, _spec: &Spec) -> Vec<(&'static str, bool)> {
        Vec::new()
    }

    /// What an expiry says.
    fn last_seen(&self) -> String {
        self.current().summary
    }

    /// Whether the event is turned on.
    fn tells(&self, _event: &EventKind) -> bool {
        true
    }

    /// Whether failed looks can end it.
    fn gives_up(&self) -> bool {
        true
    }

    /// Whether a later read can outdate the event.
    fn is_perishable(&self, _event: &EventKind) -> bool {
        false
    }

    /// Whether a wake that holds nothing but events like this one counts towards the loop guard.
    fn may_loop(&self, _event: &EventKind) -> bool {
        false
    }

    /// Whether it stops looking while its thread works, or has its news unaccepted.
    fn pauses(&self) -> bool {
        false
    }

    /// Whether its command may be one that takes too long to be a probe.
    fn may_overrun(&self) -> bool {
        false
    }

    /// Whether nobody waits on it.
    fn is_attached(&self) -> bool {
        false
    }

    /// Its hold on a GitHub target, if it reads one.
    fn tracker(&self) -> Option<&Tracker> {
        None
    }

    /// Which remarks it takes for the agent's own, if it reads remarks.
    fn own(&self) -> Option<Own> {
        None
    }
}

impl Watch {
    /// Each variant's name in the store. Any other name there is a later release's.
    pub(crate) const STORED_NAMES: [&str; 5] = ["pr", "timer", "ci", "command", "ticket"];

    pub(crate) fn new(spec: &Spec, timing: &Timing, now: Timestamp) -> Result<Self, Error> {
        match spec {
            Spec::PullRequest(spec) => Ok(Self::Pr(Box::new(PullRequestWatch::new(spec)?))),
            Spec::Timer(spec) => Ok(Self::Timer(TimerWatch::new(*spec, timing, now)?)),
            Spec::Ci(spec) => Ok(Self::Ci(Box::new(CiWatch::new(spec)?))),
            Spec::Cmd(spec) => Ok(Self::Command(Box::new(CommandWatch::until(spec)?))),
            Spec::Output(spec) => Ok(Self::Command(Box::new(CommandWatch::output(spec)?))),
            Spec::Ticket(spec) => Ok(Self::Ticket(Box::new(TicketWatch::new(spec)?))),
            _ => Err(Error::invalid("this release does not know that kind of watch; upgrade wakeful")),
        }
    }

    /// Moves the watermark over what was seen. An error refuses the start, so only a baseline gives one.
    pub(crate) fn fold(&mut self, sight: Sight<'_>, moment: Moment<'_>) -> Result<Folded, Error> {
        match (self, sight) {
            (Self::Pr(watch), Sight::Reading(reading)) => watch.fold(reading, moment),
            (Self::Timer(watch), Sight::Clock) => Ok(watch.fold(moment)),
            (Self::Ci(watch), Sight::Reading(reading)) => Ok(watch.fold(reading, moment)),
            (Self::Command(watch), Sight::Ran(ran)) => watch.fold(ran, moment),
            (Self::Ticket(watch), Sight::Reading(reading)) => Ok(watch.fold(reading, moment)),
            _ => unreachable!("a watch sees only its own source"),
        }
    }

    /// Trims an unsent event to what still holds. One that is dropped counts as never told.
    pub(crate) fn revise(&mut self, event: &mut EventKind) -> bool {
        match self {
            Self::Pr(watch) => watch.revise(event),
            Self::Ci(watch) => watch.revise(event),
            _ => true,
        }
    }

    pub(crate) fn on_github(&self) -> Option<&Arc<Target>> {
        self.tracker().map(Tracker::target)
    }

    pub(crate) fn tracker_mut(&mut self) -> Option<&mut Tracker> {
        match self {
            Self::Pr(watch) => Some(&mut watch.tracker),
            Self::Ci(watch) => Some(&mut watch.tracker),
            Self::Ticket(watch) => Some(&mut watch.tracker),
            Self::Timer(_) | Self::Command(_) => None,
        }
    }

    /// Why its reads are incomplete.
    pub(crate) fn trouble(&self) -> Option<String> {
        self.tracker()?.trouble()
    }

    /// Its ticket, by the name that it was started with.
    pub(crate) fn ticket_as_given(&self) -> Option<Target> {
        match self {
            Self::Ticket(watch) => Some(Target::ticket(&watch.item)),
            _ => None,
        }
    }

    pub(crate) fn runs_commands(&self) -> bool {
        matches!(self, Self::Command(_))
    }

    pub(crate) fn fires_at(&self) -> Option<Timestamp> {
        match self {
            Self::Timer(timer) => Some(timer.due),
            _ => None,
        }
    }
}

impl Deref for Watch {
    type Target = dyn Rules;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Pr(watch) => &**watch,
            Self::Timer(watch) => watch,
            Self::Ci(watch) => &**watch,
            Self::Command(watch) => &**watch,
            Self::Ticket(watch) => &**watch,
        }
    }
}
