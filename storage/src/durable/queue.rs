//! The bounded queue between callers and the writer. A *job* is a write or a read with somewhere to
//! send its answer, and a *batch* is the jobs that the writer takes at one time.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use futures::channel::oneshot;
use parking_lot::{Condvar, Mutex, MutexGuard};
use wakeful_protocol::ThreadId;

use crate::{Commit, CommitError, MAX_COMMIT_BYTES, Revision, StoreError, Stored};

/// Room for a commit from every thread of a large node at once.
const MAX_QUEUED_JOBS: usize = 32_768;
const MAX_QUEUED_BYTES: usize = 4 * MAX_COMMIT_BYTES;
const MAX_BATCH_JOBS: usize = 1_024;
/// No smaller than a commit, so that a batch always has room for its first.
const MAX_BATCH_BYTES: usize = MAX_COMMIT_BYTES;

pub(super) type Reply<T, E> = oneshot::Sender<Result<T, E>>;

pub(super) enum Job {
    Write(Write),
    Read(Read),
}

pub(super) struct Write {
    pub(super) commit: Commit,
    pub(super) size: usize,
    pub(super) reply: Reply<Revision, CommitError>,
}

pub(super) enum Read {
    Load {
        thread: ThreadId,
        reply: Reply<Stored, StoreError>,
    },
    Scan {
        after: Option<ThreadId>,
        limit: usize,
        reply: Reply<Vec<Stored>, StoreError>,
    },
}

#[derive(Default)]
pub(super) struct Batch {
    pub(super) commits: Vec<Commit>,
    /// One for each commit.
    pub(super) replies: Vec<Reply<Revision, CommitError>>,
    pub(super) reads: Vec<Read>,
}

#[derive(Default)]
pub(super) struct Queue {
    waiting: Mutex<Waiting>,
    changed: Condvar,
}

#[derive(Default)]
struct Waiting {
    jobs: VecDeque<Job>,
    bytes: usize,
    /// How many commits of each thread are queued or being written.
    unfinished: HashMap<ThreadId, usize>,
    closed: bool,
}

impl Waiting {
    fn is_idle(&self) -> bool {
        self.jobs.is_empty() && !self.closed
    }
}

impl Job {
    fn size(&self) -> usize {
        match self {
            Self::Write(write) => write.size,
            Self::Read(_) => 0,
        }
    }
}

impl Queue {
    pub(super) fn push(&self, job: Job) -> Result<(), StoreError> {
        let mut waiting = self.waiting();
        if waiting.closed {
            return Err(StoreError::Closed);
        }
        if waiting.jobs.len() >= MAX_QUEUED_JOBS || waiting.bytes + job.size() > MAX_QUEUED_BYTES {
            return Err(StoreError::Busy);
        }
        if let Job::Write(write) = &job {
            *waiting.unfinished.entry(write.commit.thread.clone()).or_default() += 1;
        }
        waiting.bytes += job.size();
        waiting.jobs.push_back(job);
        // The writer sleeps only on an empty queue.
        if waiting.jobs.len() == 1 {
            self.changed.notify_one();
        }
        Ok(())
    }

    /// Blocks until there is work. `None` means that the queue is closed and empty.
    pub(super) fn take(&self) -> Option<Batch> {
        let mut waiting = self.waiting();
        self.changed.wait_while(&mut waiting, |waiting| waiting.is_idle());
        if waiting.jobs.is_empty() {
            return None;
        }
        let (mut batch, mut bytes) = (Batch::default(), 0);
        for _ in 0..MAX_BATCH_JOBS {
            match waiting.jobs.pop_front_if(|job| bytes + job.size() <= MAX_BATCH_BYTES) {
                Some(Job::Write(Write { commit, size, reply })) => {
                    bytes += size;
                    batch.commits.push(commit);
                    batch.replies.push(reply);
                }
                Some(Job::Read(read)) => batch.reads.push(read),
                None => break,
            }
        }
        waiting.bytes -= bytes;
        Some(batch)
    }

    /// Whether no work comes, and the queue stays open, for as long as `patience`.
    pub(super) fn stays_idle(&self, patience: Duration) -> bool {
        let mut waiting = self.waiting();
        self.changed
            .wait_while_for(&mut waiting, |waiting| waiting.is_idle(), patience);
        waiting.is_idle()
    }

    /// Notes that the writer is done with these commits, whatever became of them.
    pub(super) fn finish(&self, commits: &[Commit]) {
        let unfinished = &mut self.waiting().unfinished;
        for Commit { thread, .. } in commits {
            match unfinished.get_mut(thread) {
                Some(count) if *count > 1 => *count -= 1,
                _ => drop(unfinished.remove(thread)),
            }
        }
    }

    pub(super) fn has_unfinished(&self, thread: &ThreadId) -> bool {
        self.waiting().unfinished.contains_key(thread)
    }

    /// Refuses new jobs. Those already queued are still done.
    pub(super) fn close(&self) {
        self.waiting().closed = true;
        self.changed.notify_one();
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock()
    }
}
