//! Everything that is stored of one thread, and every rule for changing it.
//!
//! The thread actor changes a copy, commits it, and only then acts. Parts are shared between copies, so that is cheap
//! and a commit holds only the parts that differ.

mod admission;
mod by_watch;
mod edit;
mod environment;
mod header;
mod linger;
mod merging;
mod names;
mod outbox;
mod retention;
mod signals;
#[cfg(test)]
mod tests;
mod view;
mod wakes;
mod watches;

use std::sync::Arc;

pub use admission::{Admission, HostCheck, Load, crash_count, lost_to_stop};
pub(super) use header::Header;
use jiff::Timestamp;
pub(super) use outbox::Outbox;
pub use retention::Finished;
use serde::{Deserialize, Serialize};
use signals::Kept;
use wakeful_protocol::{
    EventCount, EventKind, Generation, ThreadAction, ThreadId, ThreadUpdate, Wake, WakeId, WatchId, WatchState,
};
pub(super) use wakes::by_watch;
use watches::Watches;

use crate::{
    kind::End,
    kinds::Watch,
    settings::Timing,
    watch::{Draft, Life, Progress, Step, WatchRecord},
};

#[derive(Clone, Debug, PartialEq)]
pub struct ThreadState {
    pub id: ThreadId,
    pub(super) header: Header,
    pub(super) watches: Watches,
    pub(super) outbox: Arc<Outbox>,
    /// The last few wakes that were accepted, oldest first.
    pub(super) told: Arc<Vec<Told>>,
    /// Signals that came before their watch, oldest first.
    pub(super) signals: Arc<Vec<Kept>>,
    /// Whether the store also holds records of a later release, which will want the header.
    pub(super) has_newer_records: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Told {
    id: WakeId,
    text: String,
    at: Timestamp,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    events: Vec<EventCount>,
}

/// Why an action ends the thread's watches, if it does.
pub fn halts(action: ThreadAction) -> Option<&'static str> {
    match action {
        ThreadAction::Stop => Some("the thread was stopped"),
        ThreadAction::Settle => Some("the thread was settled"),
        ThreadAction::Archive => Some("the thread was archived"),
        _ => None,
    }
}

impl ThreadState {
    /// A thread of which nothing is stored. `sequence` is the store's.
    pub(crate) fn blank(id: ThreadId, sequence: u64) -> Self {
        let header = Header {
            generation: Generation(sequence),
            ..Header::default()
        };
        Self {
            id,
            header,
            watches: Watches::default(),
            outbox: Arc::default(),
            told: Arc::default(),
            signals: Arc::default(),
            has_newer_records: false,
        }
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.header.touched_at.is_none() && self.outbox.is_empty() && !self.has_history()
    }

    fn has_history(&self) -> bool {
        !self.watches.is_empty() || !self.told.is_empty() || !self.signals.is_empty() || self.has_newer_records
    }

    pub fn pending(&self) -> impl Iterator<Item = (&WatchId, &Watch)> {
        self.watches.pending()
    }

    pub fn pending_ids(&self) -> Vec<WatchId> {
        self.pending().map(|(id, _)| id.clone()).collect()
    }

    /// The `run` watches that have ended. Each may still have a command, and has its output.
    pub fn ended_runs(&self) -> impl Iterator<Item = &WatchId> {
        self.watches
            .ended()
            .filter(|(_, record)| record.is_ended_run())
            .map(|(id, _)| id)
    }

    /// Those of them that `next` no longer has.
    pub fn runs_pruned_in(&self, next: &Self) -> Vec<WatchId> {
        let changed = next.watches.changed_since(&self.watches).into_iter();
        let is_pruned =
            |id: &&WatchId| next.record(id).is_none() && self.record(id).is_some_and(WatchRecord::is_ended_run);
        changed.filter(is_pruned).cloned().collect()
    }

    pub(crate) fn ended_count(&self) -> usize {
        self.watches.ended().len()
    }

    pub fn record(&self, id: &WatchId) -> Option<&WatchRecord> {
        self.watches.get(id)
    }

    /// `None` unless the watch is pending.
    pub fn progress(&self, id: &WatchId) -> Option<&Arc<Progress>> {
        self.record(id)?.progress()
    }

