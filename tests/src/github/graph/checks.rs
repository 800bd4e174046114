//! Resolvers for a commit and what reports on it.

use std::collections::BTreeMap;

use super::{
    deployments::deployment,
    output::output_field,
    paging::{Key, connection, extend},
    rollup::{Context, Standing},
    value::{Ask, Out, Refusal, constant, list, object, wrapper},
};
use crate::github::{
    Permission,
    world::{
        World,
        checks::{Stage, SuiteRow, Workflow},
        commit::{CommitRow, StatusRow},
        job::{Guard, JobRow, Wait},
        rules::app_id,
        table::Id,
    },
};

/// What the node ids of workflow runs start with. The rest is the node id of the suite.
const RUN_PREFIX: &str = "WFR_";

/// How long the timer of an environment is.
const TIMER_MINUTES: u32 = 30;

pub(super) fn commit(world: &World, id: Id<CommitRow>) -> Out<'_> {
    let row = &world.commits[id];
    object("Commit", move |ask| {
        Some(match ask.field {
            "id" => id.node_id().into(),
            "oid" => (&row.sha).into(),
            "url" => format!("{}/commit/{}", world.repos[row.repo].url(), row.sha).into(),
            "checkSuites" => {
                let suites = row.suites.iter().map(|&id| (Key::serial(id.database_id()), id));
                connection("CheckSuiteConnection", ask, suites, move |id| {
                    guard(world, row, Permission::Checks, suite(world, id))
                })
            }
            "deployments" => {
                let rows = (0..).map(Key::serial).zip(row.deployments.iter().copied());
                let page = connection("DeploymentConnection", ask, rows, |id| deployment(world, id));
                guard(world, row, Permission::Deployments, page)
            }
            "parents" => {
                let parents = (0..).map(Key::serial).zip(row.parents.iter().copied());
                connection("CommitConnection", ask, parents, |id| commit(world, id))
            }
            "status" => {
                let state = row
                    .statuses
                    .iter()
                    .map(|status| Context::Status(status).standing())
                    .max();
                state
                    .map(|state| guard(world, row, Permission::Statuses, combined_status(row, state)))
                    .into()
            }
            "statusCheckRollup" => Context::all(world, row)
                .map(Context::standing)
                .max()
                .map(|state| rollup(world, row, state))
                .into(),
            _ => return None,
        })
    })
}

/// The check run or status that has this node id, and the commit that it is on.
pub(super) fn context<'w>(world: &'w World, node_id: &str) -> Option<(Id<CommitRow>, Out<'w>)> {
    let (kind, serial) = node_id.split_once('_')?;
    let serial = serial.parse().ok()?;
    let (commit, needed, node) = match kind {
        "CR" => {
            let row = world.job_with(serial)?;
            (world.suites[row.suite].commit, Permission::Checks, job(world, row))
        }
        "SC" => world.commits.rows().find_map(|(id, commit)| {
            let row = commit.statuses.iter().find(|row| row.serial == serial)?;
            Some((id, Permission::Statuses, status(row)))
        })?,
        _ => return None,
    };
    Some((commit, guard(world, &world.commits[commit], needed, node)))
}

/// Withholds a node from a token that lacks the permission for it.
fn guard<'w>(world: &World, commit: &CommitRow, needed: Permission, node: Out<'w>) -> Out<'w> {
    if world.repos[commit.repo].denied.contains(&needed) {
        Out::Refused(Refusal::Forbidden)
    } else {
        node
    }
}

fn combined_status(commit: &CommitRow, state: Standing) -> Out<'_> {
    object("Status", move |ask| match ask.field {
        "state" => Some(constant(state).into()),
        "contexts" => Some(list(commit.statuses.iter().map(status))),
        _ => None,
    })
}

fn rollup<'w>(world: &'w World, commit: &'w CommitRow, state: Standing) -> Out<'w> {
    object("StatusCheckRollup", move |ask| {
        Some(match ask.field {
            "state" => constant(state).into(),
            "contexts" => contexts(world, commit, ask),
            _ => return None,
        })
    })
}

fn contexts<'w>(world: &'w World, commit: &'w CommitRow, ask: &Ask) -> Out<'w> {
    let rows = move || Context::all(world, commit);
    let page = connection(
        "StatusCheckRollupContextConnection",
        ask,
        rows().map(|row| (row.key(), row)),
        |row| match row {
            Context::Job(row) => guard(world, commit, Permission::Checks, job(world, row)),
            Context::Status(row) => guard(world, commit, Permission::Statuses, status(row)),
        },
    );
    extend(page, move |ask| {
        let is_job = |row: &Context| matches!(row, Context::Job(_));
        Some(match ask.field {
            "checkRunCountsByState" => counts("CheckRunStateCount", rows().filter(is_job)),
            "statusContextCountsByState" => counts("StatusContextStateCount", rows().filter(|row| !is_job(row))),
            _ => return None,
        })
    })
}

fn counts<'w>(type_name: &'static str, rows: impl Iterator<Item = Context<'w>>) -> Out<'w> {
    let mut counts = BTreeMap::<String, usize>::new();
    for row in rows {
        *counts.entry(row.counted_as()).or_default() += 1;
    }
    list(counts.into_iter().map(|(state, count)| {
        object(type_name, move |ask| match ask.field {
            "state" => Some((&state).into()),
            "count" => Some(count.into()),
            _ => None,
        })
    }))
}

