//! What people wrote. A conversation is some top-level [`List`]s, and a list of children for any [`Entry`] of those:
//! for a pull request, its comments and reviews, and each review's inline comments; for a discussion,
//! its comments, and each one's replies.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_protocol::Verdict;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{Listed, Listing, Words, visible};

/// A comment, a submitted review, or a comment inside a review.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Post {
    /// Where it is.
    pub url: String,
    /// Who wrote it, without any `[bot]`; `None` for a deleted account.
    pub author: Option<String>,
    /// Whether the author is an app.
    pub bot: bool,
    /// Whether the author is an owner, a member, a collaborator, a bot, or a reviewer who may push.
    pub trusted: bool,
    /// Whether the token's account wrote it.
    pub by_account: bool,
    /// Whether it contains `<!-- wakeful -->`.
    pub marked: bool,
    /// Whether its body is blank.
    pub blank: bool,
    /// Its snippet.
    pub snippet: String,
    /// The file that it is about.
    pub path: Option<String>,
    /// Its state, if it is a review.
    pub review: Option<Verdict>,
    /// When it became visible to others.
    pub published: Timestamp,
    /// When it was last edited.
    pub edited: Option<Timestamp>,
    /// What it says.
    pub words: Words,
    /// The line of the file that it is about.
    pub line: Option<u32>,
    /// The id of the first comment of its review thread, if it is in one.
    pub opener: Option<String>,
    /// Whether that thread is resolved. This is found out only for a post that some watch has not seen.
    pub resolved: Option<bool>,
    /// What it replies to.
    pub answers: Option<Answered>,
    /// Whether it has a reaction that a bot may have given.
    pub has_reactions: bool,
}

/// The post that a reply answers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answered {
    /// Its snippet.
    pub snippet: String,
    /// Whether its author is trusted, or is the token's account.
    pub trusted: bool,
}

/// Enough of a conversation to explain it to every watch that it was read for.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    /// Parents come before their children.
    pub lists: Vec<List>,
}

impl Remarks {
    /// Every entry of every list.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.lists.iter().flat_map(|list| &list.listing.items)
    }
}

/// The newest part of one list.
#[derive(Clone, Debug)]
pub struct List {
    /// Which list it is.
    pub id: ListId,
    /// Its entries, newest first.
    pub listing: Listing<Entry>,
}

/// A post, and what it takes to track it.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The forge's id for it.
    pub node: String,
    /// How it stands.
    pub version: Version,
    /// The time that its list is ordered by.
    pub rank: Timestamp,
    /// How many replies or inline comments it has.
    pub children: usize,
    /// Whether it was deleted, and is listed only to hold its children. It is never told.
    pub placeholder: bool,
    /// What was written.
    pub post: Post,
}

impl Entry {
    pub(crate) fn id(&self) -> PostId {
        PostId(xxh3_64(self.node.as_bytes()))
    }

    /// The list that holds its children.
    pub fn child_list(&self) -> ListId {
        ListId(self.id().0)
    }
}

impl Listed for Entry {
    fn node(&self) -> &str {
        &self.node
    }
}

/// The hash of a post's node id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct PostId(u64);

/// A top-level list, or the children of a post. These values are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ListId(u64);

impl ListId {
    /// The comments on an issue or a pull request.
    pub const COMMENTS: Self = Self(0);
    /// A pull request's reviews.
    pub const REVIEWS: Self = Self(1);
    /// A discussion's comments.
    pub const DISCUSSION: Self = Self(2);
}

/// A post's [`Version`] as it is stored: a hash, above one bit that says whether it is dismissed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp(u64);

impl Stamp {
    /// Set where the hash is of the visible text. The stamps of the store's format 1 have only the bits below it.
    const VISIBLE: u64 = 1 << 32;

    fn new(hash: u64, dismissed: bool) -> Self {
        Self(u64::from((hash as u32) << 1 | u32::from(dismissed)))
    }

    pub(crate) fn is_dismissed(self) -> bool {
        self.0 & 1 == 1
    }

    fn same_text(self, other: Self) -> bool {
        self.0 >> 1 == other.0 >> 1
    }
}

/// How a post stands, to be compared with the stamp that a watch has of it.
#[derive(Clone, Copy, Debug)]
pub struct Version {
    pub(crate) stamp: Stamp,
    /// What format 1 stored: a hash of the whole body and its edit time, or 0 if it was never edited.
    format_1: Stamp,
}

impl Version {
    /// The version of a post with this Markdown.
    pub fn new(edited: Option<Timestamp>, body: &str, dismissed: bool) -> Self {
        let Stamp(visible) = Stamp::new(visible::hash(body), dismissed);
        let edit = edited.map_or(0, |at| {
            xxh3_64_with_seed(body.as_bytes(), at.as_second().cast_unsigned())
        });
        Self {
            stamp: Stamp(Stamp::VISIBLE | visible),
            format_1: Stamp::new(edit, dismissed),
        }
    }

    pub(crate) fn reads_as(self, seen: Stamp) -> bool {
        seen.same_text(self.stamp) || seen.same_text(self.format_1)
    }
}
