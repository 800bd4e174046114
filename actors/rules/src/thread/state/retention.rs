//! What a thread forgets, and when. A watch is *finished* once it has ended and has nothing left to send.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use wakeful_protocol::{Access, WatchId};

use super::{Header, ThreadState, header::Status};
use crate::settings::{Limits, Timing};

/// An index of a thread's finished watches, in the order that they ended.
pub struct Finished(BTreeSet<(Timestamp, WatchId)>);

impl Finished {
    pub fn of(state: &ThreadState) -> Self {
        Self(state.watches.ended().filter_map(|(id, _)| state.finished(id)).collect())
    }

    /// Turns the index of `old` into that of `new`.
    pub fn follow(&mut self, old: &ThreadState, new: &ThreadState) {
        let mut changed = new.watches.changed_since(&old.watches);
        changed.extend(new.outbox.requeued_since(&old.outbox));
        if new.outbox.frozen != old.outbox.frozen {
            changed.extend(old.outbox.frozen_watches().chain(new.outbox.frozen_watches()));
        }
        for id in changed {
            if let Some(entry) = old.finished(id) {
                self.0.remove(&entry);
            }
            self.0.extend(new.finished(id));
        }
    }

    /// How many more there are than a thread lists.
    fn excess(&self, limits: &Limits) -> usize {
        self.0.len().saturating_sub(limits.thread_ended_watches as usize)
    }
}

impl ThreadState {
    /// A watch's entry in the index, if it is finished.
    fn finished(&self, id: &WatchId) -> Option<(Timestamp, WatchId)> {
        let ending = self.watches.get(id)?.ending()?;
        (!self.outbox.has_news_of(id)).then(|| (ending.at, id.clone()))
    }

    /// When the header can go, if nothing else keeps it.
    fn header_left_at(&self) -> Option<Timestamp> {
        let kept = self.header.status != Status::Active || self.header.access == Some(Access::Restricted);
        self.header.touched_at.filter(|_| !kept && !self.has_history())
    }

    /// When there is next something to prune.
    pub fn prune_at(&self, finished: &Finished, timing: &Timing, limits: &Limits) -> Option<Timestamp> {
        if finished.excess(limits) > 0 {
            return Some(Timestamp::MIN);
        }
        let watch = finished.0.first().map(|(at, _)| *at);
        let wake = self.told.first().map(|told| told.at);
        let oldest = [watch, wake, self.header_left_at()].into_iter().flatten().min();
        let signals = self.signals.iter().map(|kept| kept.until);
        signals.chain(oldest.map(|at| at + timing.retention)).min()
    }

    pub fn prune(&mut self, finished: &Finished, timing: &Timing, limits: &Limits, now: Timestamp) {
        let is_old = |at: Timestamp| at + timing.retention <= now;
        let old = finished.0.iter().take_while(|(at, _)| is_old(*at)).count();
        for (_, id) in finished.0.iter().take(old.max(finished.excess(limits))) {
            self.watches.remove_ended(id);
        }
        if self.told.iter().any(|told| is_old(told.at)) {
            Arc::make_mut(&mut self.told).retain(|told| !is_old(told.at));
        }
        if self.signals.iter().any(|kept| kept.until <= now) {
            Arc::make_mut(&mut self.signals).retain(|kept| now < kept.until);
        }
        if self.header_left_at().is_some_and(is_old) {
            self.header = Header {
                generation: self.header.generation,
                ..Header::default()
            };
        }
    }
}
