//! Workflow runs, each with the jobs of its own suite.

use wakeful_forge::{CheckRow, Checks, Incomplete, Listed, Listing, Outcome, ReadError, Reporter, WorkflowRun};

use super::{
    Jobs,
    fingerprint::{Fingerprint, Subject, hash},
};
use crate::{
    answer::{Miss, Part},
    batch::Pass,
    graphql::{
        CheckStatusState, RUN_JOBS,
        run_jobs::{Attempt, Progress, ProgressCheckSuiteCheckRunsNodes},
    },
    intake, listing,
    listing::{Direction, page},
};

/// A run and its jobs come in one answer, so that a rerun cannot come between them.
pub(super) struct Run {
    id: String,
    head: String,
    run: WorkflowRun,
    waiting: bool,
    jobs: Listing<Row>,
}

struct Row(CheckRow);

impl Listed for Row {
    fn node(&self) -> &str {
        &self.0.id
    }
}

pub(super) fn fingerprint(node: &Part) -> Result<Fingerprint, ReadError> {
    let progress: Progress = node.decode_whole().map_err(Miss::into_error)?;
    let (mark, url) = (hash(&progress), progress.url.clone());
    let run = convert(progress, node).map_err(Miss::into_error)?;
    Ok(Fingerprint::plain(mark, url, Subject::Run(Box::new(run))))
}

/// Gives each run that is a target its checks.
pub(super) async fn complete(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    pass.begin_stage();
    for slot in &mut jobs.0 {
        if let Ok(job) = slot
            && job.needs_details()
            && let Subject::Run(run) = &mut job.print.subject
        {
            match read_more_jobs(pass, run).await {
                Ok(()) => {
                    let checks = job.reading.checks.insert(Checks::default());
                    checks.head.clone_from(&run.head);
                    run.add_to(checks, &mut job.waiting);
                }
                Err(miss) => *slot = Err(miss.into_error()),
            }
        }
    }
}

/// Reads runs that a target only points to.
pub(super) async fn read(pass: &mut Pass<'_>, ids: &[String]) -> Vec<Result<Run, ReadError>> {
    let mut runs = pass.batches(&RUN_JOBS, ids, |node, _| decode(node)).await;
    for slot in &mut runs {
        if let Ok(run) = slot
            && let Err(miss) = read_more_jobs(pass, run).await
        {
            *slot = Err(miss);
        }
    }
    let blame = |miss: Miss| miss.of_a_dependent().into_error();
    runs.into_iter().map(|run| run.map_err(blame)).collect()
}

impl Run {
    /// Adds it to its commit's checks, and to the runs that are `waiting` for something if it is one.
    pub(super) fn add_to(&self, checks: &mut Checks, waiting: &mut Vec<(String, usize)>) {
        if self.waiting || self.jobs.items.iter().any(|job| job.0.waiting) {
            waiting.push((self.id.clone(), checks.runs.len()));
        }
        checks.runs.push(self.run.clone());
        checks.rows.extend(self.jobs.items.iter().map(|job| job.0.clone()));
        if self.jobs.more {
            checks.gap = Some(Incomplete::TooLong);
        }
    }
}

async fn read_more_jobs(pass: &mut Pass<'_>, run: &mut Run) -> Result<(), Miss> {
    let first = run.run.clone();
    let jobs = |node: &Part| {
        let later = decode(node)?;
        let is_same_attempt = (later.run.attempt, later.run.outcome) == (first.attempt, first.outcome);
        Ok(is_same_attempt.then_some(later.jobs).ok_or_else(Incomplete::shifted)?)
    };
    let list = (&*run.id, &mut run.jobs, Direction::Forward);
    listing::extend(pass, &RUN_JOBS, list, jobs, |_| false).await
}

fn decode(node: &Part) -> Result<Run, Miss> {
    convert(node.decode_whole()?, node)
}

fn convert(progress: Progress, node: &Part) -> Result<Run, Miss> {
    let suite = progress.check_suite;
    let attempt = node.optional::<Attempt>().map(|run| run.run_attempt);
    let run = WorkflowRun {
        suite: suite.id,
        serial: progress.database_id.unwrap_or(0),
        workflow: progress.workflow.id,
        name: intake::name(progress.workflow.name),
        event: intake::name(progress.event),
        outcome: suite.status.outcome(suite.conclusion),
        awaits_reviewer: false,
        url: intake::link(progress.url),
        attempt: attempt.and_then(|attempt| u32::try_from(attempt).ok()),
    };
    let reporter = Reporter::App(suite.app.and_then(|app| app.database_id));
    let row = |job: ProgressCheckSuiteCheckRunsNodes| {
        let outcome = job.status.within(suite.status).outcome(job.conclusion);
        Some(Row(CheckRow {
            id: job.id,
            serial: job.database_id.unwrap_or(0),
            name: intake::name(job.name),
            reporter,
            suite: Some(run.suite.clone()),
            outcome,
            waiting: job.status == CheckStatusState::Waiting,
            started: job.started_at,
            ended: job.completed_at.filter(|_| outcome != Outcome::Pending),
            url: job.details_url.and_then(intake::link).or_else(|| intake::link(job.url)),
        }))
    };
    let jobs = page!(forward suite.check_runs.ok_or_else(Incomplete::gap)?, row)?;
    Ok(Run {
        id: progress.id,
        head: suite.commit.oid,
        run,
        waiting: suite.status == CheckStatusState::Waiting,
        jobs,
    })
}
