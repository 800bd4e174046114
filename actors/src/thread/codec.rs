//! A ledger as records in the store: each is a version byte and then JSON.
//!
//! | key | holds |
//! |---|---|
//! | `thread` | the header |
//! | `watch/ID` | one watch |
//! | `news/ID` | one watch's unfrozen events |
//! | `outbox` | the frozen wake, and since when news has waited. In format 1, every unfrozen event too |
//! | `told` | the last accepted wakes |
//! | `damaged/KEY` | bytes that could not be decoded, kept as they were |
//!
//! A record with another key, a higher version or an unknown kind of watch is *newer*: a later release wrote it. It never
//! enters the ledger, so no commit touches it.

use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use wakeful_protocol::{Event, EventKind, GiveUp, Wake, WatchId, WatchState};
use wakeful_storage::Stored;

use super::ledger::{Header, Ledger, Outbox, by_watch};
use crate::watch::WatchRecord;

const VERSION: u8 = 1;
const HEADER: &str = "thread";
const OUTBOX: &str = "outbox";
const TOLD: &str = "told";
const WATCH: &str = "watch/";
const NEWS: &str = "news/";
const DAMAGED: &str = "damaged/";

#[derive(PartialEq, Serialize, Deserialize)]
struct OutboxRecord {
    #[serde(default, skip_serializing)]
    queued: Vec<Event>,
    frozen: Option<Arc<Wake>>,
    since: Option<Timestamp>,
}

/// What was read but is not in the ledger. The next commit puts it right.
#[derive(Default)]
pub(super) struct Leftovers {
    /// Records that could not be decoded just now.
    pub(super) damaged: Vec<(String, Bytes)>,
    /// Unfrozen events as format 1 kept them.
    queued: Vec<Event>,
}

/// What to put and delete.
#[derive(Debug, Default)]
pub(super) struct Changes {
    pub(super) put: Vec<(String, Bytes)>,
    pub(super) delete: Vec<String>,
}

pub(super) struct Decoded {
    pub(super) ledger: Ledger,
    pub(super) leftovers: Leftovers,
    /// The keys of records that were set aside before.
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

fn watch_id(prefix: &str, key: &str) -> Option<WatchId> {
    key.strip_prefix(prefix)?.parse().ok()
}

/// Whether the thread rewrites this record as it runs, whatever its watches are.
fn is_essential(key: &str) -> bool {
    [HEADER, OUTBOX, TOLD].contains(&key) || key.starts_with(NEWS)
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
        has_later_version(bytes) || !is_essential(key)
    }
}

/// Whether a later release wrote a record that the thread cannot run without.
pub(super) fn needs_later_release(stored: &Stored) -> bool {
    stored.records.iter().any(|(key, bytes)| is_essential(key) && has_later_version(bytes))
}

/// Whether a thread has any watch or unsent news. Nothing is decoded.
pub(super) fn has_watches_or_news(stored: &Stored) -> bool {
    stored.records.keys().any(|key| key == OUTBOX || key.starts_with(WATCH) || key.starts_with(NEWS))
}

/// Reads what can be read. A damaged record costs only itself.
pub(super) fn read(stored: Stored, sequence: u64) -> Decoded {
    let ledger = Ledger::blank(stored.thread, sequence);
    let mut decoded = Decoded { ledger, leftovers: Leftovers::default(), set_aside: Vec::new(), newer: Vec::new() };
    for (key, bytes) in stored.records {
        match decoded.take(&key, &bytes) {
            Some(()) => {}
            None if is_newer(&key, &bytes) => decoded.newer.push(key),
            None => decoded.leftovers.damaged.push((key, bytes)),
        }
    }
    decoded.ledger.has_newer_records = !decoded.newer.is_empty();
    decoded
}

impl Decoded {
    /// Takes in one record, or gives `None` if it cannot be decoded.
    fn take(&mut self, key: &str, bytes: &[u8]) -> Option<()> {
        let ledger = &mut self.ledger;
        match key {
            HEADER => ledger.header = decode(bytes)?,
            TOLD => ledger.told = decode(bytes)?,
            OUTBOX => {
                let OutboxRecord { queued, frozen, since } = decode(bytes)?;
                let outbox = Arc::make_mut(&mut ledger.outbox);
                outbox.frozen = frozen;
                outbox.since = since;
                self.leftovers.queued = queued;
            }
            _ if key.starts_with(NEWS) => {
                Arc::make_mut(&mut ledger.outbox).restore(watch_id(NEWS, key)?, decode(bytes)?)
            }
            _ if key.starts_with(WATCH) => ledger.watches.insert(watch_id(WATCH, key)?, decode(bytes)?),
            _ => self.set_aside.push(key.strip_prefix(DAMAGED)?.to_owned()),
        }
        Some(())
    }
}

