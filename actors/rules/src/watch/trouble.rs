//! Reads that have failed in a row. It is kept only in memory, so that an outage costs no writes.

use std::time::Duration;

use jiff::Timestamp;

#[derive(Clone, Copy, Debug)]
pub(super) struct Trouble {
    pub(super) looks: u32,
    /// When the first came back. It is the same for a whole batch.
    pub(super) since: Timestamp,
    /// The same by the runtime's uptime, which stands still while the machine sleeps.
    began: Duration,
}

impl Trouble {
    /// Adds one more failed read.
    pub(super) fn after(before: Option<Self>, at: Timestamp, uptime: Duration) -> Self {
        match before {
            Some(before) => Self {
                looks: before.looks.saturating_add(1),
                ..before
            },
            None => Self {
                looks: 1,
                since: at,
                began: uptime,
            },
        }
    }

    /// For how long the machine has been awake since.
    pub(super) fn age(self, uptime: Duration) -> Duration {
        uptime.saturating_sub(self.began)
    }
}
