//! What time makes due in a thread: giving up, writing again, pruning, and letting its actor go.

#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
use wakeful_protocol::duration;

use super::{Reach, ThreadState};
use crate::{
    crashes,
    settings::Timing,
    time::{MINUTE, Wait, is_waiting},
};

/// How long a private thread waits for its subscriber to come, as after a restart, and to come back.
const SUBSCRIBER_COMING: Duration = MINUTE;
const SUBSCRIBER_RETURNING: Duration = Duration::from_secs(3);
/// A thread with more ended watches than this keeps its actor for a while after a write. Otherwise each start would
/// load them all again.
const LONG_HISTORY: usize = 16;
const STAY: Duration = Duration::from_secs(600);

#[derive(Debug, PartialEq, Eq)]
pub enum Chore {
    /// Stop a private thread whose subscriber has gone.
    Stop,
    /// End its watches as undeliverable, for this reason.
    Abandon(String),
}

/// What a thread's actor has under way.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    /// Whether a watch is running or starting, or has news that is not yet accepted.
    pub is_live: bool,
    /// Whether it has a subscriber, or a call out to its host.
    pub is_engaged: bool,
    /// When its delivery has to be looked at again.
    pub delivery_due: Option<Timestamp>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Plan {
    pub ring_at: Option<Timestamp>,
    /// Whether the actor can go, until a request comes or there is something to prune.
    pub is_idle: bool,
}

#[derive(Default)]
pub struct Upkeep {
    /// Failed writes in a row, and the wait before the next try. Set while the store may be behind the state.
    behind: Option<(u32, Wait)>,
    stay: Option<Wait>,
    orphaned: Option<Wait>,
    last_chance: Option<Wait>,
}

impl Upkeep {
    /// `is_stored` says whether the store holds the thread's state as it is.
    pub fn new(is_stored: bool, now: Timestamp) -> Self {
        let behind = (!is_stored).then(|| (0, Wait::new(now, Duration::ZERO)));
        Self {
            behind,
            ..Self::default()
        }
    }

    pub fn write_succeeded(&mut self, now: Timestamp) {
        self.behind = None;
        self.stay = Some(Wait::new(now, STAY));
    }

    pub fn write_failed(&mut self, timing: &Timing, random: u64, now: Timestamp) {
        let failures = self.behind.map_or(1, |(failures, _)| failures + 1);
        self.behind = Some((failures, Wait::new(now, crashes::backoff(failures, timing, random))));
        self.stay = Some(Wait::new(now, STAY));
    }

    pub fn is_behind(&self) -> bool {
        self.behind.is_some()
    }

    /// In a cluster it may be the node between that has left, and that takes longer to come back.
    pub fn subscriber_left(&mut self, is_clustered: bool, now: Timestamp) {
        let patience = if is_clustered {
            SUBSCRIBER_COMING
        } else {
            SUBSCRIBER_RETURNING
        };
        self.orphaned = Some(Wait::new(now, patience));
    }

    /// Starts or ends the waits before a thread is given up, and gives the chore of one that has run out.
    pub fn advance(&mut self, state: &ThreadState, reach: Reach, timing: &Timing, now: Timestamp) -> Option<Chore> {
        let is_orphan = state.is_private() && state.is_live() && !matches!(reach, Reach::Subscriber(_));
        self.orphaned = is_orphan.then(|| self.orphaned.unwrap_or(Wait::new(now, SUBSCRIBER_COMING)));

        // The time may have passed in the machine's sleep, so the host gets one more chance.
        let is_hopeless = hopeless_at(state, timing, now).is_some_and(|at| at <= now);
        let patience = timing.network_grace.min(timing.undeliverable_after);
        self.last_chance = is_hopeless.then(|| self.last_chance.unwrap_or(Wait::new(now, patience)));

        if self.orphaned.is_some_and(|wait| wait.is_over(now)) {
            Some(Chore::Stop)
        } else if self.last_chance.is_some_and(|wait| wait.is_over(now)) {
            Some(Chore::Abandon(format!(
                "no wake was accepted for {}",
                duration::format(timing.undeliverable_after)
            )))
        } else {
            None
        }
    }

    /// Whether it is time to write the state again, or to prune it.
    pub fn must_write(&self, prune_at: Option<Timestamp>, now: Timestamp) -> bool {
        match self.behind {
            Some((_, wait)) => wait.is_over(now),
            None => prune_at.is_some_and(|at| at <= now),
        }
    }

    pub fn plan(
        &self,
        state: &ThreadState,
        activity: Activity,
        prune_at: Option<Timestamp>,
        timing: &Timing,
        now: Timestamp,
    ) -> Plan {
        let stays = !activity.is_live && state.ended_count() > LONG_HISTORY && is_waiting(self.stay, now);
        let stay = self.stay.filter(|_| stays);
        let waits = [self.behind.map(|(_, wait)| wait), stay, self.orphaned, self.last_chance];
        let wait_ends = waits.into_iter().flatten().map(|wait| wait.until);
        let ahead = [
            hopeless_at(state, timing, now),
            state.lapses_at(),
            state.lingers_until(now),
        ]
        .into_iter()
        .flatten()
        .filter(|at| *at > now);
        let prune_at = prune_at.filter(|_| !self.is_behind());
        Plan {
            ring_at: wait_ends
                .chain(ahead)
                .chain(activity.delivery_due)
                .chain(prune_at)
                .min(),
            is_idle: !(activity.is_live || activity.is_engaged || self.is_behind() || stays),
        }
    }
}

fn hopeless_at(state: &ThreadState, timing: &Timing, now: Timestamp) -> Option<Timestamp> {
    let is_due = state.lingers_until(now).is_none();
    state
        .waiting_since()
        .filter(|_| is_due)
        .map(|since| since + timing.undeliverable_after)
}
