//! What a thread actor does after every message: whatever time has made due, and then planning its next ring.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::sync::oneshot;
use wakeful_protocol::{Delivery, ThreadAction, duration};

use super::{Message, State};
use crate::{
    context::Context,
    registry::{self, Idle},
    scheduler::Alarm,
    time::{MINUTE, Wait, is_waiting},
};

/// How long a private thread waits for its subscriber to come, as after a restart, and to come back.
const SUBSCRIBER_COMING: Duration = MINUTE;
const SUBSCRIBER_RETURNING: Duration = Duration::from_secs(3);
/// A thread with more ended watches than this keeps its actor for a while after a write. Otherwise each start would
/// load them all again.
const LONG_HISTORY: usize = 16;
const LINGER: Duration = Duration::from_secs(600);

pub(super) struct Upkeep {
    /// Requests from the registry, which retires the actor only if it has sent no more than this.
    pub(super) handled: u64,
    /// Failed writes in a row, and the wait before the next try. Set while the store may be behind the ledger.
    behind: Option<(u32, Wait)>,
    linger: Option<Wait>,
    orphaned: Option<Wait>,
    last_chance: Option<Wait>,
    /// How far the next wake had got when that was last announced.
    announced: Option<Delivery>,
    alarm: Alarm,
}

impl Upkeep {
    pub(super) fn new(cx: &Arc<Context>, stored: bool) -> Self {
        let behind = (!stored).then(|| (0, Wait::new(cx.now(), Duration::ZERO)));
        Self {
            handled: 0,
            behind,
            linger: None,
            orphaned: None,
            last_chance: None,
            announced: None,
            alarm: Alarm::new(cx),
        }
    }

    pub(super) fn wrote(&mut self, stored: bool, cx: &Context) {
        let failures = self.behind.map_or(1, |(failures, _)| failures + 1);
        self.behind = (!stored).then(|| (failures, Wait::new(cx.now(), cx.backoff(failures))));
        self.linger = Some(Wait::new(cx.now(), LINGER));
    }

    pub(super) fn is_behind(&self) -> bool {
        self.behind.is_some()
    }

    pub(super) fn consumer_left(&mut self, now: Timestamp) {
        self.orphaned = Some(Wait::new(now, SUBSCRIBER_RETURNING));
    }
}

/// Whether `condition` has held for `patience`. `wait` is the memory of that.
fn has_lasted(condition: bool, wait: &mut Option<Wait>, patience: Duration, now: Timestamp) -> bool {
    wait.take_if(|_| !condition);
    condition && wait.get_or_insert(Wait::new(now, patience)).is_over(now)
}

impl State {
    pub(super) async fn carry_on(&mut self) {
        let (cx, now) = (self.cx.clone(), self.cx.now());
        let (timing, limits) = (&cx.timing, &cx.limits);

        let is_orphan = self.ledger.header.private && self.ledger.is_live() && self.consumer.is_none();
        if has_lasted(is_orphan, &mut self.upkeep.orphaned, SUBSCRIBER_COMING, now) {
            self.act(ThreadAction::Stop, oneshot::channel().0, now).await;
        }

        // The time may have passed in the machine's sleep, so the host gets one more chance.
        let hopeless_at = self.ledger.outbox.waiting_since().map(|since| since + timing.undeliverable_after);
        let patience = timing.network_grace.min(timing.undeliverable_after);
        if has_lasted(hopeless_at.is_some_and(|at| at <= now), &mut self.upkeep.last_chance, patience, now) {
            let mut next = self.ledger.clone();
            next.abandon(&format!("no wake was accepted for {}", duration::format(timing.undeliverable_after)), now);
            self.start_over().await;
            _ = self.insist(next).await;
        }

        let prune_at = self.ledger.prune_at(&self.finished, timing, limits);
        let must_write = self.upkeep.behind.is_some() || prune_at.is_some_and(|at| at <= now);
        if must_write && !is_waiting(self.upkeep.behind.map(|(_, wait)| wait), now) {
            _ = self.catch_up().await;
        }

        self.deliver().await;
        let delivery = (!self.ledger.outbox.is_empty()).then(|| self.delivery(now));
        if std::mem::replace(&mut self.upkeep.announced, delivery) != self.upkeep.announced {
            cx.changes.changed(&self.ledger.id);
        }
        cx.environments.retain(&self.ledger.id, |watch| self.children.contains_key(watch));
        self.plan(now);
    }

    fn plan(&mut self, now: Timestamp) {
        let (timing, upkeep) = (&self.cx.timing, &mut self.upkeep);
        let drained = self.children.is_empty() && self.ledger.outbox.is_empty();
        if let Some(consumer) = self.consumer.as_ref().filter(|_| !self.courier.is_offering()) {
            consumer.settle(drained);
        }
        let prune_at =
            self.ledger.prune_at(&self.finished, timing, &self.cx.limits).filter(|_| upkeep.behind.is_none());
        let hopeless_at = self.ledger.outbox.waiting_since().map(|since| since + timing.undeliverable_after);
        let ahead = [hopeless_at, self.ledger.lapses_at()].into_iter().flatten().filter(|at| *at > now);
        let has_long_history = self.ledger.watches.ended().len() > LONG_HISTORY;
        let linger = upkeep.linger.filter(|wait| drained && has_long_history && !wait.is_over(now));
        let waits = [upkeep.behind.map(|(_, wait)| wait), linger, upkeep.orphaned, upkeep.last_chance];
        let due = waits.into_iter().flatten().map(|wait| wait.until).chain(self.courier.due(now));
        upkeep.alarm.send_at(due.chain(ahead).chain(prune_at).min(), &self.myself, Message::Ring);

        let has_work = !drained || self.consumer.is_some() || !self.errands.is_empty() || upkeep.behind.is_some();
        if !has_work && linger.is_none() {
            self.cx.tell_registry(registry::Message::Idle(Box::new(Idle {
                thread: self.ledger.id.clone(),
                actor: self.myself.get_id(),
                handled: upkeep.handled,
                stored: !self.journal.is_absent(),
                due: prune_at,
            })));
        }
    }
}
