//! What lets an open page outlast a restart of the node: the port, and a hash of each browser's token.

use std::{fs, io, path::Path};

use jiff::SignedDuration;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use wakeful_protocol::Timestamp;

const MAX_LOGINS: usize = 32;
const LOGIN_LASTS: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Saved {
    pub(super) port: u16,
    /// The newest first.
    logins: Vec<Login>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Login {
    hash: String,
    expires: Timestamp,
}

impl Saved {
    /// `None` if the dashboard has never been opened. A damaged file costs only a new link.
    pub(super) fn load(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    pub(super) fn at(port: u16) -> Self {
        Self {
            port,
            logins: Vec::new(),
        }
    }

    /// A failure is only logged, since the page works without this until the next restart.
    pub(super) fn store(&self, path: &Path) {
        if let Err(cause) = self.write(path) {
            tracing::warn!(%cause, "the dashboard's address and logins could not be saved");
        }
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        serde_json::to_writer(&draft, self)?;
        draft.persist(path)?;
        Ok(())
    }

    pub(super) fn add(&mut self, token: &str, now: Timestamp) {
        let login = Login {
            hash: hash(token),
            expires: now + LOGIN_LASTS,
        };
        self.logins.insert(0, login);
        self.logins.truncate(MAX_LOGINS);
    }

    pub(super) fn admits(&self, token: &str, now: Timestamp) -> bool {
        let given = hash(token);
        self.logins
            .iter()
            .any(|login| login.hash == given && now < login.expires)
    }
}

fn hash(token: &str) -> String {
    hex::encode(digest(&SHA256, token.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_lasts_until_it_expires_or_many_newer_ones_come() {
        let now = Timestamp::UNIX_EPOCH;
        let mut saved = Saved::at(1);
        saved.add("first", now);
        assert!(saved.admits("first", now) && !saved.admits("first", now + LOGIN_LASTS));
        assert!(!saved.admits(&hash("first"), now));
        for number in 0..MAX_LOGINS {
            saved.add(&number.to_string(), now);
        }
        assert!(saved.admits("0", now) && !saved.admits("first", now));
    }
}
