//! Which threads a node may run. It is granted *shards*, and reads and writes their threads through the grant's store.

use std::future::pending;
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use wakeful_protocol::shard::ShardSet;

use crate::{Store, StoreStats};

/// Hands a node its shards.
pub trait Ownership: Send + Sync + 'static {
    /// The grants, as they are gained. The first comes at once, even if it holds no shard. This is asked once.
    fn grants(&self) -> BoxStream<'static, Grant>;

    /// What all the grants' stores have written.
    fn stats(&self) -> StoreStats;

    /// Finishes queued work, and gives up every shard.
    fn close(&self) -> BoxFuture<'_, ()>;
}

/// The right to run the threads of some shards, until it is lost.
pub struct Grant {
    /// No other grant that is still good has any of them.
    pub shards: ShardSet,
    /// Its scans may also show threads of other shards. Once the grant is lost, its commits are
    /// [`Fenced`](crate::CommitError::Fenced).
    pub store: Arc<dyn Store>,
    /// Ready when the grant is lost.
    pub lost: BoxFuture<'static, ()>,
}

/// The one node on a store, which has every shard for ever.
pub struct SoleOwner(pub Arc<dyn Store>);

impl Ownership for SoleOwner {
    fn grants(&self) -> BoxStream<'static, Grant> {
        let all = Grant {
            shards: ShardSet::ALL,
            store: self.0.clone(),
            lost: Box::pin(pending()),
        };
        Box::pin(stream::iter([all]))
    }

    fn stats(&self) -> StoreStats {
        self.0.stats()
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        self.0.close()
    }
}