    pub fn is_pending(&self, id: &WatchId) -> bool {
        self.progress(id).is_some()
    }

    /// Whether any news is not yet accepted.
    pub fn has_news(&self) -> bool {
        !self.outbox.is_empty()
    }

    /// Whether a watch is pending, or has news that is not yet accepted.
    pub fn is_live(&self) -> bool {
        self.pending().next().is_some() || self.has_news()
    }

    /// Adds a watch, with what its first look found.
    pub fn add(&mut self, id: &WatchId, draft: &Draft, step: Step, now: Timestamp) {
        if let Some(directory) = &draft.request.project {
            let was_waiting = self.pending().next().is_some();
            self.header.edit_names(|names| names.start_in(directory, was_waiting));
        }
        let progress = Arc::new(step.progress.clone());
        let mut record = WatchRecord::new(draft.terms, draft.note.clone(), progress);
        record.linger = draft.linger;
        self.watches.insert(id.clone(), record);
        self.apply(id, step, now);
    }

    /// Takes a watch's new state and its events together, and drops unsent news that the new state outdates.
    pub fn apply(&mut self, id: &WatchId, Step { mut progress, findings }: Step, now: Timestamp) {
        if !self.is_pending(id) {
            return;
        }
        if !self.outbox.queued_for(id).is_empty() || !findings.events.is_empty() {
            let outbox = Arc::make_mut(&mut self.outbox);
            outbox.revise(id, |event| progress.watch.revise(event));
            for event in findings.events {
                match event {
                    EventKind::Output { text } if progress.watch.event_rule(&event).accumulates => {
                        outbox.add_lines(id, text, now);
                    }
                    event => outbox.push(id, event, now),
                }
            }
        }
        self.watches.edit(id, |record| {
            record.life = Life::Pending(Arc::new(progress));
            if findings.fresh_start {
                record.streak = 0;
            }
            if let Some(end) = findings.end {
                record.end(end, now);
            }
        });
    }

    /// Ends a watch on purpose. Gives the frozen wake, if nobody wants it any more.
    pub fn cancel(&mut self, id: &WatchId, now: Timestamp) -> Option<Arc<Wake>> {
        if !self.is_pending(id) && !self.outbox.has_news_of(id) {
            return None;
        }
        self.watches.edit(id, |record| {
            record.muted = true;
            if record.progress().is_some() {
                record.end((WatchState::Cancelled, "it was cancelled".into()), now);
            }
        });
        let outbox = Arc::make_mut(&mut self.outbox);
        outbox.revise(id, |_| None);
        outbox.withdraw_if(|watch| self.watches.get(watch).is_none_or(|record| record.muted))
    }

    /// A watch's events in the `frozen` wake, and then those that are in no wake yet.
    pub fn unsent(&self, id: &WatchId, frozen: Option<&Wake>) -> Vec<EventKind> {
        let frozen = frozen.into_iter().flat_map(|wake| &wake.events);
        let own = frozen.filter(|event| event.watch == *id).map(|event| &event.kind);
        own.chain(self.outbox.queued_events(id)).cloned().collect()
    }

    /// Applies an action. Gives the frozen wake that it discards.
    pub fn act(&mut self, action: ThreadAction, sequence: u64, now: Timestamp) -> Option<Arc<Wake>> {
        let status = self.header.status.after(action);
        let reason = halts(action);
        if reason.is_some() || status != self.header.status {
            self.header.status = status;
            self.header.touched_at = Some(now);
        }
        let reason = reason?;
        self.header.generation = Generation(self.header.generation.0.max(sequence) + 1);
        self.header.stopped = true;
        self.end_all((WatchState::Cancelled, reason.into()), now)
    }

    /// Ends every pending watch and discards unsent news and kept signals. Gives the wake that was frozen.
    fn end_all(&mut self, end: End, now: Timestamp) -> Option<Arc<Wake>> {
        for id in self.pending_ids() {
            self.watches.edit(&id, |record| record.end(end.clone(), now));
        }
        self.signals = Arc::default();
        std::mem::take(&mut self.outbox).frozen.clone()
    }

    pub fn update(&mut self, update: &ThreadUpdate, timing: &Timing, now: Timestamp) {
        self.header.update(update, timing, now);
        self.enforce_access(now);
    }
}
