//! Real processes, none of which outlives its run or the node.
//!
//! A command joins a process group that a **guard** leads. The guard is a shell that waits on a pipe from the node and
//! kills the group when that closes, as it does even after `kill -9`. Only a process that calls `setsid` escapes.

use std::{io, os::unix::process::ExitStatusExt, process::Stdio};

use futures::future::BoxFuture;
use rustix::process::{Pid, Signal};
use tokio::process::{Child, Command};
use wakeful_protocol::{CommandLine, text};

use super::{Keep, Launcher, Ran, capture::Capture};

const SHELL: &str = "/bin/sh";
/// It ignores what a script sends to its own group when it tidies up.
const GUARD: &str = "trap '' HUP INT QUIT TERM USR1 USR2 TSTP TTIN TTOU; read line; kill -s KILL 0";
/// The node's own secrets, which no command needs.
const WITHHELD: [&str; 2] = ["WAKEFUL_TOKEN", "WAKEFUL_WEBHOOK_SECRET"];

pub(crate) struct Processes;

/// A process group, killed when this is dropped. The guard is reaped only afterwards, so its id cannot be reused.
struct Group {
    id: Pid,
    _guard: Child,
}

impl Group {
    fn new() -> io::Result<Self> {
        let mut guard = Command::new(SHELL);
        guard.args(["-c", GUARD]).env_clear().current_dir("/").process_group(0);
        let guard = guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let id = guard.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(io::ErrorKind::NotFound)?;
        Ok(Self { id, _guard: guard })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        _ = rustix::process::kill_process_group(self.id, Signal::KILL);
    }
}

impl Launcher for Processes {
    fn launch<'a>(&'a self, line: &'a CommandLine, keep: Keep) -> BoxFuture<'a, Ran> {
        Box::pin(async move {
            run(line, keep).await.unwrap_or_else(|cause| {
                Ran::NotStarted(match line.directory.is_dir() {
                    true => format!("{} cannot be run: {cause}", text::excerpt(&line.arguments[0])),
                    false => format!("its directory {} does not exist", line.directory.display()),
                })
            })
        })
    }
}

async fn run(line: &CommandLine, keep: Keep) -> io::Result<Ran> {
    let group = Group::new()?;
    let (mut stdout, out) = Capture::new(keep == Keep::Whole)?;
    let (mut stderr, err) = Capture::new(false)?;
    let err = if keep == Keep::Whole { err } else { out.try_clone()? };
    let mut child = command(line).stdout(out).stderr(err).process_group(group.id.as_raw_pid()).spawn()?;
    let status = tokio::select! {
        biased;
        status = child.wait() => status?,
        () = stdout.overflow() => return Ok(Ran::TooLong),
        () = stderr.overflow() => return Ok(Ran::TooLong),
    };
    drop(group);
    let code = status.code().unwrap_or(128 + status.signal().unwrap_or_default());
    Ok(stdout.finish().zip(stderr.finish()).map_or(Ran::TooLong, |(stdout, stderr)| Ran::Exited {
        code,
        stdout,
        stderr,
    }))
}

fn command(line: &CommandLine) -> Command {
    let (program, arguments) = match &line.arguments[..] {
        [script] => (SHELL, vec!["-c", script]),
        words => (&*words[0], words[1..].iter().map(String::as_str).collect()),
    };
    let mut command = Command::new(program);
    // The command itself may leave the group, and is then still ours to kill.
    command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    command.current_dir(&line.directory).env("PWD", &line.directory).envs(line.path.iter().map(|path| ("PATH", path)));
    for secret in WITHHELD {
        command.env_remove(secret);
    }
    command
}
