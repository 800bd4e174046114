//! The JSON that a host gives a hook on standard input.

use std::io::{self, Read};

use serde::de::DeserializeOwned;
use wakeful_protocol::{Error, text};

/// It can hold the user's whole prompt.
const MAX_BYTES: u64 = 64 << 20;

/// `what` names the input in an error.
pub(crate) fn read<T: DeserializeOwned>(what: &str) -> Result<T, Error> {
    let unreadable = |cause: String| Error::invalid(format!("standard input is not {what}: {cause}"));
    let input = io::read_to_string(io::stdin().take(MAX_BYTES)).map_err(|cause| unreadable(cause.to_string()))?;
    serde_json::from_str(text::trim(&input)).map_err(|cause| unreadable(cause.to_string()))
}
