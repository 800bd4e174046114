//! Reads one GitHub host for all its watches, so that they share reads and fill batches.
//!
//! A watch sends one [`Ask`], saying what it knows and when it wants to look, and gets one [`Answered`]. Routine reads
//! go out one pass at a time, lively targets first. Looks that someone is waiting on have a lane of their own, so no
//! long pass delays them. All of it is paid for from the host's budget.

mod agenda;
mod budget;
mod hints;
mod pass;
mod reader;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use agenda::{Agenda, BATCH, Booking, Lane};
use budget::Budget;
pub use hints::Hint;
use hints::RecentHints;
use jiff::Timestamp;
use ractor::{Actor, ActorProcessingErr, ActorRef};
pub(crate) use reader::Reader;
use tokio::sync::{oneshot, watch};
use wakeful_github::{Known, Node, ReadError, Reading, Target, Want};

use crate::{
    context::{Context, lock},
    scheduler::Alarm,
    task::{Task, unless_it_panics},
    time,
    watch::{Errand, Look, When},
};

const URGENT_READS: usize = 4;
const URGENT_TARGETS: usize = 10;
const FEW_WATCHES: usize = 8;
/// How long the unchanged targets of a large pass wait, so that news does not queue behind them.
const HEAD_START: Duration = Duration::from_millis(20);
/// How long a hinted look waits for the rest of its burst, and the least time between two of them.
const HINT_GATHER: Duration = Duration::from_millis(250);
const HINT_GAP: Duration = Duration::from_secs(5);

pub(crate) enum Message {
    Ask(Box<Ask>),
    /// A watch on this target has ended.
    Forget(Arc<Target>),
    /// The sender is dropped once the hint is taken, which bounds how many can be on their way.
    Hint(Box<Hint>, oneshot::Sender<()>),
    Ring,
    Read(u64, Vec<Result<Reading, ReadError>>),
}

impl Message {
    pub(crate) fn host(&self) -> Option<&str> {
        match self {
            Self::Ask(ask) => Some(ask.interest.target.repository().host()),
            Self::Forget(target) => Some(target.repository().host()),
            Self::Hint(hint, _) => Some(hint.repository.host()),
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
    /// From when on the read is to be afresh.
    pub(crate) reread_at: Timestamp,
    pub(crate) errand: Errand,
}

/// A read, as each of its watches gets it.
pub(crate) struct Answered {
    pub(crate) result: Result<Reading, ReadError>,
    pub(crate) afresh: bool,
    pub(crate) issued: Timestamp,
    /// The same for a whole batch, so that one which failed together retries together.
    pub(crate) at: Timestamp,
}

/// The bookings of one target.
type Bookings = Vec<Booking<Box<Ask>>>;

pub(crate) struct ReadCoalescer(pub(crate) Arc<Context>);

pub(crate) struct State {
    cx: Arc<Context>,
    myself: ActorRef<Message>,
    reader: Arc<Reader>,
    agenda: Agenda<Box<Ask>>,
    hints: RecentHints,
    reads: BTreeMap<u64, Read>,
    serial: u64,
    alarm: Alarm,
    _alive: watch::Receiver<()>,
}

struct Read {
    urgent: bool,
    issued: Timestamp,
    /// Whether each target is read afresh, and its bookings.
    targets: Vec<(bool, Bookings)>,
    _task: Task,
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
            Message::Forget(target) => state.agenda.retain(&target, |ask| ask.errand.is_wanted()),
            Message::Hint(hint, _taken) => state.hint(*hint, now),
            Message::Ring => {}
            Message::Read(serial, results) => state.answer(serial, results, now),
        }
        state.read_urgent(now);
        let next = state.read_routine(now);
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
        while self.agenda.next_due(Lane::Urgent).is_some()
            && self.reads.values().filter(|read| read.urgent).count() < URGENT_READS
        {
            let targets = self.agenda.take(Lane::Urgent, URGENT_TARGETS, now);
            let allowed = lock(&self.reader.budget).allows(Lane::Urgent, now);
            match allowed {
                Ok(_) => self.issue(true, targets, now),
                Err(until) => targets.into_iter().for_each(|bookings| self.put_off(bookings, until, now)),
            }
        }
    }

