//! Takes asks, hints and results in, and gives requests and answers out.

mod in_flight;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use in_flight::InFlight;
use jiff::Timestamp;
use wakeful_forge::{Capabilities, ReadError, ReadMode, Reading, Target, Want};

use super::{
    Ask, Budget, Hint, Waiter,
    ask::{Asks, QueuedAsk},
    hints::RecentHints,
    isolation::Isolation,
    pass,
    pass::NextPass,
    queue::{Lane, QueuedRead, ReadQueue},
};
use crate::{
    settings::Timing,
    source::{ReadAnswer, When},
    time,
};

const URGENT_READS: usize = 4;
const URGENT_TARGETS: usize = 10;
const FEW_WATCHES: usize = 8;
/// Two, so that the good half of a failed request does not wait for the bad one.
const HALVES_AT_ONCE: usize = 2;
const APART_AT_ONCE: usize = 3;
/// How long a hinted look waits for the rest of its burst, and the least time between two of them.
const HINT_GATHER: Duration = Duration::from_millis(250);
const HINT_GAP: Duration = Duration::from_secs(5);

pub enum ReadInput<W> {
    Ask(Box<Ask<W>>),
    /// A watch on this target has ended.
    Forget(Arc<Target>),
    Hint(Box<Hint>),
    /// What ailed the host may have been cured.
    Retry,
    /// It may be time for something.
    Ring,
    /// What came of the read with this serial, in the order of its wants.
    Results(u64, Vec<Result<Reading, ReadError>>),
}

pub enum ReadAction<W> {
    /// Read these, and bring back [`ReadInput::Results`].
    Send {
        serial: u64,
        wants: Vec<Want>,
        mode: ReadMode,
    },
    /// Bring these results back again, after a wait.
    Postpone {
        serial: u64,
        results: Vec<Result<Reading, ReadError>>,
        wait: Duration,
    },
    Answer(W, Arc<ReadAnswer>),
}

/// What the planner is handed with each input.
pub struct ReadContext<'a> {
    pub now: Timestamp,
    pub timing: &'a Timing,
    pub budget: &'a mut Budget,
    /// Whether requests have lately had to wait, to keep within the host's limit on time.
    pub time_is_short: bool,
}

pub struct ReadPlanner<W> {
    forge: Capabilities,
    origin: Timestamp,
    queue: ReadQueue<Box<Ask<W>>>,
    hints: RecentHints,
    isolation: Isolation<Asks<W>>,
    /// Whether some watches are backing off from trouble with the whole host.
    is_troubled: bool,
    in_flight: BTreeMap<u64, InFlight<W>>,
    serial: u64,
    ring_at: Option<Timestamp>,
    /// Those of the input that is being handled.
    actions: Vec<ReadAction<W>>,
}

impl<W: Waiter> ReadPlanner<W> {
    /// Every interval's ticks count from `origin`.
    pub fn new(forge: Capabilities, timing: &Timing, origin: Timestamp) -> Self {
        Self {
            forge,
            origin,
            queue: ReadQueue::new(origin, timing.min_ticket_interval, forge.batch),
            hints: RecentHints::default(),
            isolation: Isolation::new(timing.max_backoff, forge.batch),
            is_troubled: false,
            in_flight: BTreeMap::new(),
            serial: 0,
            ring_at: None,
            actions: Vec::new(),
        }
    }

    /// When it next needs a [`ReadInput::Ring`].
    pub fn ring_at(&self) -> Option<Timestamp> {
        self.ring_at
    }

    pub fn handle(&mut self, input: ReadInput<W>, cx: &mut ReadContext<'_>) -> Vec<ReadAction<W>> {
        self.queue.follow_clock(cx.now);
        match input {
            ReadInput::Ask(ask) => self.take_ask(ask, cx),
            ReadInput::Forget(target) => self.forget(&target),
            ReadInput::Hint(hint) => self.take_hint(*hint, cx),
            ReadInput::Retry => self.retry_within(cx.timing.min_interval, cx.now),
            ReadInput::Ring => {}
            ReadInput::Results(serial, results) => self.take_results(serial, results, cx.now),
        }
        self.read_urgent(cx);
        let next_pass = self.read_routine(cx);
        self.read_isolated(cx);
        self.ring_at = next_pass.into_iter().chain(self.isolation.due(cx.now)).min();
        std::mem::take(&mut self.actions)
    }

