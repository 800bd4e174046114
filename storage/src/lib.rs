//! The store behind wakeful: versioned bytes in and out. Internal, with no stable API.
//!
//! A *thread* owns a set of named *records*, and has a [`Revision`] that changes whenever they do.
//! A [`Commit`] changes the records of one thread, all or nothing, if the thread is still at the
//! revision that its writer expects. Revisions are drawn from one store-wide *sequence*. An
//! [`Ownership`] says which threads a node may write.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

pub mod cluster;
mod commit;
mod durable;
mod error;
mod marker;
mod memory;
mod ownership;
#[cfg(feature = "postgres")]
mod postgres;
mod store;
mod stored;

pub use commit::{Commit, MAX_COMMIT_BYTES};
pub use durable::RedbStore;
pub use error::{CommitError, StoreError};
pub use memory::MemoryStore;
pub use ownership::{Grant, Ownership, SoleOwner};
#[cfg(feature = "postgres")]
pub use postgres::{Copied, Postgres};
pub use store::{Store, StoreStats};
pub use stored::{Revision, Stored};
