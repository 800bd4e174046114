//! Resolvers for a pull request and the rules of its base branch.

use super::checks::{Context, Standing, commit};
use super::paging::{Key, connection};
use super::remarks::{actor, comment_count, keyed, reviews};
use super::ticket::ticket_field;
use super::value::{Ask, Out, constant, list, object, wrapper};
use crate::github::Mergeable;
use crate::github::world::pull::PullRow;
use crate::github::world::repo::{BASE_BRANCH, RepoRow};
use crate::github::world::table::Id;
use crate::github::world::ticket::Change;
use crate::github::world::{Access, World};

pub(super) fn pull(world: &World, id: Id<PullRow>) -> Out<'_> {
    let row = &world.pulls[id];
    let ticket = &world.tickets[row.ticket];
    let repo = &world.repos[ticket.repo];
    object("PullRequest", move |ask| {
        Some(match ask.field {
            "id" => id.node_id().into(),
            "state" => state(world, row).into(),
            "merged" => row.merged.into(),
            "isDraft" => row.draft.into(),
            "mergedBy" => {
                let merge = ticket.timeline.iter().find(|event| matches!(event.change, Change::Merged));
                merge.map(|event| actor(&event.actor)).into()
            }
            "headRefOid" => (&world.commits[row.shown_head(world.now)].sha).into(),
            "headRefName" => (&row.source.branch).into(),
            "isCrossRepository" => row.source.fork_owner.is_some().into(),
            "headRepositoryOwner" => match &row.source.fork_owner {
                Some(owner) => wrapper("User", "login", move || owner.into()),
                None => wrapper("Organization", "login", || repo.name.split('/').next().into()),
            },
            "baseRefName" => BASE_BRANCH.into(),
            "baseRef" => base_ref(repo),
            "mergeable" => constant(row.mergeable).into(),
            "mergeStateStatus" => merge_state(world, row, repo).into(),
            "isInMergeQueue" => row.queued.is_some().into(),
            "commits" => connection(
                "PullRequestCommitConnection",
                ask,
                row.shown_commits(world.now).iter().map(keyed),
                move |id| wrapper("PullRequestCommit", "commit", move || commit(world, id)),
            ),
            "reviews" => reviews(world, row, ask),
            "totalCommentsCount" => comment_count(world, row).into(),
            _ => return ticket_field(world, ticket, ask),
        })
    })
}

/// The pull requests from branches of one name, in order of creation. Other listings are not modelled.
pub(super) fn pulls_of_branch<'w>(world: &'w World, repo: &RepoRow, ask: &Ask) -> Option<Out<'w>> {
    let all = repo.pulls_by_branch.get(ask.text("headRefName")?).into_iter().flatten();
    let wanted = all.filter(|&&id| {
        let row = &world.pulls[id];
        ask.allows("states", state(world, row)) && world.ticket_access(row.ticket) != Access::Hidden
    });
    Some(connection("PullRequestConnection", ask, wanted.map(keyed), |id| pull(world, id)))
}

fn state(world: &World, pull: &PullRow) -> &'static str {
    if pull.merged { "MERGED" } else { world.tickets[pull.ticket].closed_at.map_or("OPEN", |_| "CLOSED") }
}

fn merge_state(world: &World, pull: &PullRow, repo: &RepoRow) -> &'static str {
    let rows = || Context::all(world, &world.commits[pull.shown_head(world.now)]);
    let passed =
        |name| rows().filter(|row| row.name() == name).last().map(Context::standing) == Some(Standing::Success);
    match pull.mergeable {
        Mergeable::Unknown => "UNKNOWN",
        Mergeable::Conflicting => "DIRTY",
        Mergeable::Mergeable if pull.behind => "BEHIND",
        Mergeable::Mergeable if !repo.required().all(passed) => "BLOCKED",
        Mergeable::Mergeable if rows().any(|row| row.standing() != Standing::Success) => "UNSTABLE",
        Mergeable::Mergeable => "CLEAN",
    }
}

fn base_ref(repo: &RepoRow) -> Out<'_> {
    let (classic, ruleset) = (&repo.required_by_protection, &repo.required_by_ruleset);
    object("Ref", move |ask| match ask.field {
        "refUpdateRule" => {
            let rule = wrapper("RefUpdateRule", "requiredStatusCheckContexts", move || list(classic));
            Some((!classic.is_empty()).then_some(rule).into())
        }
        "rules" => {
            let rules = (!ruleset.is_empty()).then_some((Key::serial(1), ruleset.as_slice()));
            Some(connection("RepositoryRuleConnection", ask, rules, rule))
        }
        _ => None,
    })
}

fn rule(required: &[String]) -> Out<'_> {
    object("RepositoryRule", move |ask| match ask.field {
        "repositoryRuleset" => Some(wrapper("RepositoryRuleset", "enforcement", || "ACTIVE".into())),
        "parameters" => Some(wrapper("RequiredStatusChecksParameters", "requiredStatusChecks", move || {
            list(required.iter().map(|name| wrapper("StatusCheckConfiguration", "context", move || name.into())))
        })),
        _ => None,
    })
}
