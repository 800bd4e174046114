//! The waits that the simulated node is given. They are shorter than the defaults, so that a short run meets them all.

use std::time::Duration;

use wakeful_actors::Timing;

use crate::sim::MINUTE;

pub(super) const MAX_BACKOFF: Duration = MINUTE.saturating_mul(3);
/// Many intervals long, so that news which waits for a reread is late.
pub(super) const REREAD: Duration = MINUTE.saturating_mul(20);
pub(super) const NO_CHECKS_AFTER: Duration = MINUTE.saturating_mul(8);
pub(super) const STALLED_AFTER: Duration = MINUTE.saturating_mul(25);

/// No watch's interval is longer than this.
pub(super) const LONGEST_INTERVAL: Duration = MINUTE.saturating_mul(2);

pub(super) fn timing() -> Timing {
    let mut timing = Timing::default();
    timing.max_backoff = MAX_BACKOFF;
    timing.reread = REREAD;
    timing.no_checks_after = NO_CHECKS_AFTER;
    timing.stalled_after = STALLED_AFTER;
    timing
}
