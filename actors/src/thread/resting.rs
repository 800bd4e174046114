//! A thread with no actor. The store holds all that there is to know of it.

use std::sync::Arc;

use jiff::Timestamp;
use wakeful_protocol::{Error, ThreadId, ThreadView};
use wakeful_rules::{
    thread::{DeliveryState, Finished, codec},
    wording::Wording,
};
use wakeful_storage::{Store, Stored};

use super::{ShardStore, writer::ThreadWriter};
use crate::{env::Env, routes::Routes};

/// What a stored thread needs when its shard is opened.
pub(crate) enum Need {
    Actor,
    /// Nothing, but perhaps pruning at this time.
    Rest(Option<Timestamp>),
    LaterRelease,
}

/// Watches are left for their actors to decode, since those do so side by side.
pub(crate) fn need(stored: &Stored, store: &Arc<ShardStore>, env: &Env) -> Need {
    if codec::needs_later_release(&stored.records) {
        return Need::LaterRelease;
    }
    if codec::has_watches_or_news(&stored.records) {
        return Need::Actor;
    }
    let (writer, state) = ThreadWriter::open(stored.clone(), store.clone(), env);
    if !writer.holds(&state) {
        return Need::Actor;
    }
    Need::Rest(state.prune_at(&Finished::of(&state), &env.timing, &env.limits))
}

pub(crate) fn refusal_of_newer(thread: &ThreadId) -> Error {
    Error::unavailable(format!(
        "thread {thread} was stored by a later release; upgrade wakeful to use it"
    ))
}

/// A thread as the store holds it.
pub(crate) async fn stored_view(
    thread: &ThreadId,
    store: &dyn Store,
    routes: &Routes,
    wording: &Wording,
    env: &Env,
) -> Result<ThreadView, Error> {
    let stored = store.load(thread).await.map_err(|cause| {
        Error::unavailable(format!(
            "thread {thread} cannot be loaded ({cause}); check the store's disk, and try again"
        ))
    })?;
    if codec::needs_later_release(&stored.records) {
        return Err(refusal_of_newer(thread));
    }
    let now = env.now();
    let decoded = codec::read(stored.thread, stored.records, store.sequence());
    let state = decoded.leftovers.mend(decoded.state, now);
    let progress = DeliveryState::default().progress(state.hold(None, now));
    let mut view = state.view(&progress, wording, now);
    view.listening = routes.host_of(&state).is_some();
    Ok(view)
}
