//! The reads that are under way: sending each, and handing out what it brings.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use wakeful_forge::{ReadError, ReadMode, Reading, Target, Want};

use super::{ReadAction, ReadContext, ReadPlanner};
use crate::{
    reads::{
        Waiter,
        ask::{Asks, QueuedAsk, target_of},
        depth,
        depth::Savings,
        isolation::Blame,
    },
    source::ReadAnswer,
    time::MINUTE,
};

/// How long the unchanged targets of a large pass wait, so that news does not queue behind them.
const HEAD_START: Duration = Duration::from_millis(20);

pub(super) struct InFlight<W> {
    mode: ReadMode,
    issued: Timestamp,
    targets: Vec<Asked<W>>,
}

/// One target of a read.
struct Asked<W> {
    asks: Asks<W>,
    afresh: bool,
    thrifty: bool,
}

impl<W: Waiter> ReadPlanner<W> {
    pub(super) fn count_in_flight(&self, mode: ReadMode) -> usize {
        self.in_flight.values().filter(|read| read.mode == mode).count()
    }

    /// Reads these targets together, but for those that are read apart.
    pub(super) fn issue(&mut self, mode: ReadMode, targets: Vec<Asks<W>>, cx: &ReadContext<'_>) {
        let mut together = Vec::with_capacity(targets.len());
        for mut asks in targets {
            asks.retain(|queued| queued.ask.waiter.is_wanted());
            if asks.is_empty() {
                continue;
            }
            let is_apart = self.isolation.is_apart(target_of(&asks));
            match mode {
                // It must not queue behind others that hang.
                ReadMode::Awaited if is_apart => self.send(mode, vec![asks], cx),
                ReadMode::Routine | ReadMode::Halved if is_apart => self.isolation.read_apart(asks),
                _ => together.push(asks),
            }
        }
        if !together.is_empty() {
            self.send(mode, together, cx);
        }
    }

    fn send(&mut self, mode: ReadMode, targets: Vec<Asks<W>>, cx: &ReadContext<'_>) {
        let is_slowed = cx.budget.shortage.slowed_to(cx.now).is_some();
        let savings = Savings {
            reread_stretch: if is_slowed { cx.timing.reread } else { Duration::ZERO },
            time_is_short: cx.time_is_short,
        };
        let wants = depth::wants(&targets, savings, cx.now);
        let asked = |(asks, want): (_, &Want)| Asked {
            asks,
            afresh: want.afresh,
            thrifty: want.thrifty,
        };
        let targets = targets.into_iter().zip(&wants).map(asked).collect();
        self.serial += 1;
        self.in_flight.insert(
            self.serial,
            InFlight {
                mode,
                issued: cx.now,
                targets,
            },
        );
        self.actions.push(ReadAction::Send {
            serial: self.serial,
            wants,
            mode,
        });
    }

    pub(super) fn take_results(&mut self, serial: u64, results: Vec<Result<Reading, ReadError>>, now: Timestamp) {
        let Some(InFlight { mode, issued, targets }) = self.in_flight.remove(&serial) else {
            return;
        };
        let was_alone = targets.len() == 1 && mode != ReadMode::Halved;
        let is_unchanged = |reading: &Reading| reading.checks.is_none() && reading.remarks.is_none();
        let (mut unchanged, mut first): (Vec<_>, Vec<_>) = targets
            .into_iter()
            .zip(results)
            .partition(|(_, result)| result.as_ref().is_ok_and(is_unchanged));
        if first.is_empty() || unchanged.len() <= self.forge.batch {
            first.append(&mut unchanged);
        } else {
            let (targets, results) = unchanged.into_iter().unzip();
            self.in_flight.insert(serial, InFlight { mode, issued, targets });
            self.actions.push(ReadAction::Postpone {
                serial,
                results,
                wait: HEAD_START,
            });
        }

        let mut unanswered = Vec::new();
        let mut cause = None;
        for (asked, result) in first {
            match result {
                Err(error @ ReadError::Unanswered(_)) if !was_alone => {
                    unanswered.push(asked.asks);
                    cause = Some(error);
                }
                result => self.conclude(asked, result, issued, now),
            }
        }
        if let Some(cause) = cause {
            self.halve(unanswered, mode, cause, now);
        }
    }

    /// Reads the targets of a failed request again in halves, unless the host seems to be down.
    fn halve(&mut self, targets: Vec<Asks<W>>, mode: ReadMode, cause: ReadError, now: Timestamp) {
        let answer = Arc::new(ReadAnswer::unread(cause, now));
        for given_up in self.isolation.split(targets, mode == ReadMode::Halved, now) {
            self.is_troubled = true;
            self.hand_out(given_up, &answer, |queued| queued.due <= now);
        }
    }

    /// Tells a target's watches what came of its read.
    fn conclude(&mut self, asked: Asked<W>, result: Result<Reading, ReadError>, issued: Timestamp, now: Timestamp) {
        let Asked { asks, afresh, thrifty } = asked;
        let blame = match &result {
            Ok(_) => {
                self.note_success(target_of(&asks), now);
                None
            }
            Err(error) => Some(self.note_failure(&asks, error, now)),
        };
        if blame == Some(Blame::Host) {
            self.is_troubled = true;
        }
        let is_own_failure = blame == Some(Blame::Target);
        let is_thorough = !thrifty || result.as_ref().is_ok_and(|reading| reading.pull.is_some());
        let answer = Arc::new(ReadAnswer {
            result,
            is_own_failure,
            afresh,
            is_thorough,
            issued,
            at: now,
        });
        self.hand_out(asks, &answer, |queued| answer.result.is_ok() || queued.due <= issued);
    }

    fn note_success(&mut self, target: &Target, now: Timestamp) {
        self.isolation.succeed(target, now);
        if self.is_troubled {
            self.retry_within(MINUTE, now);
        }
    }

    fn note_failure(&mut self, asks: &Asks<W>, error: &ReadError, now: Timestamp) -> Blame {
        let is_wanted = asks.iter().any(|queued| queued.ask.waiter.is_wanted());
        match error {
            ReadError::NotFound(_) | ReadError::Mistaken(_) => {
                self.isolation.forget(target_of(asks));
                Blame::Target
            }
            ReadError::Unanswered(_) | ReadError::Failed(_) if is_wanted => {
                self.isolation.fail_alone(target_of(asks), now)
            }
            ReadError::Unanswered(_) | ReadError::Failed(_) => Blame::Unclear,
            ReadError::Offline(_) | ReadError::Outage(_) | ReadError::Unauthenticated(_) => Blame::Host,
            ReadError::RateLimited { .. } | ReadError::Rationed { .. } => Blame::Unclear,
        }
    }

    /// A watch that only rode along is not charged with another's failure, and keeps its place.
    pub(super) fn hand_out(
        &mut self,
        asks: Asks<W>,
        answer: &Arc<ReadAnswer>,
        is_owed: impl Fn(&QueuedAsk<W>) -> bool,
    ) {
        for queued in asks {
            if is_owed(&queued) {
                self.actions.push(ReadAction::Answer(queued.ask.waiter, answer.clone()));
            } else {
                self.queue.push(queued.ask.order.interest.target.clone(), queued);
            }
        }
    }
}
