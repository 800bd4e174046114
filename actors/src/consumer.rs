//! The [`Host`] of a caller that pulls its wakes. The thread actor holds it, and the caller a subscription.

use futures::future::BoxFuture;
use tokio::sync::watch;
use wakeful_protocol::{Answer, Mode, Wake};

use crate::host::Host;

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
pub(crate) enum Latest {
    Nothing,
    Notice(Notice),
    Replaced,
}

pub(crate) struct Consumer {
    /// A newer subscription has a higher one.
    pub(crate) serial: u64,
    pub(crate) mode: Option<Mode>,
    latest: watch::Sender<Latest>,
}

impl Consumer {
    /// Gives the subscription's end too.
    pub(crate) fn new(serial: u64, mode: Option<Mode>) -> (Self, watch::Receiver<Latest>) {
        let (latest, receiver) = watch::channel(Latest::Nothing);
        (Self { serial, mode, latest }, receiver)
    }

    pub(crate) fn mark_replaced(&self) {
        self.latest.send_replace(Latest::Replaced);
    }

    /// Takes back an offer that has ended, and says whether the thread is drained.
    pub(crate) fn set_drained(&self, drained: bool) {
        let next = if drained {
            Latest::Notice(Notice::Drained)
        } else {
            Latest::Nothing
        };
        let is_new = *self.latest.borrow() != next;
        if is_new {
            self.latest.send_replace(next);
        }
    }
}

impl Host for Consumer {
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        self.latest.send_replace(Latest::Notice(Notice::Wake(wake.clone())));
        // The answer comes through the runtime.
        Box::pin(std::future::pending())
    }
}
