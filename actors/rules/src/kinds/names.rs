//! The names by which a start picks a commit, a workflow or an environment, and short lists of such names.

use wakeful_protocol::{Error, text};

/// From git's shortest abbreviation to a whole SHA-256.
const SHA_LENGTHS: std::ops::RangeInclusive<usize> = 4..=64;
/// The longest that GitHub lets an environment's name be.
const MAX_NAME: usize = 255;
/// The most names that a watch keeps in one list, and the most characters of each.
const MAX_KEPT: usize = 20;
const MAX_KEPT_CHARS: usize = 100;
/// The same, of those that a sentence shows.
const MAX_SHOWN: usize = 8;
const MAX_SHOWN_CHARS: usize = 40;

/// A SHA in lower case, whole or short.
pub(super) fn sha(given: &str) -> Result<String, Error> {
    let sha = text::trim(given).to_ascii_lowercase();
    if !SHA_LENGTHS.contains(&sha.len()) || !sha.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let given = text::excerpt(given);
        return Err(Error::invalid(format!(
            "{given} is not a SHA, and a branch can move; give what `git rev-parse` prints"
        )));
    }
    Ok(sha)
}

/// Whether two SHAs may be one commit's.
pub(super) fn abbreviates(one: &str, other: &str) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

/// The name of `what`, trimmed. A refusal shows the `example`.
pub(super) fn name(given: &str, what: &str, example: &str) -> Result<String, Error> {
    let name = text::trim(given);
    if !(1..=MAX_NAME).contains(&name.chars().count()) || name.contains(char::is_control) {
        let given = text::excerpt(given);
        return Err(Error::invalid(format!(
            "{given} is not the name of {what}; give one line of 1 to {MAX_NAME} characters, such as {example}"
        )));
    }
    Ok(name.into())
}

/// The distinct names, sorted and capped.
pub(super) fn kept<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut kept = Vec::from_iter(names.into_iter().map(|name| text::one_line(name, MAX_KEPT_CHARS)));
    kept.sort();
    kept.dedup();
    kept.truncate(MAX_KEPT);
    kept
}

pub(super) fn quoted(name: &str) -> String {
    text::quoted(name, MAX_KEPT_CHARS)
}

/// The first few, quoted.
pub(super) fn listed(names: &[String]) -> String {
    let shown = names.iter().take(MAX_SHOWN);
    let shown = Vec::from_iter(shown.map(|name| text::quoted(name, MAX_SHOWN_CHARS)));
    let more = if names.len() > shown.len() { ", …" } else { "" };
    format!("{}{more}", shown.join(", "))
}
