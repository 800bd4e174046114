//! Decides the next move in getting a thread's news to its host. Pure: it is handed the time.
//!
//! One wake goes: (fresh read, if it was held) → ask the host → freeze → offer → answer.

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;
use wakeful_protocol::{Delivery, Hold, WatchId};

use crate::{
    Timing,
    time::{Wait, is_waiting},
};

/// What the courier needs to know of its thread.
pub(super) struct Situation {
    pub(super) has_news: bool,
    pub(super) frozen: bool,
    /// Why the turn, or the want of a consumer, holds wakes.
    pub(super) hold: Option<Hold>,
    /// Whether there is a host that may answer a question.
    pub(super) can_ask: bool,
    /// Whether a watch is waiting for the turn to end before it looks.
    pub(super) paused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Move {
    Refresh,
    Ask,
    Freeze,
    Offer,
}

#[derive(Debug, Default)]
enum Stage {
    #[default]
    Ready,
    Refreshing(BTreeSet<WatchId>, Wait),
    Asking,
    /// The host has just been asked.
    Cleared,
    Offering,
}

#[derive(Debug, Default)]
pub(super) struct Courier {
    stage: Stage,
    /// Whether the unfrozen news has had to wait, and so may be stale.
    held: bool,
    asked: Option<Wait>,
    retry: Option<(Wait, Delivery)>,
    /// Offers of the frozen wake that may have been made. A wake from before a restart counts as offered.
    offers: u32,
    failures: u32,
}

impl Courier {
    /// Begins with whatever was in the outbox when the actor started.
    pub(super) fn resuming(has_news: bool) -> Self {
        Self { held: has_news, offers: 1, ..Self::default() }
    }

    pub(super) fn next(&mut self, situation: &Situation, timing: &Timing, now: Timestamp) -> Option<Move> {
        let retrying = is_waiting(self.retry.as_ref().map(|(wait, _)| *wait), now);
        let must_wait = situation.hold.is_some() || retrying;
        self.held = situation.has_news && (self.held || must_wait);
        match &self.stage {
            Stage::Asking | Stage::Offering => return None,
            Stage::Refreshing(watches, wait) if !watches.is_empty() && !wait.is_over(now) => return None,
            _ => {}
        }
        let cleared = matches!(std::mem::take(&mut self.stage), Stage::Cleared);
        if !situation.has_news || must_wait {
            let wants_turn = situation.paused || (situation.has_news && situation.hold.is_some());
            return (wants_turn && situation.can_ask && !is_waiting(self.asked, now)).then(|| self.ask(timing, now));
        }
        if !situation.frozen && std::mem::take(&mut self.held) {
            return Some(Move::Refresh);
        }
        if situation.can_ask && !cleared {
            return Some(self.ask(timing, now));
        }
        if !situation.frozen {
            (self.stage, self.offers) = (Stage::Cleared, 0);
            return Some(Move::Freeze);
        }
        (self.stage, self.retry) = (Stage::Offering, None);
        self.offers += 1;
        Some(Move::Offer)
    }

    fn ask(&mut self, timing: &Timing, now: Timestamp) -> Move {
        (self.stage, self.asked) = (Stage::Asking, Some(Wait::new(now, timing.ask_again)));
        Move::Ask
    }

    pub(super) fn refreshing(&mut self, watches: BTreeSet<WatchId>, timing: &Timing, now: Timestamp) {
        self.stage = Stage::Refreshing(watches, Wait::new(now, timing.first_read));
    }

    /// A watch has had its fresh read. If what it saw could not be `stored`, its news is still in doubt.
    pub(super) fn refreshed(&mut self, watch: &WatchId, stored: bool) {
        self.held |= !stored;
        self.forget(|other| other == watch && stored);
    }

    /// Stops waiting for the fresh reads of some watches.
    pub(super) fn forget(&mut self, done: impl Fn(&WatchId) -> bool) {
        if let Stage::Refreshing(watches, _) = &mut self.stage {
            watches.retain(|watch| !done(watch));
        }
    }

    pub(super) fn answered(&mut self) {
        self.stage = Stage::Cleared;
    }

    pub(super) fn is_offering(&self) -> bool {
        matches!(self.stage, Stage::Offering)
    }

    /// Whether the host cannot have had the frozen wake before the offer that is out now.
    pub(super) fn is_first_offer(&self) -> bool {
        self.is_offering() && self.offers == 1
    }

    /// Counts a failure, and gives how many there have been in a row.
    pub(super) fn fail(&mut self) -> u32 {
        self.failures += 1;
        self.failures
    }

    pub(super) fn retry_after(&mut self, wait: Duration, meanwhile: Delivery, now: Timestamp) {
        (self.stage, self.retry) = (Stage::Ready, Some((Wait::new(now, wait), meanwhile)));
    }

    /// A busy host has said that its thread is free.
    pub(super) fn host_is_free(&mut self) {
        self.retry.take_if(|(_, why)| *why == Delivery::Held { why: Hold::HostBusy });
    }

    /// Starts afresh, as the wake or the consumer has changed. Whatever is still queued has had to wait.
    pub(super) fn reset(&mut self) {
        *self = Self { held: true, offers: self.offers, ..Self::default() };
    }

    /// When [`Self::next`] may have something new to say.
    pub(super) fn due(&self, now: Timestamp) -> impl Iterator<Item = Timestamp> {
        let refresh = if let Stage::Refreshing(_, wait) = self.stage { Some(wait) } else { None };
        let waits = [refresh, self.asked, self.retry.as_ref().map(|(wait, _)| *wait)];
        waits.into_iter().flatten().filter(move |wait| !wait.is_over(now)).map(|wait| wait.until)
    }

    /// How far the next wake has got.
    pub(super) fn delivery(&self, hold: Option<Hold>) -> Delivery {
        match (&self.stage, hold, &self.retry) {
            (Stage::Offering, ..) => Delivery::Offered { error: None },
            (_, Some(why), _) => Delivery::Held { why },
            (_, None, Some((_, meanwhile))) => meanwhile.clone(),
            _ => Delivery::Held { why: Hold::Checking },
        }
    }
}
