//! The root of a runtime. It runs a shard actor for each grant of shards, restarts it if it crashes, and ends it when
//! the grant is lost. So gaining shards is a start-up, and losing them a shutdown.

use std::{future::pending, sync::Arc};

use futures::{StreamExt, future::BoxFuture};
use ractor::{ActorRuntime, SpawnErr};
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use wakeful_protocol::Error;
use wakeful_rules::crashes::Crashes;
use wakeful_storage::{Grant, Ownership};

use crate::{
    alarm::Alarms,
    changes::ChangeSender,
    env::Env,
    router::{Router, ShardLink},
    shard,
    shard::ShardActor,
    task,
    task::{OwnedActor, Task},
    thread::{ShardStore, ThreadPeers},
};

/// Stops the runtime when it is dropped.
pub(crate) struct RootSupervisor {
    pub(crate) env: Arc<Env>,
    pub(crate) alarms: Arc<Alarms>,
    pub(crate) changes: Arc<ChangeSender>,
    pub(crate) router: Arc<Router>,
    pub(crate) threads: Arc<ThreadPeers>,
}

impl Drop for RootSupervisor {
    fn drop(&mut self) {
        self.env.stopping.cancel();
        self.changes.stopped();
    }
}

impl RootSupervisor {
    /// Opens the first grant, and goes on with all of them for as long as the task is held.
    pub(crate) async fn start(self, ownership: &dyn Ownership) -> Result<Task, Error> {
        let mut grants = ownership.grants().enumerate();
        let (number, grant) = grants
            .next()
            .await
            .ok_or_else(|| Error::unavailable("the store is closed"))?;
        let (first, first_lost) = self.hold(number, grant);
        let running = first.start().await?;
        Ok(task::spawn(async move {
            let mut supervised = JoinSet::new();
            supervised.spawn(async move { first.supervise(Ok(running), first_lost).await });
            while let Some((number, grant)) = grants.next().await {
                while supervised.try_join_next().is_some() {}
                let (held, lost) = self.hold(number, grant);
                supervised.spawn(async move { held.supervise(held.start().await, lost).await });
            }
            pending().await
        }))
    }

    fn hold(&self, number: usize, grant: Grant) -> (HeldShards, BoxFuture<'static, ()>) {
        let writers = TaskTracker::new();
        writers.close();
        let actor = ShardActor {
            env: self.env.clone(),
            alarms: self.alarms.clone(),
            threads: self.threads.clone(),
            shards: grant.shards,
            store: Arc::new(ShardStore {
                records: grant.store,
                lost: CancellationToken::new(),
            }),
            writers,
        };
        (
            HeldShards {
                number,
                actor,
                router: self.router.clone(),
            },
            grant.lost,
        )
    }
}

/// One grant. The router knows it until this is dropped.
struct HeldShards {
    number: usize,
    actor: ShardActor,
    router: Arc<Router>,
}

struct Running {
    _actor: OwnedActor<shard::Message>,
    ended: JoinHandle<()>,
}

impl HeldShards {
    /// Returns once the shards' threads have been resumed. Requests queue from the beginning.
    async fn start(&self) -> Result<Running, Error> {
        let spawned = ActorRuntime::spawn_instant(None, self.actor.clone(), self.actor.env.actors.token());
        let (actor, started) = spawned.map_err(could_not_start)?;
        let store = self.actor.store.records.clone();
        self.router.link(
            self.number,
            ShardLink {
                shards: self.actor.shards,
                store,
                actor: actor.clone(),
            },
        );
        let actor = OwnedActor(actor);
        match started.await.map_err(could_not_start)? {
            Ok(ended) => Ok(Running { _actor: actor, ended }),
            // ractor words every failed start as a panic.
            Err(SpawnErr::StartupFailed(cause)) => Err(Error::unavailable(cause.to_string())),
            Err(error) => Err(could_not_start(error)),
        }
    }

    async fn supervise(&self, started: Result<Running, Error>, lost: BoxFuture<'static, ()>) {
        let store = &self.actor.store;
        tokio::select! {
            biased;
            () = lost => store.lost.cancel(),
            () = store.lost.cancelled() => {}
            () = self.keep_running(started) => {}
        }
        tracing::debug!("some shards are another node's now, and their threads have stopped here");
    }

    async fn keep_running(&self, mut started: Result<Running, Error>) {
        let mut crashes = Crashes::default();
        loop {
            match started {
                Ok(mut running) => _ = (&mut running.ended).await,
                Err(error) => tracing::error!(%error, "a shard actor could not start"),
            }
            tracing::error!("a shard actor stopped, and restarts from the store");
            // Calls then wait for it as they do for a hand-over, and the metrics show it as missing.
            if self.actor.threads.is_clustered {
                self.router.unlink(self.number);
            }
            // No thread may have two writers.
            self.actor.writers.wait().await;
            tokio::time::sleep(self.actor.env.restart_delay(&mut crashes)).await;
            started = self.start().await;
        }
    }
}

impl Drop for HeldShards {
    fn drop(&mut self) {
        self.router.unlink(self.number);
    }
}

fn could_not_start(cause: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("wakeful could not start: {cause}"))
}
