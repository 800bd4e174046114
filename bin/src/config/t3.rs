//! `[hosts.t3]`: where T3 Code's server is, and where its token is kept.

use std::{fs::File, io::Read, path::PathBuf};

use secrecy::{ExposeSecret, SecretString};
use url::Url;
use wakeful_actors::Secrets;
use wakeful_protocol::{Error, ErrorCode, text};

use super::entry::{Entry, Mistake};
use crate::environment;

const MAX_TOKEN_FILE_BYTES: u64 = 16 * 1024;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) url: Url,
    pub(crate) token: TokenSource,
    secrets: Secrets,
}

#[derive(Clone, Debug)]
pub(crate) enum TokenSource {
    Variable(String),
    File(PathBuf),
}

impl Settings {
    /// Reads the token, and has it masked in what commands print.
    pub(crate) fn read_token(&self) -> Result<SecretString, Error> {
        let token = self.token.read()?;
        self.secrets.add(token.expose_secret());
        Ok(token)
    }

    pub(super) fn token_variable(&self) -> Option<&str> {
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

    pub(crate) fn unusable(&self, why: &str) -> Error {
        let place = match self {
            Self::Variable(name) => format!("the node's {name}"),
            Self::File(path) => path.display().to_string(),
        };
        let message = format!("the T3 Code token in {place} {why}; get one with `t3 auth session issue --json`");
        Error::new(ErrorCode::Unauthenticated, message)
    }
}

pub(super) fn read(table: &Entry<'_>, secrets: Secrets) -> Result<Settings, Mistake> {
    let mut url = None;
    let mut token = None;
    for setting in table.table()? {
        if setting.key == "token" {
            return Err(setting.mistake("keep the token out of this file; give `token_file` or `token_env`"));
        }
        setting.expect_key(&["url", "token_file", "token_env"])?;
        let given = text::trim(
            setting
                .value
                .as_str()
                .ok_or_else(|| setting.mistake("write it in quotes"))?,
        );
        match setting.key {
            "url" => url = Some(parse_url(given).map_err(|problem| setting.mistake(problem))?),
            _ if token.is_some() => return Err(setting.mistake("give `token_file` or `token_env`, not both")),
            "token_file" => token = Some(file(given).ok_or_else(|| setting.mistake("begin the path with / or ~/"))?),
            _ => {
                let problem = "write the name of a variable in capitals, like \"T3_TOKEN\", and not its value";
                token = Some(variable(given).ok_or_else(|| setting.mistake(problem))?);
            }
        }
    }
    let (url, token) = url
        .zip(token)
        .ok_or_else(|| table.mistake("give `url`, and `token_file` or `token_env`"))?;
    Ok(Settings { url, token, secrets })
}

fn file(given: &str) -> Option<TokenSource> {
    let path = match given.strip_prefix("~/") {
        Some(below) => std::env::home_dir()?.join(below),
        None => PathBuf::from(given),
    };
    path.is_absolute().then_some(TokenSource::File(path))
}

/// Strict, so that a token pasted here is not taken for a name and shown in errors.
fn variable(given: &str) -> Option<TokenSource> {
    let name = given.strip_prefix('$').unwrap_or(given);
    let is_name = name
        .bytes()
        .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    (is_name && !name.is_empty()).then(|| TokenSource::Variable(name.into()))
}

fn parse_url(given: &str) -> Result<Url, &'static str> {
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
