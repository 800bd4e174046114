//! Ends all that is left of a long command: first by asking, and then by force. It blocks, for about 2 s at most.
//!
//! Tools such as `timeout` leave the process group. Those are found through their parents, or by the run's mark in their
//! environment. One that has both a session of its own and no parent in the run is a daemon, and is left alone.

use std::{
    io,
    thread::sleep,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use wakeful_rules::source::MARK_VARIABLE;

use super::{
    folder::{COPIER, RUNNER, RunFolder},
    table,
};

const GRACE: Duration = Duration::from_millis(1500);
/// How long kills, and the copier's last writes, may take.
const PATIENCE: Duration = Duration::from_millis(500);
const LOOK_EVERY: Duration = Duration::from_millis(20);

struct Members {
    /// Known only if its runner was alive, since the id may otherwise have been reused.
    group: Option<Pid>,
    session: i32,
    mark: String,
    /// Those that were found before, by when they began. A parent's end must not hide them.
    known: Vec<(Pid, String)>,
}

impl Members {
    /// Those that are alive now.
    fn find(&mut self) -> io::Result<Vec<Pid>> {
        let mut others = table::all()?;
        others.retain(|process| !process.is_zombie);
        let is_member = |process: &mut table::Process| {
            self.known.contains(&(process.id, process.began.clone()))
                || self.group.is_some_and(|group| process.group == group.as_raw_pid())
                || (process.session == self.session && table::has_variable(process.id, &self.mark))
        };
        let mut members: Vec<_> = others.extract_if(.., is_member).collect();
        let mut next = 0;
        while let Some(parent) = members.get(next).map(|member| member.id.as_raw_pid()) {
            members.extend(others.extract_if(.., |process| process.parent == parent));
            next += 1;
        }
        self.known = members.into_iter().map(|member| (member.id, member.began)).collect();
        Ok(self.known.iter().map(|(id, _)| *id).collect())
    }

    /// Says whether there were any.
    fn signal(&mut self, signal: Signal) -> io::Result<bool> {
        let members = self.find()?;
        for member in &members {
            _ = kill_process(*member, signal);
        }
        Ok(!members.is_empty())
    }
}

fn wait_while(limit: Duration, mut goes_on: impl FnMut() -> io::Result<bool>) -> io::Result<()> {
    let until = Instant::now() + limit;
    while goes_on()? && Instant::now() < until {
        sleep(LOOK_EVERY);
    }
    Ok(())
}

pub(super) fn end(folder: &RunFolder) -> io::Result<()> {
    let Some(ids) = folder.ids()? else { return Ok(()) };
    let mut members = Members {
        group: folder.is_alive(RUNNER)?.then_some(ids.runner),
        session: ids.session,
        mark: format!("{MARK_VARIABLE}={}", folder.mark()),
        known: Vec::new(),
    };
    // The runner is told first, or it would take the command's end for its own, and kill the rest at once.
    if let Some(runner) = members.group {
        _ = kill_process(runner, Signal::TERM);
    }
    if members.signal(Signal::TERM)? {
        wait_while(GRACE, || Ok(!members.find()?.is_empty()))?;
        // A process may fork between being listed and being killed.
        wait_while(PATIENCE, || members.signal(Signal::KILL))?;
    }
    wait_while(PATIENCE, || folder.is_alive(COPIER))?;
    if folder.is_alive(COPIER)? {
        _ = kill_process_group(ids.copier, Signal::KILL);
    }
    Ok(())
}
