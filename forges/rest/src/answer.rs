//! What a server's [`Answer`] means.

use bytes::Bytes;
use http::{Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use wakeful_forge::ReadError;
use wakeful_github::intake;

/// A successful answer.
#[derive(Debug)]
pub struct Answer {
    pub(crate) host: String,
    pub(crate) response: Response<Bytes>,
}

impl Answer {
    /// Its body, as a `T`.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, ReadError> {
        let host = &self.host;
        serde_json::from_slice(self.response.body()).map_err(|error| {
            if error.is_data() {
                let cause = intake::message(&error.to_string());
                ReadError::Failed(format!("{host} gave an answer that cannot be read: {cause}"))
            } else {
                ReadError::Outage(format!(
                    "what answered for {host} is not its API; it may be a proxy or a login page"
                ))
            }
        })
    }

    /// One of its headers.
    pub fn header(&self, name: &str) -> Option<&str> {
        Some(self.response.headers().get(name)?.to_str().ok()?.trim())
    }
}

/// What an answer that is no success, and no rate limit, means. `source` is where the token came from.
pub(crate) fn refusal(host: &str, source: &str, status: StatusCode, body: &str) -> ReadError {
    let body = serde_json::from_str::<Value>(body).ok();
    let said = body.as_ref().and_then(|body| {
        let said = ["error_description", "message", "error"]
            .iter()
            .find_map(|key| body[key].as_str());
        said.map(intake::message)
    });
    let code = status.as_u16();
    match (code, said) {
        (401, _) => ReadError::Unauthenticated(format!("{host} refused the token from {source}; set a valid one")),
        (403, Some(said)) if said.contains("scope") || said.contains("higher privileges") => {
            ReadError::Unauthenticated(format!("the token from {source} lacks a scope; {host} said: {said}"))
        }
        (403 | 404 | 410, _) if body.is_some() => {
            ReadError::NotFound(format!("{host} has no such thing, or the token may not read it"))
        }
        (400..500, Some(said)) => ReadError::Failed(format!("{host} answered HTTP {code}: {said}")),
        (500..600, _) => ReadError::Unanswered(format!("{host} answered HTTP {code}")),
        _ => ReadError::Outage(format!(
            "what answered for {host} is not its API (HTTP {code}); check its url, and any proxy"
        )),
    }
}
