//! Where a pull request's reviewers stand.

use jiff::Timestamp;

use crate::Listed;

/// Its reviews, taken together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reviews {
    /// The requests for changes that stand, from reviewers who may push.
    pub objections: Vec<Objection>,
    /// The logins whose review is still requested. A team is `None`.
    pub requested: Vec<Option<String>>,
    /// Its newest review threads.
    pub threads: Vec<ReviewThread>,
    /// How many more it has.
    pub unread_threads: usize,
}

/// What the rules on approval make of the reviews.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// It has the approvals that it needs.
    Approved,
    /// It lacks one.
    ReviewRequired,
    /// Someone asks for changes.
    ChangesRequested,
}

/// A review that requests changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objection {
    /// Its author; `None` for a deleted account.
    pub author: Option<String>,
    /// Where it is.
    pub url: String,
}

/// A conversation about some lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReviewThread {
    /// Its node id.
    pub id: String,
    /// Whether someone has marked it resolved.
    pub resolved: bool,
}

impl Listed for ReviewThread {
    fn node(&self) -> &str {
        &self.id
    }
}

/// A bot's reaction to the description, or to a comment by the account or by some watch's agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reacted {
    /// One that is taken away and given again has a new one.
    pub id: String,
    /// The bot, without any `[bot]`.
    pub author: String,
    /// Which it is.
    pub emoji: Emoji,
    /// When it was given.
    pub at: Timestamp,
    /// What it is on.
    pub url: String,
}

/// The reactions that review bots speak through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emoji {
    /// It has no objection.
    ThumbsUp,
    /// It is at work.
    Eyes,
}
