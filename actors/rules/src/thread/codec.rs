//! A thread's state as records in the store: each is a version byte and then JSON.
//!
//! | key | holds |
//! |---|---|
//! | `thread` | the header |
//! | `watch/ID` | one watch |
//! | `news/ID` | one watch's unfrozen events |
//! | `outbox` | the frozen wake, and since when news has waited. In format 1, every unfrozen event too |
//! | `told` | the last accepted wakes |
//! | `signals` | signals that came before their watch |
//! | `damaged/KEY` | bytes that could not be decoded, kept as they were |
//!
//! A record with another key, a higher version or an unknown kind of watch is *newer*: a later release wrote it. It never
//! enters the state, so no commit touches it.

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use jiff::Timestamp;
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use wakeful_protocol::{Event, EventKind, GiveUp, ThreadId, Wake, WatchId, WatchState};

use super::{
    ThreadState,
    state::{Header, Outbox, by_watch},
};
use crate::watch::WatchRecord;

const VERSION: u8 = 1;
const HEADER: &str = "thread";
const OUTBOX: &str = "outbox";
const TOLD: &str = "told";
const SIGNALS: &str = "signals";
const WATCH: &str = "watch/";
const NEWS: &str = "news/";
const DAMAGED: &str = "damaged/";

/// A thread's records, by key.
pub type Records = BTreeMap<String, Bytes>;

#[derive(PartialEq, Serialize, Deserialize)]
struct OutboxRecord {
    #[serde(default, skip_serializing)]
    queued: Vec<Event>,
    frozen: Option<Arc<Wake>>,
    since: Option<Timestamp>,
}

/// What was read but is not in the state. The next commit puts it right.
#[derive(Default)]
pub struct Leftovers {
    /// Records that could not be decoded just now.
    damaged: Vec<(String, Bytes)>,
    /// Unfrozen events as format 1 kept them.
    queued: Vec<Event>,
}

/// What to put and delete.
#[derive(Debug, Default)]
pub struct Changes {
    pub put: Vec<(String, Bytes)>,
    pub delete: Vec<String>,
}

pub struct Decoded {
    pub state: ThreadState,
    pub leftovers: Leftovers,
    /// The keys of records that were set aside before.
    pub set_aside: Vec<String>,
    /// The keys of those that a later release wrote.
    pub newer: Vec<String>,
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
    [HEADER, OUTBOX, TOLD, SIGNALS].contains(&key) || key.starts_with(NEWS)
}

