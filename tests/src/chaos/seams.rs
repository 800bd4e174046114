//! The store, GitHub, its token and commands as one life of the node meets them: slow, failing, and cut off by its crash.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use wakeful_actors::{BoxFuture, Builder, CommandOutcome, GitHubAccess, Launch, Launcher, Runtime, Seams, Token};
use wakeful_github::{Transport, TransportError};
use wakeful_protocol::{Error, ErrorCode, ThreadId, WakeId};
use wakeful_storage::{Commit, CommitError, MemoryStore, Revision, SoleOwner, Store, StoreError, StoreStats, Stored};

use super::{
    builds::Builds,
    directory::Directory,
    faults::Life,
    history::{Fact, Outage, Read},
    timing::timing,
    world::Shell,
};
use crate::{
    github::{Fault, SIGNATURE, SimGitHub},
    sim::{MINUTE, SECOND, SimClock, SimLogin, StoreFault, exit},
};

const STORE_FAULTS: [StoreFault; 4] = [
    StoreFault::Full,
    StoreFault::Lost,
    StoreFault::Landed,
    StoreFault::Landed,
];
const GITHUB_FAULTS: [Fault; 17] = [
    Fault::RateLimit { resets_in: MINUTE },
    Fault::SecondaryLimit {
        retry_after: Some(Duration::from_secs(20)),
    },
    Fault::BadCredentials,
    Fault::BadCredentialsWithZeroQuota,
    Fault::Unavailable {
        retry_after: Duration::from_secs(20),
    },
    Fault::ProxyPage,
    Fault::ServerError,
    Fault::BadGateway,
    Fault::Timeout,
    Fault::SlowTimeout,
    Fault::Saml,
    Fault::ResourceLimits,
    Fault::Garbage,
    Fault::CutOff,
    Fault::Dropped,
    Fault::Offline,
    Fault::Hang,
];

/// Commits and requests are rare beside other messages, so a panic is this much likelier at one.
const PANICS_AT_A_RARE_POINT: f64 = 3.0;

/// What outlives a crash.
#[derive(Clone)]
pub(super) struct Machine {
    pub(super) clock: SimClock,
    pub(super) disk: MemoryStore,
    pub(super) github: SimGitHub,
    pub(super) directory: Arc<Directory>,
    pub(super) shell: Arc<Shell>,
    pub(super) builds: Builds,
}

struct Seam(Machine, Arc<Life>);

/// A node for one life on this machine. It lacks only its host.
pub(super) fn node(machine: &Machine, life: &Arc<Life>) -> Builder {
    let login = Login {
        life: life.clone(),
        login: SimLogin::default(),
    };
    Runtime::builder()
        .timing(timing())
        .seams(seams(machine, life))
        .github(login)
}

fn seams(machine: &Machine, life: &Arc<Life>) -> Seams {
    let (seam, life) = (Arc::new(Seam(machine.clone(), life.clone())), life.clone());
    Seams {
        clock: Some(machine.clock.reader()),
        seed: Some(life.faults.draw("boot", |rng| rng.u64(..))),
        ownership: Some(Arc::new(SoleOwner(seam.clone()))),
        transport: Some(seam.clone()),
        cluster: None,
        connector: None,
        launcher: Some(seam),
        machine: Some(machine.builds.seam(&life)),
        observer: Some(Arc::new(move |point| {
            let weight = if point.contains("commit") || point == "shard" {
                PANICS_AT_A_RARE_POINT
            } else {
                1.0
            };
            if !life.is_dead() && life.faults.strikes(point, weight * life.faults.plan.panic) {
                life.faults.history.note(Fact::Panic(point));
                std::panic::resume_unwind(Box::new("an injected panic"));
            }
        })),
    }
}

struct Login {
    life: Arc<Life>,
    login: SimLogin,
}

impl GitHubAccess for Login {
    fn api_url(&self, host: &str) -> Result<String, Error> {
        self.login.api_url(host)
    }

    fn token<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Result<Token, Error>> {
        Box::pin(async move {
            self.life.alive().await;
            if self.life.faults.outage() == Some(Outage::NoToken) {
                self.life.faults.history.note(Fact::NoToken);
                return Err(Error::new(ErrorCode::Unauthenticated, "there is no token; log in"));
            }
            self.login.token(host).await
        })
    }
}

/// The frozen wake that a commit stores, which is the only one that an outbox names.
fn frozen_in(commit: &Commit) -> Option<WakeId> {
    let (_, outbox) = commit.put.iter().find(|(key, _)| key == "outbox")?;
    str::from_utf8(outbox)
        .ok()?
        .split('"')
        .find(|text| text.starts_with("wake-"))?
        .parse()
        .ok()
}

impl Seam {
    async fn read<T>(&self, read: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
        self.1.alive().await;
        let faults = &self.1.faults;
        match faults.one_of(
            "load",
            if faults.disk_is_down() { 1.0 } else { faults.plan.store },
            &["input/output error"],
        ) {
            Some(cause) => Err(StoreError::Io {
                operation: "read",
                cause: cause.into(),
            }),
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
            if let Some(wake) = frozen_in(&commit) {
                life.faults.history.note(Fact::Frozen(wake));
            }
            let outcome = match life.faults.one_of("store", life.faults.plan.store, &STORE_FAULTS) {
                _ if life.faults.disk_is_down() => {
                    life.faults.note("store", "it is still down");
                    StoreFault::Full.commit(&machine.disk, commit).await
                }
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
            if life.faults.outage().is_none()
                && let Some(fault) = life.faults.one_of("github", life.faults.plan.github, &GITHUB_FAULTS)
            {
                machine.github.fail_next(1, fault);
            }
            let has_credentials = request.headers().contains_key(http::header::AUTHORIZATION);
            if has_credentials && request.uri().query().is_some_and(|query| query.contains(SIGNATURE)) {
                life.faults.history.note(Fact::TokenLeaked);
            }
            let exchange = machine.github.receive(&request);
            let is_slow = life.faults.strikes("github", life.faults.plan.github);
            life.faults.history.note(Fact::Read(Read {
                operation: exchange.logged.operation.clone(),
                subjects: machine.directory.named_in(request.body()),
                fault: exchange.logged.fault,
                is_partial: exchange.logged.refusals > 0,
                is_slow: is_slow || !exchange.logged.took.is_zero(),
            }));
            let answer = exchange.answer().await;
            life.faults
                .dawdle("github", if is_slow { 15 * SECOND } else { SECOND / 2 })
                .await;
            answer
        })
    }
}

impl Launcher for Seam {
    fn launch<'a>(&'a self, Launch { command, .. }: Launch<'a>) -> BoxFuture<'a, CommandOutcome> {
        let Self(machine, life) = self;
        Box::pin(async move {
            life.alive().await;
            let (running, ran) = machine.shell.run(command, &life.faults.history);
            let fault = life.faults.one_of(
                "command",
                life.faults.plan.github,
                &[exit(2, "", "it broke"), CommandOutcome::TimedOut(String::new())],
            );
            if fault.is_some() {
                life.faults.history.note(Fact::RunFailed(running.watch()));
            }
            life.faults
                .dawdle("command", if life.faults.is_healed() { SECOND } else { 20 * SECOND })
                .await;
            drop(running);
            fault.unwrap_or(ran)
        })
    }
}
