//! The [`RequestLog`] holds the latest requests, the [`Totals`] of all, and the points spent in the present hour.

use std::{collections::VecDeque, time::Duration};

use jiff::{SignedDuration, Timestamp};

use super::{Fault, SimGitHub};

/// The log forgets its oldest entries past this many. The totals do not.
const MAX_LOG: usize = 100_000;

/// Points an hour for a user's token.
const USER_LIMIT: u64 = 5_000;

/// One request, answered or not.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Logged {
    /// When it arrived, by the server's clock, in whole seconds.
    pub at: Timestamp,
    /// The same moment, not rounded.
    pub began: Timestamp,
    /// All the time until its answer, or until it was left to hang.
    pub took: Duration,
    /// The name of its operation, `GET branch` or `GET log link` for REST, or empty.
    pub operation: String,
    /// The points that it was charged.
    pub cost: u64,
    /// How many node ids it named.
    pub ids: usize,
    /// What went wrong, whether injected or earned.
    pub fault: Option<Fault>,
    /// How many values in its answer were null, with an error.
    pub refusals: usize,
}

/// Sums over requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// Requests, answered or not.
    pub requests: u64,
    /// Points charged.
    pub points: u64,
    /// Requests that met a fault.
    pub faults: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Quota {
    pub(super) limit: u64,
    pub(super) used: u64,
    pub(super) reset: Timestamp,
}

impl Quota {
    /// An hour's quota of which nothing is spent yet.
    pub(super) fn fresh(now: Timestamp) -> Self {
        Self {
            limit: USER_LIMIT,
            used: 0,
            reset: now + SignedDuration::from_hours(1),
        }
    }

    pub(super) fn remaining(self) -> u64 {
        self.limit.saturating_sub(self.used)
    }
}

pub(super) struct RequestLog {
    quota: Quota,
    entries: VecDeque<Logged>,
    totals: Totals,
}

impl Default for RequestLog {
    fn default() -> Self {
        let quota = Quota {
            limit: USER_LIMIT,
            used: 0,
            reset: Timestamp::MIN,
        };
        Self {
            quota,
            entries: VecDeque::new(),
            totals: Totals::default(),
        }
    }
}

impl RequestLog {
    /// The present hour's quota. An hour starts with the first request after the last one ended.
    pub(super) fn quota(&mut self, now: Timestamp) -> &mut Quota {
        if now >= self.quota.reset {
            self.quota.used = 0;
            self.quota.reset = now + SignedDuration::from_hours(1);
        }
        &mut self.quota
    }

    pub(super) fn record(&mut self, entry: Logged) {
        self.totals.requests += 1;
        self.totals.points += entry.cost;
        if entry.fault.is_some() {
            self.totals.faults += 1;
        }
        if self.entries.len() == MAX_LOG {
            self.entries.pop_front();
        }
        self.entries.push_back(entry);
    }
}

impl SimGitHub {
    /// Sets the points an hour, 5,000 at first. Once they are spent, requests are refused until the hour is over.
    pub fn set_hourly_limit(&self, points: u64) {
        self.state().service.request_log.quota.limit = points;
    }

    /// Spends points as another user of the token would. The log and the totals leave them out.
    pub fn spend(&self, points: u64) {
        let state = &mut *self.state();
        state.service.request_log.quota(state.world.now).used += points;
    }

    /// The latest requests, oldest first.
    pub fn log(&self) -> Vec<Logged> {
        self.state().service.request_log.entries.iter().cloned().collect()
    }

    /// Like [`log`](Self::log), and empties the log. The totals stay.
    pub fn take_log(&self) -> Vec<Logged> {
        std::mem::take(&mut self.state().service.request_log.entries).into()
    }

    /// Empties the log, lets `time` pass, and gives the number of ids and the cost of each request that it brought.
    pub async fn requests_in(&self, time: Duration) -> Vec<(usize, u64)> {
        self.take_log();
        tokio::time::sleep(time).await;
        self.log().iter().map(|request| (request.ids, request.cost)).collect()
    }

    /// The most time that the requests in the log took within any 60 seconds.
    pub fn busiest_minute(&self) -> std::time::Duration {
        let spans: Vec<_> = self
            .log()
            .iter()
            .map(|request| (request.began, request.began + request.took))
            .collect();
        let within = |from: Timestamp| -> SignedDuration {
            let until = from + SignedDuration::from_mins(1);
            let first = spans.partition_point(|(began, _)| *began < from - SignedDuration::from_mins(1));
            let near = spans[first..].iter().take_while(|(began, _)| *began < until);
            let overlaps = near.map(|(began, ended)| until.min(*ended).duration_since(from.max(*began)));
            overlaps.filter(SignedDuration::is_positive).sum()
        };
        // The busiest begins as a request does, or ends as one does.
        let starts = spans
            .iter()
            .flat_map(|(began, ended)| [*began, *ended - SignedDuration::from_mins(1)]);
        starts.map(within).max().unwrap_or_default().unsigned_abs()
    }

    /// Sums over every request so far.
    pub fn totals(&self) -> Totals {
        self.state().service.request_log.totals
    }
}
