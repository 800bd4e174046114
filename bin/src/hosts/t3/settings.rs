//! `[hosts.t3]`: where T3 Code's server is, and where its token is kept.

use std::{fs::File, io::Read, path::PathBuf};

use secrecy::{ExposeSecret, SecretString};
use url::Url;
use wakeful_actors::Secrets;
use wakeful_protocol::{Error, ErrorCode, text};

use crate::environment;

const MAX_TOKEN_FILE_BYTES: u64 = 16 * 1024;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) url: Url,
    pub(crate) token: TokenSource,
    pub(crate) secrets: Secrets,
}

#[derive(Clone, Debug)]
pub(crate) enum TokenSource {
    Variable(String),
    File(PathBuf),
}

pub(crate) fn parse_url(given: &str) -> Result<Url, &'static str> {
    let url = Url::parse(given).map_err(|_| "write a URL, like \"http://127.0.0.1:3773\"")?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
        return Err("leave out the login, query and fragment, which could hold a token");
    }
    match url.scheme() {
        "https" => Ok(url),
        "http" if wakeful_github::is_loopback(url.as_str()) => Ok(url),
        _ => Err("use https; plain http would show the token to the network, and is allowed only on loopback"),
    }
}

impl Settings {
    /// Reads the token, and has it masked in what commands print.
    pub(crate) fn read_token(&self) -> Result<SecretString, Error> {
        self.token.read().inspect(|token| self.secrets.add(token.expose_secret()))
    }

    pub(crate) fn token_variable(&self) -> Option<&str> {
        match &self.token {
            TokenSource::Variable(name) => Some(name),
            TokenSource::File(_) => None,
        }
    }
}

impl TokenSource {
    /// Read at each use, so that a renewed file needs no restart. It may hold the JSON that T3 Code printed.
    fn read(&self) -> Result<SecretString, Error> {
        let mut content = String::new();
        match self {
            Self::Variable(name) => content = environment::variable(name).unwrap_or_default(),
            Self::File(path) => {
                let read =
                    File::open(path).and_then(|file| file.take(MAX_TOKEN_FILE_BYTES).read_to_string(&mut content));
                read.map_err(|cause| self.unusable(&format!("cannot be read ({cause})")))?;
            }
        }
        let content = text::trim(&content);
        let issued = serde_json::from_str::<serde_json::Value>(content).unwrap_or_default();
        let token = issued["token"].as_str().unwrap_or(content);
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(self.unusable("is missing, or is not one word"));
        }
        Ok(token.into())
    }

    pub(super) fn unusable(&self, why: &str) -> Error {
        let place = match self {
            Self::Variable(name) => format!("the node's {name}"),
            Self::File(path) => path.display().to_string(),
        };
        let message = format!("the T3 Code token in {place} {why}; get one with `t3 auth session issue --json`");
        Error::new(ErrorCode::Unauthenticated, message)
    }
}
