//! Finds the targets that make requests fail, so that they neither fail nor delay the others.
//!
//! The targets of a request that failed are read again in **halves**, beside the routine reads, until the one to blame
//! stands alone. That one is then read **apart** until it succeeds. It is its own failure only if others are read well
//! meanwhile, and none that failed has lately mended by itself; otherwise the trouble is the host's.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use wakeful_forge::Target;

use crate::time::{Wait, is_waiting};

/// The halves that may fail in a row before the host is taken to be down. It is enough to come down to one target.
const MAX_SETBACKS: u32 = 10;
const FIRST_PAUSE: Duration = Duration::from_millis(50);

/// Who is to blame for a target that failed alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Blame {
    Target,
    /// Nothing has been read well since it last failed.
    Host,
    Unclear,
}

/// `T` is a target's waiting watches.
pub(super) struct Isolation<T> {
    /// The last is read next.
    halves: Vec<Vec<T>>,
    pause: Option<Wait>,
    max_backoff: Duration,
    /// The targets in one request.
    batch: usize,
    /// The halves that have failed in a row in the present search.
    setbacks: u32,
    alone: VecDeque<T>,
    /// Each with the count of good reads when it last failed.
    apart: BTreeMap<Arc<Target>, u64>,
    good_reads: u64,
    /// While this lasts, requests are taken to fail at random, whatever they name.
    unsteady: Option<Wait>,
}

impl<T> Isolation<T> {
    pub(super) fn new(max_backoff: Duration, batch: usize) -> Self {
        Self {
            halves: Vec::new(),
            pause: None,
            max_backoff,
            batch,
            setbacks: 0,
            alone: VecDeque::new(),
            apart: BTreeMap::new(),
            good_reads: 0,
            unsteady: None,
        }
    }

    pub(super) fn is_apart(&self, target: &Target) -> bool {
        self.apart.contains_key(target)
    }

    pub(super) fn succeed(&mut self, target: &Target, now: Timestamp) {
        if self.apart.remove(target).is_some() {
            self.unsteady = Some(Wait::new(now, 2 * self.max_backoff));
        }
        self.good_reads += 1;
        self.setbacks = 0;
    }

    pub(super) fn forget(&mut self, target: &Target) {
        self.apart.remove(target);
    }

    /// Sets apart a target that failed alone.
    pub(super) fn fail_alone(&mut self, target: &Arc<Target>, now: Timestamp) -> Blame {
        // While nothing is read well, only so many are set apart, or an outage would break up every batch.
        let is_outage = self.apart.values().filter(|at| **at == self.good_reads).count() >= self.batch;
        if is_outage && !self.is_apart(target) {
            return Blame::Host;
        }
        match self.apart.insert(target.clone(), self.good_reads) {
            Some(before) if before == self.good_reads => Blame::Host,
            Some(_) if !is_waiting(self.unsteady, now) => Blame::Target,
            _ => Blame::Unclear,
        }
    }

    /// Takes the targets of a read that went unanswered. `was_half` says that it was one of the halves.
    ///
    /// Gives back the targets that it has given up on, which are all that it held if the host seems to be down.
    pub(super) fn split(&mut self, mut targets: Vec<T>, was_half: bool, now: Timestamp) -> Vec<T> {
        if was_half {
            self.setbacks += 1;
        } else if self.halves.is_empty() {
            self.setbacks = 0;
        }
        if self.setbacks > MAX_SETBACKS {
            return targets.into_iter().chain(self.halves.drain(..).flatten()).collect();
        }
        self.pause = Some(Wait::new(
            now,
            (FIRST_PAUSE * (1 << self.setbacks.min(6))).min(self.max_backoff),
        ));
        let size = targets.len().min(self.batch).div_ceil(2);
        if targets.len() == 1 {
            self.alone.extend(targets.pop());
        }
        while !targets.is_empty() {
            self.halves.push(targets.drain(..size.min(targets.len())).collect());
        }
        Vec::new()
    }

    pub(super) fn read_apart(&mut self, target: T) {
        self.alone.push_back(target);
    }

    pub(super) fn next_half(&mut self, now: Timestamp) -> Option<Vec<T>> {
        if is_waiting(self.pause, now) {
            None
        } else {
            self.halves.pop()
        }
    }

    pub(super) fn next_alone(&mut self) -> Option<T> {
        self.alone.pop_front()
    }

    /// When a pause that holds a half back ends.
    pub(super) fn due(&self, now: Timestamp) -> Option<Timestamp> {
        self.pause
            .filter(|pause| !self.halves.is_empty() && !pause.is_over(now))
            .map(|pause| pause.until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::{SECOND, at};

    fn target(number: u32) -> Arc<Target> {
        Arc::new(Target::Pull(format!("acme/app#{number}").parse().unwrap()))
    }

    /// Searches 25 targets. Gives the requests made, the targets that ended alone, and how many were given up on.
    fn search(is_bad: impl Fn(u32) -> bool) -> (i64, Vec<u32>, usize) {
        let mut isolation = Isolation::new(SECOND, 25);
        let mut requests = 0;
        let mut given_up = isolation.split((1..=25).collect(), false, at(0)).len();
        assert!(isolation.next_half(at(0)).is_none(), "there is a pause");
        while let Some(half) = isolation.next_half(at(requests + 1)) {
            requests += 1;
            if half.iter().any(|number| is_bad(*number)) {
                given_up += isolation.split(half, true, at(requests)).len();
            } else {
                isolation.succeed(&target(half[0]), at(requests));
            }
        }
        (
            requests,
            std::iter::from_fn(|| isolation.next_alone()).collect(),
            given_up,
        )
    }

    #[test]
    fn any_one_bad_target_is_found_in_ten_requests() {
        for bad in 1..=25 {
            let (requests, alone, given_up) = search(|number| number == bad);
            assert!(
                requests <= 10 && alone == [bad] && given_up == 0,
                "{bad}: {requests} {alone:?} {given_up}"
            );
        }
    }

    #[test]
    fn an_outage_ends_the_search_and_loses_no_target() {
        let (requests, alone, given_up) = search(|_| true);
        assert_eq!((requests, alone.len() + given_up), (11, 25));
    }

    #[test]
    fn a_failure_is_a_targets_own_only_while_others_are_read_steadily() {
        let mut isolation = Isolation::<()>::new(SECOND, 25);
        let bad = target(1);
        let good = target(2);
        isolation.succeed(&good, at(0));
        assert_eq!(isolation.fail_alone(&bad, at(0)), Blame::Unclear);
        assert_eq!(isolation.fail_alone(&bad, at(0)), Blame::Host);
        isolation.succeed(&good, at(0));
        assert_eq!(isolation.fail_alone(&bad, at(0)), Blame::Target);

        isolation.fail_alone(&good, at(0));
        isolation.succeed(&good, at(0));
        assert!(!isolation.is_apart(&good));
        assert_eq!(isolation.fail_alone(&bad, at(1)), Blame::Unclear);
        isolation.succeed(&good, at(2));
        assert_eq!(isolation.fail_alone(&bad, at(2)), Blame::Target);
    }
}
