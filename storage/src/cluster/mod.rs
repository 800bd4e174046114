//! Several nodes on one [`Database`].
//!
//! A node joins as a *member*, and keeps its place by renewing a *lease*. While that is good it holds its share of the
//! shards, each by a [`Fence`]. When it lapses the node gives up every shard, and joins again as a new member.

mod balance;
mod database;
mod holding;
mod keeper;
mod lease;
mod link;
mod memory;
mod roster;
mod writer;

use std::{future::pending, sync::Arc, time::Duration};

pub use database::{Batch, Call, Claimed, Database, Fence, Member, MemberId, Spending};
use futures::{
    StreamExt,
    channel::mpsc,
    future::BoxFuture,
    stream::{self, BoxStream},
};
pub use memory::MemoryDatabase;
use parking_lot::Mutex;
pub use roster::{Ledger, Roster};
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use wakeful_protocol::shard::ShardSet;

use self::{keeper::Keeper, link::Link};
use crate::{Grant, MemoryStore, Ownership, StoreError, StoreStats};

/// One node's place in a cluster. Dropped without [`close`](Ownership::close), it is left to expire.
pub struct Cluster {
    link: Arc<Link>,
    grants: Mutex<Option<mpsc::UnboundedReceiver<Grant>>>,
    roster: watch::Receiver<Arc<Roster>>,
    leaving: CancellationToken,
    left: CancellationToken,
    keeper: AbortOnDropHandle<()>,
}

impl Cluster {
    /// Joins, and goes on taking its share of the shards. `address` is where the other nodes reach this one.
    pub async fn join(database: Arc<dyn Database>, address: &str, lease: Duration) -> Result<Self, StoreError> {
        let link = Arc::new(Link::new(database, lease));
        let (granted, grants) = mpsc::unbounded();
        let (published, roster) = watch::channel(Arc::default());
        let (leaving, left) = (CancellationToken::new(), CancellationToken::new());
        let keeper = Keeper {
            link: link.clone(),
            address: address.into(),
            grants: granted,
            roster: published,
        };
        let stay = keeper.join().await?;
        let keeper = tokio::spawn(keeper.run(stay, leaving.clone(), left.clone()));
        Ok(Self {
            link,
            grants: Mutex::new(Some(grants)),
            roster,
            leaving,
            left,
            keeper: AbortOnDropHandle::new(keeper),
        })
    }

    /// Follows who holds what. With the database away, it has what was last known of the others.
    pub fn roster(&self) -> watch::Receiver<Arc<Roster>> {
        self.roster.clone()
    }

    /// Adds to the points that the other nodes are told of, with the next renewal.
    pub fn spend(&self, key: &str, points: u64) {
        *self.link.spending.lock().entry(key.into()).or_default() += points;
    }

    /// How often its lease has lapsed.
    pub fn lapses(&self) -> u64 {
        *self.link.lapses.lock()
    }

    /// Gives up every shard for good. The roster is still kept, so that calls can be passed on.
    pub async fn hand_over(&self) {
        self.leaving.cancel();
        self.left.cancelled().await;
    }
}

impl Ownership for Cluster {
    fn grants(&self) -> BoxStream<'static, Grant> {
        let none = Grant {
            shards: ShardSet::default(),
            store: Arc::new(MemoryStore::default()),
            lost: Box::pin(pending()),
        };
        let later = stream::iter(self.grants.lock().take()).flatten();
        stream::iter([none]).chain(later).boxed()
    }

    fn stats(&self) -> StoreStats {
        self.link.stats.lock().clone()
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            self.hand_over().await;
            self.keeper.abort();
        })
    }
}
