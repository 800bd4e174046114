//! A wall clock that follows Tokio's, and can jump.

use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

/// Starts at the same instant in every run. Clones share it.
#[derive(Clone)]
pub struct SimClock {
    began: Instant,
    origin: Arc<Mutex<Timestamp>>,
}

impl Default for SimClock {
    fn default() -> Self {
        Self {
            began: Instant::now(),
            origin: Arc::new(Mutex::new(Self::ORIGIN)),
        }
    }
}

impl SimClock {
    pub(crate) const ORIGIN: Timestamp = Timestamp::constant(1_800_000_000, 0);

    /// The time.
    pub fn now(&self) -> Timestamp {
        *self.origin.lock().unwrap() + self.began.elapsed()
    }

    /// Moves the wall clock alone, as a suspend or a correction does.
    pub fn jump(&self, by: SignedDuration) {
        *self.origin.lock().unwrap() += by;
    }

    /// The clock as a function.
    pub fn reader(&self) -> crate::github::Clock {
        let clock = self.clone();
        Arc::new(move || clock.now())
    }
}
