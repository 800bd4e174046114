//! Changes a pending watch in place. Its watermark stays.

use std::sync::Arc;

use jiff::Timestamp;
use wakeful_protocol::{Deadline, Error, ErrorCode, WatchOptions};

use super::{Life, Progress, WatchRecord, options};
use crate::settings::Timing;

impl WatchRecord {
    pub(crate) fn edited(&self, asked: &WatchOptions, timing: &Timing, now: Timestamp) -> Result<Self, Error> {
        let mut progress = match &self.life {
            Life::Pending(progress) => Progress::clone(progress),
            Life::Ended(ending) => {
                let message = format!("the watch has ended ({}); start a new one", ending.reason);
                return Err(Error::new(ErrorCode::AlreadyEnded, message));
            }
        };
        if *asked == WatchOptions::default() {
            return Err(Error::invalid("there is nothing to change; name an option"));
        }
        options::check_all_taken(&progress.watch, asked)?;
        let (every, lifetime) = options::pace(&progress.watch, asked.every, asked.deadline, timing)?;

        let mut record = self.clone();
        if asked.note.is_some() {
            record.note = options::note(asked.note.as_deref())?;
        }
        if asked.every.is_some() {
            record.terms.every = every;
        }
        if asked.deadline != Deadline::Default {
            record.terms.deadline = lifetime.map(|wait| now + wait);
        }
        record.linger = options::linger(&progress.watch, asked.linger)?.or(self.linger);
        progress.watch.edit(asked)?;
        if self.progress().is_some_and(|before| **before != progress) {
            record.life = Life::Pending(Arc::new(progress));
        }
        Ok(record)
    }

    /// Whether an actor that runs `other` runs this too.
    pub fn runs_like(&self, other: &Self) -> bool {
        self.terms == other.terms && self.life == other.life
    }
}
