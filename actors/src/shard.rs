//! The parent of the threads in one grant of shards. It restarts those that crash, and retires those that have no work.
//!
//! Every request to one of them passes through here, so it knows when none is on its way.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    sync::Arc,
};

use jiff::Timestamp;
use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::sync::oneshot;
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};
use wakeful_protocol::{
    ThreadId,
    shard::{ShardSet, Tag},
};
use wakeful_rules::crashes::Crashes;
use wakeful_storage::Stored;

use crate::{
    alarm::{Alarm, Alarms},
    env::Env,
    task,
    task::{OwnedActor, Sink},
    thread,
    thread::{Idle, Need, Request, ShardStore, ThreadActor, ThreadArgs, ThreadPeers},
};

const SCAN_PAGE: usize = 1024;

pub(crate) enum Message {
    Request(ThreadId, Box<Request>),
    List {
        prefix: Option<ThreadId>,
        after: Option<ThreadId>,
        limit: usize,
        reply: oneshot::Sender<Vec<ThreadId>>,
    },
    Count(oneshot::Sender<usize>),
    /// Finds the threads that an id may belong to.
    Tagged(Tag, oneshot::Sender<Vec<ThreadId>>),
    /// The threads with this prefix may have another host.
    Reroute(String),
    Idle(Box<Idle>),
    /// A resting thread has something to prune, or its backoff is over.
    Due(ThreadId),
}

enum Slot {
    /// `sent` counts the requests to this actor.
    Running {
        actor: OwnedActor<thread::Message>,
        sent: u64,
    },
    /// It has no work. The alarm is for pruning.
    Resting { _alarm: Alarm },
    /// It restarts at the alarm, or at the next request.
    Crashed { _alarm: Alarm },
    /// Only a later release can run it. It gets no actor, so nothing writes to it.
    Newer,
}

#[derive(Clone)]
pub(crate) struct ShardActor {
    pub(crate) env: Arc<Env>,
    pub(crate) alarms: Arc<Alarms>,
    /// What it hands to its children.
    pub(crate) threads: Arc<ThreadPeers>,
    pub(crate) shards: ShardSet,
    pub(crate) store: Arc<ShardStore>,
    /// Each thread actor holds a token, so that a restart can wait until no writer is left.
    pub(crate) writers: TaskTracker,
}

pub(crate) struct State {
    shard: ShardActor,
    myself: ActorRef<Message>,
    on_idle: Sink<Idle>,
    threads: BTreeMap<ThreadId, Slot>,
    /// The `None` that sorts first is never stored, and only begins a search.
    tags: BTreeSet<(Tag, Option<ThreadId>)>,
    actors: BTreeMap<ActorId, ThreadId>,
    crashes: BTreeMap<ThreadId, Crashes>,
    _alive: TaskTrackerToken,
}

impl Actor for ShardActor {
    type Msg = Message;
    type State = State;
    type Arguments = TaskTrackerToken;

    async fn pre_start(&self, myself: ActorRef<Message>, alive: TaskTrackerToken) -> Result<State, ActorProcessingErr> {
        let mut state = State {
            shard: self.clone(),
            on_idle: task::sink(&myself, |idle| Message::Idle(Box::new(idle))),
            myself,
            threads: BTreeMap::new(),
            tags: BTreeSet::new(),
            actors: BTreeMap::new(),
            crashes: BTreeMap::new(),
            _alive: alive,
        };
        let mut after = None;
        loop {
            let page = self.store.records.scan(after.as_ref(), SCAN_PAGE).await?;
            after = page.get(SCAN_PAGE - 1).map(|last| last.thread.clone());
            for stored in page
                .into_iter()
                .filter(|stored| self.shards.contains(Tag::of(&stored.thread)))
            {
                state.resume(stored);
            }
            if after.is_none() {
                return Ok(state);
            }
        }
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        self.env.reached("shard");
        match message {
            Message::Request(thread, request) => state.route(&thread, *request),
            Message::List {
                prefix,
                after,
                limit,
                reply,
            } => _ = reply.send(state.list(prefix.as_ref(), after.as_ref(), limit)),
            Message::Count(reply) => _ = reply.send(state.threads.len()),
            Message::Tagged(tag, reply) => _ = reply.send(state.tagged(tag)),
            Message::Reroute(prefix) => state.reroute(&prefix),
            Message::Idle(idle) => state.retire(*idle),
            Message::Due(thread) => state.ensure_running(&thread),
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        _: ActorRef<Message>,
        event: SupervisionEvent,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        let SupervisionEvent::ActorFailed(actor, error) = event else {
            return Ok(());
        };
        let Some(thread) = state.actors.remove(&actor.get_id()) else {
            return Ok(());
        };
        tracing::error!(%thread, %error, "a thread actor crashed, and restarts from its record");
        let delay = self.env.restart_delay(state.crashes.entry(thread.clone()).or_default());
        let alarm = state.alarm(&thread, Some(self.env.now() + delay));
        state.place(thread, Slot::Crashed { _alarm: alarm });
        Ok(())
    }
}

impl State {
    fn resume(&mut self, stored: Stored) {
        let thread = stored.thread.clone();
        match thread::need(&stored, &self.shard.store, &self.shard.env) {
            Need::Actor => self.spawn(&thread, Some(stored)),
            Need::Rest(until) => self.park(thread, until),
            Need::LaterRelease => {
                tracing::error!(%thread, "a stored thread needs a later wakeful, and is left as it is");
                self.place(thread, Slot::Newer);
            }
        }
    }

