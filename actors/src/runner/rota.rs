//! Whose command runs next: urgent ones first, and within each lane the threads take turns.

use std::collections::{BTreeMap, VecDeque};

use wakeful_protocol::ThreadId;

pub(super) struct Rota<T> {
    urgent: Lane<T>,
    routine: Lane<T>,
}

struct Lane<T> {
    turns: VecDeque<ThreadId>,
    waiting: BTreeMap<ThreadId, VecDeque<T>>,
}

impl<T> Default for Rota<T> {
    fn default() -> Self {
        let lane = || Lane { turns: VecDeque::new(), waiting: BTreeMap::new() };
        Self { urgent: lane(), routine: lane() }
    }
}

impl<T> Rota<T> {
    pub(super) fn push(&mut self, thread: ThreadId, urgent: bool, run: T) {
        let lane = if urgent { &mut self.urgent } else { &mut self.routine };
        let runs = lane.waiting.entry(thread.clone()).or_default();
        if runs.is_empty() {
            lane.turns.push_back(thread);
        }
        runs.push_back(run);
    }

    pub(super) fn pop(&mut self) -> Option<T> {
        self.urgent.pop(|_| true).or_else(|| self.routine.pop(|_| true))
    }

    pub(super) fn pop_urgent(&mut self, may_go: impl Fn(&ThreadId) -> bool) -> Option<T> {
        self.urgent.pop(may_go)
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
        let mut rota = Rota::default();
        for run in ["a1", "a2", "a3", "b1", "b2", "c!"] {
            rota.push(run[..1].parse().unwrap(), run.ends_with('!'), run);
        }
        assert_eq!(std::iter::from_fn(|| rota.pop()).collect::<Vec<_>>(), ["c!", "a1", "b1", "a2", "b2", "a3"]);
    }
}
