//! Commands that do what a test says, and take simulated time.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use wakeful_actors::{BoxFuture, CommandOutcome, Launch, Launcher};
use wakeful_protocol::Environment;

/// Each command is known by its text, and succeeds silently until it is told otherwise. Clones share them.
#[derive(Clone, Default)]
pub struct SimCommands(Arc<Mutex<Shell>>);

#[derive(Default)]
struct Shell {
    scripts: BTreeMap<String, (CommandOutcome, Duration)>,
    started: Vec<String>,
    environment: Environment,
    running: usize,
}

struct Running<'a>(&'a SimCommands);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.shell().running -= 1;
    }
}

/// A run that ends by itself.
pub fn exit(code: i32, stdout: &str, stderr: &str) -> CommandOutcome {
    CommandOutcome::Exited {
        code,
        stdout: stdout.into(),
        stderr: stderr.into(),
    }
}

impl SimCommands {
    fn shell(&self) -> MutexGuard<'_, Shell> {
        self.0.lock().unwrap()
    }

    /// Makes a command end this way, at once.
    pub fn set(&self, command: &str, ran: CommandOutcome) {
        self.set_slow(command, ran, Duration::ZERO);
    }

    /// Makes a command end this way, after `time`.
    pub fn set_slow(&self, command: &str, ran: CommandOutcome, time: Duration) {
        self.shell().scripts.insert(command.into(), (ran, time));
    }

    /// The commands started since this was last asked.
    pub fn take_started(&self) -> Vec<String> {
        std::mem::take(&mut self.shell().started)
    }

    /// The environment of the latest run.
    pub fn environment(&self) -> Environment {
        self.shell().environment.clone()
    }

    /// How many are running now.
    pub fn running(&self) -> usize {
        self.shell().running
    }
}

impl Launcher for SimCommands {
    fn launch<'a>(
        &'a self,
        Launch {
            command,
            environment,
            limit,
            ..
        }: Launch<'a>,
    ) -> BoxFuture<'a, CommandOutcome> {
        let mut shell = self.shell();
        let (ran, time) = shell
            .scripts
            .get(&command.to_string())
            .cloned()
            .unwrap_or((exit(0, "", ""), Duration::ZERO));
        shell.started.push(command.to_string());
        shell.environment = environment;
        shell.running += 1;
        let running = Running(self);
        Box::pin(async move {
            let _running = running;
            tokio::time::sleep(time.min(limit)).await;
            if time > limit {
                CommandOutcome::TimedOut(String::new())
            } else {
                ran
            }
        })
    }
}
