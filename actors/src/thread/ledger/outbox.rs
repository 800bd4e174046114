//! News on its way out: events that are still gathering, and the one wake that is frozen.

use std::{mem::discriminant, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_protocol::{Event, EventKind, Wake, WatchId};

/// The most unsent events of one type from one watch. More remarks are counted; of other types the oldest goes.
const MAX_OF_A_TYPE: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::thread) struct Outbox {
    pub(in crate::thread) queued: Vec<Event>,
    pub(in crate::thread) frozen: Option<Arc<Wake>>,
    /// Since when news has waited with none accepted. Stale while the outbox is empty.
    since: Option<Timestamp>,
}

impl Outbox {
    pub(in crate::thread) fn is_empty(&self) -> bool {
        self.queued.is_empty() && self.frozen.is_none()
    }

    pub(in crate::thread) fn waiting_since(&self) -> Option<Timestamp> {
        self.since.filter(|_| !self.is_empty())
    }

    pub(super) fn queued_for<'a>(&'a self, watch: &'a WatchId) -> impl Iterator<Item = &'a EventKind> {
        self.queued.iter().filter(move |event| event.watch == *watch).map(|event| &event.kind)
    }

    pub(super) fn has_frozen(&self, watch: &WatchId) -> bool {
        self.frozen.iter().flat_map(|wake| &wake.events).any(|event| event.watch == *watch)
    }

    pub(super) fn has_news_of(&self, watch: &WatchId) -> bool {
        self.has_frozen(watch) || self.queued_for(watch).next().is_some()
    }

    pub(in crate::thread) fn push(&mut self, watch: &WatchId, kind: EventKind, now: Timestamp) {
        self.since = self.waiting_since().or(Some(now));
        let alike = |event: &Event| event.watch == *watch && discriminant(&event.kind) == discriminant(&kind);
        if self.queued.iter_mut().filter(|event| alike(event)).any(|event| absorb(&mut event.kind, &kind)) {
            return;
        }
        if self.queued.iter().filter(|event| alike(event)).count() >= MAX_OF_A_TYPE {
            if matches!(kind, EventKind::Remark(_)) {
                return self.push(watch, EventKind::MoreRemarks { count: 1 }, now);
            }
            self.queued.remove(self.queued.iter().position(alike).unwrap_or_default());
        }
        self.queued.push(Event::new(watch.clone(), kind));
    }

    /// Trims or drops a watch's unfrozen events.
    pub(super) fn revise(&mut self, watch: &WatchId, mut keep: impl FnMut(&mut EventKind) -> bool) {
        self.queued.retain_mut(|event| event.watch != *watch || keep(&mut event.kind));
    }

    /// Takes the frozen wake, if none of its watches is wanted.
    pub(super) fn withdraw_if(&mut self, unwanted: impl Fn(&WatchId) -> bool) -> Option<Arc<Wake>> {
        self.frozen.take_if(|wake| wake.events.iter().all(|event| unwanted(&event.watch)))
    }

    pub(super) fn take_accepted(&mut self, now: Timestamp) -> Option<Arc<Wake>> {
        self.since = Some(now);
        self.frozen.take()
    }
}

/// Merges `new` into an unsent event that tells of the same thing.
fn absorb(old: &mut EventKind, new: &EventKind) -> bool {
    use EventKind::{CheckFinished, ChecksFailed, MoreRemarks, Remark};
    match (old, new) {
        (ChecksFailed { head, checks }, ChecksFailed { head: same, checks: more })
        | (CheckFinished { head, checks }, CheckFinished { head: same, checks: more })
            if head == same =>
        {
            checks.retain(|check| !more.contains(check));
            checks.extend_from_slice(more);
        }
        (Remark(old), Remark(new)) if old.url == new.url => {
            // A remark that is edited before it was told is still a new one.
            let edited = old.edited && new.edited;
            *old = new.clone();
            old.edited = edited;
        }
        (MoreRemarks { count }, MoreRemarks { count: more }) => *count = count.saturating_add(*more),
        (old @ EventKind::ChecksPassed { .. }, new) => return old == new,
        _ => return false,
    }
    true
}
