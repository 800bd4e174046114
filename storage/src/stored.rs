//! One thread as a store holds it.

use std::collections::BTreeMap;

use bytes::Bytes;
use wakeful_protocol::ThreadId;

/// A version of one thread's records. It is drawn from the store's sequence, so never repeats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(pub u64);

impl Revision {
    /// The revision of a thread with no records.
    pub const ABSENT: Self = Self(0);
}

/// One thread as the store holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    /// Whose records these are.
    pub thread: ThreadId,
    /// What the next commit to this thread must expect.
    pub revision: Revision,
    /// The records, by name.
    pub records: BTreeMap<String, Bytes>,
}

impl Stored {
    /// A thread with nothing stored.
    pub fn absent(thread: ThreadId) -> Self {
        Self {
            thread,
            revision: Revision::ABSENT,
            records: BTreeMap::new(),
        }
    }
}
