//! Environment variables, read as people really set them.

use secrecy::SecretString;
use wakeful_protocol::{Error, text};

/// A variable's value, trimmed. An empty one counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    Some(text::trim(&value.to_string_lossy()).to_owned()).filter(|value| !value.is_empty())
}

/// The token that guards a node's port.
pub(crate) fn bearer_token() -> Result<Option<SecretString>, Error> {
    match variable("WAKEFUL_TOKEN") {
        Some(token) if !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Err(Error::invalid("WAKEFUL_TOKEN cannot go in a header; use only printable ASCII, with no spaces"))
        }
        token => Ok(token.map(Into::into)),
    }
}
