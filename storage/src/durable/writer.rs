//! The writer thread, and the *state* that it shares with callers.
//!
//! redb is unusable after an I/O error until it is reopened. The writer reopens it at once: for
//! writing if the disk allows, and otherwise for reading only. A commit whose fsync failed may show
//! in a read-only opening and still vanish with the power, so its thread is *in doubt*, and is not
//! read until a writable opening has synced the file.
//!
//! A failure that points to the file itself has the whole file checked first. If it is damaged, it is never opened again.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};
use redb::{Database, Error, StorageBackend};
use wakeful_protocol::ThreadId;

use super::open::{Opened, Opener, blames_the_file, guarded};
use super::queue::{Batch, Queue, Read};
use super::tables::{self, Outcomes, Staged};
use crate::{Commit, CommitError, StoreError, StoreStats, Stored};

/// How often a store that has failed tries its disk, while nobody else does.
const PROBE_EVERY: Duration = Duration::from_secs(1);

pub(super) struct State {
    pub(super) queue: Queue,
    /// The durable sequence. Only the writer changes it.
    pub(super) sequence: AtomicU64,
    access: RwLock<Access>,
    stats: Mutex<StoreStats>,
}

/// What the database is good for at present, and why not more.
enum Access {
    Writable(Database),
    ReadOnly {
        database: Database,
        in_doubt: HashSet<ThreadId>,
        cause: StoreError,
    },
    Unavailable(StoreError),
    /// Unavailable for good.
    Damaged(StoreError),
}

impl Access {
    fn for_writing(&self) -> Result<&Database, StoreError> {
        match self {
            Self::Writable(database) => Ok(database),
            Self::ReadOnly { cause, .. } | Self::Unavailable(cause) | Self::Damaged(cause) => Err(cause.clone()),
        }
    }

    /// The database, if it can be trusted about `thread`, or about every thread for `None`.
    fn for_reading(&self, thread: Option<&ThreadId>) -> Result<&Database, StoreError> {
        match self {
            Self::ReadOnly { database, in_doubt, .. }
                if thread.map_or(in_doubt.is_empty(), |thread| !in_doubt.contains(thread)) =>
            {
                Ok(database)
            }
            _ => self.for_writing(),
        }
    }

    fn read<T>(&self, thread: Option<&ThreadId>, read: impl Fn(&Database) -> Result<T, Error>) -> Result<T, Failure> {
        let database = self.for_reading(thread)?;
        guarded(|| read(database)).map_err(Failure::during("read its file"))
    }
}

/// An error, and whether damage to the file may be behind it.
struct Failure {
    error: StoreError,
    suggests_damage: bool,
}

impl Failure {
    fn during(operation: &'static str) -> impl Fn(Error) -> Self {
        move |cause| Self {
            suggests_damage: blames_the_file(&cause),
            error: StoreError::during(operation)(cause),
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self {
            error,
            suggests_damage: false,
        }
    }
}

impl State {
    pub(super) fn new(Opened { database, sequence }: Opened) -> Self {
        Self {
            queue: Queue::default(),
            sequence: AtomicU64::new(sequence),
            access: RwLock::new(Access::Writable(database)),
            stats: Mutex::default(),
        }
    }

    /// Loads a thread without the writer, unless a commit to it is unfinished or anything is amiss.
    pub(super) fn load_now(&self, thread: &ThreadId) -> Option<Stored> {
        if self.queue.has_unfinished(thread) {
            return None;
        }
        self.access
            .try_read()?
            .read(Some(thread), |database| tables::load(database, thread))
            .ok()
    }

    pub(super) fn stats(&self) -> MutexGuard<'_, StoreStats> {
        self.stats.lock()
    }

    fn access(&self) -> RwLockReadGuard<'_, Access> {
        self.access.read()
    }

    fn access_mut(&self) -> RwLockWriteGuard<'_, Access> {
        self.access.write()
    }

    /// Records a failure, and logs it unless it repeats the last.
    fn report(&self, error: &StoreError) {
        let text = error.to_string();
        let previous = self.stats().last_error.replace(text.clone());
        if previous != Some(text) {
            tracing::error!("{error}");
        }
    }
}

