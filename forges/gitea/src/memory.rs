//! What the client remembers between reads. Losing any of it costs a request or a wait, and never an event.

use std::{collections::BTreeMap, mem, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::reviews::Verdicts;

/// The issues and pull requests in each of the two generations. One that is not read for a whole generation is dropped.
const GENERATION: usize = 10_000;
/// Gitea calls a pull request unmergeable while it tries the merge, which takes it a few seconds.
const CONFLICT_AFTER: Duration = Duration::from_secs(10);
/// A base that moves between all looks never shows the same commits twice. So many moves in a row are no coincidence.
const MOST_MOVES: u8 = 4;

/// The number of a repository, and that of an issue or a pull request in it.
pub(crate) type Key = (i64, u32);

#[derive(Default)]
pub(crate) struct Memory(Mutex<Generations>);

#[derive(Default)]
struct Generations {
    young: BTreeMap<Key, Notes>,
    old: BTreeMap<Key, Notes>,
}

#[derive(Default)]
pub(crate) struct Notes {
    pub(crate) comments: Option<CommentsDigest>,
    /// With the revision of the pull request that they were read at.
    pub(crate) verdicts: Option<(u64, Verdicts)>,
    pub(crate) unmergeable: Unmergeable,
}

/// A hash of the plain comments, whose edits show nowhere on their issue.
#[derive(Clone, Copy)]
pub(crate) struct CommentsDigest {
    pub(crate) hash: u64,
    /// When it was last known to hold, by the server's clock.
    pub(crate) as_of: Timestamp,
}

/// An unbroken run of reads that found a pull request unmergeable.
#[derive(Default)]
pub(crate) struct Unmergeable(Option<Run>);

#[derive(Clone, Copy)]
struct Run {
    /// A hash of its latest head and base, and since when it has had those.
    commits: u64,
    since: Instant,
    /// How often they changed between reads that were at least [`CONFLICT_AFTER`] apart.
    moves: u8,
}

impl Memory {
    pub(crate) fn with<T>(&self, key: Key, act: impl FnOnce(&mut Notes) -> T) -> T {
        let Generations { young, old } = &mut *self.0.lock();
        if !young.contains_key(&key) {
            let notes = old.remove(&key).unwrap_or_default();
            if young.len() >= GENERATION {
                *old = mem::take(young);
            }
            young.insert(key, notes);
        }
        act(young.entry(key).or_default())
    }
}

impl Unmergeable {
    pub(crate) fn clear(&mut self) {
        self.0 = None;
    }

    /// Records a read that found these commits unmergeable.
    pub(crate) fn note(&mut self, commits: u64, now: Instant) {
        let moves = match self.0 {
            Some(run) if run.commits == commits => return,
            Some(run) => run.moves.saturating_add(run.has_lasted(now).into()),
            None => 0,
        };
        self.0 = Some(Run {
            commits,
            since: now,
            moves,
        });
    }

    /// Whether a read that finds them so at `now` shows a conflict.
    pub(crate) fn is_conflict(&self, commits: u64, now: Instant) -> bool {
        self.0
            .is_some_and(|run| run.moves >= MOST_MOVES || (run.commits == commits && run.has_lasted(now)))
    }
}

impl Run {
    fn has_lasted(self, now: Instant) -> bool {
        now.duration_since(self.since) >= CONFLICT_AFTER
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conflict_takes_ten_seconds_on_the_same_commits() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut unmergeable = Unmergeable::default();
        unmergeable.note(1, at(0));
        unmergeable.note(1, at(9));
        assert!(!unmergeable.is_conflict(1, at(9)) && unmergeable.is_conflict(1, at(10)));
        unmergeable.note(2, at(11));
        assert!(!unmergeable.is_conflict(2, at(20)) && unmergeable.is_conflict(2, at(21)));
        unmergeable.clear();
        assert!(!unmergeable.is_conflict(2, at(60)));
    }

    #[test]
    fn a_base_that_moves_between_all_looks_does_not_hide_a_conflict() {
        let (start, mut unmergeable) = (Instant::now(), Unmergeable::default());
        let told = [0, 1, 2, 3, 4].map(|minute| {
            let now = start + Duration::from_secs(60 * minute);
            unmergeable.note(minute, now);
            unmergeable.is_conflict(minute, now)
        });
        assert_eq!(told, [false, false, false, false, true]);
    }

    #[test]
    fn it_is_bounded_and_keeps_what_is_still_read() {
        let memory = Memory::default();
        memory.with((0, 0), |notes| notes.unmergeable.note(1, Instant::now()));
        for number in 0..3 * GENERATION as u32 {
            memory.with((1, number), |_| ());
            assert!(memory.with((0, 0), |notes| notes.unmergeable.0.is_some()));
        }
        let generations = memory.0.lock();
        assert!(generations.young.len() + generations.old.len() <= 2 * GENERATION);
    }
}
