//! The coalescer's reads in flight: sending each, and handing out what it brings.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use wakeful_forge::Forge;
use wakeful_forge::ReadError;
use wakeful_forge::ReadMode;
use wakeful_forge::Reading;

use super::{
    Answered, Ask, Bookings, Message, State,
    agenda::{BATCH, Booking},
    depth::{self, Savings},
    isolation::Blame,
    target_of,
};
use crate::{
    context::lock,
    task::{Task, unless_it_panics},
    time::MINUTE,
    watch::Look,
};

/// How long the unchanged targets of a large pass wait, so that news does not queue behind them.
const HEAD_START: Duration = Duration::from_millis(20);

pub(super) struct Read {
    pub(super) mode: ReadMode,
    issued: Timestamp,
    targets: Vec<Asked>,
    _task: Task,
}

/// One target of a read.
struct Asked {
    bookings: Bookings,
    afresh: bool,
    thrifty: bool,
}

impl State {
    pub(super) fn in_flight(&self, mode: ReadMode) -> usize {
        self.reads.values().filter(|read| read.mode == mode).count()
    }

    /// Reads these targets together, but for those that are read apart.
    pub(super) fn issue(&mut self, mode: ReadMode, targets: Vec<Bookings>, now: Timestamp) {
        let mut together = Vec::with_capacity(targets.len());
        for mut bookings in targets {
            bookings.retain(|booking| booking.ask.errand.is_wanted());
            if bookings.is_empty() {
                continue;
            }
            let is_apart = self.isolation.is_apart(target_of(&bookings));
            match mode {
                // It must not queue behind others that hang.
                ReadMode::Awaited if is_apart => self.send(mode, vec![bookings], now),
                ReadMode::Routine | ReadMode::Halved if is_apart => self.isolation.read_apart(bookings),
                _ => together.push(bookings),
            }
        }
        if !together.is_empty() {
            self.send(mode, together, now);
        }
    }

    fn send(&mut self, mode: ReadMode, targets: Vec<Bookings>, now: Timestamp) {
        let is_slowed = lock(&self.reader.budget).shortage.slowed_to(now).is_some();
        let savings = Savings {
            reread_stretch: if is_slowed { self.cx.timing.reread } else { Duration::ZERO },
            time_is_short: self.reader.client.is_short_of_time(),
        };
        let wants = depth::wants(&targets, savings, now);
        let asked = targets.into_iter().zip(&wants);
        let targets = asked.map(|(bookings, want)| Asked { bookings, afresh: want.afresh, thrifty: want.thrifty });
        let targets = targets.collect();
        self.serial += 1;
        let (reader, myself, serial) = (self.reader.clone(), self.myself.clone(), self.serial);
        let task = Task::spawn(async move {
            let count = wants.len();
            let crashed = || vec![Err(ReadError::Unanswered("the read crashed".into())); count];
            let results = unless_it_panics(reader.client.read(wants, mode)).await.unwrap_or_else(crashed);
            _ = myself.cast(Message::Read(serial, results));
        });
        self.reads.insert(serial, Read { mode, issued: now, targets, _task: task });
    }

    pub(super) fn answer(&mut self, serial: u64, results: Vec<Result<Reading, ReadError>>, now: Timestamp) {
        lock(&self.reader.budget).observe(&self.reader.client.status(), now);
        let Some(Read { mode, issued, targets, .. }) = self.reads.remove(&serial) else { return };
        let was_alone = targets.len() == 1 && mode != ReadMode::Halved;
        let is_unchanged = |reading: &Reading| reading.checks.is_none() && reading.remarks.is_none();
        let (mut unchanged, mut answers): (Vec<_>, Vec<_>) =
            targets.into_iter().zip(results).partition(|(_, result)| result.as_ref().is_ok_and(is_unchanged));
        if answers.is_empty() || unchanged.len() <= BATCH {
            answers.append(&mut unchanged);
        } else {
            let ((targets, results), myself) = (unchanged.into_iter().unzip(), self.myself.clone());
            let task = Task::spawn(async move {
                tokio::time::sleep(HEAD_START).await;
                _ = myself.cast(Message::Read(serial, results));
            });
            self.reads.insert(serial, Read { mode, issued, targets, _task: task });
        }

        let (mut unanswered, mut cause) = (Vec::new(), None);
        for (asked, result) in answers {
            match result {
                Err(error @ ReadError::Unanswered(_)) if !was_alone => {
                    unanswered.push(asked.bookings);
                    cause = Some(error);
                }
                result => self.conclude(asked, result, issued, now),
            }
        }
        if let Some(cause) = cause {
            let given_up = self.isolation.split(unanswered, mode == ReadMode::Halved, now);
            self.is_troubled |= !given_up.is_empty();
            let answered = Arc::new(Answered::refusal(cause, now));
            for bookings in given_up {
                self.hand_out(bookings, &answered, |booking| booking.due <= now);
            }
        }
    }

    /// Tells a target's watches what came of its read, and whose fault it was if that failed.
    fn conclude(&mut self, asked: Asked, result: Result<Reading, ReadError>, issued: Timestamp, now: Timestamp) {
        let Asked { bookings, afresh, thrifty } = asked;
        let target = target_of(&bookings);
        let is_own_failure = match &result {
            Ok(_) => {
                self.isolation.succeed(target, now);
                if self.is_troubled {
                    self.retry_within(MINUTE, now);
                }
                false
            }
            Err(ReadError::NotFound(_) | ReadError::Mistaken(_)) => {
                self.isolation.forget(target);
                true
            }
            Err(ReadError::Unanswered(_) | ReadError::Failed(_)) => {
                let is_wanted = bookings.iter().any(|booking| booking.ask.errand.is_wanted());
                let blame = if is_wanted { self.isolation.fail_alone(target, now) } else { Blame::Unclear };
                self.is_troubled |= blame == Blame::Host;
                blame == Blame::Target
            }
            Err(ReadError::Offline(_) | ReadError::Outage(_) | ReadError::Unauthenticated(_)) => {
                self.is_troubled = true;
                false
            }
            Err(ReadError::RateLimited { .. } | ReadError::Rationed { .. }) => false,
        };
        let is_thorough = !thrifty || result.as_ref().is_ok_and(|reading| reading.pull.is_some());
        let answered = Arc::new(Answered { result, is_own_failure, afresh, is_thorough, issued, at: now });
        self.hand_out(bookings, &answered, |booking| answered.result.is_ok() || booking.due <= issued);
    }

    /// A watch that only rode along is not charged with another's failure, and keeps its place.
    pub(super) fn hand_out(
        &mut self,
        bookings: Bookings,
        answered: &Arc<Answered>,
        is_owed: impl Fn(&Booking<Box<Ask>>) -> bool,
    ) {
        for booking in bookings {
            if is_owed(&booking) {
                booking.ask.errand.answer(Look::Read(answered.clone()));
            } else {
                self.agenda.book(booking.ask.interest.target.clone(), booking);
            }
        }
    }
}
