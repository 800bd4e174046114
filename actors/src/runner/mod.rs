//! Runs the commands of every thread, a few at a time.
//!
//! A watch sends a [`Run`] when it is due, and gets one [`Ran`]. A run that nobody wants any more is killed at the
//! runner's next message, and a [`Message::Sweep`] says when that has happened.

mod capture;
mod group;
mod process;
mod rota;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::future::BoxFuture;
pub(crate) use process::Processes;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use rota::Rota;
use tokio::sync::{oneshot, watch};
use wakeful_protocol::{CommandLine, ThreadId};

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
    /// Runs a command to its end, or to `limit`. Dropping the future kills it.
    fn launch<'a>(&'a self, command: &'a CommandLine, keep: Keep, limit: Duration) -> BoxFuture<'a, Ran>;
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
}

pub(crate) enum Message {
    Run(Box<Run>),
    Done(u64, Box<Ran>),
    /// Answers once every run that is no longer wanted has been killed.
    Sweep(oneshot::Sender<()>),
}

pub(crate) struct Run {
    pub(crate) thread: ThreadId,
    pub(crate) command: Arc<CommandLine>,
    pub(crate) keep: Keep,
    /// A start or a last look, which goes first and is never paused.
    pub(crate) urgent: bool,
    pub(crate) errand: Errand,
}

pub(crate) struct CommandRunner(pub(crate) Arc<Context>);

pub(crate) struct State {
    waiting: Rota<Box<Run>>,
    running: BTreeMap<u64, (Errand, Task)>,
    serial: u64,
    _alive: watch::Receiver<()>,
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
        let unwanted: Vec<_> = state.running.extract_if(.., |_, (errand, _)| !errand.is_wanted()).collect();
        for (_, (_, task)) in unwanted {
            task.end().await;
        }
        match message {
            Message::Run(run) => state.waiting.push(run.thread.clone(), run.urgent, run),
            Message::Done(serial, ran) => {
                if let Some((errand, _)) = state.running.remove(&serial) {
                    errand.answer(Look::Ran(Arc::from(ran)));
                }
            }
            Message::Sweep(done) => _ = done.send(()),
        }
        while state.running.len() < self.0.limits.commands_at_once as usize
            && let Some(run) = state.waiting.pop()
        {
            // Checked here, as Stop, a loss of access or a new turn may have come while it waited for its slot.
            if run.errand.is_wanted() && (run.urgent || !run.errand.is_paused()) {
                state.launch(*run, &self.0, &myself);
            }
        }
        Ok(())
    }
}

impl State {
    fn launch(&mut self, Run { command, keep, errand, .. }: Run, cx: &Arc<Context>, myself: &ActorRef<Message>) {
        self.serial += 1;
        let (cx, myself, serial, alive) = (cx.clone(), myself.clone(), self.serial, cx.actors.subscribe());
        let task = Task::spawn(async move {
            // So that a shutdown waits for the kill.
            let _alive = alive;
            let ran =
                unless_it_panics(async { cx.launcher.launch(&command, keep, cx.timing.command_timeout).await }).await;
            _ = myself.cast(Message::Done(serial, Box::new(ran.unwrap_or(Ran::NotStarted("the run crashed".into())))));
        });
        self.running.insert(serial, (errand, task));
    }
}
