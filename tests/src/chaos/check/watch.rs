//! A [`Watch`] as its caller and its host knew it: what was asked for, what was answered, and what was told.

use std::{collections::BTreeMap, fmt, ops::RangeInclusive, time::Duration};

use jiff::Timestamp;
use wakeful_protocol::{EventKind, Wake, WatchId};

use super::Case;
use crate::{
    chaos::history::{Fact, Order, Subject},
    sim::SECOND,
};

/// How late a timer may be, which has no interval of its own.
const TIMER_INTERVAL: Duration = SECOND.saturating_mul(10);

/// How many intervals minor news waits, unless a watch says otherwise.
const LINGER_INTERVALS: u32 = 10;

/// A watch that came to exist, whether or not its caller heard so.
pub(super) struct Watch<'a> {
    id: &'a WatchId,
    pub(super) thread: usize,
    pub(super) number: usize,
    pub(super) subject: &'a Subject,
    /// The longest interval that its start or an edit can have given it.
    pub(super) every: Duration,
    /// The same for the wait of its minor news, from the shortest to the longest.
    pub(super) linger: RangeInclusive<Duration>,
    pub(super) deadline: Option<Timestamp>,
    pub(super) attached: bool,
    /// The place at which its start was issued.
    pub(super) asked: usize,
    /// The place at which a start first returned it, and whether its first look is known to have seen everything.
    pub(super) answered: Option<(usize, bool)>,
    /// The first place at which a cancel or a Stop may have reached it, before the run was over.
    pub(super) interrupted: Option<usize>,
    /// Its events in the wakes that the host took, each with the place of the first offer.
    pub(super) told: Vec<(usize, &'a EventKind)>,
}

pub(super) fn watches<'a>(case: &Case<'a>) -> BTreeMap<&'a WatchId, Watch<'a>> {
    // Only its note in a listing says which start made a watch whose answer was lost.
    let listed = case
        .listed(case.ended)
        .filter_map(|view| Some((&view.id, view.note.as_ref()?.parse().ok()?)));
    let answered = case.facts().filter_map(|(_, fact)| match fact {
        Fact::Started {
            watch,
            number,
            existing: false,
            ..
        } => Some((watch, *number)),
        _ => None,
    });
    let numbers = BTreeMap::from_iter(listed.chain(answered));
    let taken = case.taken();
    numbers
        .into_iter()
        .map(|(id, number)| (id, Watch::new(case, id, number, &taken)))
        .collect()
}

impl<'a> Watch<'a> {
    fn new(case: &Case<'a>, id: &'a WatchId, number: usize, taken: &[(usize, &'a Wake)]) -> Self {
        let start = case
            .facts()
            .find(|(_, fact)| matches!(fact, Fact::Start { number: other, .. } if *other == number));
        let Some((
            asked,
            &Fact::Start {
                thread,
                ref subject,
                every,
                linger,
                deadline,
                attached,
                ..
            },
        )) = start
        else {
            panic!("nobody asked for watch {number}");
        };
        let answered = case.first(|fact| match fact {
            Fact::Started {
                watch, existing, read, ..
            } if watch == id => Some(*read && !existing),
            _ => None,
        });
        let ends_it = |order: &Order| order.halts() || matches!(order, Order::Cancel(watch) if watch == id);
        let interrupts =
            |fact: &Fact| matches!(fact, Fact::Ordered(other, order) if *other == thread && ends_it(order));
        let interrupted = (asked..case.settled).find(|place| interrupts(&case.history.entries[*place].fact));
        let events = taken
            .iter()
            .flat_map(|(place, wake)| wake.events.iter().map(move |event| (*place, event)));
        let told = events
            .filter(|(_, event)| event.watch == *id)
            .map(|(place, event)| (place, &event.kind))
            .collect();
        let mut intervals = vec![every.unwrap_or(TIMER_INTERVAL)];
        let mut waits = Vec::from_iter(linger);
        for (_, fact) in case.facts() {
            if let Fact::Ordered(_, Order::Edit { watch, every, linger }) = fact
                && watch == id
            {
                intervals.extend(every);
                waits.extend(linger);
            }
        }
        if linger.is_none() {
            waits.extend(intervals.iter().map(|every| LINGER_INTERVALS * *every));
        }
        intervals.sort();
        waits.sort();
        Self {
            id,
            thread,
            number,
            subject,
            every: intervals[intervals.len() - 1],
            linger: waits[0]..=waits[waits.len() - 1],
            deadline,
            attached,
            asked,
            answered,
            interrupted,
            told,
        }
    }

    pub(super) fn fires_once(&self) -> bool {
        !matches!(
            self.subject,
            Subject::Pull(_) | Subject::Issue(_) | Subject::Output(_) | Subject::Schedule(_)
        )
    }

    /// Whether an event is the result that it waited for.
    pub(super) fn fires_with(&self, event: &EventKind) -> bool {
        match event {
            EventKind::Merged(_) | EventKind::Exited { .. } | EventKind::Finished(_) | EventKind::Signalled(_) => true,
            EventKind::Deployed(_) | EventKind::Released(_) => true,
            EventKind::Timer { .. }
            | EventKind::ChecksPassed { .. }
            | EventKind::ChecksFailed { .. }
            | EventKind::NoChecks { .. } => self.fires_once(),
            _ => false,
        }
    }

    pub(super) fn ends_with(&self, event: &EventKind) -> bool {
        self.fires_with(event) || matches!(event, EventKind::Expired { .. } | EventKind::GaveUp { .. })
    }

    /// The place at which its thread was told that it had ended.
    pub(super) fn ending(&self) -> Option<usize> {
        self.told
            .iter()
            .find(|(_, event)| self.ends_with(event))
            .map(|(place, _)| *place)
    }

    pub(super) fn has_told(&self, is: impl Fn(&EventKind) -> bool) -> bool {
        self.told.iter().any(|(_, event)| is(event))
    }
}

impl fmt::Display for Watch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "watch {} ({})", self.number, self.id)
    }
}

impl Case<'_> {
    /// The first place at which the node's clock had reached a watch's deadline.
    pub(super) fn deadline_reached(&self, watch: &Watch<'_>) -> Option<usize> {
        let deadline = watch.deadline?;
        (watch.asked..=self.ended).find(|place| self.latest_time(*place) >= deadline)
    }

    /// Whether a watch was still its thread's to wait on at a place: nobody had ended it, and it had told of no end.
    pub(super) fn lasted(&self, watch: &Watch<'_>, place: usize) -> bool {
        let ends = [watch.interrupted, watch.ending(), self.deadline_reached(watch)];
        ends.into_iter().flatten().all(|end| end >= place)
    }

    /// A place before which a watch cannot have ended. The wake that says so may come much later.
    pub(super) fn earliest_end(&self, watch: &Watch<'_>) -> usize {
        if watch.fires_once() || watch.has_told(|event| matches!(event, EventKind::GaveUp { .. })) {
            return watch.asked;
        }
        let is_merge = |fact: &Fact| matches!(fact, Fact::Merged(pull) if *watch.subject == Subject::Pull(*pull));
        let merged = self.facts().position(|(_, fact)| is_merge(fact));
        // The deadline fell somewhere between two places.
        let before_deadline = self.deadline_reached(watch).map(|place| place - 1);
        [merged, before_deadline, watch.interrupted]
            .into_iter()
            .flatten()
            .min()
            .unwrap_or(self.ended)
    }
}
