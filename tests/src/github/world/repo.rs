//! A [`Repo`] holds tickets and commits, and the checks that its default branch requires.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{
    Access,
    commit::{Commit, CommitRow},
    pull::{Pull, PullRow, Source},
    release::ReleaseRow,
    remarks::Author,
    rules::{NO_RULES, RuleSource, Rules},
    table::Id,
    ticket::{Section, Ticket, TicketRow},
};
use crate::github::SimGitHub;

/// The branch that every pull request, or stack of them, would merge into.
pub(crate) const BASE_BRANCH: &str = "main";

/// The shortest prefix of a SHA that git resolves.
const SHORTEST_SHA: usize = 4;

/// Something that a token may be unable to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    /// Check runs and suites.
    Checks,
    /// Workflow runs.
    Actions,
    /// Legacy commit statuses.
    Statuses,
    /// Deployments.
    Deployments,
    /// Releases.
    Releases,
}

#[derive(Default)]
pub(crate) struct RepoRow {
    pub(crate) name: String,
    pub(crate) access: Access,
    pub(crate) denied: BTreeSet<Permission>,
    pub(crate) viewer_is_admin: bool,
    pub(crate) viewer_is_app: bool,
    pub(crate) has_merge_queue: bool,
    /// Those of the default branch.
    pub(crate) rules: Rules,
    /// In the order of their numbers, which start at 1.
    pub(crate) tickets: Vec<Id<TicketRow>>,
    pub(crate) releases: Vec<Id<ReleaseRow>>,
    pub(crate) pulls_by_branch: HashMap<String, Vec<Id<PullRow>>>,
    pub(super) commits: BTreeMap<String, Id<CommitRow>>,
    pub(crate) branches: HashMap<String, Id<CommitRow>>,
}

impl RepoRow {
    pub(crate) fn url(&self) -> String {
        format!("https://github.com/{}", self.name)
    }

    /// The rules of a branch, if there is one of that name.
    pub(crate) fn rules_of(&self, branch: &str) -> Option<&Rules> {
        if branch == BASE_BRANCH {
            Some(&self.rules)
        } else {
            self.branches.contains_key(branch).then_some(&NO_RULES)
        }
    }

    /// The commit that a branch name, or the start of exactly one SHA, stands for.
    pub(crate) fn resolve(&self, revision: &str) -> Option<Id<CommitRow>> {
        self.branches.get(revision).copied().or_else(|| {
            let prefix = revision.to_ascii_lowercase();
            let mut matches = self
                .commits
                .range(prefix.clone()..)
                .take_while(|(sha, _)| sha.starts_with(&prefix));
            let (_, &first) = matches.next()?;
            (prefix.len() >= SHORTEST_SHA && matches.next().is_none()).then_some(first)
        })
    }
}

handle! {
    /// A repository.
    Repo(RepoRow in repos, "R")
}
target!(Repo);

impl SimGitHub {
    /// The repository called `owner/name`, created if there is none.
    pub fn repo(&self, name: &str) -> Repo {
        let id = self.world(|world| {
            let create = || {
                world.repos.add(RepoRow {
                    name: name.into(),
                    ..RepoRow::default()
                })
            };
            *world.repo_names.entry(name.to_lowercase()).or_insert_with(create)
        });
        Repo::new(self, id)
    }
}

impl Repo {
    /// Its present `owner/name`.
    pub fn name(&self) -> String {
        self.row(|repo| repo.name.clone())
    }

    /// Gives it a new `owner/name`. The old one still leads to it.
    pub fn rename(&self, name: &str) {
        self.github.world(|world| {
            world.repos[self.id].name = name.into();
            world.repo_names.insert(name.to_lowercase(), self.id);
        });
    }

    /// Replaces the checks that classic branch protection requires.
    pub fn require(&self, checks: &[&str]) {
        self.row(|repo| repo.rules.by_protection = checks.iter().map(ToString::to_string).collect());
    }

