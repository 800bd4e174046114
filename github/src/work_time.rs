//! Keeps requests within a share of GitHub's time. It allows a token 60 s of work a minute, which the agents' own `gh`
//! needs too. A request waits until the past minute has room for as long as it is expected to take.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use parking_lot::{Mutex, MutexGuard};
use tokio::time::{Instant, sleep};

const MINUTE: Duration = Duration::from_secs(60);
const ALLOWANCE: Duration = Duration::from_secs(30);
/// The part of it that is kept for looks that someone is waiting on.
const KEPT: Duration = Duration::from_secs(2);
/// GitHub works on no request for longer.
const LONGEST: Duration = Duration::from_secs(10);
/// What each id is expected to take in a query that has not been timed.
const UNTIMED: Duration = Duration::from_millis(400);
const ASK_AGAIN: Duration = Duration::from_millis(250);
/// How long time counts as short after a request has had to wait.
const SHORT_FOR: Duration = Duration::from_secs(600);

/// What a request will ask of GitHub.
#[derive(Clone, Copy)]
pub(crate) struct Load {
    /// Requests with the same key take about as long for each id.
    pub(crate) key: u64,
    pub(crate) ids: u32,
    pub(crate) is_awaited: bool,
}

#[derive(Default)]
pub(crate) struct WorkTime(Mutex<Usage>);

#[derive(Default)]
struct Usage {
    /// When each recent request began and ended.
    finished: VecDeque<(Instant, Instant)>,
    /// The time that those under way are expected to take.
    promised: Duration,
    per_id: BTreeMap<u64, Duration>,
    last_wait: Option<Instant>,
}

/// A request under way. Its time is charged when this is dropped.
pub(crate) struct Reservation<'a> {
    time: &'a WorkTime,
    load: Load,
    expected: Duration,
    began: Instant,
}

impl WorkTime {
    fn usage(&self) -> MutexGuard<'_, Usage> {
        self.0.lock()
    }

    pub(crate) async fn reserve(&self, load: Load) -> Reservation<'_> {
        loop {
            let began = Instant::now();
            if let Some(expected) = self.usage().admit(load, began) {
                return Reservation {
                    time: self,
                    load,
                    expected,
                    began,
                };
            }
            sleep(ASK_AGAIN).await;
        }
    }

    pub(crate) fn is_short(&self) -> bool {
        self.usage().last_wait.is_some_and(|at| at.elapsed() < SHORT_FOR)
    }
}

impl Usage {
    /// Sets aside the time that a request is expected to take, if there is that much.
    fn admit(&mut self, load: Load, now: Instant) -> Option<Duration> {
        self.finished.retain(|(_, ended)| now - *ended < MINUTE);
        let within_the_minute = |(began, ended): &(Instant, Instant)| (*ended - *began).min(MINUTE - (now - *ended));
        let used: Duration = self.finished.iter().map(within_the_minute).sum();
        let expected = (self.per_id.get(&load.key).copied().unwrap_or(UNTIMED) * load.ids).min(LONGEST);
        let allowed = if load.is_awaited { ALLOWANCE } else { ALLOWANCE - KEPT };
        if used + self.promised + expected > allowed {
            // A request that waits only for others under way says nothing of how much time there is.
            if used + expected > allowed {
                self.last_wait = Some(now);
            }
            return None;
        }
        self.promised += expected;
        Some(expected)
    }
}

impl Reservation<'_> {
    /// Learns from a request that was answered how long its like take.
    pub(crate) fn succeed(self) {
        self.time
            .usage()
            .per_id
            .insert(self.load.key, self.began.elapsed() / self.load.ids.max(1));
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut usage = self.time.usage();
        usage.promised -= self.expected;
        usage
            .finished
            .push_back((self.began, self.began + self.began.elapsed().min(LONGEST)));
    }
}
