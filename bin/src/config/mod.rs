//! `config.toml`. It is optional, but a [`Mistake`] in it stops the node, with the file, line and key.

pub(crate) mod clients;
mod defaults;
mod entry;
mod forges;
mod github;
pub(crate) mod hosts;
pub(crate) mod t3;

use std::{io, path::Path};

use ring::digest::{SHA256, digest};
use toml::de::DeTable;
use wakeful_actors::{ForgeServer, GhLogin, Limits, Timing};
use wakeful_protocol::{Error, Kind, WatchOptions, text};

use self::{
    clients::ClientConfig,
    entry::{Entry, Mistake, bad_syntax, entries},
    hosts::HostsConfig,
};
use crate::home::Home;

pub(crate) struct Config {
    pub(crate) timing: Timing,
    pub(crate) limits: Limits,
    pub(crate) github: GhLogin,
    pub(crate) forges: Vec<ForgeServer>,
    pub(crate) clients: Vec<ClientConfig>,
    pub(crate) hosts: HostsConfig,
    pub(crate) defaults: Vec<(Kind, WatchOptions)>,
    /// Of the file's text, which tells whether a node has loaded this one.
    pub(crate) hash: String,
}

/// A [`Mistake`], placed on its line.
#[derive(Debug, thiserror::Error)]
#[error("{line}: {problem}")]
struct ParseError {
    line: usize,
    problem: String,
}

impl Config {
    pub(crate) fn load(path: &Path) -> Result<Self, Error> {
        let source = match std::fs::read_to_string(path) {
            Ok(source) => source,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
            Err(cause) => {
                return Err(Error::invalid(format!(
                    "cannot read {} as UTF-8 text: {cause}",
                    path.display()
                )));
            }
        };
        let home = path.parent().unwrap_or(path);
        Self::parse_in(home, &source).map_err(|problem| Error::invalid(format!("{}:{problem}", path.display())))
    }

    #[cfg(test)]
    fn parse(source: &str) -> Result<Self, ParseError> {
        Self::parse_in(Path::new(""), source)
    }

    fn parse_in(home: &Path, source: &str) -> Result<Self, ParseError> {
        let source = source.trim_start_matches('\u{feff}');
        Self::read(home, source).map_err(|Mistake { offset, problem }| {
            let line = text::prefix(source, offset).matches('\n').count() + 1;
            ParseError { line, problem }
        })
    }

    fn read(home: &Path, source: &str) -> Result<Self, Mistake> {
        let document = DeTable::parse(source).map_err(|error| bad_syntax(source, &error))?;
        let mut config = Self {
            timing: Timing::default(),
            limits: Limits::default(),
            github: GhLogin::new(),
            forges: Vec::new(),
            clients: Vec::new(),
            hosts: HostsConfig::default(),
            defaults: Vec::new(),
            hash: hex::encode(digest(&SHA256, source.as_bytes())),
        };
        let mut defaults = Vec::new();
        let mut clients = Vec::new();
        for section in entries(document.get_ref(), "") {
            if section.key == "forgejo" {
                return Err(section.mistake("write [gitea.\"HOST\"], which is for Forgejo too"));
            }
            section.expect_key(&[
                "clients", "defaults", "gitea", "github", "gitlab", "hosts", "timing", "limits",
            ])?;
            if section.key == "hosts" {
                config.hosts = hosts::read(&section)?;
                continue;
            }
            for entry in section.table()? {
                match section.key {
                    "clients" => clients.push(entry),
                    "defaults" => defaults.push(entry),
                    "timing" => config.set_timing(&entry)?,
                    "limits" => config.set_limit(&entry)?,
                    "gitea" | "gitlab" => config.add_forge(section.key, &entry)?,
                    _ => config.github = github::read(config.github, &entry, home)?,
                }
            }
        }
        // Their ranges depend on `[timing]`, which may come after them.
        for table in &defaults {
            config.defaults.push(defaults::read(table, &config.timing)?);
        }
        // They name forges, which may come after them.
        for table in &clients {
            config.clients.push(clients::read(table, &config)?);
        }
        config.hosts.ask_again = config.timing.ask_again;
        Ok(config)
    }

    pub(crate) fn forge(&self, host: &str) -> Option<&ForgeServer> {
        self.forges.iter().find(|server| server.host() == host)
    }

    fn add_forge(&mut self, product: &str, entry: &Entry<'_>) -> Result<(), Mistake> {
        let server = forges::read(product, entry)?;
        if self.forge(server.host()).is_some() || server.host() == "github.com" {
            return Err(entry.mistake("this host is another forge's already; keep one table for it"));
        }
        self.forges.push(server);
        Ok(())
    }

    fn set_timing(&mut self, entry: &Entry<'_>) -> Result<(), Mistake> {
        entry.expect_key(Timing::KEYS)?;
        let value = entry.duration()?;
        self.timing.set(entry.key, value).map_err(|error| entry.mistake(error))
    }

    fn set_limit(&mut self, entry: &Entry<'_>) -> Result<(), Mistake> {
        entry.expect_key(Limits::KEYS)?;
        let value = entry
            .value
            .as_integer()
            .and_then(|number| u32::from_str_radix(number.as_str(), number.radix()).ok());
        let value = value.ok_or_else(|| entry.mistake("write a whole number with no quotes, like 100"))?;
        self.limits.set(entry.key, value).map_err(|error| entry.mistake(error))
    }
}

/// The hosts in a home's `config.toml`. One with a mistake has none, as no node would start on it.
pub(crate) fn configured_hosts(home: &Home) -> HostsConfig {
    Config::load(&home.config())
        .map(|config| config.hosts)
        .unwrap_or_default()
}

