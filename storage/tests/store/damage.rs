//! A store that is damaged or lost is refused, left as it was, and has a way out.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use wakeful_storage::{CommitError, RedbStore, StoreError};

use crate::disk::Disk;
use crate::*;

const PAGE: usize = 4096;

fn used_store() -> (TempDir, PathBuf) {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("store");
    save(&RedbStore::open(&path).unwrap(), start("a"));
    (home, path)
}

fn marker(path: &Path) -> PathBuf {
    path.with_added_extension("created")
}

/// A closed store with several pages of threads, and one record that spans pages.
fn filled_disk() -> Disk {
    let disk = Disk::default();
    let store = disk.open().unwrap();
    for number in 0..8 {
        save(&store, start_of_size(&format!("t{number}"), 1500));
    }
    save(&store, start_of_size("long", 3 * PAGE));
    disk
}

#[test]
fn any_zeroed_page_is_refused_untouched_or_was_not_in_use() {
    let whole = filled_disk().platter().bytes.clone();
    let records = everything(&Disk::holding(whole.clone()).open().unwrap());
    let mut refusals = 0;
    for (number, _) in whole.chunks(PAGE).enumerate().filter(|(_, page)| **page != [0; PAGE]) {
        let disk = Disk::holding(whole.clone());
        disk.platter().bytes[number * PAGE..][..PAGE].fill(0);
        match disk.open() {
            Ok(store) => assert_eq!(everything(&store), records, "page {number}"),
            Err(refusal) => {
                assert!(
                    matches!(refusal, StoreError::NotAStore { .. }),
                    "page {number}: {refusal}"
                );
                assert_eq!(disk.changes(), 0, "page {number}");
                refusals += 1;
            }
        }
    }
    assert!(refusals > 5, "{refusals}");
}

#[test]
fn damage_that_is_met_later_is_named_and_ends_all_writing() {
    type Meet = fn(&RedbStore, &str, Revision) -> Option<StoreError>;
    let by_a_load: Meet = |store, thread, _| block_on(store.load(&id(thread))).err();
    let by_a_scan: Meet = |store, _, _| block_on(store.scan(None, usize::MAX)).err();
    let by_a_commit: Meet = |store, thread, at| match block_on(store.commit(change(thread, at, &[], &["w"]))) {
        Err(CommitError::NotApplied(cause) | CommitError::Unknown(cause)) => Some(cause),
        _ => None,
    };
    // More than the cache holds, so that some pages must be read again.
    let threads: Vec<_> = (0..24).map(|number| format!("t{number}")).collect();
    let whole = Disk::default();
    let store = whole.open().unwrap();
    let revisions: Vec<_> = threads
        .iter()
        .map(|thread| save(&store, start_of_size(thread, 1_000_000)))
        .collect();
    drop(store);

    for meet in [by_a_load, by_a_scan, by_a_commit] {
        let disk = Disk::holding(whole.platter().bytes.clone());
        let store = disk.open().unwrap();
        disk.platter().bytes[PAGE..].fill(0);
        let attempt = |(thread, at): (&String, &Revision)| {
            let changes = disk.changes();
            Some((meet(&store, thread, *at)?, changes))
        };
        let (refusal, changes) = threads
            .iter()
            .zip(&revisions)
            .find_map(attempt)
            .expect("the damage is met");

        assert!(matches!(refusal, StoreError::NotAStore { .. }), "{refusal}");
        assert_eq!(store.stats().last_error, Some(refusal.to_string()));
        assert_eq!(
            block_on(store.commit(start("b"))),
            Err(CommitError::NotApplied(refusal))
        );
        drop(store);
        assert_eq!(disk.changes(), changes);
    }
}

#[test]
fn a_store_that_is_emptied_zeroed_or_deleted_is_refused_each_time() {
    for left in [Some(Vec::new()), Some(vec![0; 1 << 20]), None] {
        let (_home, path) = used_store();
        match &left {
            Some(bytes) => fs::write(&path, bytes).unwrap(),
            None => fs::remove_file(&path).unwrap(),
        }
        for _ in 0..2 {
            let refusal = RedbStore::open(&path).unwrap_err().to_string();
            assert!(refusal.contains(marker(&path).to_str().unwrap()), "{refusal}");
            assert!(fs::read(&path).ok() == left, "the file changed");
        }
    }
}

#[test]
fn both_ways_out_of_a_refusal_work() {
    let (_home, path) = used_store();
    let backup = fs::read(&path).unwrap();
    fs::remove_file(&path).unwrap();
    assert_eq!(
        RedbStore::open(&path).unwrap_err(),
        StoreError::Lost { path: path.clone() }
    );

    fs::write(&path, backup).unwrap();
    assert_eq!(everything(&RedbStore::open(&path).unwrap()).len(), 1);

    fs::remove_file(&path).unwrap();
    fs::remove_file(marker(&path)).unwrap();
    assert_eq!(everything(&RedbStore::open(&path).unwrap()), []);
}

#[test]
fn a_store_of_an_earlier_release_opens_and_is_guarded_from_then_on() {
    let (_home, path) = used_store();
    fs::remove_file(marker(&path)).unwrap();
    assert_eq!(everything(&RedbStore::open(&path).unwrap()).len(), 1);
    fs::write(&path, "").unwrap();
    assert_eq!(RedbStore::open(&path).unwrap_err(), StoreError::Lost { path });
}

#[test]
fn a_file_whose_creation_was_cut_short_opens() {
    for bytes in [Vec::new(), vec![0; 1 << 20]] {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join("store");
        fs::write(&path, bytes).unwrap();
        save(&RedbStore::open(&path).unwrap(), start("a"));
    }
}
