//! What a look asks and answers.
//!
//! A **look** is one inspection of what a watch waits on. A [`Source`] is where it goes: a forge, a command or the clock.
//! The watch makes a [`Request`], and gets back a [`Look`]. A good one holds an [`Observation`] for the watch to fold.

mod command;
mod digest;
mod forge;
mod inquiry;
mod look;
mod tracker;

use std::sync::Arc;

pub use command::{CaptureMode, CommandOutcome, Inherited, Job, MARK_VARIABLE, MAX_OUTPUT_BYTES};
pub use digest::Digest;
pub(crate) use forge::cure;
pub use forge::{Interest, ReadAnswer, ReadOrder, refusal};
pub use inquiry::{Disclosure, Explanation, Inquiry, MAX_EXPLAINED, Question};
use jiff::Timestamp;
pub use look::{Look, LookReason, StepContext, When};
pub use tracker::Tracker;
pub(crate) use tracker::{is_since_start, start_by_forge};
use wakeful_forge::Reading;
use wakeful_protocol::CommandLine;

/// Where a kind of watch looks.
pub trait Source {
    /// What a watch asks of it.
    type Request;
    /// What a good look brings.
    type Answer;
    /// Whether only a thread with full access may use it. Nothing else decides that.
    const NEEDS_FULL_ACCESS: bool;

    fn wrap(request: Self::Request) -> Request;

    /// Gives `None` for what another source saw.
    fn unwrap(observation: Observation<'_>) -> Option<&Self::Answer>;
}

/// What a watch asks of its source.
pub enum Request {
    Read(Interest),
    Run(Job),
    /// To be told when it is this time.
    Clock(Timestamp),
}

/// What it saw there.
#[derive(Clone, Copy)]
pub enum Observation<'a> {
    Reading(&'a Reading),
    Outcome(&'a CommandOutcome),
    Time(&'a Timestamp),
}

/// The part of a watch that its source keeps up, between folds.
pub enum SourceState<'a> {
    Forge(&'a mut Tracker),
    Command(&'a mut Arc<CommandLine>, &'a mut Inherited),
    Clock,
}

/// A read of a forge.
pub struct ForgeRead;

impl Source for ForgeRead {
    type Request = Interest;
    type Answer = Reading;
    const NEEDS_FULL_ACCESS: bool = false;

    fn wrap(interest: Interest) -> Request {
        Request::Read(interest)
    }

    fn unwrap(observation: Observation<'_>) -> Option<&Reading> {
        let Observation::Reading(reading) = observation else {
            return None;
        };
        Some(reading)
    }
}

/// A run of a command.
pub struct CommandRun;

impl Source for CommandRun {
    type Request = Job;
    type Answer = CommandOutcome;
    const NEEDS_FULL_ACCESS: bool = true;

    fn wrap(job: Job) -> Request {
        Request::Run(job)
    }

    fn unwrap(observation: Observation<'_>) -> Option<&CommandOutcome> {
        let Observation::Outcome(outcome) = observation else {
            return None;
        };
        Some(outcome)
    }
}

/// The wall clock.
pub struct Clock;

impl Source for Clock {
    type Request = Timestamp;
    type Answer = Timestamp;
    const NEEDS_FULL_ACCESS: bool = false;

    fn wrap(due: Timestamp) -> Request {
        Request::Clock(due)
    }

    fn unwrap(observation: Observation<'_>) -> Option<&Timestamp> {
        let Observation::Time(now) = observation else {
            return None;
        };
        Some(now)
    }
}
