//! A member's one queue of reads and commits. What gathers during one round trip goes together in the next.

use std::{
    future::ready,
    sync::{Arc, atomic::Ordering::SeqCst},
};

use futures::{FutureExt, future::BoxFuture};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot},
    time::Instant,
};
use tokio_util::task::AbortOnDropHandle;
use wakeful_protocol::ThreadId;

use super::{Batch, Fence, MemberId, link::Link};
use crate::{Commit, CommitError, MAX_COMMIT_BYTES, Revision, StoreError, Stored};

/// The most that may wait, past which a call is refused as [`StoreError::Busy`].
const MAX_QUEUED_BYTES: usize = 128 << 20;
/// What each call counts for, beside its records.
const CALL_BYTES: usize = 1024;
const MAX_BATCH_CALLS: usize = 512;

type Reply<T, E = StoreError> = oneshot::Sender<Result<T, E>>;
type Queued = (Job, OwnedSemaphorePermit);

enum Job {
    Commit(Fence, Commit, Reply<Revision, CommitError>),
    Load(ThreadId, Reply<Stored>),
    Scan(u8, Option<ThreadId>, usize, Reply<Vec<Stored>>),
    /// Dropped once all before it is done.
    Mark(oneshot::Sender<()>),
}

#[derive(Clone)]
pub(super) struct Writer {
    jobs: mpsc::UnboundedSender<Queued>,
    room: Arc<Semaphore>,
}

impl Writer {
    /// It works for as long as the task is held.
    pub(super) fn start(link: Arc<Link>, member: MemberId) -> (Self, AbortOnDropHandle<()>) {
        let (jobs, queue) = mpsc::unbounded_channel();
        let worker = Worker {
            link,
            member,
            ticket: 0,
            is_in_doubt: false,
        };
        let room = Arc::new(Semaphore::new(MAX_QUEUED_BYTES));
        (
            Self { jobs, room },
            AbortOnDropHandle::new(tokio::spawn(worker.run(queue))),
        )
    }

    pub(super) fn commit(&self, fence: Fence, commit: Commit) -> BoxFuture<'static, Result<Revision, CommitError>> {
        let (reply, answer) = oneshot::channel();
        let size = commit.checked_size();
        let push = |size| self.push(Job::Commit(fence, commit, reply), size);
        let queued = size.and_then(|size| push(size).map_err(CommitError::NotApplied));
        match queued {
            Ok(()) => answer
                .map(|it| it.unwrap_or(Err(CommitError::Unknown(StoreError::Closed))))
                .boxed(),
            Err(refusal) => ready(Err(refusal)).boxed(),
        }
    }

    pub(super) fn load(&self, thread: &ThreadId) -> BoxFuture<'static, Result<Stored, StoreError>> {
        self.read(|reply| Job::Load(thread.clone(), reply))
    }

    pub(super) fn scan(
        &self,
        shard: u8,
        after: Option<&ThreadId>,
        limit: usize,
    ) -> BoxFuture<'static, Result<Vec<Stored>, StoreError>> {
        self.read(|reply| Job::Scan(shard, after.cloned(), limit, reply))
    }

    /// Waits for all that is queued now.
    pub(super) async fn flush(&self) {
        let (mark, passed) = oneshot::channel();
        _ = self.push(Job::Mark(mark), 0);
        _ = passed.await;
    }

    fn read<T: Send + 'static>(&self, job: impl FnOnce(Reply<T>) -> Job) -> BoxFuture<'static, Result<T, StoreError>> {
        let (reply, answer) = oneshot::channel();
        let queued = self.push(job(reply), 0);
        Box::pin(async move {
            queued?;
            answer.await.unwrap_or(Err(StoreError::Closed))
        })
    }

    fn push(&self, job: Job, size: usize) -> Result<(), StoreError> {
        let room = self.room.clone().try_acquire_many_owned((size + CALL_BYTES) as u32);
        let room = room.map_err(|_| StoreError::Busy)?;
        self.jobs.send((job, room)).map_err(|_| StoreError::Closed)
    }
}

