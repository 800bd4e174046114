//! What a look asks and answers.
//!
//! A **look** is one inspection of what a watch waits on. A [`Source`] is where it goes: a forge, a command, a process or
//! the clock.
//! The watch makes a [`Request`], and gets back a [`Look`]. A good one holds an [`Observation`] for the watch to fold.

mod command;
mod digest;
mod forge;
mod inquiry;
mod look;
mod process;
mod run;
mod signal;
mod tracker;

use std::sync::Arc;

pub use command::{CaptureMode, CommandOutcome, Inherited, Job, MARK_VARIABLE, MAX_OUTPUT_BYTES};
pub use digest::Digest;
pub(crate) use digest::check_environment;
pub(crate) use forge::cure;
pub use forge::{Interest, ReadAnswer, ReadOrder, refusal};
pub use inquiry::{Disclosure, Explanation, Inquiry, MAX_EXPLAINED, Question};
use jiff::Timestamp;
pub use look::{Look, LookReason, StepContext, When};
pub use process::{ProcessQuery, ProcessState};
pub use run::{Matcher, RunOrder, RunReport, RunState, last_frames, last_lines};
pub use signal::{Awaited, MAX_SIGNAL_BYTES};
pub(crate) use signal::{hash_secret, signal_name, signal_text};
pub use tracker::Tracker;
pub(crate) use tracker::{is_since_start, start_by_forge};
use wakeful_forge::Reading;
use wakeful_protocol::{CommandLine, Signalled};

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
    Follow(RunOrder),
    Probe(ProcessQuery),
    Await(Awaited),
    /// To be told when it is this time.
    Clock(Timestamp),
}

/// What it saw there.
#[derive(Clone, Copy)]
pub enum Observation<'a> {
    Reading(&'a Reading),
    Outcome(&'a CommandOutcome),
    Run(&'a RunReport),
    Process(&'a ProcessState),
    Signal(&'a Signalled),
    Time(&'a Timestamp),
}

/// The part of a watch that its source keeps up, between folds.
pub enum SourceState<'a> {
    Forge(&'a mut Tracker),
    Command(&'a mut Arc<CommandLine>, &'a mut Inherited),
    /// The hash of its URL's secret.
    Signal(&'a mut Option<String>),
    Nothing,
}

/// Declares a source: its variants of [`Request`] and [`Observation`], and whether it needs full access.
macro_rules! source {
    ($(#[$doc:meta])* $name:ident: $asks:ident($request:ty) => $sees:ident($answer:ty), full_access = $full:literal) => {
        $(#[$doc])*
        pub struct $name;

        impl Source for $name {
            type Request = $request;
            type Answer = $answer;
            const NEEDS_FULL_ACCESS: bool = $full;

            fn wrap(request: $request) -> Request {
                Request::$asks(request)
            }

            fn unwrap(observation: Observation<'_>) -> Option<&$answer> {
                let Observation::$sees(answer) = observation else {
                    return None;
                };
                Some(answer)
            }
        }
    };
}

source! {
    /// A read of a forge.
    ForgeRead: Read(Interest) => Reading(Reading), full_access = false
}
source! {
    /// A run of a quick command.
    CommandRun: Run(Job) => Outcome(CommandOutcome), full_access = true
}
source! {
    /// The one run of a long command.
    LongRun: Follow(RunOrder) => Run(RunReport), full_access = true
}
source! {
    /// The machine's processes.
    ProcessTable: Probe(ProcessQuery) => Process(ProcessState), full_access = false
}
source! {
    /// The signals that are sent to the thread.
    Signals: Await(Awaited) => Signal(Signalled), full_access = false
}
source! {
    /// The wall clock.
    Clock: Clock(Timestamp) => Time(Timestamp), full_access = false
}
