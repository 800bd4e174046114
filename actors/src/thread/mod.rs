//! The thread actor: the only writer of its thread's records, and the parent of its watches.
//!
//! Every change is made to a copy of the [`Ledger`], committed, and only then acted on. Stop comes through the same
//! mailbox as everything else, so whatever arrives after it from before it is refused.

mod children;
mod codec;
mod courier;
mod delivery;
mod journal;
mod ledger;
mod requests;
mod resting;
mod upkeep;

use std::{collections::BTreeMap, sync::Arc};

use children::Child;
use courier::Courier;
use delivery::{Call, Heard};
use journal::Journal;
use ledger::{Finished, Ledger};
use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, SupervisionEvent};
pub use requests::Outline;
pub(crate) use requests::{Reply, Request};
pub(crate) use resting::{Need, need, refusal_of_newer, stored_view};
use tokio::sync::watch;
use tracing::Instrument;
use upkeep::Upkeep;
use wakeful_protocol::{Error, Generation, Started, ThreadId, WatchId};
use wakeful_storage::Stored;

use crate::{
    Host,
    context::Context,
    subscription::Consumer,
    task::Task,
    watch::{Begin, Draft, Occasion, Step},
};

pub(crate) enum Message {
    Request(Box<Request>),
    Report(Box<Report>),
    /// The call to the host with this serial is back.
    Heard(u64, Box<Heard>),
    /// The host has said whether it could wake the thread for this start.
    Vetted(Box<(Draft, Reply<Started>)>),
    /// This errand to the host is over.
    Returned(tokio::task::Id),
    Ring,
}

/// What a watch actor's look came to.
pub(crate) struct Report {
    pub(crate) watch: WatchId,
    pub(crate) actor: ActorId,
    pub(crate) occasion: Occasion,
    pub(crate) step: Result<Step, Error>,
}

pub(crate) struct Thread(pub(crate) Arc<Context>);

/// The store is read in `post_start`, where a failure reaches the supervisor.
pub(crate) enum Stage {
    Loading(ThreadId, Option<Box<Stored>>),
    Running(Box<State>),
}

pub(crate) struct State {
    cx: Arc<Context>,
    myself: ActorRef<Message>,
    ledger: Ledger,
    finished: Finished,
    journal: Journal,
    /// The only one that callers are told. One that a crash could take back might be given again by a later Stop.
    stored_generation: Generation,
    children: BTreeMap<WatchId, Child>,
    /// The host on its route, which a consumer overrides.
    routed: Option<Arc<dyn Host>>,
    consumer: Option<Arc<Consumer>>,
    courier: Courier,
    call: Option<Call>,
    calls: u64,
    /// Calls to the host beside the delivery: vetting a start, or taking back a wake.
    errands: Vec<Task>,
    upkeep: Upkeep,
}

impl Actor for Thread {
    type Msg = Message;
    type State = (Stage, watch::Receiver<()>);
    type Arguments = (ThreadId, Option<Box<Stored>>);

    async fn pre_start(
        &self,
        _: ActorRef<Message>,
        (id, stored): Self::Arguments,
    ) -> Result<Self::State, ActorProcessingErr> {
        Ok((Stage::Loading(id, stored), self.0.actors.subscribe()))
    }

    async fn post_start(
        &self,
        myself: ActorRef<Message>,
        (stage, _): &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        if let Stage::Loading(id, stored) = stage {
            let stored = match stored.take() {
                Some(stored) => *stored,
                None => self.0.store.load(id).await?,
            };
            let mut state = Box::new(State::recover(&self.0, myself, stored));
            Box::pin(state.carry_on()).await;
            *stage = Stage::Running(state);
        }
        stage.check()
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        (stage, _): &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        self.0.handling("thread");
        if let Stage::Running(state) = stage {
            let span = tracing::debug_span!("thread", thread = %state.ledger.id);
            // Boxed, or every idle actor would carry the largest handler's future.
            Box::pin(state.handle(message).instrument(span)).await;
        }
        stage.check()
    }

