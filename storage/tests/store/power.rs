//! Power loss. A *run* makes concurrent commits and notes each *attempt*; its disk is then cut, and what reopens must be
//! something that the attempts explain.

use std::collections::BTreeMap;

use fastrand::Rng;
use wakeful_storage::{CommitError, RedbStore};

use crate::disk::{Disk, Fate};
use crate::*;

const THREADS: [&str; 4] = ["a", "b", "c", "d"];

/// One commit. Its times are counts of the disk's changes.
struct Attempt {
    thread: &'static str,
    /// All the thread's records, if it applies.
    records: BTreeMap<String, Bytes>,
    made: usize,
    answered: usize,
    outcome: Result<Revision, CommitError>,
}

struct Run {
    disk: Disk,
    store: RedbStore,
    rng: Rng,
    attempts: Vec<Attempt>,
}

impl Run {
    fn new(seed: u64) -> Self {
        let disk = Disk::default();
        Self {
            store: disk.open().unwrap(),
            disk,
            rng: Rng::with_seed(seed),
            attempts: Vec::new(),
        }
    }

    /// Replaces a thread's records with others of up to `size` bytes, or now and then with none.
    fn draft(&mut self, thread: &str, size: usize) -> Commit {
        let Stored {
            thread,
            revision,
            records,
        } = load(&self.store, thread);
        let count = if !records.is_empty() && self.rng.u8(..6) == 0 {
            0
        } else {
            3
        };
        let rng = &mut self.rng;
        let record = |index| {
            (
                format!("{index}/{}", rng.u8(..2)),
                rng.u64(..).to_le_bytes().repeat(rng.usize(1..=size / 8)).into(),
            )
        };
        Commit {
            thread,
            expected: revision,
            put: (0..count).map(record).collect(),
            delete: records.into_keys().collect(),
        }
    }

    /// Commits to one thread, and while that is being synced to `others` more, which therefore share a transaction.
    fn round(&mut self, others: usize, size: usize) {
        let mut threads = THREADS;
        self.rng.shuffle(&mut threads);
        let commits: Vec<_> = threads[..=others]
            .iter()
            .map(|thread| self.draft(thread, size))
            .collect();
        let (made, mut answers) = (self.disk.changes(), Vec::new());
        let mut first = || answers.push(self.store.commit(commits[0].clone()));
        let held = if others > 0 {
            Some(self.disk.hold_sync(first))
        } else {
            first();
            None
        };
        answers.extend(commits[1..].iter().map(|commit| self.store.commit(commit.clone())));
        drop(held);
        let outcomes = block_on(futures::future::join_all(answers));
        let answered = self.disk.changes();
        for ((thread, commit), outcome) in threads.into_iter().zip(commits).zip(outcomes) {
            self.attempts.push(Attempt {
                thread,
                records: commit.put.into_iter().collect(),
                made,
                answered,
                outcome,
            });
        }
    }

    /// Commits to one thread on a disk that fails for a while, and gives whether the commit noticed.
    fn failing_round(&mut self, good: usize, bad: usize) -> bool {
        self.disk.fail_after(good, bad);
        self.round(0, 2000);
        self.disk.fail_after(0, 0);
        self.attempts.last().unwrap().outcome.is_err()
    }

    /// Checks a store that was reopened after a cut at change `at`.
    fn check(&self, store: &RedbStore, at: usize) {
        for thread in THREADS {
            let found = load(store, thread);
            let mut possible = vec![(BTreeMap::new(), Some(Revision::ABSENT))];
            for attempt in self
                .attempts
                .iter()
                .filter(|attempt| attempt.thread == thread && attempt.made <= at)
            {
                let state = (attempt.records.clone(), attempt.outcome.clone().ok());
                match &attempt.outcome {
                    Ok(revision) if attempt.answered <= at => {
                        assert!(store.sequence() >= revision.0, "cut at {at}: the sequence went back");
                        possible = vec![state];
                    }
                    Err(CommitError::NotApplied(_)) if attempt.answered <= at => {}
                    _ => possible.push(state),
                }
            }
            let explained = possible.iter().any(|(records, revision)| {
                *records == found.records && revision.is_none_or(|revision| revision == found.revision)
            });
            assert!(
                explained,
                "cut at {at}: `{thread}` at {:?} lost a commit, or has part of one",
                found.revision
            );
        }
    }

    /// Cuts the power at change `at`, and checks that the file reopens, is right and takes a commit.
    fn survive(&self, at: usize, fate: Fate) -> Disk {
        let disk = self.disk.cut(at, fate);
        let store = disk.open().unwrap_or_else(|error| panic!("cut at {at}: {error}"));
        self.check(&store, at);
        save(&store, start("afterwards"));
        disk
    }
}

#[test]
fn a_cut_at_any_write_or_sync_loses_nothing_acknowledged() {
    let mut run = Run::new(1);
    for others in [0, 3, 0] {
        run.round(others, 3000);
    }
    assert!(
        run.store.stats().writes < run.store.stats().commits,
        "some commits shared a transaction"
    );
    block_on(run.store.close());
    // From before the file was created until after it was closed.
    for at in 0..=run.disk.changes() {
        run.survive(at, Fate::seeded(at));
    }
}

#[test]
fn a_long_run_that_grows_the_file_and_meets_failures_survives_its_cuts() {
    let mut run = Run::new(2);
    let mut answers = Vec::new();
    for round in 0..30 {
        let (others, good) = (run.rng.usize(..THREADS.len()), run.rng.usize(..12));
        match round % 10 {
            3 | 8 => _ = run.failing_round(good, 1 + round % 2),
            5 => run.round(others, 300_000),
            _ => run.round(others, 6000),
        }
        answers.push(run.disk.changes());
    }
    assert!(run.disk.platter().bytes.len() > 2 << 20, "the file grew");
    for (round, answered) in answers.into_iter().enumerate() {
        let at = answered - run.rng.usize(..8);
        run.survive(at, Fate::seeded(round));
    }
}

#[test]
fn a_cut_after_any_failed_write_or_sync_keeps_what_the_store_said() {
    for good in 0.. {
        let mut run = Run::new(3);
        run.round(0, 2000);
        if !run.failing_round(good, 1) {
            assert!(good > 4, "a commit takes several steps");
            break;
        }
        let failed = run.disk.changes();
        run.round(0, 2000);
        run.survive(failed, Fate::seeded(good));
        run.survive(run.disk.changes(), Fate::Dropped);
    }
}

#[test]
fn a_second_cut_during_recovery_loses_nothing_either() {
    let mut run = Run::new(4);
    run.round(3, 3000);
    run.round(0, 3000);
    // Just before the last sync, when the commit hangs on one unsynced write.
    let at = run.disk.changes() - 1;
    for seed in 0..2 {
        let recovering = run.survive(at, Fate::seeded(seed));
        for again in 0..recovering.changes().min(12) {
            run.check(&recovering.cut(again, Fate::seeded(seed + again)).open().unwrap(), at);
        }
    }
}
