//! Decides the next step in getting a thread's news to its host.
//!
//! One wake goes: (fresh read, if it was held) → ask the host → freeze → offer → answer.

#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;
use wakeful_protocol::{Answer, Delivery, Hold, Mode, ThreadUpdate, Turn, WatchId, text};

use super::ThreadState;
use crate::{
    crashes,
    settings::Timing,
    time,
    time::{SECOND, Wait, is_waiting},
};

const MAX_ERROR_CHARS: usize = 300;
const LATE_ANSWER: Duration = Duration::from_secs(5);

/// Who could take a thread's wakes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Nobody,
    /// A host, which may also answer a question.
    Host,
    /// A subscriber, with the mode that it asked for.
    Subscriber(Option<Mode>),
}

impl Reach {
    /// The mode that overrides the thread's own.
    pub fn mode(self) -> Option<Mode> {
        match self {
            Self::Subscriber(mode) => mode,
            Self::Nobody | Self::Host => None,
        }
    }
}

/// What delivery needs to know of its thread.
#[derive(Clone, Copy, Debug)]
pub struct Situation {
    has_news: bool,
    frozen: bool,
    /// Why wakes are held.
    pub hold: Option<Hold>,
    can_ask: bool,
    /// Whether a watch is waiting for the turn to end before it looks.
    paused: bool,
}

