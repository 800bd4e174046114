//! What a thread actor does after every message: whatever time has made due, and then planning its next ring.

use jiff::Timestamp;
use tokio::sync::oneshot;
use wakeful_protocol::ThreadAction;
use wakeful_rules::thread::{Activity, Chore};

use super::{Idle, Message, Thread};

impl Thread {
    pub(super) async fn carry_on(&mut self) {
        let env = self.peers.env.clone();
        let now = env.now();
        match self.upkeep.advance(&self.state, self.reach(), &env.timing, now) {
            Some(Chore::Stop) => self.act(ThreadAction::Stop, oneshot::channel().0, now).await,
            Some(Chore::Abandon(reason)) => self.abandon(&reason, now).await,
            None => {}
        }
        self.end_runs().await;
        if self.upkeep.must_write(self.prune_at(), now) {
            _ = self.catch_up().await;
        }
        self.deliver().await;
        self.announce(now);
        self.peers
            .commands
            .environments
            .retain(&self.state.id, |watch| self.children.contains_key(watch));
        self.plan(now);
    }

    async fn abandon(&mut self, reason: &str, now: Timestamp) {
        let mut next = self.state.clone();
        next.abandon(reason, now);
        self.restart_delivery().await;
        _ = self.apply_then_commit(next).await;
    }

    fn prune_at(&self) -> Option<Timestamp> {
        self.state
            .prune_at(&self.finished, &self.peers.env.timing, &self.peers.env.limits)
    }

    /// Tells those who follow changes if the next wake has moved.
    fn announce(&mut self, now: Timestamp) {
        let progress = self.state.has_news().then(|| self.delivery_progress(now));
        if progress != self.announced {
            self.announced = progress;
            self.peers.changes.changed(&self.state.id);
        }
    }

    fn plan(&mut self, now: Timestamp) {
        let activity = Activity {
            is_live: !self.children.is_empty() || self.state.has_news(),
            is_engaged: self.consumer.is_some() || self.calls.has_side_calls(),
            delivery_due: self.delivery.due(now),
        };
        if let Some(consumer) = self.consumer.as_ref().filter(|_| !self.delivery.is_offering()) {
            consumer.set_drained(!activity.is_live);
        }
        let prune_at = self.prune_at();
        let plan = self
            .upkeep
            .plan(&self.state, activity, prune_at, &self.peers.env.timing, now);
        self.alarm.send_at(plan.ring_at, &self.myself, Message::Ring);
        if plan.is_idle {
            (self.on_idle)(Idle {
                thread: self.state.id.clone(),
                actor: self.myself.get_id(),
                handled: self.handled,
                is_stored: !self.writer.is_absent(),
                prune_at,
            });
        }
    }
}
