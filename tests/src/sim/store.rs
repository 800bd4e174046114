//! An in-memory store whose commits fail on demand.

use std::sync::{Arc, Mutex};

use wakeful_actors::BoxFuture;
use wakeful_protocol::ThreadId;
use wakeful_storage::{Commit, CommitError, MemoryStore, Revision, Store, StoreError, StoreStats, Stored};

/// How a commit fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreFault {
    /// The disk is full, and the store says that nothing was written.
    Full,
    /// Nothing is written, and the store cannot tell.
    Lost,
    /// It is written, and the store cannot tell.
    Landed,
    /// It is written, the store cannot tell, and nothing can be read back.
    Dark,
}

/// Clones share it.
#[derive(Clone, Default)]
pub struct FlakyStore {
    /// What has been written.
    pub disk: MemoryStore,
    fault: Arc<Mutex<Option<StoreFault>>>,
    unreadable: Arc<Mutex<Option<ThreadId>>>,
    traffic: Arc<Mutex<Traffic>>,
}

/// What has been asked of a store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Threads that were loaded.
    pub loads: usize,
    /// The bytes of the records that were put.
    pub bytes: usize,
}

impl FlakyStore {
    /// Fails every commit this way, until it is given `None`.
    pub fn fail(&self, fault: Option<StoreFault>) {
        *self.fault.lock().unwrap() = fault;
    }

    /// Fails every load of this thread, until it is given `None`.
    pub fn fail_to_load(&self, thread: Option<&ThreadId>) {
        *self.unreadable.lock().unwrap() = thread.cloned();
    }

    /// Its traffic since this was last asked.
    pub fn take_traffic(&self) -> Traffic {
        std::mem::take(&mut self.traffic.lock().unwrap())
    }

    /// The commits that have been written.
    pub fn commits(&self) -> u64 {
        self.disk.stats().commits
    }
}

impl StoreFault {
    /// Commits to `disk`, failing in this way.
    pub async fn commit(self, disk: &MemoryStore, commit: Commit) -> Result<Revision, CommitError> {
        let cause = StoreError::Io {
            operation: "commit",
            cause: "no space left on device".into(),
        };
        if matches!(self, Self::Landed | Self::Dark) {
            disk.commit(commit).await?;
        }
        Err(if self == Self::Full {
            CommitError::NotApplied(cause)
        } else {
            CommitError::Unknown(cause)
        })
    }
}

impl Store for FlakyStore {
    fn load(&self, thread: &ThreadId) -> BoxFuture<'_, Result<Stored, StoreError>> {
        self.traffic.lock().unwrap().loads += 1;
        let is_dark = *self.fault.lock().unwrap() == Some(StoreFault::Dark);
        if is_dark || self.unreadable.lock().unwrap().as_ref() == Some(thread) {
            return Box::pin(async {
                Err(StoreError::Io {
                    operation: "read",
                    cause: "no disk".into(),
                })
            });
        }
        self.disk.load(thread)
    }

    fn scan(&self, after: Option<&ThreadId>, limit: usize) -> BoxFuture<'_, Result<Vec<Stored>, StoreError>> {
        self.disk.scan(after, limit)
    }

    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<Revision, CommitError>> {
        self.traffic.lock().unwrap().bytes += commit.put.iter().map(|(_, record)| record.len()).sum::<usize>();
        match *self.fault.lock().unwrap() {
            Some(fault) => Box::pin(fault.commit(&self.disk, commit)),
            None => self.disk.commit(commit),
        }
    }

    fn sequence(&self) -> u64 {
        self.disk.sequence()
    }

    fn stats(&self) -> StoreStats {
        self.disk.stats()
    }
}