    /// Replaces the checks that a ruleset requires.
    pub fn require_by_ruleset(&self, checks: &[&str]) {
        self.row(|repo| repo.rules.by_ruleset = checks.iter().map(ToString::to_string).collect());
    }

    /// Makes a required name count only when this app reports it.
    pub fn require_from(&self, name: &str, app: &str) {
        self.row(|repo| repo.rules.apps.insert(name.into(), app.into()));
    }

    /// Requires this many approvals, and no standing request for changes.
    pub fn require_approvals(&self, count: usize) {
        self.row(|repo| repo.rules.approvals = count);
    }

    /// Requires that every review thread be resolved.
    pub fn require_resolved_threads(&self, source: RuleSource) {
        self.row(|repo| repo.rules.resolved_threads = Some(source));
    }

    /// Requires a deployment of the head. Only an administrator can read that of classic protection.
    pub fn require_deployment(&self, source: RuleSource, environment: &str) {
        self.row(|repo| repo.rules.deployment = Some((source, environment.into())));
    }

    /// Gives the default branch a merge queue. Putting a pull request in it does so too.
    pub fn enable_merge_queue(&self) {
        self.row(|repo| repo.has_merge_queue = true);
    }

    /// Whether the token is an administrator's, who is shown `branchProtectionRule` in place of `refUpdateRule`.
    pub fn set_admin(&self, admin: bool) {
        self.row(|repo| repo.viewer_is_admin = admin);
    }

    /// Whether the token is an app's, which is refused `branchProtectionRule`.
    pub fn set_app_token(&self, app: bool) {
        self.row(|repo| repo.viewer_is_app = app);
    }

    /// Makes each thing that needs this permission answer `FORBIDDEN`.
    pub fn deny(&self, permission: Permission) {
        self.row(|repo| repo.denied.insert(permission));
    }

    /// Undoes [`deny`](Self::deny).
    pub fn grant(&self, permission: Permission) {
        self.row(|repo| repo.denied.remove(&permission));
    }

    /// Pushes a commit to a branch.
    pub fn push(&self, branch: &str) -> Commit {
        Commit::new(
            &self.github,
            self.github.world(|world| world.add_commit(self.id, branch)),
        )
    }

    /// The newest commit of the default branch, which has none until one is pushed or this is called.
    pub fn tip(&self) -> Commit {
        match self.row(|repo| repo.branches.get(BASE_BRANCH).copied()) {
            Some(id) => Commit::new(&self.github, id),
            None => self.push(BASE_BRANCH),
        }
    }

    /// Opens an issue. Issues, discussions and pull requests share one series of numbers.
    pub fn open_issue(&self, by: impl Into<Author>, title: &str) -> Ticket {
        self.open(Section::Issue, by.into(), title)
    }

    /// Opens a discussion that can be answered.
    pub fn open_discussion(&self, by: impl Into<Author>, title: &str) -> Ticket {
        self.open(Section::Discussion, by.into(), title)
    }

    fn open(&self, section: Section, by: Author, title: &str) -> Ticket {
        Ticket::new(
            &self.github,
            self.github.world(|world| world.add_ticket(self.id, section, by, title)),
        )
    }

    /// Opens a mergeable pull request by the token's account, with one commit and no checks. Numbers start at 1, and
    /// the branch of number 7 is `pull-7`.
    pub fn open_pull(&self, title: &str) -> Pull {
        let branch = self.row(|repo| format!("pull-{}", repo.tickets.len() + 1));
        self.open_pull_from(&branch, title)
    }

    /// Opens a pull request from a named branch, or from `owner:branch` in that owner's fork and as that owner.
    pub fn open_pull_from(&self, head: &str, title: &str) -> Pull {
        let (fork_owner, branch) = head
            .split_once(':')
            .map_or((None, head), |(owner, branch)| (Some(owner), branch));
        let author = fork_owner.map_or_else(Author::viewer, Author::from);
        let source = Source {
            branch: branch.into(),
            fork_owner: fork_owner.map(Into::into),
        };
        Pull::new(
            &self.github,
            self.github
                .world(|world| world.add_pull(self.id, author, title, source)),
        )
    }
}
