//! The actor that gives each run a slot, and kills those that are no longer wanted.

use std::{collections::BTreeMap, sync::Arc};

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::{sync::oneshot, time::timeout};
use tokio_util::task::task_tracker::TaskTrackerToken;
use wakeful_protocol::{ThreadId, WatchId};
use wakeful_rules::{
    commands::{FairQueue, Occupant},
    reads::Waiter,
    source::{CommandOutcome, Job, Look},
};

use super::{Environments, Launch, Launcher, group::KILL_PATIENCE};
use crate::{
    env::Env,
    sources::PendingLook,
    task,
    task::{Task, unless_it_panics},
};

pub(super) enum Message {
    Run(Box<Run>),
    Done(u64, Box<CommandOutcome>),
    /// Answers once every run that is no longer wanted has been killed.
    Sweep(oneshot::Sender<()>),
}

pub(crate) struct Run {
    pub(crate) thread: ThreadId,
    pub(crate) watch: WatchId,
    pub(crate) job: Job,
    /// A start or a last look, which goes first and is never paused.
    pub(crate) urgent: bool,
    pub(crate) look: PendingLook,
}

#[derive(Clone)]
pub(super) struct CommandRunner {
    pub(super) env: Arc<Env>,
    pub(super) launcher: Arc<dyn Launcher>,
    pub(super) environments: Arc<Environments>,
}

pub(super) struct State {
    waiting: FairQueue<Box<Run>>,
    running: BTreeMap<u64, Running>,
    serial: u64,
    _alive: TaskTrackerToken,
}

struct Running {
    occupant: Occupant,
    look: PendingLook,
    task: Task,
}

impl Actor for CommandRunner {
    type Msg = Message;
    type State = State;
    type Arguments = TaskTrackerToken;

    async fn pre_start(&self, _: ActorRef<Message>, alive: TaskTrackerToken) -> Result<State, ActorProcessingErr> {
        Ok(State {
            waiting: FairQueue::default(),
            running: BTreeMap::new(),
            serial: 0,
            _alive: alive,
        })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        self.env.reached("runner");
        self.kill_unwanted(state).await;
        match message {
            Message::Run(run) => state.waiting.push(run.thread.clone(), run.urgent, run),
            Message::Done(serial, outcome) => {
                if let Some(running) = state.running.remove(&serial) {
                    running.look.answer(Look::Ran(Arc::from(outcome)));
                }
            }
            Message::Sweep(done) => _ = done.send(()),
        }
        self.fill_slots(state, &myself);
        Ok(())
    }
}

impl CommandRunner {
    async fn kill_unwanted(&self, state: &mut State) {
        let unwanted: Vec<_> = state
            .running
            .extract_if(.., |_, running| !running.look.is_wanted())
            .collect();
        for (_, running) in unwanted {
            // A task cannot end while it is starting a program, which a dead mount can hold up for ever.
            _ = timeout(KILL_PATIENCE, task::end(running.task)).await;
        }
        self.launcher.finish_kills().await;
    }

    fn fill_slots(&self, state: &mut State, myself: &ActorRef<Message>) {
        let slots = self.env.limits.commands_at_once as usize;
        loop {
            let occupants: Vec<_> = state.running.values().map(|running| &running.occupant).collect();
            let Some(run) = state.waiting.pop(&occupants, slots) else {
                return;
            };
            // Checked here, as Stop, a loss of access or a new turn may have come while it waited for its slot.
            if run.look.is_wanted() && (run.urgent || !run.look.is_paused()) {
                state.serial += 1;
                state
                    .running
                    .insert(state.serial, self.launch(*run, state.serial, myself.clone()));
            }
        }
    }

    fn launch(&self, run: Run, serial: u64, myself: ActorRef<Message>) -> Running {
        let Run {
            thread,
            watch,
            job,
            urgent,
            look,
        } = run;
        let occupant = Occupant {
            thread: thread.clone(),
            urgent,
        };
        let runner = self.clone();
        // Tracked, so that a shutdown waits for the run to be dropped.
        let task = task::spawn(self.env.actors.track_future(async move {
            let outcome = unless_it_panics(runner.run(&thread, &watch, &job)).await;
            let outcome = outcome.unwrap_or_else(|| CommandOutcome::NotStarted("the run crashed".into()));
            _ = myself.cast(Message::Done(serial, Box::new(outcome)));
        }));
        Running { occupant, look, task }
    }

    async fn run(&self, thread: &ThreadId, watch: &WatchId, job: &Job) -> CommandOutcome {
        let (environment, mask) = self.environments.for_run(thread, watch, job.digest.as_deref());
        let limit = self.env.timing.command_timeout;
        self.launcher
            .launch(Launch {
                command: &job.command,
                environment,
                mask,
                capture: job.capture,
                limit,
            })
            .await
    }
}
