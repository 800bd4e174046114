//! Arithmetic on the wall clock, which may jump either way.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use wakeful_protocol::{Error, text};

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);

/// Long enough for a restarted batch to gather.
const GATHER: Duration = Duration::from_millis(250);

/// The time from `earlier` to `later`, or zero.
pub fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    later.duration_since(earlier).try_into().unwrap_or_default()
}

/// The zone with this name or POSIX rule, or else the machine's.
pub(crate) fn zone(given: Option<&str>) -> Result<TimeZone, Error> {
    let Some(given) = given.map(text::trim) else {
        return Ok(TimeZone::system());
    };
    // A rule such as `UTC+2` means the opposite of what people expect, so one that begins so must say when its clocks change.
    let is_an_offset = ["UTC", "GMT"]
        .iter()
        .any(|name| given.to_ascii_uppercase().starts_with(name));
    let by_rule = || {
        TimeZone::posix(given)
            .ok()
            .filter(|_| given.contains(',') || !is_an_offset || !given.contains(['+', '-']))
    };
    TimeZone::get(given).ok().or_else(by_rule).ok_or_else(|| {
        let given = text::excerpt(given);
        Error::invalid(format!(
            "{given} is not a time zone; give one like Europe/Berlin or UTC"
        ))
    })
}

/// The first instant after `now` that is a whole number of `period`s from `origin`.
///
/// Whatever shares an origin and a period therefore falls due together.
pub fn next_tick(origin: Timestamp, period: Duration, now: Timestamp) -> Timestamp {
    let into_period = now
        .duration_since(origin)
        .as_nanos()
        .rem_euclid(period.as_nanos() as i128);
    now + period - SignedDuration::from_nanos(into_period as i64)
}

/// The wait after `failures` in a row: `first`, doubling, with jitter, and never past `most`.
pub(crate) fn backoff(first: Duration, most: Duration, failures: u32, seed: u64) -> Duration {
    // Jitter adds up to as much again, so the curve stops at half of `most`.
    let curve = ExponentialBuilder::new()
        .with_min_delay(first)
        .with_max_delay(most / 2)
        .without_max_times();
    let nth = failures.saturating_sub(1).min(40) as usize;
    curve
        .with_jitter()
        .with_jitter_seed(seed)
        .build()
        .nth(nth)
        .unwrap_or(most)
        .min(most)
}

/// Spreads any number of things evenly over `every`, without knowing how many are to come.
pub(crate) fn rearm_delay(every: Duration, number: u32) -> Duration {
    every
        .mul_f64(f64::from(number.reverse_bits()) / f64::from(u32::MAX))
        .max(GATHER.min(every))
}

/// A wait that a clock set back cannot prolong by more than its own length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    from: Timestamp,
    pub until: Timestamp,
}

impl Wait {
    pub fn new(now: Timestamp, length: Duration) -> Self {
        Self {
            from: now,
            until: now + length,
        }
    }

    pub(crate) fn spans(self, instant: Timestamp) -> bool {
        self.from < instant && instant <= self.until
    }

    pub(crate) fn is_over(self, now: Timestamp) -> bool {
        now >= self.until || now < self.from
    }
}

/// Whether there is a wait that is not over.
pub(crate) fn is_waiting(wait: Option<Wait>, now: Timestamp) -> bool {
    wait.is_some_and(|wait| !wait.is_over(now))
}

#[cfg(test)]
pub fn at(second: i64) -> Timestamp {
    Timestamp::constant(1_800_000_000 + second, 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn starts_at_any_time_share_their_ticks() {
        for (now, tick) in [(0, 60), (1, 60), (59, 60), (60, 120), (-1, 0), (-61, -60)] {
            assert_eq!(next_tick(at(0), MINUTE, at(now)), at(tick));
        }
    }

    #[test]
    fn backoff_grows_with_jitter_up_to_its_limit() {
        let waits: Vec<_> = (1..=50).map(|failures| backoff(SECOND, MINUTE, failures, 7)).collect();
        assert!((SECOND..=2 * SECOND).contains(&waits[0]));
        assert!((8 * SECOND..=16 * SECOND).contains(&waits[3]));
        assert!(waits[5..].iter().all(|wait| (MINUTE / 2..=MINUTE).contains(wait)));
        assert_ne!(backoff(SECOND, MINUTE, 9, 1), backoff(SECOND, MINUTE, 9, 2));
    }

    #[test]
    fn a_clock_set_back_ends_a_wait() {
        let wait = Wait::new(at(100), MINUTE);
        assert_eq!(
            [99, 100, 159, 160].map(|now| wait.is_over(at(now))),
            [true, false, false, true]
        );
    }
}
