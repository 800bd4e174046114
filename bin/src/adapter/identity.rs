//! A caller's [`Identity`], and the thread that the user may name in its place.

use std::path::PathBuf;

use wakeful_protocol::{Error, ThreadId, ThreadUpdate};

use super::route::is_operators;
use crate::{client::Client, environment};

/// Who is calling, as their host tells it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Identity {
    pub(crate) thread: ThreadId,
    /// What to report before a start: its route, its access, whether it is a subagent's.
    pub(crate) update: ThreadUpdate,
    /// Where its commands run, if not in the current directory.
    pub(crate) directory: Option<PathBuf>,
}

impl Identity {
    /// Tells the node what the host said of the thread, if it said anything. An operator's route stands.
    pub(crate) async fn report(&self, client: &Client) -> Result<(), Error> {
        let mut update = self.update.clone();
        if update.route.is_some() {
            let known = client.thread(&self.thread).await?;
            if known.route.as_ref().is_some_and(is_operators) {
                update.route = None;
                // Nor would this host report the end of the turn.
                update.turn = None;
            }
        }
        if update != ThreadUpdate::default() {
            client.update(&self.thread, update).await?;
        }
        Ok(())
    }
}

/// The thread that `--thread` names, or else `WAKEFUL_THREAD`.
pub(crate) fn named_thread(flag: Option<&str>) -> Result<Option<ThreadId>, Error> {
    let (source, id) = if let Some(id) = flag {
        ("--thread", id.to_owned())
    } else if let Some(id) = environment::variable("WAKEFUL_THREAD") {
        ("WAKEFUL_THREAD", id)
    } else {
        return Ok(None);
    };
    id.parse()
        .map(Some)
        .map_err(|error: Error| Error::new(error.code, format!("{source}: {error}")))
}
