//! The root actor: it routes every request, restarts what crashes, and retires thread actors that have no work.
//!
//! Every request passes through here, so the registry knows when none is on its way to a thread.

mod keeper;
mod services;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use jiff::Timestamp;
pub(crate) use keeper::keep;
use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, SupervisionEvent};
use services::Services;
use tokio::sync::{oneshot, watch};
use wakeful_protocol::ThreadId;
use wakeful_storage::Stored;

use crate::{
    coalescer,
    context::Context,
    ids::Tag,
    scheduler::Alarm,
    task::spawn_child,
    thread::{self, Need, Request, Thread},
    time::{MINUTE, Wait, is_waiting},
};

const SCAN_PAGE: usize = 1024;

pub(crate) enum Message {
    Route(ThreadId, Box<Request>),
    List {
        after: Option<ThreadId>,
        limit: usize,
        reply: oneshot::Sender<Vec<ThreadId>>,
    },
    /// Finds the threads that an id may belong to.
    Tagged(Tag, oneshot::Sender<Vec<ThreadId>>),
    Idle(Box<Idle>),
    /// A resting thread has something to prune, or its backoff is over.
    Due(ThreadId),
    GitHub(coalescer::Message),
    Command(crate::runner::Message),
    RestartScheduler,
}

/// A thread actor's offer to be retired.
pub(crate) struct Idle {
    pub(crate) thread: ThreadId,
    pub(crate) actor: ActorId,
    /// The requests that it has handled.
    pub(crate) handled: u64,
    pub(crate) stored: bool,
    pub(crate) due: Option<Timestamp>,
}

enum Slot {
    Running {
        actor: ActorRef<thread::Message>,
        routed: u64,
    },
    /// It has no work. The alarm is for pruning.
    Resting {
        _alarm: Alarm,
    },
    /// It restarts at the alarm, or at the next request.
    Crashed {
        _alarm: Alarm,
    },
    /// Only a later release can run it. It gets no actor, so nothing writes to it.
    Newer,
}

/// Crashes in a row. They are forgotten after a calm minute or two.
#[derive(Default)]
struct Crashes {
    count: u32,
    recent: Option<Wait>,
}

impl Crashes {
    /// Counts one more, and gives the wait before the restart.
    fn add(&mut self, cx: &Context) -> Wait {
        let now = cx.now();
        self.count = if is_waiting(self.recent, now) { self.count + 1 } else { 1 };
        self.recent = Some(Wait::new(now, 2 * MINUTE));
        cx.counts.restarts.fetch_add(1, Relaxed);
        Wait::new(now, cx.backoff(self.count))
    }
}

struct Registry(Arc<Context>);

struct State {
    cx: Arc<Context>,
    myself: ActorRef<Message>,
    threads: BTreeMap<ThreadId, Slot>,
    tags: BTreeSet<(Tag, Option<ThreadId>)>,
    actors: BTreeMap<ActorId, ThreadId>,
    crashes: BTreeMap<ThreadId, Crashes>,
    services: Services,
    _alive: watch::Receiver<()>,
}

