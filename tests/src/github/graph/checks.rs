//! Resolvers for a commit and what reports on it.

use std::collections::BTreeMap;

use super::paging::{Key, connection, extend};
use super::value::{Ask, Out, Refusal, constant, list, object};
use crate::github::world::World;
use crate::github::world::checks::{JobRow, Stage, SuiteRow, Workflow};
use crate::github::world::commit::{CommitRow, StatusRow};
use crate::github::world::table::Id;
use crate::github::{Conclusion, StatusState};

/// One row of a commit's rollup.
#[derive(Clone, Copy)]
pub(super) enum Context<'w> {
    Job(&'w JobRow),
    Status(&'w StatusRow),
}

/// How a row counts in its rollup, which takes the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Success,
    Pending,
    Failure,
}

impl<'w> Context<'w> {
    /// Every row, those of superseded runs too.
    pub(super) fn all(world: &'w World, commit: &'w CommitRow) -> impl Iterator<Item = Self> {
        let jobs = commit.suites.iter().flat_map(|&suite| &world.suites[suite].jobs);
        jobs.map(|&job| Self::Job(&world.jobs[job])).chain(commit.statuses.iter().map(Self::Status))
    }

    pub(super) fn name(self) -> &'w str {
        match self {
            Self::Job(job) => &job.name,
            Self::Status(status) => &status.context,
        }
    }

    pub(super) fn standing(self) -> Standing {
        match self {
            Self::Job(job) => match job.progress.conclusion() {
                None => Standing::Pending,
                Some(Conclusion::Success | Conclusion::Neutral | Conclusion::Skipped) => Standing::Success,
                Some(_) => Standing::Failure,
            },
            Self::Status(status) => match status.state {
                StatusState::Success => Standing::Success,
                StatusState::Expected | StatusState::Pending => Standing::Pending,
                StatusState::Failure | StatusState::Error => Standing::Failure,
            },
        }
    }

    fn key(self) -> Key {
        Key::serial(match self {
            Self::Job(job) => job.database_id,
            Self::Status(status) => status.serial,
        })
    }

    /// The state under which the rollup counts it.
    fn counted_as(self) -> String {
        match self {
            Self::Job(job) => job.progress.conclusion().map_or_else(|| constant(job.progress), constant),
            Self::Status(status) => constant(status.state),
        }
    }
}

pub(super) fn commit(world: &World, id: Id<CommitRow>) -> Out<'_> {
    let row = &world.commits[id];
    object("Commit", move |ask| {
        Some(match ask.field {
            "id" => id.node_id().into(),
            "oid" => (&row.sha).into(),
            "url" => format!("{}/commit/{}", world.repos[row.repo].url(), row.sha).into(),
            "checkSuites" => {
                let suites = row.suites.iter().map(|&id| (Key::serial(id.database_id()), id));
                connection("CheckSuiteConnection", ask, suites, move |id| guard(world, row, suite(world, id)))
            }
            "status" => (!row.statuses.is_empty()).then(|| combined_status(row)).into(),
            "statusCheckRollup" => {
                Context::all(world, row).map(Context::standing).max().map(|state| rollup(world, row, state)).into()
            }
            _ => return None,
        })
    })
}

/// Withholds a suite or a check run from a token that may not read checks.
fn guard<'w>(world: &World, commit: &CommitRow, node: Out<'w>) -> Out<'w> {
    if world.repos[commit.repo].checks_forbidden { Out::Refused(Refusal::Forbidden) } else { node }
}

fn combined_status(commit: &CommitRow) -> Out<'_> {
    object("Status", move |ask| (ask.field == "contexts").then(|| list(commit.statuses.iter().map(status))))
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
    let page =
        connection("StatusCheckRollupContextConnection", ask, rows().map(|row| (row.key(), row)), |row| match row {
            Context::Job(row) => guard(world, commit, job(world, row)),
            Context::Status(row) => status(row),
        });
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
    rows.for_each(|row| *counts.entry(row.counted_as()).or_default() += 1);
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

fn run_url(world: &World, id: Id<SuiteRow>) -> String {
    let repo = world.commits[world.suites[id].commit].repo;
    format!("{}/actions/runs/{}", world.repos[repo].url(), id.database_id())
}

fn suite(world: &World, id: Id<SuiteRow>) -> Out<'_> {
    let row = &world.suites[id];
    object("CheckSuite", move |ask| {
        Some(match ask.field {
            "id" => id.node_id().into(),
            "updatedAt" => row.updated_at.into(),
            "app" => named("App", &row.app),
            "workflowRun" => row.workflow.as_ref().map(|workflow| workflow_run(world, id, workflow)).into(),
            field => return progress_field(world.progress(row), field),
        })
    })
}

/// An app or a workflow, which the world knows only by name.
fn named<'w>(type_name: &'static str, name: &'w str) -> Out<'w> {
    object(type_name, move |ask| match ask.field {
        "id" => Some(format!("{type_name}_{name}").into()),
        "name" | "slug" => Some(name.into()),
        _ => None,
    })
}

fn workflow_run<'w>(world: &'w World, id: Id<SuiteRow>, workflow: &'w Workflow) -> Out<'w> {
    object("WorkflowRun", move |ask| {
        Some(match ask.field {
            "id" => format!("WFR_{}", id.database_id()).into(),
            "databaseId" => id.database_id().into(),
            "event" => (&workflow.event).into(),
            "url" => run_url(world, id).into(),
            "workflow" => named("Workflow", &workflow.name),
            _ => return None,
        })
    })
}

fn job<'w>(world: &'w World, row: &'w JobRow) -> Out<'w> {
    object("CheckRun", move |ask| {
        Some(match ask.field {
            "id" => format!("CR_{}", row.database_id).into(),
            "databaseId" => row.database_id.into(),
            "name" => (&row.name).into(),
            "detailsUrl" | "url" => format!("{}/job/{}", run_url(world, row.suite), row.database_id).into(),
            "checkSuite" => suite(world, row.suite),
            "startedAt" | "completedAt" => Out::Null,
            "isRequired" => {
                let repo = &world.repos[world.commits[world.suites[row.suite].commit].repo];
                repo.required().any(|name| name == row.name).into()
            }
            field => return progress_field(row.progress, field),
        })
    })
}

fn status(row: &StatusRow) -> Out<'_> {
    object("StatusContext", move |ask| {
        Some(match ask.field {
            "id" => format!("SC_{}", row.serial).into(),
            "context" => (&row.context).into(),
            "state" => constant(row.state).into(),
            "targetUrl" => format!("https://ci.example/builds/{}", row.serial).into(),
            _ => return None,
        })
    })
}
