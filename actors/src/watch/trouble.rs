//! Reads that have failed in a row. It is kept only in memory, so that an outage costs no writes.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug)]
pub(super) struct Trouble {
    pub(super) looks: u32,
    /// When the first came back. It is the same for a whole batch.
    pub(super) since: Timestamp,
    /// The same by the steady clock, which stands still while the machine sleeps.
    began: Instant,
}

impl Trouble {
    /// Adds one more failed read.
    pub(super) fn after(before: Option<Self>, at: Timestamp) -> Self {
        match before {
            Some(before) => Self { looks: before.looks.saturating_add(1), ..before },
            None => Self { looks: 1, since: at, began: Instant::now() },
        }
    }

    /// For how long the machine has been awake since.
    pub(super) fn age(self) -> Duration {
        self.began.elapsed()
    }
}
