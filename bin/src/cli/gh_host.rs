//! `GH_HOST` and `GITLAB_HOST`: the host of a repository that is typed without one.

use wakeful_protocol::text;

use crate::environment;

pub(super) fn current() -> Option<String> {
    environment::variable("GH_HOST").map(|host| host.to_ascii_lowercase())
}

/// `glab` takes a URL here too.
pub(super) fn of_gitlab() -> Option<String> {
    let given = environment::variable("GITLAB_HOST")?;
    Some(given.rsplit("://").next()?.trim_end_matches('/').into())
}

/// Puts a host before an `owner/repo` that names no host.
pub(super) fn on_host(given: &str, host: Option<&str>) -> String {
    let bare = text::trim(given).trim_matches(['<', '>']);
    match host {
        Some(host) if !bare.split('/').next().is_some_and(|first| first.contains(['.', ':'])) => {
            format!("https://{host}/{bare}")
        }
        _ => given.into(),
    }
}
