//! The [`Marker`]: an empty file beside a store's own, which says that a store was once created there.
//!
//! Without it, a store that has been emptied or deleted would look like one whose creation a crash cut short.

use std::fmt;
use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

pub(crate) struct Marker(PathBuf);

impl Marker {
    pub(crate) fn of(store: &Path) -> Self {
        Self(store.with_added_extension("created"))
    }

    pub(crate) fn exists(&self) -> bool {
        self.0.exists()
    }

    /// Call this only once the store is durable. A failure is no reason to refuse the store: the next opening tries
    /// again.
    pub(crate) fn create(&self) {
        if let Err(cause) = OpenOptions::new().append(true).create(true).mode(0o600).open(&self.0) {
            tracing::warn!(%cause, "could not create {self}, so the loss of the store would go unnoticed");
        }
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}
