//! A cluster of one node, seen as one [`Store`], and the two databases that it runs on.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::future::{BoxFuture, try_join_all};
use tokio::runtime::Runtime;
use wakeful_protocol::shard::Tag;
use wakeful_storage::cluster::{Cluster, Database, MemoryDatabase};
use wakeful_storage::{CommitError, Ownership, StoreError, StoreStats};

use crate::*;

/// Never runs out in a test.
pub(crate) const LONG_LEASE: Duration = Duration::from_secs(60);

pub(crate) fn runtime() -> Runtime {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(2).enable_all().build().unwrap()
}

pub(crate) fn in_memory() -> Arc<dyn Database> {
    let began = Instant::now();
    Arc::new(MemoryDatabase::new(move || began.elapsed()))
}

/// Runs `case` on a new server, if PostgreSQL is installed.
#[cfg(feature = "postgres")]
pub(crate) fn on_postgres(purpose: &str, case: impl FnOnce(&Runtime, Arc<dyn Database>)) {
    if let Some(server) = server::PostgresServer::started(purpose) {
        let runtime = runtime();
        let database = runtime
            .block_on(wakeful_storage::Postgres::connect(&server.url()))
            .unwrap();
        case(&runtime, Arc::new(database));
    }
}

pub(crate) struct AllShards {
    cluster: Cluster,
    stores: BTreeMap<u8, Arc<dyn Store>>,
}

impl AllShards {
    pub(crate) async fn join(database: Arc<dyn Database>) -> Self {
        let cluster = Cluster::join(database, "only", LONG_LEASE).await.unwrap();
        let mut grants = cluster.grants();
        let mut stores = BTreeMap::new();
        while stores.len() < 256 {
            let grant = grants.next().await.unwrap();
            let tag_in = |shard| Tag::in_id(&format!("w-{shard:02x}0000")).unwrap();
            let granted = (0..=u8::MAX).filter(|shard| grant.shards.contains(tag_in(*shard)));
            stores.extend(granted.map(|shard| (shard, grant.store.clone())));
        }
        Self { cluster, stores }
    }

    fn store_of(&self, thread: &ThreadId) -> &dyn Store {
        &*self.stores[&Tag::of(thread).shard()]
    }
}

impl Store for AllShards {
    fn load(&self, thread: &ThreadId) -> BoxFuture<'_, Result<Stored, StoreError>> {
        self.store_of(thread).load(thread)
    }

    fn scan(&self, after: Option<&ThreadId>, limit: usize) -> BoxFuture<'_, Result<Vec<Stored>, StoreError>> {
        let pages: Vec<_> = self.stores.values().map(|store| store.scan(after, limit)).collect();
        Box::pin(async move {
            let mut merged = try_join_all(pages).await?.concat();
            merged.sort_by(|a, b| a.thread.cmp(&b.thread));
            merged.truncate(limit);
            Ok(merged)
        })
    }

    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<Revision, CommitError>> {
        self.store_of(&commit.thread).commit(commit)
    }

    fn sequence(&self) -> u64 {
        self.stores[&0].sequence()
    }

    fn stats(&self) -> StoreStats {
        self.cluster.stats()
    }
}
