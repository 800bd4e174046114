//! Environment variables, read as people really set them.

use std::{env, path::PathBuf};

use secrecy::SecretString;
use wakeful_protocol::{Error, text};

/// A variable's value, trimmed. An empty one counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name)?;
    Some(text::trim(&value.to_string_lossy()).to_owned()).filter(|value| !value.is_empty())
}

/// The token that guards a node's port.
pub(crate) fn bearer_token() -> Result<Option<SecretString>, Error> {
    bearer_token_in("WAKEFUL_TOKEN")
}

pub(crate) fn bearer_token_in(name: &str) -> Result<Option<SecretString>, Error> {
    match variable(name) {
        Some(token) if !token.bytes().all(|byte| byte.is_ascii_graphic()) => Err(Error::invalid(format!(
            "{name} cannot go in a header; use only printable ASCII, with no spaces"
        ))),
        token => Ok(token.map(Into::into)),
    }
}

/// The folder that `name` sets, or else `default` in the user's home.
pub(crate) fn folder(name: &str, default: &str) -> Result<PathBuf, Error> {
    match variable(name).map(PathBuf::from) {
        Some(set) => match set.strip_prefix("~") {
            Ok(rest) => Ok(user_home()?.join(rest)),
            Err(_) => std::path::absolute(&set).map_err(|cause| Error::invalid(format!("{name}: {cause}"))),
        },
        None => Ok(user_home()?.join(default)),
    }
}

pub(crate) fn user_home() -> Result<PathBuf, Error> {
    env::home_dir().ok_or_else(|| Error::invalid("there is no home folder; set HOME"))
}
