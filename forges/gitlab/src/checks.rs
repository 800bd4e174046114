//! From a pipeline and its jobs to a run and its checks.

use jiff::Timestamp;
use serde::Deserialize;
use wakeful_forge::{CheckRow, Checks, Incomplete, Outcome, Reporter, WorkflowRun};
use wakeful_rest::intake;

use crate::{
    failure::Culprit,
    shapes::{ProjectPath, number},
};

/// The name of a pipeline that nothing triggered, and of the check that stands for a pipeline as a whole.
pub(crate) const PIPELINE: &str = "pipeline";

pub(crate) struct Pipeline {
    /// Its project's path.
    pub(crate) project: String,
    /// The scheme and host to which its paths are relative.
    pub(crate) origin: String,
    pub(crate) id: String,
    pub(crate) iid: String,
    pub(crate) status: String,
    pub(crate) path: Option<String>,
    pub(crate) finished_at: Option<Timestamp>,
    /// Without those that were retried.
    pub(crate) jobs: Vec<Job>,
    /// Whether it has more jobs than were read.
    pub(crate) is_cut: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Job {
    id: String,
    name: String,
    kind: String,
    status: String,
    allow_failure: bool,
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
    web_path: Option<String>,
    pub(crate) downstream_pipeline: Option<Downstream>,
}

#[derive(Deserialize)]
pub(crate) struct Downstream {
    pub(crate) iid: String,
    status: String,
    pub(crate) project: Option<ProjectPath>,
}

/// What a pipeline is to the commit that it is read for.
pub(crate) struct Role {
    workflow: String,
    name: String,
    event: String,
    /// Whether a job that may fail triggered it.
    may_fail: bool,
}

impl Role {
    pub(crate) fn root(reference: &str, event: &str) -> Self {
        Self {
            workflow: intake::name(format!("{event} {reference}")),
            name: PIPELINE.into(),
            event: intake::name(event.into()),
            may_fail: false,
        }
    }

    /// A triggered pipeline is named after its trigger job.
    pub(crate) fn triggered_by(&self, job: &Job) -> Self {
        let name = match self.name.as_str() {
            PIPELINE => job.name.clone(),
            parent => format!("{parent} / {}", job.name),
        };
        Self {
            workflow: intake::name(format!("{} / {}", self.workflow, job.name)),
            name: intake::name(name),
            event: self.event.clone(),
            may_fail: self.may_fail || job.allow_failure,
        }
    }
}

/// Adds a pipeline's run and checks.
pub(crate) fn add(checks: &mut Checks, pipeline: &Pipeline, role: &Role) {
    let run = WorkflowRun {
        suite: intake::name(pipeline.id.clone()),
        serial: number(&pipeline.id).unwrap_or_default(),
        workflow: role.workflow.clone(),
        name: role.name.clone(),
        event: role.event.clone(),
        outcome: outcome(&pipeline.status, role.may_fail),
        awaits_reviewer: pipeline.status == "MANUAL" && !role.may_fail,
        url: pipeline.link(pipeline.path.as_deref()),
        attempt: None,
    };
    let listed = pipeline.jobs.iter().filter(|job| !job.is_told_by_downstream());
    checks.rows.extend(listed.map(|job| row(job, pipeline, role, &run)));
    // The rules judge a run by its jobs, so a failure that none of them shows needs a check of its own.
    let explains = |job: &Job| matches!(job.outcome(pipeline, role), Outcome::Failure | Outcome::Pending);
    if run.outcome == Outcome::Failure && !pipeline.is_cut && !pipeline.jobs.iter().any(explains) {
        let culprit = Culprit::Pipeline(pipeline.iid.clone());
        checks.rows.push(CheckRow {
            ended: pipeline.finished_at,
            ..whole(&run, culprit.id(&pipeline.project))
        });
    }
    if pipeline.is_cut {
        checks.gap = Some(Incomplete::TooLong);
    } else if let Some(job) = pipeline
        .jobs
        .iter()
        .find(|job| job.hides_downstream() && !role.may_fail)
    {
        let name = intake::message(&job.name);
        let cause = format!("the job {name} triggered a pipeline that the token may not read");
        checks.gap = Some(Incomplete::Denied(cause));
    }
    checks.runs.push(run);
}

/// A check that stands for a whole run.
pub(crate) fn whole(run: &WorkflowRun, id: String) -> CheckRow {
    CheckRow {
        id,
        serial: 0,
        name: PIPELINE.into(),
        reporter: Reporter::App(None),
        suite: Some(run.suite.clone()),
        outcome: run.outcome,
        waiting: false,
        started: None,
        ended: None,
        url: run.url.clone(),
    }
}

fn row(job: &Job, pipeline: &Pipeline, role: &Role, run: &WorkflowRun) -> CheckRow {
    let outcome = job.outcome(pipeline, role);
    let culprit = Culprit::Job(job.id.clone());
    CheckRow {
        id: culprit.id(&pipeline.project),
        serial: number(&job.id).unwrap_or_default(),
        name: intake::name(job.name.clone()),
        reporter: Reporter::App(None),
        suite: Some(run.suite.clone()),
        outcome,
        waiting: outcome == Outcome::Pending && run.awaits_reviewer,
        started: job.started_at,
        ended: job.finished_at,
        url: pipeline.link(job.web_path.as_deref()).or_else(|| run.url.clone()),
    }
}

/// Of a job or a pipeline. A status that this release does not know is pending.
fn outcome(status: &str, may_fail: bool) -> Outcome {
    match status {
        "SUCCESS" => Outcome::Success,
        "SKIPPED" => Outcome::Skipped,
        "MANUAL" if may_fail => Outcome::Skipped,
        "FAILED" | "CANCELED" if may_fail => Outcome::Neutral,
        "FAILED" => Outcome::Failure,
        "CANCELED" => Outcome::Cancelled,
        _ => Outcome::Pending,
    }
}

impl Pipeline {
    fn link(&self, path: Option<&str>) -> Option<String> {
        let path = path.filter(|path| path.starts_with('/'))?;
        intake::link(format!("{}{path}", self.origin))
    }
}

impl Job {
    fn outcome(&self, pipeline: &Pipeline, role: &Role) -> Outcome {
        let is_over = outcome(&pipeline.status, role.may_fail) != Outcome::Pending;
        let will_never_start = match self.status.as_str() {
            "MANUAL" | "SCHEDULED" => is_over,
            "CREATED" => is_over && pipeline.status != "SUCCESS",
            _ => false,
        };
        if will_never_start {
            return Outcome::Skipped;
        }
        outcome(&self.status, self.allow_failure || role.may_fail)
    }

    /// A trigger job runs no test, and says no more than its pipeline does, unless it alone went wrong.
    fn is_told_by_downstream(&self) -> bool {
        let is_red = |status: &str| matches!(status, "FAILED" | "CANCELED");
        let downstream = self.downstream_pipeline.as_ref();
        downstream.is_some_and(|downstream| !is_red(&self.status) || is_red(&downstream.status))
    }

    /// A trigger job passes as soon as its pipeline exists, so that alone proves nothing.
    fn hides_downstream(&self) -> bool {
        self.kind == "BRIDGE" && self.status == "SUCCESS" && self.downstream_pipeline.is_none() && !self.allow_failure
    }
}
