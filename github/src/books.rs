//! What a host's answers have shown of its clock, its quota and its speed.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use wakeful_protocol::GitHubStatus;

use crate::{
    answer::Part,
    pause::{Pause, RateHeaders},
};

/// A `Date` header has whole seconds, so a smaller difference means nothing.
const MIN_SKEW: SignedDuration = SignedDuration::from_secs(2);

pub(crate) struct Books {
    pub(crate) status: GitHubStatus,
    pub(crate) pause: Pause,
    pub(crate) skew: SignedDuration,
    /// The longest that recent good answers took.
    pub(crate) usual_time: Duration,
}

impl Books {
    pub(crate) fn note_clock(&mut self, headers: &RateHeaders, now: Timestamp) {
        if let Some(date) = headers.date {
            self.skew = Some(date.duration_since(now)).filter(|skew| skew.abs() >= MIN_SKEW).unwrap_or_default();
        }
    }

    pub(crate) fn note_time(&mut self, took: Duration) {
        self.usual_time = took.max(self.usual_time.mul_f64(0.9));
    }

    pub(crate) fn note_quota(&mut self, data: Option<&Part>, headers: &RateHeaders) {
        let status = &mut self.status;
        status.points += u64::from(peek::<u32>(data, "/rateLimit/cost").unwrap_or(0));
        let limit = peek(data, "/rateLimit/limit").or(headers.limit);
        // No token has a limit of 0, and a budget that believed it would never read again.
        if limit == Some(0) {
            return;
        }
        status.limit = limit.or(status.limit);
        status.remaining = peek(data, "/rateLimit/remaining").or(headers.remaining).or(status.remaining);
        let reset: Option<Timestamp> = peek(data, "/rateLimit/resetAt").or(headers.reset);
        status.resets_at = reset.and_then(|at| at.checked_sub(self.skew).ok()).or(status.resets_at);
    }
}

fn peek<T: DeserializeOwned>(data: Option<&Part>, pointer: &str) -> Option<T> {
    data?.peek(pointer)
}
