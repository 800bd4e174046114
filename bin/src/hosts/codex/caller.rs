//! Who is calling. Codex's metadata names the thread and its sandbox, but only the daemon knows whether it asks first.

use std::{
    env,
    path::{Path, PathBuf},
    thread,
};

use serde_json::Value;
use wakeful_protocol::{Access, Error, Route, ThreadId, ThreadUpdate};

use super::{NAME, daemon::Daemon};
use crate::adapter::Identity;

pub(super) fn of_call(thread: &Value, turn: &Value) -> Result<Identity, Error> {
    let thread = thread
        .as_str()
        .ok_or_else(|| Error::invalid("Codex did not name the thread; update Codex"))?;
    let mut identity = identity(thread, turn["sandbox_mode"] == "danger-full-access")?;
    if turn["thread_source"] == "subagent" {
        identity.update.subagent = Some(true);
    }
    identity.directory = workspace(&turn["workspaces"], &env::current_dir().unwrap_or_default());
    Ok(identity)
}

pub(super) fn of_shell(thread: &str) -> Result<Identity, Error> {
    identity(thread, true)
}

fn identity(thread: &str, may_be_unrestricted: bool) -> Result<Identity, Error> {
    let thread: ThreadId = thread.parse()?;
    let socket = super::socket(&super::home()?);
    let mut update = if may_be_unrestricted {
        ask(&socket, &thread).unwrap_or_default()
    } else {
        Access::Restricted.into()
    };
    update.route = Some(Route::new(NAME, socket.to_string_lossy()));
    Ok(Identity {
        thread,
        update,
        directory: None,
    })
}

/// With no answer nothing is reported, and the node refuses a start, since it asks the same daemon.
fn ask(socket: &Path, id: &ThreadId) -> Option<ThreadUpdate> {
    let asking = async {
        let mut daemon = Daemon::connect(socket).await.ok()?;
        let observed = daemon.observe(id).await.ok()?;
        let thread = daemon.read(id).await.ok()?;
        let mut update = ThreadUpdate::from(observed.access.unwrap_or(Access::Restricted));
        update.subagent = Some(thread.parent_thread_id.is_some());
        Some(update)
    };
    // The caller is inside a runtime, which cannot be entered twice on one thread.
    let blocking = || {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .ok()?
            .block_on(asking)
    };
    thread::scope(|scope| scope.spawn(blocking).join().ok()?)
}

/// Codex starts the server in the thread's own directory, which is more exact than the repository that holds it.
fn workspace(workspaces: &Value, current: &Path) -> Option<PathBuf> {
    let roots = workspaces.as_object()?;
    if roots.keys().any(|root| current.starts_with(root)) {
        return None;
    }
    roots.keys().next().map(PathBuf::from)
}
