//! The [`ClientOptions`] for one host.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use crate::{GitHubAccess, Transport};

/// What a [`Client`](crate::Client) is made from.
pub struct ClientOptions {
    /// The host, such as `github.com`.
    pub host: String,
    /// Where its API is, and its token.
    pub access: Arc<dyn GitHubAccess>,
    /// The way there.
    pub transport: Arc<dyn Transport>,
    /// The wall clock.
    pub now: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    /// The first pause for a rate limit that names no time.
    pub rate_limit_pause: Duration,
    /// The longest that doubling makes that pause.
    pub max_backoff: Duration,
    /// How long what it has learnt of the server is trusted.
    pub reread: Duration,
}
