//! Which of a commit's checks count. GitHub lists superseded runs beside current ones, and leaves out what has not
//! started, so its own summary cannot be trusted.

use std::collections::{BTreeMap, BTreeSet};

use wakeful_github::{CheckRow, Checks, Outcome, WorkflowRun};

use super::has_failed;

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
        let mut runs: Vec<_> = checks.runs.iter().filter(|run| applies(run, all.jobs_of(run))).collect();
        runs.sort_by_key(|run| run.serial);
        for run in &runs {
            if !all.was_skipped(run) {
                all.newest.entry(&run.workflow).or_default().insert(&run.event, run);
            }
        }
        runs.retain(|run| !all.is_replaced(run));

        let suites: BTreeSet<_> = runs.iter().map(|run| &run.suite).collect();
        let counts = |row: &&CheckRow| {
            let Some(run) = all.of(row) else { return true };
            // In part of a list, the job that has taken its place may be in the part that is missing.
            let gives_way = row.outcome == Outcome::Cancelled || checks.gap.is_some();
            suites.contains(&run.suite) && !(gives_way && all.successor(run).is_some())
        };
        let rows = all.newest_of_each(checks.rows.iter().filter(counts).collect());
        Self { rows, runs, all }
    }

    pub(super) fn run_of(&self, row: &CheckRow) -> Option<&'a WorkflowRun> {
        self.all.of(row)
    }

    pub(super) fn jobs_of(&self, run: &WorkflowRun) -> &[&'a CheckRow] {
        self.all.jobs_of(run)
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
        // The live run beside a label's skipped one may not have come to this job yet.
        let is_live = |other: &&WorkflowRun| {
            other.workflow == run.workflow && other.suite != run.suite && other.outcome == Outcome::Pending
        };
        self.all.successor(run).is_some_and(|next| next.outcome == Outcome::Pending || could_not_start(next))
            || (row.outcome == Outcome::Skipped && self.runs.iter().any(is_live))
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
        Self { by_suite, jobs, newest: BTreeMap::new() }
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

    /// A matrix that fails cancels its other jobs, and a cancelled run fails its summary job. Their order tells which.
    fn was_cancelled(&self, run: &WorkflowRun) -> bool {
        let first_end = |is_wanted: fn(Outcome) -> bool| {
            self.jobs_of(run).iter().filter(|job| is_wanted(job.outcome)).map(|job| job.ended).min()
        };
        let cancellation = first_end(|outcome| outcome == Outcome::Cancelled);
        let failure = first_end(|outcome| outcome != Outcome::Cancelled && has_failed(outcome));
        match (run.outcome, cancellation, failure) {
            (Outcome::Cancelled, ..) | (_, Some(_), None) => true,
            // Within one second, the run's own conclusion will settle it.
            (Outcome::Pending, Some(cancelled), Some(failed)) => cancelled <= failed,
            (_, Some(cancelled), Some(failed)) => cancelled < failed,
            (_, None, _) => false,
        }
    }

    /// A newer run of its workflow for the same event.
    fn successor(&self, run: &WorkflowRun) -> Option<&'a WorkflowRun> {
        let newest = self.newest.get(run.workflow.as_str())?.get(run.event.as_str())?;
        (newest.serial > run.serial).then_some(newest)
    }

    fn is_replaced(&self, run: &WorkflowRun) -> bool {
        if self.was_cancelled(run) {
            let mut of_any_event = self.newest.get(run.workflow.as_str()).into_iter().flat_map(BTreeMap::values);
            return of_any_event.any(|other| other.serial > run.serial);
        }
        // One that has jobs is replaced job by job.
        run.outcome != Outcome::Pending && self.jobs_of(run).is_empty() && self.successor(run).is_some()
    }

    fn newest_of_each(&self, mut rows: Vec<&'a CheckRow>) -> Vec<&'a CheckRow> {
        rows.sort_by_key(|row| row.serial);
        let mut newest = BTreeMap::new();
        for row in rows {
            let identity = (self.of(row).map(|run| (&run.workflow, &run.event)), row.reporter, &row.name);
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
