//! `[gitea."HOST"]` and `[gitlab."HOST"]`.

use wakeful_actors::ForgeServer;
use wakeful_protocol::text;

use super::entry::{Entry, Mistake};

/// Reads one host's table. `product` is the section that it is in.
pub(super) fn read(product: &str, host: &Entry<'_>) -> Result<ForgeServer, Mistake> {
    let shape = || {
        host.mistake(format!(
            "write [{product}.\"HOST\"], with the quotes, and url and token_env below it"
        ))
    };
    let settings = host.table().map_err(|_| shape())?;
    for setting in &settings {
        // `[gitea.git.example]` is a table in a table.
        if setting.value.is_table() {
            return Err(shape());
        }
        setting.expect_key(&["url", "token_env"])?;
    }
    let setting = |key| settings.iter().find(|setting| setting.key == key);
    let url = match setting("url") {
        Some(url) => url.value.as_str().ok_or_else(|| url.mistake("write a URL in quotes"))?,
        None => &format!("https://{}", text::trim(host.key)),
    };
    let is_gitea = product == "gitea";
    let server = if is_gitea {
        ForgeServer::gitea(host.key, url)
    } else {
        ForgeServer::gitlab(host.key, url)
    };
    let server = server.map_err(|error| setting("url").unwrap_or(host).mistake(error))?;
    match setting("token_env") {
        Some(name) => Ok(server.token_env(name.variable_name()?)),
        None if is_gitea => Err(host.mistake("add token_env = \"GITEA_TOKEN\", the variable that holds its token")),
        None => Ok(server),
    }
}
