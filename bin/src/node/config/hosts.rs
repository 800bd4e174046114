//! The `[hosts]` tables of `config.toml`. No mistake here repeats a value, which could be a secret.

use std::path::PathBuf;

use wakeful_actors::Secrets;
use wakeful_protocol::text;

use super::{Entry, Mistake};
use crate::hosts::{Config, t3};

pub(super) fn read(section: &Entry<'_>) -> Result<Config, Mistake> {
    let mut config = Config::default();
    for host in section.table()? {
        host.expect_key(&["exec", "t3"])?;
        if host.key == "t3" {
            config.t3 = Some(t3_settings(&host, config.secrets.clone())?);
            continue;
        }
        for named in host.table()? {
            if config.exec.insert(named.key.to_lowercase(), command(&named)?).is_some() {
                return Err(named.mistake("this name is taken, since letter case does not count; choose another"));
            }
        }
    }
    Ok(config)
}

fn command(named: &Entry<'_>) -> Result<Vec<String>, Mistake> {
    let shape = || named.mistake("write [hosts.exec.NAME], and command = [\"program\", \"argument\"] below it");
    let settings = named.table().map_err(|_| shape())?;
    settings.iter().try_for_each(|setting| setting.expect_key(&["command"]))?;
    let setting = settings.first().ok_or_else(shape)?;
    let words = setting.value.as_array().and_then(|words| {
        words.iter().map(|word| word.get_ref().as_str().map(String::from)).collect::<Option<Vec<_>>>()
    });
    words
        .filter(|words| words.first().is_some_and(|program| !program.is_empty()))
        .ok_or_else(|| setting.mistake("write a list of words in quotes, like [\"program\", \"argument\"]"))
}

fn t3_settings(table: &Entry<'_>, secrets: Secrets) -> Result<t3::Settings, Mistake> {
    let (mut url, mut token) = (None, None);
    for setting in table.table()? {
        if setting.key == "token" {
            return Err(setting.mistake("keep the token out of this file; give `token_file` or `token_env`"));
        }
        setting.expect_key(&["url", "token_file", "token_env"])?;
        let given = text::trim(setting.value.as_str().ok_or_else(|| setting.mistake("write it in quotes"))?);
        match setting.key {
            "url" => url = Some(t3::parse_url(given).map_err(|problem| setting.mistake(problem))?),
            _ if token.is_some() => return Err(setting.mistake("give `token_file` or `token_env`, not both")),
            "token_file" => token = Some(file(given).ok_or_else(|| setting.mistake("begin the path with / or ~/"))?),
            _ => {
                let problem = "write the name of a variable in capitals, like \"T3_TOKEN\", and not its value";
                token = Some(variable(given).ok_or_else(|| setting.mistake(problem))?);
            }
        }
    }
    let (url, token) = url.zip(token).ok_or_else(|| table.mistake("give `url`, and `token_file` or `token_env`"))?;
    Ok(t3::Settings { url, token, secrets })
}

fn file(given: &str) -> Option<t3::TokenSource> {
    let path = match given.strip_prefix("~/") {
        Some(below) => std::env::home_dir()?.join(below),
        None => PathBuf::from(given),
    };
    path.is_absolute().then_some(t3::TokenSource::File(path))
}

/// Strict, so that a token pasted here is not taken for a name and shown in errors.
fn variable(given: &str) -> Option<t3::TokenSource> {
    let name = given.strip_prefix('$').unwrap_or(given);
    let is_name = name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    (is_name && !name.is_empty()).then(|| t3::TokenSource::Variable(name.into()))
}

#[cfg(test)]
mod tests {
    use super::super::Config;

    #[test]
    fn a_mistake_is_named_by_line_and_key_and_shows_no_secret() {
        for (source, start, mend) in [
            ("[hosts.exce.a]", "1: `hosts.exce`", "did you mean `exec`"),
            ("[hosts.exec]\ncommand = [\"a\"]", "2: `hosts.exec.command`", "[hosts.exec.NAME]"),
            ("[hosts.exec.a]\ncommand = \"a secret\"", "2: `hosts.exec.a.command`", "a list"),
            ("[hosts.exec.a]\ncommand = []", "2: `hosts.exec.a.command`", "a list"),
            ("[hosts.exec.a]\ncommand = [\"a\"]\n[hosts.exec.A]\ncommand = [\"b\"]", "3: `hosts.exec.A`", "taken"),
            ("[hosts.t3]\ntoken = \"secret\"", "2: `hosts.t3.token`", "token_file"),
            ("[hosts.t3]\ntoken_env = \"secret\"", "2: `hosts.t3.token_env`", "not its value"),
            ("[hosts.t3]\ntoken_file = \"secret\"", "2: `hosts.t3.token_file`", "~/"),
            ("[hosts.t3]\ntoken_env = \"A\"\ntoken_file = \"/a\"", "3: `hosts.t3.token_file`", "not both"),
            ("[hosts.t3]\nurl = \"http://a.example\"", "2: `hosts.t3.url`", "loopback"),
            ("[hosts.t3]\nurl = \"https://a.example/?token=secret\"", "2: `hosts.t3.url`", "query"),
            ("[hosts.t3]\nurl = \"https://a.example\"", "1: `hosts.t3`", "token_file"),
        ] {
            let message = Config::parse(source).err().expect(source);
            assert!(message.starts_with(start) && message.contains(mend) && !message.contains("secret"), "{message}");
        }
    }
}
