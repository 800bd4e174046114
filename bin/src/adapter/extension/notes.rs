//! [`Notes`]: what a session's bridge, tools and shells tell each other without a node, which may be down.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use wakeful_protocol::{Access, Error, ThreadId};

use crate::home::Home;

/// Holds the session's access. Each of its bridges keeps a shared lock on it.
const OPEN: &str = "open";
const USED: &str = "used";
const STOP: &str = "stop";
/// A younger file may be about to be locked.
const STALE_AFTER: Duration = Duration::from_secs(60);

/// One session's small files, in the host's folder in the home.
#[derive(Clone)]
pub(super) struct Notes {
    folder: PathBuf,
    /// The session's id, fit for a file name.
    stem: String,
}

impl Notes {
    pub(super) fn of(home: &Home, host: &str, session: &ThreadId) -> Self {
        Self {
            folder: home.path().join(host),
            stem: url::form_urlencoded::byte_serialize(session.as_str().as_bytes()).collect(),
        }
    }

    /// The session has a bridge for as long as the file is held.
    pub(super) fn open(&self) -> Result<File, Error> {
        let open = || {
            fs::create_dir_all(&self.folder)?;
            let file = File::create(self.path(OPEN))?;
            file.lock_shared()?;
            Ok(file)
        };
        open().map_err(|cause| self.unwritable(OPEN, &cause))
    }

    /// Removes the files that every session's ended bridges held. A host may kill a bridge, so none removes its own.
    pub(super) fn sweep(&self) {
        let is_old = |path: &Path| Some(fs::metadata(path).ok()?.modified().ok()?.elapsed().ok()? > STALE_AFTER);
        for path in open_files(&self.folder) {
            if is_old(&path) == Some(true) && !is_locked(&path) {
                fs::remove_file(path).ok();
            }
        }
    }

    pub(super) fn has_bridge(&self) -> bool {
        is_locked(&self.path(OPEN))
    }

    pub(super) fn access(&self) -> Access {
        let word = fs::read_to_string(self.path(OPEN)).unwrap_or_default();
        word.parse().unwrap_or(Access::Restricted)
    }

    pub(super) fn set_access(&self, access: Access) -> Result<(), Error> {
        // In the middle of a write it reads as restricted, which would end the session's commands.
        if self.access() == access {
            return Ok(());
        }
        self.write(OPEN, access.as_str())
    }

    /// Whether the session has used wakeful. Most never do, and no node hears of them.
    pub(super) fn is_used(&self) -> bool {
        self.path(USED).exists()
    }

    pub(super) fn set_used(&self) -> Result<(), Error> {
        if self.is_used() { Ok(()) } else { self.write(USED, "") }
    }

    /// Whether the user has interrupted a turn, and the node has not heard of it.
    pub(super) fn owes_stop(&self) -> bool {
        self.path(STOP).exists()
    }

    pub(super) fn set_owes_stop(&self) -> Result<(), Error> {
        self.write(STOP, "")
    }

    pub(super) fn clear_owes_stop(&self) {
        fs::remove_file(self.path(STOP)).ok();
    }

    fn path(&self, kind: &str) -> PathBuf {
        self.folder.join(format!("{}.{kind}", self.stem))
    }

    fn write(&self, kind: &str, text: &str) -> Result<(), Error> {
        fs::write(self.path(kind), text).map_err(|cause| self.unwritable(kind, &cause))
    }

    fn unwritable(&self, kind: &str, cause: &io::Error) -> Error {
        Error::unavailable(format!("cannot write {}: {cause}", self.path(kind).display()))
    }
}

/// How many of a host's sessions have a bridge.
pub(super) fn count_bridges(home: &Home, host: &str) -> usize {
    open_files(&home.path().join(host))
        .filter(|path| is_locked(path))
        .count()
}

fn open_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|kind| kind == OPEN))
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
}
