//! What callers ask of a thread.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::oneshot;
use wakeful_protocol::{
    Access, ActionReport, Answer, Diagnosis, Error, Kind, Signal, SignalReceipt, Started, ThreadAction, ThreadId,
    ThreadUpdate, ThreadView, WakeId, WatchId, WatchOptions, WatchView,
};
use wakeful_rules::{
    thread::{ThreadState, halts, lost_to_stop},
    watch::{Begin, Draft, check_pace},
};

use super::{Outline, Posted, Thread, starts::PendingStart};
use crate::consumer::Consumer;

pub(crate) type Reply<T> = oneshot::Sender<Result<T, Error>>;

/// A reply of `None` means that the id is not this thread's.
pub(crate) enum Request {
    Start(Box<Draft>, Reply<Started>),
    /// The caller of a start has gone.
    Abandon,
    Edit(WatchId, Box<WatchOptions>, Reply<Option<WatchView>>),
    Cancel(WatchId, Reply<Option<WatchView>>),
    /// Asks for a watch's thread and kind.
    Locate(WatchId, Reply<Option<(ThreadId, Kind)>>),
    Signal(Box<Signal>, Reply<SignalReceipt>),
    SignalByUrl(Box<Posted>, Reply<Option<()>>),
    /// The shard replies `None` for a thread that is resting, which needs no actor to be shown.
    Show(Reply<Option<ThreadView>>),
    Outline(Reply<Outline>),
    Diagnose(WatchId, Reply<Option<Diagnosis>>),
    Update(ThreadUpdate, Reply<ThreadView>),
    Act(ThreadAction, Reply<ActionReport>),
    Attach(Consumer, Reply<()>),
    Detach(u64),
    /// A prefix of the thread's id has gained or lost its subscriber.
    Reroute,
    Answer(WakeId, Answer, Reply<Option<()>>),
}

impl Request {
    pub(crate) fn refuse(self, error: Error) {
        match self {
            Self::Start(_, reply) => _ = reply.send(Err(error)),
            Self::Edit(_, _, reply) | Self::Cancel(_, reply) => _ = reply.send(Err(error)),
            Self::Locate(_, reply) => _ = reply.send(Err(error)),
            Self::Signal(_, reply) => _ = reply.send(Err(error)),
            Self::SignalByUrl(_, reply) => _ = reply.send(Err(error)),
            Self::Show(reply) => _ = reply.send(Err(error)),
            Self::Outline(reply) => _ = reply.send(Err(error)),
            Self::Diagnose(_, reply) => _ = reply.send(Err(error)),
            Self::Update(_, reply) => _ = reply.send(Err(error)),
            Self::Act(_, reply) => _ = reply.send(Err(error)),
            Self::Attach(_, reply) => _ = reply.send(Err(error)),
            Self::Answer(_, _, reply) => _ = reply.send(Err(error)),
            Self::Abandon | Self::Detach(_) | Self::Reroute => {}
        }
    }
}

impl Thread {
    pub(super) async fn serve(&mut self, request: Request, now: Timestamp) {
        self.handled += 1;
        match request {
            Request::Start(draft, reply) => self.check_host(PendingStart { draft: *draft, reply }, now),
            Request::Abandon => self.dismiss_abandoned(),
            Request::Edit(watch, options, reply) => _ = reply.send(self.edit(&watch, &options, now).await),
            Request::Cancel(watch, reply) => _ = reply.send(self.cancel(&watch, now).await),
            Request::Locate(watch, reply) => {
                let kind = self.state.record(&watch).map(|record| record.about().kind);
                _ = reply.send(Ok(kind.map(|kind| (self.state.id.clone(), kind))));
            }
            Request::Signal(signal, reply) => _ = reply.send(self.signal(&signal, now).await),
            Request::SignalByUrl(posted, reply) => _ = reply.send(self.signal_by_url(&posted, now).await),
            Request::Show(reply) => _ = reply.send(Ok(Some(self.view(now)))),
            Request::Outline(reply) => _ = reply.send(Ok(self.outline())),
            Request::Diagnose(watch, reply) => _ = reply.send(Ok(self.diagnose(&watch, now))),
            Request::Update(update, reply) => {
                if let Some(turn) = update.turn {
                    self.delivery.turn_reported(turn);
                }
                let written = self.update(&update, now).await;
                _ = reply.send(written.map(|()| self.view(now)));
            }
            Request::Act(action, reply) => self.act(action, reply, now).await,
            Request::Attach(consumer, reply) => {
                self.attach(consumer).await;
                _ = reply.send(Ok(()));
            }
            Request::Detach(serial) => self.detach(serial, now).await,
            Request::Reroute => self.reroute().await,
            Request::Answer(wake, answer, reply) => _ = reply.send(self.acknowledge(&wake, answer, now).await),
        }
    }

