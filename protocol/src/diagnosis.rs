//! Why a watch has not woken its thread.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{EventKind, ThreadView, WatchView};

/// All that explains a watch's silence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The watch.
    pub watch: WatchView,
    /// Its thread, without the watches and wakes.
    pub thread: ThreadView,
    /// A pending watch's last looks since the runtime started, oldest first.
    pub looks: Vec<Looks>,
    /// What its options leave out, in words for people.
    pub ignores: Vec<String>,
    /// Its news that has not been accepted.
    pub unsent: Vec<EventKind>,
    /// When that goes out, if it is minor and no other news comes first.
    pub lingers_until: Option<Timestamp>,
}

impl Diagnosis {
    /// One with nothing to explain.
    #[doc(hidden)]
    pub fn new(watch: WatchView, thread: ThreadView) -> Self {
        Self {
            watch,
            thread,
            looks: Vec::new(),
            ignores: Vec::new(),
            unsent: Vec::new(),
            lingers_until: None,
        }
    }
}

/// Looks in a row that came to the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Looks {
    /// When the last of them was.
    pub at: Timestamp,
    /// How many there were.
    pub count: u32,
    /// What they came to, in words for people.
    pub result: String,
}

impl Looks {
    /// Describes them.
    #[doc(hidden)]
    pub fn new(at: Timestamp, count: u32, result: String) -> Self {
        Self { at, count, result }
    }
}
