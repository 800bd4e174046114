//! Carries out the courier's moves. Every call to a host is an owned task, so a Stop never waits behind one.

use std::{
    collections::BTreeSet,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use jiff::Timestamp;
use wakeful_protocol::{
    Access, Answer, Delivery, Error, Hold, Recall, Started, ThreadUpdate, Turn, Wake, WakeId, duration, text,
};

use super::{
    Message, Reply, State,
    courier::{Move, Situation},
    ledger::Ledger,
};
use crate::{
    Host,
    context::Context,
    host::DeadEnd,
    subscription::Consumer,
    task::{Task, unless_it_panics},
    time::{self, SECOND},
    watch::{self, Draft},
};

const MAX_ERROR_CHARS: usize = 300;

/// A call to the host that is under way.
pub(super) struct Call {
    serial: u64,
    /// Whether the host has reported the turn since it began, which outranks what the call says.
    pub(super) overtaken: bool,
    task: Task,
}

/// What a host said.
pub(crate) enum Heard {
    State(Option<ThreadUpdate>),
    Answer(Answer),
    /// The thread's access, which a start asked for when it `was` too little. It belongs to no [`Call`].
    Access {
        was: Option<Access>,
        is: Access,
    },
}

/// Calls a host, which may be slow or may panic.
async fn patiently<T>(limit: Duration, call: impl Future<Output = T>) -> Option<T> {
    tokio::time::timeout(limit, unless_it_panics(call)).await.ok().flatten()
}

pub(super) fn routed(cx: &Context, ledger: &Ledger) -> Option<Arc<dyn Host>> {
    cx.host_on(ledger.header.route.as_deref()).unwrap_or_else(|error| Some(Arc::new(DeadEnd(error))))
}

impl State {
    fn host(&self) -> Option<Arc<dyn Host>> {
        self.consumer.clone().map(|consumer| consumer as Arc<dyn Host>).or_else(|| self.routed.clone())
    }

    fn hold(&self, now: Timestamp) -> Option<Hold> {
        let by_turn = self.ledger.hold(self.consumer.as_ref().and_then(|consumer| consumer.mode), now);
        // A write in doubt may have thawed the frozen wake on disk, and a crash would then tell it under a second id.
        let in_doubt = self.upkeep.is_behind() && !self.journal.holds(&self.ledger);
        by_turn.or(self.host().is_none().then_some(Hold::NoConsumer)).or(in_doubt.then_some(Hold::StoreFailing))
    }

    pub(super) fn delivery(&self, now: Timestamp) -> Delivery {
        self.courier.delivery(self.hold(now))
    }

    /// Makes every move that can be made now.
    pub(super) async fn deliver(&mut self) {
        self.courier.forget(|watch| !self.children.contains_key(watch));
        loop {
            let now = self.cx.now();
            let situation = Situation {
                has_news: !self.ledger.outbox.is_empty(),
                frozen: self.ledger.outbox.frozen.is_some(),
                hold: self.hold(now),
                can_ask: self.consumer.is_none() && self.host().is_some(),
                paused: self.set_pauses(now),
            };
            match self.courier.next(&situation, &self.cx.timing, now) {
                None => return,
                Some(Move::Refresh) => self.refresh(now),
                Some(Move::Ask) => self.ask(),
                Some(Move::Freeze) => self.freeze(now).await,
                Some(Move::Offer) => self.offer(),
            }
        }
    }

    fn refresh(&mut self, now: Timestamp) {
        let can_read = |id: &&_| self.children.get(*id).is_some_and(|child| !child.lease.is_backing_off());
        let watches: BTreeSet<_> = self.ledger.perishable().filter(can_read).cloned().collect();
        for child in watches.iter().filter_map(|id| self.children.get(id)) {
            _ = child.actor.cast(watch::Message::Refresh);
        }
        self.courier.refreshing(watches, &self.cx.timing, now);
    }

    async fn freeze(&mut self, now: Timestamp) {
        let mut next = self.ledger.clone();
        let id = crate::ids::wake_id(&next.id, now, self.cx.random());
        next.freeze(&id, &self.cx.wording, &self.cx.limits, now);
        if self.commit(next).await.is_err() {
            let wait = self.cx.backoff(self.courier.fail());
            self.courier.retry_after(wait, Delivery::Held { why: Hold::StoreFailing }, now);
        }
    }

    fn ask(&mut self) {
        let (thread, limit) = (self.ledger.id.clone(), self.cx.timing.delivery_timeout);
        self.call(|host| async move {
            Heard::State(patiently(limit, async { host.thread_state(&thread).await }).await.flatten())
        });
    }

    fn offer(&mut self) {
        let (Some(wake), limit) = (self.ledger.outbox.frozen.clone(), self.cx.timing.delivery_timeout) else { return };
        self.call(|host| async move {
            let silent = || Answer::Retry(format!("the host did not answer within {}", duration::format(limit)));
            Heard::Answer(patiently(limit, async { host.deliver(&wake).await }).await.unwrap_or_else(silent))
        });
    }

    fn call<F: Future<Output = Heard> + Send + 'static>(&mut self, call: impl FnOnce(Arc<dyn Host>) -> F) {
        let Some(call) = self.host().map(call) else { return };
        self.calls += 1;
        let (myself, serial) = (self.myself.clone(), self.calls);
        let task = Task::spawn(async move { _ = myself.cast(Message::Heard(serial, Box::new(call.await))) });
        self.call = Some(Call { serial, overtaken: false, task });
    }

    pub(super) async fn hear(&mut self, serial: u64, heard: Heard, now: Timestamp) {
        match (heard, self.call.as_ref().filter(|call| call.serial == serial)) {
            // A report that came meanwhile outranks it.
            (Heard::Access { was, is }, _) if was == self.ledger.header.access => {
                _ = self.update(&is.into(), now).await
            }
            (Heard::Access { .. }, _) | (_, None) => {}
            (Heard::Answer(answer), _) => _ = self.take_answer(answer, now).await,
            (Heard::State(update), Some(call)) => {
                let update = update.filter(|_| !call.overtaken);
                self.call = None;
                self.courier.answered();
                if let Some(update) = update {
                    _ = self.update(&update, now).await;
                }
            }
        }
    }

    /// Takes an answer that came through the runtime. Gives `None` if the wake is not this thread's.
    pub(super) async fn answer(&mut self, wake: &WakeId, answer: Answer, now: Timestamp) -> Result<Option<()>, Error> {
        if self.ledger.outbox.frozen.as_ref().is_some_and(|frozen| frozen.id == *wake) {
            return self.take_answer(answer, now).await.map(Some);
        }
        if !self.ledger.has_told(wake) {
            return Ok(None);
        }
        // The first acceptance may not have reached the store.
        self.catch_up().await.map(Some)
    }

    async fn take_answer(&mut self, answer: Answer, now: Timestamp) -> Result<(), Error> {
        let (first_offer, overtaken) =
            (self.courier.is_first_offer(), self.call.as_ref().is_some_and(|call| call.overtaken));
        self.hang_up().await;
        tracing::debug!(
            wake = self.ledger.outbox.frozen.as_ref().map(|wake| wake.id.as_str()),
            ?answer,
            "the host answered"
        );
        let (mut next, timing) = (self.ledger.clone(), &self.cx.timing);
        match answer {
            Answer::Accepted | Answer::TurnStarted => {
                let waited = next.outbox.waiting_since().map(|since| time::between(since, now)).unwrap_or_default();
                self.cx.counts.wake_wait_millis.fetch_add(waited.as_millis() as u64, Relaxed);
                next.accept(now);
                if answer == Answer::TurnStarted && !overtaken {
                    next.update(&Turn::Running.into(), timing, now);
                }
                self.cx.counts.wakes.fetch_add(1, Relaxed);
                self.courier.reset();
                self.insist(next).await
            }
            Answer::Gone => {
                next.abandon("its host says that the thread is gone", now);
                self.courier.reset();
                self.insist(next).await
            }
            Answer::Busy => {
                self.courier.retry_after(timing.ask_again, Delivery::Held { why: Hold::HostBusy }, now);
                // After an earlier offer the host may have the wake, so its id has to stand.
                if first_offer {
                    next.thaw();
                }
                self.commit(next).await
            }
            failed => {
                let error = if let Answer::Retry(cause) = failed {
                    Some(text::one_line(&cause, MAX_ERROR_CHARS))
                } else {
                    None
                };
                let wait = time::backoff(SECOND, timing.max_backoff, self.courier.fail(), self.cx.random());
                self.courier.retry_after(wait, Delivery::Offered { error }, now);
                Ok(())
            }
        }
    }

    /// Ends the call that is under way, and returns once it can do nothing more.
    async fn hang_up(&mut self) {
        if let Some(call) = self.call.take() {
            call.task.end().await;
        }
        self.consumer.iter().for_each(|consumer| consumer.settle(false));
    }

    /// Forgets the wake in flight, or the consumer that it was going to.
    pub(super) async fn start_over(&mut self) {
        self.hang_up().await;
        self.courier.reset();
    }

    /// Asks the host to take back a wake that has been discarded, and then says how that went.
    pub(super) fn recall(&mut self, wake: Arc<Wake>, then: impl FnOnce(Recall) + Send + 'static) {
        let (host, limit) = (self.host(), self.cx.timing.delivery_timeout);
        self.errand(async move {
            let withdrawn = patiently(limit, async { Some(host?.withdraw(&wake).await) }).await.flatten();
            then(Recall::new(wake.id.clone(), withdrawn == Some(true)));
        });
    }

    /// Starts a watch once the host has said that it could deliver its wake, and has been asked for any access that it lacks.
    pub(super) fn vet(&mut self, mut draft: Draft, reply: Reply<Started>, now: Timestamp) {
        let permitted = self.ledger.permits(&draft).is_ok();
        let was = if permitted { None } else { self.ledger.header.access };
        let lacks_only_access = || {
            let mut widened = self.ledger.clone();
            widened.update(&Access::Full.into(), &self.cx.timing, now);
            widened.permits(&draft).is_ok()
        };
        let Some(host) = self.routed.clone().filter(|_| self.consumer.is_none() && (permitted || lacks_only_access()))
        else {
            return self.start(draft, reply, now);
        };
        // So that a Stop which comes meanwhile refuses it.
        draft.request.generation.get_or_insert(self.ledger.header.generation);
        let (thread, limit, myself) = (self.ledger.id.clone(), self.cx.timing.delivery_timeout, self.myself.clone());
        self.errand(async move {
            if !permitted {
                let state = patiently(limit, async { host.thread_state(&thread).await }).await.flatten();
                if let Some(is) = state.and_then(|state| state.access) {
                    _ = myself.cast(Message::Heard(0, Box::new(Heard::Access { was, is })));
                }
            }
            let silent =
                || Err(Error::unavailable("the thread's host did not answer, so it may not be woken; try again"));
            match patiently(limit, async { host.can_wake(&thread).await }).await.unwrap_or_else(silent) {
                Ok(()) => _ = myself.cast(Message::Vetted(Box::new((draft, reply)))),
                Err(reason) => _ = reply.send(Err(reason)),
            }
        });
    }

    fn errand(&mut self, work: impl Future<Output = ()> + Send + 'static) {
        let myself = self.myself.clone();
        self.errands.push(Task::spawn(async move {
            work.await;
            _ = myself.cast(Message::Returned(tokio::task::id()));
        }));
    }

    pub(super) async fn attach(&mut self, consumer: Consumer) {
        if self.consumer.as_ref().is_some_and(|newer| newer.serial > consumer.serial) {
            return consumer.replace();
        }
        self.start_over().await;
        if let Some(older) = self.consumer.replace(Arc::new(consumer)) {
            older.replace();
        }
    }
}
