//! Which tags a release watch waits for.

use serde::{Deserialize, Serialize};
use wakeful_protocol::{Error, text};
use wildmatch::WildMatch;

/// Git allows none of these in a tag, but for the braces, which are far more likely another sort of pattern.
const REFUSED: [char; 7] = ['[', '{', '}', '\\', '^', '~', ':'];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Tags {
    Any,
    Exact(String),
    Pattern(String),
}

impl Tags {
    pub(super) fn new(given: Option<&str>) -> Result<Self, Error> {
        let Some(given) = given else { return Ok(Self::Any) };
        let tag = text::trim(given);
        let tag = tag.strip_prefix("refs/tags/").unwrap_or(tag);
        let is_refused = |c: char| REFUSED.contains(&c) || c.is_whitespace() || text::is_unprintable(c);
        if !(1..=text::MAX_SNIPPET).contains(&tag.chars().count()) || tag.contains(is_refused) || tag.contains("..") {
            return Err(Error::invalid(format!(
                "{} is not a tag or a pattern for one; give up to {} characters such as `v1.4.0` or `v1.4.*`, where only \
                 `*` and `?` are special",
                text::excerpt(given),
                text::MAX_SNIPPET
            )));
        }
        Ok(match tag {
            "*" => Self::Any,
            _ if tag.contains(['*', '?']) => Self::Pattern(tag.into()),
            _ => Self::Exact(tag.into()),
        })
    }

    pub(super) fn exact(&self) -> Option<&str> {
        match self {
            Self::Exact(tag) => Some(tag),
            Self::Any | Self::Pattern(_) => None,
        }
    }

    /// Letter case counts, as it does for git. The forge itself has looked for an exact tag.
    pub(super) fn matches(&self, tag: &str) -> bool {
        match self {
            Self::Any | Self::Exact(_) => true,
            Self::Pattern(pattern) => WildMatch::new(pattern).matches(tag),
        }
    }
}
