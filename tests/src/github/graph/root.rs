//! The [`Root`] of a query, and the lookups that lead from it to a target.

use std::cell::Cell;

use super::{
    checks::{commit, context, suite_of_run, workflow_run},
    deployments::deployment,
    pull::{pull, pulls_of_branch},
    releases::release_field,
    remarks::{comment, review},
    reviewing::{opener_of_thread, thread},
    rules::named_ref,
    ticket::ticket,
    value::{Ask, Out, Refusal, list, object, wrapper},
};
use crate::github::{
    Fault, VIEWER,
    request_log::Quota,
    world::{Access, World, repo::RepoRow, table::Id, ticket::Section},
};

pub(super) struct Root<'w> {
    pub(super) world: &'w World,
    pub(super) quota: Quota,
    pub(super) cost: u64,
    /// The answer for every target, while a fault refuses them all.
    pub(super) every_target: Option<Refusal>,
    /// That of a poisoned target which the query has met.
    pub(super) poison: Cell<Option<Fault>>,
}

impl Root<'_> {
    pub(super) fn field(&self, ask: &Ask) -> Option<Out<'_>> {
        Some(match ask.field {
            "viewer" => wrapper("User", "login", || VIEWER.into()),
            "rateLimit" => self.rate_limit(),
            "node" => self.node(ask.text("id")?),
            "nodes" => list(
                ask.argument("ids")?
                    .as_array()?
                    .iter()
                    .map(|id| self.node(id.as_str().unwrap_or_default())),
            ),
            "repository" => {
                let name = format!("{}/{}", ask.text("owner")?, ask.text("name")?);
                let id = self.world.repo_names.get(&name.to_lowercase());
                let found = id.map(|&id| (self.world.repos[id].access, self.repository(id)));
                self.admit(found, || format!("a Repository with the name '{name}'"))
            }
            "resource" => self.run_at(ask.text("url")?).into(),
            _ => return None,
        })
    }

    /// A page that names nothing is null, with no error.
    fn run_at(&self, url: &str) -> Option<Out<'_>> {
        let world = self.world;
        let (name, number) = url.strip_prefix("https://github.com/")?.split_once("/actions/runs/")?;
        let id = world.suites.find_by_number(number.parse().ok()?)?;
        let commit = world.suites[id].commit;
        let access = world.commit_access(commit);
        if world.repo_names.get(name) != Some(&world.commits[commit].repo) || access == Access::Hidden {
            return None;
        }
        Some(self.admit(Some((access, workflow_run(world, id)?)), String::new))
    }

    fn rate_limit(&self) -> Out<'_> {
        object("RateLimit", |ask| {
            Some(match ask.field {
                "cost" => self.cost.into(),
                "limit" => self.quota.limit.into(),
                "remaining" => self.quota.remaining().into(),
                "resetAt" => self.quota.reset.into(),
                _ => return None,
            })
        })
    }

    fn node(&self, node_id: &str) -> Out<'_> {
        let world = self.world;
        let found = if let Some(id) = world.pulls.find(node_id) {
            Some((world.ticket_access(world.pulls[id].ticket), pull(world, id)))
        } else if let Some(id) = world.tickets.find(node_id) {
            Some((world.ticket_access(id), ticket(world, id)))
        } else if let Some(id) = world.comments.find(node_id) {
            Some((
                world.ticket_access(world.comments[id].writing.ticket),
                comment(world, id),
            ))
        } else if let Some(id) = world.commits.find(node_id) {
            Some((world.commit_access(id), commit(world, id)))
        } else if let Some(id) = world.repos.find(node_id) {
            Some((world.repos[id].access, self.repository(id)))
        } else if let Some(id) = world.deployments.find(node_id) {
            Some((world.commit_access(world.deployments[id].commit), deployment(world, id)))
        } else if let Some(id) = suite_of_run(world, node_id) {
            workflow_run(world, id).map(|run| (world.commit_access(world.suites[id].commit), run))
        } else if let Some(id) = opener_of_thread(world, node_id) {
            Some((
                world.ticket_access(world.comments[id].writing.ticket),
                thread(world, id),
            ))
        } else if let Some((commit, node)) = context(world, node_id) {
            Some((world.commit_access(commit), node))
        } else {
            let visible = world.reviews.find(node_id).filter(|&id| world.reviews[id].is_visible());
            visible.map(|id| (world.ticket_access(world.reviews[id].writing.ticket), review(world, id)))
        };
        self.admit(found, || format!("a node with the global id of '{node_id}'"))
    }

    fn repository(&self, id: Id<RepoRow>) -> Out<'_> {
        let world = self.world;
        let repo = &world.repos[id];
        object("Repository", move |ask| {
            Some(match ask.field {
                "id" => id.node_id().into(),
                "url" => repo.url().into(),
                "ref" => named_ref(world, repo, ask),
                "pullRequests" => pulls_of_branch(world, repo, ask)?,
                "issueOrPullRequest" | "pullRequest" => self.numbered(repo, ask, false),
                "discussion" => self.numbered(repo, ask, true),
                // A revision that names nothing is null, with no error.
                "object" => match repo.resolve(ask.text("expression")?) {
                    Some(id) if world.commit_access(id) != Access::Hidden => {
                        self.admit(Some((world.commit_access(id), commit(world, id))), String::new)
                    }
                    _ => Out::Null,
                },
                _ => return release_field(world, repo, ask),
            })
        })
    }

    /// The ticket with the number that was asked for, if it is of the kind that was asked for.
    fn numbered(&self, repo: &RepoRow, ask: &Ask, discussion: bool) -> Out<'_> {
        let (world, number) = (self.world, ask.number("number").unwrap_or_default());
        let id = repo.tickets.get((number as usize).wrapping_sub(1));
        let id = id.filter(|&&id| (world.tickets[id].section == Section::Discussion) == discussion);
        let what = if discussion {
            "a Discussion"
        } else {
            "an issue or pull request"
        };
        let found = id.map(|&id| (world.ticket_access(id), ticket(world, id)));
        self.admit(found, || format!("{what} with the number of {number}"))
    }

    fn admit<'w>(&self, found: Option<(Access, Out<'w>)>, what: impl FnOnce() -> String) -> Out<'w> {
        match (&self.every_target, found) {
            (Some(refusal), _) => Out::Refused(refusal.clone()),
            (None, None | Some((Access::Hidden, _))) => Out::Refused(Refusal::NotFound(what())),
            (None, Some((Access::Open, target))) => target,
            (None, Some((Access::Poisoned(fault), target))) => {
                self.poison.set(Some(fault));
                fault.refusal().map_or(target, Out::Refused)
            }
        }
    }
}
