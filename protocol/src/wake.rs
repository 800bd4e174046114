//! The wake, which carries what watches found.

use serde::{Deserialize, Serialize};

use crate::{Event, ThreadId, WakeId, WatchView};

/// One message to a thread. Every offer of it has the same id, text and events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wake {
    /// The key on which a host removes duplicates.
    pub id: WakeId,
    /// The thread to wake.
    pub thread: ThreadId,
    /// The message for the model: at most 16 KiB.
    pub text: String,
    /// The same news as data.
    pub events: Vec<Event>,
    /// The watches that found it, as they stood when the wake was written.
    #[serde(default)]
    pub watches: Vec<WatchView>,
}

impl Wake {
    /// Puts a wake together.
    pub fn new(id: WakeId, thread: ThreadId, text: String, events: Vec<Event>) -> Self {
        Self {
            id,
            thread,
            text,
            events,
            watches: Vec::new(),
        }
    }
}
