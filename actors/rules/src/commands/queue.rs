//! Whose command runs next: urgent ones first, and within each lane the threads take turns.

use std::collections::{BTreeMap, VecDeque};

use wakeful_protocol::ThreadId;

pub struct FairQueue<T> {
    urgent: Lane<T>,
    routine: Lane<T>,
}

/// A run that has a slot.
pub struct Occupant {
    pub thread: ThreadId,
    pub urgent: bool,
}

struct Lane<T> {
    turns: VecDeque<ThreadId>,
    waiting: BTreeMap<ThreadId, VecDeque<T>>,
}

impl<T> Default for FairQueue<T> {
    fn default() -> Self {
        let lane = || Lane {
            turns: VecDeque::new(),
            waiting: BTreeMap::new(),
        };
        Self {
            urgent: lane(),
            routine: lane(),
        }
    }
}

impl<T> FairQueue<T> {
    pub fn push(&mut self, thread: ThreadId, urgent: bool, run: T) {
        let lane = if urgent { &mut self.urgent } else { &mut self.routine };
        let runs = lane.waiting.entry(thread.clone()).or_default();
        if runs.is_empty() {
            lane.turns.push_back(thread);
        }
        runs.push_back(run);
    }

    /// Takes the next run that has one of `slots`. The last of several is kept for a thread's only urgent run, so that
    /// one thread's hanging starts do not hold up another's.
    pub fn pop(&mut self, running: &[&Occupant], slots: usize) -> Option<T> {
        let has_urgent = |thread: &ThreadId| running.iter().any(|run| run.urgent && run.thread == *thread);
        if running.len() >= slots {
            None
        } else if slots > 1 && running.len() == slots - 1 {
            self.urgent.pop(|thread| !has_urgent(thread))
        } else {
            self.urgent.pop(|_| true).or_else(|| self.routine.pop(|_| true))
        }
    }
}

impl<T> Lane<T> {
    fn pop(&mut self, may_go: impl Fn(&ThreadId) -> bool) -> Option<T> {
        let first = self.turns.iter().position(may_go)?;
        let thread = self.turns.remove(first)?;
        let mut runs = self.waiting.remove(&thread)?;
        let run = runs.pop_front();
        if !runs.is_empty() {
            self.turns.push_back(thread.clone());
            self.waiting.insert(thread, runs);
        }
        run
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urgent_runs_go_first_and_threads_take_turns() {
        let mut queue = FairQueue::default();
        for run in ["a1", "a2", "a3", "b1", "b2", "c!"] {
            queue.push(run[..1].parse().unwrap(), run.ends_with('!'), run);
        }
        assert_eq!(
            std::iter::from_fn(|| queue.pop(&[], 4)).collect::<Vec<_>>(),
            ["c!", "a1", "b1", "a2", "b2", "a3"]
        );
    }

    #[test]
    fn the_last_slot_is_for_the_urgent_run_of_a_thread_that_has_none() {
        let occupant = Occupant {
            thread: "a".parse().unwrap(),
            urgent: true,
        };
        for (run, slots, goes) in [
            ("b!", 2, true),
            ("a!", 2, false),
            ("b1", 2, false),
            ("b!", 1, false),
            ("a1", 3, true),
        ] {
            let mut queue = FairQueue::default();
            queue.push(run[..1].parse().unwrap(), run.ends_with('!'), run);
            assert_eq!(queue.pop(&[&occupant], slots).is_some(), goes, "{run} of {slots}");
        }
    }
}
