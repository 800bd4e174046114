//! The files of one long command. They are all that is known of it, so any node can take it over.
//!
//! | file | holds |
//! |---|---|
//! | `runner`, `copier` | what those two shells complain of. Each is locked for as long as its shell lives |
//! | `ids` | the runner's process id, the copier's, and their session's |
//! | `tokens` | the hashes of its forge tokens, by which any node hides them in its output |
//! | `status` | the command's status, as a shell gives it |
//! | `0`, and other numbers | parts of its output, while it runs |
//! | `output.log`, `length` | its output, and how long that was, once it has ended |

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use rustix::process::Pid;
use wakeful_rules::{commands::Mask, source::RunState};

pub(super) const RUNNER: &str = "runner";
pub(super) const COPIER: &str = "copier";
pub(super) const IDS: &str = "ids";
pub(super) const TOKENS: &str = "tokens";
pub(super) const STATUS: &str = "status";
/// A shell gives this much more than the signal that killed a command.
const SIGNALLED: i32 = 128;

#[derive(Clone)]
pub(super) struct RunFolder(PathBuf);

pub(super) struct Ids {
    pub(super) runner: Pid,
    pub(super) copier: Pid,
    pub(super) session: i32,
}

impl RunFolder {
    pub(super) fn new(path: PathBuf) -> Self {
        Self(path)
    }

    /// Fails if it is there already.
    pub(super) fn create(&self) -> io::Result<()> {
        let parent = self.0.parent().ok_or(io::ErrorKind::NotFound)?;
        DirBuilder::new().recursive(true).mode(0o700).create(parent)?;
        DirBuilder::new().mode(0o700).create(&self.0)
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// What its processes have in their environment.
    pub(super) fn mark(&self) -> String {
        format!("run-{}", self.0.file_name().unwrap_or_default().display())
    }

    /// Makes an empty file, for its owner alone.
    pub(super) fn create_file(&self, name: &str) -> io::Result<File> {
        let mut options = File::options();
        options.create(true).write(true).truncate(true).mode(0o600);
        options.open(self.file(name))
    }

    /// Whether the shell that has this file lives. Unlike an id, a lock is not reused, and no reboot keeps it.
    pub(super) fn is_alive(&self, shell: &str) -> io::Result<bool> {
        let Some(file) = unless_absent(File::open(self.file(shell)))? else {
            return Ok(false);
        };
        match file.try_lock_shared() {
            Ok(()) => Ok(false),
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }

    pub(super) fn ids(&self) -> io::Result<Option<Ids>> {
        let text = unless_absent(fs::read_to_string(self.file(IDS)))?.unwrap_or_default();
        let mut numbers = text.split_whitespace().map(|number| number.parse().ok());
        let mut read = || {
            Some(Ids {
                runner: Pid::from_raw(numbers.next()??)?,
                copier: Pid::from_raw(numbers.next()??)?,
                session: numbers.next()??,
            })
        };
        Ok(read())
    }

    /// The node's mask, and this command's own tokens.
    pub(super) fn mask(&self, known: &Mask) -> io::Result<Mask> {
        let mut mask = known.clone();
        mask.add_hashes(&unless_absent(fs::read_to_string(self.file(TOKENS)))?.unwrap_or_default());
        Ok(mask)
    }

    pub(super) fn state(&self) -> io::Result<RunState> {
        if self.is_alive(RUNNER)? {
            return Ok(RunState::Running);
        }
        let status = unless_absent(fs::read_to_string(self.file(STATUS)))?;
        let Some(code) = status.and_then(|status| status.trim().parse::<i32>().ok()) else {
            return Ok(RunState::Lost);
        };
        let at = Timestamp::try_from(fs::metadata(self.file(STATUS))?.modified()?).map_err(io::Error::other)?;
        let has_complained = fs::metadata(self.file(RUNNER))?.len() > 0;
        Ok(if code > SIGNALLED && has_complained {
            let signal = code - SIGNALLED;
            RunState::Killed { signal, at }
        } else {
            RunState::Exited { code, at }
        })
    }
}

pub(super) fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
