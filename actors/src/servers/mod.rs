//! The forges besides GitHub. Each [`ForgeServer`] is named, so that a pasted link cannot send a token to a stranger.

mod connector;
mod login;

use std::sync::Arc;

pub(crate) use connector::Servers;
use url::Url;
use wakeful_github::{Token, address};
use wakeful_protocol::{Error, text};

use self::login::Login;

/// A Gitea, Forgejo or GitLab server, for [`Builder::forge`](crate::Builder::forge). Clones share offered tokens.
#[derive(Clone, Debug)]
pub struct ForgeServer {
    product: Product,
    host: String,
    url: Url,
    login: Login,
}

#[derive(Clone, Copy, Debug)]
enum Product {
    #[cfg(feature = "gitea")]
    Gitea,
    #[cfg(feature = "gitlab")]
    GitLab,
}

impl ForgeServer {
    /// A Gitea or Forgejo server, which needs a token. `host` is as in its links, and `url` is its front page.
    ///
    /// The URL must be https, or plain http on loopback, and must hold no credentials.
    #[cfg(feature = "gitea")]
    pub fn gitea(host: &str, url: &str) -> Result<Self, Error> {
        Self::new(Product::Gitea, host, url)
    }

    /// A GitLab server, as for [`gitea`](Self::gitea). Unless it is given a token, it uses the one that `glab` would.
    #[cfg(feature = "gitlab")]
    pub fn gitlab(host: &str, url: &str) -> Result<Self, Error> {
        let mut server = Self::new(Product::GitLab, host, url)?;
        server.login = Login::of_glab(&server.host);
        Ok(server)
    }

    /// Adds gitlab.com, and leaves each variable that a server names to that server alone.
    #[cfg(feature = "gitlab")]
    fn with_gitlab_com(mut servers: Vec<Self>) -> Vec<Self> {
        let host = wakeful_gitlab::DEFAULT_HOST;
        servers.splice(..0, Self::gitlab(host, &format!("https://{host}")));
        let named = Vec::from_iter(servers.iter().filter_map(Self::token_variable).map(String::from));
        for server in servers.iter_mut().filter(|server| server.login.asks_glab) {
            server.login.variables.retain(|name| !named.contains(name));
        }
        servers
    }

    fn new(product: Product, host: &str, url: &str) -> Result<Self, Error> {
        let host = address::host(host)?;
        let host = host.trim_start_matches("www.").trim_end_matches(":443");
        let mut url = address::url(&format!("the url of {host}"), url, &format!("https://{host}"))?;
        // People paste the API's root too.
        let folder = url.path().trim_end_matches('/');
        let folder = folder
            .trim_end_matches("/api/v1")
            .trim_end_matches("/api/v4")
            .to_owned();
        url.set_path(&folder);
        Ok(Self {
            product,
            host: host.into(),
            url,
            login: Login::default(),
        })
    }

    /// Reads it with the token in this environment variable, and with no other.
    #[must_use]
    pub fn token_env(mut self, name: &str) -> Self {
        self.login = Login::of_variable(text::trim(name));
        self
    }

    /// Reads it with this token.
    #[must_use]
    pub fn token(mut self, token: Token) -> Self {
        self.login = Login::default();
        self.login.given = Arc::new(Some(token).into());
        self
    }

    /// The host, as its links spell it.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The variable that was named for its token.
    #[doc(hidden)]
    pub fn token_variable(&self) -> Option<&str> {
        self.login.named_variable()
    }

    /// Takes a token from another process's variables, for use if none is found here. Gives whether it is a new one.
    #[doc(hidden)]
    pub fn offer<'a>(&self, variable: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.login.offer(variable)
    }
}

#[cfg(all(test, feature = "gitlab"))]
mod tests {
    use super::*;

    #[test]
    fn a_variable_that_one_server_names_is_not_sent_to_gitlab_com() {
        let own = ForgeServer::gitlab("git.example", "https://git.example").unwrap();
        let servers = ForgeServer::with_gitlab_com(vec![own.token_env("GITLAB_TOKEN")]);
        let holders = servers
            .iter()
            .filter(|it| it.login.variables.contains(&"GITLAB_TOKEN".into()));
        assert_eq!(Vec::from_iter(holders.map(ForgeServer::host)), ["git.example"]);
    }
}
