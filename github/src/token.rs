//! A [`Token`], and where it came from.

use http::HeaderValue;
use secrecy::{ExposeSecret, SecretString};
use wakeful_protocol::text;

/// A forge's token, which is never stored or logged.
#[derive(Clone, Debug)]
pub struct Token {
    pub(crate) secret: SecretString,
    pub(crate) source: String,
}

impl Token {
    /// Wraps a token. `source` tells people where it came from, such as `GH_TOKEN`.
    pub fn new(secret: impl Into<String>, source: impl Into<String>) -> Self {
        Self {
            secret: text::trim(&secret.into()).into(),
            source: source.into(),
        }
    }

    /// The token itself, so that it can be masked.
    #[doc(hidden)]
    pub fn expose(&self) -> &str {
        self.secret.expose_secret()
    }

    /// Where it came from.
    #[doc(hidden)]
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether it is the same secret, wherever it came from.
    #[doc(hidden)]
    pub fn is_same(&self, other: &Self) -> bool {
        self.expose() == other.expose()
    }
}

/// `None` for an empty token too, since GitHub's answer to one looks like a rate limit.
pub fn bearer(token: &Token) -> Option<HeaderValue> {
    let secret = Some(token.secret.expose_secret()).filter(|secret| !secret.is_empty())?;
    let mut value = HeaderValue::try_from(format!("Bearer {secret}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}
