//! The [`Adapter`] trait, which each agent host implements, and the types that it takes and gives.
//!
//! An adapter works out which thread a call comes from, and gives that thread a **route**: the adapter's name and an
//! address of its own choosing. The route is stored with the thread, and the node turns it into a [`Host`].

pub(crate) mod auto_watch;
mod check;
pub(crate) mod extension;
pub(crate) mod hook_file;
pub(crate) mod hook_input;
pub(crate) mod identity;
pub(crate) mod install;
mod node;
pub(crate) mod route;

use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::{Map, Value};
use wakeful_actors::Host;
use wakeful_protocol::Error;

pub(crate) use self::{
    check::DoctorCheck,
    identity::Identity,
    install::Install,
    node::{NodeHandle, is_live},
};
use crate::edit::Edit;

/// All that wakeful knows of one agent host.
pub(crate) trait Adapter: Sync {
    /// The name in routes, and in `wakeful setup NAME`.
    fn name(&self) -> &'static str;

    /// In the node: the host at a route's address, or `None` if it comes for its wakes by subscribing. This is asked
    /// whenever a thread actor starts, so it does no I/O.
    fn host(&self, address: &str, node: &Arc<NodeHandle>) -> Result<Option<Arc<dyn Host>>, Error>;

    /// In the node: runs for the node's whole life, if the adapter has to follow its host's events.
    fn follow(&self, _node: Arc<NodeHandle>) -> BoxFuture<'static, ()> {
        Box::pin(async {})
    }

    /// In `wakeful mcp`: the caller, if this host made the call. It takes out any argument that it put in itself.
    fn identify_call(
        &self,
        _meta: &Map<String, Value>,
        _arguments: &mut Map<String, Value>,
    ) -> Option<Result<Identity, Error>> {
        None
    }

    /// In any other command: the caller, if this host started the shell.
    fn identify_shell(&self) -> Option<Result<Identity, Error>> {
        None
    }

    /// Whether the host is on this machine. This looks for its files, and runs nothing.
    fn is_installed(&self) -> bool {
        false
    }

    /// What `wakeful setup` changes for it.
    fn setup(&self, _install: &Install) -> Result<Vec<Edit>, Error> {
        Ok(Vec::new())
    }

    /// What `wakeful setup --auto-watch` changes beside its switch. `None` if it has no hook after a shell command.
    fn auto_watch(&self, _install: &Install) -> Result<Option<Vec<Edit>>, Error> {
        Ok(None)
    }

    /// For `wakeful doctor`: checks from the node to the agent, up to the first that fails. None if it is unused.
    fn diagnose<'a>(&'a self, install: &'a Install) -> BoxFuture<'a, Vec<DoctorCheck>>;
}
