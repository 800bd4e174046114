//! What a restart took from the environments of a thread's commands.

use jiff::Timestamp;

use super::Ledger;
use crate::{
    kinds::Watch,
    runner::Environments,
    watch::{Folded, Progress, Step},
};

impl Ledger {
    /// Records the variables that each command now lacks, for its listing and its wakes.
    pub(in crate::thread) fn note_missing_variables(&mut self, environments: &Environments, now: Timestamp) {
        let commands = self.pending().filter(|(_, watch)| watch.runs_commands());
        for id in commands.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            let Some(before) = self.watches.get(&id).and_then(|record| record.progress()) else { continue };
            let mut progress = Progress::clone(before);
            if let Watch::Command(watch) = &mut progress.watch
                && let Some(digest) = &watch.digest
            {
                watch.missing_variables = environments.missing(&self.id, &id, digest);
            }
            if progress != **before {
                self.apply(&id, Step { progress, folded: Folded::default() }, now);
            }
        }
    }
}
