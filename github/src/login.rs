//! [`GhLogin`]: the hosts and tokens that the `gh` command would use.

use std::{collections::BTreeMap, ffi::OsString, fmt, path::PathBuf, process::Stdio, time::Duration};

use futures::future::BoxFuture;
use tokio::{process::Command, time::timeout};
use url::Url;
use wakeful_protocol::{Error, ErrorCode, text};

use crate::{GitHubAccess, Token, is_loopback};

const GITHUB: &str = "github.com";
/// The ending of a host with data residency.
const TENANT: &str = ".ghe.com";
/// How long `gh` gets. A locked keyring can hold it for ever.
const GH_TIMEOUT: Duration = Duration::from_secs(10);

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
}

impl GhLogin {
    /// Uses the environment that the process has now.
    pub fn new() -> Self {
        Self { environment: std::env::vars_os().collect(), api_urls: BTreeMap::new() }
    }

    /// Makes a host known, with its API root, below which is `/graphql`.
    ///
    /// The URL must be https, or plain http on loopback, and must hold no credentials.
    pub fn with_api_url(mut self, host: impl AsRef<str>, url: impl AsRef<str>) -> Result<Self, Error> {
        let host = normal(host.as_ref());
        if host.is_empty() || !host.chars().all(|c| c.is_ascii_alphanumeric() || "-.:".contains(c)) {
            return Err(Error::invalid("a GitHub host must be a bare name, such as github.example.com"));
        }
        // The URL is never quoted, since it may hold a password.
        let refuse = |why: &str| Error::invalid(format!("the api_url of {host} {why}"));
        let url = Url::parse(text::trim(url.as_ref()))
            .map_err(|error| refuse(&format!("is not a URL ({error}); give one like https://{host}/api")))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(refuse("must not hold credentials; put the token in the environment"));
        }
        if url.scheme() != "https" && !(url.scheme() == "http" && is_loopback(url.as_str())) {
            return Err(refuse("must be https; plain http is allowed only on loopback"));
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err(refuse("must have no query or fragment"));
        }
        let root = url.as_str().trim_end_matches('/');
        let root = if url.path() == "/" { root } else { root.trim_end_matches("/graphql") };
        self.api_urls.insert(host, root.into());
        Ok(self)
    }

    fn variable(&self, name: &str) -> Option<&OsString> {
        self.environment.get(&OsString::from(name)).filter(|value| !value.is_empty())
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
        gh.args(["auth", "token", "--hostname", host]).env_clear().envs(&self.environment);
        // A variable that holds only spaces would be printed back as the token.
        for name in token_variables(host) {
            gh.env_remove(name);
        }
        let output = timeout(GH_TIMEOUT, gh.stdin(Stdio::null()).kill_on_drop(true).output())
            .await
            .map_err(|_| format!("`gh auth token` gave no answer in {} s", GH_TIMEOUT.as_secs()))?
            .map_err(|error| format!("`gh` could not be run: {}", error.kind()))?;
        let printed = String::from_utf8(output.stdout).ok().filter(|_| output.status.success());
        printed.filter(|token| !text::trim(token).is_empty()).ok_or_else(|| "`gh` is not logged in".into())
    }
}

fn normal(host: &str) -> String {
    text::trim(host).to_ascii_lowercase()
}

/// The key on an unindented line of YAML. `gh` writes each host as one.
fn top_level_key(line: &str) -> Option<&str> {
    let line = Some(line.trim_start_matches('\u{feff}')).filter(|line| !line.starts_with([' ', '\t', '#']))?;
    let key = line.split_once(": ").map(|(key, _)| key).or_else(|| line.trim_end().strip_suffix(':'))?;
    Some(key.trim_matches(['"', '\'']))
}

fn token_variables(host: &str) -> [&'static str; 2] {
    if host == GITHUB || host.ends_with(TENANT) {
        ["GH_TOKEN", "GITHUB_TOKEN"]
    } else {
        ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]
    }
}

impl GitHubAccess for GhLogin {
    fn api_url(&self, host: &str) -> Result<String, Error> {
        let host = normal(host);
        if let Some(url) = self.api_urls.get(&host) {
            Ok(url.clone())
        } else if host != GITHUB && !self.gh_knows(&host) {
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

    fn token<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Result<Token, Error>> {
        Box::pin(async move {
            self.api_url(host)?;
            let host = normal(host);
            let names = token_variables(&host);
            for name in names {
                let secret = self.variable(name).and_then(|value| value.to_str()).map_or("", text::trim);
                if !secret.is_empty() {
                    return Ok(Token::new(secret, name));
                }
            }
            self.ask_gh(&host).await.map(|secret| Token::new(secret, "gh auth token")).map_err(|why| {
                let advice = format!("run `gh auth login --hostname {host}`, or set {}", names[0]);
                Error::new(ErrorCode::Unauthenticated, format!("there is no token for {host} ({why}); {advice}"))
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
        f.debug_struct("GhLogin").field("api_urls", &self.api_urls).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests;
