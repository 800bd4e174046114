//! Reads of forges. Each host and identity has one [`Reader`], and nothing is shared between two.

mod cache;
mod coalescer;
mod explainer;
mod reader;
mod sharing;
mod snapshots;

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
pub(crate) use reader::{ForgeReader, Reader};
use wakeful_forge::{Capabilities, Connector, ForgeKey, Target};
use wakeful_protocol::{Error, Repository, ThreadId};

use crate::{alarm::Alarms, env::Env};

pub(crate) struct Forges {
    env: Arc<Env>,
    alarms: Arc<Alarms>,
    connector: Arc<dyn Connector>,
    readers: Mutex<BTreeMap<ForgeKey, Arc<Reader>>>,
}

impl Forges {
    pub(crate) fn new(env: &Arc<Env>, alarms: &Arc<Alarms>, connector: Arc<dyn Connector>) -> Self {
        Self {
            env: env.clone(),
            alarms: alarms.clone(),
            connector,
            readers: Mutex::default(),
        }
    }

    /// What the forge at `host` can do. An error refuses the host.
    pub(crate) fn capabilities(&self, host: &str) -> Result<Capabilities, Error> {
        self.connector.capabilities(host)
    }

    /// The reader of a thread's watch on `target`.
    pub(crate) fn reader_for(&self, thread: &ThreadId, target: &Target) -> Arc<Reader> {
        let host = target.repository().host();
        self.reader(ForgeKey {
            host: host.into(),
            identity: self.connector.identity(thread, target.repository()),
        })
    }

    /// The reader with the runtime's own login, unless the host is refused.
    pub(crate) fn own_reader(&self, host: &str) -> Result<Arc<Reader>, Error> {
        self.capabilities(host)?;
        Ok(self.reader(ForgeKey::own(host)))
    }

    /// The key under which the runtime's own login reads `repository`.
    pub(crate) fn own_key(&self, repository: &Repository) -> ForgeKey {
        ForgeKey {
            host: repository.host().into(),
            identity: self.connector.own_identity(repository),
        }
    }

    /// The reader of `repository` with the runtime's own login, unless its host is refused.
    pub(crate) fn own_reader_of(&self, repository: &Repository) -> Result<Arc<Reader>, Error> {
        self.capabilities(repository.host())?;
        Ok(self.reader(self.own_key(repository)))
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
        let start = |key: &ForgeKey| Arc::new(Reader::start(&self.env, &self.alarms, self.connector.connect(key)));
        self.readers.lock().entry(key).or_insert_with_key(start).clone()
    }
}
