//! Opening a file of an older format, on a disk that may lose power or fail meanwhile.

use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};

use crate::disk::{Disk, Fate};
use crate::*;

const META: TableDefinition<&str, u64> = TableDefinition::new("meta");

/// Opens a copy, since redb writes to what it opens.
fn copy_of(disk: &Disk) -> (Disk, Database) {
    let copy = Disk::holding(disk.platter().bytes.clone());
    (copy.clone(), Database::builder().create_with_backend(copy).unwrap())
}

fn format_of(disk: &Disk) -> u64 {
    let (_, database) = copy_of(disk);
    database
        .begin_read()
        .unwrap()
        .open_table(META)
        .unwrap()
        .get("format")
        .unwrap()
        .unwrap()
        .value()
}

/// A file of format 1, whose tables are those of format 2, and what it holds.
fn format_1() -> (Vec<u8>, Vec<Stored>) {
    let disk = Disk::default();
    let store = disk.open().unwrap();
    save(&store, start("a"));
    save(&store, start_of_size("b", 5000));
    let threads = everything(&store);
    drop(store);

    let (older, database) = copy_of(&disk);
    let transaction = database.begin_write().unwrap();
    transaction.open_table(META).unwrap().insert("format", 1).unwrap();
    transaction.commit().unwrap();
    drop(database);
    let bytes = older.platter().bytes.clone();
    (bytes, threads)
}

fn assert_opens_whole(disk: &Disk, threads: &[Stored]) {
    let store = disk.open().unwrap();
    assert_eq!(everything(&store), threads);
    assert_eq!(store.sequence(), 2);
    assert_eq!(format_of(disk), 2);
}

#[test]
fn a_new_file_has_the_present_format() {
    let disk = Disk::default();
    drop(disk.open().unwrap());
    assert_eq!(format_of(&disk), 2);
}

#[test]
fn an_upgrade_is_durable_before_the_store_takes_a_commit() {
    let disk = Disk::holding(format_1().0);
    let _store = disk.open().unwrap();
    assert_eq!(format_of(&disk.cut(disk.changes(), Fate::Dropped)), 2);
}

#[test]
fn a_cut_anywhere_in_an_upgrade_leaves_one_format_or_the_other_whole() {
    let (bytes, threads) = format_1();
    let disk = Disk::holding(bytes);
    drop(disk.open().unwrap());
    let mut formats = std::collections::BTreeSet::new();
    for at in 0..=disk.changes() {
        let cut = disk.cut(at, Fate::seeded(at));
        formats.insert(format_of(&cut));
        assert_opens_whole(&cut, &threads);
    }
    assert_eq!(formats, [1, 2].into());
}

#[test]
fn an_upgrade_that_the_disk_fails_is_made_at_the_next_opening() {
    let (bytes, threads) = format_1();
    for good in 0.. {
        let disk = Disk::holding(bytes.clone());
        disk.fail_after(good, usize::MAX);
        let opened = disk.open().is_ok();
        disk.fail_after(0, 0);
        assert_opens_whole(&disk, &threads);
        if opened {
            assert!(good > 2, "an upgrade takes several writes");
            break;
        }
    }
}

#[test]
#[cfg(feature = "postgres")]
fn a_copy_into_postgres_leaves_an_older_file_as_it_was() {
    use wakeful_storage::Postgres;
    use wakeful_storage::cluster::Database;

    let Some(server) = server::PostgresServer::started("copying an older store into PostgreSQL") else {
        return;
    };
    let (bytes, threads) = format_1();
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("store");
    std::fs::write(&path, &bytes).unwrap();
    clustered::runtime().block_on(async {
        let database = Postgres::connect(&server.url()).await.unwrap();
        database.copy_from(&path).await.unwrap();
        assert_eq!(database.load(&["a", "b"].map(id)).await.unwrap(), threads);
    });
    assert!(std::fs::read(&path).unwrap() == bytes, "the file changed");
    assert_eq!(std::fs::read_dir(home.path()).unwrap().count(), 1);
}