impl Leftovers {
    /// Gives the ledger that the thread goes on with.
    pub(super) fn mend(&self, mut ledger: Ledger, now: Timestamp) -> Ledger {
        if !self.queued.is_empty() {
            Arc::make_mut(&mut ledger.outbox).push_front(by_watch(&self.queued));
        }
        if !self.damaged.is_empty() {
            self.report_damage(&mut ledger, now);
        }
        ledger
    }

    /// Tells the agent of damage that could have left it waiting: a watch that is lost, or a last wake that is.
    fn report_damage(&self, ledger: &mut Ledger, now: Timestamp) {
        let is_lost = |lost: &str| self.damaged.iter().any(|(key, _)| key == lost);
        let outbox = Arc::make_mut(&mut ledger.outbox);
        outbox.since.get_or_insert(now);
        for (id, record) in ledger.watches.ended() {
            let news_is_lost = is_lost(&format!("{NEWS}{id}")) || (is_lost(OUTBOX) && !outbox.has_news_of(id));
            let unheard = record.ending().filter(|ending| record.accepted_at.is_none_or(|at| at < ending.at));
            let wanted = unheard.filter(|ending| !record.muted && ending.state != WatchState::Cancelled);
            if let Some(ending) = wanted.filter(|_| news_is_lost) {
                let cause = format!("it ended ({}), and its last news was lost to a damaged record", ending.reason);
                outbox.push(id, EventKind::GaveUp { reason: GiveUp::Failures, cause }, now);
            }
        }
        for id in self.damaged.iter().filter_map(|(key, _)| watch_id(WATCH, key)) {
            let cause = "its stored record is damaged; start it again if it is still wanted".to_owned();
            ledger.watches.insert(id.clone(), WatchRecord::unreadable(cause.clone(), now));
            outbox.push(&id, EventKind::GaveUp { reason: GiveUp::Failures, cause }, now);
        }
    }
}

fn header_record(ledger: &Ledger) -> Option<&Header> {
    (!ledger.is_blank()).then_some(&ledger.header)
}

fn outbox_record(outbox: &Outbox) -> Option<OutboxRecord> {
    (!outbox.is_empty()).then(|| OutboxRecord {
        queued: Vec::new(),
        frozen: outbox.frozen.clone(),
        since: outbox.since,
    })
}

/// The commit that turns `stored` and its `leftovers` into `next`. It visits only what differs.
pub(super) fn changes(stored: &Ledger, leftovers: &Leftovers, next: &Ledger) -> Changes {
    let mut changes = Changes::default();
    for (key, bytes) in &leftovers.damaged {
        changes.delete.push(key.clone());
        changes.put.push((format!("{DAMAGED}{key}"), bytes.clone()));
    }
    changes.compare(|| HEADER.into(), header_record(stored), header_record(next));
    let mut old = outbox_record(&stored.outbox);
    // With events left over, the outbox as it was read does not show what its record holds.
    if !leftovers.queued.is_empty() || leftovers.damaged.iter().any(|(key, _)| key.starts_with(NEWS)) {
        changes.delete.push(OUTBOX.into());
        old = None;
    }
    changes.compare(|| OUTBOX.into(), old.as_ref(), outbox_record(&next.outbox).as_ref());
    let [old, new] = [stored, next].map(|ledger| Some(&*ledger.told).filter(|told| !told.is_empty()));
    changes.compare(|| TOLD.into(), old, new);
    for id in next.outbox.requeued_since(&stored.outbox) {
        changes.compare(|| format!("{NEWS}{id}"), stored.outbox.queue_of(id), next.outbox.queue_of(id));
    }
    for id in next.watches.changed_since(&stored.watches) {
        changes.compare(|| format!("{WATCH}{id}"), stored.watches.get(id), next.watches.get(id));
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