pub(super) struct Writer<F> {
    state: Arc<State>,
    opener: Opener<F>,
    /// The threads of a transaction that failed as it was committed, until the file is next synced.
    unsynced: HashSet<ThreadId>,
    /// The bytes of the latest transaction that was tried.
    last_size: usize,
}

impl<B: StorageBackend, F: FnMut() -> io::Result<B>> Writer<F> {
    pub(super) fn new(state: Arc<State>, opener: Opener<F>) -> Self {
        Self {
            state,
            opener,
            unsynced: HashSet::new(),
            last_size: 0,
        }
    }

    /// Serves the queue until it is closed and empty.
    pub(super) fn run(mut self) {
        while let Some(Batch {
            commits,
            replies,
            reads,
        }) = self.state.queue.take()
        {
            if !commits.is_empty() {
                let outcomes = self.write(&commits);
                self.state.queue.finish(&commits);
                for (reply, outcome) in replies.into_iter().zip(outcomes) {
                    let _ = reply.send(outcome);
                }
            }
            for read in reads {
                self.answer(read);
            }
            while self.has_failed() && self.state.queue.stays_idle(PROBE_EVERY) {
                self.probe();
            }
        }
    }

    fn has_failed(&self) -> bool {
        self.state.stats().last_error.is_some()
    }

    /// Clears the error if the disk takes as much as it refused. A refused start is not tried again, so nothing else
    /// may come to clear it.
    fn probe(&mut self) {
        if self.state.access().for_writing().is_err() && self.reopen().is_err() {
            return;
        }
        let tried = self
            .state
            .access()
            .for_writing()
            .map(|database| guarded(|| tables::probe(database, self.last_size)));
        match tried {
            Ok(Ok(())) => self.state.stats().last_error = None,
            _ => _ = self.reopen(),
        }
    }

    fn write(&mut self, commits: &[Commit]) -> Outcomes {
        let all = |error| vec![Err(error); commits.len()];
        self.last_size = commits.iter().filter_map(|commit| commit.checked_size().ok()).sum();
        if self.state.access().for_writing().is_err()
            && let Err(cause) = self.reopen()
        {
            self.state.report(&cause);
            return all(CommitError::NotApplied(cause));
        }
        let (started, before) = (Instant::now(), self.sequence());
        let Staged {
            transaction,
            outcomes,
            sequence,
        } = match self.stage(commits) {
            Ok(staged) => staged,
            Err(failure) => {
                let cause = self.diagnose(failure);
                self.state.report(&cause);
                let _ = self.reopen();
                return all(CommitError::NotApplied(cause));
            }
        };
        if sequence == before {
            // Nothing but conflicts: the transaction is dropped, and costs no write.
            return outcomes;
        }
        if let Err(cause) = guarded(|| Ok(transaction.commit()?)) {
            let cause = self.diagnose(Failure::during("write its file")(cause));
            return self.after_failed_commit(commits, outcomes, cause);
        }
        self.state.sequence.store(sequence, Ordering::Release);
        let mut stats = self.state.stats();
        stats.writes += 1;
        stats.commits += sequence - before;
        stats.write_time += started.elapsed();
        stats.last_error = None;
        outcomes
    }

    fn stage(&self, commits: &[Commit]) -> Result<Staged, Failure> {
        let access = self.state.access();
        let database = access.for_writing()?;
        guarded(|| tables::stage(database, self.sequence(), commits)).map_err(Failure::during("write its file"))
    }

