//! `[github."HOST"]`, and the App below it.

use std::{fs::File, io, io::Read, path::Path};

use wakeful_actors::GhLogin;
use wakeful_github::App;
use wakeful_protocol::text;

use super::entry::{Entry, Mistake};

/// Far more than a key of 4096 bits takes.
const MAX_KEY_BYTES: u64 = 64 << 10;
/// Anything longer is more likely the key itself, which no message may quote.
const MAX_PATH_BYTES: usize = 1024;

/// Reads one host's table. A key file is found from `home`.
pub(super) fn read(mut github: GhLogin, host: &Entry<'_>, home: &Path) -> Result<GhLogin, Mistake> {
    let shape = || host.mistake("write [github.\"HOST\"], with the quotes, and api_url = \"https://…\" below it");
    let settings = host.table().map_err(|_| shape())?;
    if settings.is_empty() {
        return Err(shape());
    }
    for setting in &settings {
        // `[github.github.com]` is a table in a table.
        if setting.value.is_table() && setting.key != "app" {
            return Err(shape());
        }
        setting.expect_key(&["api_url", "app"])?;
        github = if setting.key == "app" {
            with_app(github, host.key, setting, home)?
        } else {
            with_api_url(github, host.key, setting)?
        };
    }
    Ok(github)
}

fn with_api_url(github: GhLogin, host: &str, setting: &Entry<'_>) -> Result<GhLogin, Mistake> {
    let url = setting.value.as_str();
    let url = url.ok_or_else(|| setting.mistake("write a URL in quotes"))?;
    github.with_api_url(host, url).map_err(|error| setting.mistake(error))
}

fn with_app(github: GhLogin, host: &str, app: &Entry<'_>, home: &Path) -> Result<GhLogin, Mistake> {
    let settings = app.table()?;
    for setting in &settings {
        setting.expect_key(&["id", "key_file"])?;
    }
    let setting = |key: &str, example: &str| {
        let found = settings.iter().find(|setting| setting.key == key);
        found.ok_or_else(|| app.mistake(format!("add {key} = {example}")))
    };
    let id = id(setting("id", "12345")?)?;
    let key_file = setting("key_file", "\"app.pem\"")?;
    let is_path = |given: &&str| (1..=MAX_PATH_BYTES).contains(&given.len()) && !given.contains("-----");
    let given = key_file.value.as_str().map(text::trim).filter(is_path);
    let given = given.ok_or_else(|| key_file.mistake("write the path of a file in quotes, and not the key itself"))?;
    let path = home.join(given);
    let pem = read_key(&path).map_err(|cause| key_file.mistake(format!("cannot read {}: {cause}", path.display())))?;
    github
        .with_app(host, id, pem)
        .map_err(|error| key_file.mistake(format!("{}: {error}", path.display())))
}

fn id<'a>(entry: &Entry<'a>) -> Result<&'a str, Mistake> {
    let number = entry.value.as_integer().filter(|number| number.radix() == 10);
    let id = number.map(|number| number.as_str()).or(entry.value.as_str());
    let id = text::trim(id.unwrap_or_default());
    App::check_id(id).map_err(|error| entry.mistake(error))?;
    Ok(id)
}

fn read_key(path: &Path) -> io::Result<Vec<u8>> {
    let mut pem = Vec::new();
    File::open(path)?.take(MAX_KEY_BYTES).read_to_end(&mut pem)?;
    Ok(pem)
}

#[cfg(test)]
mod tests {
    use crate::config::Config;

    #[test]
    fn a_mistake_in_an_app_names_its_line_and_never_the_key() {
        for (settings, expected) in [
            ("key_file = 'a.pem'", "1: `github.github.com.app`: add id"),
            ("id = 1", "1: `github.github.com.app`: add key_file"),
            (
                "id = -1\nkey_file = 'a.pem'",
                "2: `github.github.com.app.id`: an App's id",
            ),
            (
                "id = 'Iv1.a'\nkey_file = 'absent.pem'",
                "3: `github.github.com.app.key_file`: cannot read absent.pem",
            ),
            ("id = 1\nkey_file = 'Cargo.toml'", "is not a whole private key"),
            ("id = 1\nkey_file = '-----BEGIN hush'", "not the key itself"),
        ] {
            let source = format!("[github.'github.com'.app]\n{settings}");
            let message = Config::parse(&source).err().expect(settings).to_string();
            assert!(message.contains(expected) && !message.contains("hush"), "{message}");
        }
    }
}
