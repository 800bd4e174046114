//! What every actor of one runtime has: the settings, the clock, randomness and the counters.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use wakeful_protocol::ThreadId;
use wakeful_rules::{
    crashes::Crashes,
    settings::{Limits, Timing},
};

pub(crate) type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;
pub(crate) type Observer = Arc<dyn Fn(&'static str) + Send + Sync>;

pub(crate) struct Env {
    pub(crate) timing: Timing,
    pub(crate) limits: Limits,
    /// When the runtime started. Every interval's ticks count from here.
    pub(crate) origin: Timestamp,
    pub(crate) counts: Counts,
    /// Cancelled when the runtime stops.
    pub(crate) stopping: CancellationToken,
    /// Each actor holds a token, so that a shutdown can wait until all have gone.
    pub(crate) actors: TaskTracker,
    began: Instant,
    clock: Clock,
    rng: Mutex<fastrand::Rng>,
    observer: Option<Observer>,
}

#[derive(Default)]
pub(crate) struct Counts {
    pub(crate) watches: AtomicU64,
    pub(crate) runs: AtomicU64,
    pub(crate) wakes: AtomicU64,
    pub(crate) wake_wait_millis: AtomicU64,
    pub(crate) restarts: AtomicU64,
    pub(crate) subscriptions: AtomicU64,
    /// The records that have been set aside, by thread and key.
    pub(crate) damaged: Mutex<BTreeSet<(ThreadId, String)>>,
    /// The records of a later release that have been logged.
    pub(crate) newer: Mutex<BTreeSet<(ThreadId, String)>>,
}

impl Env {
    pub(crate) fn new(
        timing: Timing,
        limits: Limits,
        clock: Clock,
        seed: Option<u64>,
        observer: Option<Observer>,
    ) -> Self {
        let actors = TaskTracker::new();
        // A closed tracker still gives tokens, and its `wait` ends whenever none is left.
        actors.close();
        Self {
            timing,
            limits,
            origin: clock(),
            counts: Counts::default(),
            stopping: CancellationToken::new(),
            actors,
            began: Instant::now(),
            clock,
            rng: Mutex::new(seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed)),
            observer,
        }
    }

    pub(crate) fn now(&self) -> Timestamp {
        (self.clock)()
    }

    /// For how long the runtime has run. This stands still while the machine sleeps.
    pub(crate) fn uptime(&self) -> Duration {
        self.began.elapsed()
    }

    pub(crate) fn random(&self) -> u64 {
        self.rng.lock().u64(..)
    }

    /// Counts an actor's crash, and gives the wait before its restart.
    pub(crate) fn restart_delay(&self, crashes: &mut Crashes) -> Duration {
        self.counts.restarts.fetch_add(1, Relaxed);
        crashes.add(&self.timing, self.random(), self.now())
    }

    /// Marks a point at which a test may make the actor panic. Each handler begins with one, named for its actor.
    pub(crate) fn reached(&self, point: &'static str) {
        if let Some(observer) = &self.observer {
            observer(point);
        }
    }
}
