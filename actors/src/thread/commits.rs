//! The two ways in which a thread's state changes.

use wakeful_protocol::Error;
use wakeful_rules::thread::ThreadState;

use super::Thread;

impl Thread {
    /// Makes `next` the state if, and only if, it is stored.
    pub(super) async fn commit(&mut self, next: ThreadState) -> Result<(), Error> {
        let env = self.peers.env.clone();
        if let Err(error) = self.writer.write(&next, &env).await {
            self.upkeep.write_failed(&env.timing, env.random(), env.now());
            return Err(error.into());
        }
        env.reached("thread, after a commit");
        self.stored_generation = next.generation();
        self.adopt(next);
        env.reached("thread, before it acts on a commit");
        self.upkeep.write_succeeded(env.now());
        Ok(())
    }

    /// Makes `next` the state at once, for what has happened whether or not the store can say so. The write is retried
    /// until it succeeds.
    pub(super) async fn apply_then_commit(&mut self, next: ThreadState) -> Result<(), Error> {
        self.adopt(next);
        self.catch_up().await
    }

    /// Stores the state as it is, and prunes it in the same write.
    pub(super) async fn catch_up(&mut self) -> Result<(), Error> {
        let env = &self.peers.env;
        let mut next = self.state.clone();
        next.prune(&self.finished, &env.timing, &env.limits, env.now());
        self.remove_runs_pruned_in(&next).await;
        self.commit(next).await
    }

    /// Brings the watch actors into line with a new state.
    fn adopt(&mut self, next: ThreadState) {
        if next.route() != self.state.route() || next.is_private() != self.state.is_private() {
            self.routed = self.peers.routes.host_of(&next);
        }
        if next != self.state {
            self.peers.changes.changed(&next.id);
        }
        self.finished.follow(&self.state, &next);
        self.state = next;
        self.note_ended_runs();
        self.dismiss_ended();
        self.set_pauses(self.peers.env.now());
    }
}
