//! A thread with no actor. The store holds all that there is to know of it.

use jiff::Timestamp;
use wakeful_protocol::{Error, ThreadId, ThreadView};
use wakeful_storage::Stored;

use super::{codec, courier::Courier, journal::Journal, ledger::Finished};
use crate::context::Context;

/// What a stored thread needs when the runtime starts.
pub(crate) enum Need {
    Actor,
    /// Nothing, but perhaps pruning at this time.
    Rest(Option<Timestamp>),
    LaterRelease,
}

/// Watches are left for their actors to decode, since those do so side by side.
pub(crate) fn need(stored: &Stored, cx: &Context) -> Need {
    if codec::needs_later_release(stored) {
        return Need::LaterRelease;
    }
    if codec::has_watches_or_news(stored) {
        return Need::Actor;
    }
    let (journal, ledger) = Journal::open(stored.clone(), cx);
    if !journal.holds(&ledger) {
        return Need::Actor;
    }
    Need::Rest(ledger.prune_at(&Finished::of(&ledger), &cx.timing, &cx.limits))
}

pub(crate) fn refusal_of_newer(thread: &ThreadId) -> Error {
    Error::unavailable(format!("thread {thread} was stored by a later release; upgrade wakeful to use it"))
}

/// A thread as the store holds it.
pub(crate) async fn stored_view(thread: &ThreadId, cx: &Context) -> Result<ThreadView, Error> {
    let stored = cx.store.load(thread).await.map_err(|cause| {
        Error::unavailable(format!("thread {thread} cannot be loaded ({cause}); check the store's disk, and try again"))
    })?;
    if codec::needs_later_release(&stored) {
        return Err(refusal_of_newer(thread));
    }
    let now = cx.now();
    let decoded = codec::read(stored, cx.store.sequence());
    let ledger = decoded.leftovers.mend(decoded.ledger, now);
    let delivery = Courier::default().delivery(ledger.hold(None, now));
    Ok(ledger.view(&delivery, &cx.wording, now))
}
