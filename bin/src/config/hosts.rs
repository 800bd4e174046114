//! The `[hosts]` tables of `config.toml`. No mistake here repeats a value, which could be a secret.

use std::{collections::BTreeMap, time::Duration};

use wakeful_actors::Secrets;

use super::{
    entry::{Entry, Mistake},
    t3,
};

/// The names of the tables, which are also those of their hosts in routes.
pub(crate) const EXEC: &str = "exec";
pub(crate) const T3: &str = "t3";

/// The `[hosts]` table of `config.toml`.
#[derive(Clone, Debug, Default)]
pub(crate) struct HostsConfig {
    /// Each command's words, by its name in lower case. None is empty.
    pub(crate) exec: BTreeMap<String, Vec<String>>,
    pub(crate) t3: Option<t3::Settings>,
    /// Shared with the runtime, which learns here of each token that a host reads.
    pub(crate) secrets: Secrets,
    /// How often a host that has to be asked is asked, from `[timing]`.
    pub(crate) ask_again: Duration,
}

impl HostsConfig {
    /// The secrets that the configuration names.
    pub(crate) fn gather_secrets(&self) -> Secrets {
        if let Some(t3) = &self.t3 {
            if let Some(name) = t3.token_variable() {
                self.secrets.withhold(name);
            }
            // A token that cannot be read is reported when it is needed.
            t3.read_token().ok();
        }
        self.secrets.clone()
    }
}

pub(super) fn read(section: &Entry<'_>) -> Result<HostsConfig, Mistake> {
    let mut config = HostsConfig::default();
    for host in section.table()? {
        host.expect_key(&[EXEC, T3])?;
        if host.key == T3 {
            config.t3 = Some(t3::read(&host, config.secrets.clone())?);
            continue;
        }
        for named in host.table()? {
            let earlier = config.exec.insert(named.key.to_lowercase(), command(&named)?);
            if earlier.is_some() {
                return Err(named.mistake("this name is taken, since letter case does not count; choose another"));
            }
        }
    }
    Ok(config)
}

fn command(named: &Entry<'_>) -> Result<Vec<String>, Mistake> {
    let shape = || named.mistake("write [hosts.exec.NAME], and command = [\"program\", \"argument\"] below it");
    let settings = named.table().map_err(|_| shape())?;
    for setting in &settings {
        setting.expect_key(&["command"])?;
    }
    let setting = settings.first().ok_or_else(shape)?;
    let words = setting.value.as_array().and_then(|words| {
        words
            .iter()
            .map(|word| word.get_ref().as_str().map(String::from))
            .collect::<Option<Vec<_>>>()
    });
    words
        .filter(|words| words.first().is_some_and(|program| !program.is_empty()))
        .ok_or_else(|| setting.mistake("write a list of words in quotes, like [\"program\", \"argument\"]"))
}

#[cfg(test)]
mod tests {
    use crate::config::Config;

    #[test]
    fn a_mistake_is_named_by_line_and_key_and_shows_no_secret() {
        for (source, start, mend) in [
            ("[hosts.exce.a]", "1: `hosts.exce`", "did you mean `exec`"),
            (
                "[hosts.exec]\ncommand = [\"a\"]",
                "2: `hosts.exec.command`",
                "[hosts.exec.NAME]",
            ),
            (
                "[hosts.exec.a]\ncommand = \"a secret\"",
                "2: `hosts.exec.a.command`",
                "a list",
            ),
            ("[hosts.exec.a]\ncommand = []", "2: `hosts.exec.a.command`", "a list"),
            (
                "[hosts.exec.a]\ncommand = [\"a\"]\n[hosts.exec.A]\ncommand = [\"b\"]",
                "3: `hosts.exec.A`",
                "taken",
            ),
            ("[hosts.t3]\ntoken = \"secret\"", "2: `hosts.t3.token`", "token_file"),
            (
                "[hosts.t3]\ntoken_env = \"secret\"",
                "2: `hosts.t3.token_env`",
                "not its value",
            ),
            ("[hosts.t3]\ntoken_file = \"secret\"", "2: `hosts.t3.token_file`", "~/"),
            (
                "[hosts.t3]\ntoken_env = \"A\"\ntoken_file = \"/a\"",
                "3: `hosts.t3.token_file`",
                "not both",
            ),
            (
                "[hosts.t3]\nurl = \"http://a.example\"",
                "2: `hosts.t3.url`",
                "loopback",
            ),
            (
                "[hosts.t3]\nurl = \"https://a.example/?token=secret\"",
                "2: `hosts.t3.url`",
                "query",
            ),
            ("[hosts.t3]\nurl = \"https://a.example\"", "1: `hosts.t3`", "token_file"),
        ] {
            let message = Config::parse(source).err().expect(source).to_string();
            assert!(
                message.starts_with(start) && message.contains(mend) && !message.contains("secret"),
                "{message}"
            );
        }
    }
}