/// The forges in the home's `config.toml`, likewise.
pub(crate) fn configured_forges() -> Vec<ForgeServer> {
    let config = Home::locate().and_then(|home| Config::load(&home.config()));
    config.map(|config| config.forges).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_file_saved_on_windows_is_read() {
        let source =
            "\u{feff}[github.\"GitHub.com\"]\r\napi_url = \"http://127.0.0.1:9\"\r\n[timing]\r\nreread = \"1h\"\r\n";
        assert_eq!(Config::parse(source).unwrap().timing.reread, Duration::from_secs(3600));
    }

    #[test]
    fn defaults_are_read_as_options_or_as_flags() {
        let read = |keys: &str| Config::parse(&format!("[defaults.pr]\n{keys}")).unwrap().defaults;
        let options = read("ignore_authors = ['a', 'b']\nignore_checks = ['t (x, y)']\non = ['head_changed']");
        let flags = read("ignore-author = '@a, b'\nignore_check = 't (x, y)'\non = 'head-changed'");
        assert_eq!(options, flags);
        assert_eq!(options[0].1.remarks.ignore_authors.len(), 2);
        assert_eq!(options[0].1.ignore_checks.len(), 1);
    }

    #[test]
    fn defaults_are_checked_against_timing_that_comes_after_them() {
        let source = "[defaults.pr]\nevery = '2h'\ndeadline = 'none'\n[timing]\nmax_interval = '3h'";
        let every = Config::parse(source).unwrap().defaults[0].1.every;
        assert_eq!(every, Some(Duration::from_secs(7200)));
    }

    #[test]
    fn a_mistake_is_named_by_line_and_key() {
        let limit = format!("[limits]\n\n{} = -1", Limits::KEYS[0]);
        for (source, start, mend) in [
            (
                "[timing]\r\nmin_intervall = \"1s\"",
                "2: `timing.min_intervall`",
                "did you mean `min_interval`",
            ),
            ("\u{feff}\n[timings]", "2: `timings`", "did you mean `timing`"),
            ("[timing]\nreread = \"soon\"", "2: `timing.reread`", "not a duration"),
            ("[timing]\nreread = 30", "2: `timing.reread`", "in quotes"),
            ("[timing]\nreread = 30m", "2: `reread`", "not TOML"),
            ("timing = 3", "1: `timing`", "[timing]"),
            (
                "[limits]\nquota_percent = 500",
                "2: `limits.quota_percent`",
                "at most 100",
            ),
            ("[timing]\nreread\u{a0}= \"1h\"", "2: `reread`", "no-break space"),
            ("[timing]\rreread = \"1h\"\r", "1: ", "bare CR"),
            ("[defaults.prs]", "1: `defaults.prs`", "did you mean `pr`"),
            ("[defaults]\nlinger = \"0s\"", "2: `defaults.linger`", "[defaults.pr]"),
            (
                "[defaults.pr]\nlingr = \"0s\"",
                "2: `defaults.pr.lingr`",
                "did you mean `linger`",
            ),
            ("[defaults.pr]\nlinger = 0", "2: `defaults.pr.linger`", "in quotes"),
            (
                "[defaults.pr]\ndeadline = \"5\"",
                "2: `defaults.pr.deadline`",
                "not a duration",
            ),
            (
                "[defaults.pr]\non = [\"pushed\"]",
                "2: `defaults.pr.on`",
                "head_changed",
            ),
            (
                "[defaults.pr]\nignore-check = [1]",
                "2: `defaults.pr.ignore-check`",
                "list",
            ),
            ("[defaults.pr]\nquote = \"some\"", "2: `defaults.pr.quote`", "trusted"),
            (
                "[defaults.pr]\nnote = \"n\"\nevery = \"9d\"",
                "3: `defaults.pr.every`",
                "1h",
            ),
            (
                "[defaults.ci]\nfail_fast = \"yes\"",
                "2: `defaults.ci.fail_fast`",
                "true or false",
            ),
            (
                "[defaults.timer]\nquote = \"all\"",
                "2: `defaults.timer.quote`",
                "timer",
            ),
            ("[gitea.git.example]", "1: `gitea.git`", "with the quotes"),
            ("[gitea.'git.example']", "1: `gitea.git.example`", "token_env"),
            (
                "[gitlab.a]\ntoken_env = 'glpat-secret'",
                "2: `gitlab.a.token_env`",
                "name of a variable",
            ),
            (
                "[gitlab.a]\nurl = 'https://me:secret@a'",
                "2: `gitlab.a.url`",
                "credentials",
            ),
            ("[gitlab.a]\n[gitea.A]\ntoken_env = 'T'", "2: `gitea.A`", "one table"),
            (
                "[gitea.a]\ntoken_env = 'bd666f00bd666f00bd666f00bd666f00secret'",
                "2: ",
                "name of a variable",
            ),
            ("[forgejo.a]", "1: `forgejo`", "[gitea."),
            (&limit, "3: `limits.", "whole number"),
            (
                "[github.github.com]\napi_url = \"x\"",
                "1: `github.github`",
                "with the quotes",
            ),
            (
                "[github.\"a.example\"]\ntoken = \"secret\"",
                "2: `github.a.example.token`",
                "api_url",
            ),
            (
                "[github.\"a.example\"]\napi_url = \"http://a.example\"",
                "2: `github.a.example.api_url`",
                "http",
            ),
        ] {
            let message = Config::parse(source).err().expect(source).to_string();
            assert!(
                message.starts_with(start) && message.contains(mend) && !message.contains("secret"),
                "{message}"
            );
        }
    }
}
