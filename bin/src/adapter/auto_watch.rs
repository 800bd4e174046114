//! Auto-watch: after an agent's `gh pr create` has succeeded, its thread watches that pull request.
//!
//! It is on for a host while a file with that host's name is in the home, so a plugin need not be rewritten for it.

use std::{fs, path::PathBuf};

use wakeful_protocol::{Error, Item, PullRequestSpec, Spec, WatchRequest};

use super::{DoctorCheck, Identity};
use crate::{
    client::{Autostart, Client},
    edit::{Edit, owned_file},
    home::Home,
};

const FOLDER: &str = "auto-watch";

fn switch_path(home: &Home, host: &str) -> PathBuf {
    home.path().join(FOLDER).join(host)
}

/// The edit that turns it on for a host.
pub(crate) fn switch(home: &Home, host: &str) -> Edit {
    let summary = "a watch for each pull request that the agent creates";
    owned_file(switch_path(home, host), summary, "on\n".into())
}

pub(crate) fn is_on(home: &Home, host: &str) -> bool {
    switch_path(home, host).exists()
}

/// Checks the hooks that setup adds for a host, if it is on there.
pub(crate) fn check(home: &Home, host: &str, hooks: &[Edit]) -> Option<DoctorCheck> {
    let is_missing = |hook: &&Edit| {
        let text = fs::read_to_string(&hook.path).ok();
        (hook.apply)(text.as_deref()).ok() != Some(text)
    };
    let outcome = match hooks.iter().find(is_missing) {
        Some(hook) => Err(format!(
            "{} lacks its hook; run `wakeful setup {host}`",
            hook.path.display()
        )),
        None => Ok("on".into()),
    };
    is_on(home, host).then(|| DoctorCheck::new("auto-watch", outcome))
}

/// The pull request that a command which has succeeded created, if it did.
pub(crate) fn created(command: &str, output: &str) -> Option<Item> {
    let is_break = |c: char| c.is_whitespace() || ";&|()`".contains(c);
    let mut words: Vec<_> = command.split(is_break).filter(|word| !word.is_empty()).collect();
    while let Some(at) = words
        .iter()
        .position(|word| word.starts_with("-R") || word.starts_with("--repo"))
    {
        let has_value_apart = ["-R", "--repo"].contains(&words[at]);
        words.drain(at..words.len().min(at + 1 + usize::from(has_value_apart)));
    }
    let creates = |words: &[&str]| matches!(words, [gh, "pr", "create" | "new"] if gh.rsplit('/').next() == Some("gh"));
    // A pipe can hide the failure with which `gh` names one that was there before.
    if !words.windows(3).any(creates) || words.contains(&"--dry-run") || output.contains("already exists:") {
        return None;
    }
    // `gh` prints the address alone on a line. Git's advice to open `/pull/new/BRANCH` does not parse.
    let lines = output.lines().map(str::trim);
    let mut links =
        lines.filter(|line| line.starts_with("http") && line.contains("/pull/") && !line.contains([' ', '#']));
    links.find_map(|link| link.parse().ok())
}

/// Starts the watch, and gives what to tell the agent. Gives nothing if it is off, or the caller is a subagent.
pub(crate) async fn start(caller: &Identity, pull: Item) -> Result<Option<String>, Error> {
    let home = Home::locate()?;
    let is_wanted = caller
        .update
        .route
        .as_ref()
        .is_some_and(|route| is_on(&home, &route.host));
    if !is_wanted || caller.update.subagent == Some(true) {
        return Ok(None);
    }
    let started = async {
        let client = Client::connect(Autostart::Allowed).await?;
        caller.report(&client).await?;
        let request = WatchRequest::new(Spec::PullRequest(PullRequestSpec::new(pull)));
        client.start(&caller.thread, request).await
    };
    Ok(Some(match started.await {
        Ok(started) => format!(
            "[wakeful] The pull request that you created is watched for you. Finish your work before you end your turn.\n{}",
            started.text
        ),
        Err(error) => format!("[wakeful] The pull request that you created is not watched: {error}"),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_pull_request_that_was_just_created_is_found() {
        let link = "https://github.com/acme/app/pull/7";
        let pushed =
            format!("remote: https://github.com/acme/app/pull/new/fix\nCreating pull request\r\n\r\n{link}\r\n");
        let existing = format!("a pull request for branch \"fix\" already exists:\n{link}");
        for (command, output, is_found) in [
            ("gh pr create --fill", link, true),
            (
                "git push -u origin fix&&/usr/bin/gh  pr new -b \"$(cat <<EOF\nIt's done\nEOF\n)\"",
                &pushed,
                true,
            ),
            ("gh pr create --fill 2>&1 | tail", &existing, false),
            (
                "gh pr create --dry-run -b 'see it'",
                &format!("body: see {link}"),
                false,
            ),
            ("gh pr view --json url -q .url", link, false),
            ("gh -R acme/app pr create", link, true),
            ("gh pr --repo=acme/app create", link, true),
            ("gh pr create --dry-run -F body.md", link, false),
            ("sigh pr create", link, false),
        ] {
            assert_eq!(
                created(command, output),
                is_found.then(|| link.parse().unwrap()),
                "{command}"
            );
        }
    }
}
