//! Mints watch and wake ids. Each begins with its thread's [`Tag`].

use jiff::Timestamp;
use wakeful_protocol::{ThreadId, WakeId, WatchId, shard::Tag};

pub fn watch_id(thread: &ThreadId, random: u64) -> WatchId {
    format!("w-{}{:08x}", Tag::of(thread), random as u32)
        .parse()
        .expect("hex digits make an id")
}

/// The time and 64 random bits keep it from repeating, even after its thread is pruned.
pub fn wake_id(thread: &ThreadId, now: Timestamp, random: u64) -> WakeId {
    let id = format!("wake-{}{:011x}{random:016x}", Tag::of(thread), now.as_millisecond());
    id.parse().expect("hex digits make an id")
}
