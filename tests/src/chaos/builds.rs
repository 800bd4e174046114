//! The long commands and the processes that are watched. Each belongs to one watch, and bears its number.

use std::{
    io,
    sync::{Arc, Mutex},
};

use fastrand::Rng;
use wakeful_actors::{BoxFuture, Machine, Mask, ProcessState, Release, RunStatus};
use wakeful_protocol::{CommandLine, Environment, Error, OutputPart, WatchId};

use super::{faults::Life, history::Fact};
use crate::sim::{SECOND, SimMachine};

const FIRST_PID: u32 = 1000;
/// Looks come twice a second, so each fails this much less often than a write.
const FAILURES_OF_A_LOOK: f64 = 0.05;

#[derive(Clone)]
pub(super) struct Builds {
    machine: SimMachine,
    /// The processes whose watches are known to have seen them.
    seen: Arc<Mutex<Vec<usize>>>,
}

pub(super) fn command(thread: usize, number: usize) -> CommandLine {
    CommandLine::new(["build".into(), thread.to_string(), number.to_string()], "/")
}

fn thread_and_number(command: &str) -> (usize, usize) {
    let numbers: Vec<_> = command.split(' ').filter_map(|word| word.parse().ok()).collect();
    (numbers[0], numbers[1])
}

fn pid(number: usize) -> u32 {
    FIRST_PID + number as u32
}

impl Builds {
    pub(super) fn new(machine: SimMachine) -> Self {
        let seen = Arc::default();
        Self { machine, seen }
    }

    /// Gives its id.
    pub(super) fn spawn_process(&self, number: usize) -> u32 {
        self.machine.spawn_process(pid(number));
        pid(number)
    }

    pub(super) fn process_was_seen(&self, number: usize) {
        self.seen.lock().unwrap().push(number);
    }

    pub(super) fn end_a_process(&self, rng: &mut Rng) -> Option<Fact> {
        let number = self.seen.lock().unwrap().pop()?;
        let stranger = ProcessState::Running {
            began: "later".into(),
            name: "stranger".into(),
        };
        let state = rng.choice([ProcessState::Absent, ProcessState::Zombie, stranger])?;
        self.machine.set_process(pid(number), state);
        Some(Fact::ProcessEnded(number))
    }

    pub(super) fn end_a_build(&self, rng: &mut Rng) -> Option<Fact> {
        let command = rng.choice(self.machine.running())?;
        let (_, number) = thread_and_number(&command);
        let code = rng.choice([None, Some(0), Some(0), Some(1), Some(2)])?;
        self.machine.print(&command, "the last line\n");
        match code {
            Some(code) => self.machine.exit(&command, code),
            None => self.machine.lose(&command),
        }
        Some(Fact::BuildEnded { number, code })
    }

    /// How many of a thread's watches from before `number` have a command running.
    pub(super) fn running(&self, thread: usize, number: usize) -> usize {
        let running = self.machine.running();
        let owners = running.iter().map(|command| thread_and_number(command));
        owners
            .filter(|(owner, watch)| *owner == thread && *watch < number)
            .count()
    }

    /// The machine as one life of the node meets it.
    pub(super) fn seam(&self, life: &Arc<Life>) -> Arc<dyn Machine> {
        Arc::new(Seam(self.machine.clone(), life.clone()))
    }
}

struct Seam(SimMachine, Arc<Life>);

impl Seam {
    fn fails(&self) -> bool {
        let faults = &self.1.faults;
        faults
            .one_of(
                "machine",
                faults.plan.store * FAILURES_OF_A_LOOK,
                &["too many open files"],
            )
            .is_some()
    }
}

impl Machine for Seam {
    fn prepare<'a>(
        &'a self,
        run: &'a WatchId,
        command: &'a CommandLine,
        environment: Environment,
    ) -> BoxFuture<'a, Result<Release, Error>> {
        Box::pin(async move {
            self.1.may_crash("before a long command is made ready").await;
            self.1.faults.dawdle("machine", SECOND).await;
            let release = self.0.prepare(run, command, environment).await?;
            let (thread, number) = thread_and_number(&command.to_string());
            let life = self.1.clone();
            let noted: Release = Box::new(move || {
                if !life.is_dead() {
                    life.faults.history.note(Fact::Launched { thread, number });
                    release();
                }
            });
            Ok(noted)
        })
    }

    fn status<'a>(&'a self, run: &'a WatchId) -> BoxFuture<'a, io::Result<RunStatus>> {
        Box::pin(async move {
            self.1.alive().await;
            if self.fails() {
                return Err(io::Error::other("too many open files"));
            }
            self.0.status(run).await
        })
    }

    fn read<'a>(&'a self, run: &'a WatchId, offset: u64, mask: Arc<Mask>) -> BoxFuture<'a, io::Result<OutputPart>> {
        self.0.read(run, offset, mask)
    }

    fn end<'a>(&'a self, run: &'a WatchId, mask: Arc<Mask>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            self.1.faults.dawdle("machine", 2 * SECOND).await;
            self.1.may_crash("before a long command is ended").await;
            self.0.end(run, mask).await;
        })
    }

    fn remove<'a>(&'a self, run: &'a WatchId) -> BoxFuture<'a, ()> {
        self.0.remove(run)
    }

    fn process(&self, pid: u32) -> BoxFuture<'_, ProcessState> {
        Box::pin(async move {
            self.1.alive().await;
            if self.fails() {
                return ProcessState::Unreadable("too many open files".into());
            }
            self.0.process(pid).await
        })
    }
}
