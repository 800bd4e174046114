//! A commit: one thread's change as plain data, and the size that any store takes.

use bytes::Bytes;
use wakeful_protocol::ThreadId;

use crate::{CommitError, Revision, StoreError};

/// The most that one commit may carry, counting record names and values.
pub const MAX_COMMIT_BYTES: usize = 16 << 20;

/// A change to one thread's records, applied whole or not at all.
///
/// A commit that leaves no record removes the thread, still advances the sequence, and returns
/// [`Revision::ABSENT`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    /// Whose records change.
    pub thread: ThreadId,
    /// The revision that the writer last saw. Any other is a [`CommitError::Conflict`].
    pub expected: Revision,
    /// Records to write. Of two with one name, the later wins.
    pub put: Vec<(String, Bytes)>,
    /// Records to remove, before `put` is applied. A name that is not there is ignored.
    pub delete: Vec<String>,
}

impl Commit {
    /// The commit's size in bytes, or its refusal if that is past the limit.
    pub(crate) fn checked_size(&self) -> Result<usize, CommitError> {
        let put = self.put.iter().map(|(name, value)| name.len() + value.len());
        let size = put.chain(self.delete.iter().map(String::len)).sum();
        if size > MAX_COMMIT_BYTES {
            let cause = StoreError::TooLarge {
                size,
                limit: MAX_COMMIT_BYTES,
            };
            return Err(CommitError::NotApplied(cause));
        }
        Ok(size)
    }
}
