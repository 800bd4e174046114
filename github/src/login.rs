//! [`GhLogin`]: the hosts and tokens that the `gh` command would use.

mod offers;

use std::{
    collections::BTreeMap, ffi::OsString, fmt, io::ErrorKind, path::PathBuf, process::Stdio, sync::Arc, time::Duration,
};

use futures::future::BoxFuture;
use tokio::{process::Command, time::timeout};
use wakeful_protocol::{Error, ErrorCode, text};

use self::offers::Offers;
use crate::{App, GitHubAccess, Token, address};

const GITHUB: &str = "github.com";
/// The ending of a host with data residency.
const TENANT: &str = ".ghe.com";
const CLOUD_VARIABLES: Variables = ["GH_TOKEN", "GITHUB_TOKEN"];
const SERVER_VARIABLES: Variables = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
/// The variables in which a token may be: two for each kind of host, best first.
pub const TOKEN_VARIABLES: [[&str; 2]; 2] = [CLOUD_VARIABLES, SERVER_VARIABLES];
/// How long `gh` gets. A locked keyring can hold it for ever.
const GH_TIMEOUT: Duration = Duration::from_secs(10);

/// The variables that may hold the token of one kind of host, best first.
type Variables = [&'static str; 2];

/// Finds hosts and tokens as `gh` does.
///
/// `github.com` is always known. Another host is known only if `gh` is logged in to it or it was given to
/// [`with_api_url`](Self::with_api_url), so that a pasted link cannot send a token to a stranger.
///
/// The token is `GH_TOKEN` or `GITHUB_TOKEN` (for an Enterprise Server, `GH_ENTERPRISE_TOKEN` or
/// `GITHUB_ENTERPRISE_TOKEN`), else what `gh auth token` prints.
#[derive(Clone)]
pub struct GhLogin {
    environment: BTreeMap<OsString, OsString>,
    api_urls: BTreeMap<String, String>,
    apps: BTreeMap<String, App>,
    /// Shared by clones.
    offers: Arc<Offers>,
}

impl GhLogin {
    /// Uses the environment that the process has now.
    pub fn new() -> Self {
        Self {
            environment: std::env::vars_os().collect(),
            api_urls: BTreeMap::new(),
            apps: BTreeMap::new(),
            offers: Arc::default(),
        }
    }

    /// Makes a host known, with its API root, below which is `/graphql`.
    ///
    /// The URL must be https, or plain http on loopback, and must hold no credentials.
    pub fn with_api_url(mut self, host: impl AsRef<str>, url: impl AsRef<str>) -> Result<Self, Error> {
        let host = address::host(host.as_ref())?;
        let url = address::url(
            &format!("the api_url of {host}"),
            url.as_ref(),
            &format!("https://{host}/api"),
        )?;
        let root = url.as_str().trim_end_matches('/');
        let root = if url.path() == "/" {
            root
        } else {
            root.trim_end_matches("/graphql")
        };
        self.api_urls.insert(host, root.into());
        Ok(self)
    }

    /// Reads a host as a GitHub App, in place of any token, and makes the host known.
    ///
    /// `id` is the App's id or its client id, and `pem` is its private key, as PKCS#1 or PKCS#8. Each repository is read
    /// through its owner's installation, whose tokens are renewed before they expire.
    pub fn with_app(
        mut self,
        host: impl AsRef<str>,
        id: impl AsRef<str>,
        pem: impl AsRef<[u8]>,
    ) -> Result<Self, Error> {
        let host = address::host(host.as_ref())?;
        self.apps.insert(host, App::new(id.as_ref(), pem.as_ref())?);
        Ok(self)
    }

    /// The variables of each kind of host for which the environment has no token.
    #[doc(hidden)]
    pub fn missing_variables(&self) -> Vec<&'static str> {
        self.kinds_without_token().flatten().collect()
    }

    /// Takes tokens from another process's variables, for use where neither the environment nor `gh` has one. Gives
    /// whether reads that lacked a token are now worth trying again.
    #[doc(hidden)]
    pub fn offer<'a>(&self, variable: impl Fn(&str) -> Option<&'a str>) -> bool {
        let mut is_awaited = false;
        for names in self.kinds_without_token() {
            if let Some((name, secret)) = first_set(names, &variable) {
                is_awaited |= self
                    .offers
                    .put(names, Token::new(secret, format!("{name} of a later command")));
            }
        }
        is_awaited
    }

    fn kinds_without_token(&self) -> impl Iterator<Item = Variables> {
        TOKEN_VARIABLES
            .into_iter()
            .filter(|names| self.own_token(*names).is_none())
    }

    fn own_token(&self, names: Variables) -> Option<Token> {
        first_set(names, |name| self.variable(name)?.to_str()).map(|(name, secret)| Token::new(secret, name))
    }

    fn variable(&self, name: &str) -> Option<&OsString> {
        self.environment
            .get(&OsString::from(name))
            .filter(|value| !value.is_empty())
    }

    /// Whether `hosts.yml` has the host. It is read each time, so that a new login works at once.
    fn gh_knows(&self, host: &str) -> bool {
        let folder = [("GH_CONFIG_DIR", ""), ("XDG_CONFIG_HOME", "gh"), ("HOME", ".config/gh")]
            .into_iter()
            .find_map(|(name, below)| Some(PathBuf::from(self.variable(name)?).join(below)));
        let hosts = folder.and_then(|folder| std::fs::read_to_string(folder.join("hosts.yml")).ok());
        hosts.is_some_and(|hosts| hosts.lines().filter_map(top_level_key).any(|key| normal(key) == host))
    }

    /// The token that `gh` has stored, or why there is none.
    async fn ask_gh(&self, host: &str) -> Result<String, String> {
        let mut gh = Command::new("gh");
        gh.args(["auth", "token", "--hostname", host])
            .env_clear()
            .envs(&self.environment);
        // A variable that holds only spaces would be printed back as the token.
        for name in token_variables(host) {
            gh.env_remove(name);
        }
        let output = timeout(GH_TIMEOUT, gh.stdin(Stdio::null()).kill_on_drop(true).output())
            .await
            .map_err(|_| format!("`gh auth token` gave no answer in {} s", GH_TIMEOUT.as_secs()))?
            .map_err(|error| match error.kind() {
                ErrorKind::NotFound => "`gh` is not installed".into(),
                kind => format!("`gh` could not be run: {kind}"),
            })?;
        let printed = String::from_utf8(output.stdout)
            .ok()
            .filter(|_| output.status.success());
        printed
            .filter(|token| !text::trim(token).is_empty())
            .ok_or_else(|| "`gh` is not logged in".into())
    }
}

