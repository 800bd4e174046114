//! Runs a real command in a [`Group`] of its own, and captures what it prints.

use std::{
    io,
    os::unix::process::ExitStatusExt,
    process::{ExitStatus, Stdio},
};

use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use rustix::io::Errno;
use tokio::process::Command;
use wakeful_protocol::{CommandLine, Environment, text};
use wakeful_rules::source::{CaptureMode, CommandOutcome, MAX_OUTPUT_BYTES};

use super::{
    Launch, Launcher,
    capture::Capture,
    group::{Group, SHELL},
};

/// How much is shown of a stream that is not kept whole.
const TAIL_BYTES: usize = 2048;

/// Too many open files, too many processes, or too little memory.
const SHORTAGES: [Errno; 4] = [Errno::MFILE, Errno::NFILE, Errno::AGAIN, Errno::NOMEM];

#[derive(Default)]
pub(crate) struct Processes {
    /// The groups of runs that were dropped, whose kills are under way.
    dying: Mutex<Vec<Group>>,
}

/// Holds a run's group. If the run is dropped, this leaves the group to [`Launcher::finish_kills`].
struct Running<'a> {
    processes: &'a Processes,
    group: Option<Group>,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if let Some(mut group) = self.group.take() {
            group.release();
            self.processes.dying.lock().push(group);
        }
    }
}

impl Launcher for Processes {
    fn launch<'a>(&'a self, launch: Launch<'a>) -> BoxFuture<'a, CommandOutcome> {
        Box::pin(async move {
            let line = launch.command;
            let mut running = Running {
                processes: self,
                group: None,
            };
            let group = match Group::new() {
                Ok(group) => running.group.insert(group),
                Err(cause) => return not_run(line, &cause),
            };
            let outcome = run(group, launch).await.unwrap_or_else(|cause| not_run(line, &cause));
            group.kill().await;
            running.group = None;
            outcome
        })
    }

    fn finish_kills(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            let mut dying = std::mem::take(&mut *self.dying.lock());
            join_all(dying.iter_mut().map(Group::kill)).await;
        })
    }
}

async fn run(group: &mut Group, launch: Launch<'_>) -> io::Result<CommandOutcome> {
    let Launch {
        command,
        environment,
        mut mask,
        capture,
        limit,
    } = launch;
    // It differs in each run, so it would make the output of `env` news.
    mask.add(group.mark());
    let is_whole = capture == CaptureMode::Whole;
    let (mut stdout, out) = if is_whole {
        Capture::whole(MAX_OUTPUT_BYTES)?
    } else {
        Capture::tail(TAIL_BYTES)?
    };
    let (mut stderr, err) = Capture::tail(TAIL_BYTES)?;
    let err = if is_whole { err } else { out.try_clone()? };
    group.spawn(prepare(command, &environment).stdout(out).stderr(err))?;
    let status = tokio::select! {
        biased;
        status = tokio::time::timeout(limit, group.wait()) => status,
        () = stdout.overflow() => return Ok(CommandOutcome::TooLong),
        () = stderr.overflow() => return Ok(CommandOutcome::TooLong),
    };
    let Ok(status) = status else {
        let complaint = if is_whole { stderr } else { stdout };
        return Ok(CommandOutcome::TimedOut(complaint.finish(&mask).unwrap_or_default()));
    };
    let code = exit_code(status?);
    Ok(match (stdout.finish(&mask), stderr.finish(&mask)) {
        (Some(stdout), Some(stderr)) => CommandOutcome::Exited { code, stdout, stderr },
        _ => CommandOutcome::TooLong,
    })
}

pub(in crate::sources) fn prepare(line: &CommandLine, environment: &Environment) -> Command {
    let (program, arguments) = match &line.arguments[..] {
        [script] => (SHELL, vec!["-c", script]),
        words => (&*words[0], words[1..].iter().map(String::as_str).collect()),
    };
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null());
    command
        .env_clear()
        .envs(environment.iter())
        .envs(line.path.iter().map(|path| ("PATH", path)))
        .envs(&line.variables);
    command.current_dir(&line.directory).env("PWD", &line.directory);
    command
}

fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(128 + status.signal().unwrap_or_default())
}

/// Says whose fault it is that a command did not run.
pub(in crate::sources) fn not_run(line: &CommandLine, cause: &io::Error) -> CommandOutcome {
    if Errno::from_io_error(cause).is_some_and(|errno| SHORTAGES.contains(&errno)) {
        CommandOutcome::Delayed(format!("the node has too few resources to run a command: {cause}"))
    } else if line.directory.is_dir() {
        CommandOutcome::NotStarted(format!("{} cannot be run: {cause}", text::excerpt(&line.arguments[0])))
    } else if line.directory.exists() {
        CommandOutcome::NotStarted(format!("{} is not a directory", line.directory.display()))
    } else {
        CommandOutcome::NotStarted(format!("its directory {} does not exist", line.directory.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shortage_is_the_nodes_and_a_missing_program_the_commands() {
        let line = CommandLine::new(["probe"], "/");
        for errno in [Errno::MFILE, Errno::NOMEM] {
            assert!(matches!(not_run(&line, &errno.into()), CommandOutcome::Delayed(_)));
        }
        assert!(matches!(
            not_run(&line, &Errno::NOENT.into()),
            CommandOutcome::NotStarted(_)
        ));
    }
}
