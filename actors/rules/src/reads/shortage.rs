//! How far a lack of points or of time is holding looks back.

use std::time::Duration;

use jiff::Timestamp;
use wakeful_protocol::{WatchView, duration};

use crate::{time, time::SECOND};

#[derive(Clone, Copy, Default)]
pub struct Shortage {
    /// When the first look that waits for points falls due, and the soonest that it can go.
    pub(super) held: Option<(Timestamp, Timestamp)>,
    /// The longest time between two looks in the last pass, if that was held back.
    pub(super) slowest: Duration,
    /// Until when no routine look can be paid for.
    pub(super) resumes: Option<Timestamp>,
}

impl Shortage {
    /// The longest that a watch now goes between looks, if that is longer than it asked for.
    pub fn slowed_to(&self, now: Timestamp) -> Option<Duration> {
        let wait = self.held.map(|(due, until)| time::between(due, until.max(now)));
        let slowed = self.slowest.max(wait.unwrap_or_default());
        (slowed >= SECOND).then_some(slowed)
    }

    /// Gives a watch's view its real interval, and the reason, if it is waiting for quota.
    pub fn add_to(&self, view: &mut WatchView, last_interval: Duration, now: Timestamp) {
        let (Some(_), Some(every), Some(due)) = (self.slowed_to(now), view.interval, view.next_look) else {
            return;
        };
        let soonest = now.max(self.resumes.unwrap_or(now));
        let real = last_interval.max(every + time::between(due, soonest));
        if real > every + every / 2 {
            view.interval = Some(real);
            view.next_look = Some(soonest.max(due + (real - every)));
            let reason = format!("slowed to every {} or more, to save quota", duration::approximate(real));
            view.last_error.get_or_insert(reason);
        }
    }
}