impl Situation {
    /// `store_differs` says that a write failed, and the store may not hold `state`.
    pub fn of(state: &ThreadState, reach: Reach, store_differs: bool, now: Timestamp) -> Self {
        let hold = match state.hold(reach.mode(), now) {
            _ if state.lingers_until(now).is_some() => Some(Hold::Lingering),
            None if reach == Reach::Nobody => Some(Hold::NoConsumer),
            // That write may have thawed the frozen wake on disk, and a crash would then tell it under a second id.
            None if store_differs => Some(Hold::StoreFailing),
            by_turn => by_turn,
        };
        Self {
            has_news: state.has_news(),
            frozen: state.frozen().is_some(),
            hold,
            can_ask: reach == Reach::Host,
            paused: state.turn(now) != Turn::Idle && state.pauses(reach.mode(), now).any(|(_, paused)| paused),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeliveryAction {
    /// Have each watch with perishable news look again, and say which with [`DeliveryState::await_refresh`].
    Refresh,
    /// Ask the host how the thread stands.
    Ask,
    Freeze,
    Offer,
}

/// What a host's answer does to the thread's state.
pub enum AfterAnswer {
    /// The wake was accepted, this long after its news came. That holds even if it cannot be stored.
    Accepted(ThreadState, Duration),
    /// The thread is gone, which also holds even if it cannot be stored.
    Abandoned(ThreadState),
    /// The host is busy. The new state holds only once it is stored.
    Deferred(ThreadState),
    /// The offer failed, and is made again later.
    Unchanged,
}

#[derive(Debug, Default)]
enum Stage {
    #[default]
    Ready,
    Refreshing(BTreeSet<WatchId>, Wait),
    /// A call to the host is out. It is `overtaken` once the host reports the turn, which outranks what the call says.
    Asking {
        overtaken: bool,
    },
    /// The host has just been asked.
    Cleared,
    Offering {
        overtaken: bool,
    },
}

#[derive(Debug, Default)]
pub struct DeliveryState {
    stage: Stage,
    /// Whether the unfrozen news has had to wait, and so may be stale.
    held: bool,
    asked: Option<Wait>,
    /// The wait before the next try, and what a listing shows meanwhile.
    retry: Option<(Wait, Delivery)>,
    /// Offers of the frozen wake that may have been made. A wake from before a restart counts as offered.
    offers: u32,
    failures: u32,
}

impl DeliveryState {
    /// Begins with whatever was in the outbox when the actor started.
    pub fn resuming(state: &ThreadState) -> Self {
        Self {
            held: state.has_news(),
            offers: 1,
            ..Self::default()
        }
    }

    pub fn next(&mut self, situation: Situation, timing: &Timing, now: Timestamp) -> Option<DeliveryAction> {
        let must_wait = situation.hold.is_some() || is_waiting(self.retry_wait(), now);
        self.held = situation.has_news && (self.held || must_wait);
        let is_cleared = match &self.stage {
            Stage::Asking { .. } | Stage::Offering { .. } => return None,
            Stage::Refreshing(watches, wait) if !watches.is_empty() && !wait.is_over(now) => return None,
            Stage::Refreshing(..) | Stage::Ready => false,
            Stage::Cleared => true,
        };
        self.stage = Stage::Ready;
        if !situation.has_news || must_wait {
            let is_held_up = situation.has_news && situation.hold.is_some_and(|why| why != Hold::Lingering);
            let wants_turn = situation.paused || is_held_up;
            let may_ask = situation.can_ask && !is_waiting(self.asked, now);
            return if wants_turn && may_ask {
                Some(self.ask(timing, now))
            } else {
                None
            };
        }
        if !situation.frozen && self.held {
            self.held = false;
            return Some(DeliveryAction::Refresh);
        }
        if situation.can_ask && !is_cleared {
            return Some(self.ask(timing, now));
        }
        if !situation.frozen {
            self.stage = Stage::Cleared;
            self.offers = 0;
            return Some(DeliveryAction::Freeze);
        }
        self.stage = Stage::Offering { overtaken: false };
        self.retry = None;
        self.offers += 1;
        Some(DeliveryAction::Offer)
    }

    fn ask(&mut self, timing: &Timing, now: Timestamp) -> DeliveryAction {
        self.stage = Stage::Asking { overtaken: false };
        self.asked = Some(Wait::new(now, timing.ask_again));
        DeliveryAction::Ask
    }

    pub fn await_refresh(&mut self, watches: BTreeSet<WatchId>, timing: &Timing, now: Timestamp) {
        self.stage = Stage::Refreshing(watches, Wait::new(now, timing.first_read));
    }

    /// A watch has had its fresh read. If what it saw could not be `stored`, its news is still in doubt.
    pub fn refreshed(&mut self, watch: &WatchId, stored: bool) {
        if stored {
            self.stop_awaiting(|other| other == watch);
        } else {
            self.held = true;
        }
    }

    /// A watch has been changed, and looks afresh in a new actor. Its news is in doubt until then.
    pub fn watch_restarted(&mut self, watch: &WatchId) {
        self.held = true;
        self.stop_awaiting(|other| other == watch);
    }

    /// Stops waiting for the fresh reads of some watches.
    pub fn stop_awaiting(&mut self, done: impl Fn(&WatchId) -> bool) {
        if let Stage::Refreshing(watches, _) = &mut self.stage {
            watches.retain(|watch| !done(watch));
        }
    }

    pub fn freeze_failed(&mut self, timing: &Timing, random: u64, now: Timestamp) {
        self.failures += 1;
        let wait = crashes::backoff(self.failures, timing, random);
        self.retry_after(
            wait,
            Delivery::Held {
                why: Hold::StoreFailing,
            },
            now,
        );
    }

    /// The host has reported the turn without being asked.
    pub fn turn_reported(&mut self, turn: Turn) {
        if let Stage::Asking { overtaken } | Stage::Offering { overtaken } = &mut self.stage {
            *overtaken = true;
        }
        if turn == Turn::Idle {
            self.retry
                .take_if(|(_, why)| *why == Delivery::Held { why: Hold::HostBusy });
        }
    }

    /// Takes the host's reply to [`DeliveryAction::Ask`], and gives it back unless it is outdated.
    pub fn take_state(&mut self, update: Option<ThreadUpdate>) -> Option<ThreadUpdate> {
        let update = update.filter(|_| !self.is_overtaken());
        self.stage = Stage::Cleared;
        update
    }

    /// Takes the host's answer to an offer of the frozen wake.
    pub fn take_answer(
        &mut self,
        answer: Answer,
        state: &ThreadState,
        timing: &Timing,
        random: impl FnOnce() -> u64,
        now: Timestamp,
    ) -> AfterAnswer {
        let mut next = state.clone();
        match answer {
            Answer::Accepted | Answer::TurnStarted => {
                let waited = state.waiting_since().map(|since| time::between(since, now));
                next.accept(now);
                if answer == Answer::TurnStarted && !self.is_overtaken() {
                    next.update(&Turn::Running.into(), timing, now);
                }
                self.reset();
                AfterAnswer::Accepted(next, waited.unwrap_or_default())
            }
            Answer::Gone => {
                next.abandon("its host says that the thread is gone", now);
                self.reset();
                AfterAnswer::Abandoned(next)
            }
            Answer::Busy => {
                // After an earlier offer the host may have the wake, so its id has to stand.
                if self.is_offering() && self.offers == 1 {
                    next.thaw(now);
                }
                self.retry_after(timing.ask_again, Delivery::Held { why: Hold::HostBusy }, now);
                AfterAnswer::Deferred(next)
            }
            Answer::Retry(cause) => self.offer_failed(Some(&cause), timing, random(), now),
            _ => self.offer_failed(None, timing, random(), now),
        }
    }

    fn offer_failed(&mut self, cause: Option<&str>, timing: &Timing, random: u64, now: Timestamp) -> AfterAnswer {
        self.failures += 1;
        let error = cause.map(|cause| text::one_line(cause, MAX_ERROR_CHARS));
        let wait = time::backoff(SECOND, timing.max_backoff, self.failures, random);
        self.retry_after(wait, Delivery::Offered { error }, now);
        AfterAnswer::Unchanged
    }

    fn retry_after(&mut self, wait: Duration, meanwhile: Delivery, now: Timestamp) {
        self.stage = Stage::Ready;
        self.retry = Some((Wait::new(now, wait), meanwhile));
    }

    /// Starts afresh, as the wake or the consumer has changed. Whatever is still queued has had to wait.
    pub fn reset(&mut self) {
        *self = Self {
            held: true,
            offers: self.offers,
            ..Self::default()
        };
    }

    /// A subscriber has left with an offer. `wakeful wait` does so just before it accepts, so the host is not offered
    /// the same wake at once.
    pub fn await_late_answer(&mut self, now: Timestamp) {
        self.retry_after(LATE_ANSWER, Delivery::Offered { error: None }, now);
    }

    pub fn is_offering(&self) -> bool {
        matches!(self.stage, Stage::Offering { .. })
    }

    fn is_overtaken(&self) -> bool {
        matches!(
            self.stage,
            Stage::Asking { overtaken: true } | Stage::Offering { overtaken: true }
        )
    }

    fn retry_wait(&self) -> Option<Wait> {
        self.retry.as_ref().map(|(wait, _)| *wait)
    }

    /// When [`Self::next`] may have something new to say.
    pub fn due(&self, now: Timestamp) -> Option<Timestamp> {
        let refresh = if let Stage::Refreshing(_, wait) = self.stage {
            Some(wait)
        } else {
            None
        };
        let waits = [refresh, self.asked, self.retry_wait()].into_iter().flatten();
        waits.filter(|wait| !wait.is_over(now)).map(|wait| wait.until).min()
    }

    /// How far the next wake has got.
    pub fn progress(&self, hold: Option<Hold>) -> Delivery {
        match (&self.stage, hold, &self.retry) {
            (Stage::Offering { .. }, ..) => Delivery::Offered { error: None },
            (_, Some(why), _) => Delivery::Held { why },
            (_, None, Some((_, meanwhile))) => meanwhile.clone(),
            _ => Delivery::Held { why: Hold::Checking },
        }
    }
}
