//! Reads a git [`Checkout`]: its repository, its branch and its commit. The choices are the ones that `gh` makes.

use std::{
    collections::BTreeMap,
    process::{Command, Stdio},
};

use wakeful_protocol::{Error, Item, Repository};

use super::{
    flag::name_source,
    gh_host::{self, on_host},
};
use crate::{config, environment};

#[derive(Debug, PartialEq)]
pub(super) enum Target {
    Item(Item),
    /// Whichever pull request this branch has. `owner` is whose repository it is pushed to, where that is known.
    Branch {
        repository: Repository,
        name: String,
        owner: Option<String>,
    },
}

#[derive(Default)]
pub(super) struct Checkout {
    /// `GH_HOST`.
    host: Option<String>,
    /// `GH_REPO`.
    named: Option<String>,
    /// The hosts of the configured forges.
    forges: Vec<String>,
    /// The remotes that name a hosted repository.
    remotes: BTreeMap<String, Repository>,
    config: BTreeMap<String, String>,
    branch: Option<String>,
}

impl Checkout {
    pub(super) fn read() -> Self {
        let config = git(&["config", "--get-regexp", r"^(remote|branch|push)\."]);
        let branch = git(&["symbolic-ref", "--quiet", "HEAD"]);
        let forges = config::configured_forges();
        Self {
            host: gh_host::current(),
            named: environment::variable("GH_REPO"),
            forges: forges.iter().map(|server| server.host().into()).collect(),
            ..Self::parse(&git(&["remote", "-v"]), &config, &branch)
        }
    }

    /// A remote over SSH does not have the port of its server's pages.
    fn on_its_server(&self, remote: &Repository) -> Repository {
        let host = remote.host();
        let exact = self.forges.iter().find(|known| *known == host);
        let with_port = || self.forges.iter().find(|known| known.split(':').next() == Some(host));
        remote
            .clone()
            .on_host(exact.or_else(with_port).map_or(host, String::as_str))
    }

    /// `GH_HOST` chooses among GitHub's hosts, and says nothing of the others.
    fn may_be_meant(&self, repository: &Repository) -> bool {
        let host = repository.host();
        let is_other_forge = host == "gitlab.com" || self.forges.iter().any(|known| known == host);
        is_other_forge || self.host.as_ref().is_none_or(|chosen| chosen == host)
    }

    fn parse(remotes: &str, config: &str, head: &str) -> Self {
        let remote = |line: &str| {
            let (name, url) = line.split_once(" (fetch)")?.0.split_once('\t')?;
            Some((name.to_owned(), hosted(url)?))
        };
        Self {
            remotes: remotes.lines().filter_map(remote).collect(),
            config: config
                .lines()
                .filter_map(|line| line.split_once(' '))
                .map(|(k, v)| (k.into(), v.into()))
                .collect(),
            branch: head.trim().strip_prefix("refs/heads/").map(Into::into),
            ..Self::default()
        }
    }

    fn setting(&self, key: &str) -> Option<&str> {
        self.config.get(key).map(String::as_str)
    }

    /// The repository that pull requests go to.
    pub(super) fn repository(&self) -> Result<Repository, Error> {
        if let Some(named) = &self.named {
            return on_host(named, self.host.as_deref())
                .parse()
                .map_err(name_source("GH_REPO"));
        }
        // `gh repo set-default` writes `base`, or the name of a repository that no remote has.
        let resolved = |name: &str| self.setting(&format!("remote.{name}.gh-resolved"));
        let rank = |name: &str| {
            ["upstream", "github", "origin"]
                .iter()
                .position(|n| *n == name)
                .unwrap_or(usize::MAX)
        };
        let (name, repository) = self
            .remotes
            .iter()
            .map(|(name, remote)| (name, self.on_its_server(remote)))
            .filter(|(_, repository)| self.may_be_meant(repository))
            .min_by_key(|(name, _)| (resolved(name).is_none(), rank(name)))
            .ok_or_else(|| {
                let host = self.host.as_deref().unwrap_or("a forge");
                Error::invalid(format!(
                    "this is not a git checkout with a remote on {host}; give a URL, owner/repo#7, or for `ci` --repo"
                ))
            })?;
        let default = resolved(name).and_then(|other| on_host(other, Some(repository.host())).parse().ok());
        Ok(default.unwrap_or(repository))
    }

