//! What a watch asks of a forge's shared reads, and what it gets back.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use wakeful_forge::{Known, Node, ReadError, Reading, Target};
use wakeful_protocol::{Error, ErrorCode};

use super::When;

/// What a watch reads, and what it knows of that.
pub struct Interest {
    pub target: Arc<Target>,
    pub node: Option<Arc<Node>>,
    /// The commit whose checks were last asked for.
    pub head: Option<Box<str>>,
    pub known: Known,
    /// A ticket by the name that it was started with, which a host may ask for its snapshot by.
    pub ticket_as_given: Option<Arc<Target>>,
}

/// A watch's request for its next read. It replaces the watch's earlier one.
pub struct ReadOrder {
    pub interest: Interest,
    pub when: When,
    pub every: Duration,
    /// Whether its checks are running, or it has changed lately.
    pub lively: bool,
    /// When its last read was issued, or else when it began.
    pub last_read: Timestamp,
    /// The same, of a read that did not leave out the merge state.
    pub last_thorough_read: Timestamp,
    /// From when on the read is to be afresh.
    pub reread_at: Timestamp,
}

/// A read, as each of its watches gets it.
pub struct ReadAnswer {
    pub result: Result<Reading, ReadError>,
    /// Whether it failed through its target, and not through the host.
    pub is_own_failure: bool,
    pub afresh: bool,
    pub is_thorough: bool,
    pub issued: Timestamp,
    /// The same for a whole batch, so that one which failed together retries together.
    pub at: Timestamp,
}

impl ReadAnswer {
    /// For a target that was not read, through no fault of its own.
    pub(crate) fn unread(error: ReadError, now: Timestamp) -> Self {
        Self {
            result: Err(error),
            is_own_failure: false,
            afresh: false,
            is_thorough: false,
            issued: now,
            at: now,
        }
    }
}

/// The error that refuses a start, unless the read may yet succeed.
pub fn refusal(error: &ReadError) -> Option<Error> {
    match error {
        ReadError::NotFound(message) => Some(Error::new(ErrorCode::NotFound, message)),
        ReadError::Mistaken(message) => Some(Error::invalid(message)),
        ReadError::Unauthenticated(message) => Some(Error::new(ErrorCode::Unauthenticated, message)),
        _ => None,
    }
}

/// What someone can do about a read that keeps failing. `None` is a rate limit, which ends by itself.
pub(crate) fn cure(error: &ReadError) -> Option<&'static str> {
    Some(match error {
        ReadError::RateLimited { .. } | ReadError::Rationed { .. } => return None,
        ReadError::Offline(_) | ReadError::Outage(_) => "Check the network, any proxy, and the host's configured URL",
        ReadError::Unauthenticated(_) => "Once there is a good token, `wakeful doctor` shows that it works",
        ReadError::NotFound(_) | ReadError::Mistaken(_) => "Check that it still exists, and that the token may read it",
        ReadError::Unanswered(_) | ReadError::Failed(_) => "The host may have an incident, so check its status page",
    })
}
