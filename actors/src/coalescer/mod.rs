//! Reads one GitHub host for all its watches, so that they share reads and fill batches.
//!
//! A watch sends one [`Ask`], saying what it knows and when it wants to look, and gets one [`Answered`]. Routine reads
//! go out one pass at a time, lively targets first. Looks that someone is waiting on have a lane of their own, so no
//! long pass delays them, and so have the targets of requests that failed. All of it is paid for from the host's budget.

mod agenda;
mod budget;
mod depth;
mod hints;
mod isolation;
mod pass;
mod reader;
mod reads;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use agenda::{Agenda, Booking, Lane};
use budget::Budget;
pub use hints::Hint;
use hints::RecentHints;
use isolation::Isolation;
use jiff::Timestamp;
use ractor::{Actor, ActorProcessingErr, ActorRef};
pub(crate) use reader::Reader;
use reads::Read;
use tokio::sync::{oneshot, watch};
use wakeful_forge::Forge;
use wakeful_forge::Known;
use wakeful_forge::Node;
use wakeful_forge::ReadError;
use wakeful_forge::ReadMode;
use wakeful_forge::Reading;
use wakeful_forge::Target;

use crate::{
    context::{Context, lock},
    scheduler::Alarm,
    time,
    watch::{Errand, When},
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

pub(crate) enum Message {
    Ask(Box<Ask>),
    /// A watch on this target has ended.
    Forget(Arc<Target>),
    /// The sender is dropped once the hint is taken, which bounds how many can be on their way.
    Hint(Box<Hint>, oneshot::Sender<()>),
    /// What ailed this host may have been cured.
    Retry(String),
    Ring,
    Read(u64, Vec<Result<Reading, ReadError>>),
}

impl Message {
    pub(crate) fn host(&self) -> Option<&str> {
        match self {
            Self::Ask(ask) => Some(ask.interest.target.repository().host()),
            Self::Forget(target) => Some(target.repository().host()),
            Self::Hint(hint, _) => Some(hint.repository.host()),
            Self::Retry(host) => Some(host),
            Self::Ring | Self::Read(..) => None,
        }
    }
}

/// What a watch reads, and what it knows of that.
pub(crate) struct Interest {
    pub(crate) target: Arc<Target>,
    pub(crate) node: Option<Arc<Node>>,
    pub(crate) head: Option<Box<str>>,
    pub(crate) known: Known,
}

/// A watch's request for its next look. It replaces the watch's earlier one.
pub(crate) struct Ask {
    pub(crate) interest: Interest,
    pub(crate) when: When,
    pub(crate) every: Duration,
    /// Whether its checks are running, or it has changed lately.
    pub(crate) lively: bool,
    /// When its last read was issued, or else when it began.
    pub(crate) last_read: Timestamp,
    /// The same, of a read that did not leave out the merge state.
    pub(crate) last_thorough_read: Timestamp,
    /// From when on the read is to be afresh.
    pub(crate) reread_at: Timestamp,
    pub(crate) errand: Errand,
}

/// A read, as each of its watches gets it.
pub(crate) struct Answered {
    pub(crate) result: Result<Reading, ReadError>,
    /// Whether it failed through its target, and not through the host.
    pub(crate) is_own_failure: bool,
    pub(crate) afresh: bool,
    pub(crate) is_thorough: bool,
    pub(crate) issued: Timestamp,
    /// The same for a whole batch, so that one which failed together retries together.
    pub(crate) at: Timestamp,
}

impl Answered {
    /// For a target that was not read, through no fault of its own.
    fn refusal(error: ReadError, now: Timestamp) -> Self {
        Self { result: Err(error), is_own_failure: false, afresh: false, is_thorough: false, issued: now, at: now }
    }
}

/// The bookings of one target, of which there is at least one.
type Bookings = Vec<Booking<Box<Ask>>>;

fn target_of(bookings: &Bookings) -> &Arc<Target> {
    &bookings[0].ask.interest.target
}

pub(crate) struct ReadCoalescer(pub(crate) Arc<Context>);

pub(crate) struct State {
    cx: Arc<Context>,
    myself: ActorRef<Message>,
    reader: Arc<Reader>,
    agenda: Agenda<Box<Ask>>,
    hints: RecentHints,
    isolation: Isolation<Bookings>,
    /// Whether some watches are backing off from trouble with the whole host.
    is_troubled: bool,
    reads: BTreeMap<u64, Read>,
    serial: u64,
    alarm: Alarm,
    _alive: watch::Receiver<()>,
}

impl Actor for ReadCoalescer {
    type Msg = Message;
    type State = State;
    type Arguments = Arc<Reader>;

    async fn pre_start(&self, myself: ActorRef<Message>, reader: Arc<Reader>) -> Result<State, ActorProcessingErr> {
        let cx = &self.0;
        Ok(State {
            cx: cx.clone(),
            myself,
            reader,
            agenda: Agenda::new(cx.origin, cx.timing.min_ticket_interval),
            hints: RecentHints::default(),
            isolation: Isolation::new(cx.timing.max_backoff),
            is_troubled: false,
            reads: BTreeMap::new(),
            serial: 0,
            alarm: Alarm::new(cx),
            _alive: cx.actors.subscribe(),
        })
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        self.0.handling("coalescer");
        let now = self.0.now();
        state.agenda.observe(now);
        match message {
            Message::Ask(ask) => state.book(ask, now),
            Message::Forget(target) => state.forget(&target),
            Message::Retry(_) => state.retry_within(self.0.timing.min_interval, now),
            Message::Hint(hint, _taken) => state.hint(*hint, now),
            Message::Ring => lock(&state.reader.budget).hasten_reset(&state.reader.client.status(), now),
            Message::Read(serial, results) => state.answer(serial, results, now),
        }
        state.read_urgent(now);
        let next_pass = state.read_routine(now);
        state.read_isolated(now);
        let next = next_pass.into_iter().chain(state.isolation.due(now)).min();
        state.alarm.send_at(next, &state.myself, Message::Ring);
        Ok(())
    }
}

impl State {
    fn book(&mut self, ask: Box<Ask>, now: Timestamp) {
        let target = ask.interest.target.clone();
        // Asking each of a popular target's watches every time would take quadratic time.
        let booked = self.agenda.booked(&target);
        if booked < FEW_WATCHES || booked.is_power_of_two() {
            self.agenda.retain(&target, |other| other.errand.is_wanted());
        }
        if !ask.errand.is_wanted() {
            return;
        }
        let mut booking = self.agenda.place(&target, ask.when, ask.every, ask.lively, now).with(ask);
        if self.hints.came_since(booking.ask.last_read, &booking.ask.interest, now) {
            self.hasten(&mut booking, now);
        }
        booking.ask.errand.expect_at(booking.due);
        self.agenda.book(target, booking);
    }

    fn forget(&mut self, target: &Arc<Target>) {
        self.agenda.retain(target, |ask| ask.errand.is_wanted());
        if self.agenda.booked(target) == 0 {
            self.isolation.forget(target);
        }
    }

    /// Ends the backoff of the watches that were waiting for the host to mend.
    fn retry_within(&mut self, wait: Duration, now: Timestamp) {
        self.is_troubled = false;
        for target in self.agenda.all(|ask| matches!(ask.when, When::AfterTrouble(_))) {
            for mut booking in self.agenda.remove(&target) {
                let next = self.agenda.place(&target, When::Next, booking.ask.every.min(wait), false, now);
                booking.due = booking.due.min(next.due);
                booking.ask.errand.expect_at(booking.due);
                self.agenda.book(target.clone(), booking);
            }
        }
    }

    fn hint(&mut self, hint: Hint, now: Timestamp) {
        for target in self.agenda.find(&hint.repository, |ask| hint.concerns(&ask.interest)) {
            for mut booking in self.agenda.remove(&target) {
                self.hasten(&mut booking, now);
                booking.ask.errand.expect_at(booking.due);
                self.agenda.book(target.clone(), booking);
            }
        }
        self.hints.add(hint, now);
    }

    /// Brings a hinted look forward, unless it is backing off.
    fn hasten(&self, booking: &mut Booking<Box<Ask>>, now: Timestamp) {
        let ask = &booking.ask;
        if matches!(ask.when, When::Next | When::Rearm) {
            let soonest = now.max(ask.last_read.min(now) + HINT_GAP.min(self.cx.timing.min_interval));
            let due =
                self.agenda.throttled(&ask.interest.target, time::next_tick(self.cx.origin, HINT_GATHER, soonest), now);
            (booking.lane, booking.due) = (Lane::Lively, due.min(booking.due));
        }
    }

    fn read_urgent(&mut self, now: Timestamp) {
        while self.agenda.next_due(Lane::Urgent).is_some() && self.in_flight(ReadMode::Awaited) < URGENT_READS {
            let targets = self.agenda.take(Lane::Urgent, URGENT_TARGETS, now);
            let allowed = lock(&self.reader.budget).allows(Lane::Urgent, now);
            match allowed {
                Ok(_) => self.issue(ReadMode::Awaited, targets, now),
                Err(until) => targets.into_iter().for_each(|bookings| self.put_off(bookings, until, now)),
            }
        }
    }

    /// Tells those who are waiting on a look that it has to wait for the quota.
    fn put_off(&mut self, bookings: Bookings, until: Timestamp, now: Timestamp) {
        let answered = Arc::new(Answered::refusal(ReadError::Rationed { until }, now));
        self.hand_out(bookings, &answered, |booking| booking.lane == Lane::Urgent);
    }

    /// Starts a pass if one is due and can be paid for. Gives when to try next.
    fn read_routine(&mut self, now: Timestamp) -> Option<Timestamp> {
        let client = &self.reader.client;
        let time =
            pass::HostTime { is_limited: client.capabilities().limits_time, is_short: client.is_short_of_time() };
        while self.in_flight(ReadMode::Routine) == 0 {
            let pass = pass::take(&mut self.agenda, &mut lock(&self.reader.budget), time, now);
            match pass {
                Ok(targets) => self.issue(ReadMode::Routine, targets, now),
                Err(next) => return next,
            }
        }
        None
    }

    fn read_isolated(&mut self, now: Timestamp) {
        while self.in_flight(ReadMode::Halved) < HALVES_AT_ONCE
            && let Some(half) = self.isolation.next_half(now)
        {
            self.issue(ReadMode::Halved, half, now);
        }
        while self.in_flight(ReadMode::Apart) < APART_AT_ONCE
            && let Some(bookings) = self.isolation.next_alone()
        {
            self.issue(ReadMode::Apart, vec![bookings], now);
        }
    }
}
