//! Becoming a home's one node. A [`Claim`] is begun first and completed later, so that a `serve` which cannot start
//! leaves the running node alone.

use std::{fs::File, time::Duration};

use tokio::time::{Instant, sleep};
use wakeful_protocol::Error;

use super::held::HeldFile;
use crate::{
    client::{Client, local},
    home::{Home, RETRY},
};

/// Covers a client that is only testing the node lock, and a node that is just exiting.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
/// Covers a node whose lock was removed, and which has yet to notice.
const STORE_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) enum Claim {
    /// We have the node lock.
    Held(File),
    /// A node that a command started has it. We have the start lock, so no command starts another when that one exits.
    Takeover { node: Box<Client>, start_lock: File },
}

impl Claim {
    /// For a node that a command starts. That command has the start lock. `None` if another node is running.
    pub(super) async fn if_vacant(home: &Home) -> Result<Option<Self>, Error> {
        Ok(home.node_lock(LOCK_TIMEOUT).await?.map(Self::Held))
    }

    /// For `serve`. `None` if another `serve` is running.
    pub(super) async fn over_autostarted(home: &Home) -> Result<Option<Self>, Error> {
        let start_lock = local::take_start_lock(home).await?;
        let end = Instant::now() + local::START_OR_EXIT_TIMEOUT;
        // A node that has the lock and does not answer is on its way up or down.
        while home.has_node() && Instant::now() < end {
            match local::reach(home).await {
                Ok(Some(node)) if node.node.autostarted => {
                    return Ok(Some(Self::Takeover {
                        node: Box::new(node),
                        start_lock,
                    }));
                }
                Ok(Some(_)) => break,
                Ok(None) | Err(_) => sleep(RETRY).await,
            }
        }
        Self::if_vacant(home).await
    }

    /// Stops the node that is in the way, if any, and keeps the node lock for the life of the process.
    pub(super) async fn complete(self, home: &Home) -> Result<HeldFile, Error> {
        let lock = match self {
            Self::Held(lock) => lock,
            Self::Takeover {
                node,
                start_lock: _start_lock,
            } => {
                tracing::info!(pid = node.node.pid, "taking over from a node that a command started");
                let stopped = local::stop(home, &node).await;
                // If the lock is free, it does not matter how the node took being asked.
                let Some(lock) = home.node_lock(LOCK_TIMEOUT).await? else {
                    stopped?;
                    return Err(refusal(home));
                };
                lock
            }
        };
        // Released by the end of the process, when the store's file is certainly closed.
        std::mem::forget(lock);
        let held = HeldFile::at(home.node_lock_file());
        let end = Instant::now() + STORE_TIMEOUT;
        while home.is_store_open() && Instant::now() < end {
            sleep(RETRY).await;
        }
        Ok(held)
    }
}

pub(super) fn refusal(home: &Home) -> Error {
    Error::unavailable(format!(
        "another node is already running on {home}; stop it with `wakeful shutdown`, or set another WAKEFUL_HOME"
    ))
}
