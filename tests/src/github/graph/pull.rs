//! Resolvers for a pull request.

use jiff::Timestamp;

use super::{
    checks::commit,
    paging::connection,
    remarks::{actor, comment_count, keyed, reviews},
    reviewing::{Decision, decision, has_unresolved_threads, reviewing_field},
    rollup::{Context, Standing},
    rules::{branch, named_ref},
    ticket::ticket_field,
    value::{Ask, Out, constant, object, wrapper},
};
use crate::github::{
    Mergeable,
    world::{
        Access, World,
        pull::PullRow,
        repo::{BASE_BRANCH, RepoRow},
        rules::Rules,
        table::Id,
        ticket::Change,
    },
};

pub(super) fn pull(world: &World, id: Id<PullRow>) -> Out<'_> {
    let row = &world.pulls[id];
    let ticket = &world.tickets[row.ticket];
    let repo = &world.repos[ticket.repo];
    object("PullRequest", move |ask| {
        Some(match ask.field {
            "id" => id.node_id().into(),
            "state" => state(world, row).into(),
            "merged" => row.merge_commit.is_some().into(),
            "mergeCommit" => row.merge_commit.map(|id| commit(world, id)).into(),
            "autoMergeRequest" => {
                let request = |since: Timestamp| wrapper("AutoMergeRequest", "enabledAt", move || since.into());
                row.auto_merge_since.map(request).into()
            }
            "isDraft" => row.draft.into(),
            "mergedBy" => {
                let merge = ticket
                    .timeline
                    .iter()
                    .find(|event| matches!(event.change, Change::Merged));
                merge.map(|event| actor(&event.actor)).into()
            }
            "headRefOid" => (&world.commits[row.shown_head(world.now)].sha).into(),
            "headRefName" => (&row.source.branch).into(),
            "isCrossRepository" => row.source.fork_owner.is_some().into(),
            "headRepositoryOwner" => match &row.source.fork_owner {
                Some(owner) => wrapper("User", "login", move || owner.into()),
                None => wrapper("Organization", "login", || repo.name.split('/').next().into()),
            },
            "baseRefName" => row.base().into(),
            "baseRef" => branch(world, repo, row.base()),
            "baseRepository" => wrapper("Repository", "defaultBranchRef", || branch(world, repo, BASE_BRANCH)),
            "stack" => row.stacked_on.as_ref().map(|_| stack()).into(),
            "repository" => object("Repository", |ask| {
                (ask.field == "ref").then(|| named_ref(world, repo, ask))
            }),
            "potentialMergeCommit" => row.test_merges.shown().map(|id| commit(world, id)).into(),
            "mergeable" => constant(row.mergeable).into(),
            "mergeStateStatus" => merge_state(world, row, repo).into(),
            "isInMergeQueue" => row.queued.is_some().into(),
            "isMergeQueueEnabled" => repo.has_merge_queue.into(),
            "commits" => connection(
                "PullRequestCommitConnection",
                ask,
                row.shown_commits(world.now).iter().map(keyed),
                move |id| wrapper("PullRequestCommit", "commit", move || commit(world, id)),
            ),
            "reviews" => reviews(world, row, ask),
            "totalCommentsCount" => comment_count(world, row).into(),
            _ => return reviewing_field(world, row, &repo.rules, ask).or_else(|| ticket_field(world, ticket, ask)),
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
    Some(connection("PullRequestConnection", ask, wanted.map(keyed), |id| {
        pull(world, id)
    }))
}

fn state(world: &World, pull: &PullRow) -> &'static str {
    if pull.merge_commit.is_some() {
        "MERGED"
    } else {
        world.tickets[pull.ticket].closed_at.map_or("OPEN", |_| "CLOSED")
    }
}

fn stack<'w>() -> Out<'w> {
    wrapper("PullRequestStack", "baseRefName", || BASE_BRANCH.into())
}

fn merge_state(world: &World, pull: &PullRow, repo: &RepoRow) -> &'static str {
    let rows = judged_rows(world, pull);
    let passed = |row: &Context| row.standing() == Standing::Success;
    let is_met = |name| {
        let is_from_its_app = |row: &&Context| repo.rules.app_for(name).is_none_or(|app| row.app(world) == Some(app));
        let bearers = rows.iter().filter(|row| row.name() == name).filter(is_from_its_app);
        bearers.map(|row| row.standing()).max() == Some(Standing::Success)
    };
    match pull.mergeable {
        Mergeable::Unknown => "UNKNOWN",
        Mergeable::Conflicting => "DIRTY",
        Mergeable::Mergeable if pull.behind => "BEHIND",
        Mergeable::Mergeable if !repo.rules.required().all(is_met) => "BLOCKED",
        Mergeable::Mergeable if breaks_another_rule(world, pull, &repo.rules) => "BLOCKED",
        Mergeable::Mergeable if !rows.iter().all(passed) => "UNSTABLE",
        Mergeable::Mergeable => "CLEAN",
    }
}

/// Whether a rule that is not about checks blocks the merge.
fn breaks_another_rule(world: &World, pull: &PullRow, rules: &Rules) -> bool {
    let is_deployed = |environment: &String| {
        let deployments = &world.commits[pull.shown_head(world.now)].deployments;
        let mut deployments = deployments.iter().map(|&id| &world.deployments[id]);
        deployments.any(|done| done.has_succeeded() && done.environment == *environment)
    };
    pull.blocked
        || decision(world, pull, rules).is_some_and(|decision| decision != Decision::Approved)
        || (rules.resolved_threads.is_some() && has_unresolved_threads(world, pull))
        || rules
            .deployment
            .as_ref()
            .is_some_and(|(_, environment)| !is_deployed(environment))
}

/// The rows that decide the merge: those of the test merge commit if it has any, else the head's.
fn judged_rows<'w>(world: &'w World, pull: &PullRow) -> Vec<Context<'w>> {
    let rows_of = |commit| Context::newest(world, &world.commits[commit]);
    let tested = pull.test_merges.present.map(rows_of).filter(|rows| !rows.is_empty());
    tested.unwrap_or_else(|| rows_of(pull.shown_head(world.now)))
}
