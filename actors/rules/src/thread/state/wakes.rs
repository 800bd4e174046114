//! A wake's life in its thread's state: frozen, and then accepted, thawed or given up.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use wakeful_protocol::{Event, EventCount, EventKind, GiveUp, Wake, WakeId, WatchId, WatchState, text};

use super::{ThreadState, Told, merging::lead_with_added, outbox::Grouped};
use crate::{
    settings::Limits,
    watch::WatchRecord,
    wording,
    wording::{MAX_WAKE_BYTES, News, Wording},
};

/// The accepted wakes that a thread remembers.
const MAX_TOLD: usize = 10;
/// The most bytes in a wake's events, as JSON. The text can count far more than a message could carry.
const MAX_EVENT_BYTES: usize = 1 << 20;

/// Each watch's events together, with the watches in the order of their first news.
pub(crate) fn by_watch(events: &[Event]) -> Grouped {
    let mut groups = Grouped::new();
    for event in events {
        match groups.iter_mut().find(|(watch, _)| *watch == event.watch) {
            Some((_, kinds)) => kinds.push(event.kind.clone()),
            None => groups.push((event.watch.clone(), vec![event.kind.clone()])),
        }
    }
    groups
}

pub(super) fn flatten(groups: Grouped) -> Vec<Event> {
    groups
        .into_iter()
        .flat_map(|(watch, kinds)| kinds.into_iter().map(move |kind| Event::new(watch.clone(), kind)))
        .collect()
}

fn fits(wake: &Wake) -> bool {
    wake.text.len() <= MAX_WAKE_BYTES
        && serde_json::to_vec(&wake.events).is_ok_and(|json| json.len() <= MAX_EVENT_BYTES)
}

/// Whether one watch's part of a wake leaves its loop guard alone. A bot that keeps a comment up to date is not talking.
fn is_only_bot_edits(events: &[EventKind]) -> bool {
    events
        .iter()
        .all(|event| matches!(event, EventKind::Remark(remark) if remark.bot && remark.edited))
}

/// Counts a wake that holds `events` of a pending watch. One too many in a row ends it, and says so.
fn guard_against_loops(record: &mut WatchRecord, events: &mut Vec<EventKind>, limits: &Limits, now: Timestamp) {
    let Some(progress) = record.progress().cloned() else {
        return;
    };
    record.streak = if events.iter().all(|event| progress.watch.event_rule(event).may_loop) {
        record.streak + 1
    } else {
        0
    };
    if record.streak >= limits.loop_wakes {
        let cause = format!(
            "{} wakes in a row may be a loop; start it again if it is still wanted",
            record.streak
        );
        let last = EventKind::GaveUp {
            reason: GiveUp::WakeLimit,
            cause: cause.clone(),
        };
        if progress.watch.event_rule(&last).is_on {
            events.push(last);
        }
        record.end((WatchState::Failed, cause), now);
    }
}

impl ThreadState {
    /// The wake that is in flight.
    pub fn frozen(&self) -> Option<&Arc<Wake>> {
        self.outbox.frozen.as_ref()
    }

    /// Since when news has waited with none accepted.
    pub(crate) fn waiting_since(&self) -> Option<Timestamp> {
        self.outbox.waiting_since()
    }

    /// The pending watches whose unfrozen news a fresh read could outdate.
    pub fn perishable(&self) -> impl Iterator<Item = &WatchId> {
        let perishable = self.pending().filter(|(id, watch)| {
            self.outbox
                .queued_events(id)
                .any(|event| watch.event_rule(event).is_perishable)
        });
        perishable.map(|(id, _)| id)
    }

    /// Fixes the id and text of the next wake, with as many events as fit.
    pub fn freeze(&mut self, id: &WakeId, wording: &Wording, limits: &Limits, now: Timestamp) {
        let mut line = flatten(self.outbox.next_in_line());
        for event in &mut line {
            lead_with_added(&mut event.kind);
        }
        let trial = |count| self.with_wake_of(&line[..count], id, wording, limits, now);
        let mut chosen = trial(line.len());
        if !fits(&chosen.1) {
            let counts: Vec<_> = (1..line.len()).collect();
            chosen = trial(counts.partition_point(|count| fits(&trial(*count).1)).max(1));
        }
        let (state, mut wake) = chosen;
        wake.text = text::prefix(&wake.text, MAX_WAKE_BYTES).into();
        *self = state;
        Arc::make_mut(&mut self.outbox).frozen = Some(Arc::new(wake));
    }

