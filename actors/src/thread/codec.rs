//! A ledger as records in the store: each is a version byte and then JSON.
//!
//! | key | holds |
//! |---|---|
//! | `thread` | the header |
//! | `watch/ID` | one watch |
//! | `outbox` | unsent events, and the frozen wake |
//! | `told` | the last accepted wakes |
//! | `damaged/KEY` | bytes that could not be decoded, kept as they were |
//!
//! A record with another key, a higher version or an unknown kind of watch is *newer*: a later release wrote it. It never
//! enters the ledger, so no commit touches it.

use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use serde::{
    Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use wakeful_protocol::{EventKind, GiveUp, WatchId, WatchState};
use wakeful_storage::Stored;

use super::ledger::Ledger;
use crate::watch::WatchRecord;

const VERSION: u8 = 1;
const HEADER: &str = "thread";
const OUTBOX: &str = "outbox";
const TOLD: &str = "told";
const WATCH: &str = "watch/";
const DAMAGED: &str = "damaged/";
/// The records that a thread rewrites as it runs, whatever its watches are.
const ESSENTIAL: [&str; 3] = [HEADER, OUTBOX, TOLD];

/// What to put and delete.
#[derive(Debug, Default)]
pub(super) struct Changes {
    pub(super) put: Vec<(String, Bytes)>,
    pub(super) delete: Vec<String>,
}

pub(super) struct Decoded {
    pub(super) ledger: Ledger,
    /// Records that could not be decoded just now.
    pub(super) damaged: Vec<(String, Bytes)>,
    /// The keys of those that were set aside before.
    pub(super) set_aside: Vec<String>,
    /// The keys of those that a later release wrote.
    pub(super) newer: Vec<String>,
}

fn encode(value: &impl Serialize) -> Bytes {
    let mut bytes = vec![VERSION];
    serde_json::to_writer(&mut bytes, value).expect("records have string keys and finite numbers");
    bytes.into()
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    serde_json::from_slice(bytes.strip_prefix(&[VERSION])?).ok()
}

fn watch_id(key: &str) -> Option<WatchId> {
    key.strip_prefix(WATCH)?.parse().ok()
}

/// Garbage nearly always begins with a higher byte too, so what follows must be JSON.
fn has_later_version(bytes: &[u8]) -> bool {
    let Some((version, json)) = bytes.split_first() else { return false };
    *version > VERSION && serde_json::from_slice::<IgnoredAny>(json).is_ok()
}

/// Whether a record that cannot be decoded is a later release's, and not damaged.
fn is_newer(key: &str, bytes: &[u8]) -> bool {
    if key.starts_with(WATCH) {
        has_later_version(bytes) || decode(bytes).is_some_and(|json| WatchRecord::is_of_unknown_kind(&json))
    } else {
        has_later_version(bytes) || !ESSENTIAL.contains(&key)
    }
}

/// Whether a later release wrote a record that the thread cannot run without.
pub(crate) fn needs_later_release(stored: &Stored) -> bool {
    ESSENTIAL.iter().filter_map(|key| stored.records.get(*key)).any(|bytes| has_later_version(bytes))
}

/// Reads what can be read. A damaged record costs only itself.
pub(super) fn read(stored: Stored, sequence: u64) -> Decoded {
    let mut ledger = Ledger::blank(stored.thread, sequence);
    let (mut damaged, mut set_aside, mut newer) = (Vec::new(), Vec::new(), Vec::new());
    for (key, bytes) in stored.records {
        let read = match &*key {
            HEADER => decode(&bytes).map(|header| ledger.header = header),
            OUTBOX => decode(&bytes).map(|outbox| ledger.outbox = outbox),
            TOLD => decode(&bytes).map(|told| ledger.told = told),
            _ if key.starts_with(DAMAGED) => key.strip_prefix(DAMAGED).map(|key| set_aside.push(key.to_owned())),
            _ => watch_id(&key).zip(decode(&bytes)).map(|(id, record)| _ = ledger.watches.insert(id, record)),
        };
        match read {
            Some(()) => {}
            None if is_newer(&key, &bytes) => newer.push(key),
            None => damaged.push((key, bytes)),
        }
    }
    ledger.has_newer_records = !newer.is_empty();
    Decoded { ledger, damaged, set_aside, newer }
}

/// Tells the agent of damage that could have left it waiting: a watch that is lost, or a last wake that is.
pub(super) fn report_damage(ledger: &mut Ledger, damaged: &[(String, Bytes)], now: Timestamp) {
    let outbox_is_lost = damaged.iter().any(|(key, _)| key == OUTBOX);
    for (id, record) in ledger.watches.iter().filter(|_| outbox_is_lost) {
        let unheard = record.ending().filter(|ending| record.accepted_at.is_none_or(|at| at < ending.at));
        if let Some(ending) = unheard.filter(|ending| !record.muted && ending.state != WatchState::Cancelled) {
            let cause = format!("it ended ({}), and its last news was lost to a damaged record", ending.reason);
            Arc::make_mut(&mut ledger.outbox).push(id, EventKind::GaveUp { reason: GiveUp::Failures, cause }, now);
        }
    }
    for id in damaged.iter().filter_map(|(key, _)| watch_id(key)) {
        let cause = "its stored record is damaged; start it again if it is still wanted".to_owned();
        ledger.watches.insert(id.clone(), Arc::new(WatchRecord::unreadable(cause.clone(), now)));
        Arc::make_mut(&mut ledger.outbox).push(&id, EventKind::GaveUp { reason: GiveUp::Failures, cause }, now);
    }
}

/// The commit that turns `stored` into `next`, and sets `damaged` aside.
pub(super) fn changes(stored: &Ledger, next: &Ledger, damaged: &[(String, Bytes)]) -> Changes {
    fn header(ledger: &Ledger) -> Option<&super::ledger::Header> {
        (!ledger.is_blank()).then_some(&ledger.header)
    }
    let mut changes = Changes::default();
    for (key, bytes) in damaged {
        changes.delete.push(key.clone());
        changes.put.push((format!("{DAMAGED}{key}"), bytes.clone()));
    }
    changes.compare(|| HEADER.into(), header(stored), header(next));
    let [old, new] = [stored, next].map(|ledger| Some(&*ledger.outbox).filter(|outbox| !outbox.is_empty()));
    changes.compare(|| OUTBOX.into(), old, new);
    let [old, new] = [stored, next].map(|ledger| Some(&*ledger.told).filter(|told| !told.is_empty()));
    changes.compare(|| TOLD.into(), old, new);
    let gone = stored.watches.keys().filter(|id| !next.watches.contains_key(*id));
    for id in next.watches.keys().chain(gone) {
        let [old, new] = [stored, next].map(|ledger| ledger.watches.get(id).map(|record| &**record));
        changes.compare(|| format!("{WATCH}{id}"), old, new);
    }
    changes
}

impl Changes {
    fn compare<T: PartialEq + Serialize>(&mut self, key: impl FnOnce() -> String, old: Option<&T>, new: Option<&T>) {
        match (old, new) {
            (Some(old), Some(new)) if std::ptr::eq(old, new) || old == new => {}
            (_, Some(new)) => self.put.push((key(), encode(new))),
            (Some(_), None) => self.delete.push(key()),
            (None, None) => {}
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.put.is_empty() && self.delete.is_empty()
    }
}
