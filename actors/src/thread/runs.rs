//! Ends the long commands of a thread's watches, and removes their output.
//!
//! A command outlives every actor, so nothing here happens in a `Drop`. It follows from the state, and so is done again
//! after a crash.

use futures::future::join_all;
use wakeful_rules::thread::ThreadState;

use super::Thread;

impl Thread {
    /// Notes the `run` watches that the state has ended, before their actors are dismissed.
    pub(super) fn note_ended_runs(&mut self) {
        let runs = self.children.iter().filter(|(_, child)| child.is_run);
        let ended = runs.filter(|(id, _)| self.state.record(id).is_some() && !self.state.is_pending(id));
        self.ended_runs.extend(ended.map(|(id, _)| id.clone()));
    }

    /// Returns once nothing is running for a watch that has ended.
    pub(super) async fn end_runs(&mut self) {
        let ended = std::mem::take(&mut self.ended_runs);
        join_all(ended.iter().map(|run| self.peers.runs.end(&self.state.id, run))).await;
    }

    /// The same, for quick commands too.
    pub(super) async fn end_commands(&mut self) {
        // The runner waits on nothing but its own kills.
        let swept = self.peers.commands.sweep();
        self.end_runs().await;
        _ = swept.await;
    }

    /// This comes before the commit, so that a crash leaves no output that nothing knows of.
    pub(super) async fn remove_runs_pruned_in(&mut self, next: &ThreadState) {
        for run in self.state.runs_pruned_in(next) {
            self.peers.runs.machine.remove(&run).await;
        }
    }
}
