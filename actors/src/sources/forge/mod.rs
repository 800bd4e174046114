//! Reads of forges. Each host and identity has one [`Reader`], and nothing is shared between two.

mod cache;
mod client_connector;
mod coalescer;
mod explainer;
mod reader;
mod sharing;
mod snapshots;

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

pub(crate) use client_connector::ClientConnector;
use parking_lot::Mutex;
pub(crate) use reader::{ForgeReader, Reader};
use tokio::sync::watch;
use wakeful_forge::{Capabilities, Connector, ForgeKey, Target};
use wakeful_protocol::{Error, Repository, ThreadId};
use wakeful_storage::cluster::Roster;

use crate::{alarm::Alarms, client::Client, env::Env};

/// An App has a reader for each owner that a start names. From this many on, those that never read anything are dropped.
const MANY_READERS: usize = 256;

pub(crate) struct Forges {
    env: Arc<Env>,
    alarms: Arc<Alarms>,
    connector: ClientConnector,
    readers: Mutex<BTreeMap<ForgeKey, Arc<Reader>>>,
    /// In a cluster, the nodes that share the budgets.
    roster: OnceLock<watch::Receiver<Arc<Roster>>>,
}

impl Forges {
    pub(crate) fn new(env: &Arc<Env>, alarms: &Arc<Alarms>, connector: ClientConnector) -> Self {
        Self {
            env: env.clone(),
            alarms: alarms.clone(),
            connector,
            readers: Mutex::default(),
            roster: OnceLock::new(),
        }
    }

    /// What the forge at `host` can do. An error refuses the host.
    pub(crate) fn capabilities(&self, host: &str) -> Result<Capabilities, Error> {
        self.connector.capabilities(host)
    }

    /// The reader of a thread's watch on `target`.
    pub(crate) fn reader_for(&self, thread: &ThreadId, target: &Target) -> Arc<Reader> {
        let repository = target.repository();
        self.reader(ForgeKey {
            host: repository.host().into(),
            identity: self.connector.identity(thread, repository),
        })
    }

    pub(crate) fn client(&self, name: &str) -> Option<&Arc<Client>> {
        self.connector.client(name)
    }

    /// How a client reads a repository outside any thread, or else how the operator does.
    pub(crate) fn key_of_caller(&self, client: Option<&Client>, repository: &Repository) -> ForgeKey {
        ForgeKey {
            host: repository.host().into(),
            identity: self.connector.identity_of_caller(client, repository),
        }
    }

    /// The reader with a key, unless its host is refused.
    pub(crate) fn checked_reader(&self, key: ForgeKey) -> Result<Arc<Reader>, Error> {
        self.capabilities(&key.host)?;
        Ok(self.reader(key))
    }

    /// The readers that have been needed so far, of those whose key `matches`.
    pub(crate) fn readers(&self, matches: impl Fn(&ForgeKey) -> bool) -> Vec<Arc<Reader>> {
        self.readers
            .lock()
            .iter()
            .filter(|(key, _)| matches(key))
            .map(|(_, reader)| reader.clone())
            .collect()
    }

    fn reader(&self, key: ForgeKey) -> Arc<Reader> {
        let start = |key: &ForgeKey| {
            let reader = Reader::start(&self.env, &self.alarms, &key.identity, self.connector.connect(key));
            // A burst of starts can be over before the first report.
            if let Some(roster) = self.roster.get() {
                reader.share(0, roster.borrow().others().count(), self.env.now());
            }
            Arc::new(reader)
        };
        let mut readers = self.readers.lock();
        if readers.len() >= MANY_READERS && !readers.contains_key(&key) {
            readers.retain(|_, reader| Arc::strong_count(reader) > 1 || reader.forge.status().points > 0);
        }
        readers.entry(key).or_insert_with_key(start).clone()
    }
}
