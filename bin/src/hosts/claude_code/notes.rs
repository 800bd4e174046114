//! [`Notes`]: what is known of a session without asking a node, which may not exist yet or know nothing of it.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use wakeful_protocol::{Access, Error, Generation, ThreadId};

use super::{NAME, process};
use crate::home::Home;

/// After its last write. A live session renews its notes at every prompt.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
const ACCESS: &str = "access";
const USED: &str = "used";
const HOOKED: &str = "hooked";
const PROMPTED: &str = "prompted";
const STREAK: &str = "streak";
const UNSEEN: &str = "unseen";
const TELLING: &str = "telling";

/// One session's small files in the home.
pub(super) struct Notes {
    home: Home,
    /// The session's id, fit for a file name.
    stem: String,
}

/// A wake that a waiter has told, and no turn has yet shown. A process that is ending drops it.
#[derive(Serialize, Deserialize)]
struct Unseen {
    process: String,
    generation: Generation,
    text: String,
}

fn own_id() -> String {
    process::id().map(|id| id.to_string()).unwrap_or_default()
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

    /// Whether a hook has run in this session and this process. Settings prove nothing, since a project can override them.
    pub(super) fn is_hooked(&self) -> bool {
        let Ok(noted) = fs::read_to_string(self.path(HOOKED)) else {
            return false;
        };
        let ids = noted.parse::<u32>().ok().zip(process::id());
        ids.is_none_or(|(noted, own)| noted == own)
    }

    pub(super) fn set_hooked(&self) -> Result<(), Error> {
        self.write(HOOKED, &own_id())
    }

    /// Whether a turn has begun in this process, and not ended.
    pub(super) fn is_prompted(&self) -> bool {
        fs::read_to_string(self.path(PROMPTED)).is_ok_and(|noted| noted == own_id())
    }

    pub(super) fn set_prompted(&self, is_prompted: bool) {
        // Without it a wake may only come early.
        self.write(PROMPTED, &if is_prompted { own_id() } else { "no".into() })
            .ok();
    }

    /// How many wakes in a row Claude Code may have counted.
    pub(super) fn streak(&self) -> u32 {
        let noted = fs::read_to_string(self.path(STREAK)).ok();
        noted.and_then(|count| count.parse().ok()).unwrap_or(0)
    }

    pub(super) fn set_streak(&self, count: u32) {
        // A wake must not fail for it.
        self.write(STREAK, &count.to_string()).ok();
    }

    pub(super) fn set_unseen(&self, text: &str, generation: Generation) -> Result<(), Error> {
        let unseen = Unseen {
            process: own_id(),
            generation,
            text: text.into(),
        };
        self.write(UNSEEN, &serde_json::json!(unseen).to_string())
    }

    /// A turn in the process that was told a wake has shown it.
    pub(super) fn confirm_seen(&self) {
        if self.unseen().is_some_and(|unseen| unseen.process == own_id()) {
            self.forget_unseen();
        }
    }

    pub(super) fn forget_unseen(&self) {
        fs::remove_file(self.path(UNSEEN)).ok();
    }

    /// The wake that an earlier process dropped, unless the thread has been stopped since.
    pub(super) fn dropped(&self, generation: Generation) -> Option<String> {
        let unseen = self.unseen()?;
        (unseen.process != own_id() && unseen.generation == generation).then_some(unseen.text)
    }

    fn unseen(&self) -> Option<Unseen> {
        serde_json::from_slice(&fs::read(self.path(UNSEEN)).ok()?).ok()
    }

    /// The file that a hook locks from before it tells a wake until that is accepted.
    pub(super) fn telling(&self) -> Result<File, Error> {
        let path = self.path(TELLING);
        let file = fs::create_dir_all(self.folder()).and_then(|()| File::create(&path));
        file.map_err(|cause| Error::unavailable(format!("cannot write {}: {cause}", path.display())))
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
