//! What a repository has released.

use jiff::Timestamp;

/// A repository's releases, or the one with the tag that was asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Releases {
    /// By when they were created, with the newest first.
    pub listed: Vec<Release>,
    /// If the list was too long to read: those created at this time or earlier may be missing.
    pub cut_at: Option<Timestamp>,
}

/// A release, or the draft of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    /// Its node id, which it keeps when it is published or promoted.
    pub id: String,
    /// Its tag's name.
    pub tag: String,
    /// Its page, if the link is http(s).
    pub url: Option<String>,
    /// Whether it is marked as not ready for production.
    pub prerelease: bool,
    /// This may be long before it was published.
    pub created: Timestamp,
    /// `None` for a draft.
    pub published: Option<Timestamp>,
}
