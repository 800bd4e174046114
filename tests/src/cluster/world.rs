//! All that is outside the nodes: the time, the database, GitHub, the agents' inbox, and the seed's choices.

use std::{
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use fastrand::Rng;
use jiff::Timestamp;
use wakeful_actors::Timing;
use wakeful_protocol::Wake;
use wakeful_storage::cluster::MemoryDatabase;

use super::{
    history::{Fact, History},
    tally::Count,
};
use crate::{github::SimGitHub, sim::SimClock};

/// The harness's time, which goes on while a node is paused. Clones share it.
#[derive(Clone, Default)]
pub(super) struct Clock(Arc<AtomicU64>);

impl Clock {
    pub(super) fn elapsed(&self) -> Duration {
        Duration::from_millis(self.0.load(SeqCst))
    }

    pub(super) fn advance(&self, by: Duration) {
        self.0.fetch_add(by.as_millis() as u64, SeqCst);
    }

    pub(super) fn wall(&self) -> Timestamp {
        SimClock::ORIGIN + self.elapsed()
    }

    pub(super) fn reader(&self) -> crate::github::Clock {
        let clock = self.clone();
        Arc::new(move || clock.wall())
    }
}

/// The chance of a fault at each opportunity. By default there are none.
#[derive(Clone, Copy, Default)]
pub(super) struct Odds {
    pub(super) commit: f64,
    pub(super) other_call: f64,
    pub(super) host: f64,
    /// Of a pause just before an offer.
    pub(super) aimed_pause: f64,
}

/// A call that the database will get at this time.
pub(super) type LateCall = (Duration, Box<dyn FnOnce(&World) + Send>);

pub(super) struct World {
    pub(super) clock: Clock,
    pub(super) timing: Timing,
    pub(super) database: MemoryDatabase,
    pub(super) github: SimGitHub,
    pub(super) odds: Mutex<Odds>,
    pub(super) late_calls: Mutex<Vec<LateCall>>,
    /// The wakes that the agents have taken, each once.
    pub(super) inbox: Mutex<Vec<Wake>>,
    rng: Mutex<Rng>,
    history: Mutex<History>,
}

impl World {
    pub(super) fn new(seed: u64, timing: Timing) -> Self {
        let clock = Clock::default();
        let database_clock = clock.clone();
        Self {
            database: MemoryDatabase::new(move || database_clock.elapsed()),
            github: SimGitHub::new(clock.reader()),
            clock,
            timing,
            odds: Mutex::default(),
            late_calls: Mutex::default(),
            inbox: Mutex::default(),
            rng: Mutex::new(Rng::with_seed(seed)),
            history: Mutex::default(),
        }
    }

    pub(super) fn now(&self) -> Duration {
        self.clock.elapsed()
    }

    /// A number below `end`.
    pub(super) fn draw(&self, end: usize) -> usize {
        self.rng.lock().unwrap().usize(..end)
    }

    pub(super) fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.draw(choices.len())]
    }

    pub(super) fn up_to(&self, longest: Duration) -> Duration {
        Duration::from_millis(self.draw(longest.as_millis() as usize) as u64)
    }

    pub(super) fn strikes(&self, chance: f64) -> bool {
        self.rng.lock().unwrap().f64() < chance
    }

    pub(super) fn odds(&self) -> Odds {
        *self.odds.lock().unwrap()
    }

    pub(super) fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap()
    }

    pub(super) fn note(&self, fact: Fact) {
        self.history().note(self.now(), fact);
    }

    pub(super) fn count(&self, count: Count) {
        self.history().tally.add(count);
    }

    pub(super) fn fault(&self, count: Count, what: String) {
        self.count(count);
        self.note(Fact::Fault(what));
    }

    pub(super) fn land_late_calls(&self) {
        let mut waiting = self.late_calls.lock().unwrap();
        for (_, call) in waiting.extract_if(.., |(at, _)| *at <= self.now()) {
            call(self);
        }
    }
}