    async fn handle_supervisor_evt(
        &self,
        _: ActorRef<Message>,
        event: SupervisionEvent,
        (stage, _): &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        if let (SupervisionEvent::ActorFailed(actor, error), Stage::Running(state)) = (event, &mut *stage) {
            Box::pin(state.restart_crashed(actor.get_id(), error.to_string(), self.0.now())).await;
            Box::pin(state.carry_on()).await;
        }
        stage.check()
    }
}

impl Stage {
    /// Ends the actor after a conflict in the store. The registry then restarts it from there.
    fn check(&self) -> Result<(), ActorProcessingErr> {
        match self {
            Self::Loading(..) => Ok(()),
            Self::Running(state) => Ok(state.journal.check()?),
        }
    }
}

impl State {
    /// Starts from the stored record: the same after a restart, a crash, or a rest with no work.
    fn recover(cx: &Arc<Context>, myself: ActorRef<Message>, stored: Stored) -> Self {
        let (journal, mut ledger) = Journal::open(stored, cx);
        ledger.note_missing_variables(&cx.environments, cx.now());
        let pending: Vec<_> = ledger.pending().map(|(id, _)| id.clone()).collect();
        let mut state = Self {
            cx: cx.clone(),
            myself,
            courier: Courier::resuming(!ledger.outbox.is_empty()),
            upkeep: Upkeep::new(cx, journal.holds(&ledger)),
            routed: delivery::routed(cx, &ledger),
            stored_generation: ledger.header.generation,
            finished: Finished::of(&ledger),
            ledger,
            journal,
            children: BTreeMap::new(),
            consumer: None,
            call: None,
            calls: 0,
            errands: Vec::new(),
        };
        pending.iter().for_each(|id| state.resume(id, Begin::Resume));
        state
    }

    async fn handle(&mut self, message: Message) {
        let now = self.cx.now();
        match message {
            Message::Request(request) => self.serve(*request, now).await,
            Message::Report(report) => self.take_report(*report, now).await,
            Message::Heard(serial, heard) => self.hear(serial, *heard, now).await,
            Message::Vetted(start) => self.start(start.0, start.1, now),
            Message::Returned(task) => self.errands.retain(|errand| errand.id() != task),
            Message::Ring => {}
        }
        self.carry_on().await;
    }

    /// Makes `next` the ledger if, and only if, it is stored.
    async fn commit(&mut self, next: Ledger) -> Result<(), Error> {
        let written = self.journal.write(&next, &self.cx).await;
        if written.is_ok() {
            self.cx.reached("thread, after a commit");
            self.stored_generation = next.header.generation;
            self.adopt(next);
            self.cx.reached("thread, before it acts on a commit");
        }
        self.upkeep.wrote(written.is_ok(), &self.cx);
        written
    }

    /// Makes `next` the ledger at once, for what has happened whether or not the store can say so. The write is
    /// retried until it succeeds.
    async fn insist(&mut self, next: Ledger) -> Result<(), Error> {
        self.adopt(next);
        self.catch_up().await
    }

    /// Stores the ledger, and prunes it in the same write.
    async fn catch_up(&mut self) -> Result<(), Error> {
        let mut next = self.ledger.clone();
        next.prune(&self.finished, &self.cx.timing, &self.cx.limits, self.cx.now());
        self.commit(next).await
    }

    /// Brings the watch actors into line with a new ledger.
    fn adopt(&mut self, next: Ledger) {
        if next.header.route != self.ledger.header.route {
            self.routed = delivery::routed(&self.cx, &next);
        }
        if next != self.ledger {
            self.cx.changes.changed(&next.id);
        }
        self.finished.follow(&self.ledger, &next);
        self.ledger = next;
        self.dismiss_ended();
        self.set_pauses(self.cx.now());
    }
}
