//! Carries out what the thread's [`DeliveryState`](wakeful_rules::thread::DeliveryState) decides.

use std::{
    collections::BTreeSet,
    future::pending,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use jiff::Timestamp;
use wakeful_protocol::{Answer, Delivery, Error, Recall, Wake, WakeId, duration};
use wakeful_rules::{
    ids,
    thread::{AfterAnswer, DeliveryAction, Reach, Situation},
    watch::PollInput,
};

use super::{
    Thread,
    host_calls::{HostReply, patiently},
};
use crate::host::Host;

impl Thread {
    fn host(&self) -> Option<Arc<dyn Host>> {
        match &self.consumer {
            Some(consumer) => Some(consumer.clone()),
            None => self.routed.clone(),
        }
    }

    pub(super) fn reach(&self) -> Reach {
        match (&self.consumer, &self.routed) {
            (Some(consumer), _) => Reach::Subscriber(consumer.mode),
            (None, Some(_)) => Reach::Host,
            (None, None) => Reach::Nobody,
        }
    }

    fn situation(&self, now: Timestamp) -> Situation {
        let store_differs = self.upkeep.is_behind() && !self.writer.holds(&self.state);
        Situation::of(&self.state, self.reach(), store_differs, now)
    }

    /// How far the next wake has got.
    pub(super) fn delivery_progress(&self, now: Timestamp) -> Delivery {
        self.delivery.progress(self.situation(now).hold)
    }

    /// Takes every step that can be taken now.
    pub(super) async fn deliver(&mut self) {
        self.delivery.stop_awaiting(|watch| !self.children.contains_key(watch));
        loop {
            let now = self.peers.env.now();
            self.set_pauses(now);
            match self.delivery.next(self.situation(now), &self.peers.env.timing, now) {
                None => return,
                Some(DeliveryAction::Refresh) => self.refresh(now),
                Some(DeliveryAction::Ask) => self.ask(),
                Some(DeliveryAction::Freeze) => self.freeze(now).await,
                Some(DeliveryAction::Offer) => self.offer(),
            }
        }
    }

    fn refresh(&mut self, now: Timestamp) {
        let mut asked = BTreeSet::new();
        for id in self.state.perishable() {
            if let Some(child) = self
                .children
                .get(id)
                .filter(|child| !child.control.stats.lock().is_backing_off())
            {
                child.tell(PollInput::Refresh);
                asked.insert(id.clone());
            }
        }
        self.delivery.await_refresh(asked, &self.peers.env.timing, now);
    }

    async fn freeze(&mut self, now: Timestamp) {
        let env = self.peers.env.clone();
        let id = ids::wake_id(&self.state.id, now, env.random());
        let mut next = self.state.clone();
        next.freeze(&id, &self.peers.wording, &env.limits, now);
        if self.commit(next).await.is_err() {
            self.delivery.freeze_failed(&env.timing, env.random(), now);
        }
    }

    fn ask(&mut self) {
        let Some(host) = self.host() else { return };
        let thread = self.state.id.clone();
        let limit = self.peers.env.timing.delivery_timeout;
        self.calls.call(&self.myself, async move {
            HostReply::State(
                patiently(limit, async { host.thread_state(&thread).await })
                    .await
                    .flatten(),
            )
        });
    }

    fn offer(&mut self) {
        let (Some(host), Some(wake)) = (self.host(), self.state.frozen().cloned()) else {
            return;
        };
        let limit = self.peers.env.timing.delivery_timeout;
        let store = self.writer.store();
        self.calls.call(&self.myself, async move {
            let offer = async {
                // Another node may have stopped the thread by now, and this actor is about to end.
                if !store.is_held() {
                    pending::<()>().await;
                }
                host.deliver(&wake).await
            };
            let answer = patiently(limit, offer).await;
            let silence = || Answer::Retry(format!("the host did not answer within {}", duration::format(limit)));
            HostReply::Answer(answer.unwrap_or_else(silence))
        });
    }

    pub(super) async fn take_reply(&mut self, serial: u64, reply: HostReply, now: Timestamp) {
        if !self.calls.is_current(serial) {
            return;
        }
        match reply {
            HostReply::Answer(answer) => _ = self.take_answer(answer, now).await,
            HostReply::State(update) => {
                self.calls.end_current().await;
                if let Some(update) = self.delivery.take_state(update) {
                    _ = self.update(&update, now).await;
                }
            }
        }
    }

    /// Takes an answer that came through the runtime. Gives `None` if the wake is not this thread's.
    pub(super) async fn acknowledge(
        &mut self,
        wake: &WakeId,
        answer: Answer,
        now: Timestamp,
    ) -> Result<Option<()>, Error> {
        if self.state.frozen().is_some_and(|frozen| frozen.id == *wake) {
            return self.take_answer(answer, now).await.map(Some);
        }
        if !self.state.has_told(wake) {
            return Ok(None);
        }
        // The first acceptance may not have reached the store.
        self.catch_up().await.map(Some)
    }

    async fn take_answer(&mut self, answer: Answer, now: Timestamp) -> Result<(), Error> {
        self.end_call().await;
        tracing::debug!(
            wake = self.state.frozen().map(|wake| wake.id.as_str()),
            ?answer,
            "the host answered"
        );
        let env = &self.peers.env;
        match self
            .delivery
            .take_answer(answer, &self.state, &env.timing, || env.random(), now)
        {
            AfterAnswer::Accepted(next, waited) => {
                env.counts.wakes.fetch_add(1, Relaxed);
                env.counts
                    .wake_wait_millis
                    .fetch_add(waited.as_millis() as u64, Relaxed);
                self.apply_then_commit(next).await
            }
            AfterAnswer::Abandoned(next) => self.apply_then_commit(next).await,
            AfterAnswer::Deferred(next) => self.commit(next).await,
            AfterAnswer::Unchanged => Ok(()),
        }
    }

    async fn end_call(&mut self) {
        self.calls.end_current().await;
        if let Some(consumer) = &self.consumer {
            consumer.set_drained(false);
        }
    }

    /// Forgets the wake in flight, or the consumer that it was going to.
    pub(super) async fn restart_delivery(&mut self) {
        self.end_call().await;
        self.delivery.reset();
    }

    /// Asks the host to take back a wake that has been discarded, and then says how that went.
    pub(super) fn recall(&mut self, wake: Arc<Wake>, then: impl FnOnce(Recall) + Send + 'static) {
        let host = self.host();
        let limit = self.peers.env.timing.delivery_timeout;
        self.calls.side_call(&self.myself, async move {
            let withdrawn = match host {
                Some(host) => patiently(limit, async { host.withdraw(&wake).await })
                    .await
                    .unwrap_or(false),
                None => false,
            };
            then(Recall::new(wake.id.clone(), withdrawn));
        });
    }
}
