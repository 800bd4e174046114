//! News on its way out: events that are still gathering, and the one wake that is frozen.

use std::{mem::discriminant, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_protocol::{EventKind, Wake, WatchId};

use super::{
    by_watch::{ByWatch, differences},
    merging::{joined, merge, tell_of_one_thing},
};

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
    events: Vec<Unsent>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Unsent {
    #[serde(flatten)]
    pub(super) event: EventKind,
    /// When any lingering began. `None` is due at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) found_at: Option<Timestamp>,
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

    fn push(&mut self, new: Unsent) {
        if let Some(old) = self
            .events
            .iter_mut()
            .find(|old| tell_of_one_thing(&old.event, &new.event))
        {
            return merge(&mut old.event, new.event);
        }
        let sort = discriminant(&new.event);
        let is_alike = |other: &Unsent| discriminant(&other.event) == sort;
        let is_remark = matches!(new.event, EventKind::Remark(_));
        let found_at = new.found_at;
        self.events.push(new);
        if self.events.iter().filter(|other| is_alike(other)).count() <= MAX_OF_A_TYPE {
            return;
        }
        if !is_remark {
            self.events
                .remove(self.events.iter().position(is_alike).unwrap_or_default());
            return;
        }
        self.events.remove(self.least_wanted_remark());
        self.push(Unsent {
            event: EventKind::MoreRemarks { count: 1 },
            found_at,
        });
    }

    /// The place of the newest remark of a bot, else of the newest that is no review, else of the newest.
    fn least_wanted_remark(&self) -> usize {
        let ranks = self
            .events
            .iter()
            .enumerate()
            .filter_map(|(place, unsent)| match &unsent.event {
                EventKind::Remark(remark) => Some((remark.bot, remark.review.is_none(), place)),
                _ => None,
            });
        ranks.max().map_or(0, |(.., place)| place)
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

    pub(super) fn queued_for(&self, watch: &WatchId) -> &[Unsent] {
        self.queue_of(watch).map_or(&[], |queued| &queued.events)
    }

    pub(super) fn queued_events(&self, watch: &WatchId) -> impl Iterator<Item = &EventKind> {
        self.queued_for(watch).iter().map(|unsent| &unsent.event)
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
            .map(|(watch, _)| (watch.clone(), self.queued_events(watch).cloned().collect()))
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
        Arc::make_mut(queued).push(Unsent {
            event: kind,
            found_at: Some(now),
        });
    }

    /// Adds lines to a watch's unsent output, or queues them if it has none.
    pub(super) fn add_lines(&mut self, watch: &WatchId, text: String, now: Timestamp) {
        let mut unplaced = Some(text);
        self.revise(watch, |mut event| {
            if let EventKind::Output { text } = &mut event
                && let Some(more) = unplaced.take()
            {
                *text = joined(text, &more);
            }
            Some(event)
        });
        if let Some(text) = unplaced {
            self.push(watch, EventKind::Output { text }, now);
        }
    }

    /// Puts earlier events in front of all that are queued, as if they had been `found_at` that time.
    pub(crate) fn push_front(&mut self, earlier: Grouped, found_at: Option<Timestamp>) {
        let mut place = self
            .queued
            .values()
            .map(|queued| queued.place)
            .min()
            .unwrap_or_default();
        for (watch, events) in earlier.into_iter().rev() {
            place -= 1;
            let mut queued = Queued::at(place);
            let earlier = events.into_iter().map(|event| Unsent { event, found_at });
            for unsent in earlier.chain(self.queued_for(&watch).iter().cloned()) {
                queued.push(unsent);
            }
            self.restore(watch, queued);
        }
    }

    /// Changes or drops each of a watch's unfrozen events, oldest first. One that is left with none loses its place.
    pub(super) fn revise(&mut self, watch: &WatchId, mut change: impl FnMut(EventKind) -> Option<EventKind>) {
        let Some(mut queued) = self.queue_of(watch).cloned() else {
            return;
        };
        let revise = |Unsent { event, found_at }| {
            Some(Unsent {
                event: change(event)?,
                found_at,
            })
        };
        queued.events = queued.events.into_iter().filter_map(revise).collect();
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
