//! The commands that agents watch. Each **run** forks a grandchild and writes both ids to a log, from which
//! [`Processes`] tells who is alive. It only looks, and never sends a signal.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use wakeful_protocol::grpc::v1;

/// How long a process may take to die. A grandchild that nobody kills lives for over 30 s.
const DYING: Duration = Duration::from_secs(5);

/// What the runs of a thread's command do from now on. At first they fail at once.
#[derive(Clone, Copy, Debug)]
pub(super) enum Behaviour {
    Hang,
    Succeed,
}

pub(super) struct Processes {
    folder: PathBuf,
    /// How long a grandchild sleeps. It is in both command lines, which tells them from a stranger with a reused id.
    mark: String,
    log: Mutex<Log>,
}

struct Log {
    file: File,
    /// The start of a line that is still being written.
    unread: String,
    /// The ids not yet seen dead.
    ids: Vec<u32>,
    runs: HashMap<String, u32>,
}

impl Processes {
    pub(super) fn new(folder: PathBuf) -> Result<Self> {
        ensure!(
            Path::new("/proc/self/cmdline").exists(),
            "processes cannot be checked without /proc; run it on Linux"
        );
        let file = File::create_new(folder.join("runs"))?;
        let log = Mutex::new(Log {
            file,
            unread: String::new(),
            ids: Vec::new(),
            runs: HashMap::new(),
        });
        Ok(Self {
            folder,
            mark: format!("30.{:09}", std::process::id()),
            log,
        })
    }

    pub(super) fn command(&self, thread: &str) -> v1::CommandLine {
        let script = format!(
            "sleep {} & echo {thread} $$ $! >> runs; test -e {thread}.{:?} && exit; test -e {thread}.{:?} && wait; exit 1",
            self.mark,
            Behaviour::Succeed,
            Behaviour::Hang,
        );
        v1::CommandLine {
            arguments: vec![script],
            directory: self.folder.display().to_string(),
            ..Default::default()
        }
    }

    pub(super) fn set_behaviour(&self, thread: &str, behaviour: Behaviour) -> Result<()> {
        Ok(fs::write(self.folder.join(format!("{thread}.{behaviour:?}")), "")?)
    }

    /// How often a thread's command has begun to run.
    pub(super) fn runs(&self, thread: &str) -> Result<u32> {
        Ok(self.read()?.runs.get(thread).copied().unwrap_or_default())
    }

    /// The logged processes that are alive. A zombie is not: it has no command line.
    pub(super) fn alive(&self) -> Result<Vec<u32>> {
        let mut log = self.read()?;
        log.ids.retain(|id| {
            let line = fs::read_to_string(format!("/proc/{id}/cmdline"));
            // The line is also empty for a moment during `exec`, when the process still has its program.
            line.is_ok_and(|line| {
                line.contains(&self.mark) || line.is_empty() && fs::read_link(format!("/proc/{id}/exe")).is_ok()
            })
        });
        Ok(log.ids.clone())
    }

    /// Blocks until none is alive.
    pub(super) fn await_none(&self) -> Result<()> {
        let began = Instant::now();
        loop {
            let alive = self.alive()?;
            if alive.is_empty() {
                return Ok(());
            }
            ensure!(
                began.elapsed() < DYING,
                "processes {alive:?} are still alive after {DYING:?}"
            );
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    fn read(&self) -> Result<MutexGuard<'_, Log>> {
        let mut guard = self.log.lock().unwrap();
        let Log {
            file,
            unread,
            ids,
            runs,
        } = &mut *guard;
        file.read_to_string(unread)?;
        let whole = unread.rfind('\n').map_or(0, |end| end + 1);
        for line in unread.drain(..whole).as_str().lines() {
            let (thread, pair) = line.split_once(' ').context("a run logged no ids")?;
            *runs.entry(thread.into()).or_default() += 1;
            ids.extend(pair.split(' ').map(str::parse).collect::<Result<Vec<u32>, _>>()?);
        }
        Ok(guard)
    }
}
