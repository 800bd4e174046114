//! Which of a commit's checks count. GitHub lists superseded runs beside current ones, and leaves out what has not
//! started, so its own summary cannot be trusted.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use wakeful_forge::{CheckRow, Checks, Outcome, WorkflowRun};

use super::{IgnoredChecks, has_failed};

/// The checks of one commit that count.
pub(super) struct Counted<'a> {
    /// The newest of each identity.
    pub(super) rows: Vec<&'a CheckRow>,
    /// The workflow runs that no newer one has replaced.
    pub(super) runs: Vec<&'a WorkflowRun>,
    all: Runs<'a>,
}

/// Every workflow run of a commit, and which follows which.
struct Runs<'a> {
    by_suite: BTreeMap<&'a str, &'a WorkflowRun>,
    jobs: BTreeMap<&'a str, Vec<&'a CheckRow>>,
    /// For each workflow and event, the newest run that was not skipped.
    newest: BTreeMap<&'a str, BTreeMap<&'a str, &'a WorkflowRun>>,
}

impl<'a> Counted<'a> {
    /// Leaves out the runs that `applies` turns down, given their jobs, and those that have been replaced.
    pub(super) fn new(checks: &'a Checks, applies: impl Fn(&WorkflowRun, &[&CheckRow]) -> bool) -> Self {
        let mut all = Runs::new(checks);
        let mut runs: Vec<_> = checks
            .runs
            .iter()
            .filter(|run| applies(run, all.jobs_of(run)))
            .collect();
        runs.sort_by_key(|run| run.serial);
        for run in &runs {
            if !all.was_skipped(run) {
                all.newest.entry(&run.workflow).or_default().insert(&run.event, run);
            }
        }
        runs.retain(|run| !all.is_replaced(run));

        let suites: BTreeSet<_> = runs.iter().map(|run| &run.suite).collect();
        let counts = |row: &&CheckRow| match all.of(row) {
            Some(run) => suites.contains(&run.suite) && !all.gives_way(row, run, checks.gap.is_some()),
            None => checks.gap.is_none() || !may_be_replaced(row, &checks.rows),
        };
        let rows = all.newest_of_each(checks.rows.iter().filter(counts).collect());
        Self { rows, runs, all }
    }

    /// Leaves out the ignored checks that are not required, and the runs that have no other. Gives how many.
    pub(super) fn leave_out(&mut self, ignored: &IgnoredChecks, is_required: impl Fn(&CheckRow) -> bool) -> usize {
        let all = &self.all;
        let is_left_out = |row: &CheckRow| {
            let workflow = all.of(row).map(|run| run.name.as_str());
            ignored.matches(workflow, &row.name) && !is_required(row)
        };
        // A run that goes on may yet start a job that is not ignored, so only its workflow's name can leave it out.
        self.runs.retain(|run| {
            let jobs = all.jobs_of(run);
            let is_named = ignored.matches(None, &run.name) || ignored.matches(Some(&run.name), "");
            let shows_all = run.outcome != Outcome::Pending && !jobs.is_empty();
            !((is_named || shows_all) && jobs.iter().all(|job| is_left_out(job)))
        });
        let before = self.rows.len();
        self.rows.retain(|row| !is_left_out(row));
        before - self.rows.len()
    }

    pub(super) fn run_of(&self, row: &CheckRow) -> Option<&'a WorkflowRun> {
        self.all.of(row)
    }

    pub(super) fn jobs_of(&self, run: &WorkflowRun) -> &[&'a CheckRow] {
        self.all.jobs_of(run)
    }

    /// The jobs of its suite, itself too.
    pub(super) fn siblings(&self, job: &CheckRow) -> &[&'a CheckRow] {
        job.suite
            .as_deref()
            .and_then(|suite| self.all.jobs.get(suite))
            .map_or(&[], Vec::as_slice)
    }

    /// Whether a person has to approve the run, or one of its deployments.
    pub(super) fn awaits_approval(&self, run: &WorkflowRun) -> bool {
        run.awaits_reviewer || (run.outcome == Outcome::ActionRequired && self.jobs_of(run).is_empty())
    }

    /// Whether a job's result may yet be overturned by another run of its workflow.
    pub(super) fn is_provisional(&self, row: &CheckRow) -> bool {
        let Some(run) = self.run_of(row) else { return false };
        let could_not_start = |next: &WorkflowRun| {
            self.jobs_of(next).is_empty() && has_failed(next.outcome) && next.outcome != Outcome::Cancelled
        };
        // The live run beside a label's skipped one may not have come to this job yet, and one that seems to be
        // cancelled may turn out to have failed.
        let may_overturn = |other: &&WorkflowRun| {
            let is_live =
                other.workflow == run.workflow && other.suite != run.suite && other.outcome == Outcome::Pending;
            let is_ahead =
                row.outcome == Outcome::Skipped && self.jobs_of(other).iter().all(|job| job.name != row.name);
            is_live && (is_ahead || self.all.cancelled_since(other).is_some())
        };
        self.all
            .successor(run)
            .is_some_and(|next| next.outcome == Outcome::Pending || could_not_start(next))
            || self.runs.iter().any(may_overturn)
    }
}

