//! A ticket's own state and history.

use jiff::Timestamp;
use wakeful_protocol::{Section, TicketState};

/// An issue, a pull request or a discussion, apart from its remarks. Logins have no `[bot]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    /// Which of the three it is.
    pub section: Section,
    /// Who opened it.
    pub author: Option<String>,
    /// Whether that is an owner, a member, a collaborator or a bot.
    pub author_trusted: bool,
    /// Its title.
    pub title: String,
    /// Its description.
    pub body: Description,
    /// Whether it is open.
    pub state: TicketState,
    /// Why it is closed, in lower case.
    pub close_reason: Option<String>,
    /// Whether it is a draft pull request.
    pub draft: bool,
    /// The full SHA of the commit that its merge made.
    pub merge_commit: Option<String>,
    /// A discussion's chosen answer.
    pub answer: Option<ChosenAnswer>,
    /// The latest deeds, oldest first. A discussion has no timeline, so it lists only its close, by nobody.
    pub history: Vec<Act>,
}

/// A description, trimmed and without any footer between `<!-- wakeful:begin -->` and `<!-- wakeful:end -->`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// A stable hash of what a reader sees of it.
    pub hash: u64,
    /// A hash of its source, which is what the store's format 1 holds.
    pub source_hash: u64,
    /// Its snippet.
    pub snippet: String,
    /// Who last edited it.
    pub editor: Option<String>,
    /// When.
    pub edited: Option<Timestamp>,
}

/// The comment that answers a discussion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChosenAnswer {
    /// The comment's id.
    pub id: String,
    /// Where it is.
    pub url: String,
    /// Its snippet.
    pub snippet: String,
    /// Whether its author is an owner, a member, a collaborator or a bot.
    pub trusted: bool,
    /// Who chose it.
    pub chosen_by: Option<String>,
    /// When.
    pub chosen: Option<Timestamp>,
}

/// An event in a ticket's timeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Act {
    /// Its id.
    pub id: String,
    /// When it happened.
    pub at: Timestamp,
    /// Who did it.
    pub actor: Option<String>,
    /// Its own link, if it has one.
    pub url: Option<String>,
    /// What was done.
    pub deed: Deed,
}

/// What can be done to a ticket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Deed {
    /// Closed, for this reason in lower case.
    Closed(Option<String>),
    /// Reopened.
    Reopened,
    /// Merged.
    Merged,
    /// Marked ready for review.
    Readied,
    /// Given this title.
    Renamed(String),
}
