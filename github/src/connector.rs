//! GitHub as the runtime's [`Connector`].

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use wakeful_forge::{Capabilities, Connector, Forge, ForgeKey, Identity};
use wakeful_protocol::{Error, Repository, ThreadId};

use crate::{Client, ClientOptions, GitHubAccess, Transport, client, is_loopback};

/// Makes a [`Client`] for each host that `access` knows. Every thread reads with the one token that it finds, or
/// through the App's installation for the repository's owner.
pub struct GitHub {
    /// Where each host's API is, and its token.
    pub access: Arc<dyn GitHubAccess>,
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

impl Connector for GitHub {
    fn capabilities(&self, host: &str) -> Result<Capabilities, Error> {
        let is_remote = !is_loopback(&self.access.api_url(host)?);
        Ok(client::capabilities(is_remote))
    }

    fn identity(&self, _: &ThreadId, repository: &Repository) -> Identity {
        self.own_identity(repository)
    }

    fn own_identity(&self, repository: &Repository) -> Identity {
        match self.access.app(repository.host()) {
            Some(_) => Identity::Named(format!("app {}", repository.owner().to_ascii_lowercase()).into()),
            None => Identity::Own,
        }
    }

    fn connect(&self, key: &ForgeKey) -> Arc<dyn Forge> {
        Arc::new(Client::new(ClientOptions {
            host: key.host.to_string(),
            access: self.access.clone(),
            transport: self.transport.clone(),
            now: self.now.clone(),
            rate_limit_pause: self.rate_limit_pause,
            max_backoff: self.max_backoff,
            reread: self.reread,
        }))
    }
}
