//! What a restart took from the environments of a thread's commands.

use jiff::Timestamp;
use wakeful_protocol::WatchId;

use super::ThreadState;
use crate::{
    kind::Findings,
    source::{Digest, SourceState},
    watch::{Progress, Step},
};

impl ThreadState {
    /// Records the variables that each command now lacks, for its listing and its wakes.
    pub fn note_missing_variables(&mut self, missing: impl Fn(&WatchId, &Digest) -> Vec<String>, now: Timestamp) {
        let commands = self.pending().filter(|(_, watch)| watch.needs_full_access());
        for id in commands.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            let Some(before) = self.progress(&id) else { continue };
            let mut progress = Progress::clone(before);
            if let SourceState::Command(_, inherited) = progress.watch.source_state()
                && let Some(digest) = &inherited.digest
            {
                inherited.missing_variables = missing(&id, digest);
            }
            if progress != **before {
                self.apply(
                    &id,
                    Step {
                        progress,
                        findings: Findings::default(),
                    },
                    now,
                );
            }
        }
    }
}
