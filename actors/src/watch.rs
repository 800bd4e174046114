//! The actor that drives one watch of any kind: it hands its [`Poller`] each input, and carries out the action.

use std::sync::Arc;

use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef};
use tokio_util::task::task_tracker::TaskTrackerToken;
use wakeful_protocol::{Error, ThreadId, WatchId};
use wakeful_rules::{
    source::{LookReason, Request},
    watch::{PollAction, PollContext, PollInput, Poller, Step},
};

use crate::{
    alarm::{Alarm, Alarms},
    env::Env,
    sources::{Commands, ForgeReader, Forges, Looked, PendingLook, Run, Runs, WatchControl},
    task,
    task::{Sink, Task},
};

pub(crate) enum Message {
    Input(PollInput),
    Looked(Looked),
}

/// What a watch's look came to. Its thread answers with [`PollInput::Stored`] or [`PollInput::NotStored`].
pub(crate) struct Report {
    pub(crate) watch: WatchId,
    pub(crate) actor: ActorId,
    pub(crate) reason: LookReason,
    pub(crate) step: Result<Step, Error>,
}

/// Whom every watch actor works with.
pub(crate) struct WatchPeers {
    pub(crate) env: Arc<Env>,
    pub(crate) alarms: Arc<Alarms>,
    pub(crate) forges: Arc<Forges>,
    pub(crate) commands: Arc<Commands>,
    pub(crate) runs: Arc<Runs>,
}

/// What one watch actor is given by its thread.
pub(crate) struct WatchArgs {
    pub(crate) thread: ThreadId,
    pub(crate) id: WatchId,
    pub(crate) poller: Poller,
    pub(crate) control: Arc<WatchControl>,
    pub(crate) reports: Sink<Report>,
    pub(crate) _alive: TaskTrackerToken,
}

pub(crate) struct WatchActor(pub(crate) Arc<WatchPeers>);

pub(crate) struct State {
    peers: Arc<WatchPeers>,
    alarm: Alarm,
    /// Set by its first read.
    forge: Option<ForgeReader>,
    /// An inquiry, or a look that has no shared actor.
    task: Option<Task>,
    args: WatchArgs,
}

impl Actor for WatchActor {
    type Msg = Message;
    // Both are boxed, since ractor's futures hold several copies of each.
    type State = Box<State>;
    type Arguments = Box<WatchArgs>;

    async fn pre_start(&self, _: ActorRef<Message>, args: Box<WatchArgs>) -> Result<Box<State>, ActorProcessingErr> {
        Ok(Box::new(State {
            peers: self.0.clone(),
            alarm: Alarm::new(&self.0.alarms),
            forge: None,
            task: None,
            args: *args,
        }))
    }

    async fn post_start(&self, myself: ActorRef<Message>, state: &mut Box<State>) -> Result<(), ActorProcessingErr> {
        state.drive(PollInput::Begin, &myself);
        Ok(())
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut Box<State>,
    ) -> Result<(), ActorProcessingErr> {
        self.0.env.reached("watch");
        match message {
            Message::Input(input) => state.drive(input, &myself),
            Message::Looked(looked) => state.take_look(looked, &myself),
        }
        Ok(())
    }
}

impl State {
    fn take_look(&mut self, Looked { serial, look }: Looked, myself: &ActorRef<Message>) {
        if !self.args.control.wants(serial) {
            return;
        }
        if let (Some(forge), Some(look)) = (&self.forge, &look) {
            forge.note(look);
        }
        tracing::debug!(thread = %self.args.thread, watch = %self.args.id, lost = look.is_none(), "looked");
        self.drive(look.map_or(PollInput::LookLost, PollInput::Looked), myself);
    }

    fn drive(&mut self, input: PollInput, myself: &ActorRef<Message>) {
        let action = self.poll(input);
        if !self.args.poller.is_looking() {
            self.args.control.supersede();
        }
        if !self.args.poller.is_looking() && !self.args.poller.is_inquiring() {
            self.task = None;
        }
        if let Some(action) = action {
            self.act(action, myself);
        }
        self.alarm
            .send_at(self.args.poller.ring_at(), myself, Message::Input(PollInput::Ring));
    }

    fn poll(&mut self, input: PollInput) -> Option<PollAction> {
        let env = &self.peers.env;
        let mut context = PollContext {
            now: env.now(),
            origin: env.origin,
            uptime: env.uptime(),
            timing: &env.timing,
            limits: &env.limits,
            random: &|| env.random(),
            is_paused: self.args.control.is_paused(),
            stats: &mut self.args.control.stats.lock(),
        };
        self.args.poller.handle(input, &mut context)
    }

    fn act(&mut self, action: PollAction, myself: &ActorRef<Message>) {
        let WatchArgs {
            thread,
            id,
            control,
            reports,
            ..
        } = &self.args;
        let pending_look = || PendingLook::new(task::sink(myself, Message::Looked), control);
        match action {
            PollAction::Read(order) => {
                let target = &order.interest.target;
                let choose = || self.peers.forges.reader_for(thread, target);
                let forge = self.forge.get_or_insert_with(|| ForgeReader::new(choose(), target));
                forge.follow(target, choose);
                forge.ask(order, pending_look());
            }
            PollAction::Run { job, urgent } => {
                let run = Run {
                    thread: thread.clone(),
                    watch: id.clone(),
                    job,
                    urgent,
                    look: pending_look(),
                };
                self.peers.commands.run(run);
            }
            PollAction::Follow(order, gathering) => {
                self.task = Some(self.peers.runs.follow(thread, id, order, gathering, pending_look()));
            }
            PollAction::Probe { query, urgent } => {
                self.task = Some(self.peers.runs.probe(query, urgent, pending_look()));
            }
            PollAction::Inquire { inquiry, patience } => {
                let answer = task::sink(myself, |it| Message::Input(PollInput::Explained(Box::new(it))));
                let explanation = self.forge.as_ref().map(|forge| forge.explain(inquiry, patience));
                self.task = explanation.map(|explanation| task::spawn(async move { answer(explanation.await) }));
            }
            PollAction::Report { reason, step } => {
                reports(Report {
                    watch: id.clone(),
                    actor: myself.get_id(),
                    reason,
                    step,
                });
            }
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.args.control.revoke();
        match (self.args.poller.watch().request(), &self.forge) {
            (Request::Read(interest), Some(forge)) => forge.forget(interest.target),
            (Request::Run(_), _) => drop(self.peers.commands.sweep()),
            // Its thread ends a long command, since that outlives any actor.
            (Request::Read(_) | Request::Follow(_) | Request::Probe(_) | Request::Await(_) | Request::Clock(_), _) => {}
        }
    }
}
