//! A *world* is everything round a runtime but its disk, on simulated time.

use std::{future::ready, sync::Arc};

use futures::executor::block_on;
use wakeful_actors::{BoxFuture, Runtime, Seams};
use wakeful_protocol::{Answer, ThreadId};
use wakeful_storage::{Commit, CommitError, RedbStore, Revision, SoleOwner, Store, StoreError, StoreStats, Stored};
use wakeful_tests::{
    github::SimGitHub,
    sim::{ScriptedHost, SimClock, SimCommands, SimLogin},
};

pub(crate) struct World {
    pub(crate) clock: SimClock,
    pub(crate) github: SimGitHub,
    pub(crate) host: ScriptedHost,
    pub(crate) commands: SimCommands,
}

pub(crate) fn id(thread: &str) -> ThreadId {
    thread.parse().unwrap()
}

impl World {
    pub(crate) fn new() -> Self {
        let clock = SimClock::default();
        Self {
            github: SimGitHub::new(clock.reader()),
            clock,
            host: Default::default(),
            commands: Default::default(),
        }
    }

    /// Each boot needs its own seed, or it would draw the ids of the one before.
    pub(crate) async fn boot(&self, store: RedbStore, seed: u64) -> Runtime {
        let seams = Seams {
            clock: Some(self.clock.reader()),
            seed: Some(seed),
            ownership: Some(Arc::new(SoleOwner(Arc::new(Blocking(store))))),
            transport: Some(Arc::new(self.github.clone())),
            launcher: Some(Arc::new(self.commands.clone())),
            ..Seams::default()
        };
        Runtime::builder()
            .seams(seams)
            .github(SimLogin::default())
            .host(self.host.clone())
            .start()
            .await
            .unwrap()
    }

    /// Makes every offer fail, until the host is given other answers.
    pub(crate) fn refuse_wakes(&self) {
        self.host
            .will_answer(vec![Some(Answer::Retry("the host is down".into())); 1000]);
    }
}

/// Answers before it returns. Paused time would leap ahead while a task waited for the store's own thread.
struct Blocking(RedbStore);

impl Store for Blocking {
    fn load(&self, thread: &ThreadId) -> BoxFuture<'_, Result<Stored, StoreError>> {
        Box::pin(ready(block_on(self.0.load(thread))))
    }

    fn scan(&self, after: Option<&ThreadId>, limit: usize) -> BoxFuture<'_, Result<Vec<Stored>, StoreError>> {
        Box::pin(ready(block_on(self.0.scan(after, limit))))
    }

    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<Revision, CommitError>> {
        Box::pin(ready(block_on(self.0.commit(commit))))
    }

    fn sequence(&self) -> u64 {
        self.0.sequence()
    }

    fn stats(&self) -> StoreStats {
        self.0.stats()
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        block_on(self.0.close());
        Box::pin(ready(()))
    }
}