impl<'a> Runs<'a> {
    fn new(checks: &'a Checks) -> Self {
        let mut jobs: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for row in &checks.rows {
            if let Some(suite) = &row.suite {
                jobs.entry(suite.as_str()).or_default().push(row);
            }
        }
        let by_suite = checks.runs.iter().map(|run| (run.suite.as_str(), run)).collect();
        Self {
            by_suite,
            jobs,
            newest: BTreeMap::new(),
        }
    }

    fn of(&self, row: &CheckRow) -> Option<&'a WorkflowRun> {
        self.by_suite.get(row.suite.as_deref()?).copied()
    }

    fn jobs_of(&self, run: &WorkflowRun) -> &[&'a CheckRow] {
        self.jobs.get(run.suite.as_str()).map_or(&[], Vec::as_slice)
    }

    fn was_skipped(&self, run: &WorkflowRun) -> bool {
        match self.jobs_of(run) {
            [] => run.outcome == Outcome::Skipped,
            jobs => run.outcome != Outcome::Pending && jobs.iter().all(|job| job.outcome == Outcome::Skipped),
        }
    }

    /// Whether a job of a run that still counts is left out, since another run is taking its place.
    fn gives_way(&self, job: &CheckRow, run: &WorkflowRun, is_partial: bool) -> bool {
        // In part of a list, the job that has taken its place may be in the part that is missing.
        if self.successor(run).is_some() && (job.outcome == Outcome::Cancelled || is_partial) {
            return true;
        }
        // A summary job starts after the cancellation, and fails. The run's own conclusion will say if that counts.
        self.cancelled_since(run).is_some_and(|since| {
            job.outcome == Outcome::Cancelled || (has_failed(job.outcome) && job.started >= Some(since))
        })
    }

    /// When the first job was cancelled, of a run that has not finished and has a newer one beside it.
    fn cancelled_since(&self, run: &WorkflowRun) -> Option<Timestamp> {
        if run.outcome != Outcome::Pending || !self.has_newer(run) {
            return None;
        }
        self.jobs_of(run)
            .iter()
            .filter(|job| job.outcome == Outcome::Cancelled)
            .filter_map(|job| job.ended)
            .min()
    }

    /// Whether its workflow has a newer run, for any event.
    fn has_newer(&self, run: &WorkflowRun) -> bool {
        self.newest
            .get(run.workflow.as_str())
            .is_some_and(|runs| runs.values().any(|other| other.serial > run.serial))
    }

    /// A newer run of its workflow for the same event.
    fn successor(&self, run: &WorkflowRun) -> Option<&'a WorkflowRun> {
        let newest = self.newest.get(run.workflow.as_str())?.get(run.event.as_str())?;
        (newest.serial > run.serial).then_some(newest)
    }

    fn is_replaced(&self, run: &WorkflowRun) -> bool {
        if run.outcome == Outcome::Cancelled {
            return self.has_newer(run);
        }
        // One that has jobs is replaced job by job.
        run.outcome != Outcome::Pending && self.jobs_of(run).is_empty() && self.successor(run).is_some()
    }

    fn newest_of_each(&self, mut rows: Vec<&'a CheckRow>) -> Vec<&'a CheckRow> {
        rows.sort_by_key(|row| row.serial);
        let mut newest = BTreeMap::new();
        for row in rows {
            let identity = (
                self.of(row).map(|run| (&run.workflow, &run.event)),
                row.reporter,
                &row.name,
            );
            let holder = newest.entry(identity).or_insert(row);
            if replaces(row, holder) {
                *holder = row;
            }
        }
        let mut rows: Vec<_> = newest.into_values().collect();
        rows.sort_by_key(|row| row.serial);
        rows
    }
}

/// A label starts a run whose jobs are skipped. That waives a failure which came before it, and nothing else.
fn replaces(newer: &CheckRow, older: &CheckRow) -> bool {
    if newer.outcome != Outcome::Skipped || newer.suite == older.suite {
        return true;
    }
    let can_be_waived = has_failed(older.outcome) && older.outcome != Outcome::Cancelled;
    can_be_waived && older.ended < newer.ended
}

/// Whether a job whose run cannot be read was cancelled, and its app has since reported in another suite.
fn may_be_replaced(job: &CheckRow, rows: &[CheckRow]) -> bool {
    let is_later =
        |other: &CheckRow| other.reporter == job.reporter && other.suite != job.suite && other.serial > job.serial;
    job.outcome == Outcome::Cancelled && rows.iter().any(is_later)
}
