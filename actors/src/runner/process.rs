//! Runs a real command in a [`Group`] of its own, and captures what it prints.

use std::{io, os::unix::process::ExitStatusExt, process::Stdio, time::Duration};

use futures::future::BoxFuture;
use tokio::process::Command;
use wakeful_protocol::{CommandLine, text};

use super::{Keep, Launcher, Ran, SHELL, capture::Capture, group::Group};

/// The node's own secrets, which no command needs.
const WITHHELD: [&str; 2] = ["WAKEFUL_TOKEN", "WAKEFUL_WEBHOOK_SECRET"];

pub(crate) struct Processes;

impl Launcher for Processes {
    fn launch<'a>(&'a self, line: &'a CommandLine, keep: Keep, limit: Duration) -> BoxFuture<'a, Ran> {
        Box::pin(async move {
            run(line, keep, limit).await.unwrap_or_else(|cause| {
                Ran::NotStarted(match line.directory.is_dir() {
                    true => format!("{} cannot be run: {cause}", text::excerpt(&line.arguments[0])),
                    false => format!("its directory {} does not exist", line.directory.display()),
                })
            })
        })
    }
}

async fn run(line: &CommandLine, keep: Keep, limit: Duration) -> io::Result<Ran> {
    let (mut stdout, out) = Capture::new(keep == Keep::Whole)?;
    let (mut stderr, err) = Capture::new(false)?;
    let err = if keep == Keep::Whole { err } else { out.try_clone()? };
    let mut group = Group::spawn(command(line).stdout(out).stderr(err))?;
    let status = tokio::select! {
        biased;
        status = tokio::time::timeout(limit, group.wait()) => status,
        () = stdout.overflow() => return Ok(Ran::TooLong),
        () = stderr.overflow() => return Ok(Ran::TooLong),
    };
    drop(group);
    let Ok(status) = status else {
        return Ok(Ran::TimedOut(if keep == Keep::Whole { stderr } else { stdout }.finish().unwrap_or_default()));
    };
    let status = status?;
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
    command.args(arguments).stdin(Stdio::null());
    command.current_dir(&line.directory).env("PWD", &line.directory).envs(line.path.iter().map(|path| ("PATH", path)));
    for secret in WITHHELD {
        command.env_remove(secret);
    }
    command
}
