//! One node, from its start to its end: a real runtime, on a Tokio runtime that runs only when it is stepped.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use tokio::{
    task::JoinHandle,
    time::{Instant, advance},
};
use wakeful_actors::{Place, Runtime, Seams};
use wakeful_protocol::{ThreadId, shard::Tag};

use super::{host::NodeHost, link::Link, world::World};
use crate::sim::{SECOND, SimLogin, pass};

const MILLISECOND: Duration = Duration::from_millis(1);

/// Dropping it is a kill.
pub(super) struct Node {
    pub(super) link: Arc<Link>,
    /// Empty until it has joined.
    runtime: Arc<OnceLock<Runtime>>,
    shutdown: Option<JoinHandle<()>>,
    /// When it began, by its own clock and by the world's.
    began: (Instant, Duration),
    tokio: tokio::runtime::Runtime,
}

/// Whether a runtime takes a thread for its own.
pub(super) fn runs(runtime: &Runtime, thread: &ThreadId) -> bool {
    runtime.membership().and_then(|it| it.place_now(Tag::of(thread))) == Some(Place::Here)
}

impl Node {
    pub(super) fn start(number: usize, world: &Arc<World>, subscribed: &[ThreadId]) -> Self {
        let tokio = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .unwrap();
        let link = Arc::new(Link::new(number, world));
        let runtime = Arc::<OnceLock<_>>::default();
        tokio.spawn(boot(link.clone(), runtime.clone(), subscribed.to_vec()));
        let own_time = {
            let _inside = tokio.enter();
            Instant::now()
        };
        Self {
            link,
            runtime,
            shutdown: None,
            began: (own_time, world.now()),
            tokio,
        }
    }

    /// Brings its clock to the world's, and runs it until it has nothing to do.
    pub(super) fn step(&self) {
        let now = self.began.0 + (self.link.world.now() - self.began.1);
        self.tokio.block_on(async {
            // In one jump, or the timers of a pause would each fire on time.
            advance((now - Instant::now()).saturating_sub(MILLISECOND)).await;
            // A paused clock moves by itself only when every task is waiting.
            tokio::time::sleep_until(now).await;
        });
    }

    pub(super) fn is_serving(&self) -> bool {
        self.runtime.get().is_some() && self.shutdown.is_none()
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.shutdown.is_some()
    }

    pub(super) fn has_stopped(&self) -> bool {
        self.shutdown.as_ref().is_some_and(JoinHandle::is_finished)
    }

    /// By its own clock, so a node that is paused may be wrong.
    pub(super) fn claims(&self, thread: &ThreadId) -> bool {
        let _inside = self.tokio.enter();
        self.runtime.get().is_some_and(|runtime| runs(runtime, thread))
    }

    /// How many shards it runs.
    pub(super) fn share(&self) -> usize {
        let _inside = self.tokio.enter();
        let membership = self.runtime.get().and_then(Runtime::membership);
        membership.map_or(0, |it| it.held().shards().count())
    }

    pub(super) fn spawn<F>(&self, call: impl FnOnce(Runtime) -> F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let runtime = self.runtime.get().expect("only a node that has joined is called");
        self.tokio.spawn(call(runtime.clone()))
    }

    pub(super) fn shut_down(&mut self) {
        self.shutdown = Some(self.spawn(|runtime| async move { runtime.shutdown().await }));
    }
}

async fn boot(link: Arc<Link>, started: Arc<OnceLock<Runtime>>, subscribed: Vec<ThreadId>) {
    let world = &link.world;
    let host = NodeHost(link.clone());
    let runtime = loop {
        let seams = Seams {
            clock: Some(world.clock.reader()),
            seed: Some(world.draw(usize::MAX) as u64),
            cluster: Some((link.clone(), format!("n{}", link.node))),
            transport: Some(Arc::new(world.github.clone())),
            ..Seams::default()
        };
        let builder = Runtime::builder().timing(world.timing.clone()).seams(seams);
        match builder.github(SimLogin::default()).host(host.clone()).start().await {
            Ok(runtime) => break runtime,
            Err(_) => pass(SECOND).await,
        }
    };
    for thread in subscribed {
        tokio::spawn(host.clone().follow(runtime.clone(), thread));
    }
    _ = started.set(runtime);
}
