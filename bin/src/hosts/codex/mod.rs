//! Codex, woken through its app-server **daemon**. A route's address is the path of the daemon's control socket.

mod caller;
mod config;
mod daemon;
mod follow;
mod history;
pub(crate) mod hook;
mod host;
mod receipt;
mod thread;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use futures::future::BoxFuture;
use serde_json::{Map, Value};
use wakeful_actors::Host;
use wakeful_protocol::{Error, text};

use self::{daemon::Daemon, host::CodexHost};
use crate::{
    adapter::{Adapter, DoctorCheck, Identity, Install, NodeHandle, hook_file},
    edit::Edit,
    environment::{self, variable},
};

const NAME: &str = "codex";

pub(super) struct Codex;

impl Adapter for Codex {
    fn name(&self) -> &'static str {
        NAME
    }

    fn host(&self, address: &str, node: &Arc<NodeHandle>) -> Result<Option<Arc<dyn Host>>, Error> {
        if !Path::new(address).is_absolute() {
            let given = text::excerpt(address);
            return Err(Error::invalid(format!(
                "Codex's address is the absolute path of its socket, not {given}"
            )));
        }
        Ok(Some(Arc::new(CodexHost {
            socket: address.into(),
            node: node.clone(),
        })))
    }

    fn follow(&self, node: Arc<NodeHandle>) -> BoxFuture<'static, ()> {
        Box::pin(follow::all(node))
    }

    fn identify_call(&self, meta: &Map<String, Value>, _: &mut Map<String, Value>) -> Option<Result<Identity, Error>> {
        let turn = meta.get("x-codex-turn-metadata")?;
        Some(caller::of_call(
            meta.get("threadId").unwrap_or(&turn["thread_id"]),
            turn,
        ))
    }

    fn identify_shell(&self) -> Option<Result<Identity, Error>> {
        variable("CODEX_THREAD_ID").map(|thread| caller::of_shell(&thread))
    }

    fn is_installed(&self) -> bool {
        home().is_ok_and(|home| home.is_dir())
    }

    fn setup(&self, install: &Install) -> Result<Vec<Edit>, Error> {
        Ok(vec![config::edit(&home()?, install)])
    }

    fn auto_watch(&self, install: &Install) -> Result<Option<Vec<Edit>>, Error> {
        let summary = "a hook after each shell command, which runs once you have trusted it under /hooks in Codex";
        let hook = hook_file::after_a_command(home()?.join("hooks.json"), summary, NAME, install);
        Ok(Some(vec![hook]))
    }

    fn diagnose<'a>(&'a self, install: &'a Install) -> BoxFuture<'a, Vec<DoctorCheck>> {
        Box::pin(async move {
            let Some(home) = home().ok().filter(|home| home.is_dir()) else {
                return Vec::new();
            };
            let entry = DoctorCheck::new("MCP entry", config::check(&home, install));
            if entry.outcome.is_err() {
                return vec![entry];
            }
            let socket = socket(&home);
            let answer = Daemon::connect(&socket)
                .await
                .map(|_| format!("answers on {}", socket.display()));
            vec![entry, DoctorCheck::new("daemon", answer)]
        })
    }
}

fn home() -> Result<PathBuf, Error> {
    environment::folder("CODEX_HOME", ".codex")
}

fn socket(home: &Path) -> PathBuf {
    home.join("app-server-control/app-server-control.sock")
}
