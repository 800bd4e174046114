//! A ticket as it was last read.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

words! {
    /// Whether a ticket is open.
    TicketState, "a state of a ticket" {
        /// It is.
        Open = "open",
        /// It is closed, and was not merged.
        Closed = "closed",
        /// It is a merged pull request.
        Merged = "merged",
    }
}

/// The latest read of an issue, a pull request or a discussion, which all its watches share.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TicketSnapshot {
    /// Where it is.
    pub url: String,
    /// Its title, on one line.
    pub title: String,
    /// Whether it is open.
    pub state: TicketState,
    /// Whether it is a draft pull request.
    pub draft: bool,
    /// Whether it is a discussion with a chosen answer.
    pub answered: bool,
    /// Its comments, not counting reviews and replies.
    pub comments: u32,
    /// When it was read.
    pub read_at: Timestamp,
}

impl TicketSnapshot {
    /// A ticket with no comments, that is neither a draft nor answered.
    #[doc(hidden)]
    pub fn new(url: String, title: String, state: TicketState, read_at: Timestamp) -> Self {
        Self {
            url,
            title,
            state,
            draft: false,
            answered: false,
            comments: 0,
            read_at,
        }
    }
}