fn progress_field<'w>(progress: Stage, field: &str) -> Option<Out<'w>> {
    Some(match (field, progress) {
        ("status", Stage::Completed(_)) => "COMPLETED".into(),
        ("status", _) => constant(progress).into(),
        ("conclusion", _) => progress.conclusion().map(constant).into(),
        _ => return None,
    })
}

fn suite(world: &World, id: Id<SuiteRow>) -> Out<'_> {
    let row = &world.suites[id];
    object("CheckSuite", move |ask| {
        Some(match ask.field {
            "id" => id.node_id().into(),
            "updatedAt" => row.updated_at.into(),
            "app" => app(&row.app),
            "workflowRun" => workflow_run(world, id).into(),
            "commit" => commit(world, row.commit),
            "checkRuns" => {
                let jobs = row.jobs.iter().map(|&job| &world.jobs[job]);
                let jobs = jobs.map(|job| (Key::serial(job.database_id), job));
                connection("CheckRunConnection", ask, jobs, |row| job(world, row))
            }
            field => return progress_field(world.progress(row), field),
        })
    })
}

pub(super) fn app(slug: &str) -> Out<'_> {
    object("App", move |ask| match ask.field {
        "id" => Some(format!("App_{slug}").into()),
        "databaseId" => Some(app_id(slug).into()),
        "slug" => Some(slug.into()),
        _ => None,
    })
}

fn workflow(row: &Workflow) -> Out<'_> {
    object("Workflow", move |ask| match ask.field {
        "id" => Some(format!("Workflow_{}", row.name).into()),
        "name" => Some((&row.name).into()),
        _ => None,
    })
}

/// The suite of the workflow run that has this node id.
pub(super) fn suite_of_run(world: &World, node_id: &str) -> Option<Id<SuiteRow>> {
    world.suites.find(node_id.strip_prefix(RUN_PREFIX)?)
}

/// The workflow run of a suite, unless the suite is an app's.
pub(super) fn workflow_run(world: &World, id: Id<SuiteRow>) -> Option<Out<'_>> {
    let suite = &world.suites[id];
    let row = suite.workflow.as_ref()?;
    let run = object("WorkflowRun", move |ask| {
        Some(match ask.field {
            "id" => format!("{RUN_PREFIX}{}", id.node_id()).into(),
            "databaseId" => id.database_id().into(),
            "runAttempt" => suite.attempt.into(),
            "event" => (&row.event).into(),
            "url" => world.run_url(id).into(),
            "workflow" => workflow(row),
            "file" => wrapper("WorkflowRunFile", "path", || row.path().into()),
            "checkSuite" => guard(
                world,
                &world.commits[suite.commit],
                Permission::Checks,
                self::suite(world, id),
            ),
            "pendingDeploymentRequests" => {
                let jobs = suite.jobs.iter().map(|&job| &world.jobs[job]);
                let waits = jobs.filter_map(|job| Some((Key::serial(job.database_id), job.wait.as_ref()?)));
                connection("DeploymentRequestConnection", ask, waits, deployment_request)
            }
            _ => return None,
        })
    });
    Some(guard(world, &world.commits[suite.commit], Permission::Actions, run))
}

fn deployment_request(wait: &Wait) -> Out<'_> {
    let (reviewers, minutes) = match wait.guard {
        Guard::Reviewer => (1_u32, 0),
        Guard::Timer => (0, TIMER_MINUTES),
    };
    object("DeploymentRequest", move |ask| match ask.field {
        "environment" => Some(wrapper("Environment", "name", || (&wait.environment).into())),
        "reviewers" => Some(wrapper("DeploymentReviewerConnection", "totalCount", move || {
            reviewers.into()
        })),
        "waitTimer" => Some(minutes.into()),
        _ => None,
    })
}

fn job<'w>(world: &'w World, row: &'w JobRow) -> Out<'w> {
    object("CheckRun", move |ask| {
        Some(match ask.field {
            "id" => format!("CR_{}", row.database_id).into(),
            "databaseId" => row.database_id.into(),
            "name" => (&row.name).into(),
            "detailsUrl" | "url" => format!("{}/job/{}", world.run_url(row.suite), row.database_id).into(),
            "checkSuite" => suite(world, row.suite),
            "startedAt" => row.started_at.into(),
            "completedAt" => row.completed_at.into(),
            "status" if row.stuck => constant(Stage::InProgress).into(),
            "isRequired" => {
                let repo = &world.repos[world.commits[world.suites[row.suite].commit].repo];
                repo.rules.required().any(|name| name == row.name).into()
            }
            field => return progress_field(row.progress, field).or_else(|| output_field(&row.output, ask)),
        })
    })
}

fn status(row: &StatusRow) -> Out<'_> {
    object("StatusContext", move |ask| {
        Some(match ask.field {
            "id" => format!("SC_{}", row.serial).into(),
            "context" => (&row.context).into(),
            "state" => constant(row.state).into(),
            "createdAt" => row.created_at.into(),
            "description" => row.description.as_ref().into(),
            "creator" => match &row.app {
                Some(app) => wrapper("Bot", "login", move || app.into()),
                None => wrapper("User", "login", || "ci-user".into()),
            },
            "targetUrl" => format!("https://ci.example/builds/{}", row.serial).into(),
            _ => return None,
        })
    })
}
