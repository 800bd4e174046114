//! [`Notes`]: what is known of a session without asking a node, which may not exist yet or know nothing of it.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use wakeful_protocol::{Access, Error, ThreadId};

use super::NAME;
use crate::home::Home;

/// After its last write. A live session renews its notes at every prompt.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
const ACCESS: &str = "access";
const USED: &str = "used";

/// One session's small files in the home.
pub(super) struct Notes {
    home: Home,
    /// The session's id, fit for a file name.
    stem: String,
}

impl Notes {
    pub(super) fn of(session: &ThreadId) -> Result<Self, Error> {
        let stem = url::form_urlencoded::byte_serialize(session.as_str().as_bytes()).collect();
        Ok(Self {
            home: Home::locate()?,
            stem,
        })
    }

    /// The access that a hook last saw.
    pub(super) fn access(&self) -> Option<Access> {
        fs::read_to_string(self.path(ACCESS))
            .ok()
            .map(|word| word.parse().unwrap_or(Access::Restricted))
    }

    pub(super) fn set_access(&self, access: Access) -> Result<(), Error> {
        self.write(ACCESS, access.as_str())
    }

    /// Whether the session has used wakeful, and so should hear of a node that is out of reach.
    pub(super) fn is_used(&self) -> bool {
        self.path(USED).exists()
    }

    pub(super) fn set_used(&self) {
        // Without it only a complaint is lost.
        self.write(USED, "").ok();
    }

    /// Removes every session's old notes.
    pub(super) fn sweep(&self) {
        let is_old = |path: &Path| Some(fs::metadata(path).ok()?.modified().ok()?.elapsed().ok()? > KEPT_FOR);
        let Ok(entries) = fs::read_dir(self.folder()) else {
            return;
        };
        for entry in entries.flatten() {
            let path = entry.path();
            if is_old(&path) == Some(true) {
                fs::remove_file(path).ok();
            }
        }
    }

    fn folder(&self) -> PathBuf {
        self.home.path().join(NAME)
    }

    fn path(&self, kind: &str) -> PathBuf {
        self.folder().join(format!("{}.{kind}", self.stem))
    }

    fn write(&self, kind: &str, text: &str) -> Result<(), Error> {
        self.home.prepare()?;
        let write = || -> io::Result<()> {
            fs::create_dir_all(self.folder())?;
            let mut draft = tempfile::NamedTempFile::new_in(self.folder())?;
            draft.write_all(text.as_bytes())?;
            draft.persist(self.path(kind))?;
            Ok(())
        };
        write().map_err(|cause| Error::unavailable(format!("cannot write {}: {cause}", self.path(kind).display())))
    }
}
