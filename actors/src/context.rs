//! What every actor of one runtime shares: its settings, its injected world, and its counters.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError, atomic::AtomicU64},
    time::Duration,
};

use jiff::Timestamp;
use ractor::ActorRef;
use tokio::sync::{oneshot, watch};
use wakeful_github::{GitHubAccess, Transport};
use wakeful_protocol::{Error, Route, ThreadId};
use wakeful_storage::Store;

use crate::{
    Host, Launcher, Limits, Timing,
    changes::Announcer,
    coalescer::Reader,
    host::Router,
    registry,
    runner::{self, Environments},
    scheduler::Alarms,
    snapshots::Snapshots,
    time,
    wording::Wording,
};

const MAX_ROUTE_BYTES: usize = 4096;

pub(crate) type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;
pub(crate) type Observer = Arc<dyn Fn(&'static str) + Send + Sync>;

pub(crate) struct Context {
    pub(crate) timing: Timing,
    pub(crate) limits: Limits,
    pub(crate) host: Option<Arc<dyn Host>>,
    pub(crate) router: Option<Router>,
    pub(crate) changes: Announcer,
    pub(crate) wording: Wording,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) access: Arc<dyn GitHubAccess>,
    pub(crate) transport: Arc<dyn Transport>,
    pub(crate) launcher: Arc<dyn Launcher>,
    pub(crate) environments: Environments,
    pub(crate) clock: Clock,
    pub(crate) observer: Option<Observer>,
    pub(crate) rng: Mutex<fastrand::Rng>,
    /// When the runtime started. Every interval's ticks count from here.
    pub(crate) origin: Timestamp,
    pub(crate) alarms: Alarms,
    pub(crate) readers: Mutex<BTreeMap<String, Arc<Reader>>>,
    pub(crate) snapshots: Snapshots,
    pub(crate) registry: Mutex<Option<ActorRef<registry::Message>>>,
    /// Each actor holds a receiver, so `closed` means that all have gone.
    pub(crate) actors: watch::Sender<()>,
    pub(crate) counts: Counts,
}

#[derive(Default)]
pub(crate) struct Counts {
    pub(crate) threads: AtomicU64,
    pub(crate) watches: AtomicU64,
    pub(crate) wakes: AtomicU64,
    pub(crate) wake_wait_millis: AtomicU64,
    pub(crate) restarts: AtomicU64,
    pub(crate) subscriptions: AtomicU64,
    pub(crate) damaged: Mutex<BTreeSet<(ThreadId, String)>>,
    /// The records of a later release that have been logged.
    pub(crate) newer: Mutex<BTreeSet<(ThreadId, String)>>,
}

impl Context {
    pub(crate) fn now(&self) -> Timestamp {
        (self.clock)()
    }

    pub(crate) fn random(&self) -> u64 {
        lock(&self.rng).u64(..)
    }

    /// The wait before the next try at something local, after `failures` in a row.
    pub(crate) fn backoff(&self, failures: u32) -> Duration {
        time::backoff(Duration::from_millis(250), self.timing.max_backoff.min(time::MINUTE), failures, self.random())
    }

    /// Marks the start of an actor's handler.
    pub(crate) fn handling(&self, actor: &'static str) {
        self.reached(actor);
    }

    /// Marks a point at which a test may make the actor panic.
    pub(crate) fn reached(&self, point: &'static str) {
        if let Some(observer) = &self.observer {
            observer(point);
        }
    }

    /// Sends to the registry. While that is restarting the message is dropped, which its reply port reports.
    pub(crate) fn tell_registry(&self, message: registry::Message) {
        let registry = lock(&self.registry).clone();
        if let Some(registry) = registry {
            _ = registry.cast(message);
        }
    }

    /// Kills every command whose watch has been dismissed. The receiver is ready once that is done.
    pub(crate) fn sweep_commands(&self) -> oneshot::Receiver<()> {
        let (done, swept) = oneshot::channel();
        self.tell_registry(registry::Message::Command(runner::Message::Sweep(done)));
        swept
    }

    /// The host on a route, or the default one.
    pub(crate) fn host_on(&self, route: Option<&Route>) -> Result<Option<Arc<dyn Host>>, Error> {
        match (route, &self.router) {
            (None, _) => Ok(self.host.clone()),
            (Some(route), _) if route.host.len() + route.address.len() > MAX_ROUTE_BYTES => {
                Err(Error::invalid(format!("a route has at most {MAX_ROUTE_BYTES} bytes; shorten its address")))
            }
            (Some(route), Some(router)) => router(route),
            (Some(_), None) => Err(Error::invalid("this runtime has no routes; build it with some, or report none")),
        }
    }

    pub(crate) fn reader(&self, host: &str) -> Arc<Reader> {
        let mut readers = lock(&self.readers);
        if let Some(reader) = readers.get(host) {
            return reader.clone();
        }
        readers.entry(host.into()).or_insert(Arc::new(Reader::new(host, self))).clone()
    }
}

/// Locks past a panic: what these mutexes hold is whole between any two statements.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
