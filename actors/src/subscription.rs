//! A [`Host`] for callers that pull: the thread actor holds a [`Consumer`], and the caller its [`Subscription`].

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use futures::future::BoxFuture;
use tokio::sync::{oneshot, watch};
use wakeful_protocol::{Answer, Error, ErrorCode, Mode, ThreadId, Wake};

use crate::{Host, context::Context, registry::Message, thread::Request};

/// Keeps a thread actor that cannot start from being restarted in a tight loop.
const REATTACH_AFTER: Duration = Duration::from_millis(200);

/// What a subscription has to say.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Notice {
    /// An offer, to be answered with [`acknowledge`](crate::Runtime::acknowledge). It comes again until it is accepted.
    Wake(Wake),
    /// The thread has no pending watch and no unsent wake. The subscription goes on.
    Drained,
}

/// One value, overwritten, so a subscriber that stops reading costs nothing more and delays nobody.
#[derive(Clone, PartialEq)]
enum Slot {
    Empty,
    Holding(Notice),
    Replaced,
}

/// The thread actor's end.
pub(crate) struct Consumer {
    /// A newer subscription has a higher one.
    pub(crate) serial: u64,
    pub(crate) mode: Option<Mode>,
    slot: watch::Sender<Slot>,
}

impl Consumer {
    pub(crate) fn replace(&self) {
        self.slot.send_replace(Slot::Replaced);
    }

    /// Takes back what is no longer true: an offer that has ended, or that the thread is drained.
    pub(crate) fn settle(&self, drained: bool) {
        let next = if drained { Slot::Holding(Notice::Drained) } else { Slot::Empty };
        self.slot.send_if_modified(|slot| std::mem::replace(slot, next.clone()) != next);
    }
}

impl Host for Consumer {
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        self.slot.send_replace(Slot::Holding(Notice::Wake(wake.clone())));
        // The answer comes through the runtime.
        Box::pin(std::future::pending())
    }
}

/// A thread's wakes, for as long as this is held.
pub struct Subscription {
    cx: Arc<Context>,
    thread: ThreadId,
    serial: u64,
    mode: Option<Mode>,
    slot: watch::Receiver<Slot>,
}

impl Subscription {
    pub(crate) fn new(cx: &Arc<Context>, thread: &ThreadId, mode: Option<Mode>) -> (Self, Consumer) {
        let serial = cx.counts.subscriptions.fetch_add(1, Relaxed);
        let (sender, slot) = watch::channel(Slot::Empty);
        (Self { cx: cx.clone(), thread: thread.clone(), serial, mode, slot }, Consumer { serial, mode, slot: sender })
    }

    /// Waits for the next notice. This is cancel-safe.
    ///
    /// Fails with [`ErrorCode::Replaced`] once a newer subscription has the thread, and with
    /// [`ErrorCode::Unavailable`] once the runtime has stopped.
    pub async fn next(&mut self) -> Result<Notice, Error> {
        loop {
            let attached = self.slot.changed().await.is_ok();
            let slot = self.slot.borrow_and_update().clone();
            match slot {
                Slot::Replaced => {
                    let message = format!("a newer wait or subscription took over thread {}", self.thread);
                    return Err(Error::new(ErrorCode::Replaced, message));
                }
                _ if !attached => self.reattach().await?,
                Slot::Holding(notice) => return Ok(notice),
                Slot::Empty => {}
            }
        }
    }

    /// Follows a thread actor that has crashed to its successor.
    async fn reattach(&mut self) -> Result<(), Error> {
        if crate::context::lock(&self.cx.registry).is_none() {
            return Err(Error::unavailable("wakeful has stopped; its watches resume when it starts again"));
        }
        tokio::time::sleep(REATTACH_AFTER).await;
        let (sender, slot) = watch::channel(Slot::Empty);
        self.slot = slot;
        self.send(Request::Attach(
            Consumer { serial: self.serial, mode: self.mode, slot: sender },
            oneshot::channel().0,
        ));
        Ok(())
    }

    fn send(&self, request: Request) {
        self.cx.tell_registry(Message::Route(self.thread.clone(), Box::new(request)));
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.send(Request::Detach(self.serial));
    }
}

impl std::fmt::Debug for Subscription {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Subscription").field("thread", &self.thread).finish_non_exhaustive()
    }
}