    /// Tells those who are waiting on a look that it has to wait for the quota.
    fn put_off(&mut self, bookings: Bookings, until: Timestamp, now: Timestamp) {
        let answered =
            Arc::new(Answered { result: Err(ReadError::Rationed { until }), afresh: false, issued: now, at: now });
        self.hand_out(bookings, &answered, |booking| booking.lane == Lane::Urgent);
    }

    /// Starts a pass if one is due and can be paid for. Gives when to try next.
    fn read_routine(&mut self, now: Timestamp) -> Option<Timestamp> {
        if self.reads.values().any(|read| !read.urgent) {
            return None;
        }
        let pass = pass::take(&mut self.agenda, &mut lock(&self.reader.budget), now);
        pass.map(|targets| self.issue(false, targets, now)).err().flatten()
    }

    fn issue(&mut self, urgent: bool, targets: Vec<Bookings>, now: Timestamp) {
        // A reread is stretched as much as the interval is, or rereads alone would use the whole budget.
        let reread = self.cx.timing.reread.as_secs_f64()
            * f64::from(lock(&self.reader.budget).shortage.slowed_to(now).is_some());
        let is_afresh = |Booking { due, ask, .. }: &Booking<Box<Ask>>| {
            let stretch = reread * time::between(*due, now).div_duration_f64(ask.every);
            ask.reread_at <= now && time::between(ask.reread_at, now).as_secs_f64() >= stretch
        };
        let targets: Vec<_> = targets.into_iter().map(|bookings| (bookings.iter().any(is_afresh), bookings)).collect();
        let wants: Vec<_> = targets.iter().map(|(afresh, bookings)| want(bookings, *afresh)).collect();
        self.serial += 1;
        let (reader, myself, serial) = (self.reader.clone(), self.myself.clone(), self.serial);
        let task = Task::spawn(async move {
            let count = wants.len();
            let crashed = || vec![Err(ReadError::Failed("the read crashed".into())); count];
            let results = unless_it_panics(reader.client.read(wants)).await.unwrap_or_else(crashed);
            _ = myself.cast(Message::Read(serial, results));
        });
        self.reads.insert(serial, Read { urgent, issued: now, targets, _task: task });
    }

    fn answer(&mut self, serial: u64, results: Vec<Result<Reading, ReadError>>, now: Timestamp) {
        lock(&self.reader.budget).observe(&self.reader.client.status(), now);
        let Some(Read { urgent, issued, targets, .. }) = self.reads.remove(&serial) else { return };
        let (mut unchanged, mut answers): (Vec<_>, Vec<_>) =
            targets.into_iter().zip(results).partition(|(_, result)| {
                result.as_ref().is_ok_and(|reading| reading.checks.is_none() && reading.remarks.is_none())
            });
        if answers.is_empty() || unchanged.len() <= BATCH {
            answers.append(&mut unchanged);
        } else {
            let ((targets, results), myself) = (unchanged.into_iter().unzip(), self.myself.clone());
            let task = Task::spawn(async move {
                tokio::time::sleep(HEAD_START).await;
                _ = myself.cast(Message::Read(serial, results));
            });
            self.reads.insert(serial, Read { urgent, issued, targets, _task: task });
        }
        for ((afresh, bookings), result) in answers {
            let answered = Arc::new(Answered { result, afresh, issued, at: now });
            self.hand_out(bookings, &answered, |booking| answered.result.is_ok() || booking.due <= issued);
        }
    }

    /// A watch that only rode along is not charged with another's failure, and keeps its place.
    fn hand_out(&mut self, bookings: Bookings, answered: &Arc<Answered>, is_owed: impl Fn(&Booking<Box<Ask>>) -> bool) {
        for booking in bookings {
            if is_owed(&booking) {
                booking.ask.errand.answer(Look::Read(answered.clone()));
            } else {
                self.agenda.book(booking.ask.interest.target.clone(), booking);
            }
        }
    }
}

fn want(bookings: &Bookings, afresh: bool) -> Want {
    let interests = || bookings.iter().map(|booking| &booking.ask.interest);
    Want {
        target: Target::clone(&bookings[0].ask.interest.target),
        node: interests().find_map(|interest| interest.node.as_deref().cloned()),
        known: interests().map(|interest| interest.known.clone()).collect(),
        afresh,
    }
}
