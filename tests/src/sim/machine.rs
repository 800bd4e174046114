//! Long commands and processes that do what a test says. They outlive any runtime, as real ones do.

use std::{
    collections::BTreeMap,
    io,
    sync::{Arc, Mutex, MutexGuard},
};

use wakeful_actors::{BoxFuture, Machine, Mask, ProcessState, Release, RunState, RunStatus};
use wakeful_protocol::{CommandLine, Environment, Error, OutputPart, Timestamp, WatchId};

const TERMINATED: i32 = 15;

/// Clones share what runs.
#[derive(Clone)]
pub struct SimMachine {
    world: Arc<Mutex<World>>,
    clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
}

#[derive(Default)]
struct World {
    runs: BTreeMap<WatchId, Run>,
    /// Every command that has begun, in order.
    begun: Vec<String>,
    processes: BTreeMap<u32, ProcessState>,
}

struct Run {
    command: String,
    state: RunState,
    output: String,
    is_ended: bool,
}

impl SimMachine {
    /// A machine on which nothing runs.
    pub fn new(clock: Arc<dyn Fn() -> Timestamp + Send + Sync>) -> Self {
        Self {
            world: Arc::default(),
            clock,
        }
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// Does something to each run of a command that is still going.
    fn with_running(&self, command: &str, change: impl Fn(&mut Run)) {
        let mut world = self.world();
        let runs = world.runs.values_mut();
        runs.filter(|run| run.command == command && run.state == RunState::Running)
            .for_each(change);
    }

    /// Has a command print this.
    pub fn print(&self, command: &str, text: &str) {
        self.with_running(command, |run| run.output += text);
    }

    /// Has a command exit.
    pub fn exit(&self, command: &str, code: i32) {
        let at = (self.clock)();
        self.with_running(command, |run| run.state = RunState::Exited { code, at });
    }

    /// Takes a command away without a status, as a reboot does.
    pub fn lose(&self, command: &str) {
        self.with_running(command, |run| run.state = RunState::Lost);
    }

    /// Every command that has begun, in order.
    pub fn begun(&self) -> Vec<String> {
        self.world().begun.clone()
    }

    /// The commands that are running now.
    pub fn running(&self) -> Vec<String> {
        let world = self.world();
        let running = world.runs.values().filter(|run| run.state == RunState::Running);
        running.map(|run| run.command.clone()).collect()
    }

    /// How many runs have files.
    pub fn kept(&self) -> usize {
        self.world().runs.len()
    }

    /// Gives an id to a new process.
    pub fn spawn_process(&self, pid: u32) {
        let began = (self.clock)().to_string();
        self.set_process(
            pid,
            ProcessState::Running {
                began,
                name: "make".into(),
            },
        );
    }

    /// Says what has an id.
    pub fn set_process(&self, pid: u32, state: ProcessState) {
        self.world().processes.insert(pid, state);
    }
}

impl Machine for SimMachine {
    fn prepare<'a>(
        &'a self,
        run: &'a WatchId,
        command: &'a CommandLine,
        _: Environment,
    ) -> BoxFuture<'a, Result<Release, Error>> {
        let machine = self.clone();
        let id = run.clone();
        let command = command.to_string();
        let release: Release = Box::new(move || {
            let mut world = machine.world();
            world.begun.push(command.clone());
            let run = Run {
                command,
                state: RunState::Running,
                output: String::new(),
                is_ended: false,
            };
            world.runs.insert(id, run);
        });
        Box::pin(async { Ok(release) })
    }

    fn status<'a>(&'a self, run: &'a WatchId) -> BoxFuture<'a, io::Result<RunStatus>> {
        let world = self.world();
        let found = world.runs.get(run);
        let status = RunStatus {
            state: found.map_or(RunState::Lost, |run| run.state.clone()),
            length: found.map_or(0, |run| run.output.len() as u64),
            log: found
                .filter(|run| run.is_ended)
                .map(|_| format!("/runs/{run}/output.log")),
        };
        Box::pin(async { Ok(status) })
    }

    fn read<'a>(&'a self, run: &'a WatchId, offset: u64, mask: Arc<Mask>) -> BoxFuture<'a, io::Result<OutputPart>> {
        let mut part = OutputPart::default();
        part.next_offset = offset;
        if let Some(run) = self.world().runs.get(run) {
            let rest = run.output.as_bytes().get(offset as usize..).unwrap_or_default();
            part.text = mask.tail(rest, usize::MAX);
            part.next_offset += rest.len() as u64;
            part.is_last = run.is_ended;
        }
        Box::pin(async { Ok(part) })
    }

    fn end<'a>(&'a self, run: &'a WatchId, _: Arc<Mask>) -> BoxFuture<'a, ()> {
        let at = (self.clock)();
        if let Some(run) = self.world().runs.get_mut(run) {
            run.is_ended = true;
            if run.state == RunState::Running {
                run.state = RunState::Killed { signal: TERMINATED, at };
            }
        }
        Box::pin(async {})
    }

    fn remove<'a>(&'a self, run: &'a WatchId) -> BoxFuture<'a, ()> {
        self.world().runs.remove(run);
        Box::pin(async {})
    }

    fn process(&self, pid: u32) -> BoxFuture<'_, ProcessState> {
        let state = self.world().processes.get(&pid).cloned();
        Box::pin(async { state.unwrap_or(ProcessState::Absent) })
    }
}
