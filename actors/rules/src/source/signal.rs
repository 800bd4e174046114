//! A signal's name and message, and the secret of a watch's URL.

use ring::digest;
use wakeful_forge::mask_tokens;
use wakeful_protocol::{Error, text};

/// The most bytes in a signal's message. Internal.
pub const MAX_SIGNAL_BYTES: usize = 4096;
const MAX_NAME_BYTES: usize = 100;

/// What a `signal` watch waits for. It takes no looks: its thread hands it the signal.
pub struct Awaited {
    pub name: String,
    /// The hash of its URL's secret, if it has one.
    pub secret: Option<String>,
}

/// A name in its one spelling.
pub(crate) fn signal_name(given: &str) -> Result<String, Error> {
    let name = text::trim(given).to_lowercase();
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_./:#".contains(c));
    if is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Ok(name);
    }
    Err(Error::invalid(format!(
        "{} is not a name for a signal; use 1 to {MAX_NAME_BYTES} letters, digits and -_./:#",
        text::excerpt(given)
    )))
}

/// A message as it may be stored and told.
pub(crate) fn signal_text(given: &str) -> Result<String, Error> {
    if given.len() > MAX_SIGNAL_BYTES {
        let length = given.len();
        return Err(Error::invalid(format!(
            "the message has {length} bytes; shorten it to {MAX_SIGNAL_BYTES}"
        )));
    }
    Ok(mask_tokens(text::printable(given).trim()))
}

/// The secret is random and long, so its hash needs no salt, and comparing hashes tells nothing of it.
pub(crate) fn hash_secret(secret: &str) -> String {
    hex::encode(digest::digest(&digest::SHA256, secret.as_bytes()))
}
