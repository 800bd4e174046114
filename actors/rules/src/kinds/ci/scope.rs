//! Which of a commit's checks a CI watch judges.

use std::{borrow::Cow, collections::BTreeSet};

use serde::{Deserialize, Serialize};
use wakeful_forge::{CheckRow, Checks, Outcome, Target, Workflow, WorkflowRun, is_same_name};
use wakeful_protocol::{Repository, text};

use crate::kinds::{checks::has_failed, names};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Scope {
    #[default]
    Commit,
    Workflow {
        /// Its name or its file, as it was given.
        name: String,
        /// While it has no run, the names of the workflows that have.
        others: Option<Vec<String>>,
    },
    Run(u64),
}

impl Scope {
    pub(super) fn is_commit(&self) -> bool {
        *self == Self::Commit
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        match (self.workflow(), other.workflow()) {
            (Some(own), Some(its)) => is_same_name(own, its),
            _ => self == other,
        }
    }

    pub(super) fn workflow(&self) -> Option<&str> {
        match self {
            Self::Workflow { name, .. } => Some(name),
            Self::Commit | Self::Run(_) => None,
        }
    }

    pub(super) fn target(&self, repository: &Repository, sha: &str) -> Target {
        let repository = repository.clone();
        let sha = sha.into();
        match self {
            Self::Commit => Target::Commit { repository, sha },
            Self::Workflow { .. } => Target::Workflows { repository, sha },
            Self::Run(id) => Target::Run { repository, id: *id },
        }
    }

    /// Its page, until a read has shown the forge's own spelling.
    pub(super) fn url(&self, repository: &Repository, sha: &str) -> String {
        match self {
            Self::Commit | Self::Workflow { .. } => format!("{repository}/commit/{sha}"),
            Self::Run(id) => format!("{repository}/actions/runs/{id}"),
        }
    }

    pub(super) fn label(&self, sha: &str) -> String {
        let short = text::short_sha(sha);
        match self {
            Self::Commit => format!("CI on {short}"),
            Self::Workflow { name, .. } => format!("workflow {} on {short}", names::quoted(name)),
            Self::Run(id) => format!("workflow run {id}"),
        }
    }

    /// Notes whether its workflow is among those that have run.
    pub(super) fn note(&mut self, workflows: &[Workflow]) {
        if let Self::Workflow { name, others } = self {
            let is_absent = !workflows.iter().any(|workflow| workflow.is_called(name));
            *others = is_absent.then(|| names::kept(workflows.iter().map(|workflow| &workflow.name)));
        }
    }

    /// Says that its workflow has no run, and which have, since the name may be mistaken.
    pub(super) fn absence(&self, sha: &str) -> Option<String> {
        let Self::Workflow { name, others } = self else {
            return None;
        };
        let others = match &others.as_ref()?[..] {
            [] => "nor has any other".into(),
            others => format!("those that have: {}", names::listed(others)),
        };
        let name = names::quoted(name);
        let short = text::short_sha(sha);
        Some(format!("no workflow {name} has appeared on {short}; {others}"))
    }

    /// Its own part of a read, which also holds the runs that other watches asked for.
    pub(super) fn narrow<'a>(&self, checks: &'a Checks, workflows: &[Workflow]) -> Cow<'a, Checks> {
        if self.is_commit() {
            return Cow::Borrowed(checks);
        }
        let mut own = checks.clone();
        if let Some(name) = self.workflow() {
            let called = workflows.iter().filter(|workflow| workflow.is_called(name));
            let ids: BTreeSet<_> = called.map(|workflow| &workflow.id).collect();
            own.runs.retain(|run| ids.contains(&run.workflow));
        }
        own.rows = own.runs.iter().flat_map(|run| telling_jobs(run, checks)).collect();
        Cow::Owned(own)
    }
}

/// A run can fail with no job to show for it, as when a workflow that it calls is broken, or with a failed job hidden
/// behind a namesake. The jobs that passed must not make that green, so they are left out.
fn telling_jobs(run: &WorkflowRun, checks: &Checks) -> Vec<CheckRow> {
    let is_own = |row: &&CheckRow| row.suite.as_ref() == Some(&run.suite);
    let mut jobs: Vec<_> = checks.rows.iter().filter(is_own).cloned().collect();
    let is_hidden = |job: &CheckRow| {
        jobs.iter()
            .any(|other| other.name == job.name && other.serial > job.serial)
    };
    let is_explained = jobs.iter().any(|job| has_failed(job.outcome) && !is_hidden(job));
    // The shared rules have a meaning for these two, which depends on the run's jobs.
    let has_own_rule = matches!(run.outcome, Outcome::Cancelled | Outcome::ActionRequired);
    if has_failed(run.outcome) && !has_own_rule && !is_explained {
        jobs.retain(|job| has_failed(job.outcome));
    }
    jobs
}