    /// The wake that holds the `first` events in line, and the state that it leaves.
    fn with_wake_of(
        &self,
        first: &[Event],
        id: &WakeId,
        wording: &Wording,
        limits: &Limits,
        now: Timestamp,
    ) -> (Self, Wake) {
        let mut state = self.clone();
        let events = state.take_events(first, limits, now);
        let mut news = state.news(events.clone(), now);
        for news in &mut news {
            news.more = !state.outbox.queued_for(&news.watch.id).is_empty();
        }
        let text = wording::render(wording, &news);
        let mut wake = Wake::new(id.clone(), self.id.clone(), text, flatten(events));
        wake.watches = news.into_iter().map(|news| news.watch).collect();
        (state, wake)
    }

    /// Takes the events at the head of the line for a wake, and counts that wake towards each watch's loop guard.
    fn take_events(&mut self, first: &[Event], limits: &Limits, now: Timestamp) -> Grouped {
        let mut groups = by_watch(first);
        self.count_repeats(&groups);
        for (id, events) in &mut groups {
            let mut taken = events.iter();
            Arc::make_mut(&mut self.outbox).revise(id, |event| taken.next().is_none().then_some(event));
            if self.is_pending(id) && !is_only_bot_edits(events) {
                self.watches
                    .edit(id, |record| guard_against_loops(record, events, limits, now));
            }
        }
        groups
    }

    pub(super) fn news(&self, groups: Grouped, now: Timestamp) -> Vec<News> {
        groups
            .into_iter()
            .map(|(id, events)| News::new(self.watch_view(&id, now), events))
            .collect()
    }

    fn is_muted(&self, id: &WatchId) -> bool {
        self.watches.get(id).is_some_and(|record| record.muted)
    }

    /// Retires the frozen wake's id, and puts its events back in front.
    pub(crate) fn thaw(&mut self, now: Timestamp) {
        let Some(wake) = Arc::make_mut(&mut self.outbox).frozen.take() else {
            return;
        };
        let mut wanted = by_watch(&wake.events);
        wanted.retain(|(id, _)| !self.is_muted(id));
        // Minor news that went alone has had its wait. Any that rode along may yet be left alone, and then has it.
        let found_at = (!self.is_minor(&wanted)).then_some(now);
        Arc::make_mut(&mut self.outbox).push_front(wanted, found_at);
        self.uncount(&wake);
    }

    /// Takes back a wake's counts, since its events will be counted again.
    fn uncount(&mut self, wake: &Wake) {
        for (id, events) in by_watch(&wake.events) {
            self.watches.edit(&id, |record| {
                record.repeats = record.repeats.saturating_sub(1);
                if !is_only_bot_edits(&events) {
                    record.streak = record.streak.saturating_sub(1);
                }
            });
        }
    }

    pub fn accept(&mut self, now: Timestamp) {
        let Some(wake) = Arc::make_mut(&mut self.outbox).take_accepted(now) else {
            return;
        };
        for id in wake.events.iter().map(|event| &event.watch).collect::<BTreeSet<_>>() {
            self.watches.edit(id, |record| record.accepted_at = Some(now));
        }
        let told = Arc::make_mut(&mut self.told);
        told.push(Told {
            id: wake.id.clone(),
            text: wake.text.clone(),
            at: now,
            events: EventCount::of(&wake.events),
        });
        told.drain(..told.len().saturating_sub(MAX_TOLD));
    }

    pub fn has_told(&self, wake: &WakeId) -> bool {
        self.told.iter().any(|told| told.id == *wake)
    }

    /// Ends every watch that is pending or has unsent news, since the thread cannot be woken.
    pub fn abandon(&mut self, reason: &str, now: Timestamp) {
        let end = (WatchState::Undeliverable, reason.to_owned());
        let unsent = self.outbox.frozen_watches().chain(self.outbox.queued_watches());
        for id in unsent.filter(|id| !self.is_muted(id)).cloned().collect::<BTreeSet<_>>() {
            self.watches.edit(&id, |record| record.end(end.clone(), now));
        }
        self.end_all(end, now);
    }
}
