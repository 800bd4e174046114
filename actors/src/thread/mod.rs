//! The thread actor: the only writer of its thread's records, and the parent of its watches.
//!
//! Every change is made to a copy of the [`ThreadState`], committed, and only then acted on. Stop comes through the same
//! mailbox as everything else, so whatever arrives after it from before it is refused.

mod children;
mod commits;
mod delivery;
mod host_calls;
mod peers;
mod requests;
mod resting;
mod runs;
mod signals;
mod starts;
mod upkeep;
mod views;
mod writer;

use std::{collections::BTreeMap, sync::Arc};

use children::Child;
use host_calls::{HostCalls, HostReply};
pub(crate) use peers::{Idle, ShardStore, ThreadArgs, ThreadPeers};
use ractor::{Actor, ActorProcessingErr, ActorRef, SupervisionEvent};
pub(crate) use requests::{Reply, Request};
pub(crate) use resting::{Need, need, refusal_of_newer, stored_view};
pub(crate) use signals::Posted;
use starts::PendingStart;
use tokio_util::task::task_tracker::TaskTrackerToken;
use tracing::Instrument;
pub use views::Outline;
use wakeful_protocol::{Access, Delivery, Generation, WatchId};
use wakeful_rules::{
    thread::{DeliveryState, Finished, ThreadState, Upkeep},
    watch::Begin,
};
use wakeful_storage::StoreError;
use writer::ThreadWriter;

use crate::{alarm::Alarm, consumer::Consumer, host::Host, task, task::Sink, watch::Report};

pub(crate) enum Message {
    Request(Box<Request>),
    Report(Box<Report>),
    /// The delivery's call to the host with this serial is back.
    HostReplied(u64, Box<HostReply>),
    /// The host has given the thread's access, which a start asked for when it `was` too little.
    Access {
        was: Option<Access>,
        is: Access,
    },
    /// The host has said that it could wake the thread for this start.
    HostChecked(Box<PendingStart>),
    /// A call to the host beside the delivery is over.
    SideCallEnded(tokio::task::Id),
    Ring,
}

pub(crate) struct ThreadActor(pub(crate) Arc<ThreadPeers>);

/// The store is read in `post_start`, where a failure reaches the supervisor.
pub(crate) enum Stage {
    Loading(Option<Box<ThreadArgs>>),
    Running(Box<Thread>),
}

/// A thread that is running.
pub(crate) struct Thread {
    peers: Arc<ThreadPeers>,
    myself: ActorRef<Message>,
    state: ThreadState,
    finished: Finished,
    writer: ThreadWriter,
    /// The only one that callers are told. One that a crash could take back might be given again by a later Stop.
    stored_generation: Generation,
    children: BTreeMap<WatchId, Child>,
    /// `run` watches that have ended, and whose commands may not have.
    ended_runs: Vec<WatchId>,
    reports: Sink<Report>,
    /// The host on its route, which a consumer overrides.
    routed: Option<Arc<dyn Host>>,
    consumer: Option<Arc<Consumer>>,
    delivery: DeliveryState,
    calls: HostCalls,
    upkeep: Upkeep,
    /// How far the next wake had got when that was last announced.
    announced: Option<Delivery>,
    /// Requests from its shard, which retires the actor only if it has sent no more than this.
    handled: u64,
    on_idle: Sink<Idle>,
    alarm: Alarm,
    _alive: [TaskTrackerToken; 2],
}

impl Actor for ThreadActor {
    type Msg = Message;
    type State = Stage;
    type Arguments = Box<ThreadArgs>;

    async fn pre_start(&self, _: ActorRef<Message>, args: Box<ThreadArgs>) -> Result<Stage, ActorProcessingErr> {
        Ok(Stage::Loading(Some(args)))
    }

    async fn post_start(&self, myself: ActorRef<Message>, stage: &mut Stage) -> Result<(), ActorProcessingErr> {
        if let Stage::Loading(args) = stage {
            let args = args.take().ok_or("a thread is loaded once")?;
            *stage = Stage::Running(Box::pin(Thread::recover(&self.0, myself, args)).await?);
        }
        stage.check()
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        stage: &mut Stage,
    ) -> Result<(), ActorProcessingErr> {
        self.0.env.reached("thread");
        if let Stage::Running(thread) = stage {
            let span = tracing::debug_span!("thread", thread = %thread.state.id);
            // Boxed, or every idle actor would carry the largest handler's future.
            Box::pin(thread.handle(message).instrument(span)).await;
        }
        stage.check()
    }

    async fn handle_supervisor_evt(
        &self,
        _: ActorRef<Message>,
        event: SupervisionEvent,
        stage: &mut Stage,
    ) -> Result<(), ActorProcessingErr> {
        if let (SupervisionEvent::ActorFailed(actor, error), Stage::Running(thread)) = (event, &mut *stage) {
            Box::pin(thread.restart_crashed(actor.get_id(), error.to_string(), self.0.env.now())).await;
            Box::pin(thread.carry_on()).await;
        }
        stage.check()
    }
}

impl Stage {
    /// Ends the actor after a conflict or a lost fence. If the shard is still this node's, it restarts from the store.
    fn check(&self) -> Result<(), ActorProcessingErr> {
        match self {
            Self::Loading(_) => Ok(()),
            Self::Running(thread) => Ok(thread.writer.check()?),
        }
    }
}

impl Thread {
    /// Starts from the stored record: the same after a restart, a crash, or a rest with no work.
    async fn recover(
        peers: &Arc<ThreadPeers>,
        myself: ActorRef<Message>,
        args: Box<ThreadArgs>,
    ) -> Result<Box<Self>, StoreError> {
        let ThreadArgs {
            id,
            stored,
            store,
            on_idle,
            alive,
        } = *args;
        let stored = match stored {
            Some(stored) => stored,
            None => store.records.load(&id).await?,
        };
        let now = peers.env.now();
        let (writer, mut state) = ThreadWriter::open(stored, store, &peers.env);
        state.note_missing_variables(
            |watch, digest| peers.commands.environments.missing(&id, watch, digest),
            now,
        );
        if peers.is_clustered {
            state.leave_machine(now);
        }
        let mut thread = Box::new(Self {
            peers: peers.clone(),
            finished: Finished::of(&state),
            stored_generation: state.generation(),
            children: BTreeMap::new(),
            ended_runs: state.ended_runs().cloned().collect(),
            reports: task::sink(&myself, |report| Message::Report(Box::new(report))),
            routed: peers.routes.host_of(&state),
            consumer: None,
            delivery: DeliveryState::resuming(&state),
            calls: HostCalls::default(),
            upkeep: Upkeep::new(writer.holds(&state), now),
            announced: None,
            handled: 0,
            alarm: Alarm::new(&peers.alarms),
            myself,
            state,
            writer,
            on_idle,
            _alive: alive,
        });
        for id in thread.state.pending_ids() {
            thread.resume(&id, Begin::Resume);
        }
        thread.carry_on().await;
        Ok(thread)
    }

    async fn handle(&mut self, message: Message) {
        let now = self.peers.env.now();
        match message {
            Message::Request(request) => self.serve(*request, now).await,
            Message::Report(report) => self.take_report(*report, now).await,
            Message::HostReplied(serial, reply) => self.take_reply(serial, *reply, now).await,
            Message::Access { was, is } => self.take_access(was, is, now).await,
            Message::HostChecked(start) => self.start(*start, now),
            Message::SideCallEnded(task) => self.calls.forget_side_call(task),
            Message::Ring => {}
        }
        self.carry_on().await;
    }
}
