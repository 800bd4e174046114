//! The [`Receipt`] of a steered wake, which Codex itself does not show until the model has read it.

use std::{fs, path::PathBuf};

use wakeful_protocol::{Error, ThreadId, Wake};

use crate::adapter::NodeHandle;

/// A file that names the last wake which was steered into a thread, and the turn.
pub(super) struct Receipt(PathBuf);

impl Receipt {
    pub(super) fn of(node: &NodeHandle, thread: &ThreadId) -> Self {
        let name = thread.as_str().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        Self(node.home.path().join("codex").join(name))
    }

    pub(super) fn write(&self, wake: &Wake, turn: &str) -> Result<(), Error> {
        let unwritten = |cause| Error::unavailable(format!("cannot write {}: {cause}", self.0.display()));
        if let Some(folder) = self.0.parent() {
            fs::create_dir_all(folder).map_err(unwritten)?;
        }
        fs::write(&self.0, format!("{} {turn}", wake.id)).map_err(unwritten)
    }

    pub(super) fn turn_of(&self, wake: &Wake) -> Option<String> {
        Some(
            fs::read_to_string(&self.0)
                .ok()?
                .strip_prefix(&format!("{} ", wake.id))?
                .into(),
        )
    }

    pub(super) fn discard(&self) {
        _ = fs::remove_file(&self.0);
    }
}
