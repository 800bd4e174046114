//! T3 Code. The route is `t3:ID`, or just `t3` for a thread that has the same id there.
//!
//! The [`server`] is asked how a [`thread`] stands before anything is sent to it, and now and then while it waits.

mod server;
mod thread;

use std::sync::Arc;

use futures::future::BoxFuture;
use wakeful_actors::{Host, Runtime};
use wakeful_protocol::{
    Answer, Error, ErrorCode, ThreadAction, ThreadId, ThreadUpdate, ThreadView, Turn, Wake, WatchState, text,
};

use self::{
    server::Server,
    thread::{Activity, Thread},
};
use crate::{
    adapter::{Adapter, DoctorCheck, Install, NodeHandle},
    config::{self, t3::Settings},
};

const NAME: &str = config::hosts::T3;

pub(super) struct T3Code;

/// The host at one address.
struct T3Host {
    address: String,
    settings: Settings,
    node: Arc<NodeHandle>,
}

impl Adapter for T3Code {
    fn name(&self) -> &'static str {
        NAME
    }

    fn host(&self, address: &str, node: &Arc<NodeHandle>) -> Result<Option<Arc<dyn Host>>, Error> {
        let settings = node.config.t3.clone().ok_or_else(|| {
            let file = node.home.config();
            Error::invalid(format!(
                "T3 Code is not set up; add [hosts.t3] to {}, and run `wakeful shutdown`",
                file.display()
            ))
        })?;
        Ok(Some(Arc::new(T3Host {
            address: address.into(),
            settings,
            node: node.clone(),
        })))
    }

    fn follow(&self, node: Arc<NodeHandle>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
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
        })
    }

    fn diagnose<'a>(&'a self, install: &'a Install) -> BoxFuture<'a, Vec<DoctorCheck>> {
        Box::pin(async move {
            let Some(settings) = config::configured_hosts(&install.home).t3 else {
                return Vec::new();
            };
            let listed = async { Server::new(&settings)?.threads().await }.await;
            let outcome = listed.map(|_| format!("{} lists its threads", settings.url));
            vec![DoctorCheck::new("the server", outcome)]
        })
    }
}

/// T3 Code's id for a thread.
fn id_there<'a>(address: &'a str, thread: &'a ThreadId) -> &'a str {
    if address.is_empty() { thread.as_str() } else { address }
}

/// Learns of an interrupt or a loss of access while no wake is due. With no pending watch, it asks nothing.
async fn refresh(settings: &Settings, runtime: &Runtime) -> Result<(), Error> {
    let watching = watching(runtime).await?;
    if watching.is_empty() {
        return Ok(());
    }
    let listed = Server::new(settings)?.threads().await?;
    for (view, id) in watching {
        let Some(thread) = listed.iter().find(|thread| thread.id == id) else {
            continue;
        };
        stop_if_halted(runtime, &view.id, thread).await;
        let update = thread.update();
        if update.turn != Some(view.turn) || update.access != view.access {
            runtime.update(&view.id, update).await?;
        }
    }
    Ok(())
}

/// The threads on this route that have a pending watch, with their ids in T3 Code.
async fn watching(runtime: &Runtime) -> Result<Vec<(ThreadView, String)>, Error> {
    let mut found = Vec::new();
    let mut after = None;
    loop {
        let page = runtime.threads(after.as_ref(), usize::MAX).await?;
        let Some(last) = page.last() else { return Ok(found) };
        after = Some(last.id.clone());
        for view in page {
            let Some(route) = view.route.as_ref().filter(|route| route.host == NAME) else {
                continue;
            };
            if view.watches.iter().any(|watch| watch.state == WatchState::Pending) {
                let id = id_there(&route.address, &view.id).to_owned();
                found.push((view, id));
            }
        }
    }
}

async fn stop_if_halted(runtime: &Runtime, id: &ThreadId, thread: &Thread) {
    if let Activity::Halted(how) = thread.activity() {
        tracing::info!(thread = %id, how, "stopping a thread that was halted in T3 Code");
        // A Stop that cannot be stored still kills.
        runtime.act(id, ThreadAction::Stop).await.ok();
    }
}

impl T3Host {
    async fn find(&self, thread: &ThreadId) -> Result<(Server<'_>, Thread), Error> {
        let server = Server::new(&self.settings)?;
        let id = id_there(&self.address, thread);
        let threads = server.threads().await?;
        let listed = threads.into_iter().find(|thread| thread.id == id).ok_or_else(|| {
            let message = format!(
                "T3 Code does not list a thread {} with its modes; give its id there as `--route t3:ID`",
                text::excerpt(id)
            );
            Error::new(ErrorCode::NotFound, message)
        })?;
        Ok((server, listed))
    }

    async fn offer(&self, wake: &Wake) -> Result<Answer, Error> {
        let (server, thread) = self.find(&wake.thread).await?;
        let runtime = self
            .node
            .runtime
            .get()
            .ok_or_else(|| Error::unavailable("the node is still starting"))?;
        // The runtime offers a wake even when its last question went unanswered.
        let view = runtime.thread(&wake.thread).await?;
        if !thread.takes_wakes(view.mode) {
            return Ok(Answer::Busy);
        }
        server.send(&thread, wake).await.map(|()| Answer::Accepted)
    }
}

impl Host for T3Host {
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        Box::pin(async move {
            self.offer(wake)
                .await
                .unwrap_or_else(|error| Answer::Retry(error.message))
        })
    }

    fn thread_state<'a>(&'a self, id: &'a ThreadId) -> BoxFuture<'a, Option<ThreadUpdate>> {
        Box::pin(async move {
            match self.find(id).await {
                Ok((_, thread)) => {
                    stop_if_halted(self.node.runtime.get()?, id, &thread).await;
                    Some(thread.update())
                }
                Err(error) if error.code == ErrorCode::NotFound => Some(Turn::Blocked.into()),
                Err(_) => None,
            }
        })
    }

    fn can_wake<'a>(&'a self, id: &'a ThreadId) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let (_, thread) = self.find(id).await?;
            if let Activity::Halted(how) = thread.activity() {
                let message = format!("the thread was {how} in T3 Code; take it up there first");
                return Err(Error::new(ErrorCode::ThreadInactive, message));
            }
            // The start may be a command's, which its access decides.
            if let Some(runtime) = self.node.runtime.get() {
                runtime.update(id, thread.update()).await?;
            }
            Ok(())
        })
    }
}
