//! What every store guarantees. Each case runs against each.

use futures::future::join_all;
use wakeful_storage::{CommitError, MAX_COMMIT_BYTES, MemoryStore, RedbStore, StoreError};

use crate::*;

macro_rules! for_every_store {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            use crate::clustered::{self, AllShards};

            #[test]
            fn in_memory() {
                super::$case(&super::MemoryStore::default());
            }

            #[test]
            fn on_disk() {
                let home = tempfile::tempdir().unwrap();
                super::$case(&super::RedbStore::open(&home.path().join("store")).unwrap());
            }

            #[test]
            fn in_a_cluster_in_memory() {
                let runtime = clustered::runtime();
                super::$case(&runtime.block_on(AllShards::join(clustered::in_memory())));
            }

            #[test]
            #[cfg(feature = "postgres")]
            fn in_a_cluster_on_postgres() {
                clustered::on_postgres(module_path!(), |runtime, database| {
                    super::$case(&runtime.block_on(AllShards::join(database)));
                });
            }
        }
    )*};
}

for_every_store!(
    a_new_store_is_empty,
    a_commit_changes_only_the_records_that_it_names,
    a_stale_commit_changes_and_writes_nothing,
    a_conflict_does_not_fail_its_neighbours,
    a_removed_thread_never_gets_an_old_revision_back,
    scans_page_through_threads_in_id_order,
    reads_see_a_commit_whose_future_was_dropped,
    a_commit_past_the_size_limit_is_refused,
);

fn records(stored: &Stored) -> Vec<(&str, &str)> {
    stored
        .records
        .iter()
        .map(|(name, value)| (name.as_str(), str::from_utf8(value).unwrap()))
        .collect()
}

fn a_new_store_is_empty(store: &dyn Store) {
    assert_eq!(load(store, "a"), Stored::absent(id("a")));
    assert_eq!(everything(store), []);
    assert_eq!((store.sequence(), store.stats()), (0, Default::default()));
}

fn a_commit_changes_only_the_records_that_it_names(store: &dyn Store) {
    save(store, start("ab"));
    let first = save(
        store,
        change("a", Revision::ABSENT, &[("", ""), ("gone", "1"), ("both", "1")], &[]),
    );
    let second = save(
        store,
        change(
            "a",
            first,
            &[("both", "2"), ("é", "1"), ("é", "2")],
            &["gone", "both", "watch"],
        ),
    );
    let stored = load(store, "a");
    assert_eq!(
        (stored.revision, records(&stored)),
        (second, vec![("", ""), ("both", "2"), ("é", "2")])
    );
    assert_eq!(records(&load(store, "ab")), [("watch", "first")]);
}

fn a_stale_commit_changes_and_writes_nothing(store: &dyn Store) {
    let revision = save(store, start("a"));
    let before = (everything(store), store.sequence(), store.stats());
    for (thread, expected) in [("a", Revision::ABSENT), ("a", Revision(9)), ("b", revision)] {
        let stale = change(thread, expected, &[("watch", "stale")], &[]);
        assert_eq!(block_on(store.commit(stale)), Err(CommitError::Conflict));
    }
    assert_eq!((everything(store), store.sequence(), store.stats()), before);
}

fn a_conflict_does_not_fail_its_neighbours(store: &dyn Store) {
    let outcomes = block_on(join_all(["a", "a", "b"].map(|thread| store.commit(start(thread)))));
    assert_eq!(outcomes, [Ok(Revision(1)), Err(CommitError::Conflict), Ok(Revision(2))]);
    assert_eq!(store.stats().commits, 2);
}

fn a_removed_thread_never_gets_an_old_revision_back(store: &dyn Store) {
    save(store, start("b"));
    let both = save(store, change("a", Revision::ABSENT, &[("x", ""), ("y", "")], &[]));
    let one = save(store, change("a", both, &[], &["x"]));
    assert_eq!(save(store, change("a", one, &[], &["y"])), Revision::ABSENT);
    assert_eq!(load(store, "a"), Stored::absent(id("a")));
    assert_eq!((everything(store).len(), store.sequence()), (1, 4));
    assert_eq!(save(store, start("a")), Revision(5));
}

fn scans_page_through_threads_in_id_order(store: &dyn Store) {
    for thread in ["b", "ab", "a", "B", "a-b"] {
        save(store, start(thread));
    }
    let page = |after: Option<&str>, limit| block_on(store.scan(after.map(id).as_ref(), limit)).unwrap();
    assert_eq!(page(None, 3), ["B", "a", "a-b"].map(|thread| load(store, thread)));
    assert_eq!(page(Some("a-b"), 3), ["ab", "b"].map(|thread| load(store, thread)));
    assert_eq!(page(Some("aa"), 1), [load(store, "ab")]);
    assert_eq!((page(Some("b"), 3), page(None, 0)), (vec![], vec![]));
}

fn reads_see_a_commit_whose_future_was_dropped(store: &dyn Store) {
    drop(store.commit(start("a")));
    assert_eq!(load(store, "a").revision, Revision(1));
    drop(store.commit(start("b")));
    assert_eq!(everything(store).len(), 2);
}

fn a_commit_past_the_size_limit_is_refused(store: &dyn Store) {
    let refusal = block_on(store.commit(start_of_size("a", MAX_COMMIT_BYTES + 1)));
    assert!(
        matches!(refusal, Err(CommitError::NotApplied(StoreError::TooLarge { .. }))),
        "{refusal:?}"
    );
    assert_eq!(save(store, start_of_size("a", MAX_COMMIT_BYTES)), Revision(1));
}
