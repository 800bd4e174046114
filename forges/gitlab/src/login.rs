//! The token that the `glab` command would use, but never one that was meant for another host.

use std::{process::Stdio, time::Duration};

use tokio::{process::Command, time::timeout};
use wakeful_protocol::text;
use wakeful_rest::Token;

/// The host that needs no configuration.
pub const DEFAULT_HOST: &str = "gitlab.com";
/// The variables in which a token may be, best first.
pub const TOKEN_VARIABLES: [&str; 3] = ["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "OAUTH_TOKEN"];
/// How long `glab` gets. A locked keyring can hold it for ever.
const GLAB_TIMEOUT: Duration = Duration::from_secs(10);

/// The variables that may hold the token of `host`. They belong to the one host that `GITLAB_HOST` names.
pub fn token_variables(host: &str, gitlab_host: Option<&str>) -> &'static [&'static str] {
    let named = text::trim(gitlab_host.unwrap_or(DEFAULT_HOST));
    let named = named.rsplit("://").next().and_then(|rest| rest.split('/').next());
    if named.is_some_and(|named| named.eq_ignore_ascii_case(host)) {
        &TOKEN_VARIABLES
    } else {
        &[]
    }
}

/// The token that `glab` has stored for `host`.
pub async fn find_token(host: &str) -> Option<Token> {
    let mut glab = Command::new("glab");
    glab.args(["config", "get", "token", "--host", host]);
    // It would print any of these, whatever the host.
    for name in TOKEN_VARIABLES {
        glab.env_remove(name);
    }
    let output = glab.stdin(Stdio::null()).kill_on_drop(true).output();
    let output = timeout(GLAB_TIMEOUT, output).await.ok()?.ok()?;
    let printed = String::from_utf8(output.stdout).ok()?;
    let is_token = output.status.success() && !text::trim(&printed).is_empty();
    is_token.then(|| Token::new(printed, "glab config get token"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variables_belong_to_one_host() {
        for (host, named, is_its) in [
            ("gitlab.com", None, true),
            ("git.example", None, false),
            ("git.example", Some("https://Git.Example/"), true),
            ("gitlab.com", Some("git.example"), false),
        ] {
            assert_eq!(!token_variables(host, named).is_empty(), is_its, "{host} {named:?}");
        }
    }
}
