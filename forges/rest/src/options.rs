//! The [`Options`] for one server.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use jiff::Timestamp;
use url::Url;
use wakeful_github::{Token, Transport, is_loopback};
use wakeful_protocol::Error;

/// Looks for a token. It is asked once, and again after the server refuses the token.
pub type FindToken = Arc<dyn Fn() -> BoxFuture<'static, Result<Token, Error>> + Send + Sync>;

/// What an [`Api`](crate::Api) is made from.
#[derive(Clone)]
pub struct Options {
    /// The host as targets spell it, such as `git.example:3000`.
    pub host: String,
    /// The server's front page. The token goes to no other origin.
    pub url: Url,
    /// Where the token comes from.
    pub token: FindToken,
    /// The way there.
    pub transport: Arc<dyn Transport>,
    /// The wall clock.
    pub now: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    /// The first pause for a rate limit that names no time.
    pub rate_limit_pause: Duration,
    /// The longest that doubling makes that pause.
    pub max_backoff: Duration,
    /// How long what a client has learnt of its server is trusted.
    pub reread: Duration,
}

impl Options {
    /// Whether the server is on another machine. One on loopback may be read as fast as it answers.
    pub fn is_remote(&self) -> bool {
        !is_loopback(self.url.as_str())
    }
}
