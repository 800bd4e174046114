//! Delivery. Each question and each offer reads the thread afresh.

use std::sync::Arc;

use futures::future::BoxFuture;
use wakeful_actors::{Host, Runtime};
use wakeful_protocol::{Access, Answer, Error, ThreadId, ThreadUpdate, Timestamp, Wake};

use super::{
    follow::{self, Occasion},
    id_there,
    server::{Dispatched, Server},
    standing::Standing,
};
use crate::{adapter::NodeHandle, config::t3::Settings};

/// The host at one address.
pub(super) struct T3Host {
    pub(super) address: String,
    pub(super) settings: Settings,
    pub(super) node: Arc<NodeHandle>,
}

impl Host for T3Host {
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        Box::pin(async move {
            self.offer(wake)
                .await
                .unwrap_or_else(|error| Answer::Retry(error.message))
        })
    }

    fn thread_state<'a>(&'a self, thread: &'a ThreadId) -> BoxFuture<'a, Option<ThreadUpdate>> {
        Box::pin(async move {
            let (_, standing) = self.read(thread).await.ok()?;
            let reconciled = follow::reconcile(self.runtime().ok()?, thread, &standing, Occasion::Check).await;
            reconciled.is_ok().then(|| standing.update())
        })
    }

    fn can_wake<'a>(&'a self, thread: &'a ThreadId) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(self.admit(thread))
    }
}

impl T3Host {
    fn runtime(&self) -> Result<&Runtime, Error> {
        let runtime = self.node.runtime.get();
        runtime.ok_or_else(|| Error::unavailable("the node is still starting"))
    }

    async fn read(&self, thread: &ThreadId) -> Result<(Server<'_>, Standing), Error> {
        let server = Server::connect(&self.settings).await?;
        let standing = follow::observe(&server.list().await?, id_there(&self.address, thread))?;
        Ok((server, standing))
    }

    async fn admit(&self, thread: &ThreadId) -> Result<(), Error> {
        let (_, standing) = self.read(thread).await?;
        let runtime = self.runtime()?;
        let Some(refusal) = standing.refusal(id_there(&self.address, thread), Timestamp::now()) else {
            // Access decides a command's start. And a repeated start must not return a watch that is about to end.
            return follow::reconcile(runtime, thread, &standing, Occasion::Start)
                .await
                .map(drop);
        };
        // The turn is left alone: with no watch, nothing would ever unblock it.
        if runtime.thread(thread).await?.access == Some(Access::Full) {
            runtime.update(thread, standing.access().into()).await?;
        }
        Err(refusal)
    }

    async fn offer(&self, wake: &Wake) -> Result<Answer, Error> {
        // The runtime offers a wake even when its last question went unanswered.
        let (server, standing) = self.read(&wake.thread).await?;
        let runtime = self.runtime()?;
        let any_ended = follow::reconcile(runtime, &wake.thread, &standing, Occasion::Check).await?;
        let mode = runtime.thread(&wake.thread).await?.mode;
        let Some(thread) = standing.wakeable(mode).filter(|_| !any_ended) else {
            return Ok(Answer::Busy);
        };
        Ok(match server.dispatch(&server.protocol.command(thread, wake)).await? {
            Dispatched::Taken => Answer::Accepted,
            // The run has just ended, or cannot be steered.
            Dispatched::Refused(_) if thread.active_run.is_some() => Answer::Busy,
            Dispatched::Refused(cause) => Answer::Retry(format!("T3 Code refused the wake: {cause}")),
        })
    }
}