fn normal(host: &str) -> String {
    text::trim(host).to_ascii_lowercase()
}

/// The key on an unindented line of YAML. `gh` writes each host as one.
fn top_level_key(line: &str) -> Option<&str> {
    let line = Some(line.trim_start_matches('\u{feff}')).filter(|line| !line.starts_with([' ', '\t', '#']))?;
    let key = line
        .split_once(": ")
        .map(|(key, _)| key)
        .or_else(|| line.trim_end().strip_suffix(':'))?;
    Some(key.trim_matches(['"', '\'']))
}

fn token_variables(host: &str) -> Variables {
    if host == GITHUB || host.ends_with(TENANT) {
        CLOUD_VARIABLES
    } else {
        SERVER_VARIABLES
    }
}

/// The name and value of the first variable that is not blank.
fn first_set<'a>(names: Variables, variable: impl Fn(&str) -> Option<&'a str>) -> Option<(&'static str, &'a str)> {
    names
        .into_iter()
        .filter_map(|name| Some((name, variable(name)?)))
        .find(|(_, value)| !text::trim(value).is_empty())
}

impl GitHubAccess for GhLogin {
    fn api_url(&self, host: &str) -> Result<String, Error> {
        let host = normal(host);
        if let Some(url) = self.api_urls.get(&host) {
            Ok(url.clone())
        } else if host != GITHUB && !self.apps.contains_key(&host) && !self.gh_knows(&host) {
            let host = text::one_line(&host, text::MAX_SNIPPET);
            Err(Error::invalid(format!(
                "{host} is not a known GitHub host; run `gh auth login --hostname {host}`, or configure its api_url"
            )))
        } else if host == GITHUB || host.ends_with(TENANT) {
            Ok(format!("https://api.{host}"))
        } else {
            Ok(format!("https://{host}/api"))
        }
    }

    fn app(&self, host: &str) -> Option<App> {
        self.apps.get(&normal(host)).cloned()
    }

    fn token<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Result<Token, Error>> {
        Box::pin(async move {
            self.api_url(host)?;
            let host = normal(host);
            let names = token_variables(&host);
            if let Some(token) = self.own_token(names) {
                return Ok(token);
            }
            let why = match self.ask_gh(&host).await {
                Ok(secret) => return Ok(Token::new(secret, "gh auth token")),
                Err(why) => why,
            };
            self.offers.ask(names).ok_or_else(|| {
                let advice = format!("run `gh auth login --hostname {host}`, or set {}", names[0]);
                Error::new(
                    ErrorCode::Unauthenticated,
                    format!("there is no token for {host} ({why}); {advice}"),
                )
            })
        })
    }
}

impl Default for GhLogin {
    fn default() -> Self {
        Self::new()
    }
}

/// Leaves out the environment, which holds tokens.
impl fmt::Debug for GhLogin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GhLogin")
            .field("api_urls", &self.api_urls)
            .field("apps", &self.apps)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests;
