//! Answers that several watches want, each fetched once.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::OnceCell, time::Instant};

const MAX_ENTRIES: usize = 256;
/// How long an answer is kept that may change, or that a second try may better.
const BRIEFLY: Duration = Duration::from_secs(60);

pub(super) struct Cache<K, V> {
    /// Oldest first.
    entries: Mutex<VecDeque<Entry<K, V>>>,
    is_final: fn(&K, &V) -> bool,
}

struct Entry<K, V> {
    key: K,
    asked: Instant,
    value: Arc<OnceCell<V>>,
}

impl<K: Clone + PartialEq, V: Clone> Cache<K, V> {
    pub(super) fn new(is_final: fn(&K, &V) -> bool) -> Self {
        Self {
            entries: Mutex::default(),
            is_final,
        }
    }

    /// If the caller who is fetching goes away, the next one that waits takes over.
    pub(super) async fn get(&self, key: &K, fetch: impl Future<Output = V>) -> V {
        self.cell(key).get_or_init(|| fetch).await.clone()
    }

    fn cell(&self, key: &K) -> Arc<OnceCell<V>> {
        let mut entries = self.entries.lock();
        entries.retain(|entry| {
            let is_final = entry
                .value
                .get()
                .is_some_and(|value| (self.is_final)(&entry.key, value));
            is_final || entry.asked.elapsed() < BRIEFLY
        });
        if let Some(entry) = entries.iter().find(|entry| entry.key == *key) {
            return entry.value.clone();
        }
        if entries.len() == MAX_ENTRIES {
            entries.pop_front();
        }
        let value = Arc::<OnceCell<V>>::default();
        entries.push_back(Entry {
            key: key.clone(),
            asked: Instant::now(),
            value: value.clone(),
        });
        value
    }
}
