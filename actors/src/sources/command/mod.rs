//! Runs the commands of every thread, a few at a time.
//!
//! A watch sends a [`Run`] when it is due, and gets one outcome. A run that nobody wants any more is killed at the
//! runner's next message, and [`Commands::sweep`] says when that has happened.

mod capture;
mod environments;
mod feed;
mod group;
mod launcher;
mod process;
mod runner;
mod secrets;

use std::sync::Arc;

pub(crate) use environments::Environments;
pub use feed::feed;
pub(super) use group::SHELL;
pub use launcher::{Launch, Launcher};
pub(crate) use process::Processes;
pub(super) use process::{not_run, prepare};
pub(crate) use runner::Run;
use runner::{CommandRunner, Message};
pub use secrets::Secrets;
use tokio::sync::oneshot;

use crate::{env::Env, service::Service};

pub(crate) struct Commands {
    pub(crate) environments: Arc<Environments>,
    launcher: Arc<dyn Launcher>,
    runner: Service<Message>,
}

impl Commands {
    pub(crate) fn start(env: &Arc<Env>, launcher: Arc<dyn Launcher>, environments: Environments) -> Self {
        let environments = Arc::new(environments);
        let runner = CommandRunner {
            env: env.clone(),
            launcher: launcher.clone(),
            environments: environments.clone(),
        };
        Self {
            environments,
            launcher,
            runner: Service::start(env, runner),
        }
    }

    pub(crate) fn run(&self, run: Run) {
        self.runner.send(Message::Run(Box::new(run)));
    }

    /// Kills every command whose watch has been dismissed. The receiver is ready once that is done.
    pub(crate) fn sweep(&self) -> oneshot::Receiver<()> {
        let (done, swept) = oneshot::channel();
        self.runner.send(Message::Sweep(done));
        swept
    }

    /// Waits for the kills that the runner's own end set off.
    pub(crate) async fn finish_kills(&self) {
        self.launcher.finish_kills().await;
    }
}
