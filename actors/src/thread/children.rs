//! A thread's watch actors, and the starts that are waiting on a first look.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use jiff::Timestamp;
use ractor::{ActorId, ActorRef};
use wakeful_forge::Forge;
use wakeful_protocol::{Error, ErrorCode, GiveUp, Started, Turn, WatchId};

use super::{Reply, Report, State};
use crate::{
    context::Context,
    ids,
    task::spawn_child,
    watch::{self, Begin, Brief, Draft, Lease, Occasion, Progress, Step, Terms, WatchActor, WatchRecord},
    wording,
};

/// Crashes with no look between them that end a watch.
const MAX_CRASHES: u32 = 5;

/// A running watch actor. Dropping this ends it.
pub(super) struct Child {
    cx: Arc<Context>,
    pub(super) actor: ActorRef<watch::Message>,
    pub(super) lease: Arc<Lease>,
    crashes: u32,
    /// The caller that is waiting on its first look.
    pub(super) starting: Option<Box<(Draft, Reply<Started>)>>,
}

impl Drop for Child {
    fn drop(&mut self) {
        self.lease.revoke();
        self.actor.kill();
        self.cx.counts.watches.fetch_sub(1, Relaxed);
    }
}

impl State {
    fn spawn(&mut self, id: WatchId, terms: Terms, progress: Arc<Progress>, begin: Begin) -> &mut Child {
        let (cx, lease) = (self.cx.clone(), Arc::new(Lease::default()));
        // Until the thread has had its say.
        lease.pause(progress.watch.pauses());
        let (thread, parent) = (self.ledger.id.clone(), self.myself.clone());
        let brief = Brief { thread, parent, id: id.clone(), terms, progress, lease: lease.clone(), begin };
        let actor = spawn_child(WatchActor(cx.clone()), Box::new(brief), &self.myself);
        cx.counts.watches.fetch_add(1, Relaxed);
        let crashes = if let Begin::AfterCrash(crashes) = begin { crashes } else { 0 };
        self.children.entry(id).insert_entry(Child { cx, actor, lease, crashes, starting: None }).into_mut()
    }

    /// Runs a pending watch from its record.
    pub(super) fn resume(&mut self, id: &WatchId, begin: Begin) {
        if let Some(record) = self.ledger.watches.get(id)
            && let Some(progress) = record.progress()
        {
            self.spawn(id.clone(), record.terms, progress.clone(), begin);
        }
    }

    /// Ends the actors of the watches that have ended.
    pub(super) fn dismiss_ended(&mut self) {
        self.children.retain(|id, child| child.starting.is_some() || self.ledger.is_pending(id));
    }

    /// Ends the first looks that nobody is waiting on any more.
    pub(super) fn dismiss_abandoned(&mut self) {
        self.children.retain(|_, child| child.starting.as_ref().is_none_or(|starting| !starting.1.is_closed()));
    }

    /// Refuses the starts under way that `objection` has an error for.
    pub(super) fn refuse_starts(&mut self, objection: impl Fn(&Draft) -> Option<Error>) {
        for child in self.children.values_mut() {
            if let Some(error) = child.starting.as_ref().and_then(|starting| objection(&starting.0))
                && let Some(starting) = child.starting.take()
            {
                _ = starting.1.send(Err(error));
            }
        }
        self.dismiss_ended();
    }

    /// Pauses and unpauses the watches that do so. Says whether one is waiting for the turn to end.
    pub(super) fn set_pauses(&self, now: Timestamp) -> bool {
        let (mode, mut any) = (self.consumer.as_ref().and_then(|consumer| consumer.mode), false);
        for (id, _) in self.ledger.pending().filter(|(_, watch)| watch.pauses()) {
            let paused = self.ledger.pauses(id, mode, now);
            any |= paused;
            if let Some(child) = self.children.get(id).filter(|child| child.lease.pause(paused)) {
                _ = child.actor.cast(watch::Message::Unpaused);
            }
        }
        any && self.ledger.turn(now) != Turn::Idle
    }

    pub(super) fn start(&mut self, draft: Draft, reply: Reply<Started>, now: Timestamp) {
        if let Some(answer) = self.admit(&draft, now).transpose() {
            _ = reply.send(answer);
            return;
        }
        let mut ids = std::iter::repeat_with(|| ids::watch_id(&self.ledger.id, self.cx.random()));
        let id = ids.find(|id| !self.ledger.watches.contains(id) && !self.children.contains_key(id));
        let id = id.expect("the ids never run out");
        if let Some(starter) = &draft.request.environment {
            self.cx.environments.remember(&self.ledger.id, &id, starter.clone());
        }
        let progress = Arc::new(Progress::new(draft.watch.clone()));
        let child = self.spawn(id, draft.terms, progress, Begin::Start);
        child.starting = Some(Box::new((draft, reply)));
    }

