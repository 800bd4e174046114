//! How a store fails: a [`StoreError`] gives the cause, and a [`CommitError`] adds what became of
//! the commit.

use std::path::{Path, PathBuf};

use wakeful_protocol::ThreadId;

use crate::marker::Marker;

/// Why a commit is not known to be durable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommitError {
    /// The thread is not at the expected revision. Nothing changed.
    #[error("the thread changed since it was loaded; load it again")]
    Conflict,
    /// The writer's grant of the thread's shard has been lost. Nothing changed, and no later commit will.
    #[error("the thread belongs to another node now")]
    Fenced,
    /// Nothing changed, and the same commit may be tried again.
    #[error("nothing was saved: {0}")]
    NotApplied(StoreError),
    /// The commit is there whole or not at all. Load the thread and compare revisions to tell.
    #[error("the change may or may not have been saved: {0}")]
    Unknown(StoreError),
}

/// Why a store could not do what it was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Someone else has the file open.
    #[error("another node has this home: {path} is locked; stop that node, or use another home")]
    Locked {
        /// The store's file.
        path: PathBuf,
    },
    /// A later release wrote the file, which is left as it was.
    #[error(
        "the store has format {found}, and this wakeful reads formats up to {known}; \
         upgrade wakeful, or use another home"
    )]
    NewerFormat {
        /// The file's format.
        found: u64,
        /// The newest format that this release reads.
        known: u64,
    },
    /// The file is something else, or damaged past repair. It is left as it was.
    #[error("{path} is damaged, or is not a wakeful store ({cause}); {}", way_out(path))]
    NotAStore {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// There was a store here, and its file is now missing or empty. It is left as it was.
    #[error("the store at {path} is missing or empty, though there was one; {}", way_out(path))]
    Lost {
        /// The file.
        path: PathBuf,
    },
    /// The database's URL cannot be used.
    #[error("the database's URL is not valid: {problem}")]
    BadUrl {
        /// What is wrong, with nothing quoted from the URL.
        problem: String,
    },
    /// A later release migrated the database, which is left as it was.
    #[error("the database has a newer schema, {found}, and this wakeful knows schemas up to {known}; upgrade wakeful")]
    NewerSchema {
        /// The schema's version.
        found: u64,
        /// The newest version that this release knows.
        known: u64,
    },
    /// A copy met a thread that the database holds with other records.
    #[error("thread {thread} is already in the database, and differs; nothing was overwritten")]
    Differs {
        /// The thread.
        thread: ThreadId,
    },
    /// A commit is past the size limit.
    #[error("a change of {size} bytes is past the store's limit of {limit}; make it smaller")]
    TooLarge {
        /// The commit's size in bytes.
        size: usize,
        /// The limit in bytes.
        limit: usize,
    },
    /// Too much work is waiting for the disk.
    #[error("the store's queue is full because the disk is not keeping up; try again shortly")]
    Busy,
    /// The store takes no more work.
    #[error("the store is closed")]
    Closed,
    /// The disk or the database failed.
    #[error("the store could not {operation}: {cause}")]
    Io {
        /// What was being done, as a verb phrase.
        operation: &'static str,
        /// What went wrong.
        cause: String,
    },
}

impl StoreError {
    /// Labels a failure of the disk with what was being done, for `map_err`.
    pub(crate) fn during<E: ToString>(operation: &'static str) -> impl Fn(E) -> Self {
        move |cause| Self::Io {
            operation,
            cause: cause.to_string(),
        }
    }
}

fn way_out(store: &Path) -> String {
    let marker = Marker::of(store);
    format!(
        "with wakeful stopped, put a backup in its place, or start again with no watches: \
         move aside whichever exist of that file and {marker}"
    )
}
