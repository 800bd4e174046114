//! Minor news waits for the thread's next wake, or goes alone once it has waited long enough.

use std::time::Duration;

use jiff::Timestamp;
use wakeful_protocol::{EventKind, WatchId};

use super::{ThreadState, outbox::Grouped};
use crate::{
    kind::Urgency,
    time::{HOUR, Wait},
};

/// Doubling takes a wait no further than this.
const MAX_DOUBLED: Duration = HOUR.saturating_mul(4);

impl ThreadState {
    /// When the first of its news is due, if it has some and none is due yet.
    pub fn lingers_until(&self, now: Timestamp) -> Option<Timestamp> {
        if self.outbox.frozen.is_some() {
            return None;
        }
        let mut soonest = None;
        for id in self.outbox.queued_watches() {
            for unsent in self.outbox.queued_for(id) {
                let wait = Wait::new(unsent.found_at?, self.wait_for(id, &unsent.event));
                if wait.is_over(now) {
                    return None;
                }
                soonest = Some(wait.until.min(soonest.unwrap_or(Timestamp::MAX)));
            }
        }
        soonest
    }

    fn wait_for(&self, id: &WatchId, event: &EventKind) -> Duration {
        let Some(record) = self.record(id) else {
            return Duration::ZERO;
        };
        let wait = record.base_linger();
        match self.urgency(id, event) {
            Urgency::AtOnce => Duration::ZERO,
            Urgency::Lingers => wait,
            Urgency::Repetitive => {
                let doubled = wait.saturating_mul(2_u32.saturating_pow(record.repeats.into()));
                doubled.min(MAX_DOUBLED).max(wait)
            }
        }
    }

    /// A watch's end sends all that it has.
    fn urgency(&self, id: &WatchId, event: &EventKind) -> Urgency {
        self.progress(id)
            .map_or(Urgency::AtOnce, |progress| progress.watch.event_rule(event).urgency)
    }

    fn urgencies(&self, wake: &Grouped) -> impl Iterator<Item = Urgency> {
        wake.iter()
            .flat_map(|(id, events)| events.iter().map(|event| self.urgency(id, event)))
    }

    /// Whether a wake goes only because its news has waited long enough.
    pub(super) fn is_minor(&self, wake: &Grouped) -> bool {
        self.urgencies(wake).all(|urgency| urgency != Urgency::AtOnce)
    }

    /// Counts a wake towards the doubling of its watches' waits, or ends that.
    pub(super) fn count_repeats(&mut self, wake: &Grouped) {
        let is_repeat = self.urgencies(wake).all(|urgency| urgency == Urgency::Repetitive);
        for (id, _) in wake {
            self.watches.edit(id, |record| {
                record.repeats = if is_repeat { record.repeats.saturating_add(1) } else { 0 };
            });
        }
    }
}
