//! Finds the forge of each host: one of the [`Servers`], or else GitHub.

use std::{collections::BTreeMap, sync::Arc};

use wakeful_forge::{Capabilities, Connector, Forge, ForgeKey, Identity};
use wakeful_github::GitHub;
use wakeful_protocol::{Error, Repository, ThreadId};
use wakeful_rest::Options;

use super::{ForgeServer, Product};
use crate::sources::Secrets;

pub(crate) struct Servers {
    github: GitHub,
    by_host: BTreeMap<String, (Product, Options)>,
}

impl Servers {
    /// A later server replaces an earlier one with its host.
    pub(crate) fn new(github: GitHub, servers: Vec<ForgeServer>, secrets: &Secrets) -> Self {
        #[cfg(feature = "gitlab")]
        let servers = ForgeServer::with_gitlab_com(servers);
        let mut by_host = BTreeMap::new();
        for server in servers {
            server.login.variables.iter().for_each(|name| secrets.hide(name));
            by_host.insert(server.host.clone(), (server.product, options(server, &github, secrets)));
        }
        Self { github, by_host }
    }

    /// The same servers, with every token taken from the access that `github` has.
    pub(crate) fn with_tokens_of(&self, github: GitHub) -> Self {
        let mut by_host = self.by_host.clone();
        for (host, (_, options)) in &mut by_host {
            let host = host.clone();
            let access = github.access.clone();
            options.token = Arc::new(move || {
                let host = host.clone();
                let access = access.clone();
                Box::pin(async move { access.token(&host).await })
            });
        }
        Self { github, by_host }
    }

    /// Adds to GitHub's refusal of a host what else it may be.
    fn unknown(&self, host: &str, refusal: Error) -> Error {
        let is_near = |known: &&String| known.split(':').next() == host.split(':').next();
        let message = match self.by_host.keys().find(is_near) {
            Some(near) => format!("{host} is not configured, though {near} is; name its table as its links spell it"),
            None => refusal.message + ". For Gitea, Forgejo or GitLab, configure it under [gitea] or [gitlab]",
        };
        Error::new(refusal.code, message)
    }
}

fn options(server: ForgeServer, github: &GitHub, secrets: &Secrets) -> Options {
    let (host, url, secrets) = (server.host.clone(), server.url.clone(), secrets.clone());
    Options {
        host,
        url,
        token: Arc::new(move || {
            let (server, secrets) = (server.clone(), secrets.clone());
            Box::pin(async move {
                let found = server.login.find(&server.host).await;
                found.inspect(|token| secrets.add(token.expose()))
            })
        }),
        transport: github.transport.clone(),
        now: github.now.clone(),
        rate_limit_pause: github.rate_limit_pause,
        max_backoff: github.max_backoff,
        reread: github.reread,
    }
}

impl Connector for Servers {
    fn capabilities(&self, host: &str) -> Result<Capabilities, Error> {
        match self.by_host.get(host) {
            #[cfg(feature = "gitea")]
            Some((Product::Gitea, options)) => Ok(wakeful_gitea::capabilities(options)),
            #[cfg(feature = "gitlab")]
            Some((Product::GitLab, options)) => Ok(wakeful_gitlab::capabilities(options)),
            None => self
                .github
                .capabilities(host)
                .map_err(|refusal| self.unknown(host, refusal)),
        }
    }

    fn identity(&self, thread: &ThreadId, repository: &Repository) -> Identity {
        self.github.identity(thread, repository)
    }

    fn own_identity(&self, repository: &Repository) -> Identity {
        self.github.own_identity(repository)
    }

    fn connect(&self, key: &ForgeKey) -> Arc<dyn Forge> {
        match self.by_host.get(&*key.host) {
            #[cfg(feature = "gitea")]
            Some((Product::Gitea, options)) => Arc::new(wakeful_gitea::Client::new(options.clone())),
            #[cfg(feature = "gitlab")]
            Some((Product::GitLab, options)) => Arc::new(wakeful_gitlab::Client::new(options.clone())),
            None => self.github.connect(key),
        }
    }
}
