//! A thread's watches. The pending ones are kept apart, so that going through them costs nothing for the ended ones.

use std::{collections::BTreeSet, sync::Arc};

use wakeful_protocol::WatchId;

use super::by_watch::{ByWatch, differences};
use crate::{kinds::Watch, watch::WatchRecord};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Watches {
    pending: ByWatch<WatchRecord>,
    ended: ByWatch<WatchRecord>,
}

impl Watches {
    pub(crate) fn get(&self, id: &WatchId) -> Option<&WatchRecord> {
        self.pending.get(id).or_else(|| self.ended.get(id)).map(Arc::as_ref)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.pending.is_empty() && self.ended.is_empty()
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = &WatchId> {
        self.pending.keys().chain(self.ended.keys())
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = (&WatchId, &Watch)> {
        self.pending
            .iter()
            .filter_map(|(id, record)| Some((id, &record.progress()?.watch)))
    }

    pub(crate) fn ended(&self) -> impl ExactSizeIterator<Item = (&WatchId, &Arc<WatchRecord>)> {
        self.ended.iter()
    }

    /// Adds or replaces a record. A watch that has ended never becomes pending again.
    pub(crate) fn insert(&mut self, id: WatchId, record: WatchRecord) {
        if record.progress().is_some() {
            self.pending.insert(id, Arc::new(record));
        } else {
            self.pending.remove(&id);
            self.ended.insert(id, Arc::new(record));
        }
    }

    /// Changes a watch's record, if it has one.
    pub(super) fn edit(&mut self, id: &WatchId, change: impl FnOnce(&mut WatchRecord)) {
        if let Some(mut record) = self.get(id).cloned() {
            change(&mut record);
            self.insert(id.clone(), record);
        }
    }

    pub(super) fn remove_ended(&mut self, id: &WatchId) {
        self.ended.remove(id);
    }

    /// The watches that were added, changed or removed since `old`.
    pub(crate) fn changed_since<'a>(&'a self, old: &'a Self) -> BTreeSet<&'a WatchId> {
        differences(&old.pending, &self.pending)
            .chain(differences(&old.ended, &self.ended))
            .collect()
    }
}
