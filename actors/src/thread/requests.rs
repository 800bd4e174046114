//! What callers ask of a thread.

use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::oneshot;
use wakeful_protocol::{
    Access, ActionReport, Answer, Delivery, Error, Route, Started, ThreadAction, ThreadUpdate, ThreadView, Turn,
    WakeId, WatchId, WatchView, duration,
};

use super::{State, ledger};
use crate::{context::lock, subscription::Consumer, time, watch::Draft};

pub(crate) type Reply<T> = oneshot::Sender<Result<T, Error>>;

/// The little that a follower of every change needs of a thread. Unlike a view, its cost does not grow with the watches.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outline {
    /// Where its wakes go, if not to the default host.
    pub route: Option<Route>,
    /// Whether a watch is pending, or has news that is not yet accepted.
    pub is_live: bool,
}

/// A reply of `None` means that the id is not this thread's.
pub(crate) enum Request {
    Start(Box<Draft>, Reply<Started>),
    /// The caller of a start has gone.
    Abandon,
    Cancel(WatchId, Reply<Option<WatchView>>),
    /// The registry replies `None` for a thread that is resting, which needs no actor to be shown.
    Show(Reply<Option<ThreadView>>),
    Outline(Reply<Outline>),
    Update(ThreadUpdate, Reply<ThreadView>),
    Act(ThreadAction, Reply<ActionReport>),
    Attach(Consumer, Reply<()>),
    Detach(u64),
    Answer(WakeId, Answer, Reply<Option<()>>),
}

impl Request {
    pub(crate) fn refuse(self, error: Error) {
        match self {
            Self::Start(_, reply) => _ = reply.send(Err(error)),
            Self::Cancel(_, reply) => _ = reply.send(Err(error)),
            Self::Show(reply) => _ = reply.send(Err(error)),
            Self::Outline(reply) => _ = reply.send(Err(error)),
            Self::Update(_, reply) => _ = reply.send(Err(error)),
            Self::Act(_, reply) => _ = reply.send(Err(error)),
            Self::Attach(_, reply) => _ = reply.send(Err(error)),
            Self::Answer(_, _, reply) => _ = reply.send(Err(error)),
            Self::Abandon | Self::Detach(_) => {}
        }
    }
}

impl State {
    pub(super) async fn serve(&mut self, request: Request, now: Timestamp) {
        self.upkeep.handled += 1;
        match request {
            Request::Start(draft, reply) => self.vet(*draft, reply, now),
            Request::Abandon => self.dismiss_abandoned(),
            Request::Cancel(watch, reply) => _ = reply.send(self.cancel(&watch, now).await),
            Request::Show(reply) => _ = reply.send(Ok(Some(self.view(now)))),
            Request::Outline(reply) => _ = reply.send(Ok(self.outline())),
            Request::Update(update, reply) => {
                if let Some(call) = &mut self.call {
                    call.overtaken |= update.turn.is_some();
                }
                if update.turn == Some(Turn::Idle) {
                    self.courier.host_is_free();
                }
                _ = reply.send(self.update(&update, now).await.map(|()| self.view(now)));
            }
            Request::Act(action, reply) => self.act(action, reply, now).await,
            Request::Attach(consumer, reply) => {
                self.attach(consumer).await;
                _ = reply.send(Ok(()));
            }
            Request::Detach(serial) => {
                if self.consumer.take_if(|consumer| consumer.serial == serial).is_some() {
                    self.start_over().await;
                    self.upkeep.consumer_left(now);
                }
            }
            Request::Answer(wake, answer, reply) => _ = reply.send(self.answer(&wake, answer, now).await),
        }
    }

    pub(super) async fn update(&mut self, update: &ThreadUpdate, now: Timestamp) -> Result<(), Error> {
        let mut next = self.ledger.clone();
        next.update(update, &self.cx.timing, now);
        self.refuse_starts(|draft| next.permits(draft).err());
        if next.header.route != self.ledger.header.route && self.consumer.is_none() {
            self.start_over().await;
        }
        let written = self.insist(next).await;
        if update.access == Some(Access::Restricted) {
            _ = self.cx.sweep_commands().await;
        }
        written
    }

