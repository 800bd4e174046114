//! The store's tests, and the shorthand that they share for commits and loads.

mod clustered;
mod conformance;
mod damage;
mod database;
mod disk;
mod faults;
mod file;
#[cfg(feature = "postgres")]
mod postgres;
mod power;
mod queueing;
#[cfg(feature = "postgres")]
#[path = "../../../tests/src/postgres.rs"]
#[expect(unreachable_pub, reason = "it is public in its own crate")]
mod server;
mod upgrade;

use bytes::Bytes;
use futures::executor::block_on;
use wakeful_protocol::ThreadId;
use wakeful_storage::{Commit, Revision, Store, Stored};

fn id(thread: &str) -> ThreadId {
    thread.parse().unwrap()
}

fn change(thread: &str, expected: Revision, put: &[(&str, &str)], delete: &[&str]) -> Commit {
    Commit {
        thread: id(thread),
        expected,
        put: put
            .iter()
            .map(|(name, value)| (name.to_string(), Bytes::from(value.to_string())))
            .collect(),
        delete: delete.iter().map(|name| name.to_string()).collect(),
    }
}

/// The first commit of a thread: one record.
fn start(thread: &str) -> Commit {
    change(thread, Revision::ABSENT, &[("watch", "first")], &[])
}

/// The first commit of a thread, of exactly `size` bytes.
fn start_of_size(thread: &str, size: usize) -> Commit {
    Commit {
        put: vec![("w".into(), vec![7; size - 1].into())],
        ..start(thread)
    }
}

fn save(store: &dyn Store, commit: Commit) -> Revision {
    block_on(store.commit(commit)).unwrap()
}

fn load(store: &dyn Store, thread: &str) -> Stored {
    block_on(store.load(&id(thread))).unwrap()
}

fn everything(store: &dyn Store) -> Vec<Stored> {
    block_on(store.scan(None, usize::MAX)).unwrap()
}
