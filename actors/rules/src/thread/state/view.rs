//! A thread's state as callers are shown it.

use jiff::Timestamp;
use wakeful_protocol::{
    Delivery, Diagnosis, EventCount, Hold, Kind, Lifecycle, ThreadView, WakeId, WakeView, WatchId, WatchView, text,
};

use super::{ThreadState, header::Status, names::Names, wakes::flatten};
use crate::{
    wording,
    wording::{MAX_WAKE_BYTES, Wording},
};

impl ThreadState {
    pub(super) fn lifecycle(&self) -> Lifecycle {
        match self.header.status {
            Status::Active => Lifecycle::Active,
            Status::Settled => Lifecycle::Settled,
            Status::Archived | Status::SettledAndArchived => Lifecycle::Archived,
        }
    }

    /// What is stored of the thread. `delivery` is how far the next wake has got.
    pub fn view(&self, delivery: &Delivery, wording: &Wording, now: Timestamp) -> ThreadView {
        let mut view = self.bare_view(now);
        for id in self.watches.ids() {
            let mut watch = self.watch_view(id, now);
            watch.delivery = self.delivery_of(id, delivery);
            view.watches.push(watch);
        }
        view.watches
            .sort_by(|a, b| (a.started_at, &a.id).cmp(&(b.started_at, &b.id)));
        view.wakes = self.wake_views(delivery, wording, now);
        view
    }

    /// What is stored of the thread itself, without its watches and wakes.
    pub fn bare_view(&self, now: Timestamp) -> ThreadView {
        let header = &self.header;
        let names = header.names.as_deref();
        let mut view = ThreadView::new(self.id.clone());
        view.name = names.and_then(Names::name).map(Into::into);
        view.project = names.and_then(Names::project).map(Into::into);
        view.turn = self.turn(now);
        view.mode = header.mode;
        view.access = header.access;
        view.state = self.lifecycle();
        view.subagent = header.subagent;
        view.private = header.private;
        view.route = header.route.as_deref().cloned();
        view.waiting = self.pending().any(|(_, watch)| !watch.policy().attached);
        view.generation = header.generation;
        view
    }

    fn wake_views(&self, delivery: &Delivery, wording: &Wording, now: Timestamp) -> Vec<WakeView> {
        let mut views = Vec::new();
        let mut add = |id: Option<&WakeId>, text: &str, delivery, events| {
            let mut view = WakeView::new(id.cloned(), text.into(), delivery);
            view.events = events;
            views.push(view);
        };
        for told in self.told.iter() {
            let accepted = Delivery::Accepted { at: told.at };
            add(Some(&told.id), &told.text, accepted, told.events.clone());
        }
        if let Some(wake) = self.frozen() {
            add(
                Some(&wake.id),
                &wake.text,
                delivery.clone(),
                EventCount::of(&wake.events),
            );
        }
        let line = self.outbox.next_in_line();
        if !line.is_empty() {
            let events = EventCount::of(&flatten(line.clone()));
            let draft = wording::render(wording, &self.news(line, now));
            add(
                None,
                text::prefix(&draft, MAX_WAKE_BYTES),
                self.queued(delivery),
                events,
            );
        }
        views
    }

    /// Adds what is stored to the explanation of a watch's silence.
    pub fn diagnose(&self, diagnosis: &mut Diagnosis, now: Timestamp) {
        let id = &diagnosis.watch.id;
        diagnosis.unsent = self.unsent(id, self.frozen().map(AsRef::as_ref));
        diagnosis.lingers_until = self.lingers_until(now).filter(|_| !diagnosis.unsent.is_empty());
        if let Some(progress) = self.progress(id) {
            diagnosis.ignores = progress.watch.ignores();
        }
    }

    fn queued(&self, delivery: &Delivery) -> Delivery {
        if self.outbox.frozen.is_some() {
            Delivery::Held { why: Hold::EarlierWake }
        } else {
            delivery.clone()
        }
    }

    /// How far a watch's latest news has got.
    pub fn delivery_of(&self, id: &WatchId, next: &Delivery) -> Option<Delivery> {
        if self.outbox.has_frozen(id) {
            Some(next.clone())
        } else if self.outbox.has_news_of(id) {
            Some(self.queued(next))
        } else {
            self.watches.get(id)?.accepted_at.map(|at| Delivery::Accepted { at })
        }
    }

    /// What is stored of a watch.
    pub fn watch_view(&self, id: &WatchId, now: Timestamp) -> WatchView {
        let Some(record) = self.watches.get(id) else {
            return WatchView::new(id.clone(), self.id.clone(), Kind::Unknown, now);
        };
        let about = record.about();
        let mut view = WatchView::new(id.clone(), self.id.clone(), about.kind, record.terms.started_at);
        view.target = about.target;
        view.label = about.label;
        view.current = about.current;
        view.last_error = about.last_error;
        view.note = record.note.clone();
        view.interval = record.terms.every;
        view.deadline = record.terms.deadline;
        view.attached = about.attached;
        if let Some(ending) = record.ending() {
            view.state = ending.state;
            view.reason = Some(ending.reason.clone());
            view.ended_at = Some(ending.at);
        }
        view
    }
}
