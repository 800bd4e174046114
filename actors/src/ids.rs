//! Mints watch and wake ids. Each begins with a hash of its thread, so the thread is found without an index of ids.

use jiff::Timestamp;
use wakeful_protocol::{ThreadId, WakeId, WatchId};

/// The part of an id that narrows down its thread. Threads can share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tag(u32);

impl Tag {
    pub(crate) fn of(thread: &ThreadId) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(thread.as_str().as_bytes()) as u32 >> 8)
    }

    pub(crate) fn in_id(id: &str) -> Option<Self> {
        u32::from_str_radix(id.split_once('-')?.1.get(..6)?, 16).ok().map(Self)
    }
}

pub(crate) fn watch_id(thread: &ThreadId, random: u64) -> WatchId {
    format!("w-{:06x}{:08x}", Tag::of(thread).0, random as u32).parse().expect("hex digits make an id")
}

/// The time and 64 random bits keep it from repeating, even after its thread is pruned.
pub(crate) fn wake_id(thread: &ThreadId, now: Timestamp, random: u64) -> WakeId {
    let id = format!("wake-{:06x}{:011x}{random:016x}", Tag::of(thread).0, now.as_millisecond());
    id.parse().expect("hex digits make an id")
}
