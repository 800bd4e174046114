//! Has each [`Client`]'s threads read with her own tokens, and everything else as the runtime does.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::BoxFuture;
use wakeful_forge::{Capabilities, Connector, Forge, ForgeKey, Identity};
use wakeful_github::{GitHubAccess, Token};
use wakeful_protocol::{Error, ErrorCode, Repository, ThreadId, text};

use crate::{client::Client, sources::Secrets};

pub(crate) struct ClientConnector {
    own: Arc<dyn Connector>,
    /// By their prefixes.
    clients: BTreeMap<ThreadId, Arc<Client>>,
    /// Each knows one client's tokens, and no other.
    connectors: BTreeMap<Identity, Arc<dyn Connector>>,
}

impl ClientConnector {
    /// `hosts` says where each GitHub is. `connector` makes one like `own` that has only the tokens it is given.
    pub(crate) fn new(
        own: Arc<dyn Connector>,
        clients: Vec<Client>,
        hosts: &Arc<dyn GitHubAccess>,
        secrets: &Secrets,
        connector: impl Fn(Arc<dyn GitHubAccess>) -> Arc<dyn Connector>,
    ) -> Self {
        let mut this = Self {
            own,
            clients: BTreeMap::new(),
            connectors: BTreeMap::new(),
        };
        for client in clients.into_iter().map(Arc::new) {
            for variable in client.forge_variables.values() {
                secrets.withhold(variable);
            }
            let access = secrets.learning_from(Arc::new(ClientAccess {
                hosts: hosts.clone(),
                client: client.clone(),
            }));
            this.connectors.insert(client.identity(), connector(access));
            this.clients.insert(client.prefix.clone(), client);
        }
        this
    }

    pub(crate) fn client(&self, name: &str) -> Option<&Arc<Client>> {
        self.clients.values().find(|client| client.name == name)
    }

    /// As whom a call that names no thread reads a repository. With no client, it is the operator's.
    pub(crate) fn identity_of_caller(&self, client: Option<&Client>, repository: &Repository) -> Identity {
        match client {
            Some(client) => self.identity(&client.prefix, repository),
            None => self.own_identity(repository),
        }
    }

    /// Prefixes do not overlap, so only the last one that sorts before a thread can be its own.
    fn owner_of(&self, thread: &ThreadId) -> Option<&Arc<Client>> {
        let (_, client) = self.clients.range(..=thread).next_back()?;
        client.owns(thread).then_some(client)
    }
}

impl Connector for ClientConnector {
    fn capabilities(&self, host: &str) -> Result<Capabilities, Error> {
        self.own.capabilities(host)
    }

    fn identity(&self, thread: &ThreadId, repository: &Repository) -> Identity {
        self.owner_of(thread)
            .and_then(|client| client.identity_on(repository.host()))
            .unwrap_or_else(|| self.own.identity(thread, repository))
    }

    fn own_identity(&self, repository: &Repository) -> Identity {
        self.own.own_identity(repository)
    }

    fn connect(&self, key: &ForgeKey) -> Arc<dyn Forge> {
        match self.connectors.get(&key.identity) {
            Some(hers) => hers.connect(&ForgeKey::own(&key.host)),
            None => self.own.connect(key),
        }
    }
}

/// One client's tokens. A missing one is an error, since the runtime's own may see what she must not.
struct ClientAccess {
    hosts: Arc<dyn GitHubAccess>,
    client: Arc<Client>,
}

impl GitHubAccess for ClientAccess {
    fn api_url(&self, host: &str) -> Result<String, Error> {
        self.hosts.api_url(host)
    }

    fn token<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Result<Token, Error>> {
        Box::pin(async move {
            let missing = |advice: &str| {
                let message = format!("client {} has no token for {host}; {advice}", self.client.name);
                Error::new(ErrorCode::Unauthenticated, message)
            };
            let variable = self.client.forge_variables.get(host);
            let variable = variable.ok_or_else(|| missing("name its variable in forge_token_env"))?;
            match std::env::var(variable) {
                Ok(secret) if !text::trim(&secret).is_empty() => Ok(Token::new(secret, variable)),
                _ => Err(missing(&format!(
                    "the operator must start the node with {variable} set"
                ))),
            }
        })
    }
}