impl Actor for Registry {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Message>, (): ()) -> Result<State, ActorProcessingErr> {
        let cx = &self.0;
        *crate::context::lock(&cx.registry) = Some(myself.clone());
        let mut state = State {
            cx: cx.clone(),
            services: Services::start(cx, &myself),
            myself,
            threads: BTreeMap::new(),
            tags: BTreeSet::new(),
            actors: BTreeMap::new(),
            crashes: BTreeMap::new(),
            _alive: cx.actors.subscribe(),
        };
        let mut after = None;
        loop {
            let page = cx.store.scan(after.as_ref(), SCAN_PAGE).await?;
            let Some(last) = page.last() else { return Ok(state) };
            after = Some(last.thread.clone());
            page.into_iter().for_each(|stored| state.resume(stored));
        }
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        self.0.handling("registry");
        match message {
            Message::Route(thread, request) => state.route(&thread, *request),
            Message::List { after, limit, reply } => {
                let from = after.map_or(Bound::Unbounded, Bound::Excluded);
                let page = state.threads.range((from, Bound::Unbounded)).take(limit);
                _ = reply.send(page.map(|(thread, _)| thread.clone()).collect());
            }
            Message::Tagged(tag, reply) => {
                let tagged = state.tags.range((tag, None)..).take_while(|(other, _)| *other == tag);
                let mut threads: Vec<_> = tagged.filter_map(|(_, thread)| thread.clone()).collect();
                // A refusal ends the search, so those that refuse come last.
                threads.sort_by_key(|thread| matches!(state.threads.get(thread), Some(Slot::Newer)));
                _ = reply.send(threads);
            }
            Message::Idle(idle) => state.retire(*idle),
            Message::Due(thread) => state.rouse(&thread),
            Message::GitHub(message) => state.services.forward_read(message),
            Message::Command(message) => state.services.forward_run(message),
            Message::RestartScheduler => state.services.start_scheduler(),
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        _: ActorRef<Message>,
        event: SupervisionEvent,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        if let SupervisionEvent::ActorFailed(actor, error) = event {
            match state.actors.remove(&actor.get_id()) {
                Some(thread) => {
                    tracing::error!(%thread, %error, "a thread actor crashed, and restarts from its record");
                    let restart = state.crashes.entry(thread.clone()).or_default().add(&state.cx);
                    let alarm = state.alarm(&thread, Some(restart.until));
                    state.place(thread, Slot::Crashed { _alarm: alarm });
                }
                None => state.services.crashed(actor.get_id(), &error),
            }
        }
        Ok(())
    }
}

impl State {
    fn resume(&mut self, stored: Stored) {
        let thread = stored.thread.clone();
        match thread::need(&stored, &self.cx) {
            Need::Actor => self.spawn(&thread, Some(stored)),
            Need::Rest(until) => self.rest(thread, until),
            Need::LaterRelease => {
                tracing::error!(%thread, "a stored thread needs a later wakeful, and is left as it is");
                self.place(thread, Slot::Newer);
            }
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
        self.rouse(thread);
        if let Some(Slot::Running { actor, routed }) = self.threads.get_mut(thread) {
            *routed += 1;
            _ = actor.cast(thread::Message::Request(Box::new(request)));
        }
    }

    fn rouse(&mut self, thread: &ThreadId) {
        if !matches!(self.threads.get(thread), Some(Slot::Running { .. })) {
            self.spawn(thread, None);
        }
    }

    fn spawn(&mut self, thread: &ThreadId, stored: Option<Stored>) {
        let actor = spawn_child(Thread(self.cx.clone()), (thread.clone(), stored.map(Box::new)), &self.myself);
        self.actors.insert(actor.get_id(), thread.clone());
        self.place(thread.clone(), Slot::Running { actor, routed: 0 });
    }

    fn place(&mut self, thread: ThreadId, slot: Slot) {
        self.tags.insert((Tag::of(&thread), Some(thread.clone())));
        self.threads.insert(thread, slot);
        self.cx.counts.threads.store(self.threads.len() as u64, Relaxed);
    }

    fn retire(&mut self, idle: Idle) {
        match self.threads.get(&idle.thread) {
            Some(Slot::Running { actor, routed }) if actor.get_id() == idle.actor && *routed == idle.handled => {
                actor.kill();
            }
            _ => return,
        }
        self.actors.remove(&idle.actor);
        self.crashes.remove(&idle.thread);
        if idle.stored {
            return self.rest(idle.thread, idle.due);
        }
        self.threads.remove(&idle.thread);
        self.tags.remove(&(Tag::of(&idle.thread), Some(idle.thread)));
        self.cx.counts.threads.store(self.threads.len() as u64, Relaxed);
    }

    fn rest(&mut self, thread: ThreadId, until: Option<Timestamp>) {
        let alarm = self.alarm(&thread, until);
        self.place(thread, Slot::Resting { _alarm: alarm });
    }

    fn alarm(&self, thread: &ThreadId, at: Option<Timestamp>) -> Alarm {
        let mut alarm = Alarm::new(&self.cx);
        alarm.send_at(at, &self.myself, Message::Due(thread.clone()));
        alarm
    }
}

impl Drop for State {
    /// A child that has not started is not linked yet, so the registry's own end would miss it.
    fn drop(&mut self) {
        for slot in self.threads.values() {
            if let Slot::Running { actor, .. } = slot {
                actor.kill();
            }
        }
    }
}
