//! Claude Code, which nothing outside can wake. Its [`hook`]s report each turn, and at a turn's end one stays behind as
//! the [`waiter`], whose exit status 2 wakes the session. [`settings`] puts them in place.
//!
//! An MCP server's copy of the session id goes stale at `/clear`, so a hook puts a [`Stamp`] on each tool call.

pub(crate) mod hook;
mod notes;
pub(crate) mod outcome;
mod process;
mod settings;
mod waiter;

use std::{path::PathBuf, sync::Arc};

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wakeful_actors::Host;
use wakeful_protocol::{Access, Error, Route, ThreadId, ThreadUpdate};

use self::{notes::Notes, settings::Files};
use crate::{
    adapter::{Adapter, DoctorCheck, Identity, Install, NodeHandle},
    edit::Edit,
    environment,
};

pub(super) const NAME: &str = "claude-code";
const SESSION_VARIABLE: &str = "CLAUDE_CODE_SESSION_ID";
/// The argument that holds a [`Stamp`].
const STAMP: &str = "_wakeful_claude_code";
/// The address of a session that has no hooks. The node refuses it, and so the start, while `--wait` still works.
const UNHOOKED: &str = "unhooked";

pub(super) struct ClaudeCode;

/// Who makes a tool call. It travels among the model's own arguments, so it can lower access and never raise it.
#[derive(Serialize, Deserialize)]
struct Stamp {
    session: String,
    subagent: Option<String>,
    restricted: bool,
    directory: Option<PathBuf>,
}

impl Stamp {
    fn identity(self) -> Result<Identity, Error> {
        let mut update = routed("");
        update.access = self.restricted.then_some(Access::Restricted);
        update.subagent = self.subagent.is_some().then_some(true);
        // A subagent shares its parent's session, and the parent must stay free to watch.
        let thread = self
            .subagent
            .map_or_else(|| self.session.clone(), |agent| format!("{}/{agent}", self.session));
        Ok(Identity {
            thread: thread.parse()?,
            update,
            directory: self.directory,
        })
    }
}

fn routed(address: &str) -> ThreadUpdate {
    let mut update = ThreadUpdate::default();
    update.route = Some(Route::new(NAME, address));
    update
}

fn unhooked() -> Error {
    Error::unavailable(
        "wakeful's hooks are not running in this Claude Code session, so nothing could wake it; run \
         `wakeful setup claude-code`, remove any disableAllHooks, and restart Claude Code; or wait in a shell with `wakeful watch … --wait`",
    )
}

fn is_hooked() -> bool {
    Files::locate().is_ok_and(|files| files.has_hooks())
}

fn shell_of(thread: ThreadId) -> Result<Identity, Error> {
    let mut update = routed(UNHOOKED);
    let notes = Notes::of(&thread)?;
    if notes.is_hooked() && is_hooked() {
        notes.set_used();
        update = routed("");
        update.access = notes.access();
    }
    Ok(Identity {
        thread,
        update,
        directory: None,
    })
}

impl Adapter for ClaudeCode {
    fn name(&self) -> &'static str {
        NAME
    }

    fn host(&self, address: &str, _node: &Arc<NodeHandle>) -> Result<Option<Arc<dyn Host>>, Error> {
        if address == UNHOOKED { Err(unhooked()) } else { Ok(None) }
    }

    fn identify_call(
        &self,
        _meta: &Map<String, Value>,
        arguments: &mut Map<String, Value>,
    ) -> Option<Result<Identity, Error>> {
        let stamp = arguments.remove(STAMP);
        // Under any other host, a stamp can only be the model's own work.
        environment::variable(SESSION_VARIABLE)?;
        let stamp = stamp
            .and_then(|stamp| serde_json::from_value::<Stamp>(stamp).ok())
            .filter(|_| is_hooked());
        Some(stamp.ok_or_else(unhooked).and_then(Stamp::identity))
    }

    fn identify_shell(&self) -> Option<Result<Identity, Error>> {
        Some(environment::variable(SESSION_VARIABLE)?.parse().and_then(shell_of))
    }

    fn is_installed(&self) -> bool {
        Files::locate().is_ok_and(|files| files.exist())
    }

    fn setup(&self, install: &Install) -> Result<Vec<Edit>, Error> {
        Ok(Files::locate()?.edits(install))
    }

    fn auto_watch(&self, install: &Install) -> Result<Option<Vec<Edit>>, Error> {
        Ok(Some(vec![Files::locate()?.shell_hook(install)]))
    }

    fn diagnose<'a>(&'a self, install: &'a Install) -> BoxFuture<'a, Vec<DoctorCheck>> {
        Box::pin(async {
            Files::locate()
                .ok()
                .filter(Files::are_set_up)
                .map(|files| files.checks(install))
                .unwrap_or_default()
        })
    }
}
