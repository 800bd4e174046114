//! A runtime's [`Membership`] of a cluster: where each thread is, and which other nodes there are. Internal.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};
use wakeful_protocol::{
    ClusterNode, ClusterStatus, Error, ErrorCode, Kind,
    shard::{ShardSet, Tag},
};
use wakeful_storage::{
    Ownership,
    cluster::{Cluster, Roster},
};

use crate::{router::Router, sources::Forges, task, task::Task};

const LOOK_AGAIN: Duration = Duration::from_millis(20);

/// Where a thread runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// In this runtime.
    Here,
    /// In the one with this address.
    At(String),
}

/// Clones share it.
#[derive(Clone)]
pub struct Membership {
    cluster: Arc<Cluster>,
    router: Arc<Router>,
    _sharing: Arc<Task>,
}

impl Membership {
    /// How long a call waits for a shard that is between two nodes.
    pub const PATIENCE: Duration = Duration::from_secs(3);

    pub(crate) fn new(cluster: Arc<Cluster>, router: &Arc<Router>, forges: &Arc<Forges>) -> Self {
        let (shared, forges) = (cluster.clone(), forges.clone());
        Self {
            cluster,
            router: router.clone(),
            _sharing: Arc::new(task::spawn(async move { forges.share_budgets(&shared).await })),
        }
    }

    /// Where the threads with a tag run now, if anywhere.
    pub fn place_now(&self, tag: Tag) -> Option<Place> {
        if self.router.holds(tag) {
            return Some(Place::Here);
        }
        let roster = self.cluster.roster();
        let address = roster.borrow().other_holder(tag.shard())?.address.clone();
        Some(Place::At(address))
    }

    /// The same, after waiting a little for a hand-over.
    pub async fn place(&self, tag: Tag) -> Result<Place, Error> {
        let end = Instant::now() + Self::PATIENCE;
        loop {
            match self.place_now(tag) {
                Some(place) => return Ok(place),
                None if Instant::now() >= end => return Err(self.unplaced()),
                None => sleep(LOOK_AGAIN).await,
            }
        }
    }

    /// Why no node answers for some threads.
    pub fn unplaced(&self) -> Error {
        Error::unavailable(match self.database_error() {
            Some(cause) => format!("the database is away, so nothing can be stored: {cause}"),
            None => "some threads are between two nodes; try again shortly".into(),
        })
    }

    /// Why the database is failing, while it is.
    pub fn database_error(&self) -> Option<String> {
        self.cluster.stats().last_error
    }

    /// The shards that run here.
    pub fn held(&self) -> ShardSet {
        self.router.held()
    }

    /// The addresses of the other nodes.
    pub fn others(&self) -> BTreeSet<String> {
        let roster = self.cluster.roster();
        roster.borrow().others().map(|it| it.address.clone()).collect()
    }

    /// Returns once the roster is one that `is_wanted`.
    pub async fn until(&self, is_wanted: impl Fn(&Roster) -> bool) {
        if self
            .cluster
            .roster()
            .wait_for(|roster| is_wanted(roster))
            .await
            .is_err()
        {
            std::future::pending().await
        }
    }

    /// Whether it has a lease.
    pub fn is_member(&self) -> bool {
        self.cluster.roster().borrow().me.is_some()
    }

    /// How often its lease has lapsed.
    pub fn lapses(&self) -> u64 {
        self.cluster.lapses()
    }

    /// Gives up every shard for good, and goes on knowing where they are.
    pub async fn hand_over(&self) {
        self.cluster.hand_over().await;
    }

    /// Refuses a thread that runs elsewhere.
    pub(crate) async fn require(&self, tag: Tag) -> Result<(), Error> {
        match self.place(tag).await? {
            Place::Here => Ok(()),
            Place::At(address) => Err(Error::unavailable(format!("that thread runs on the node {address}"))),
        }
    }

    /// Refuses a kind of watch that belongs to one machine.
    pub(crate) fn admit(kind: Kind) -> Result<(), Error> {
        if !kind.needs_machine() {
            return Ok(());
        }
        let message = format!(
            "a cluster takes no `{kind}` watch, since it belongs to one machine and threads move between nodes; \
             run the command yourself, and have it send a signal"
        );
        Err(Error::new(ErrorCode::NotPermitted, message))
    }

    pub(crate) fn status(&self) -> ClusterStatus {
        let mut status = ClusterStatus::default();
        for member in &self.cluster.roster().borrow().members {
            let mut node = ClusterNode::default();
            node.address.clone_from(&member.address);
            node.shards = member.shards.len() as u32;
            status.nodes.push(node);
        }
        status
    }
}
