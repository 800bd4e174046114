//! A node's [`Link`] to the database, which outlasts its leases.

use std::{
    sync::{Arc, atomic::AtomicU64},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::timeout;
use wakeful_protocol::duration;

use super::{Call, Database, Spending};
use crate::{StoreError, StoreStats};

/// However short the lease, a large read or write gets this long.
const LEAST_PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Link {
    pub(super) database: Arc<dyn Database>,
    pub(super) lease: Duration,
    /// At least the highest revision of any shard that this node holds.
    pub(super) sequence: AtomicU64,
    pub(super) stats: Mutex<StoreStats>,
    /// Since the node last joined.
    pub(super) spending: Mutex<Spending>,
    pub(super) lapses: Mutex<u64>,
}

impl Link {
    pub(super) fn new(database: Arc<dyn Database>, lease: Duration) -> Self {
        Self {
            database,
            lease,
            sequence: AtomicU64::new(0),
            stats: Mutex::default(),
            spending: Mutex::default(),
            lapses: Mutex::default(),
        }
    }

    pub(super) async fn call<T>(&self, call: Call<'_, T>) -> Result<T, StoreError> {
        self.call_within(self.lease.max(LEAST_PATIENCE), call).await
    }

    /// Records a failure, which stands until the next good write.
    pub(super) async fn call_within<T>(&self, limit: Duration, call: Call<'_, T>) -> Result<T, StoreError> {
        let silence = |_| {
            let cause = format!("it gave no answer in {}", duration::format(limit));
            Err(StoreError::during("reach the database")(cause))
        };
        let outcome = timeout(limit, call).await.unwrap_or_else(silence);
        if let Err(error) = &outcome
            && self.stats.lock().last_error.replace(error.to_string()).is_none()
        {
            tracing::warn!(%error, "the database is failing");
        }
        outcome
    }

    pub(super) fn note_good_write(&self) {
        if self.stats.lock().last_error.take().is_some() {
            tracing::info!("the database works again");
        }
    }
}
