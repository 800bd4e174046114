//! A running thread as callers are shown it: what is stored, and what its actors are doing.

use jiff::Timestamp;
use wakeful_protocol::{Diagnosis, Route, ThreadView, WatchId, WatchView};
use wakeful_rules::thread::Reach;

use super::Thread;

/// The little that a follower of every change needs of a thread. Unlike a view, its cost does not grow with the watches.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outline {
    /// Where its wakes go, if not to the default host.
    pub route: Option<Route>,
    /// Whether a watch is pending, or has news that is not yet accepted.
    pub is_live: bool,
}

impl Thread {
    pub(super) fn outline(&self) -> Outline {
        Outline {
            route: self.state.route().cloned(),
            is_live: self.state.is_live(),
        }
    }

    pub(super) fn view(&self, now: Timestamp) -> ThreadView {
        let mut view = self.state.view(&self.delivery_progress(now), &self.peers.wording, now);
        self.add_own(&mut view);
        for watch in &mut view.watches {
            self.add_looks(watch, now);
        }
        view
    }

    /// `None` if the watch is not this thread's.
    pub(super) fn diagnose(&self, id: &WatchId, now: Timestamp) -> Option<Diagnosis> {
        self.state.record(id)?;
        let mut diagnosis = Diagnosis::new(self.watch_view(id, now), self.state.bare_view(now));
        self.add_own(&mut diagnosis.thread);
        self.state.diagnose(&mut diagnosis, now);
        if let Some(child) = self.children.get(id) {
            diagnosis.looks = child.control.stats.lock().looks();
        }
        Some(diagnosis)
    }

    /// Adds what only the thread's actor knows.
    fn add_own(&self, view: &mut ThreadView) {
        view.generation = self.stored_generation;
        view.listening = self.reach() != Reach::Nobody;
        view.subscribed = self.consumer.is_some();
    }

    pub(super) fn watch_view(&self, id: &WatchId, now: Timestamp) -> WatchView {
        let mut view = self.state.watch_view(id, now);
        view.delivery = self.state.delivery_of(id, &self.delivery_progress(now));
        self.add_looks(&mut view, now);
        view
    }

    /// Adds what a watch's actor is doing, if it has one.
    fn add_looks(&self, view: &mut WatchView, now: Timestamp) {
        let Some(child) = self.children.get(&view.id) else {
            return;
        };
        let stats = child.control.stats.lock().clone();
        stats.add_to(view);
        if let Some(interest) = self
            .state
            .progress(&view.id)
            .and_then(|progress| progress.watch.interest())
        {
            let reader = self.peers.forges.reader_for(&self.state.id, &interest.target);
            reader.shortage().add_to(view, stats.last_interval(), now);
        }
    }
}
