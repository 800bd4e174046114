//! The workflows that have run on a commit, and the runs of those that its watches name.

use std::collections::BTreeMap;

use wakeful_forge::{Checks, Incomplete, Listed, Listing, ReadError, Want, Workflow};

use super::{
    Job, Jobs,
    fingerprint::{Fingerprint, Subject, hash},
    runs,
};
use crate::{
    answer::{Miss, Part},
    batch::Pass,
    graphql::{
        COMMIT_WORKFLOWS, CheckConclusionState, CheckStatusState,
        commit_workflows::{Started, Suite},
    },
    intake, listing,
    listing::{Direction, page},
};

/// The finished runs of one workflow and event that are read. A branch's tip can gather hundreds.
const MAX_RUNS: usize = 5;

/// A run, as its commit lists it.
pub(super) struct ListedRun {
    id: String,
    workflow: Workflow,
    event: String,
    status: CheckStatusState,
    is_skipped: bool,
}

impl Listed for ListedRun {
    fn node(&self) -> &str {
        &self.id
    }
}

pub(super) fn fingerprint(node: &Part) -> Result<Fingerprint, ReadError> {
    let commit: Started = node.decode_whole().map_err(Miss::into_error)?;
    let mark = hash(&commit.check_suites);
    let (sha, url) = (commit.oid.clone(), commit.url.clone());
    let runs = list(commit).map_err(Miss::into_error)?;
    Ok(Fingerprint::plain(mark, url, Subject::Workflows { sha, runs }))
}

pub(super) async fn complete(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    pass.begin_stage();
    for slot in &mut jobs.0 {
        if let Ok(job) = slot
            && job.needs_details()
            && let Subject::Workflows { runs, .. } = &mut job.print.subject
        {
            let runs = (&*job.reading.node.id, runs, Direction::Backward);
            let next = |node: &Part| list(node.decode_whole()?);
            match listing::extend(pass, &COMMIT_WORKFLOWS, runs, next, |_| false).await {
                Ok(()) => job.take_workflows(),
                Err(miss) => *slot = Err(miss.into_error()),
            }
        }
    }

    let (owners, ids) = jobs.choose_many(|job| match &job.print.subject {
        Subject::Workflows { runs, .. } if job.reading.workflows.is_some() => wanted(runs, &job.want),
        _ => Vec::new(),
    });
    jobs.apply(owners, runs::read(pass, &ids).await, Job::take_run);
}

/// For each commit, the runs that are waiting for something. It is `None` if the token may not see them.
pub(super) async fn waiting(pass: &mut Pass<'_>, commits: &[String]) -> Vec<Result<Option<Vec<String>>, ReadError>> {
    let ids = |runs: Listing<ListedRun>| {
        let waiting = runs
            .items
            .into_iter()
            .filter(|run| run.status == CheckStatusState::Waiting);
        waiting.map(|run| run.id).collect()
    };
    pass.batches(&COMMIT_WORKFLOWS, commits, |node, _| {
        Ok(node.decode_whole().and_then(list).ok().map(ids))
    })
    .await
}

/// The ids of the runs that can bear on a watch's verdict. Skipped ones are counted apart, so that they hide no other.
fn wanted(runs: &Listing<ListedRun>, want: &Want) -> Vec<String> {
    let mut counts = BTreeMap::new();
    let mut ids = Vec::new();
    for run in &runs.items {
        if want.parts().any(|name| run.workflow.is_called(name)) {
            let count = counts
                .entry((&run.workflow.id, &run.event, run.is_skipped))
                .or_insert(0);
            *count += 1;
            if *count <= MAX_RUNS || run.status != CheckStatusState::Completed {
                ids.push(run.id.clone());
            }
        }
    }
    ids
}

fn list(commit: Started) -> Result<Listing<ListedRun>, Miss> {
    let suites = commit.check_suites.ok_or_else(Incomplete::gap)?;
    Ok(page!(backward suites, listed)?)
}

fn listed(suite: Suite) -> Option<ListedRun> {
    let run = suite.workflow_run?;
    Some(ListedRun {
        id: run.id,
        workflow: Workflow {
            id: run.workflow.id,
            name: intake::name(run.workflow.name),
            path: run.file.map(|file| intake::name(file.path)),
        },
        event: run.event,
        status: suite.status,
        is_skipped: suite.conclusion == Some(CheckConclusionState::Skipped),
    })
}

impl Job {
    /// Begins its checks, with no run in them yet.
    fn take_workflows(&mut self) {
        let Subject::Workflows { sha, runs } = &self.print.subject else {
            return;
        };
        let mut workflows = Vec::new();
        for run in &runs.items {
            if !workflows.contains(&run.workflow) {
                workflows.push(run.workflow.clone());
            }
        }
        self.reading.checks = Some(Checks {
            head: sha.clone(),
            gap: runs.more.then_some(Incomplete::TooLong),
            ..Checks::default()
        });
        self.reading.workflows = Some(workflows);
    }

    fn take_run(&mut self, run: runs::Run) {
        if let Some(checks) = &mut self.reading.checks {
            run.add_to(checks, &mut self.waiting);
        }
    }
}
