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
use crate::adapter::Site;

pub(super) struct Project {
    key: String,
    directory: String,
    node: Arc<Site>,
}

/// How a session stands, by the word of every OpenCode in its project.
#[derive(Debug, PartialEq)]
enum Standing {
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
fn standing(replies: Vec<(PathBuf, Reply)>) -> Standing {
    let rank = |reply: &Reply| match reply {
        Reply::Gone => (0, 0),
        Reply::State { turn: Turn::Idle, seen, .. } => (1, *seen),
        Reply::State { seen, .. } => (3, *seen),
        // It may be in the middle of a turn.
        _ => (2, 0),
    };
    match replies.into_iter().max_by_key(|(_, reply)| rank(reply)) {
        None => Standing::Closed,
        Some((socket, Reply::State { turn, restricted, .. })) => Standing::Open { socket, turn, restricted },
        Some((_, Reply::Gone)) => Standing::Gone,
        Some((_, other)) => Standing::Unknown(failure(other)),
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
    pub(super) fn at(address: &str, node: &Arc<Site>) -> Result<Self, Error> {
        let (key, directory) = address.split_once(':').filter(|(key, _)| !key.is_empty()).ok_or_else(|| {
            let given = text::excerpt(address);
            Error::invalid(format!("{given} is not an OpenCode address; start the watch from inside OpenCode"))
        })?;
        Ok(Self { key: key.into(), directory: directory.into(), node: node.clone() })
    }

    async fn standing(&self, session: &ThreadId) -> Standing {
        standing(link::survey(&self.node.home, &self.key, &Request { session: Some(session), wake: None }).await)
    }

    fn closed(&self) -> String {
        format!("no OpenCode with wakeful's plugin is open in {}; `wakeful doctor` says more", self.directory)
    }

    async fn steers(&self, thread: &ThreadId) -> bool {
        let Some(runtime) = self.node.runtime.get() else { return false };
        runtime.thread(thread).await.is_ok_and(|view| view.mode == Mode::Steer)
    }
}

impl Host for Project {
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            let socket = match self.standing(&wake.thread).await {
                Standing::Open { socket, .. } => socket,
                Standing::Gone => return Answer::Gone,
                Standing::Closed => return Answer::Retry(self.closed()),
                Standing::Unknown(why) => return Answer::Retry(why),
            };
            let offer = Offer { id: &wake.id, text: &wake.text, steer: self.steers(&wake.thread).await };
            match link::ask(&socket, &Request { session: Some(&wake.thread), wake: Some(offer) }).await {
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
            Some(match self.standing(thread).await {
                Standing::Open { turn, restricted, .. } => {
                    let mut update = ThreadUpdate::from(turn);
                    update.access = Some(access(restricted));
                    update
                }
                Standing::Closed => Turn::Blocked.into(),
                // Only the answer to an offer can end the thread, or put the cause in a listing.
                Standing::Gone | Standing::Unknown(_) => Turn::Idle.into(),
            })
        })
    }

    fn can_wake<'a>(&'a self, thread: &'a ThreadId) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            match self.standing(thread).await {
                Standing::Open { .. } => Ok(()),
                Standing::Gone => Err(Error::new(ErrorCode::NotFound, format!("OpenCode has no session {thread}"))),
                Standing::Closed => Err(Error::unavailable(self.closed())),
                Standing::Unknown(why) => Err(Error::unavailable(why)),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(turn: Turn, seen: u64) -> Reply {
        Reply::State { turn, restricted: false, seen }
    }

    fn between(first: Reply, second: Reply) -> Standing {
        standing(vec![("first".into(), first), ("second".into(), second)])
    }

    fn first(turn: Turn) -> Standing {
        Standing::Open { socket: "first".into(), turn, restricted: false }
    }

    #[test]
    fn the_last_opencode_to_use_a_session_wakes_it() {
        assert_eq!(between(state(Turn::Idle, 9), state(Turn::Idle, 0)), first(Turn::Idle));
        assert_eq!(between(state(Turn::Idle, 0), Reply::Gone), first(Turn::Idle));
    }

    #[test]
    fn an_opencode_that_is_or_may_be_busy_holds_the_wake() {
        assert_eq!(between(state(Turn::Running, 1), state(Turn::Idle, 9)), first(Turn::Running));
        let silent = Reply::Failed { why: "silent".into() };
        assert_eq!(between(silent, state(Turn::Idle, 9)), Standing::Unknown("silent".into()));
    }
}
