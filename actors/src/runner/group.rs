//! Sees to it that no process outlives its run, or the node.
//!
//! A command joins a process group that a **guard** leads. The guard is a shell that waits on a pipe from the node and
//! kills the group when that closes, as it does even after `kill -9`. Tools such as `timeout` leave the group; those
//! **strays** are found through their parents, before the parents die.

use std::{
    io::{self, PipeWriter, Write},
    process::{ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal};
use tokio::process::{Child, Command};

use super::SHELL;

/// Kills each process outside `$group` that descends from `$child` or from a member of the group.
const KILL_STRAYS: &str = r#"kill -s KILL $(ps -A -o pid= -o ppid= -o pgid= | awk -v group="$group" -v child="$child" '
    { parent[$1] = $2; of[$1] = $3 }
    END {
        for (pid in parent) if (of[pid] != group)
            for (up = pid; up > 1 && (up in parent); up = parent[up])
                if (up == child || of[up] == group) { print pid; break }
    }')"#;

/// A running command, killed with all that it started when this is dropped.
pub(super) struct Group {
    id: Pid,
    child: Option<Child>,
    /// Reaped only after the kill, so that the group's id cannot have been reused.
    _guard: Child,
    lifeline: PipeWriter,
}

impl Group {
    pub(super) fn spawn(command: &mut Command) -> io::Result<Self> {
        // The guard ignores what a script sends to its own group when it tidies up.
        let script = format!(
            "trap '' HUP INT QUIT TERM USR1 USR2 TSTP TTIN TTOU; group=$$; read child; read _; {KILL_STRAYS}; kill -s KILL 0"
        );
        let (input, lifeline) = io::pipe()?;
        let guard = Command::from(shell(&script)).stdin(input).process_group(0).spawn()?;
        let id = guard.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(io::ErrorKind::NotFound)?;
        let mut group = Self { id, child: None, _guard: guard, lifeline };
        let child = group.child.insert(command.process_group(id.as_raw_pid()).kill_on_drop(true).spawn()?);
        // This fails only if the command has killed the guard already.
        _ = writeln!(group.lifeline, "{}", child.id().unwrap_or_default());
        Ok(group)
    }

    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.as_mut().ok_or(io::ErrorKind::NotFound)?.wait().await
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Only a run that is cut short has parents left to trace. That is rare, and Stop has to wait for it anyway.
        if let Some(child) = self.child.as_ref().and_then(Child::id) {
            _ = shell(KILL_STRAYS)
                .env("group", self.id.as_raw_pid().to_string())
                .env("child", child.to_string())
                .status();
        }
        _ = rustix::process::kill_process_group(self.id, Signal::KILL);
    }
}

fn shell(script: &str) -> std::process::Command {
    let mut shell = std::process::Command::new(SHELL);
    shell.args(["-c", script]).env_clear().current_dir("/");
    shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}
