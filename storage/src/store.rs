//! The trait that every store implements.

use std::time::Duration;

use futures::future::BoxFuture;
use wakeful_protocol::ThreadId;

use crate::{Commit, CommitError, Revision, StoreError, Stored};

/// Where threads keep their records.
///
/// A call takes its place in line when it is made, not when its future is first polled, and
/// dropping the future does not withdraw it. So a read sees every commit to its threads that was
/// made before it, unless that commit failed.
pub trait Store: Send + Sync + 'static {
    /// Reads one thread. An absent thread has [`Revision::ABSENT`] and no records.
    fn load(&self, thread: &ThreadId) -> BoxFuture<'_, Result<Stored, StoreError>>;

    /// Reads up to `limit` threads whose ids follow `after`, in id order. Only the last page is
    /// shorter than `limit`.
    fn scan(&self, after: Option<&ThreadId>, limit: usize) -> BoxFuture<'_, Result<Vec<Stored>, StoreError>>;

    /// Applies a commit, and returns the thread's new revision once that is durable.
    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<Revision, CommitError>>;

    /// The highest revision ever committed, store-wide. It survives reopening and the removal of
    /// threads, and costs no I/O.
    fn sequence(&self) -> u64;

    /// What the store has written since it was opened.
    fn stats(&self) -> StoreStats;

    /// Whether its threads are surely still this node's. What writes nothing, such as an offer, has to ask first.
    fn is_held(&self) -> bool {
        true
    }

    /// Finishes queued work and releases the file lock, if there is one.
    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// What a store has written since it was opened.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoreStats {
    /// Durable transactions. One may carry many commits.
    pub writes: u64,
    /// Commits that were applied.
    pub commits: u64,
    /// The time that all the writes took together.
    pub write_time: Duration,
    /// The latest failure of the disk. A good write clears it, and the store tries one each second.
    pub last_error: Option<String>,
}
