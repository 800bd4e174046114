//! The agent hosts that a node can wake. Each has an [`Adapter`], in a file or folder of its own.
//!
//! An adapter works out which thread a call comes from, and gives that thread a **route**: the adapter's name and an
//! address of its own choosing. The route is stored with the thread, and the node turns it into a [`Host`].

pub(crate) mod caller;
pub(crate) mod claude_code;
mod codex;
mod exec;
mod opencode;
pub(crate) mod t3;

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use futures::future::BoxFuture;
use serde_json::{Map, Value};
use wakeful_actors::{Host, Runtime, Secrets};
use wakeful_protocol::{Delivery, Error, Route, ThreadId, ThreadUpdate, WatchState, WatchView, text};

use crate::{home::Home, setup::Edit};

/// Every adapter, in the order in which they are asked about a caller.
pub(crate) const ADAPTERS: &[&dyn Adapter] =
    &[&codex::Codex, &opencode::OpenCode, &claude_code::ClaudeCode, &t3::T3Code, &exec::Exec];

/// The route that takes the place of a cleared one. Its thread's wakes go to whoever subscribes.
const NO_HOST: &str = "none";

/// All that wakeful knows of one agent host.
pub(crate) trait Adapter: Sync {
    /// The name in routes, and in `wakeful setup NAME`.
    fn name(&self) -> &'static str;

    /// In the node: the host at a route's address, or `None` if it comes for its wakes by subscribing. This is asked
    /// whenever a thread actor starts, so it does no I/O.
    fn host(&self, address: &str, node: &Arc<Site>) -> Result<Option<Arc<dyn Host>>, Error>;

    /// In the node: runs for the node's whole life, if the adapter has to follow its host's events.
    fn follow(&self, _node: Arc<Site>) -> BoxFuture<'static, ()> {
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

    /// For `wakeful doctor`: each hop between the node and the agent, up to the first that fails. None if it is unused.
    fn diagnose<'a>(&'a self, install: &'a Install) -> BoxFuture<'a, Vec<Hop>>;
}

/// Who is calling, as their host tells it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Identity {
    pub(crate) thread: ThreadId,
    /// What to report before a start: its route, its access, whether it is a subagent's.
    pub(crate) update: ThreadUpdate,
    /// Where its commands run, if not in the current directory.
    pub(crate) directory: Option<PathBuf>,
}

/// The node, as an adapter sees it.
pub(crate) struct Site {
    pub(crate) home: Home,
    pub(crate) config: Config,
    /// Set once the runtime has started, which is after its first threads have asked for their hosts.
    pub(crate) runtime: OnceLock<Runtime>,
}

/// The `[hosts]` table of `config.toml`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Config {
    /// Each command's words, by its name in lower case. None is empty.
    pub(crate) exec: BTreeMap<String, Vec<String>>,
    pub(crate) t3: Option<t3::Settings>,
    /// Shared with the runtime, which learns here of each token that a host reads.
    pub(crate) secrets: Secrets,
    /// How often a host that has to be asked is asked, from `[timing]`.
    pub(crate) ask_again: std::time::Duration,
}

/// This wakeful, as a host's configuration has to name it.
pub(crate) struct Install {
    /// The absolute path of the binary.
    pub(crate) program: PathBuf,
    pub(crate) home: Home,
    /// What a node needs of the present environment, for hosts that strip it. Never a secret.
    pub(crate) environment: Vec<(&'static str, String)>,
}

/// One step of a route, and how it fared. An error says how to mend it.
pub(crate) struct Hop {
    pub(crate) name: String,
    pub(crate) outcome: Result<String, String>,
}

impl Config {
    /// The secrets that the configuration names.
    pub(crate) fn gather_secrets(&self) -> Secrets {
        if let Some(t3) = &self.t3 {
            if let Some(name) = t3.token_variable() {
                self.secrets.withhold(name);
            }
            // A token that cannot be read is reported when it is needed.
            t3.read_token().ok();
        }
        self.secrets.clone()
    }
}

impl Site {
    pub(crate) fn resolve(self: &Arc<Self>, route: &Route) -> Result<Option<Arc<dyn Host>>, Error> {
        if route.host == NO_HOST { Ok(None) } else { named(&route.host)?.host(&route.address, self) }
    }
}

/// Whether a watch is pending, or has news that is not yet delivered.
pub(crate) fn is_live(watch: &WatchView) -> bool {
    watch.state == WatchState::Pending || !matches!(watch.delivery, None | Some(Delivery::Accepted { .. }))
}

/// Whether a route is one that no caller's host gives, and so was chosen by a person.
fn is_operators(route: &Route) -> bool {
    [t3::T3Code.name(), exec::Exec.name()].contains(&route.host.as_str())
}

/// Reads `HOST[:ADDRESS]`, or `none`.
pub(crate) fn route(given: &str) -> Result<Route, Error> {
    if text::trim(given).eq_ignore_ascii_case(NO_HOST) {
        return Ok(Route::new(NO_HOST, ""));
    }
    let (host, address) = given.split_once(':').unwrap_or((given, ""));
    Ok(Route::new(named(host)?.name(), text::trim(address)))
}

pub(crate) fn named(name: &str) -> Result<&'static dyn Adapter, Error> {
    let wanted = text::trim(name).to_ascii_lowercase().replace([' ', '_'], "-");
    let wanted = if wanted == "claude" { claude_code::NAME } else { &wanted };
    ADAPTERS.iter().copied().find(|adapter| adapter.name() == wanted).ok_or_else(|| {
        let known = ADAPTERS.iter().map(|adapter| adapter.name()).collect::<Vec<_>>().join(", ");
        Error::invalid(format!("{} is not a host; use one of: {known}", text::excerpt(name)))
    })
}
