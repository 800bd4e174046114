//! Runs the commands of every thread, a few at a time.
//!
//! A watch sends a [`Run`] when it is due, and gets one [`Ran`]. A run that nobody wants any more is killed at the
//! runner's next message, and a [`Message::Sweep`] says when that has happened.

mod capture;
mod digest;
mod environments;
mod group;
mod mask;
mod process;
mod rota;
mod secrets;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

pub(crate) use digest::Digest;
pub(crate) use environments::Environments;
use futures::future::BoxFuture;
use group::KILL_PATIENCE;
pub use mask::Mask;
pub(crate) use process::Processes;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use rota::Rota;
pub use secrets::Secrets;
use tokio::{
    sync::{oneshot, watch},
    time::timeout,
};
use wakeful_protocol::{CommandLine, Environment, ThreadId, WatchId};

use crate::{
    context::Context,
    task::{Task, unless_it_panics},
    watch::{Errand, Look},
};

const SHELL: &str = "/bin/sh";

/// The most of a command's standard output that is compared.
pub(crate) const MAX_OUTPUT_BYTES: usize = 4096;

/// Starts commands. Internal: a seam for simulation.
pub trait Launcher: Send + Sync + 'static {
    /// Runs a command to its end, or to its limit. Dropping the future sets off its kill, and does not block.
    fn launch<'a>(&'a self, launch: Launch<'a>) -> BoxFuture<'a, Ran>;

    /// Waits, for a limited time, until the runs that were dropped have been killed.
    fn finish_kills(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// One run of a command. Internal.
pub struct Launch<'a> {
    /// What to run, and where.
    pub command: &'a CommandLine,
    /// All its variables, but for its own `PATH`.
    pub environment: Environment,
    /// What to hide in its output.
    pub mask: Mask,
    /// What to keep of its output.
    pub keep: Keep,
    /// How long it may take.
    pub limit: Duration,
}

/// What to keep of a command's output. Internal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// The end of both streams together, given as `stdout`.
    Tail,
    /// All of standard output, and the end of standard error.
    Whole,
}

/// How a run ended. Internal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ran {
    /// By itself.
    Exited {
        /// Its exit status, or 128 more than the signal that killed it.
        code: i32,
        /// Its standard output.
        stdout: String,
        /// Its standard error.
        stderr: String,
    },
    /// It was killed for printing more than could be kept whole.
    TooLong,
    /// It was killed at its time limit, having printed this last: on standard error, if that is kept apart.
    TimedOut(String),
    /// It could not be started, for this reason.
    NotStarted(String),
    /// There is no result yet, for this reason, which is no failure of the command's.
    Delayed(String),
}

impl Ran {
    pub(crate) fn delay(&self) -> Option<&str> {
        match self {
            Self::Delayed(reason) => Some(reason),
            _ => None,
        }
    }
}

pub(crate) enum Message {
    Run(Box<Run>),
    Done(u64, Box<Ran>),
    /// Answers once every run that is no longer wanted has been killed.
    Sweep(oneshot::Sender<()>),
}

/// What a watch runs each time.
pub(crate) struct Job {
    pub(crate) command: Arc<CommandLine>,
    /// Its starter's environment, if the start carried one.
    pub(crate) digest: Option<Arc<Digest>>,
    pub(crate) keep: Keep,
}

pub(crate) struct Run {
    pub(crate) thread: ThreadId,
    pub(crate) watch: WatchId,
    pub(crate) job: Job,
    /// A start or a last look, which goes first and is never paused.
    pub(crate) urgent: bool,
    pub(crate) errand: Errand,
}

pub(crate) struct CommandRunner(pub(crate) Arc<Context>);

pub(crate) struct State {
    waiting: Rota<Box<Run>>,
    running: BTreeMap<u64, Slot>,
    serial: u64,
    _alive: watch::Receiver<()>,
}

/// A run under way.
struct Slot {
    thread: ThreadId,
    errand: Errand,
    urgent: bool,
    task: Task,
}

impl Actor for CommandRunner {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Message>, (): ()) -> Result<State, ActorProcessingErr> {
        Ok(State { waiting: Rota::default(), running: BTreeMap::new(), serial: 0, _alive: self.0.actors.subscribe() })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        self.0.handling("runner");
        state.kill_unwanted(&self.0).await;
        match message {
            Message::Run(run) => state.waiting.push(run.thread.clone(), run.urgent, run),
            Message::Done(serial, ran) => {
                if let Some(slot) = state.running.remove(&serial) {
                    slot.errand.answer(Look::Ran(Arc::from(ran)));
                }
            }
            Message::Sweep(done) => _ = done.send(()),
        }
        while let Some(run) = state.next_run(self.0.limits.commands_at_once as usize) {
            // Checked here, as Stop, a loss of access or a new turn may have come while it waited for its slot.
            if run.errand.is_wanted() && (run.urgent || !run.errand.is_paused()) {
                state.launch(*run, &self.0, &myself);
            }
        }
        Ok(())
    }
}

impl State {
    async fn kill_unwanted(&mut self, cx: &Context) {
        let unwanted: Vec<_> = self.running.extract_if(.., |_, slot| !slot.errand.is_wanted()).collect();
        for (_, slot) in unwanted {
            // A task cannot end while it is starting a program, which a dead mount can hold up for ever.
            _ = timeout(KILL_PATIENCE, slot.task.end()).await;
        }
        cx.launcher.finish_kills().await;
    }

    /// Takes the next run that has a slot. The last of several is kept for a thread's only urgent run, so that one
    /// thread's hanging starts do not hold up another's.
    fn next_run(&mut self, slots: usize) -> Option<Box<Run>> {
        let has_urgent = |thread: &ThreadId| self.running.values().any(|slot| slot.urgent && slot.thread == *thread);
        if self.running.len() >= slots {
            None
        } else if slots > 1 && self.running.len() == slots - 1 {
            self.waiting.pop_urgent(|thread| !has_urgent(thread))
        } else {
            self.waiting.pop()
        }
    }

    fn launch(
        &mut self,
        Run { thread, watch, job, urgent, errand }: Run,
        cx: &Arc<Context>,
        myself: &ActorRef<Message>,
    ) {
        self.serial += 1;
        let (cx, myself, serial, alive) = (cx.clone(), myself.clone(), self.serial, cx.actors.subscribe());
        let owner = thread.clone();
        let task = Task::spawn(async move {
            // So that a shutdown waits for the run to be dropped.
            let _alive = alive;
            let ran = unless_it_panics(job.run(&thread, &watch, &cx)).await;
            _ = myself.cast(Message::Done(serial, Box::new(ran.unwrap_or(Ran::NotStarted("the run crashed".into())))));
        });
        self.running.insert(serial, Slot { thread: owner, errand, urgent, task });
    }
}

impl Job {
    async fn run(&self, thread: &ThreadId, watch: &WatchId, cx: &Context) -> Ran {
        let (environment, mask) = cx.environments.for_run(thread, watch, self.digest.as_deref());
        let limit = cx.timing.command_timeout;
        cx.launcher.launch(Launch { command: &self.command, environment, mask, keep: self.keep, limit }).await
    }
}
