//! How threads are spread over nodes. Internal.
//!
//! Every watch and wake id begins with its thread's [`Tag`], and the tag says which of 256 *shards* the thread is in.
//! So the thread and its node are found without an index of ids.

use std::{array, fmt, ops};

use crate::ThreadId;

/// A 24-bit hash of a thread's id. Threads can share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tag(u32);

impl Tag {
    /// A thread's.
    pub fn of(thread: &ThreadId) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(thread.as_str().as_bytes()) as u32 >> 8)
    }

    /// The one in a watch's or a wake's id.
    pub fn in_id(id: &str) -> Option<Self> {
        let (_, rest) = id.split_once('-')?;
        u32::from_str_radix(rest.get(..6)?, 16).ok().map(Self)
    }

    /// The shard of the threads that have it.
    pub fn shard(self) -> u8 {
        (self.0 >> 16) as u8
    }
}

/// As an id holds it.
impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:06x}", self.0)
    }
}

/// Some of the shards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShardSet([u64; 4]);

impl ShardSet {
    /// Every shard.
    pub const ALL: Self = Self([u64::MAX; 4]);

    /// Whether it has the shard of this tag.
    pub fn contains(self, tag: Tag) -> bool {
        let (word, bit) = place(tag.shard());
        self.0[word] & bit != 0
    }

    /// Its shards, in order.
    pub fn shards(self) -> impl Iterator<Item = u8> {
        (0..=u8::MAX).filter(move |shard| self.contains(Tag(u32::from(*shard) << 16)))
    }
}

impl ops::BitOr for ShardSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl ops::BitAnd for ShardSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl FromIterator<u8> for ShardSet {
    fn from_iter<I: IntoIterator<Item = u8>>(shards: I) -> Self {
        let mut set = Self::default();
        for (word, bit) in shards.into_iter().map(place) {
            set.0[word] |= bit;
        }
        set
    }
}

fn place(shard: u8) -> (usize, u64) {
    (usize::from(shard / 64), 1 << (shard % 64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_holds_exactly_the_tags_of_its_shards() {
        let set: ShardSet = [0x00, 0x7f, 0xff].into_iter().collect();
        for (id, expected) in [
            ("w-00ffff1", true),
            ("wake-7f00001", true),
            ("w-ff12341", true),
            ("w-8000001", false),
        ] {
            assert_eq!(set.contains(Tag::in_id(id).unwrap()), expected, "{id}");
        }
    }
}
