//! One shard, for as long as this node holds it.

use std::sync::{Arc, atomic::Ordering::SeqCst};

use futures::future::BoxFuture;
use tokio_util::sync::{CancellationToken, DropGuard};
use wakeful_protocol::ThreadId;

use super::{Fence, lease::Lease, link::Link, writer::Writer};
use crate::{Commit, CommitError, Grant, Revision, Store, StoreError, StoreStats, Stored};

/// The grant is lost when this is dropped.
pub(super) struct Holding {
    closed: CancellationToken,
    _lost: DropGuard,
}

impl Holding {
    pub(super) fn new(fence: Fence, link: &Arc<Link>, lease: &Arc<Lease>, writer: &Writer) -> (Self, Grant) {
        let lost = CancellationToken::new();
        let closed = lost.child_token();
        let store = ShardStore {
            fence,
            link: link.clone(),
            lease: lease.clone(),
            writer: writer.clone(),
            closed: closed.clone(),
        };
        let grant = Grant {
            shards: [fence.shard].into_iter().collect(),
            store: Arc::new(store),
            lost: Box::pin(lost.clone().cancelled_owned()),
        };
        let _lost = lost.drop_guard();
        (Self { closed, _lost }, grant)
    }

    /// Ends offers and new requests. Those under way can still commit.
    pub(super) fn close(&self) {
        self.closed.cancel();
    }
}

struct ShardStore {
    fence: Fence,
    link: Arc<Link>,
    lease: Arc<Lease>,
    writer: Writer,
    closed: CancellationToken,
}

impl Store for ShardStore {
    fn load(&self, thread: &ThreadId) -> BoxFuture<'_, Result<Stored, StoreError>> {
        self.writer.load(thread)
    }

    fn scan(&self, after: Option<&ThreadId>, limit: usize) -> BoxFuture<'_, Result<Vec<Stored>, StoreError>> {
        self.writer.scan(self.fence.shard, after, limit)
    }

    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<Revision, CommitError>> {
        self.writer.commit(self.fence, commit)
    }

    fn sequence(&self) -> u64 {
        self.link.sequence.load(SeqCst)
    }

    fn stats(&self) -> StoreStats {
        self.link.stats.lock().clone()
    }

    fn is_held(&self) -> bool {
        !self.closed.is_cancelled() && self.lease.is_good()
    }
}
