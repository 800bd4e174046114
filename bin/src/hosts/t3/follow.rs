//! Keeps the node's threads in step with T3 Code's: their turn and access, and the Stop that an interrupt stands for.

use std::{collections::BTreeSet, sync::Arc};

use parking_lot::Mutex;
use wakeful_actors::Runtime;
use wakeful_protocol::{Error, ThreadAction, ThreadId, ThreadView};

use super::{
    NAME, id_there,
    server::{Listing, Server},
    standing::Standing,
};
use crate::{
    adapter::{NodeHandle, is_live},
    config::t3::Settings,
};

const PAGE: usize = 100;
const MAX_REMEMBERED: usize = 10_000;

/// T3 Code's ids of the routed threads that it has listed since the node started.
static SEEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Occasion {
    /// A watch is starting, which a Stop would refuse.
    Start,
    Check,
}

pub(super) async fn all(node: Arc<NodeHandle>) {
    let Some((settings, runtime)) = node.config.t3.as_ref().zip(node.runtime.get()) else {
        return;
    };
    loop {
        // A failure shows in listings as soon as it holds up a wake.
        if let Err(error) = refresh(settings, runtime).await {
            tracing::debug!(%error, "T3 Code's threads were not read");
        }
        tokio::time::sleep(node.config.ask_again).await;
    }
}

/// Learns of an interrupt or a loss of access while no wake is due. With no live watch, it asks nothing.
async fn refresh(settings: &Settings, runtime: &Runtime) -> Result<(), Error> {
    let watching = watching(runtime).await?;
    if watching.is_empty() {
        return Ok(());
    }
    let listing = Server::connect(settings).await?.list().await?;
    for (thread, id) in watching {
        let followed = async { reconcile(runtime, &thread, &observe(&listing, &id)?, Occasion::Check).await };
        if let Err(error) = followed.await {
            tracing::debug!(%thread, %error, "a thread was not brought in step with T3 Code");
        }
    }
    Ok(())
}

/// The threads on this route that have a live watch, with their ids in T3 Code.
async fn watching(runtime: &Runtime) -> Result<Vec<(ThreadId, String)>, Error> {
    let mut found = Vec::new();
    let mut after = None;
    loop {
        let page = runtime.threads(after.as_ref(), PAGE).await?;
        let Some(last) = page.last() else { return Ok(found) };
        after = Some(last.id.clone());
        for view in page {
            let Some(route) = view.route.as_ref().filter(|route| route.host == NAME) else {
                continue;
            };
            if view.watches.iter().any(is_live) {
                found.push((view.id.clone(), id_there(&route.address, &view.id).to_owned()));
            }
        }
    }
}

/// Says how a thread stands, and remembers it if it is listed.
pub(super) fn observe(listing: &Listing, id: &str) -> Result<Standing, Error> {
    let listed = listing.find(id)?;
    let mut seen = SEEN.lock();
    if listed.is_some() && seen.insert(id.into()) && seen.len() > MAX_REMEMBERED {
        seen.pop_first();
    }
    Ok(Standing::of(listed, seen.contains(id)))
}

/// Ends the watches that `standing` ends, and reports the turn and access. Gives whether any watch ended.
pub(super) async fn reconcile(
    runtime: &Runtime,
    thread: &ThreadId,
    standing: &Standing,
    occasion: Occasion,
) -> Result<bool, Error> {
    let view = runtime.thread(thread).await?;
    let runtime = runtime.clone();
    let standing = standing.clone();
    // A task of its own, since a Stop drops the thread's call to its host, and the report must still follow.
    let task = tokio::spawn(async move {
        // Before the report, as an idle thread is offered its wake.
        let any_ended = end_watches(&runtime, &view, &standing, occasion).await?;
        let update = standing.update();
        let is_first_title = view.name.is_none() && update.title.is_some();
        if update.turn != Some(view.turn) || update.access != view.access || is_first_title {
            runtime.update(&view.id, update).await?;
        }
        Ok(any_ended)
    });
    task.await.map_err(|_| Error::unavailable("the node is stopping"))?
}

async fn end_watches(
    runtime: &Runtime,
    view: &ThreadView,
    standing: &Standing,
    occasion: Occasion,
) -> Result<bool, Error> {
    let live = view.watches.iter().filter(|watch| is_live(watch));
    let (ending, staying): (Vec<_>, Vec<_>) = live.partition(|watch| standing.ends(watch.started_at));
    if ending.is_empty() {
        return Ok(false);
    }
    if staying.is_empty() && occasion == Occasion::Check {
        tracing::info!(thread = %view.id, "stopping a thread that was interrupted or put away in T3 Code");
        // A Stop that cannot be stored still kills.
        runtime.act(&view.id, ThreadAction::Stop).await.ok();
        return Ok(true);
    }
    // Stop would end the newer ones too. A frozen wake that holds their news as well stays, and must not be held up.
    let mut any_ended = false;
    for watch in ending {
        let after = runtime.cancel(&watch.id, Some(&view.id)).await?;
        if !is_live(&after) {
            any_ended = true;
        }
    }
    Ok(any_ended)
}
