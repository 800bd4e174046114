//! The durable store on a disk that fails.

use std::collections::BTreeSet;

use wakeful_storage::CommitError;

use crate::disk::{Disk, Fate};
use crate::*;

fn after_power_loss(disk: &Disk) -> impl Store {
    disk.cut(disk.changes(), Fate::Dropped).open().unwrap()
}

#[test]
fn a_full_disk_refuses_commits_keeps_loading_and_recovers() {
    let disk = Disk::default();
    let store = disk.open().unwrap();
    let kept = save(&store, start("kept"));
    disk.platter().full = true;
    for _ in 0..3 {
        let refusal = block_on(store.commit(start_of_size("big", 2 << 20)));
        assert!(matches!(refusal, Err(CommitError::NotApplied(_))), "{refusal:?}");
        assert_eq!(
            (load(&store, "kept").revision, load(&store, "big").revision),
            (kept, Revision::ABSENT)
        );
        assert!(store.stats().last_error.unwrap().contains("no storage space"));
    }
    disk.platter().full = false;
    assert_eq!(save(&store, start_of_size("big", 2 << 20)), Revision(2));
    assert_eq!(store.stats().last_error, None);
}

/// Fails `bad` changes in a row from each write and sync of a commit in turn, and names the endings seen.
fn fail_a_commit_at_every_step(bad: usize) -> BTreeSet<&'static str> {
    let mut endings = BTreeSet::new();
    for good in 0.. {
        let disk = Disk::default();
        let store = disk.open().unwrap();
        let kept = save(&store, start("kept"));
        disk.fail_after(good, bad);
        let Err(error) = block_on(store.commit(start("a"))) else {
            break;
        };
        assert_eq!(load(&store, "kept").revision, kept, "other threads still load");

        let seen = block_on(store.load(&id("a"))).map(|stored| stored.revision);
        if let Ok(seen) = seen {
            assert_eq!(
                load(&after_power_loss(&disk), "a").revision,
                seen,
                "a load shows only what is durable"
            );
        }
        disk.fail_after(0, 0);
        let settled = load(&store, "a").revision;
        assert_eq!(store.sequence(), settled.max(kept).0);
        endings.insert(match (error, seen, settled) {
            (CommitError::NotApplied(_), Ok(Revision::ABSENT), Revision::ABSENT) => "not applied",
            (CommitError::Unknown(_), Ok(Revision::ABSENT), Revision::ABSENT) => "unknown, lost",
            (CommitError::Unknown(_), Ok(Revision(2)), Revision(2)) => "unknown, saved",
            (CommitError::Unknown(_), Err(_), Revision(2)) => "in doubt, saved",
            untrue => panic!("after {good} good changes: {untrue:?}"),
        });
        assert!(save(&store, start("next")) > settled.max(kept));
        assert_eq!(everything(&after_power_loss(&disk)), everything(&store));
    }
    endings
}

#[test]
fn one_failed_write_or_fsync_is_reported_truly() {
    assert_eq!(fail_a_commit_at_every_step(1), ["not applied", "unknown, saved"].into());
}

#[test]
fn a_disk_that_takes_no_writes_still_loads_what_is_durable() {
    let endings = fail_a_commit_at_every_step(usize::MAX);
    assert!(
        endings.is_superset(&["unknown, lost", "in doubt, saved"].into()),
        "{endings:?}"
    );
}

#[test]
fn a_dead_disk_fails_everything_until_it_returns() {
    let disk = Disk::default();
    let store = disk.open().unwrap();
    let kept = save(&store, start("kept"));
    disk.fail_after(0, usize::MAX);
    disk.platter().unreadable = true;
    assert!(block_on(store.commit(start("a"))).is_err());
    assert!(matches!(
        block_on(store.commit(start("b"))),
        Err(CommitError::NotApplied(_))
    ));
    assert!(block_on(store.load(&id("kept"))).is_err());
    disk.fail_after(0, 0);
    disk.platter().unreadable = false;
    assert_eq!(load(&store, "kept").revision, kept);
    assert_eq!(save(&store, start("b")), Revision(2));
}

#[test]
fn a_crash_at_any_step_of_creation_leaves_a_file_that_opens() {
    for good in 0.. {
        let disk = Disk::default();
        disk.fail_after(good, usize::MAX);
        if disk.open().is_ok() {
            assert!(good > 4, "creation takes several steps");
            break;
        }
        let after_kill = Disk::holding(disk.platter().bytes.clone()).open().unwrap();
        assert_eq!(save(&after_kill, start("a")), Revision(1));
        assert_eq!(save(&after_power_loss(&disk), start("a")), Revision(1));
    }
}
