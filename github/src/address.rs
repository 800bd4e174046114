//! The checks on a configured host and URL, which say where a token may go.

use url::Url;
use wakeful_protocol::{Error, text};

use crate::is_loopback;

/// A host as targets spell it.
pub fn host(given: &str) -> Result<String, Error> {
    let host = text::trim(given).to_ascii_lowercase();
    if host.is_empty() || !host.chars().all(|c| c.is_ascii_alphanumeric() || "-.:".contains(c)) {
        return Err(Error::invalid("a host must be a bare name, such as git.example.com"));
    }
    Ok(host)
}

/// A URL that is safe to send a token to. A refusal calls it `what`, and never quotes it: it may hold a password.
pub fn url(what: &str, given: &str, example: &str) -> Result<Url, Error> {
    let refuse = |why: &str| Error::invalid(format!("{what} {why}"));
    let url = Url::parse(text::trim(given))
        .map_err(|error| refuse(&format!("is not a URL ({error}); give one like {example}")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(refuse("must not hold credentials; put the token in the environment"));
    }
    if url.scheme() != "https" && !(url.scheme() == "http" && is_loopback(url.as_str())) {
        return Err(refuse("must be https; plain http is allowed only on loopback"));
    }
    if url.query().is_some() || url.fragment().is_some() {
        return Err(refuse("must have no query or fragment"));
    }
    Ok(url)
}
