//! When a watch looks next.

use std::time::Duration;

use jiff::Timestamp;
use wakeful_github::ReadError;

use super::Look;
use crate::{
    Timing,
    time::{self, MINUTE},
};

/// Long enough for a restarted batch to gather.
const GATHER: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    /// Someone is waiting on this look.
    Now,
    /// After its interval.
    Next,
    /// The first look after a restart, somewhere within its interval.
    Rearm,
    At(Timestamp),
}

/// Spreads any number of things evenly over `every`, without knowing how many are to come.
pub(crate) fn rearm_delay(every: Duration, number: u32) -> Duration {
    every.mul_f64(f64::from(number.reverse_bits()) / f64::from(u32::MAX)).max(GATHER.min(every))
}

/// When a command is due. Commands share no batch, so each keeps its own time.
pub(super) fn command_due(when: When, every: Duration, random: u64, now: Timestamp) -> Timestamp {
    match when {
        When::Now => now,
        When::Next => now + every,
        When::Rearm => now + rearm_delay(every, random as u32),
        When::At(at) => at,
    }
}

/// A look ahead of a long interval, for a result that is `ripe_in` much less. It leaves its batch, so it must be worth it.
pub(super) fn early(ripe_in: Option<Duration>, every: Duration, now: Timestamp) -> Option<When> {
    ripe_in.filter(|wait| *wait * 2 < every).map(|wait| When::At(now + wait))
}

/// When to look again after `look`, which left `failures` in a row.
pub(super) fn after(look: &Look, failures: u32, every: Duration, timing: &Timing, now: Timestamp) -> When {
    // However long the interval, a look that told nothing is made up for soon.
    let soon = every.min(MINUTE);
    match look {
        Look::Read(read) => match &read.result {
            Ok(_) => When::Next,
            Err(ReadError::RateLimited { until } | ReadError::Rationed { until }) => {
                When::At((*until).max(read.at + soon))
            }
            Err(ReadError::Offline(_)) => When::At(read.at + soon),
            Err(_) => {
                When::At(read.at + time::backoff(soon, timing.max_backoff, failures, read.at.as_nanosecond() as u64))
            }
        },
        Look::TimedOut => When::At(now + soon.min(timing.min_interval)),
        Look::Ran(_) | Look::Clock => When::Next,
    }
}
