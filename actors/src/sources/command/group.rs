//! Sees to it that no process outlives its run, or the node.
//!
//! A command joins a process group that a **guard** leads. The guard is a shell, `guard.sh`, that waits on a pipe from
//! the node and does the killing when that closes, as it does even after `kill -9`. Tools such as `timeout` leave the
//! group. Those are found through their parents, or by a **mark** in their environment once their parents have gone.

use std::{
    io,
    io::{PipeWriter, Write},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal};
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStdin, Command},
    time::timeout,
};
use wakeful_rules::source::MARK_VARIABLE;

pub(in crate::sources) const SHELL: &str = "/bin/sh";
/// How long a guard gets, before its group is killed without it.
pub(super) const KILL_PATIENCE: Duration = Duration::from_secs(5);

/// A guard and its command. Dropping this sets off the kills, and [`Group::kill`] also waits for them.
pub(super) struct Group {
    id: Pid,
    /// Reaped only after the kills, so that the group's id cannot have been reused.
    guard: Child,
    lifeline: Option<PipeWriter>,
    mark: String,
    child: Option<Child>,
    is_led_by_child: bool,
}

impl Drop for Group {
    fn drop(&mut self) {
        // A child has an id only until it is reaped, so that id is still its own.
        let leader = self.child.as_ref().filter(|_| self.is_led_by_child).and_then(pid);
        if let Some(leader) = leader {
            _ = rustix::process::kill_process_group(leader, Signal::KILL);
            self.tell_guard("exited");
        }
    }
}

fn pid(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.cast_signed())
}

impl Group {
    pub(super) fn new() -> io::Result<Self> {
        let mark = format!("{:08x}{:016x}", std::process::id(), fastrand::u64(..));
        let (input, lifeline) = io::pipe()?;
        let mut shell = Command::new(SHELL);
        shell
            .args(["-c", include_str!("guard.sh"), "wakeful-guard", &mark])
            .env_clear()
            .current_dir("/");
        let guard = shell
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let id = pid(&guard).ok_or(io::ErrorKind::NotFound)?;
        Ok(Self {
            id,
            guard,
            lifeline: Some(lifeline),
            mark,
            child: None,
            is_led_by_child: false,
        })
    }

    pub(super) fn mark(&self) -> &str {
        &self.mark
    }

    /// Gives the command's standard input, if that is piped.
    pub(super) fn spawn(&mut self, command: &mut Command) -> io::Result<Option<ChildStdin>> {
        self.adopt(command.process_group(self.id.as_raw_pid()))
    }

    /// The same, but the command leads a group of its own, which can be killed at once without killing the guard.
    pub(super) fn spawn_as_leader(&mut self, command: &mut Command) -> io::Result<Option<ChildStdin>> {
        self.is_led_by_child = true;
        self.adopt(command.process_group(0))
    }

    fn adopt(&mut self, command: &mut Command) -> io::Result<Option<ChildStdin>> {
        let mut child = command.env(MARK_VARIABLE, &self.mark).spawn()?;
        self.tell_guard(&child.id().unwrap_or_default().to_string());
        let stdin = child.stdin.take();
        self.child = Some(child);
        Ok(stdin)
    }

    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.child.as_mut().ok_or(io::ErrorKind::NotFound)?.wait().await?;
        self.tell_guard("exited");
        Ok(status)
    }

    /// Sets off the kills, without waiting for them.
    pub(super) fn release(&mut self) {
        self.lifeline = None;
    }

    /// Returns once everything has been killed.
    pub(super) async fn kill(&mut self) {
        self.release();
        // The guard prints nothing, so this read ends with it.
        if let Some(output) = &mut self.guard.stdout {
            _ = timeout(KILL_PATIENCE, output.read_u8()).await;
        }
        // The command may have stopped or killed its guard.
        _ = rustix::process::kill_process_group(self.id, Signal::KILL);
        if let Some(child) = &mut self.child {
            _ = child.start_kill();
        }
    }

    /// Ends only the guard, so that what the command left running lives on.
    pub(super) async fn spare(mut self) {
        _ = self.guard.kill().await;
    }

    fn tell_guard(&mut self, line: &str) {
        if let Some(lifeline) = &mut self.lifeline {
            // Two short lines cannot fill a pipe, and this fails only if the guard is dead.
            _ = writeln!(lifeline, "{line}");
        }
    }
}