    /// Refuses a start, or answers it with the watch that the thread has already, or lets it go ahead.
    fn admit(&self, draft: &Draft, now: Timestamp) -> Result<Option<Started>, Error> {
        self.ledger.permits(draft)?;
        if let Some(id) = self.ledger.same_as(&draft.watch) {
            return Ok(Some(self.started(id, draft, true, now)));
        }
        let starting = self.children.values().filter_map(|child| Some(&child.starting.as_ref()?.0.watch));
        self.ledger.has_room(&draft.watch, &starting.collect::<Vec<_>>(), &self.cx.limits)?;
        let most = self.cx.limits.watches;
        if self.cx.counts.watches.load(Relaxed) >= most.into() {
            let message =
                format!("there are {most} pending watches already; cancel some, or raise the limit `watches`");
            return Err(Error::new(ErrorCode::Limit, message));
        }
        Ok(None)
    }

    /// Stores a watch whose first look is back, unless the thread has changed its mind meanwhile.
    async fn finish_start(
        &mut self,
        id: &WatchId,
        mut draft: Draft,
        step: Step,
        now: Timestamp,
    ) -> Result<Started, Error> {
        self.ledger.permits(&draft)?;
        // The look may have shown that this is another spelling of a watch that exists.
        draft.watch = step.progress.watch.clone();
        if let Some(existing) = self.ledger.same_as(&draft.watch) {
            return Ok(self.started(existing, &draft, true, now));
        }
        let mut next = self.ledger.clone();
        let record = WatchRecord::new(draft.terms, draft.request.note.clone(), Arc::new(step.progress.clone()));
        next.watches.insert(id.clone(), record);
        next.apply(id, step, now);
        self.commit(next).await?;
        Ok(self.started(id, &draft, false, now))
    }

    fn started(&self, id: &WatchId, draft: &Draft, existing: bool, now: Timestamp) -> Started {
        let record = self.ledger.watches.get(id).expect("a watch that has started has a record");
        let watch = record.progress().map_or(&draft.watch, |progress| &progress.watch);
        let mut started = Started::new(self.watch_view(id, &self.delivery(now), now), String::new());
        if existing {
            (started.existing, started.ignored_options) = (true, draft.ignored_by(record));
        }
        if let Some(target) = watch.on_github().filter(|_| watch.own().is_some()) {
            started.account = self.cx.reader(target.repository().host()).client.status().account;
        }
        let run_limit = watch.may_overrun().then_some(self.cx.timing.command_timeout);
        started.text = wording::started(&started, watch.own(), run_limit);
        started
    }

    pub(super) async fn take_report(&mut self, Report { watch: id, actor, occasion, step }: Report, now: Timestamp) {
        // A report from an actor that has been dismissed is from before a Stop or a cancel.
        let Some(child) = self.children.get_mut(&id).filter(|child| child.actor.get_id() == actor) else { return };
        let mut stored = true;
        match (child.starting.take().map(|starting| *starting), step) {
            // A caller that has gone would never learn of its watch.
            (Some((_, reply)), _) if reply.is_closed() => {}
            (Some((draft, reply)), Ok(step)) => _ = reply.send(self.finish_start(&id, draft, step, now).await),
            (Some((_, reply)), Err(refusal)) => _ = reply.send(Err(refusal)),
            (None, step) => {
                let mut next = self.ledger.clone();
                step.into_iter().for_each(|step| next.apply(&id, step, now));
                stored = self.commit(next).await.is_ok();
                if occasion == Occasion::Fresh {
                    self.courier.refreshed(&id, stored);
                }
            }
        }
        self.dismiss_ended();
        if let Some(child) = self.children.get(&id) {
            let progress = self.ledger.watches.get(&id).and_then(WatchRecord::progress).filter(|_| stored);
            _ = child.actor.cast(watch::Message::Stored(progress.cloned()));
        }
    }

    pub(super) async fn restart_crashed(&mut self, actor: ActorId, error: String, now: Timestamp) {
        let Some((id, child)) = self.children.iter_mut().find(|(_, child)| child.actor.get_id() == actor) else {
            return;
        };
        let id = id.clone();
        tracing::error!(watch = %id, error, "a watch actor crashed");
        self.cx.counts.restarts.fetch_add(1, Relaxed);
        if let Some(starting) = child.starting.take() {
            _ = starting.1.send(Err(Error::unavailable("the watch crashed during its first look; try again")));
            return self.dismiss_ended();
        }
        let crashes = if child.lease.has_looked() { 1 } else { child.crashes + 1 };
        if crashes >= MAX_CRASHES {
            let mut next = self.ledger.clone();
            next.give_up(&id, GiveUp::Failures, format!("it crashed {crashes} times in a row: {error}"), now);
            _ = self.commit(next).await;
        }
        self.resume(&id, Begin::AfterCrash(crashes));
    }
}
