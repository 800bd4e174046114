//! Limits on the text that is kept from an answer.

use wakeful_protocol::text;
use xxhash_rust::xxh3::xxh3_64;

/// The most bytes in a name, a path or a link.
pub const MAX_BYTES: usize = 512;
/// The most characters quoted from an error.
const MAX_MESSAGE: usize = 300;

/// A name as it is, if it fits. A longer one ends in its hash, so that two names never become one.
pub fn name(given: String) -> String {
    if given.len() <= MAX_BYTES {
        return given;
    }
    let ending = format!("…{:016x}", xxh3_64(given.as_bytes()));
    text::prefix(&given, MAX_BYTES - ending.len()).to_owned() + &ending
}

/// A link, if it is a plain http(s) one that fits. Part of a link would lead somewhere else.
pub fn link(given: String) -> Option<String> {
    let (scheme, _) = given.split_once("://")?;
    let plain = !given.contains(|c: char| c.is_whitespace() || text::is_unprintable(c));
    let web = scheme.eq_ignore_ascii_case("https") || scheme.eq_ignore_ascii_case("http");
    (web && plain && given.len() <= MAX_BYTES).then_some(given)
}

/// Someone else's error message, as one printable line.
pub fn message(given: &str) -> String {
    text::one_line(given, MAX_MESSAGE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_fit_and_stay_distinct() {
        let (one, other) = (name("é".repeat(400) + "1"), name("é".repeat(400) + "2"));
        assert!(one.len() <= MAX_BYTES && one != other);
        assert_eq!(name("build  (linux)".into()), "build  (linux)");
    }

    #[test]
    fn only_a_plain_web_link_is_kept() {
        assert_eq!(
            link("HTTPS://ci.example/1".into()).as_deref(),
            Some("HTTPS://ci.example/1")
        );
        let long = format!("https://ci.example/{}", "a".repeat(MAX_BYTES));
        for given in [
            "",
            "javascript://x",
            "https://ci.example/a b",
            "https://ci.example/\u{202e}",
            &long,
        ] {
            assert_eq!(link(given.into()), None, "{given}");
        }
    }
}
