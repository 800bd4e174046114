//! How long a rate limit stops a client. A [`Pause`] is timed by both the wall clock and the steady one, and ends
//! by the earlier.

use std::time::Duration;

use http::HeaderMap;
use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimeParser};
use tokio::time::Instant;

/// The shortest pause, so that a wait of zero cannot cause a storm of requests.
const MIN_PAUSE: Duration = Duration::from_secs(1);
/// The longest pause that a header can ask for. The quota's window is an hour.
const MAX_ASKED: Duration = Duration::from_secs(3600);
/// The clocks drift apart by less than this unless one has jumped.
const JUMP: SignedDuration = SignedDuration::from_secs(1);

/// The present. The wall clock can jump back, and the steady one stands still while the machine sleeps.
#[derive(Clone, Copy)]
pub struct ClockReading {
    /// The time of day.
    pub wall: Timestamp,
    /// The time that only goes forward.
    pub steady: Instant,
}

impl ClockReading {
    /// By how much the wall clock has been set back since `then`.
    pub fn set_back_since(self, then: Self) -> SignedDuration {
        let back = (then.wall + self.steady.duration_since(then.steady)).duration_since(self.wall);
        if back > JUMP { back } else { SignedDuration::ZERO }
    }
}

/// What an answer's headers say of time and quota.
#[derive(Clone, Copy, Debug, Default)]
pub struct RateHeaders {
    /// The server's clock.
    pub date: Option<Timestamp>,
    /// The wait that it asks for.
    pub retry_after: Option<Duration>,
    /// The quota.
    pub limit: Option<u32>,
    /// What is left of it.
    pub remaining: Option<u32>,
    /// When it comes back.
    pub reset: Option<Timestamp>,
}

impl RateHeaders {
    /// Reads them, by GitHub's names or by GitLab's.
    pub fn read(headers: &HeaderMap) -> Self {
        let text = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
        let rate = |name: &str| text(&format!("x-ratelimit-{name}")).or_else(|| text(&format!("ratelimit-{name}")));
        let date = |name| DateTimeParser::new().parse_timestamp(text(name)?).ok();
        let seconds = text("retry-after")
            .and_then(|seconds| seconds.parse().ok())
            .map(Duration::from_secs);
        Self {
            date: date("date"),
            retry_after: seconds.or_else(|| date("retry-after")?.duration_since(date("date")?).try_into().ok()),
            limit: rate("limit").and_then(|points| points.parse().ok()),
            remaining: rate("remaining").and_then(|points| points.parse().ok()),
            reset: rate("reset").and_then(|second| Timestamp::from_second(second.parse().ok()?).ok()),
        }
    }

    /// The wait that `retry-after` asks for.
    pub fn asked_wait(&self) -> Option<Duration> {
        self.retry_after.map(|wait| wait.min(MAX_ASKED))
    }

    /// The wait that they ask for. `server_now` stands in for a missing `Date`.
    pub fn wait(&self, server_now: Timestamp) -> Option<Duration> {
        let until_reset = || {
            let reset = self
                .reset
                .filter(|_| self.remaining == Some(0) && self.limit != Some(0))?;
            reset.duration_since(self.date.unwrap_or(server_now)).try_into().ok()
        };
        self.retry_after.or_else(until_reset).map(|wait| wait.min(MAX_ASKED))
    }
}

/// The present pause, if any, and the length of the next.
pub struct Pause {
    first: Duration,
    longest: Duration,
    /// Pauses of our own choosing since the last good answer.
    streak: u32,
    end: Option<ClockReading>,
}

impl Pause {
    /// No pause yet. One that names no time lasts `first`, and doubles up to `longest`.
    pub fn new(first: Duration, longest: Duration) -> Self {
        Self {
            first,
            longest: longest.max(first),
            streak: 0,
            end: None,
        }
    }

    /// The end of the present pause.
    pub fn until(&self, now: ClockReading) -> Option<Timestamp> {
        let end = self.end.filter(|end| now.wall < end.wall && now.steady < end.steady)?;
        let by_steady = later(now.wall, end.steady - now.steady);
        Some(if end.wall.duration_since(by_steady) > JUMP {
            by_steady
        } else {
            end.wall
        })
    }

    /// Starts a pause, and gives its end. Requests that were in flight together count as one refusal.
    pub fn begin(&mut self, asked: Option<Duration>, now: ClockReading) -> Timestamp {
        let running = self.until(now);
        let wait = match (asked, running) {
            (Some(asked), _) => asked,
            (None, Some(until)) => return until,
            (None, None) => {
                let wait = self
                    .first
                    .saturating_mul(2_u32.saturating_pow(self.streak))
                    .min(self.longest);
                self.streak = self.streak.saturating_add(1);
                wait
            }
        };
        let wait = wait.clamp(MIN_PAUSE, Duration::from_secs(u32::MAX.into()));
        let wall = later(now.wall, wait);
        running.filter(|until| *until >= wall).unwrap_or_else(|| {
            self.end = Some(ClockReading {
                wall,
                steady: now.steady + wait,
            });
            wall
        })
    }

    /// Notes a good answer. One that was in flight when the pause began proves nothing.
    pub fn note_answer(&mut self, now: ClockReading) {
        if self.until(now).is_none() {
            self.streak = 0;
            self.end = None;
        }
    }
}

fn later(time: Timestamp, wait: Duration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests;
