//! A thread's wakes, for a caller that pulls them.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;
use wakeful_protocol::{Error, ErrorCode, Mode, ThreadId, shard::Tag};

use crate::{
    consumer::{Consumer, Latest, Notice},
    env::Env,
    router::Router,
    thread::Request,
};

/// Keeps a thread actor that cannot start from being restarted in a tight loop.
const REATTACH_AFTER: Duration = Duration::from_millis(200);

/// A thread's wakes, for as long as this is held.
pub struct Subscription {
    router: Arc<Router>,
    stopping: CancellationToken,
    thread: ThreadId,
    serial: u64,
    mode: Option<Mode>,
    latest: watch::Receiver<Latest>,
}

impl Subscription {
    pub(crate) fn new(env: &Env, router: &Arc<Router>, thread: &ThreadId, mode: Option<Mode>) -> (Self, Consumer) {
        let serial = env.counts.subscriptions.fetch_add(1, Relaxed);
        let (consumer, latest) = Consumer::new(serial, mode);
        let stopping = env.stopping.clone();
        (
            Self {
                router: router.clone(),
                stopping,
                thread: thread.clone(),
                serial,
                mode,
                latest,
            },
            consumer,
        )
    }

    /// Waits for the next notice. This is cancel-safe.
    ///
    /// Fails with [`ErrorCode::Replaced`] once a newer subscription has the thread, and with
    /// [`ErrorCode::Unavailable`] once the runtime has stopped, or the thread has left this node of a cluster.
    pub async fn next(&mut self) -> Result<Notice, Error> {
        loop {
            let is_attached = self.latest.changed().await.is_ok();
            let latest = self.latest.borrow_and_update().clone();
            match latest {
                Latest::Replaced => {
                    let message = format!("a newer wait or subscription took over thread {}", self.thread);
                    return Err(Error::new(ErrorCode::Replaced, message));
                }
                _ if self.has_moved() => return Err(moved(&self.thread)),
                _ if !is_attached => self.reattach().await?,
                Latest::Notice(notice) => return Ok(notice),
                Latest::Nothing => {}
            }
        }
    }

    /// What is waiting here may then have been stopped on another node.
    fn has_moved(&self) -> bool {
        !self.stopping.is_cancelled() && !self.router.holds(Tag::of(&self.thread))
    }

    /// Follows a thread actor that has crashed to its successor.
    async fn reattach(&mut self) -> Result<(), Error> {
        if self.stopping.is_cancelled() {
            return Err(stopped());
        }
        tokio::time::sleep(REATTACH_AFTER).await;
        let (consumer, latest) = Consumer::new(self.serial, self.mode);
        self.latest = latest;
        self.router
            .send(&self.thread, Request::Attach(consumer, oneshot::channel().0));
        Ok(())
    }
}

fn moved(thread: &ThreadId) -> Error {
    Error::unavailable(format!("thread {thread} has left this node; subscribe again"))
}

pub(crate) fn stopped() -> Error {
    Error::unavailable("wakeful has stopped; its watches resume when it starts again")
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.router.send(&self.thread, Request::Detach(self.serial));
    }
}

impl std::fmt::Debug for Subscription {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Subscription")
            .field("thread", &self.thread)
            .finish_non_exhaustive()
    }
}
