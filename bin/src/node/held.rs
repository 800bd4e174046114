//! A [`HeldFile`]: one that the node has open, and that someone may remove from under it.

use std::{
    fs::{self, Metadata},
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    time::Duration,
};

use tokio::time::sleep;
use wakeful_protocol::Error;

/// Well within the time that a command waits for a socket to come back.
const CHECK_EVERY: Duration = Duration::from_millis(500);

pub(super) struct HeldFile {
    path: PathBuf,
    /// Its device and inode, which no other file is given while this one is open. `None` if it was gone already.
    identity: Option<(u64, u64)>,
}

impl HeldFile {
    /// The file that is at `path` now.
    pub(super) fn at(path: PathBuf) -> Self {
        Self {
            identity: fs::metadata(&path).ok().as_ref().map(identity),
            path,
        }
    }

    /// Whether its path now leads to nothing, or to another file. A disk that fails to say proves neither.
    pub(super) fn is_removed(&self) -> bool {
        match fs::metadata(&self.path) {
            Ok(found) => Some(identity(&found)) != self.identity,
            Err(cause) => matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
        }
    }

    /// Waits until it is removed. It pauses before its first check, so a loop around it cannot spin.
    pub(super) async fn removed(&self) {
        loop {
            sleep(CHECK_EVERY).await;
            if self.is_removed() {
                return;
            }
        }
    }

    /// Its removal, as the reason for which the node stops.
    pub(super) fn loss(&self) -> Error {
        Error::unavailable(format!(
            "{} was removed or replaced, so the node has stopped",
            self.path.display()
        ))
    }
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}
