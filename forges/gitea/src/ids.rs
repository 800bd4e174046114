//! The ids that watches store. Each begins with the number of its repository, which outlives a rename.

use std::fmt::Display;

/// The id of something in a repository. Two servers can give out the same numbers, so it has the host too.
pub(crate) fn node(repository: i64, host: &str, what: impl Display) -> String {
    format!("{repository}/{host}/{what}")
}

/// The id of a status, whose own number is unique only within its commit.
pub(crate) fn status(repository: i64, sha: &str, number: i64) -> String {
    format!("{repository}/{sha}/{number}")
}

/// The repository, commit and number in the id of a status.
pub(crate) fn parse_status(id: &str) -> Option<(i64, &str, i64)> {
    let (sha, number) = id.split_once('/')?.1.split_once('/')?;
    Some((repository(id)?, sha, number.parse().ok()?))
}

pub(crate) fn repository(id: &str) -> Option<i64> {
    id.split('/').next()?.parse().ok()
}

/// The full SHA in the id of a commit.
pub(crate) fn sha(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or(id)
}
