//! The store, GitHub and commands as one life of the node meets them: slow, failing, and cut off by its crash.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use wakeful_actors::{BoxFuture, Launch, Launcher, Ran, Seams};
use wakeful_github::{Transport, TransportError};
use wakeful_protocol::ThreadId;
use wakeful_storage::{Commit, CommitError, MemoryStore, Revision, Store, StoreError, StoreStats, Stored};

use super::{faults::Life, history::Fact, world::Shell};
use crate::{
    github::{Fault, SimGitHub},
    sim::{MINUTE, SECOND, SimClock, StoreFault, exit},
};

const STORE_FAULTS: [StoreFault; 4] = [StoreFault::Full, StoreFault::Lost, StoreFault::Landed, StoreFault::Landed];
const GITHUB_FAULTS: [Fault; 14] = [
    Fault::RateLimit { resets_in: MINUTE },
    Fault::SecondaryLimit { retry_after: Some(Duration::from_secs(20)) },
    Fault::BadCredentials,
    Fault::BadCredentialsWithZeroQuota,
    Fault::Unavailable { retry_after: Duration::from_secs(20) },
    Fault::BadGateway,
    Fault::Timeout,
    Fault::Saml,
    Fault::ResourceLimits,
    Fault::Garbage,
    Fault::CutOff,
    Fault::Dropped,
    Fault::Offline,
    Fault::Hang,
];

/// What outlives a crash.
#[derive(Clone)]
pub(super) struct Machine {
    pub(super) clock: SimClock,
    pub(super) disk: MemoryStore,
    pub(super) github: SimGitHub,
    pub(super) shell: Arc<Shell>,
}

struct Seam(Machine, Arc<Life>);

pub(super) fn seams(machine: &Machine, life: &Arc<Life>) -> Seams {
    let (seam, life) = (Arc::new(Seam(machine.clone(), life.clone())), life.clone());
    Seams {
        clock: Some(machine.clock.reader()),
        seed: Some(life.faults.draw("boot", |rng| rng.u64(..))),
        store: Some(seam.clone()),
        transport: Some(seam.clone()),
        launcher: Some(seam),
        observer: Some(Arc::new(move |actor| {
            if !life.is_dead() && life.faults.strikes(actor, life.faults.weather.panic) {
                life.faults.history.note(Fact::Panic(actor));
                std::panic::resume_unwind(Box::new("an injected panic"));
            }
        })),
    }
}

impl Seam {
    async fn read<T>(&self, read: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
        self.1.alive().await;
        let faults = &self.1.faults;
        match faults.one_of(
            "load",
            if faults.disk_is_down() { 1.0 } else { faults.weather.store },
            &["input/output error"],
        ) {
            Some(cause) => Err(StoreError::Io { operation: "read", cause: cause.into() }),
            None => read.await,
        }
    }
}

impl Store for Seam {
    fn load(&self, thread: &ThreadId) -> BoxFuture<'_, Result<Stored, StoreError>> {
        Box::pin(self.read(self.0.disk.load(thread)))
    }

    fn scan(&self, after: Option<&ThreadId>, limit: usize) -> BoxFuture<'_, Result<Vec<Stored>, StoreError>> {
        Box::pin(self.read(self.0.disk.scan(after, limit)))
    }

    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<Revision, CommitError>> {
        let Self(machine, life) = self;
        Box::pin(async move {
            life.may_crash("before a commit").await;
            let outcome = match life.faults.one_of("store", life.faults.weather.store, &STORE_FAULTS) {
                _ if life.faults.disk_is_down() => StoreFault::Full.commit(&machine.disk, commit).await,
                Some(fault) => {
                    life.faults.disk_may_stay_down();
                    fault.commit(&machine.disk, commit).await
                }
                None => machine.disk.commit(commit).await,
            };
            life.faults.dawdle("store", Duration::from_millis(20)).await;
            life.may_crash("after a commit").await;
            outcome
        })
    }

    fn sequence(&self) -> u64 {
        self.0.disk.sequence()
    }

    fn stats(&self) -> StoreStats {
        self.0.disk.stats()
    }
}

impl Transport for Seam {
    fn send(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Bytes>, TransportError>> {
        let Self(machine, life) = self;
        Box::pin(async move {
            life.alive().await;
            if let Some(fault) = life.faults.one_of("github", life.faults.weather.github, &GITHUB_FAULTS) {
                machine.github.fail_next(1, fault);
            }
            let answer = machine.github.send(request).await;
            let slow = life.faults.strikes("github", life.faults.weather.github);
            life.faults.dawdle("github", if slow { 15 * SECOND } else { SECOND / 2 }).await;
            answer
        })
    }
}

impl Launcher for Seam {
    fn launch<'a>(&'a self, Launch { command, .. }: Launch<'a>) -> BoxFuture<'a, Ran> {
        let Self(machine, life) = self;
        Box::pin(async move {
            life.alive().await;
            let (running, ran) = machine.shell.run(command, &life.faults.history);
            let fault = life.faults.one_of(
                "command",
                life.faults.weather.github,
                &[exit(2, "", "it broke"), Ran::TimedOut(String::new())],
            );
            life.faults.dawdle("command", 20 * SECOND).await;
            drop(running);
            fault.unwrap_or(ran)
        })
    }
}
