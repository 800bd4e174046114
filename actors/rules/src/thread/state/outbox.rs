//! News on its way out: events that are still gathering, and the one wake that is frozen.

use std::{mem::discriminant, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_protocol::{EventKind, Wake, WatchId};

use super::by_watch::{ByWatch, differences};

/// The most unsent events of one type from one watch. More remarks are counted; of other types the oldest goes.
const MAX_OF_A_TYPE: usize = 100;
/// The most watches in one wake. The built-in wording fills a wake with fewer.
const MAX_WATCHES_A_WAKE: usize = 256;

/// Events, watch by watch.
pub(crate) type Grouped = Vec<(WatchId, Vec<EventKind>)>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Outbox {
    queued: ByWatch<Queued>,
    /// No watch has a later place than this.
    last_place: i64,
    pub frozen: Option<Arc<Wake>>,
    /// Since when news has waited with none accepted. Stale while the outbox is empty.
    pub since: Option<Timestamp>,
}

/// One watch's unfrozen events, oldest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Queued {
    /// Its place in line. The lowest is told first.
    place: i64,
    events: Vec<EventKind>,
}

/// So that two `Arc`s of one queue are equal at a glance.
impl Eq for Queued {}

impl Queued {
    fn at(place: i64) -> Self {
        Self {
            place,
            events: Vec::new(),
        }
    }

    fn push(&mut self, kind: EventKind) {
        let alike = |event: &EventKind| discriminant(event) == discriminant(&kind);
        if let Some(old) = self.events.iter_mut().find(|old| tell_of_one_thing(old, &kind)) {
            return merge(old, kind);
        }
        if self.events.iter().filter(|event| alike(event)).count() >= MAX_OF_A_TYPE {
            if matches!(kind, EventKind::Remark(_)) {
                return self.push(EventKind::MoreRemarks { count: 1 });
            }
            self.events
                .remove(self.events.iter().position(alike).unwrap_or_default());
        }
        self.events.push(kind);
    }
}

impl Outbox {
    pub(crate) fn is_empty(&self) -> bool {
        self.queued.is_empty() && self.frozen.is_none()
    }

    pub(crate) fn waiting_since(&self) -> Option<Timestamp> {
        self.since.filter(|_| !self.is_empty())
    }

    pub(crate) fn queue_of(&self, watch: &WatchId) -> Option<&Queued> {
        self.queued.get(watch).map(Arc::as_ref)
    }

    pub(super) fn queued_for(&self, watch: &WatchId) -> &[EventKind] {
        self.queue_of(watch).map_or(&[], |queued| &queued.events)
    }

    pub(super) fn queued_watches(&self) -> impl ExactSizeIterator<Item = &WatchId> {
        self.queued.keys()
    }

    /// The watch of each event in the frozen wake.
    pub(super) fn frozen_watches(&self) -> impl Iterator<Item = &WatchId> {
        self.frozen
            .iter()
            .flat_map(|wake| &wake.events)
            .map(|event| &event.watch)
    }

    pub(super) fn has_frozen(&self, watch: &WatchId) -> bool {
        self.frozen_watches().any(|frozen| frozen == watch)
    }

    pub(crate) fn has_news_of(&self, watch: &WatchId) -> bool {
        self.queued.contains_key(watch) || self.has_frozen(watch)
    }

    /// The watches whose unfrozen events are not as they were in `old`.
    pub(crate) fn requeued_since<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = &'a WatchId> {
        differences(&old.queued, &self.queued)
    }

    /// The unfrozen events that the next wake is made from, with the watches in the order of their first news.
    pub(super) fn next_in_line(&self) -> Grouped {
        let mut line: Vec<_> = self.queued.iter().collect();
        line.sort_by_key(|(_, queued)| queued.place);
        line.truncate(MAX_WATCHES_A_WAKE);
        line.into_iter()
            .map(|(watch, queued)| (watch.clone(), queued.events.clone()))
            .collect()
    }

    /// Takes a watch's queue as it was stored.
    pub(crate) fn restore(&mut self, watch: WatchId, queued: Queued) {
        self.last_place = self.last_place.max(queued.place);
        self.queued.insert(watch, Arc::new(queued));
    }

    pub(crate) fn push(&mut self, watch: &WatchId, kind: EventKind, now: Timestamp) {
        self.since = self.waiting_since().or(Some(now));
        self.last_place += 1;
        let queued = self
            .queued
            .entry(watch.clone())
            .or_insert_with(|| Arc::new(Queued::at(self.last_place)));
        Arc::make_mut(queued).push(kind);
    }

    /// Puts earlier events in front of all that are queued.
    pub(crate) fn push_front(&mut self, earlier: Grouped) {
        let mut place = self
            .queued
            .values()
            .map(|queued| queued.place)
            .min()
            .unwrap_or_default();
        for (watch, events) in earlier.into_iter().rev() {
            place -= 1;
            let mut queued = Queued::at(place);
            for event in events.iter().chain(self.queued_for(&watch)) {
                queued.push(event.clone());
            }
            self.restore(watch, queued);
        }
    }

    /// Changes a watch's unfrozen events. One that is left with none loses its place.
    pub(super) fn revise(&mut self, watch: &WatchId, change: impl FnOnce(Vec<EventKind>) -> Vec<EventKind>) {
        let Some(mut queued) = self.queue_of(watch).cloned() else {
            return;
        };
        queued.events = change(queued.events);
        if queued.events.is_empty() {
            self.queued.remove(watch);
        } else {
            self.queued.insert(watch.clone(), Arc::new(queued));
        }
    }

    /// Takes the frozen wake, if none of its watches is wanted.
    pub(super) fn withdraw_if(&mut self, unwanted: impl Fn(&WatchId) -> bool) -> Option<Arc<Wake>> {
        self.frozen
            .take_if(|wake| wake.events.iter().all(|event| unwanted(&event.watch)))
    }

    pub(super) fn take_accepted(&mut self, now: Timestamp) -> Option<Arc<Wake>> {
        self.since = Some(now);
        self.frozen.take()
    }
}

fn tell_of_one_thing(old: &EventKind, new: &EventKind) -> bool {
    use EventKind::{CheckFinished, ChecksFailed, ChecksPassed, MoreRemarks, Remark};
    match (old, new) {
        (ChecksFailed { head, .. }, ChecksFailed { head: other, .. })
        | (CheckFinished { head, .. }, CheckFinished { head: other, .. })
        | (ChecksPassed { head }, ChecksPassed { head: other }) => head == other,
        (Remark(old), Remark(new)) => old.url == new.url,
        (MoreRemarks { .. }, MoreRemarks { .. }) => true,
        _ => false,
    }
}

/// Merges `new` into an unsent event that tells of the same thing.
fn merge(old: &mut EventKind, new: EventKind) {
    use EventKind::{CheckFinished, ChecksFailed, MoreRemarks, Remark};
    match (old, new) {
        (ChecksFailed { checks, .. }, ChecksFailed { checks: more, .. })
        | (CheckFinished { checks, .. }, CheckFinished { checks: more, .. }) => {
            checks.retain(|check| !more.contains(check));
            checks.extend(more);
        }
        (Remark(old), Remark(mut new)) => {
            // A remark that is edited before it was told is still a new one.
            new.edited &= old.edited;
            *old = new;
        }
        (MoreRemarks { count }, MoreRemarks { count: more }) => *count = count.saturating_add(more),
        _ => {}
    }
}
