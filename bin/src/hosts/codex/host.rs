//! Delivery. Codex removes no duplicates, so each offer first looks for the wake in the queue and in the turns.
//! A steered message is in neither until the model reads it, so a [`Receipt`] is written before one is sent.

use std::{path::PathBuf, sync::Arc};

use futures::future::BoxFuture;
use jiff::Timestamp;
use serde_json::{Value, json};
use wakeful_actors::Host;
use wakeful_protocol::{Answer, Error, ErrorCode, Mode, ThreadId, ThreadUpdate, Turn, Wake};

use super::{
    daemon::{Daemon, Failure},
    follow,
    receipt::Receipt,
};
use crate::adapter::NodeHandle;

pub(super) struct CodexHost {
    pub(super) socket: PathBuf,
    pub(super) node: Arc<NodeHandle>,
}

impl Host for CodexHost {
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            self.offer(wake).await.unwrap_or_else(|failure| match failure {
                Failure::Gone(_) => Answer::Gone,
                other => Answer::Retry(other.to_string()),
            })
        })
    }

    fn thread_state<'a>(&'a self, thread: &'a ThreadId) -> BoxFuture<'a, Option<ThreadUpdate>> {
        let observed = async { Daemon::connect(&self.socket).await?.observe(thread).await };
        // Idle lets the offer go ahead, whose failure then shows in listings.
        Box::pin(async { Some(observed.await.unwrap_or_else(|_| Turn::Idle.into())) })
    }

    fn can_wake<'a>(&'a self, thread: &'a ThreadId) -> BoxFuture<'a, Result<(), Error>> {
        let loaded = async { Daemon::connect(&self.socket).await?.load(thread).await };
        Box::pin(async {
            loaded.await.map(drop).map_err(|failure| {
                let is_gone = matches!(failure, Failure::Gone(_));
                let code = if is_gone {
                    ErrorCode::NotFound
                } else {
                    ErrorCode::Unavailable
                };
                Error::new(code, format!("this thread could not be woken: {failure}"))
            })
        })
    }

    fn withdraw<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, bool> {
        Box::pin(async { self.dequeue(wake).await.unwrap_or(false) })
    }
}

impl CodexHost {
    async fn offer(&self, wake: &Wake) -> Result<Answer, Failure> {
        let runtime = self
            .node
            .runtime
            .get()
            .ok_or_else(|| Error::unavailable("the node is starting"))?;
        let view = runtime.thread(&wake.thread).await?;
        let mut daemon = Daemon::connect(&self.socket).await?;
        daemon.read(&wake.thread).await?;
        // Before the thread is loaded, which may start its queue.
        let history = daemon.history(&view).await?;
        let stopped = follow::stop_if_interrupted(runtime, &view, &history).await?;
        if stopped {
            return Ok(Answer::Busy);
        }
        let turn = daemon.load(&wake.thread).await?.turn;
        // The queue comes first, since a message moves from there to the turns.
        if let Some(entry) = daemon.queued(wake).await? {
            return start(&mut daemon, wake, &entry).await;
        }
        let history = daemon.history(&view).await?;
        if history.began_a_turn(wake) {
            return Ok(Answer::Accepted);
        }
        let receipt = Receipt::of(&self.node, &wake.thread);
        if let Some(steered) = receipt.turn_of(wake) {
            if daemon.turn_holds(&steered, wake).await? {
                return Ok(Answer::Accepted);
            } else if history.running_turn() == Some(&steered) {
                return Ok(Answer::Retry(
                    "the running turn may have it already, and has not read it yet".into(),
                ));
            }
        }
        match (turn, history.running_turn()) {
            _ if history.is_unsettled(Timestamp::now().as_second()) => Ok(Answer::Busy),
            (Some(Turn::Running), Some(running)) if view.mode == Mode::Steer => {
                steer(&mut daemon, wake, running, &receipt).await
            }
            (Some(Turn::Idle), None) => {
                let added: Value = daemon.call("thread/queue/add", message(wake)).await?;
                start(&mut daemon, wake, &added["queuedSubmission"]["id"]).await
            }
            _ => Ok(Answer::Busy),
        }
    }

    async fn dequeue(&self, wake: &Wake) -> Result<bool, Failure> {
        let mut daemon = Daemon::connect(&self.socket).await?;
        let Some(entry) = daemon.queued(wake).await? else {
            return Ok(false);
        };
        let params = json!({ "threadId": wake.thread, "queuedSubmissionId": entry });
        let answer: Value = daemon.call("thread/queue/delete", params).await?;
        Ok(answer["deleted"] == true)
    }
}

fn message(wake: &Wake) -> Value {
    json!({ "threadId": wake.thread, "clientUserMessageId": wake.id, "input": [{ "type": "text", "text": wake.text }] })
}

/// Starts a queued wake, as an interrupt or a crash pauses the queue. It is accepted only once it has left the queue,
/// so that it can neither wait there unseen nor outlive a Stop.
async fn start(daemon: &mut Daemon, wake: &Wake, entry: &Value) -> Result<Answer, Failure> {
    let params = json!({ "threadId": wake.thread, "queuedSubmissionId": entry });
    match daemon.call::<Value>("thread/queue/start", params).await {
        Ok(_) => Ok(Answer::Accepted),
        Err(Failure::Refused(_, why)) => Ok(match daemon.queued(wake).await? {
            Some(_) => Answer::Retry(format!("it waits in Codex's queue: {why}")),
            None => Answer::Accepted,
        }),
        Err(failure) => Err(failure),
    }
}

async fn steer(daemon: &mut Daemon, wake: &Wake, turn: &str, receipt: &Receipt) -> Result<Answer, Failure> {
    receipt.write(wake, turn)?;
    let mut params = message(wake);
    params["expectedTurnId"] = turn.into();
    match daemon.call::<Value>("turn/steer", params).await {
        Ok(_) => Ok(Answer::Accepted),
        // The turn has just ended, or is of a kind that takes no messages.
        Err(Failure::Refused(..)) => {
            receipt.discard();
            Ok(Answer::Busy)
        }
        Err(failure) => Err(failure),
    }
}
