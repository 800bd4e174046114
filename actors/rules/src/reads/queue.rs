//! Which targets are to be read when.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem::discriminant,
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use wakeful_forge::Target;
use wakeful_protocol::Repository;

use crate::{source::When, time, time::SECOND};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lane {
    /// Someone is waiting on it.
    Urgent,
    /// Its checks are running, or it has changed lately.
    Lively,
    Quiet,
}

/// One watch's place in the queue, with its ask.
pub(super) struct QueuedRead<A> {
    pub(super) lane: Lane,
    pub(super) due: Timestamp,
    pub(super) ask: A,
}

/// The batch that is being filled with watches that re-arm after a restart.
struct Rearming {
    number: u32,
    targets: usize,
    due: Timestamp,
}

pub(super) struct ReadQueue<A> {
    origin: Timestamp,
    /// A ticket is read only on the ticks of this period, so at most once in each.
    ticket_period: Duration,
    /// The targets in one request.
    batch: usize,
    latest: Timestamp,
    targets: BTreeMap<Arc<Target>, Vec<QueuedRead<A>>>,
    /// Each target once: at the time of its first read, in the most pressing lane of any.
    queues: [BTreeSet<(Timestamp, Arc<Target>)>; 3],
    rearming: BTreeMap<Duration, Rearming>,
}

impl<A> ReadQueue<A> {
    pub(super) fn new(origin: Timestamp, ticket_period: Duration, batch: usize) -> Self {
        Self {
            origin,
            ticket_period,
            batch,
            latest: origin,
            targets: BTreeMap::new(),
            queues: Default::default(),
            rearming: BTreeMap::new(),
        }
    }

    /// Brings every read forward if the clock has been set back.
    pub(super) fn follow_clock(&mut self, now: Timestamp) {
        let is_set_back = now + SECOND < self.latest;
        self.latest = now;
        if !is_set_back {
            return;
        }
        self.rearming.clear();
        for target in self.targets.keys().cloned().collect::<Vec<_>>() {
            self.edit(&target, |reads| {
                for read in reads {
                    read.due = now;
                }
            });
        }
    }

    /// Says in which lane a read belongs, and when it is due.
    pub(super) fn place(
        &mut self,
        target: &Target,
        when: When,
        every: Duration,
        lively: bool,
        now: Timestamp,
    ) -> (Lane, Timestamp) {
        let due = match when {
            When::Now => return (Lane::Urgent, now),
            When::At(at) | When::Early(at) | When::AfterTrouble(at) => at,
            When::Next => time::next_tick(self.origin, every, now),
            When::Rearm => match self.targets.get(target).and_then(|reads| head(reads)) {
                Some((_, due)) if due <= now + every => due,
                _ => self.rearm(every, now),
            },
        };
        let lane = if lively { Lane::Lively } else { Lane::Quiet };
        (lane, self.throttled(target, due, now))
    }

    /// Puts a ticket's routine look off to the next time at which tickets are read.
    pub(super) fn throttled(&self, target: &Target, due: Timestamp, now: Timestamp) -> Timestamp {
        match target {
            Target::Ticket(_) => time::next_tick(
                self.origin,
                self.ticket_period,
                (due - Duration::from_nanos(1)).max(now),
            ),
            _ => due,
        }
    }

    /// The targets in a repository that have a read which `matches`.
    pub(super) fn find(&self, repository: &Repository, matches: impl Fn(&A) -> bool) -> Vec<Arc<Target>> {
        let first = || repository.clone().item(0);
        let firsts = [
            Target::Pull(first()),
            Target::Commit {
                repository: repository.clone(),
                sha: String::new(),
            },
            Target::Ticket(first()),
            Target::Workflows {
                repository: repository.clone(),
                sha: String::new(),
            },
            Target::Run {
                repository: repository.clone(),
                id: 0,
            },
            Target::Deployments {
                repository: repository.clone(),
                sha: String::new(),
            },
            Target::Releases {
                repository: repository.clone(),
                tag: None,
            },
        ];
        let of_kind = |first: &Target| {
            let kind = discriminant(first);
            self.targets
                .range::<Target, _>(first..)
                .take_while(move |(target, _)| discriminant(&***target) == kind && target.repository() == repository)
        };
        let found = firsts
            .iter()
            .flat_map(of_kind)
            .filter(|(_, reads)| reads.iter().any(|read| matches(&read.ask)));
        found.map(|(target, _)| target.clone()).collect()
    }

    /// Every target that has a read which `matches`.
    pub(super) fn all(&self, matches: impl Fn(&A) -> bool) -> Vec<Arc<Target>> {
        let found = self
            .targets
            .iter()
            .filter(|(_, reads)| reads.iter().any(|read| matches(&read.ask)));
        found.map(|(target, _)| target.clone()).collect()
    }

    pub(super) fn count(&self, target: &Target) -> usize {
        self.targets.get(target).map_or(0, Vec::len)
    }

