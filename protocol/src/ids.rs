//! Opaque names for threads, watches and wakes.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Error, text};

const MAX_ID_BYTES: usize = 256;

macro_rules! id {
    ($(#[$meta:meta])* $name:ident, $what:literal) => {
        $(#[$meta])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(Arc<str>);

        impl $name {
            /// The id as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(given: &str) -> Result<Self, Error> {
                checked(given, $what).map(|id| Self(id.into()))
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(given: String) -> Result<Self, Error> {
                given.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id! {
    /// A conversation, as its host names it: 1 to 256 bytes of printable text.
    ThreadId, "thread"
}
id! {
    /// A watch.
    WatchId, "watch"
}
id! {
    /// A wake. It never repeats, so a host that remembers it sees each wake once.
    WakeId, "wake"
}

fn checked<'a>(given: &'a str, what: &str) -> Result<&'a str, Error> {
    let id = text::trim(given);
    if id.is_empty() || id.len() > MAX_ID_BYTES || id.chars().any(text::is_unprintable) {
        let given = text::excerpt(given);
        return Err(Error::invalid(format!(
            "{given} is not a {what} id; use 1 to {MAX_ID_BYTES} bytes of printable text"
        )));
    }
    Ok(id)
}

/// Rises each time a thread is stopped. A start that carries one from before the Stop is refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Generation(pub u64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_bounded_printable_text() {
        assert_eq!(" t-1\r\n".parse::<ThreadId>().unwrap().as_str(), "t-1");
        for bad in ["", " ", "a\nb", "a\u{1b}b", "a\u{202e}b", &"x".repeat(257)] {
            assert!(bad.parse::<ThreadId>().is_err(), "{bad:?}");
        }
    }
}
