//! What a thread actor is given, and what it tells its shard.

use std::sync::Arc;

use jiff::Timestamp;
use ractor::ActorId;
use tokio_util::{sync::CancellationToken, task::task_tracker::TaskTrackerToken};
use wakeful_protocol::ThreadId;
use wakeful_rules::wording::Wording;
use wakeful_storage::{Store, Stored};

use crate::{
    alarm::Alarms,
    changes::ChangeSender,
    env::Env,
    routes::Routes,
    sources::{Commands, Forges, Runs},
    task::Sink,
    watch::WatchPeers,
};

/// Whom every thread actor works with.
pub(crate) struct ThreadPeers {
    pub(crate) env: Arc<Env>,
    pub(crate) alarms: Arc<Alarms>,
    pub(crate) routes: Routes,
    pub(crate) wording: Wording,
    pub(crate) changes: Arc<ChangeSender>,
    /// For the account and the quota that its answers show.
    pub(crate) forges: Arc<Forges>,
    /// For its starters' environments, and to wait for kills.
    pub(crate) commands: Arc<Commands>,
    pub(crate) runs: Arc<Runs>,
    /// What each signal's URL begins with, if signals have one.
    pub(crate) signal_urls: Option<String>,
    /// Whether `wakeful wait` could collect a wake.
    pub(crate) has_command_line: bool,
    /// Whether threads move between nodes.
    pub(crate) is_clustered: bool,
    /// What it hands to its children.
    pub(crate) watches: Arc<WatchPeers>,
}

/// What one thread actor is given by its shard.
pub(crate) struct ThreadArgs {
    pub(crate) id: ThreadId,
    /// Its records, if the shard has just read them.
    pub(crate) stored: Option<Stored>,
    pub(crate) store: Arc<ShardStore>,
    pub(crate) on_idle: Sink<Idle>,
    /// The runtime waits on one of these, and the shard on the other.
    pub(crate) alive: [TaskTrackerToken; 2],
}

/// The store, as one grant of shards may use it.
pub(crate) struct ShardStore {
    pub(crate) records: Arc<dyn Store>,
    /// Cancelled once the shards are another node's, which ends all their actors.
    pub(crate) lost: CancellationToken,
}

/// A thread actor's offer to be retired.
pub(crate) struct Idle {
    pub(crate) thread: ThreadId,
    pub(crate) actor: ActorId,
    /// The requests that it has handled.
    pub(crate) handled: u64,
    /// Whether the store has any record of it.
    pub(crate) is_stored: bool,
    pub(crate) prune_at: Option<Timestamp>,
}
