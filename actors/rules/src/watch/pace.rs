//! When a watch looks next.

use std::time::Duration;

use jiff::Timestamp;
use wakeful_forge::ReadError;

use super::trouble::Trouble;
use crate::{
    settings::Timing,
    source::{Look, When},
    time,
    time::MINUTE,
};

/// When a command is due. Commands share no batch, so each keeps its own time.
pub(super) fn command_due(when: When, every: Duration, random: u64, now: Timestamp) -> Timestamp {
    match when {
        When::Now => now,
        When::Next => now + every,
        When::Rearm => now + time::rearm_delay(every, random as u32),
        When::At(at) | When::Early(at) | When::AfterTrouble(at) => at,
    }
}

/// A look ahead of a long interval, for a result that is `ripe_in` much less. It leaves its batch, so it must be worth it.
pub(super) fn early(ripe_in: Option<Duration>, every: Duration, now: Timestamp) -> Option<When> {
    ripe_in
        .filter(|wait| *wait * 2 < every)
        .map(|wait| When::Early(now + wait))
}

/// When to look again after `look`, which left `failures` in a row of its own, and `trouble` of any kind.
pub(super) fn after(
    look: &Look,
    failures: u32,
    trouble: Option<Trouble>,
    every: Duration,
    timing: &Timing,
    now: Timestamp,
) -> When {
    // However long the interval, a look that told nothing is made up for soon.
    let soon = every.min(MINUTE);
    match look {
        Look::Read(read) => match &read.result {
            Ok(_) => When::Next,
            Err(ReadError::RateLimited { until } | ReadError::Rationed { until }) => {
                When::At((*until).max(read.at + soon))
            }
            Err(_) => {
                let failures = failures.max(trouble.map_or(1, |trouble| trouble.looks));
                let retry = read.at + time::backoff(soon, timing.max_backoff, failures, read.at.as_nanosecond() as u64);
                if read.is_own_failure {
                    return When::At(retry);
                }
                // So that `degraded` is not late by a whole backoff.
                let long_enough = trouble
                    .map(|trouble| trouble.since + timing.reread)
                    .filter(|at| *at > read.at);
                When::AfterTrouble(long_enough.map_or(retry, |at| at.min(retry)))
            }
        },
        Look::TimedOut => When::At(now + soon.min(timing.min_interval)),
        Look::Ran(ran) if ran.delay().is_some() => When::At(now + soon),
        Look::Ran(_) | Look::Followed(_) | Look::Probed(_) | Look::Clock | Look::Nothing => When::Next,
    }
}
