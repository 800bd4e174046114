//! A [`Project`] is a folder, and the [`Host`] of its sessions.
//!
//! Several OpenCodes may be open in it. They share their sessions, but each knows only its own turns, so all are asked.

use std::{path::PathBuf, sync::Arc};

use futures::future::BoxFuture;
use wakeful_actors::Host;
use wakeful_protocol::{Answer, Error, ErrorCode, Mode, ThreadId, ThreadUpdate, Turn, Wake, text};

use super::{
    access,
    link::{self, Offer, Reply, Request},
};
use crate::adapter::NodeHandle;

pub(super) struct Project {
    key: String,
    directory: String,
    node: Arc<NodeHandle>,
}

/// How a session stands, by the word of every OpenCode in its project.
#[derive(Debug, PartialEq)]
enum SessionState {
    /// None is running.
    Closed,
    Gone,
    Unknown(String),
    Open {
        socket: PathBuf,
        turn: Turn,
        restricted: bool,
    },
}

/// The one to speak for a session is the one that is busy with it, or else the last to have used it.
fn session_state(replies: Vec<(PathBuf, Reply)>) -> SessionState {
    let rank = |reply: &Reply| match reply {
        Reply::Gone => (0, 0),
        Reply::State {
            turn: Turn::Idle, seen, ..
        } => (1, *seen),
        Reply::State { seen, .. } => (3, *seen),
        // It may be in the middle of a turn.
        _ => (2, 0),
    };
    match replies.into_iter().max_by_key(|(_, reply)| rank(reply)) {
        None => SessionState::Closed,
        Some((socket, Reply::State { turn, restricted, .. })) => SessionState::Open {
            socket,
            turn,
            restricted,
        },
        Some((_, Reply::Gone)) => SessionState::Gone,
        Some((_, other)) => SessionState::Unknown(failure(other)),
    }
}

pub(super) fn failure(reply: Reply) -> String {
    match reply {
        Reply::Failed { why } => why,
        other => format!("the OpenCode plugin answered {other:?}, which was not asked for"),
    }
}

impl Project {
    /// An address is `KEY:DIRECTORY`.
    pub(super) fn at(address: &str, node: &Arc<NodeHandle>) -> Result<Self, Error> {
        let (key, directory) = address
            .split_once(':')
            .filter(|(key, _)| !key.is_empty())
            .ok_or_else(|| {
                let given = text::excerpt(address);
                Error::invalid(format!(
                    "{given} is not an OpenCode address; start the watch from inside OpenCode"
                ))
            })?;
        Ok(Self {
            key: key.into(),
            directory: directory.into(),
            node: node.clone(),
        })
    }

    async fn session_state(&self, session: &ThreadId) -> SessionState {
        session_state(
            link::ask_all(
                &self.node.home,
                &self.key,
                &Request {
                    session: Some(session),
                    wake: None,
                },
            )
            .await,
        )
    }

    fn closed(&self) -> String {
        format!(
            "no OpenCode with wakeful's plugin is open in {}; `wakeful doctor` says more",
            self.directory
        )
    }

    async fn steers(&self, thread: &ThreadId) -> bool {
        let Some(runtime) = self.node.runtime.get() else {
            return false;
        };
        runtime.thread(thread).await.is_ok_and(|view| view.mode == Mode::Steer)
    }
}

impl Host for Project {
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            let socket = match self.session_state(&wake.thread).await {
                SessionState::Open { socket, .. } => socket,
                SessionState::Gone => return Answer::Gone,
                SessionState::Closed => return Answer::Retry(self.closed()),
                SessionState::Unknown(why) => return Answer::Retry(why),
            };
            let offer = Offer {
                id: &wake.id,
                text: &wake.text,
                steer: self.steers(&wake.thread).await,
            };
            match link::ask(
                &socket,
                &Request {
                    session: Some(&wake.thread),
                    wake: Some(offer),
                },
            )
            .await
            {
                Some(Reply::Started) => Answer::TurnStarted,
                Some(Reply::Known) => Answer::Accepted,
                Some(Reply::Busy) => Answer::Busy,
                Some(Reply::Gone) => Answer::Gone,
                Some(other) => Answer::Retry(failure(other)),
                None => Answer::Retry(self.closed()),
            }
        })
    }

    fn thread_state<'a>(&'a self, thread: &'a ThreadId) -> BoxFuture<'a, Option<ThreadUpdate>> {
        Box::pin(async {
            Some(match self.session_state(thread).await {
                SessionState::Open { turn, restricted, .. } => {
                    let mut update = ThreadUpdate::from(turn);
                    update.access = Some(access(restricted));
                    update
                }
                SessionState::Closed => Turn::Blocked.into(),
                // Only the answer to an offer can end the thread, or put the cause in a listing.
                SessionState::Gone | SessionState::Unknown(_) => Turn::Idle.into(),
            })
        })
    }

    fn can_wake<'a>(&'a self, thread: &'a ThreadId) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            match self.session_state(thread).await {
                SessionState::Open { .. } => Ok(()),
                SessionState::Gone => Err(Error::new(
                    ErrorCode::NotFound,
                    format!("OpenCode has no session {thread}"),
                )),
                SessionState::Closed => Err(Error::unavailable(self.closed())),
                SessionState::Unknown(why) => Err(Error::unavailable(why)),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(turn: Turn, seen: u64) -> Reply {
        Reply::State {
            turn,
            restricted: false,
            seen,
        }
    }

    fn between(first: Reply, second: Reply) -> SessionState {
        session_state(vec![("first".into(), first), ("second".into(), second)])
    }

    fn first(turn: Turn) -> SessionState {
        SessionState::Open {
            socket: "first".into(),
            turn,
            restricted: false,
        }
    }

    #[test]
    fn the_last_opencode_to_use_a_session_wakes_it() {
        assert_eq!(between(state(Turn::Idle, 9), state(Turn::Idle, 0)), first(Turn::Idle));
        assert_eq!(between(state(Turn::Idle, 0), Reply::Gone), first(Turn::Idle));
    }

    #[test]
    fn an_opencode_that_is_or_may_be_busy_holds_the_wake() {
        assert_eq!(
            between(state(Turn::Running, 1), state(Turn::Idle, 9)),
            first(Turn::Running)
        );
        let silent = Reply::Failed { why: "silent".into() };
        assert_eq!(
            between(silent, state(Turn::Idle, 9)),
            SessionState::Unknown("silent".into())
        );
    }
}