    fn take_ask(&mut self, ask: Box<Ask<W>>, cx: &ReadContext<'_>) {
        let order = &ask.order;
        let target = &order.interest.target;
        // Asking each of a popular target's watches every time would take quadratic time.
        let others = self.queue.count(target);
        if others < FEW_WATCHES || others.is_power_of_two() {
            self.queue.retain(target, |other| other.waiter.is_wanted());
        }
        if !ask.waiter.is_wanted() {
            return;
        }
        let (lane, due) = self.queue.place(target, order.when, order.every, order.lively, cx.now);
        self.hints.expire(cx.now);
        let is_hinted = self.hints.came_since(order.last_read, &order.interest);
        let mut queued = QueuedRead { lane, due, ask };
        if is_hinted {
            self.hasten(&mut queued, cx);
        }
        self.enqueue(queued);
    }

    fn enqueue(&mut self, queued: QueuedAsk<W>) {
        queued.ask.waiter.expect_at(queued.due);
        self.queue.push(queued.ask.order.interest.target.clone(), queued);
    }

    fn forget(&mut self, target: &Arc<Target>) {
        self.queue.retain(target, |ask| ask.waiter.is_wanted());
        if self.queue.count(target) == 0 {
            self.isolation.forget(target);
        }
    }

    /// Ends the backoff of the watches that were waiting for the host to mend.
    fn retry_within(&mut self, wait: Duration, now: Timestamp) {
        self.is_troubled = false;
        for target in self.queue.all(|ask| matches!(ask.order.when, When::AfterTrouble(_))) {
            for mut queued in self.queue.remove(&target) {
                let (_, next) = self
                    .queue
                    .place(&target, When::Next, queued.ask.order.every.min(wait), false, now);
                queued.due = queued.due.min(next);
                self.enqueue(queued);
            }
        }
    }

    fn take_hint(&mut self, hint: Hint, cx: &ReadContext<'_>) {
        for target in self
            .queue
            .find(&hint.repository, |ask| hint.concerns(&ask.order.interest))
        {
            for mut queued in self.queue.remove(&target) {
                self.hasten(&mut queued, cx);
                self.enqueue(queued);
            }
        }
        self.hints.add(hint, cx.now);
    }

    /// Brings a hinted look forward, unless it is backing off.
    fn hasten(&self, queued: &mut QueuedAsk<W>, cx: &ReadContext<'_>) {
        let order = &queued.ask.order;
        if matches!(order.when, When::Next | When::Rearm | When::Early(_)) {
            let gap = HINT_GAP.min(cx.timing.min_interval);
            let soonest = cx.now.max(order.last_read.min(cx.now) + gap);
            let tick = time::next_tick(self.origin, HINT_GATHER, soonest);
            queued.due = queued
                .due
                .min(self.queue.throttled(&order.interest.target, tick, cx.now));
            queued.lane = Lane::Lively;
        }
    }

    fn read_urgent(&mut self, cx: &mut ReadContext<'_>) {
        while self.queue.next_due(Lane::Urgent).is_some() && self.count_in_flight(ReadMode::Awaited) < URGENT_READS {
            let targets = self.queue.take(Lane::Urgent, URGENT_TARGETS, cx.now);
            match cx.budget.allowance(Lane::Urgent, cx.now) {
                Ok(_) => self.issue(ReadMode::Awaited, targets, cx),
                Err(until) => self.put_off(targets, until, cx.now),
            }
        }
    }

    /// Tells those who are waiting on a look that it has to wait for the quota.
    fn put_off(&mut self, targets: Vec<Asks<W>>, until: Timestamp, now: Timestamp) {
        let answer = Arc::new(ReadAnswer::unread(ReadError::Rationed { until }, now));
        for asks in targets {
            self.hand_out(asks, &answer, |queued| queued.lane == Lane::Urgent);
        }
    }

    /// Starts a pass if one is due and can be paid for. Gives when to try next.
    fn read_routine(&mut self, cx: &mut ReadContext<'_>) -> Option<Timestamp> {
        while self.count_in_flight(ReadMode::Routine) == 0 {
            match pass::take(&mut self.queue, cx.budget, &self.forge, cx.time_is_short, cx.now) {
                NextPass::Now(targets) => self.issue(ReadMode::Routine, targets, cx),
                NextPass::At(next) => return Some(next),
                NextPass::NothingQueued => break,
            }
        }
        None
    }

    fn read_isolated(&mut self, cx: &ReadContext<'_>) {
        while self.count_in_flight(ReadMode::Halved) < HALVES_AT_ONCE {
            let Some(half) = self.isolation.next_half(cx.now) else {
                break;
            };
            self.issue(ReadMode::Halved, half, cx);
        }
        while self.count_in_flight(ReadMode::Apart) < APART_AT_ONCE {
            let Some(asks) = self.isolation.next_alone() else { break };
            self.issue(ReadMode::Apart, vec![asks], cx);
        }
    }
}
