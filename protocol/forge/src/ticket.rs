//! A ticket's own state and history.

use jiff::Timestamp;
use wakeful_protocol::{Section, TicketState, text};
use xxhash_rust::xxh3::xxh3_64;

use crate::visible;

/// What a host puts round the part of a description that it writes itself.
const FOOTER: (&str, &str) = ("<!-- wakeful:begin -->", "<!-- wakeful:end -->");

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

impl Description {
    /// The description with this Markdown.
    pub fn new(markdown: &str, editor: Option<String>, edited: Option<Timestamp>) -> Self {
        let body = without_footers(markdown);
        Self {
            hash: visible::hash(&body),
            source_hash: xxh3_64(body.as_bytes()),
            snippet: text::snippet(&body),
            editor,
            edited,
        }
    }
}

/// A description as it is compared. An end closes the nearest beginning, so a stray one hides none of the text.
fn without_footers(body: &str) -> String {
    let (begin, end) = FOOTER;
    let body = body.replace("\r\n", "\n");
    let kept: String = body
        .split_inclusive(end)
        .map(|piece| {
            piece
                .rsplit_once(begin)
                .filter(|_| piece.ends_with(end))
                .map_or(piece, |(before, _)| before)
        })
        .collect();
    text::trim(&kept).to_owned()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_is_compared_without_its_footers() {
        let spelled = |body: &str| body.replace('[', FOOTER.0).replace(']', FOOTER.1);
        for (given, kept) in [
            (" a\r\nb\r\n\r\n[badge]\n", "a\nb"),
            ("[one]a[two]b[three]", "ab"),
            ("a[unclosed", "a[unclosed"),
            ("a]b", "a]b"),
            ("a[stray\n[badge]", "a[stray"),
        ] {
            assert_eq!(without_footers(&spelled(given)), spelled(kept), "{given}");
        }
    }
}