    pub(super) fn branch_target(&self) -> Result<Target, Error> {
        let repository = self.repository()?;
        let local = self
            .branch
            .as_deref()
            .ok_or_else(|| Error::invalid("no branch is checked out here; give the pull request's number or URL"))?;
        let of_branch = |key: &str| self.setting(&format!("branch.{local}.{key}"));
        let merge = of_branch("merge").unwrap_or_default();
        // `gh pr checkout` and `glab mr checkout` track these when they cannot push to the fork.
        if let Some(number) = ["refs/pull/", "refs/merge-requests/"]
            .iter()
            .find_map(|folder| merge.strip_prefix(folder))
            .and_then(|rest| rest.strip_suffix("/head"))
        {
            return format!("{repository}#{number}").parse().map(Target::Item);
        }
        let tracked = merge.strip_prefix("refs/heads/");
        let pushes_upstream = matches!(self.setting("push.default"), Some("upstream" | "tracking"));
        let name = tracked.filter(|_| pushes_upstream).unwrap_or(local);
        // A branch that tracks the one it was cut from says nothing of where it is pushed.
        let tracking = of_branch("remote").filter(|_| tracked == Some(name));
        let remote = of_branch("pushremote")
            .or(self.setting("remote.pushdefault"))
            .or(tracking);
        let pushed_to = remote.and_then(|remote| self.remotes.get(remote).cloned().or_else(|| hosted(remote)));
        Ok(Target::Branch {
            repository,
            name: name.into(),
            owner: pushed_to.map(|fork| fork.owner().into()),
        })
    }
}

/// The SHA of the commit that is checked out.
pub(super) fn head() -> Result<String, Error> {
    match git(&["rev-parse", "--verify", "--quiet", "HEAD"]).trim() {
        "" => Err(Error::invalid("no commit is checked out here; give its SHA")),
        sha => Ok(sha.into()),
    }
}

/// A remote's repository, unless it is a local path.
fn hosted(url: &str) -> Option<Repository> {
    if !url.contains(':') {
        return None;
    }
    url.replace("@ssh.github.com", "@github.com").parse().ok()
}

/// What git prints: nothing, outside a checkout or with no git.
fn git(arguments: &[&str]) -> String {
    let output = Command::new("git").args(arguments).stdin(Stdio::null()).output();
    output
        .map(|output| String::from_utf8_lossy(&output.stdout).into())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const REMOTES: &str = "backup\t/srv/git/app.git (fetch)\n\
        corp\thttps://git.corp.example/team/app (fetch) [blob:none]\n\
        origin\tgit@github.com:me/app.git (fetch)\norigin\tgit@github.com:mirror/app.git (push)\n\
        upstream\thttps://github.com/acme/app.git (fetch)\n";

    fn checkout(config: &str) -> Checkout {
        Checkout::parse(REMOTES, config, "refs/heads/fix\n")
    }

    #[test]
    fn the_repository_is_the_one_that_gh_would_choose() {
        let host = Some("git.corp.example".to_owned());
        for (checkout, expected) in [
            (checkout(""), "github.com/acme/app"),
            (checkout("remote.origin.gh-resolved base"), "github.com/me/app"),
            (
                checkout("remote.origin.gh-resolved parent/app"),
                "github.com/parent/app",
            ),
            (
                Checkout {
                    host: host.clone(),
                    ..checkout("")
                },
                "git.corp.example/team/app",
            ),
            (
                Checkout {
                    named: Some("a/b".into()),
                    ..checkout("")
                },
                "github.com/a/b",
            ),
            (
                Checkout {
                    named: Some("a/b".into()),
                    host,
                    ..Checkout::default()
                },
                "git.corp.example/a/b",
            ),
        ] {
            assert_eq!(checkout.repository(), expected.parse());
        }
        assert!(
            Checkout::parse("origin\t/srv/git/app.git (fetch)", "", "")
                .repository()
                .is_err()
        );
    }

    #[test]
    fn a_remote_over_ssh_finds_its_configured_server_whatever_gh_host_is() {
        let checkout = Checkout {
            host: Some("git.corp.example".into()),
            forges: vec!["git.example:3000".into()],
            ..Checkout::parse("origin\tssh://git@git.example:2222/acme/tools/app.git (fetch)", "", "")
        };
        assert_eq!(checkout.repository(), "git.example:3000/acme/tools/app".parse());
    }

    #[test]
    fn the_branch_is_looked_for_where_it_is_pushed() {
        for (config, name, owner) in [
            ("", "fix", None),
            (
                "branch.fix.remote origin\nbranch.fix.merge refs/heads/fix",
                "fix",
                Some("me"),
            ),
            (
                "branch.fix.remote upstream\nbranch.fix.merge refs/heads/main",
                "fix",
                None,
            ),
            (
                "branch.fix.remote origin\nbranch.fix.merge refs/heads/b\npush.default upstream",
                "b",
                Some("me"),
            ),
            (
                "branch.fix.pushremote git@github.com:friend/app.git",
                "fix",
                Some("friend"),
            ),
        ] {
            let repository = "acme/app".parse().unwrap();
            let name = name.into();
            let owner = owner.map(Into::into);
            assert_eq!(
                checkout(config).branch_target(),
                Ok(Target::Branch {
                    repository,
                    name,
                    owner
                }),
                "{config}"
            );
        }
    }

    #[test]
    fn a_checked_out_pull_request_needs_no_search_and_a_detached_head_has_none() {
        assert_eq!(
            checkout("branch.fix.merge refs/pull/7/head").branch_target(),
            "acme/app#7".parse().map(Target::Item)
        );
        assert!(
            Checkout::parse(REMOTES, "", "")
                .branch_target()
                .unwrap_err()
                .message
                .contains("no branch")
        );
    }
}
