//! What a host's answers have shown of its clock, its quota and its speed.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use wakeful_protocol::GitHubStatus;

use crate::{
    answer::Part,
    pause::{ClockReading, Pause, RateHeaders},
};

/// A `Date` header has whole seconds, so a smaller difference means nothing.
const MIN_SKEW: SignedDuration = SignedDuration::from_secs(2);

pub(crate) struct ConnectionStats {
    pub(crate) status: GitHubStatus,
    pub(crate) pause: Pause,
    pub(crate) skew: SignedDuration,
    /// The longest that recent good answers took.
    pub(crate) usual_time: Duration,
    /// When `status` was given its reset.
    pub(crate) reset_noted: Option<ClockReading>,
}

impl ConnectionStats {
    pub(crate) fn note_clock(&mut self, headers: &RateHeaders, now: Timestamp) {
        if let Some(date) = headers.date {
            self.skew = Some(date.duration_since(now))
                .filter(|skew| skew.abs() >= MIN_SKEW)
                .unwrap_or_default();
        }
    }

    pub(crate) fn note_time(&mut self, took: Duration) {
        self.usual_time = took.max(self.usual_time.mul_f64(0.9));
    }

    /// The status, with its reset moved back by as much as the clock has been set back since.
    pub(crate) fn status_at(&self, now: ClockReading) -> GitHubStatus {
        let mut status = self.status.clone();
        let back = self
            .reset_noted
            .map(|then| now.set_back_since(then))
            .unwrap_or_default();
        status.resets_at = status.resets_at.and_then(|at| at.checked_sub(back).ok());
        status
    }

    pub(crate) fn note_quota(&mut self, data: Option<&Part>, headers: &RateHeaders, now: ClockReading) {
        let status = &mut self.status;
        status.points += u64::from(peek::<u32>(data, "/rateLimit/cost").unwrap_or(0));
        let limit = peek(data, "/rateLimit/limit").or(headers.limit);
        // No token has a limit of 0, and a budget that believed it would never read again.
        if limit == Some(0) {
            return;
        }
        status.limit = limit.or(status.limit);
        status.remaining = peek(data, "/rateLimit/remaining")
            .or(headers.remaining)
            .or(status.remaining);
        let reset: Option<Timestamp> = peek(data, "/rateLimit/resetAt").or(headers.reset);
        if let Some(at) = reset.and_then(|at| at.checked_sub(self.skew).ok()) {
            status.resets_at = Some(at);
            self.reset_noted = Some(now);
        }
    }
}

fn peek<T: DeserializeOwned>(data: Option<&Part>, pointer: &str) -> Option<T> {
    data?.peek(pointer)
}
