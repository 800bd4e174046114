//! Wakes anything that a command can reach. The route `exec:NAME` selects a command from `config.toml`, which reads the
//! wake on its standard input and answers with its exit status. Nothing in a route or a wake is ever run.

use std::{
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use futures::future::BoxFuture;
use tokio::process::Command;
use wakeful_actors::Host;
use wakeful_protocol::{Answer, Environment, Error, ThreadId, Wake, text};

use crate::{
    adapter::{Adapter, DoctorCheck, Install, NodeHandle},
    config::{self, hosts::EXEC},
};

/// The end of standard error that is kept: about what a listing shows of a failed offer.
const TAIL_BYTES: usize = 200;

/// `EX_TEMPFAIL`.
const BUSY: i32 = 75;
/// `EX_NOHOST`. Its neighbour `EX_NOUSER` is how curl reports a refused login, which must not end a thread's watches.
const GONE: i32 = 68;

pub(super) struct Exec;

/// One `[hosts.exec.NAME]`.
struct ExecHost {
    /// A program and its arguments.
    words: Vec<String>,
    node: Arc<NodeHandle>,
}

#[derive(Debug, thiserror::Error)]
#[error("{} is missing or not executable; give its full path in config.toml", text::excerpt(.0))]
struct MissingProgram(String);

impl Adapter for Exec {
    fn name(&self) -> &'static str {
        EXEC
    }

    fn host(&self, address: &str, node: &Arc<NodeHandle>) -> Result<Option<Arc<dyn Host>>, Error> {
        let words = node.config.exec.get(&address.to_lowercase()).cloned().ok_or_else(|| {
            Error::invalid(format!(
                "no command is named {}; add [hosts.exec.NAME] to {}, run `wakeful restart`, and route to exec:NAME",
                text::excerpt(address),
                node.home.config().display()
            ))
        })?;
        Ok(Some(Arc::new(ExecHost {
            words,
            node: node.clone(),
        })))
    }

    fn diagnose<'a>(&'a self, install: &'a Install) -> BoxFuture<'a, Vec<DoctorCheck>> {
        let check = |(name, words): (String, Vec<String>)| {
            let found = find(&words[0], install.home.path());
            DoctorCheck::new(
                format!("the command {name}"),
                found.map(|path| path.display().to_string()),
            )
        };
        Box::pin(async move {
            config::configured_hosts(&install.home)
                .exec
                .into_iter()
                .map(check)
                .collect()
        })
    }
}

fn expanded(program: &str) -> PathBuf {
    program
        .strip_prefix("~/")
        .and_then(|below| Some(env::home_dir()?.join(below)))
        .unwrap_or_else(|| program.into())
}

/// Looks for a program, since running it would be a wake.
fn find(program: &str, directory: &Path) -> Result<PathBuf, MissingProgram> {
    let folders = if program.contains('/') {
        vec![directory.to_owned()]
    } else {
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
    };
    let mut places = folders.iter().map(|folder| folder.join(expanded(program)));
    let found = places.find(|path| path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok());
    found.ok_or_else(|| MissingProgram(program.into()))
}

impl ExecHost {
    fn command(&self, wake: &Wake, environment: &Environment) -> Command {
        let mut command = Command::new(expanded(&self.words[0]));
        command.args(&self.words[1..]).current_dir(self.node.home.path());
        command.env_clear().envs(
            environment
                .iter()
                .filter(|(name, _)| !self.node.config.secrets.is_in(name)),
        );
        command.env("WAKEFUL_THREAD", wake.thread.as_str());
        command
    }
}

impl Host for ExecHost {
    fn can_wake<'a>(&'a self, _: &'a ThreadId) -> BoxFuture<'a, Result<(), Error>> {
        let refusal = |why| Error::unavailable(format!("this thread could not be woken: {why}"));
        Box::pin(async move { find(&self.words[0], self.node.home.path()).map(drop).map_err(refusal) })
    }

    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        Box::pin(async move {
            let line = format!("{}\n", serde_json::json!(wake));
            let program = text::excerpt(&self.words[0]);
            let environment = Environment::current();
            let mask = self.node.config.secrets.mask(&[&environment]);
            match wakeful_actors::feed(self.command(wake, &environment), line.as_bytes(), &mask, TAIL_BYTES).await {
                Ok((status, stderr)) => match status.code() {
                    Some(0) => Answer::Accepted,
                    Some(BUSY) => Answer::Busy,
                    Some(GONE) => Answer::Gone,
                    _ => Answer::Retry(format!("{program} failed ({status}) {stderr}")),
                },
                Err(cause) => Answer::Retry(format!("{program} cannot be run: {cause}")),
            }
        })
    }
}
