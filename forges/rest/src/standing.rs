//! What a server's answers have shown of its clock and its rate limit.

use http::{HeaderMap, StatusCode};
use jiff::{SignedDuration, Timestamp};
use wakeful_forge::ReadError;
use wakeful_github::pause::{ClockReading, Pause, RateHeaders};
use wakeful_protocol::GitHubStatus;

/// A `Date` header has whole seconds, so a smaller difference means nothing.
const MIN_SKEW: SignedDuration = SignedDuration::from_secs(2);

pub(crate) struct Standing {
    /// Its points are requests. It has no limit, since the budget would take that for an hour's.
    pub(crate) status: GitHubStatus,
    pub(crate) pause: Pause,
    pub(crate) skew: SignedDuration,
}

impl Standing {
    /// Refuses a request during a pause, and otherwise counts it.
    pub(crate) fn admit(&mut self, now: ClockReading) -> Result<(), ReadError> {
        if let Some(until) = self.pause.until(now) {
            return Err(ReadError::RateLimited { until });
        }
        self.status.requests += 1;
        self.status.points += 1;
        Ok(())
    }

    /// Notes an answer. Gives the end of the pause, if the answer is a rate limit's refusal.
    pub(crate) fn note(&mut self, status: StatusCode, headers: &HeaderMap, now: ClockReading) -> Option<Timestamp> {
        let mut headers = RateHeaders::read(headers);
        if let Some(date) = headers.date {
            let skew = date.duration_since(now.wall);
            self.skew = Some(skew).filter(|skew| skew.abs() >= MIN_SKEW).unwrap_or_default();
        }
        // The last tenth is left to whoever shares the token.
        let quota = headers.remaining.zip(headers.limit);
        if quota.is_some_and(|(remaining, limit)| remaining <= limit / 10) {
            headers.remaining = Some(0);
        }
        let wait = headers.wait(now.wall.checked_add(self.skew).unwrap_or(now.wall));
        if status == StatusCode::TOO_MANY_REQUESTS {
            return Some(self.pause.begin(wait, now));
        }
        match wait {
            Some(_) => {
                self.pause.begin(wait, now);
            }
            None if status.is_success() => self.pause.note_answer(now),
            None => {}
        }
        None
    }
}
