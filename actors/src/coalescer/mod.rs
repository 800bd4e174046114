//! Reads one GitHub host for all its watches, so that they share reads and fill batches.
//!
//! A watch sends one [`Ask`], saying what it knows and when it wants to look, and gets one [`Answered`]. Routine reads
//! go out one pass at a time. Looks that someone is waiting on have lanes of their own, so no long pass delays them.

mod agenda;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use agenda::{Agenda, Booking, Lane};
use jiff::Timestamp;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::watch;
use wakeful_github::{Client, Known, Node, ReadError, Reading, Target, Want};

use crate::{
    context::Context,
    scheduler::Alarm,
    task::{Task, unless_it_panics},
    watch::{Errand, Look, When},
};

/// Reads at once in each lane, and the most targets in one. A large pass lets detail be batched too.
const LANES: [(Lane, usize, usize); 2] = [(Lane::Urgent, 4, 10), (Lane::Routine, 1, 500)];

pub(crate) enum Message {
    Ask(Box<Ask>),
    /// A watch on this target has ended.
    Forget(Arc<Target>),
    Ring,
    Read(u64, Vec<Result<Reading, ReadError>>),
}

impl Message {
    pub(crate) fn host(&self) -> Option<&str> {
        match self {
            Self::Ask(ask) => Some(ask.interest.target.repository().host()),
            Self::Forget(target) => Some(target.repository().host()),
            Self::Ring | Self::Read(..) => None,
        }
    }
}

/// What a watch reads, and what it knows of that.
pub(crate) struct Interest {
    pub(crate) target: Arc<Target>,
    pub(crate) node: Option<Node>,
    pub(crate) known: Known,
}

/// A watch's request for its next look. It replaces the watch's earlier one.
pub(crate) struct Ask {
    pub(crate) interest: Interest,
    pub(crate) when: When,
    pub(crate) every: Duration,
    /// From when on the read is to be afresh.
    pub(crate) reread_at: Timestamp,
    pub(crate) errand: Errand,
}

/// A read, as each of its watches gets it.
pub(crate) struct Answered {
    pub(crate) result: Result<Reading, ReadError>,
    pub(crate) afresh: bool,
    /// The same for a whole batch, so that one which failed together retries together.
    pub(crate) at: Timestamp,
}

pub(crate) struct ReadCoalescer(pub(crate) Arc<Context>);

pub(crate) struct State {
    client: Arc<Client>,
    agenda: Agenda<Box<Ask>>,
    reads: BTreeMap<u64, Read>,
    serial: u64,
    alarm: Alarm,
    _alive: watch::Receiver<()>,
}

struct Read {
    lane: Lane,
    issued: Timestamp,
    targets: Vec<Vec<Booking<Box<Ask>>>>,
    _task: Task,
}

impl Actor for ReadCoalescer {
    type Msg = Message;
    type State = State;
    type Arguments = Arc<Client>;

    async fn pre_start(&self, _: ActorRef<Message>, client: Arc<Client>) -> Result<State, ActorProcessingErr> {
        let cx = &self.0;
        let (agenda, alarm) = (Agenda::new(cx.origin, cx.timing.min_ticket_interval), Alarm::new(cx));
        Ok(State { client, agenda, reads: BTreeMap::new(), serial: 0, alarm, _alive: cx.actors.subscribe() })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        self.0.handling("coalescer");
        let now = self.0.now();
        state.agenda.observe(now);
        match message {
            Message::Ask(ask) => state.book(ask, now),
            Message::Forget(target) => state.agenda.retain(&target, |ask| ask.errand.is_wanted()),
            Message::Ring => {}
            Message::Read(serial, results) => state.answer(serial, results, now),
        }
        let mut next = None;
        for (lane, width, size) in LANES {
            while state.reads.values().filter(|read| read.lane == lane).count() < width {
                let targets = state.agenda.take(lane, size, now);
                if targets.is_empty() {
                    next = state.agenda.next_due(lane);
                    break;
                }
                state.issue(lane, targets, now, &myself);
            }
        }
        state.alarm.send_at(next, &myself, Message::Ring);
        Ok(())
    }
}

impl State {
    fn book(&mut self, ask: Box<Ask>, now: Timestamp) {
        let target = ask.interest.target.clone();
        self.agenda.retain(&target, |other| other.errand.is_wanted());
        if ask.errand.is_wanted() {
            let (lane, due) = self.agenda.place(&target, ask.when, ask.every, now);
            ask.errand.expect_at(due);
            self.agenda.book(target, Booking { lane, due, ask });
        }
    }

    fn issue(&mut self, lane: Lane, targets: Vec<Vec<Booking<Box<Ask>>>>, now: Timestamp, myself: &ActorRef<Message>) {
        let wants: Vec<_> = targets.iter().map(|bookings| want(bookings, now)).collect();
        self.serial += 1;
        let (client, myself, serial) = (self.client.clone(), myself.clone(), self.serial);
        let task = Task::spawn(async move {
            let crashed = vec![Err(ReadError::Failed("the read crashed".into())); wants.len()];
            let results = unless_it_panics(client.read(wants)).await.unwrap_or(crashed);
            _ = myself.cast(Message::Read(serial, results));
        });
        self.reads.insert(serial, Read { lane, issued: now, targets, _task: task });
    }

    fn answer(&mut self, serial: u64, results: Vec<Result<Reading, ReadError>>, now: Timestamp) {
        let Some(read) = self.reads.remove(&serial) else { return };
        for (bookings, result) in read.targets.into_iter().zip(results) {
            let answered = Arc::new(Answered { result, afresh: is_afresh(&bookings, read.issued), at: now });
            for booking in bookings {
                // A watch that only rode along is not charged with another's failure.
                if answered.result.is_err() && booking.due > read.issued {
                    self.agenda.book(booking.ask.interest.target.clone(), booking);
                } else {
                    booking.ask.errand.answer(Look::Read(answered.clone()));
                }
            }
        }
    }
}

fn want(bookings: &[Booking<Box<Ask>>], now: Timestamp) -> Want {
    let interests = || bookings.iter().map(|booking| &booking.ask.interest);
    Want {
        target: Target::clone(&bookings[0].ask.interest.target),
        node: interests().find_map(|interest| interest.node.clone()),
        known: interests().map(|interest| interest.known.clone()).collect(),
        afresh: is_afresh(bookings, now),
    }
}

fn is_afresh(bookings: &[Booking<Box<Ask>>], now: Timestamp) -> bool {
    bookings.iter().any(|booking| booking.ask.reread_at <= now)
}