    fn list(&self, prefix: Option<&ThreadId>, after: Option<&ThreadId>, limit: usize) -> Vec<ThreadId> {
        let from = match after {
            Some(after) if prefix.is_none_or(|prefix| prefix <= after) => Bound::Excluded(after),
            _ => prefix.map_or(Bound::Unbounded, Bound::Included),
        };
        let prefix = prefix.map_or("", ThreadId::as_str);
        self.threads
            .range((from, Bound::Unbounded))
            .take_while(|(thread, _)| thread.as_str().starts_with(prefix))
            .take(limit)
            .map(|(thread, _)| thread.clone())
            .collect()
    }

    fn tagged(&self, tag: Tag) -> Vec<ThreadId> {
        let tagged = self.tags.range((tag, None)..).take_while(|(other, _)| *other == tag);
        let mut threads: Vec<_> = tagged.filter_map(|(_, thread)| thread.clone()).collect();
        // A refusal ends the search, so those that refuse come last.
        threads.sort_by_key(|thread| matches!(self.threads.get(thread), Some(Slot::Newer)));
        threads
    }

    fn reroute(&mut self, prefix: &str) {
        let running = self
            .actors
            .values()
            .filter(|thread| thread.as_str().starts_with(prefix));
        for thread in running.cloned().collect::<BTreeSet<_>>() {
            self.forward(&thread, Request::Reroute);
        }
    }

    fn route(&mut self, thread: &ThreadId, request: Request) {
        match (self.threads.get(thread), request) {
            (Some(Slot::Newer), request) => request.refuse(thread::refusal_of_newer(thread)),
            (Some(Slot::Resting { .. }), Request::Show(reply)) => _ = reply.send(Ok(None)),
            (_, request) => self.forward(thread, request),
        }
    }

    fn forward(&mut self, thread: &ThreadId, request: Request) {
        self.ensure_running(thread);
        if let Some(Slot::Running { actor, sent }) = self.threads.get_mut(thread) {
            *sent += 1;
            _ = actor.cast(thread::Message::Request(Box::new(request)));
        }
    }

    fn ensure_running(&mut self, thread: &ThreadId) {
        let is_running = matches!(self.threads.get(thread), Some(Slot::Running { .. }));
        // This actor's own end follows a loss, and until then no thread may come back.
        if !is_running && !self.shard.store.lost.is_cancelled() {
            self.spawn(thread, None);
        }
    }

    fn spawn(&mut self, thread: &ThreadId, stored: Option<Stored>) {
        let shard = &self.shard;
        let args = ThreadArgs {
            id: thread.clone(),
            stored,
            store: shard.store.clone(),
            on_idle: self.on_idle.clone(),
            alive: [shard.env.actors.token(), shard.writers.token()],
        };
        let actor = OwnedActor::spawn(ThreadActor(shard.threads.clone()), Box::new(args), &self.myself);
        self.actors.insert(actor.get_id(), thread.clone());
        self.place(thread.clone(), Slot::Running { actor, sent: 0 });
    }

    fn place(&mut self, thread: ThreadId, slot: Slot) {
        self.tags.insert((Tag::of(&thread), Some(thread.clone())));
        self.threads.insert(thread, slot);
    }

    fn retire(&mut self, idle: Idle) {
        let Some(Slot::Running { actor, sent }) = self.threads.get(&idle.thread) else {
            return;
        };
        if actor.get_id() != idle.actor || *sent != idle.handled {
            return;
        }
        self.actors.remove(&idle.actor);
        self.crashes.remove(&idle.thread);
        if idle.is_stored {
            self.park(idle.thread, idle.prune_at);
        } else {
            self.threads.remove(&idle.thread);
            self.tags.remove(&(Tag::of(&idle.thread), Some(idle.thread)));
        }
    }

    fn park(&mut self, thread: ThreadId, until: Option<Timestamp>) {
        let alarm = self.alarm(&thread, until);
        self.place(thread, Slot::Resting { _alarm: alarm });
    }

    fn alarm(&self, thread: &ThreadId, at: Option<Timestamp>) -> Alarm {
        let mut alarm = Alarm::new(&self.shard.alarms);
        alarm.send_at(at, &self.myself, Message::Due(thread.clone()));
        alarm
    }
}