struct Worker {
    link: Arc<Link>,
    member: MemberId,
    ticket: u64,
    /// Whether a batch whose answer was lost could still be applied.
    is_in_doubt: bool,
}

impl Worker {
    async fn run(mut self, mut queue: mpsc::UnboundedReceiver<Queued>) {
        while let Some((first, mut room)) = queue.recv().await {
            let mut jobs = vec![first];
            while jobs.len() < MAX_BATCH_CALLS
                && room.num_permits() < MAX_COMMIT_BYTES
                && let Ok((job, more)) = queue.try_recv()
            {
                jobs.push(job);
                room.merge(more);
            }
            self.carry_out(jobs).await;
        }
    }

    /// Commits go first, so that each read sees those that were made before it.
    async fn carry_out(&mut self, jobs: Vec<Job>) {
        let (mut commits, mut loads, mut scans, mut marks) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for job in jobs {
            match job {
                Job::Commit(fence, commit, reply) => commits.push(((fence, commit), reply)),
                Job::Load(thread, reply) => loads.push((thread, reply)),
                Job::Scan(shard, after, limit, reply) => scans.push((shard, after, limit, reply)),
                Job::Mark(mark) => marks.push(mark),
            }
        }
        if !commits.is_empty() {
            let (commits, replies): (_, Vec<_>) = commits.into_iter().unzip();
            answer(replies, self.write(commits).await);
        }
        if !loads.is_empty() {
            let (threads, replies): (Vec<_>, Vec<_>) = loads.into_iter().unzip();
            answer(replies, self.load(&threads).await);
        }
        for (shard, after, limit, reply) in scans {
            _ = reply.send(self.scan(shard, after.as_ref(), limit).await);
        }
    }

    async fn write(
        &mut self,
        commits: Vec<(Fence, Commit)>,
    ) -> Result<Vec<Result<Revision, CommitError>>, CommitError> {
        self.end_doubt().await.map_err(CommitError::NotApplied)?;
        let link = &self.link;
        let batch = Batch {
            member: self.member,
            ticket: self.ticket,
            sequence: link.sequence.load(SeqCst),
            commits,
        };
        let began = Instant::now();
        let written = link.call(link.database.write(&batch)).await;
        if written.is_err() {
            self.ticket += 1;
            self.is_in_doubt = true;
        }
        let outcomes = written.map_err(CommitError::Unknown)?;
        let applied = outcomes.iter().flatten().count() as u64;
        if applied > 0 {
            link.sequence.fetch_max(batch.sequence + applied, SeqCst);
            link.note_good_write();
            let mut stats = link.stats.lock();
            stats.writes += 1;
            stats.commits += applied;
            stats.write_time += began.elapsed();
        }
        Ok(outcomes)
    }

    async fn load(&mut self, threads: &[ThreadId]) -> Result<Vec<Result<Stored, StoreError>>, StoreError> {
        self.end_doubt().await?;
        let found = self.link.call(self.link.database.load(threads)).await?;
        Ok(found.into_iter().map(Ok).collect())
    }

    async fn scan(&mut self, shard: u8, after: Option<&ThreadId>, limit: usize) -> Result<Vec<Stored>, StoreError> {
        self.end_doubt().await?;
        self.link.call(self.link.database.scan(shard, after, limit)).await
    }

    /// A reload shows whether a batch was applied only once that can no longer change.
    async fn end_doubt(&mut self) -> Result<(), StoreError> {
        if self.is_in_doubt {
            let sequence = self
                .link
                .call(self.link.database.settle(self.member, self.ticket))
                .await?;
            self.link.sequence.fetch_max(sequence, SeqCst);
            self.is_in_doubt = false;
        }
        Ok(())
    }
}

/// Gives each caller its own outcome, or all of them the one failure.
fn answer<T, E: Clone>(replies: Vec<Reply<T, E>>, outcomes: Result<Vec<Result<T, E>>, E>) {
    let failures = |error: E| replies.iter().map(|_| Err(error.clone())).collect();
    let outcomes = outcomes.unwrap_or_else(failures);
    for (reply, outcome) in replies.into_iter().zip(outcomes) {
        _ = reply.send(outcome);
    }
}
