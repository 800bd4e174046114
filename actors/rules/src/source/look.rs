//! Why and when a look is taken, and how it turned out.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use wakeful_forge::ReadError;
use wakeful_protocol::duration;

use super::{CommandOutcome, ProcessState, ReadAnswer, RunReport, cure};
use crate::settings::Timing;

/// Why a look is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LookReason {
    /// The start waits on it. What it shows is the baseline.
    First,
    Routine,
    /// Held news waits on it.
    Fresh,
    /// The deadline has come.
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// Someone is waiting on this look.
    Now,
    /// After its interval.
    Next,
    /// The first look after a restart, somewhere within its interval.
    Rearm,
    At(Timestamp),
    /// Ahead of its interval. A hint may bring it further forward.
    Early(Timestamp),
    /// At the end of a backoff, or as soon as the host is known to have mended.
    AfterTrouble(Timestamp),
}

/// How a look turned out.
#[derive(Clone)]
pub enum Look {
    Read(Arc<ReadAnswer>),
    /// The forge gave no answer within `first_read`.
    TimedOut,
    Ran(Arc<CommandOutcome>),
    Followed(Arc<RunReport>),
    Probed(Arc<ProcessState>),
    Clock,
    /// There is nothing to look at: what is waited for is brought to the watch.
    Nothing,
}

/// Everything that a fold may know besides its own state and what it saw.
#[derive(Clone, Copy)]
pub struct StepContext<'a> {
    pub now: Timestamp,
    pub started_at: Timestamp,
    pub reason: LookReason,
    /// The watch's interval.
    pub every: Duration,
    pub timing: &'a Timing,
}

impl StepContext<'_> {
    pub(crate) fn is_baseline(&self) -> bool {
        self.reason == LookReason::First
    }
}

impl Look {
    /// Why it brought nothing, if that is nobody's failure.
    pub fn delay(&self, timing: &Timing) -> Option<String> {
        match self {
            Self::Read(read) if read.is_own_failure => None,
            Self::Read(read) => read.result.as_ref().err().map(ReadError::to_string),
            Self::TimedOut => Some(format!(
                "the host gave no answer within {}",
                duration::format(timing.first_read)
            )),
            Self::Ran(outcome) => outcome.delay().map(String::from),
            Self::Probed(state) => match &**state {
                ProcessState::Unreadable(cause) => Some(cause.clone()),
                _ => None,
            },
            Self::Followed(_) | Self::Clock | Self::Nothing => None,
        }
    }

    /// Whether it was a read, and failed for any reason.
    pub(crate) fn is_failed_read(&self) -> bool {
        match self {
            Self::Read(read) => read.result.is_err(),
            Self::TimedOut => true,
            Self::Ran(_) | Self::Followed(_) | Self::Probed(_) | Self::Clock | Self::Nothing => false,
        }
    }

    /// When its read came back, if that failed for any reason but a rate limit.
    pub(crate) fn failed_at(&self) -> Option<Timestamp> {
        let Self::Read(read) = self else { return None };
        cure(read.result.as_ref().err()?).map(|_| read.at)
    }

    pub(crate) fn found_no_network(&self) -> bool {
        match self {
            Self::Read(read) => matches!(read.result, Err(ReadError::Offline(_) | ReadError::Outage(_))),
            Self::TimedOut => true,
            Self::Ran(_) | Self::Followed(_) | Self::Probed(_) | Self::Clock | Self::Nothing => false,
        }
    }
}
