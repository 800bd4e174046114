//! A running thread as callers are shown it: what is stored, and what its actors are doing.

use jiff::Timestamp;
use wakeful_protocol::{Route, ThreadView, WatchId, WatchView};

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
        view.generation = self.stored_generation;
        for watch in &mut view.watches {
            self.add_looks(watch, now);
        }
        view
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
            reader.shortage().add_to(view, stats.last_interval, now);
        }
    }
}
