//! Reads a flag's value, with errors that name the flag.

use std::time::Duration;

use wakeful_protocol::{Error, duration};

/// A flag's duration, where a bare number is seconds.
pub(super) fn seconds(flag: &str, given: Option<&str>) -> Result<Option<Duration>, Error> {
    given
        .map(|given| duration::parse(given, Some(Duration::from_secs(1))).map_err(name_source(flag)))
        .transpose()
}

/// Names the flag or variable that a bad value came from.
pub(super) fn name_source(source: &str) -> impl FnOnce(Error) -> Error {
    move |error| Error::new(error.code, format!("{source}: {error}"))
}
