//! The in-memory store, for simulations and for embedders who want nothing on disk.

use std::collections::BTreeMap;
use std::future::ready;
use std::ops::Bound;
use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::{Mutex, MutexGuard};
use wakeful_protocol::ThreadId;

use crate::{Commit, CommitError, Revision, Store, StoreError, StoreStats, Stored};

type Threads = BTreeMap<ThreadId, Stored>;

/// A deterministic [`Store`] that answers at once.
///
/// Clones share the data and closing does nothing, so a clone can stand for a restarted node's disk.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Mutex<Contents>>);

#[derive(Debug, Default)]
struct Contents {
    threads: Threads,
    sequence: u64,
}

impl MemoryStore {
    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock()
    }
}

impl Contents {
    fn apply(&mut self, commit: Commit) -> Result<Revision, CommitError> {
        commit.checked_size()?;
        let revision = apply(&mut self.threads, commit, Revision(self.sequence + 1))?;
        self.sequence += 1;
        Ok(revision)
    }
}

/// Brings a thread to `revision`, or removes it.
pub(crate) fn apply(threads: &mut Threads, commit: Commit, revision: Revision) -> Result<Revision, CommitError> {
    let Commit {
        thread,
        expected,
        put,
        delete,
    } = commit;
    if threads.get(&thread).map_or(Revision::ABSENT, |now| now.revision) != expected {
        return Err(CommitError::Conflict);
    }
    let mut records = threads.remove(&thread).map(|old| old.records).unwrap_or_default();
    for name in &delete {
        records.remove(name);
    }
    records.extend(put);
    if records.is_empty() {
        return Ok(Revision::ABSENT);
    }
    threads.insert(
        thread.clone(),
        Stored {
            thread,
            revision,
            records,
        },
    );
    Ok(revision)
}

pub(crate) fn page(threads: &Threads, after: Option<&ThreadId>, limit: usize) -> Vec<Stored> {
    let range = (after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
    let page = threads.range::<ThreadId, _>(range).take(limit);
    page.map(|(_, stored)| stored.clone()).collect()
}

impl Store for MemoryStore {
    fn load(&self, thread: &ThreadId) -> BoxFuture<'_, Result<Stored, StoreError>> {
        let found = self.contents().threads.get(thread).cloned();
        Box::pin(ready(Ok(found.unwrap_or_else(|| Stored::absent(thread.clone())))))
    }

    fn scan(&self, after: Option<&ThreadId>, limit: usize) -> BoxFuture<'_, Result<Vec<Stored>, StoreError>> {
        Box::pin(ready(Ok(page(&self.contents().threads, after, limit))))
    }

    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<Revision, CommitError>> {
        Box::pin(ready(self.contents().apply(commit)))
    }

    fn sequence(&self) -> u64 {
        self.contents().sequence
    }

    fn stats(&self) -> StoreStats {
        // Each commit counts as a write, so a simulation can check that a quiet pass makes none.
        let commits = self.sequence();
        StoreStats {
            writes: commits,
            commits,
            ..StoreStats::default()
        }
    }
}