    pub(super) async fn update(&mut self, update: &ThreadUpdate, now: Timestamp) -> Result<(), Error> {
        let mut next = self.state.clone();
        next.update(update, &self.peers.env.timing, now);
        self.refuse_starts(|draft| next.permits(draft).err());
        if next.route() != self.state.route() && self.consumer.is_none() {
            self.restart_delivery().await;
        }
        let written = self.apply_then_commit(next).await;
        if update.access == Some(Access::Restricted) {
            self.end_commands().await;
        }
        written
    }

    async fn edit(&mut self, id: &WatchId, options: &WatchOptions, now: Timestamp) -> Result<Option<WatchView>, Error> {
        let Some(before) = self.state.record(id).cloned() else {
            return Ok(None);
        };
        let mut next = self.state.clone();
        next.edit(id, options, &self.peers.env.timing, now)?;
        if let Some(interest) = before.progress().and_then(|progress| progress.watch.interest()) {
            let forge = self.peers.forges.capabilities(interest.target.repository().host())?;
            check_pace(options.every, &forge)?;
        }
        self.commit(next).await?;
        // A report that is on its way was folded under the old options, and is refused with its actor.
        if self.state.record(id).is_some_and(|record| !record.runs_like(&before)) {
            self.resume(id, Begin::Resume);
            self.delivery.watch_restarted(id);
        }
        Ok(Some(self.watch_view(id, now)))
    }

    async fn cancel(&mut self, watch: &WatchId, now: Timestamp) -> Result<Option<WatchView>, Error> {
        if self.state.record(watch).is_none() {
            return Ok(None);
        }
        let mut next = self.state.clone();
        let unwanted = next.cancel(watch, now);
        let discarded = self.state.unsent(watch, unwanted.as_deref());
        self.commit(next).await?;
        self.end_commands().await;
        if let Some(wake) = unwanted {
            self.restart_delivery().await;
            self.recall(wake, drop);
        }
        let mut view = self.watch_view(watch, now);
        view.discarded = discarded;
        Ok(Some(view))
    }

    pub(super) async fn act(&mut self, action: ThreadAction, reply: Reply<ActionReport>, now: Timestamp) {
        let mut next = self.state.clone();
        let discarded = next.act(action, self.writer.sequence(), now);
        let was_unknown = self.state.is_unknown() && self.children.is_empty() && self.consumer.is_none();
        let mut cancelled = Vec::new();
        let written = if halts(action).is_some() {
            cancelled = self.state.pending_ids();
            self.halt(next).await
        } else {
            self.commit(next).await
        };
        let view = written.map(|()| self.view(now));
        let answer = move |recalled| {
            let mut report = view.map(|view| ActionReport::new(view, cancelled, recalled));
            if let Ok(report) = &mut report {
                report.was_unknown = was_unknown;
            }
            _ = reply.send(report);
        };
        match discarded {
            Some(wake) => self.recall(wake, |recalled| answer(Some(recalled))),
            None => answer(None),
        }
    }

    /// Everything is ended before the write, so a Stop that cannot be stored still kills.
    async fn halt(&mut self, next: ThreadState) -> Result<(), Error> {
        self.refuse_starts(|_| Some(lost_to_stop()));
        self.restart_delivery().await;
        let written = self.apply_then_commit(next).await;
        self.end_commands().await;
        written
    }

    async fn attach(&mut self, consumer: Consumer) {
        if self
            .consumer
            .as_ref()
            .is_some_and(|newer| newer.serial > consumer.serial)
        {
            consumer.mark_replaced();
            return;
        }
        self.restart_delivery().await;
        if let Some(older) = self.consumer.replace(Arc::new(consumer)) {
            older.mark_replaced();
        }
    }

    async fn reroute(&mut self) {
        let host = self.peers.routes.host_of(&self.state);
        let is_same = match (&host, &self.routed) {
            (Some(new), Some(old)) => Arc::ptr_eq(new, old),
            (new, old) => new.is_none() && old.is_none(),
        };
        // A route's host is made afresh each time, and no prefix overrides it.
        if is_same || self.state.is_routed() {
            return;
        }
        if self.consumer.is_none() {
            self.restart_delivery().await;
        }
        self.routed = host;
        self.peers.changes.changed(&self.state.id);
    }

    async fn detach(&mut self, serial: u64, now: Timestamp) {
        if self.consumer.as_ref().is_some_and(|consumer| consumer.serial == serial) {
            let was_offered = self.delivery.is_offering();
            self.consumer = None;
            self.restart_delivery().await;
            if was_offered && self.routed.is_some() {
                self.delivery.await_late_answer(now);
            }
            self.upkeep.subscriber_left(self.peers.is_clustered, now);
        }
    }
}
