//! The [`Host`] of a caller that pulls the wakes of all threads whose ids have a prefix.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use futures::future::BoxFuture;
use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use wakeful_protocol::{Answer, Error, ErrorCode, ThreadId, Wake};

use crate::host::Host;

/// For the operator, and for each client, so that none can use up another's.
const MAX_PREFIXES: usize = 1024;

/// Every prefix that has a subscriber.
#[derive(Default)]
pub(crate) struct Prefixes(RwLock<BTreeMap<String, Arc<Offers>>>);

/// The offers that one subscriber has yet to take: at most one for each thread.
#[derive(Default)]
pub(crate) struct Offers {
    /// In the order in which they were made.
    waiting: Mutex<BTreeMap<u64, Wake>>,
    made: AtomicU64,
    added: Notify,
    pub(crate) replaced: CancellationToken,
    /// The subscriber, unless that is the operator.
    client: Option<String>,
}

impl Prefixes {
    /// Takes a prefix, from an older subscriber too. A client takes one only from herself.
    pub(crate) fn claim(&self, prefix: &str, client: Option<&str>) -> Result<Arc<Offers>, Error> {
        let mut prefixes = self.0.write();
        let is_callers = |offers: &Arc<Offers>| offers.client.as_deref() == client;
        if client.is_some() && prefixes.get(prefix).is_some_and(|held| !is_callers(held)) {
            let message = "the operator subscribes to that prefix; subscribe to a longer one, or to each thread";
            return Err(Error::new(ErrorCode::NotPermitted, message));
        }
        if prefixes.values().filter(|held| is_callers(held)).count() >= MAX_PREFIXES && !prefixes.contains_key(prefix) {
            let message = format!("{MAX_PREFIXES} prefixes have a subscriber already; use fewer and shorter ones");
            return Err(Error::new(ErrorCode::Limit, message));
        }
        let offers = Arc::new(Offers {
            client: client.map(Into::into),
            ..Offers::default()
        });
        if let Some(older) = prefixes.insert(prefix.into(), offers.clone()) {
            older.replaced.cancel();
        }
        Ok(offers)
    }

    pub(crate) fn release(&self, prefix: &str, offers: &Arc<Offers>) {
        let mut prefixes = self.0.write();
        if prefixes.get(prefix).is_some_and(|held| Arc::ptr_eq(held, offers)) {
            prefixes.remove(prefix);
        }
    }

    /// The subscriber of the longest prefix that a thread has.
    pub(crate) fn host_of(&self, thread: &ThreadId) -> Option<Arc<dyn Host>> {
        let prefixes = self.0.read();
        let mut longest_first = prefixes.iter().rev();
        let (_, offers) = longest_first.find(|(prefix, _)| thread.as_str().starts_with(*prefix))?;
        Some(offers.clone())
    }
}

impl Offers {
    /// Waits for the oldest offer. This is cancel-safe.
    pub(crate) async fn take(&self) -> Wake {
        loop {
            if let Some((_, wake)) = self.waiting.lock().pop_first() {
                return wake;
            }
            self.added.notified().await;
        }
    }
}

impl Host for Offers {
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            let serial = self.made.fetch_add(1, Relaxed);
            let _offer = Offer { offers: self, serial };
            self.waiting.lock().insert(serial, wake.clone());
            self.added.notify_one();
            // The answer comes through the runtime.
            std::future::pending().await
        })
    }
}

/// Takes an offer back when its call ends, so that a slow subscriber is given nothing after a Stop.
struct Offer<'a> {
    offers: &'a Offers,
    serial: u64,
}

impl Drop for Offer<'_> {
    fn drop(&mut self) {
        self.offers.waiting.lock().remove(&self.serial);
    }
}
