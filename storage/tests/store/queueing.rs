//! The durable store while its writer waits for the disk.

use futures::FutureExt;
use futures::future::join_all;
use wakeful_storage::{CommitError, MAX_COMMIT_BYTES, StoreError};

use crate::disk::{Disk, HeldSync};
use crate::*;

/// Leaves the writer in the fsync of the first commit to the thread `slow`.
fn stall<'a>(disk: &'a Disk, store: &dyn Store) -> HeldSync<'a> {
    disk.hold_sync(|| drop(store.commit(start("slow"))))
}

#[test]
fn commits_that_wait_together_share_one_write() {
    let disk = Disk::default();
    let store = disk.open().unwrap();
    let held = stall(&disk, &store);
    let waiting: Vec<_> = (0..65).map(|n| store.commit(start(&format!("t{}", n % 64)))).collect();
    drop(held);
    assert_eq!(block_on(join_all(waiting)).pop(), Some(Err(CommitError::Conflict)));
    assert_eq!((store.stats().writes, store.stats().commits), (2, 65));
}

#[test]
fn a_load_waits_only_for_its_own_thread() {
    let disk = Disk::default();
    let store = disk.open().unwrap();
    save(&store, start("other"));
    let held = stall(&disk, &store);
    assert_eq!(
        store.load(&id("other")).now_or_never().unwrap().unwrap().revision,
        Revision(1)
    );
    let mut own = store.load(&id("slow"));
    assert_eq!((&mut own).now_or_never(), None);
    drop(held);
    assert_eq!(block_on(own).unwrap().revision, Revision(2));
}

#[test]
fn a_full_queue_refuses_at_once_and_then_drains() {
    for (size, room) in [(1, 32_768), (MAX_COMMIT_BYTES, 4)] {
        let disk = Disk::default();
        let store = disk.open().unwrap();
        let held = stall(&disk, &store);
        let conflicting = start_of_size("slow", size);
        let queued: Vec<_> = (0..room).map(|_| store.commit(conflicting.clone())).collect();
        assert_eq!(
            store.commit(start("a")).now_or_never(),
            Some(Err(CommitError::NotApplied(StoreError::Busy)))
        );
        drop(held);
        assert!(
            queued
                .into_iter()
                .all(|commit| block_on(commit) == Err(CommitError::Conflict))
        );
        assert_eq!(save(&store, start("a")), Revision(2));
    }
}

#[test]
fn closing_finishes_queued_work_and_refuses_more() {
    let disk = Disk::default();
    let store = disk.open().unwrap();
    let held = stall(&disk, &store);
    drop(store.commit(start("queued")));
    let closed = store.close();
    assert_eq!(
        block_on(store.commit(start("late"))),
        Err(CommitError::NotApplied(StoreError::Closed))
    );
    drop(held);
    block_on(closed);
    assert_eq!(block_on(store.load(&id("slow"))), Err(StoreError::Closed));
    assert_eq!(everything(&disk.open().unwrap()).len(), 2);
}

#[test]
fn reads_and_conflicts_never_write_to_the_disk() {
    let disk = Disk::default();
    save(&disk.open().unwrap(), start("a"));
    let store = disk.open().unwrap();
    let before = disk.changes();
    assert_eq!(block_on(store.commit(start("a"))), Err(CommitError::Conflict));
    assert_eq!(everything(&store), [load(&store, "a")]);
    assert_eq!((disk.changes(), store.stats().writes), (before, 0));
}
