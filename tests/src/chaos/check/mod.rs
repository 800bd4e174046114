//! Holds a history against the promises. It goes by what the world and the callers recorded, and shares no code
//! with the folds. A **place** is an index into the history, so "before" is exact even within one instant.

mod builds;
mod delivery;
mod linger;
mod news;
mod owed;
mod reads;
mod schedule;
mod shipment;
mod silence;
mod stop;
mod trouble;
mod truth;
mod watch;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    time::Duration,
};

use jiff::{SignedDuration, Timestamp};
use reads::ClearRead;
use wakeful_protocol::{ThreadAction, Wake, WatchId, WatchView};
use watch::Watch;

use super::{
    History,
    history::{Entry, Fact, Order},
};

pub(super) struct Violation {
    pub(super) thread: Option<usize>,
    pub(super) problem: String,
}

type Verdict = Result<(), Violation>;

fn ensure(holds: bool, thread: usize, problem: impl FnOnce() -> String) -> Verdict {
    if holds {
        Ok(())
    } else {
        Err(Violation {
            thread: Some(thread),
            problem: problem(),
        })
    }
}

pub(super) fn check(history: &History) -> Verdict {
    if let Some(problem) = history.broke_off {
        return Err(Violation {
            thread: None,
            problem: problem.into(),
        });
    }
    let case = Case::new(history);
    delivery::check(&case)?;
    stop::check(&case)?;
    linger::check(&case)?;
    for watch in case.watches.values() {
        let mut truths = truth::truths(&case, watch.subject);
        shipment::apply_baseline(&case, watch, &mut truths);
        news::check(&case, watch, &truths)?;
        trouble::check(&case, watch)?;
        owed::check(&case, watch, &truths)?;
        silence::check(&case, watch)?;
        builds::check(&case, watch)?;
        schedule::check(&case, watch)?;
    }
    Ok(())
}

/// A history, with its phases and its watches picked out.
struct Case<'a> {
    history: &'a History,
    /// The places of the facts with these names.
    healed: usize,
    calm: usize,
    settled: usize,
    idled: usize,
    ended: usize,
    clear_reads: Vec<ClearRead<'a>>,
    watches: BTreeMap<&'a WatchId, Watch<'a>>,
}

impl Order {
    fn halts(&self) -> bool {
        matches!(
            self,
            Self::Act(ThreadAction::Stop | ThreadAction::Settle | ThreadAction::Archive)
        )
    }
}

impl<'a> Case<'a> {
    fn new(history: &'a History) -> Self {
        let place = |is: fn(&Fact) -> bool| history.entries.iter().position(|entry| is(&entry.fact)).unwrap();
        let mut case = Self {
            history,
            healed: place(|fact| *fact == Fact::Healed),
            calm: place(|fact| *fact == Fact::Calm),
            settled: place(|fact| matches!(fact, Fact::Settled(_))),
            idled: place(|fact| matches!(fact, Fact::Idled(_))),
            ended: place(|fact| matches!(fact, Fact::Ended { .. })),
            clear_reads: reads::clear_reads(history),
            watches: BTreeMap::new(),
        };
        case.watches = watch::watches(&case);
        case
    }

    /// The watches that the node listed at a place. A listing can accuse the node, and never excuses it.
    fn listed(&self, place: usize) -> impl Iterator<Item = &'a WatchView> + use<'a> {
        let threads = match &self.history.entries[place].fact {
            Fact::Settled(threads) | Fact::Ended { threads, .. } => &threads[..],
            _ => &[],
        };
        threads.iter().flat_map(|thread| &thread.watches)
    }

    fn between(&self, places: Range<usize>) -> impl Iterator<Item = &'a Entry> + use<'a> {
        self.history.entries[places].iter()
    }

    fn elapsed(&self, place: usize) -> Duration {
        self.history.entries[place].elapsed
    }

    /// The first place at or after a time, or else the last of all.
    fn place_at(&self, elapsed: Duration) -> usize {
        let entries = &self.history.entries;
        entries
            .partition_point(|entry| entry.elapsed < elapsed)
            .min(entries.len() - 1)
    }

    /// The place at which the wake that was offered at a place had been frozen.
    fn frozen(&self, offered: usize) -> usize {
        let Fact::Offered(_, wake) = &self.history.entries[offered].fact else {
            return offered;
        };
        let is_freeze = |entry: &Entry| matches!(&entry.fact, Fact::Frozen(id) if *id == wake.id);
        self.between(0..offered).position(is_freeze).unwrap_or(offered)
    }

    fn facts(&self) -> impl Iterator<Item = (usize, &'a Fact)> + use<'a> {
        self.history.entries.iter().map(|entry| &entry.fact).enumerate()
    }

    /// Every fact that `pick` makes something of, with its place.
    fn all<T>(&self, pick: impl Fn(&'a Fact) -> Option<T>) -> Vec<(usize, T)> {
        self.facts()
            .filter_map(|(place, fact)| Some((place, pick(fact)?)))
            .collect()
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
        self.facts()
            .skip(since)
            .any(|(_, fact)| matches!(fact, Fact::ClockSet(_)))
    }

    /// Whether the node could have taken this much time to lie between two places.
    fn may_have_passed(&self, time: Duration, from: usize, to: usize) -> bool {
        self.latest_time(from) + time <= self.latest_time(to) || self.clock_was_set(0)
    }

    fn offers(&self) -> Vec<(usize, (usize, &'a Wake))> {
        self.all(|fact| {
            if let Fact::Offered(thread, wake) = fact {
                Some((*thread, wake))
            } else {
                None
            }
        })
    }

    /// Each wake that the host took, once, with the place of its first offer.
    fn taken(&self) -> Vec<(usize, &'a Wake)> {
        let took = self.all(|fact| {
            if let Fact::Took(_, wake) = fact {
                Some(wake)
            } else {
                None
            }
        });
        let mut ids: BTreeSet<_> = took.into_iter().map(|(_, wake)| wake).collect();
        self.offers()
            .into_iter()
            .filter(|(_, (_, wake))| ids.remove(&wake.id))
            .map(|(place, (_, wake))| (place, wake))
            .collect()
    }
}
