//! The small values inside messages: enums, times and durations.

use std::time::Duration;

use jiff::Timestamp;

use super::v1;
use crate::Error;

/// An enum that travels as a number, where zero is "unspecified".
pub(super) trait Numbered: Sized {
    fn number(self) -> i32;

    /// `None` if the number is zero, or from a later release.
    fn known(number: i32) -> Option<Self>;

    /// Reads the field of a request, where an unknown number is refused.
    fn asked(number: i32, field: &str) -> Result<Option<Self>, Error> {
        match Self::known(number) {
            None if number != 0 => Err(unknown(field)),
            value => Ok(value),
        }
    }
}

macro_rules! numbered {
    ($($name:ident { $($variant:ident),+ })+) => {$(
        impl Numbered for crate::$name {
            fn number(self) -> i32 {
                match self {
                    $(Self::$variant => v1::$name::$variant.into(),)+
                }
            }

            fn known(number: i32) -> Option<Self> {
                match v1::$name::try_from(number).ok()? {
                    v1::$name::Unspecified => None,
                    $(v1::$name::$variant => Some(Self::$variant),)+
                }
            }
        }
    )+};
}

numbered! {
    Access { Full, Restricted }
    Blocker {
        Checks, Draft, Conflict, Behind, ReviewRequired, ChangesRequested, UnresolvedThreads, Deployments, Other
    }
    Caller { Agent, Subagent, User }
    DeploymentState { Success, Failure, Error }
    EventType {
        ChecksFailed, ChecksPassed, CheckFinished, NoChecks, ApprovalNeeded, HeadChanged, Remark, MoreRemarks,
        Conflict, Behind, QueueRemoved, Degraded, Merged, Closed, Timer, Expired, GaveUp, Reopened, ReadyForReview,
        TitleChanged, BodyEdited, Answered, Output, Exited, Stalled, Ready, Reaction, Finished, Deployed, Released,
        Signalled
    }
    Gate { None, Pending, Passed, Failed, Unknown }
    GiveUp { Failures, WakeLimit, OutputTooLong, AccessLost, Lost }
    Hold { TurnRunning, TurnBlocked, NoConsumer, HostBusy, EarlierWake, Checking, StoreFailing, Lingering }
    Kind { Unknown, PullRequest, Timer, Ci, Cmd, Output, Ticket, Run, Pid, Deploy, Release, Signal }
    Lifecycle { Active, Settled, Archived }
    Merge { Ready, Blocked, Queued, Unknown }
    Mode { Queue, Steer }
    Own { Account, Marked }
    Quote { Trusted, All, None }
    Sender { Operator, Agent, Url }
    ThreadAction { Stop, Settle, Unsettle, Archive, Unarchive }
    TicketState { Open, Closed, Merged }
    Turn { Idle, Running, Blocked }
    Verdict { Approved, ChangesRequested, Commented, Dismissed }
    WatchState { Pending, Fired, Expired, Failed, Cancelled, Undeliverable }
}

pub(super) fn number(value: Option<impl Numbered>) -> i32 {
    value.map_or(0, Numbered::number)
}

pub(super) fn unknown(field: &str) -> Error {
    Error::invalid(format!(
        "`{field}` is missing, or has a value that needs a later release of wakeful"
    ))
}

pub(super) fn send_time(time: Timestamp) -> prost_types::Timestamp {
    prost_types::Timestamp {
        seconds: time.as_second(),
        nanos: time.subsec_nanosecond(),
    }
    .normalized()
}

pub(super) fn read_time(time: prost_types::Timestamp) -> Option<Timestamp> {
    Timestamp::new(time.seconds, time.nanos).ok()
}

pub(super) fn send_duration(duration: Duration) -> prost_types::Duration {
    duration.try_into().unwrap_or(prost_types::Duration {
        seconds: i64::MAX,
        nanos: 0,
    })
}

pub(super) fn read_duration(duration: prost_types::Duration, field: &str) -> Result<Duration, Error> {
    Duration::try_from(duration)
        .ok()
        .filter(|duration| *duration <= LONGEST)
        .ok_or_else(|| Error::invalid(format!("`{field}` is negative, or longer than a hundred years")))
}

pub(super) fn read_optional_duration(
    duration: Option<prost_types::Duration>,
    field: &str,
) -> Result<Option<Duration>, Error> {
    duration.map(|duration| read_duration(duration, field)).transpose()
}

/// Keeps every sum of a duration and a time in range.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);
