//! Starts a long command's two shells: a **runner** that records its status, and a **copier** that keeps its output.
//!
//! Both are `/bin/sh`, since an embedder has no binary of ours, and neither needs the node once the command has begun.

use std::{
    fs::{self, File},
    io::{self, Write},
    process::Stdio,
};

use tokio::process::Command;
use wakeful_protocol::{CommandLine, Environment, Error, text};
use wakeful_rules::{
    commands::Mask,
    source::{CommandOutcome, MARK_VARIABLE},
};

use super::{
    Release,
    folder::{COPIER, IDS, RUNNER, RunFolder, STATUS, TOKENS},
    output::{HEAD_BYTES, TAIL_BYTES},
    table,
};
use crate::sources::command::{SHELL, Secrets, not_run, prepare};

const CAN_RUN: &str = r#"case $1 in */*) [ -f "$1" ] && [ -x "$1" ] ;; *) command -v -- "$1" ;; esac"#;

pub(super) async fn launch(
    folder: RunFolder,
    line: &CommandLine,
    environment: Environment,
    secrets: &Secrets,
) -> Result<Release, Error> {
    let refusal = |cause: io::Error| match not_run(line, &cause) {
        CommandOutcome::NotStarted(cause) => Error::invalid(cause),
        _ => Error::unavailable(format!("the node has too few resources to run a command: {cause}")),
    };
    if let Some(program) = program(line) {
        let mut check = shell(line, &environment, &[CAN_RUN, "sh", program]);
        let found = check.stdout(Stdio::null()).stderr(Stdio::null()).status().await;
        if !found.map_err(refusal)?.success() {
            return Err(Error::invalid(format!(
                "{} cannot be run: there is no such program, or it is not executable",
                text::excerpt(program)
            )));
        }
    }
    let files = create_files(&folder, &token_hashes(&environment, secrets)).map_err(|cause| {
        let path = folder.path().display();
        Error::unavailable(format!("the command's output cannot be kept in {path}: {cause}"))
    })?;
    spawn(&folder, files, line, &environment)
        .inspect_err(|_| _ = fs::remove_dir_all(folder.path()))
        .map_err(refusal)
}

/// The program that has to exist. A script with any syntax in it may have another way.
fn program(line: &CommandLine) -> Option<&str> {
    let [script] = &line.arguments[..] else {
        return line.arguments.first().map(String::as_str);
    };
    let first = script.split_whitespace().next()?;
    let is_plain = first.chars().all(|c| c.is_alphanumeric() || "-_./+".contains(c));
    (is_plain && !script.trim().contains([';', '&', '|', '(', '\n'])).then_some(first)
}

/// A shell with the command's directory and environment.
fn shell(line: &CommandLine, environment: &Environment, script_and_arguments: &[&str]) -> Command {
    let mut shell = line.clone();
    let words = [SHELL, "-c"].iter().chain(script_and_arguments);
    shell.arguments = words.map(|word| (*word).into()).collect();
    prepare(&shell, environment)
}

fn token_hashes(environment: &Environment, secrets: &Secrets) -> String {
    let tokens = environment.iter().filter(|(name, _)| secrets.is_in(name));
    tokens.filter_map(|(_, token)| Mask::hash(token.to_str()?)).collect()
}

/// Gives the runner's file and the copier's, locked, and the one for their ids.
fn create_files(folder: &RunFolder, token_hashes: &str) -> io::Result<[File; 3]> {
    folder.create()?;
    folder.create_file("0")?;
    folder.create_file(STATUS)?;
    folder.create_file(TOKENS)?.write_all(token_hashes.as_bytes())?;
    let locked = |name| folder.create_file(name).and_then(|file| file.lock().map(|()| file));
    Ok([locked(RUNNER)?, locked(COPIER)?, folder.create_file(IDS)?])
}

fn spawn(folder: &RunFolder, files: [File; 3], line: &CommandLine, environment: &Environment) -> io::Result<Release> {
    let [runner_lock, copier_lock, mut ids] = files;
    let (printed, prints) = io::pipe()?;
    let (hears, mut tells) = io::pipe()?;

    let mut copier = Command::new(SHELL);
    copier.args(["-c", include_str!("copier.sh"), "wakeful-copier"]);
    copier.args([HEAD_BYTES, TAIL_BYTES].map(|bytes| bytes.to_string()));
    copier.env_clear().current_dir(folder.path()).process_group(0);
    let copier = copier
        .stdin(printed)
        .stdout(Stdio::null())
        .stderr(copier_lock)
        .spawn()?;

    let mut runner = shell(line, environment, &[include_str!("runner.sh"), "wakeful-runner"]);
    runner.arg(folder.path());
    if line.arguments.len() == 1 {
        runner.args([SHELL, "-c"]);
    }
    runner
        .args(&line.arguments)
        .env(MARK_VARIABLE, folder.mark())
        .process_group(0);
    let runner = runner.stdin(hears).stdout(prints).stderr(runner_lock).spawn()?;

    let [runner, copier] = [runner, copier].map(|shell| shell.id().unwrap_or_default());
    write!(ids, "{runner} {copier} {}", table::own_session()?)?;
    Ok(Box::new(move || _ = writeln!(tells)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_command_is_checked_for_its_program() {
        for (arguments, expected) in [
            (&["my tool", "x"][..], Some("my tool")),
            (&[" ./build.sh --all > out"], Some("./build.sh")),
            (&["gmake || make"], None),
            (&["CC=clang make"], None),
            (&["~/bin/build"], None),
        ] {
            assert_eq!(program(&CommandLine::new(arguments.iter().copied(), "/")), expected);
        }
    }
}
