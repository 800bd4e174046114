//! A [`Shipment`] is a commit on its way out: a dispatched run, a deployment and a release, each with one result.

use fastrand::Rng;
use jiff::SignedDuration;
use wakeful_protocol::{CiSpec, DeploySpec, ReleaseSpec, Spec};

use super::{
    directory::Directory,
    history::{Checks, Fact, Gate, Recorder, Subject},
    pipeline::cause,
};
use crate::github::{Commit, Deployment, DeploymentStatus, Job, Release, Repo, SimGitHub};

pub(super) const SHIPMENTS: usize = 2;

const WORKFLOW: &str = "Ship";
const ENVIRONMENT: &str = "production";

/// What a watch can wait for of a shipment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Run,
    Deployment,
    /// By its exact tag.
    Release,
    /// By a pattern, so that it is no news to a watch that comes after it.
    NextRelease,
}

pub(super) struct Shipment {
    number: usize,
    repo: Repo,
    commit: Commit,
    job: Job,
    deployment: Option<Deployment>,
    release: Release,
    finished: Vec<Step>,
    history: Recorder,
}

impl Shipment {
    pub(super) fn new(number: usize, github: &SimGitHub, directory: &Directory, history: Recorder) -> Self {
        let repo = github.repo(&format!("acme/shipment-{number}"));
        let commit = repo.push("main");
        let job = commit.dispatch(WORKFLOW).job("publish");
        // One from the very second of a start whose first read fails would be news.
        github.set_skew(SignedDuration::from_hours(-24));
        repo.release("v1.0");
        github.set_skew(SignedDuration::ZERO);
        // A draft comes to count when it is published, and a prerelease when it is promoted.
        let release = if number.is_multiple_of(2) {
            repo.draft("v1.1")
        } else {
            repo.prerelease("v1.1")
        };
        let run = format!("WFR_{}", job.run().node_id());
        for name in [
            repo.node_id(),
            repo.name(),
            commit.node_id(),
            commit.sha(),
            run,
            job.run().url(),
        ] {
            directory.add(name, Subject::Commit(commit.sha()));
        }
        history.note(Fact::Checks {
            head: commit.sha(),
            step: "a run is dispatched".into(),
            checks: Checks {
                gate: Gate::Pending,
                all: Gate::Pending,
                failed: Vec::new(),
            },
        });
        let deployment = number.is_multiple_of(2).then(|| commit.start_deployment(ENVIRONMENT));
        Self {
            number,
            repo,
            commit,
            job,
            deployment,
            release,
            finished: Vec::new(),
            history,
        }
    }

    /// Picks something to wait for.
    pub(super) fn wait(&self, rng: &mut Rng) -> (Subject, Spec) {
        let repository = self.repo.name().parse().unwrap();
        let (step, spec) = match rng.u8(..5) {
            0 => {
                let mut spec = CiSpec::new(repository, self.commit.sha());
                spec.workflow = Some(WORKFLOW.into());
                (Step::Run, Spec::Ci(spec))
            }
            1 => (Step::Run, Spec::WorkflowRun(self.job.run().url().parse().unwrap())),
            2 => {
                let spec = DeploySpec::new(repository, self.commit.sha(), ENVIRONMENT);
                (Step::Deployment, Spec::Deploy(spec))
            }
            lot => {
                let (step, tag) = if lot == 3 {
                    (Step::Release, "v1.1")
                } else {
                    (Step::NextRelease, "v1.*")
                };
                let mut spec = ReleaseSpec::new(repository);
                spec.tag = Some(tag.into());
                (step, Spec::Release(spec))
            }
        };
        (Subject::Shipment(self.number, step), spec)
    }

    /// Moves it on, or does something beside it that no watch may take for its result.
    pub(super) fn advance(&mut self, rng: &mut Rng) {
        let succeeds = rng.bool();
        match rng.u8(..8) {
            0 | 1 if !self.finished.contains(&Step::Run) => {
                if succeeds {
                    self.job.pass();
                } else {
                    self.job.fail_in("publish", &cause(self.job.database_id()));
                }
                self.finish(Step::Run, succeeds);
            }
            2..5 => self.advance_deployment(succeeds, rng),
            5 | 6 if !self.finished.contains(&Step::Release) => {
                if self.number.is_multiple_of(2) {
                    self.release.publish();
                } else {
                    self.release.promote();
                }
                self.finish(Step::Release, true);
                self.finish(Step::NextRelease, true);
            }
            _ => {
                self.commit.check("other").fail();
                self.commit.deploy("staging");
                self.repo.release(&format!("v2.{}", rng.u32(..)));
            }
        }
    }

    fn advance_deployment(&mut self, succeeds: bool, rng: &mut Rng) {
        match &self.deployment {
            Some(deployment) if self.finished.contains(&Step::Deployment) => {
                deployment.report(DeploymentStatus::Inactive);
            }
            Some(deployment) if rng.u8(..4) > 0 => {
                deployment.report(result(succeeds));
                self.finish(Step::Deployment, succeeds);
            }
            _ => {
                let newer = self.commit.start_deployment(ENVIRONMENT);
                newer.report(DeploymentStatus::InProgress);
                if let Some(superseded) = self.deployment.replace(newer) {
                    superseded.report(result(succeeds));
                }
            }
        }
    }

    fn finish(&mut self, step: Step, succeeded: bool) {
        self.finished.push(step);
        self.history
            .note(Fact::Shipped(Subject::Shipment(self.number, step), succeeded));
    }
}

fn result(succeeds: bool) -> DeploymentStatus {
    if succeeds {
        DeploymentStatus::Success
    } else {
        DeploymentStatus::Failure
    }
}
