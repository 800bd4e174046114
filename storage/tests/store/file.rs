//! The durable store's file: its lock, its format and its size.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use futures::future::try_join_all;
use redb::{Database, TableDefinition};
use tempfile::TempDir;
use wakeful_storage::{RedbStore, StoreError};

use crate::*;

fn home() -> (TempDir, PathBuf) {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("store");
    (home, path)
}

/// A redb file with one `format` entry in `table`: as a kill leaves it, and as a clean close does.
fn databases_with(table: &str, format: u64) -> [Vec<u8>; 2] {
    let (_home, path) = home();
    let database = Database::create(&path).unwrap();
    let transaction = database.begin_write().unwrap();
    transaction
        .open_table(TableDefinition::<&str, u64>::new(table))
        .unwrap()
        .insert("format", format)
        .unwrap();
    transaction.commit().unwrap();
    let killed = fs::read(&path).unwrap();
    drop(database);
    [killed, fs::read(&path).unwrap()]
}

fn refusal_of_untouched(path: &Path, bytes: &[u8]) -> StoreError {
    fs::write(path, bytes).unwrap();
    let refusal = RedbStore::open(path).unwrap_err();
    assert!(fs::read(path).unwrap() == bytes, "the file changed: {refusal}");
    refusal
}

#[test]
fn records_and_the_sequence_survive_reopening() {
    let (_home, path) = home();
    let store = RedbStore::open(&path).unwrap();
    save(&store, start("kept"));
    save(&store, change("gone", save(&store, start("gone")), &[], &["watch"]));
    let before = everything(&store);
    drop(store);
    let store = RedbStore::open(&path).unwrap();
    assert_eq!((everything(&store), store.sequence()), (before, 3));
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_second_opener_is_refused_until_the_first_closes() {
    let (_home, path) = home();
    let first = RedbStore::open(&path).unwrap();
    assert!(
        RedbStore::open(&path)
            .unwrap_err()
            .to_string()
            .contains("another node has this home")
    );
    save(&first, start("a"));
    block_on(first.close());
    assert_eq!(RedbStore::open(&path).unwrap().sequence(), 1);
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let (_home, path) = home();
    for newer in databases_with("meta", 3) {
        assert_eq!(
            refusal_of_untouched(&path, &newer),
            StoreError::NewerFormat { found: 3, known: 2 }
        );
    }
}

#[test]
fn a_foreign_or_damaged_file_is_refused_untouched() {
    let (_home, path) = home();
    save(&RedbStore::open(&path).unwrap(), start("a"));
    let store = fs::read(&path).unwrap();
    let headless = [&[0; 4096], &store[4096..]].concat();
    let damaged = [
        b"hi".to_vec(),
        vec![b'x'; 100_000],
        store[..100].to_vec(),
        store[..8192].to_vec(),
        headless,
    ];
    for bytes in damaged
        .into_iter()
        .chain(databases_with("theirs", 1))
        .chain(databases_with("meta", 0))
    {
        let refusal = refusal_of_untouched(&path, &bytes);
        assert!(matches!(refusal, StoreError::NotAStore { .. }), "{refusal}");
    }
}

#[test]
fn a_path_that_cannot_be_opened_is_named() {
    let (_home, missing) = home();
    let path = missing.join("store");
    assert!(
        RedbStore::open(&path)
            .unwrap_err()
            .to_string()
            .contains(path.to_str().unwrap())
    );
}

#[test]
fn the_file_stays_flat_over_rounds_of_put_and_delete() {
    let (_home, path) = home();
    let store = RedbStore::open(&path).unwrap();
    let sizes = (0..20).map(|round| {
        let threads: Vec<_> = (0..200).map(|n| format!("t{round}-{n}")).collect();
        let starts = threads.iter().map(|thread| store.commit(start_of_size(thread, 2_000)));
        let revisions = block_on(try_join_all(starts)).unwrap();
        let size = fs::metadata(&path).unwrap().len();
        let ends = threads
            .iter()
            .zip(revisions)
            .map(|(thread, at)| store.commit(change(thread, at, &[], &["w"])));
        block_on(try_join_all(ends)).unwrap();
        size
    });
    let sizes: Vec<_> = sizes.collect();
    // redb grows a file by doubling, so timing alone can move it one step.
    assert!(
        sizes.iter().all(|size| size / 2 <= *sizes[..3].iter().max().unwrap()),
        "{sizes:?}"
    );
}
