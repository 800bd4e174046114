//! OpenCode, which is woken from inside by a plugin (`wakeful.ts`), since its TUI listens on no port.
//!
//! The plugin puts a [`Stamp`] on each tool call and shell. A thread is a session, and its route names the session's
//! [`Project`] and no process, so it outlives a restart. The node reaches the plugin over a [`link`].

mod install;
mod link;
mod project;

use std::{path::PathBuf, sync::Arc};

use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Map, Value};
use wakeful_actors::Host;
use wakeful_protocol::{Access, Error, Route, ThreadUpdate};

use self::project::Project;
use crate::{
    adapter::{Adapter, DoctorCheck, Identity, Install, NodeHandle},
    edit::Edit,
    environment::variable,
};

const NAME: &str = "opencode";
const STAMP_ARGUMENT: &str = "_opencode";
const STAMP_VARIABLE: &str = "WAKEFUL_OPENCODE";
/// Set for the MCP server that OpenCode starts. Under any other host a stamp could only be the model's own work.
const SERVER_VARIABLE: &str = "WAKEFUL_OPENCODE_MCP";
const MEND: &str = "run `wakeful setup opencode`, and restart OpenCode without --pure";

pub(super) struct OpenCode;

/// The caller, as the plugin names it.
#[derive(Deserialize)]
struct Stamp {
    session: String,
    /// What the sockets for `directory` are named after.
    key: String,
    directory: String,
    subagent: bool,
    restricted: bool,
    title: Option<String>,
}

impl Adapter for OpenCode {
    fn name(&self) -> &'static str {
        NAME
    }

    fn host(&self, address: &str, node: &Arc<NodeHandle>) -> Result<Option<Arc<dyn Host>>, Error> {
        Ok(Some(Arc::new(Project::at(address, node)?)))
    }

    fn identify_call(
        &self,
        _: &Map<String, Value>,
        arguments: &mut Map<String, Value>,
    ) -> Option<Result<Identity, Error>> {
        variable(SERVER_VARIABLE)?;
        Some(match arguments.remove(STAMP_ARGUMENT) {
            Some(stamp) => identity(serde_json::from_value(stamp)),
            None => Err(Error::invalid(format!(
                "OpenCode has not loaded wakeful's plugin, which wakes you; {MEND}"
            ))),
        })
    }

    fn identify_shell(&self) -> Option<Result<Identity, Error>> {
        Some(identity(serde_json::from_str(&variable(STAMP_VARIABLE)?)))
    }

    fn is_installed(&self) -> bool {
        install::folder().is_ok_and(|folder| folder.is_dir())
    }

    fn setup(&self, install: &Install) -> Result<Vec<Edit>, Error> {
        install::edits(install)
    }

    fn auto_watch(&self, _: &Install) -> Result<Option<Vec<Edit>>, Error> {
        Ok(Some(Vec::new()))
    }

    fn diagnose<'a>(&'a self, install: &'a Install) -> BoxFuture<'a, Vec<DoctorCheck>> {
        Box::pin(async {
            if self.is_installed() {
                install::checks(install).await
            } else {
                Vec::new()
            }
        })
    }
}

fn identity(stamp: serde_json::Result<Stamp>) -> Result<Identity, Error> {
    let stamp = stamp.map_err(|cause| {
        Error::invalid(format!(
            "the OpenCode plugin named its session in an unknown way ({cause}); {MEND}"
        ))
    })?;
    let mut update = ThreadUpdate::from(access(stamp.restricted));
    update.subagent = Some(stamp.subagent);
    update.title = stamp.title;
    update.route = Some(Route::new(NAME, format!("{}:{}", stamp.key, stamp.directory)));
    Ok(Identity {
        thread: stamp.session.parse()?,
        update,
        directory: Some(PathBuf::from(stamp.directory)),
    })
}

fn access(restricted: bool) -> Access {
    if restricted { Access::Restricted } else { Access::Full }
}