    async fn cancel(&mut self, watch: &WatchId, now: Timestamp) -> Result<Option<WatchView>, Error> {
        if !self.ledger.watches.contains(watch) {
            return Ok(None);
        }
        let mut next = self.ledger.clone();
        let unwanted = next.cancel(watch, now);
        self.commit(next).await?;
        _ = self.cx.sweep_commands().await;
        if let Some(wake) = unwanted {
            self.start_over().await;
            self.recall(wake, drop);
        }
        Ok(Some(self.watch_view(watch, &self.delivery(now), now)))
    }

    /// Everything is ended before the write, so a Stop that cannot be stored still kills.
    pub(super) async fn act(&mut self, action: ThreadAction, reply: Reply<ActionReport>, now: Timestamp) {
        let mut next = self.ledger.clone();
        let discarded = next.act(action, self.cx.store.sequence(), now);
        let mut cancelled = Vec::new();
        let written = if ledger::halts(action).is_some() {
            cancelled.extend(self.ledger.pending().map(|(id, _)| id.clone()));
            self.refuse_starts(|_| Some(ledger::lost_to_stop()));
            self.start_over().await;
            let written = self.insist(next).await;
            // The runner waits on nothing but its own kills.
            _ = self.cx.sweep_commands().await;
            written
        } else {
            self.commit(next).await
        };
        let view = written.map(|()| self.view(now));
        let answer = |recalled| _ = reply.send(view.map(|view| ActionReport::new(view, cancelled, recalled)));
        match discarded {
            Some(wake) => self.recall(wake, |recalled| answer(Some(recalled))),
            None => answer(None),
        }
    }

    fn outline(&self) -> Outline {
        Outline { route: self.ledger.header.route.as_deref().cloned(), is_live: self.ledger.is_live() }
    }

    fn view(&self, now: Timestamp) -> ThreadView {
        let delivery = self.delivery(now);
        let mut view = self.ledger.view(&delivery, &self.cx.wording, now);
        view.generation = self.stored_generation;
        for watch in &mut view.watches {
            self.show_looks(watch, now);
        }
        view
    }

    /// What is stored of a watch, and what its actor is doing. `delivery` is how far the next wake has got.
    pub(super) fn watch_view(&self, id: &WatchId, delivery: &Delivery, now: Timestamp) -> WatchView {
        let mut view = self.ledger.watch_view(id, now);
        view.delivery = self.ledger.delivery_of(id, delivery);
        self.show_looks(&mut view, now);
        view
    }

    /// Adds what a watch's actor is doing, if it has one.
    fn show_looks(&self, view: &mut WatchView, now: Timestamp) {
        if let Some(child) = self.children.get(&view.id) {
            let gauge = child.lease.gauge().clone();
            (view.last_look, view.next_look) = (gauge.last_look, gauge.next_look);
            view.last_error = gauge.delay.map(String::from).or(view.last_error.take());
            self.show_slowing(view, gauge.last_interval, now);
        }
    }

    /// Gives a watch's real interval, and the reason, if it is waiting for quota.
    fn show_slowing(&self, view: &mut WatchView, last_interval: Duration, now: Timestamp) -> Option<()> {
        let target = self.ledger.watches.get(&view.id)?.progress()?.watch.on_github()?;
        let shortage = lock(&self.cx.reader(target.repository().host()).budget).shortage;
        shortage.slowed_to(now)?;
        let now = now.max(shortage.resumes.unwrap_or(now));
        let (every, due) = (view.interval?, view.next_look?);
        let real = last_interval.max(every + time::between(due, now));
        if real > every + every / 2 {
            (view.interval, view.next_look) = (Some(real), Some(now.max(due + (real - every))));
            view.last_error.get_or_insert(format!(
                "slowed to every {} or more, to save GitHub quota",
                duration::approximate(real)
            ));
        }
        Some(())
    }
}
