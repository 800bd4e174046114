//! Holds a history against the promises. It goes by what the world and the callers recorded, and shares no code
//! with the folds. A **place** is an index into the history, so "before" is exact even within one instant.

mod delivery;
mod news;
mod silence;
mod stop;
mod truth;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    time::Duration,
};

use jiff::{SignedDuration, Timestamp};
use wakeful_protocol::{EventKind, ThreadAction, ThreadView, Wake, WatchId, WatchState, WatchView};

use super::{
    History,
    history::{Fact, Order, Subject},
};

pub(super) struct Violation {
    pub(super) thread: Option<usize>,
    pub(super) problem: String,
}

type Verdict = Result<(), Violation>;

fn ensure(holds: bool, thread: usize, problem: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(Violation { thread: Some(thread), problem: problem() }) }
}

pub(super) fn check(history: &History) -> Verdict {
    if let Some(problem) = history.broke_off {
        return Err(Violation { thread: None, problem: problem.into() });
    }
    let case = Case::new(history);
    delivery::check(&case)?;
    stop::check(&case)?;
    for watch in case.watches.values() {
        news::check(&case, watch)?;
        silence::check(&case, watch)?;
    }
    Ok(())
}

/// A history, with its watches picked out.
struct Case<'a> {
    history: &'a History,
    watches: BTreeMap<&'a WatchId, Watch<'a>>,
}

/// A watch that came to exist, whether or not its caller heard so.
struct Watch<'a> {
    thread: usize,
    number: usize,
    subject: &'a Subject,
    deadline: Option<Timestamp>,
    /// The place at which its start was issued.
    asked: usize,
    /// The place at which its start returned, and whether its first look saw everything.
    answered: Option<(usize, bool)>,
    /// Whether a cancel or a Stop may have reached it before the run was over.
    interrupted: bool,
    pending_when_settled: bool,
    at_the_end: &'a WatchView,
    /// Its events in the wakes that the host took, each with the place of the first offer.
    told: Vec<(usize, &'a EventKind)>,
}

impl fmt::Display for Watch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "watch {} ({})", self.number, self.at_the_end.id)
    }
}

impl Order {
    fn halts(&self) -> bool {
        matches!(self, Self::Act(ThreadAction::Stop | ThreadAction::Settle | ThreadAction::Archive))
    }
}

impl<'a> Case<'a> {
    fn new(history: &'a History) -> Self {
        let mut case = Self { history, watches: BTreeMap::new() };
        let listed = |threads: &'a [ThreadView]| threads.iter().flat_map(|thread| &thread.watches);
        let (settled_at, settled) =
            case.first(|fact| if let Fact::Settled(threads) = fact { Some(threads) } else { None }).unwrap();
        let (_, ended) =
            case.first(|fact| if let Fact::Ended { threads, .. } = fact { Some(threads) } else { None }).unwrap();
        let taken = case.taken();
        for view in listed(ended) {
            let Some(number) = view.note.as_ref().and_then(|note| note.parse().ok()) else { continue };
            let start = case.first(|fact| match fact {
                Fact::Start { number: other, thread, subject, deadline, .. } if *other == number => {
                    Some((*thread, subject, *deadline))
                }
                _ => None,
            });
            let (asked, (thread, subject, deadline)) = start.unwrap();
            let answered = case.first(|fact| match fact {
                Fact::Started { number: other, read, .. } if *other == number => Some(*read),
                _ => None,
            });
            let interrupted = case.facts().take(settled_at).skip(asked).any(|(_, fact)| {
                matches!(fact, Fact::Ordered(other, order) if *other == thread && (order.halts() || *order == Order::Cancel(view.id.clone())))
            });
            let events = taken.iter().flat_map(|(place, wake)| wake.events.iter().map(move |event| (*place, event)));
            let watch = Watch {
                pending_when_settled: listed(settled)
                    .any(|then| then.id == view.id && then.state == WatchState::Pending),
                told: events
                    .filter(|(_, event)| event.watch == view.id)
                    .map(|(place, event)| (place, &event.kind))
                    .collect(),
                at_the_end: view,
                thread,
                number,
                subject,
                deadline,
                asked,
                answered,
                interrupted,
            };
            case.watches.insert(&view.id, watch);
        }
        case
    }

    fn facts(&self) -> impl Iterator<Item = (usize, &'a Fact)> + use<'a> {
        self.history.entries.iter().map(|entry| &entry.fact).enumerate()
    }

    /// Every fact that `pick` makes something of, with its place.
    fn all<T>(&self, pick: impl Fn(&'a Fact) -> Option<T>) -> Vec<(usize, T)> {
        self.facts().filter_map(|(place, fact)| Some((place, pick(fact)?))).collect()
    }

    fn first<T>(&self, pick: impl Fn(&'a Fact) -> Option<T>) -> Option<(usize, T)> {
        self.facts().find_map(|(place, fact)| Some((place, pick(fact)?)))
    }

    /// The latest that the node's clock had shown at a place, counting the moment before it was set back.
    fn latest_time(&self, place: usize) -> Timestamp {
        let entry = &self.history.entries[place];
        match entry.fact {
            Fact::ClockSet(by @ ..0) => entry.wall - SignedDuration::from_secs(by),
            _ => entry.wall,
        }
    }

    fn clock_was_set(&self, since: usize) -> bool {
        self.facts().skip(since).any(|(_, fact)| matches!(fact, Fact::ClockSet(_)))
    }

    /// Whether the node could have taken this much time to lie between two places.
    fn may_have_passed(&self, time: Duration, from: usize, to: usize) -> bool {
        self.latest_time(from) + time <= self.latest_time(to) || self.clock_was_set(0)
    }

    fn offers(&self) -> Vec<(usize, (usize, &'a Wake))> {
        self.all(|fact| if let Fact::Offered(thread, wake) = fact { Some((*thread, wake)) } else { None })
    }

    /// Each wake that the host took, once, with the place of its first offer.
    fn taken(&self) -> Vec<(usize, &'a Wake)> {
        let took = self.all(|fact| if let Fact::Took(_, wake) = fact { Some(wake) } else { None });
        let mut ids: BTreeSet<_> = took.into_iter().map(|(_, wake)| wake).collect();
        self.offers()
            .into_iter()
            .filter(|(_, (_, wake))| ids.remove(&wake.id))
            .map(|(place, (_, wake))| (place, wake))
            .collect()
    }
}
