//! The store on disk. Callers put jobs in a *queue*; one *writer* thread takes them a *batch* at a
//! time, and saves the batch's commits in one redb transaction. A load of a thread with nothing in
//! the queue is answered on the spot, so it does not wait for another thread's fsync, except for the
//! one that redb makes, with readers locked out, when it grows the file.

mod file;
mod open;
mod overlay;
mod queue;
mod seal;
mod tables;
mod upgrade;
mod writer;

use std::future::ready;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;
use std::{fmt, io};

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{BoxFuture, Shared};
use redb::StorageBackend;
use wakeful_protocol::ThreadId;

use self::file::LockedFile;
use self::open::{Expect, Opener};
use self::queue::{Job, Read, Write};
use self::writer::{State, Writer};
use crate::marker::Marker;
use crate::{Commit, CommitError, Revision, Store, StoreError, StoreStats, Stored};

/// A [`Store`] in one redb file, which it holds locked until it is closed or dropped.
///
/// After a failure of the disk it reopens the database by itself, and tries again at each commit
/// until that works. Once it finds the file damaged, it refuses all work and writes no more.
/// Dropping it blocks until queued work is done; [`Store::close`] does not block.
pub struct RedbStore {
    state: Arc<State>,
    writer: Option<JoinHandle<()>>,
    /// Resolves when the writer has let go of the file.
    released: Shared<oneshot::Receiver<()>>,
}

impl RedbStore {
    /// Opens the store at `path`, or creates it there with mode 0600. The directory must exist.
    ///
    /// An older format is upgraded. A file that is locked, newer, damaged or not a store is refused and left
    /// untouched. So is one that is missing or empty, if `PATH.created` shows that there was a store.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let marker = Marker::of(path);
        let expect = if marker.exists() {
            Expect::Store
        } else {
            Expect::StoreOrNothing
        };
        let file = LockedFile::open(path, expect)?;
        let store = Self::start(path, expect, move || Ok(file.clone()))?;
        marker.create();
        Ok(store)
    }

    /// Opens an existing store only to read it. Any repair or upgrade is made in memory, so the file never changes.
    #[cfg(feature = "postgres")]
    pub(crate) fn open_in_overlay(path: &Path) -> Result<Self, StoreError> {
        let file = LockedFile::open(path, Expect::Store)?;
        Self::start(path, Expect::Store, move || {
            overlay::Overlay::new(file.clone()).map_err(io::Error::other)
        })
    }

    /// Opens a store on a disk of the caller's making, with no file lock. `backends` is called at
    /// every opening of the database, and each backend must show the same bytes.
    #[doc(hidden)]
    pub fn open_with_backends<B: StorageBackend>(
        backends: impl FnMut() -> io::Result<B> + Send + 'static,
    ) -> Result<Self, StoreError> {
        Self::start(Path::new("the backend"), Expect::StoreOrNothing, backends)
    }

    fn start<B: StorageBackend>(
        path: &Path,
        expect: Expect,
        backends: impl FnMut() -> io::Result<B> + Send + 'static,
    ) -> Result<Self, StoreError> {
        let mut opener = Opener::new(path, backends);
        let state = Arc::new(State::new(opener.first(expect)?));
        let writer = Writer::new(state.clone(), opener);
        let (release, released) = oneshot::channel();
        let writer = std::thread::Builder::new()
            .name("wakeful-store".into())
            .spawn(move || {
                writer.run();
                let _ = release.send(());
            })
            .map_err(StoreError::during("start its writer"))?;
        Ok(Self {
            state,
            writer: Some(writer),
            released: released.shared(),
        })
    }

    fn enqueue_read<T: Send + 'static>(
        &self,
        read: impl FnOnce(queue::Reply<T, StoreError>) -> Read,
    ) -> BoxFuture<'_, Result<T, StoreError>> {
        let (reply, answer) = oneshot::channel();
        let queued = self.state.queue.push(Job::Read(read(reply)));
        Box::pin(async move {
            queued?;
            answer.await.unwrap_or(Err(StoreError::Closed))
        })
    }
}

impl Store for RedbStore {
    fn load(&self, thread: &ThreadId) -> BoxFuture<'_, Result<Stored, StoreError>> {
        match self.state.load_now(thread) {
            Some(stored) => Box::pin(ready(Ok(stored))),
            None => self.enqueue_read(|reply| Read::Load {
                thread: thread.clone(),
                reply,
            }),
        }
    }

    fn scan(&self, after: Option<&ThreadId>, limit: usize) -> BoxFuture<'_, Result<Vec<Stored>, StoreError>> {
        self.enqueue_read(|reply| Read::Scan {
            after: after.cloned(),
            limit,
            reply,
        })
    }

    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<Revision, CommitError>> {
        let (reply, answer) = oneshot::channel();
        let queued = commit.checked_size().and_then(|size| {
            self.state
                .queue
                .push(Job::Write(Write { commit, size, reply }))
                .map_err(CommitError::NotApplied)
        });
        Box::pin(async move {
            queued?;
            answer.await.unwrap_or(Err(CommitError::Unknown(StoreError::Closed)))
        })
    }

    fn sequence(&self) -> u64 {
        self.state.sequence.load(Ordering::Acquire)
    }

    fn stats(&self) -> StoreStats {
        self.state.stats().clone()
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        self.state.queue.close();
        Box::pin(self.released.clone().map(drop))
    }
}

impl Drop for RedbStore {
    fn drop(&mut self) {
        self.state.queue.close();
        if let Some(writer) = self.writer.take() {
            let _ = writer.join();
        }
    }
}

impl fmt::Debug for RedbStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedbStore")
            .field("sequence", &self.sequence())
            .finish_non_exhaustive()
    }
}
