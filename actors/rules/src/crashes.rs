//! How long to wait before trying something local again: a write, a lost look, or an actor that crashed.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    settings::Timing,
    time,
    time::{MINUTE, Wait, is_waiting},
};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
/// Crashes that are further apart than this are not in a row.
const CALM: Duration = Duration::from_secs(120);

/// The wait after `failures` in a row.
pub(crate) fn backoff(failures: u32, timing: &Timing, random: u64) -> Duration {
    time::backoff(FIRST_BACKOFF, timing.max_backoff.min(MINUTE), failures, random)
}

/// One actor's crashes in a row.
#[derive(Default)]
pub struct Crashes {
    count: u32,
    recent: Option<Wait>,
}

impl Crashes {
    /// Counts one more, and gives the wait before the restart.
    pub fn add(&mut self, timing: &Timing, random: u64, now: Timestamp) -> Duration {
        self.count = if is_waiting(self.recent, now) {
            self.count + 1
        } else {
            1
        };
        self.recent = Some(Wait::new(now, CALM));
        backoff(self.count, timing, random)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    #[test]
    fn the_wait_grows_with_crashes_in_a_row_and_calm_resets_it() {
        let mut crashes = Crashes::default();
        let waits = [0, 1, 2, 3, 500].map(|second| crashes.add(&Timing::default(), 7, at(second)));
        assert!(waits[3] >= 8 * FIRST_BACKOFF, "{waits:?}");
        assert_eq!(waits[4], waits[0]);
    }
}