    /// Reopens the database, and says what is known of each commit in the failed transaction.
    fn after_failed_commit(&mut self, commits: &[Commit], staged: Outcomes, cause: StoreError) -> Outcomes {
        self.state.report(&cause);
        self.unsynced = commits.iter().map(|commit| commit.thread.clone()).collect();
        let before = self.sequence();
        let surely_lost = self.reopen().is_ok() && self.sequence() == before;
        let verdict = |outcome| match outcome {
            Ok(_) if !surely_lost => Err(CommitError::Unknown(cause.clone())),
            // Conflicts too, since each may have been with a commit that is now lost.
            _ => Err(CommitError::NotApplied(cause.clone())),
        };
        staged.into_iter().map(verdict).collect()
    }

    fn answer(&mut self, read: Read) {
        match read {
            Read::Load { thread, reply } => {
                let _ = reply.send(self.read(Some(&thread), |database| tables::load(database, &thread)));
            }
            Read::Scan { after, limit, reply } => {
                let _ = reply.send(self.read(None, |database| tables::scan(database, after.as_ref(), limit)));
            }
        }
    }

    /// Reads, and if that fails, reopens the database and reads once more.
    fn read<T>(
        &mut self,
        thread: Option<&ThreadId>,
        read: impl Fn(&Database) -> Result<T, Error>,
    ) -> Result<T, StoreError> {
        let first = self.state.access().read(thread, &read);
        match first {
            Ok(found) => return Ok(found),
            Err(failure) => self.diagnose(failure),
        };
        let _ = self.reopen();
        let second = self.state.access().read(thread, &read);
        second
            .map_err(|failure| failure.error)
            .inspect_err(|cause| self.state.report(cause))
    }

    /// Gives the cause of a failure. If that may be damage, this closes the database and checks the file.
    fn diagnose(&mut self, failure: Failure) -> StoreError {
        if !failure.suggests_damage {
            return failure.error;
        }
        let mut access = self.state.access_mut();
        self.opener.seal();
        close(&mut access);
        let Some(damage) = self.opener.find_damage() else {
            return failure.error;
        };
        *access = Access::Damaged(damage.clone());
        damage
    }

    /// Opens the database afresh, as well as the disk allows. `Ok` means that it is writable.
    fn reopen(&mut self) -> Result<(), StoreError> {
        let mut access = self.state.access_mut();
        if let Access::Damaged(cause) = &*access {
            return Err(cause.clone());
        }
        close(&mut access);
        match self.opener.writable() {
            Ok(Opened { database, sequence }) => {
                self.unsynced.clear();
                self.state.sequence.fetch_max(sequence, Ordering::Release);
                *access = Access::Writable(database);
                Ok(())
            }
            Err(cause) => {
                if blames_the_file(&cause)
                    && let Some(damage) = self.opener.find_damage()
                {
                    *access = Access::Damaged(damage.clone());
                    return Err(damage);
                }
                let cause = StoreError::during("reopen its file")(cause);
                *access = match self.opener.read_only() {
                    Ok(Opened { database, sequence }) => {
                        let in_doubt = if sequence == self.sequence() {
                            HashSet::new()
                        } else {
                            self.unsynced.clone()
                        };
                        Access::ReadOnly {
                            database,
                            in_doubt,
                            cause: cause.clone(),
                        }
                    }
                    Err(_) => Access::Unavailable(cause.clone()),
                };
                Err(cause)
            }
        }
    }

    fn sequence(&self) -> u64 {
        self.state.sequence.load(Ordering::Acquire)
    }
}

impl<F> Drop for Writer<F> {
    /// Runs after a panic too, so that no caller waits on a writer that is gone.
    fn drop(&mut self) {
        self.state.queue.close();
        while self.state.queue.take().is_some() {}
        close(&mut self.state.access_mut());
    }
}

/// Closes the database. A failure loses nothing: the next opening recovers as it does from a kill.
fn close(access: &mut Access) {
    let previous = std::mem::replace(access, Access::Unavailable(StoreError::Closed));
    if let Access::Writable(database) | Access::ReadOnly { database, .. } = previous {
        let _ = guarded(|| Ok(database.close()?));
    }
}