/// Garbage nearly always begins with a higher byte too, so what follows must be JSON.
fn has_later_version(bytes: &[u8]) -> bool {
    let Some((version, json)) = bytes.split_first() else {
        return false;
    };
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
pub fn needs_later_release(records: &Records) -> bool {
    records
        .iter()
        .any(|(key, bytes)| is_essential(key) && has_later_version(bytes))
}

/// Whether a thread has any watch or unsent news. Nothing is decoded.
pub fn has_watches_or_news(records: &Records) -> bool {
    records
        .keys()
        .any(|key| key == OUTBOX || key.starts_with(WATCH) || key.starts_with(NEWS))
}

/// Reads what can be read. A damaged record costs only itself.
pub fn read(thread: ThreadId, records: Records, sequence: u64) -> Decoded {
    let state = ThreadState::blank(thread, sequence);
    let mut decoded = Decoded {
        state,
        leftovers: Leftovers::default(),
        set_aside: Vec::new(),
        newer: Vec::new(),
    };
    for (key, bytes) in records {
        match decoded.take(&key, &bytes) {
            Some(()) => {}
            None if is_newer(&key, &bytes) => decoded.newer.push(key),
            None => decoded.leftovers.damaged.push((key, bytes)),
        }
    }
    decoded.state.has_newer_records = !decoded.newer.is_empty();
    decoded
}

impl Decoded {
    /// Takes in one record, or gives `None` if it cannot be decoded.
    fn take(&mut self, key: &str, bytes: &[u8]) -> Option<()> {
        let state = &mut self.state;
        match key {
            HEADER => state.header = decode(bytes)?,
            TOLD => state.told = decode(bytes)?,
            SIGNALS => state.signals = decode(bytes)?,
            OUTBOX => {
                let OutboxRecord { queued, frozen, since } = decode(bytes)?;
                let outbox = Arc::make_mut(&mut state.outbox);
                outbox.frozen = frozen;
                outbox.since = since;
                self.leftovers.queued = queued;
            }
            _ if key.starts_with(NEWS) => {
                Arc::make_mut(&mut state.outbox).restore(watch_id(NEWS, key)?, decode(bytes)?)
            }
            _ if key.starts_with(WATCH) => state.watches.insert(watch_id(WATCH, key)?, decode(bytes)?),
            _ => self.set_aside.push(key.strip_prefix(DAMAGED)?.to_owned()),
        }
        Some(())
    }
}

impl Leftovers {
    pub fn damaged_keys(&self) -> impl Iterator<Item = &str> {
        self.damaged.iter().map(|(key, _)| key.as_str())
    }

    /// Gives the state that the thread goes on with.
    pub fn mend(&self, mut state: ThreadState, now: Timestamp) -> ThreadState {
        if !self.queued.is_empty() {
            Arc::make_mut(&mut state.outbox).push_front(by_watch(&self.queued), None);
        }
        if !self.damaged.is_empty() {
            self.report_damage(&mut state, now);
        }
        state
    }

    /// Tells the agent of damage that could have left it waiting: a watch that is lost, or a last wake that is.
    fn report_damage(&self, state: &mut ThreadState, now: Timestamp) {
        let is_lost = |lost: &str| self.damaged_keys().any(|key| key == lost);
        let outbox = Arc::make_mut(&mut state.outbox);
        outbox.since.get_or_insert(now);
        for (id, record) in state.watches.ended() {
            let news_is_lost = is_lost(&format!("{NEWS}{id}")) || (is_lost(OUTBOX) && !outbox.has_news_of(id));
            let unheard = record
                .ending()
                .filter(|ending| record.accepted_at.is_none_or(|at| at < ending.at));
            let wanted = unheard.filter(|ending| !record.muted && ending.state != WatchState::Cancelled);
            if let Some(ending) = wanted.filter(|_| news_is_lost) {
                let cause = format!(
                    "it ended ({}), and its last news was lost to a damaged record",
                    ending.reason
                );
                outbox.push(
                    id,
                    EventKind::GaveUp {
                        reason: GiveUp::Failures,
                        cause,
                    },
                    now,
                );
            }
        }
        for id in self.damaged.iter().filter_map(|(key, _)| watch_id(WATCH, key)) {
            let cause = "its stored record is damaged; start it again if it is still wanted".to_owned();
            state
                .watches
                .insert(id.clone(), WatchRecord::unreadable(cause.clone(), now));
            outbox.push(
                &id,
                EventKind::GaveUp {
                    reason: GiveUp::Failures,
                    cause,
                },
                now,
            );
        }
    }
}

fn header_record(state: &ThreadState) -> Option<&Header> {
    (!state.is_blank()).then_some(&state.header)
}

fn outbox_record(outbox: &Outbox) -> Option<OutboxRecord> {
    (!outbox.is_empty()).then(|| OutboxRecord {
        queued: Vec::new(),
        frozen: outbox.frozen.clone(),
        since: outbox.since,
    })
}

/// The commit that turns `stored` and its `leftovers` into `next`. It visits only what differs.
pub fn changes(stored: &ThreadState, leftovers: &Leftovers, next: &ThreadState) -> Changes {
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
    let [old, new] = [stored, next].map(|state| Some(&*state.told).filter(|told| !told.is_empty()));
    changes.compare(|| TOLD.into(), old, new);
    let [old, new] = [stored, next].map(|state| Some(&*state.signals).filter(|kept| !kept.is_empty()));
    changes.compare(|| SIGNALS.into(), old, new);
    for id in next.outbox.requeued_since(&stored.outbox) {
        changes.compare(
            || format!("{NEWS}{id}"),
            stored.outbox.queue_of(id),
            next.outbox.queue_of(id),
        );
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

    pub fn is_empty(&self) -> bool {
        self.put.is_empty() && self.delete.is_empty()
    }
}