    pub(super) fn remove(&mut self, target: &Arc<Target>) -> Vec<QueuedRead<A>> {
        self.edit(target, std::mem::take)
    }

    fn rearm(&mut self, every: Duration, now: Timestamp) -> Timestamp {
        let open = |number| Rearming {
            number,
            targets: 0,
            due: now + time::rearm_delay(every, number),
        };
        let batch = self.rearming.entry(every).or_insert_with(|| open(0));
        if batch.targets == self.batch || batch.due <= now {
            *batch = open(batch.number + 1);
        }
        batch.targets += 1;
        batch.due
    }

    pub(super) fn push(&mut self, target: Arc<Target>, read: QueuedRead<A>) {
        self.edit(&target, |reads| {
            // Nearly every target has one watch.
            if reads.is_empty() {
                reads.reserve_exact(1);
            }
            reads.push(read);
        });
    }

    pub(super) fn retain(&mut self, target: &Arc<Target>, keep: impl Fn(&A) -> bool) {
        self.edit(target, |reads| reads.retain(|read| keep(&read.ask)));
    }

    /// Takes up to `most` targets that are due, each with all its reads, since every watch shares a read.
    pub(super) fn take(&mut self, lane: Lane, most: usize, now: Timestamp) -> Vec<Vec<QueuedRead<A>>> {
        let is_due = |(due, _): &&(Timestamp, _)| lane == Lane::Urgent || *due <= now;
        let due: Vec<_> = self.queues[lane as usize]
            .iter()
            .take_while(is_due)
            .take(most)
            .cloned()
            .collect();
        due.iter().map(|(_, target)| self.remove(target)).collect()
    }

    pub(super) fn next_due(&self, lane: Lane) -> Option<Timestamp> {
        self.queues[lane as usize].first().map(|(due, _)| *due)
    }

    /// Changes a target's reads, and keeps the queues in step.
    fn edit<T>(&mut self, target: &Arc<Target>, change: impl FnOnce(&mut Vec<QueuedRead<A>>) -> T) -> T {
        let mut reads = self.targets.remove(target).unwrap_or_default();
        if let Some((lane, due)) = head(&reads) {
            self.queues[lane as usize].remove(&(due, target.clone()));
        }
        let result = change(&mut reads);
        if let Some((lane, due)) = head(&reads) {
            self.queues[lane as usize].insert((due, target.clone()));
            self.targets.insert(target.clone(), reads);
        }
        result
    }
}

fn head<A>(reads: &[QueuedRead<A>]) -> Option<(Lane, Timestamp)> {
    reads
        .iter()
        .map(|read| read.lane)
        .min()
        .zip(reads.iter().map(|read| read.due).min())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::{MINUTE, at};

    fn ask(queue: &mut ReadQueue<u32>, number: u32, when: When, now: i64) -> Timestamp {
        let target = Arc::new(Target::Pull(format!("acme/app#{number}").parse().unwrap()));
        let (lane, due) = queue.place(&target, when, MINUTE, false, at(now));
        queue.push(target, QueuedRead { lane, due, ask: number });
        due
    }

    #[test]
    fn starts_spread_over_an_interval_fall_due_together() {
        let mut queue = ReadQueue::new(at(0), MINUTE, 25);
        for number in 1..=50 {
            ask(&mut queue, number, When::Next, number.into());
        }
        assert!(queue.take(Lane::Quiet, 500, at(59)).is_empty());
        assert_eq!(queue.take(Lane::Quiet, 500, at(60)).len(), 50);
    }

    #[test]
    fn an_urgent_look_takes_the_targets_other_watches_along() {
        let mut queue = ReadQueue::new(at(0), MINUTE, 25);
        ask(&mut queue, 1, When::Next, 0);
        ask(&mut queue, 1, When::Now, 5);
        assert_eq!(queue.take(Lane::Urgent, 10, at(5))[0].len(), 2);
        assert_eq!(queue.next_due(Lane::Quiet), None);
    }

    #[test]
    fn a_restart_spreads_whole_batches_across_the_interval() {
        let mut queue = ReadQueue::new(at(0), MINUTE, 25);
        let mut batches = BTreeMap::<_, u32>::new();
        for n in (1..=200).flat_map(|n| [n, n]) {
            *batches.entry(ask(&mut queue, n, When::Rearm, 0)).or_default() += 1;
        }
        assert_eq!(batches.values().collect::<Vec<_>>(), [&50; 8]);
        let times: Vec<_> = batches.into_keys().chain([at(60)]).collect();
        assert!(
            times
                .windows(2)
                .all(|pair| (4..=12).contains(&time::between(pair[0], pair[1]).as_secs())),
            "{times:?}"
        );
    }

    #[test]
    fn a_clock_set_back_delays_no_read() {
        let mut queue = ReadQueue::new(at(0), MINUTE, 25);
        ask(&mut queue, 1, When::Next, 0);
        queue.follow_clock(at(-3600));
        assert_eq!(queue.take(Lane::Quiet, 500, at(-3600)).len(), 1);
    }
}
