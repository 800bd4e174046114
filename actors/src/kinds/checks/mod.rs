//! Judges a commit's checks, the same way for every kind of watch.
//!
//! GitHub lists superseded runs beside current ones, and leaves out what has not started, so its own summary cannot be
//! trusted. The **gate** is what decides a merge: the required checks, or all of them if none is required.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use wakeful_github::{CheckRow, Checks, Outcome, WorkflowRun};
use wakeful_protocol::{Check, CheckCounts, Current, Gate, text};

/// The failed checks that a summary names.
const NAMED_FAILURES: usize = 3;

/// How a commit's checks stand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Standing {
    pub(super) gate: Gate,
    pub(super) counts: CheckCounts,
    pub(super) concluded: Vec<Concluded>,
    pub(super) required: BTreeSet<String>,
    /// Required names that have not reported.
    pub(super) missing: Vec<String>,
    /// Whether a check or a workflow run is queued or in progress.
    pub(super) running: bool,
    pub(super) awaits_approval: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Concluded {
    /// A rerun has a new one.
    pub(super) id: String,
    pub(super) failed: bool,
    pub(super) check: Check,
}

/// Whether an outcome is a failure, and its word; `None` while it is pending.
fn conclusion(outcome: Outcome) -> Option<(bool, &'static str)> {
    Some(match outcome {
        Outcome::Pending => return None,
        Outcome::Success => (false, "success"),
        Outcome::Skipped => (false, "skipped"),
        Outcome::Neutral => (false, "neutral"),
        Outcome::Failure => (true, "failure"),
        Outcome::Error => (true, "error"),
        Outcome::TimedOut => (true, "timed_out"),
        Outcome::StartupFailure => (true, "startup_failure"),
        Outcome::Cancelled => (true, "cancelled"),
        Outcome::Stale => (true, "stale"),
        Outcome::ActionRequired => (true, "action_required"),
    })
}

fn concluded(id: &str, name: &str, url: &Option<String>, outcome: Outcome) -> Option<Concluded> {
    let (failed, word) = conclusion(outcome)?;
    Some(Concluded { id: id.into(), failed, check: Check::new(name.into(), url.clone(), word.into()) })
}

/// The workflow runs of a commit, and which of them replaces which.
struct Runs<'a> {
    by_suite: BTreeMap<&'a str, &'a WorkflowRun>,
    newest: BTreeMap<(&'a str, &'a str), &'a WorkflowRun>,
    with_jobs: BTreeSet<&'a str>,
}

impl<'a> Runs<'a> {
    fn new(Checks { runs, rows, .. }: &'a Checks) -> Self {
        let with_jobs: BTreeSet<_> = rows.iter().filter_map(|row| row.suite.as_deref()).collect();
        // A run that was cancelled before it had a job stands in for nothing, or CI that never ran would pass.
        let ran = |run: &&WorkflowRun| run.outcome != Outcome::Cancelled || with_jobs.contains(&*run.suite);
        let mut oldest_first: Vec<_> = runs.iter().filter(ran).collect();
        oldest_first.sort_by_key(|run| run.serial);
        Self {
            by_suite: runs.iter().map(|run| (&*run.suite, run)).collect(),
            newest: oldest_first.into_iter().map(|run| ((&*run.workflow, &*run.event), run)).collect(),
            with_jobs,
        }
    }

    /// The newest runs that ended this way with no jobs.
    fn jobless(&self, outcome: Outcome) -> impl Iterator<Item = &'a WorkflowRun> {
        self.newest.values().copied().filter(move |run| run.outcome == outcome && !self.with_jobs.contains(&*run.suite))
    }

    fn of(&self, row: &CheckRow) -> Option<&'a WorkflowRun> {
        self.by_suite.get(row.suite.as_deref()?).copied()
    }

    fn replacement(&self, run: &'a WorkflowRun) -> Option<&'a WorkflowRun> {
        self.newest.get(&(&*run.workflow, &*run.event)).copied().filter(|newest| newest.suite != run.suite)
    }

    /// The rows that count: the newest of each identity, less the cancelled jobs of replaced runs.
    fn current_rows(&self, rows: &'a [CheckRow]) -> Vec<&'a CheckRow> {
        let mut rows: Vec<_> = rows.iter().collect();
        rows.sort_by_key(|row| row.serial);
        let identity = |row: &'a CheckRow| (self.of(row).map(|run| (&run.workflow, &run.event)), &row.app, &row.name);
        let newest: BTreeMap<_, _> = rows.iter().map(|row| (identity(row), &row.id)).collect();
        let replaced = |row| self.of(row).is_some_and(|run| self.replacement(run).is_some());
        rows.retain(|row| newest[&identity(row)] == &row.id && !(row.outcome == Outcome::Cancelled && replaced(row)));
        rows
    }
}

impl Standing {
    pub(super) fn judge(checks: &Checks, required: &[String]) -> Self {
        let runs = Runs::new(checks);
        let rows = runs.current_rows(&checks.rows);
        let jobs = rows.iter().filter_map(|row| concluded(&row.id, &row.name, &row.url, row.outcome));
        let stillborn = [Outcome::StartupFailure, Outcome::Failure, Outcome::TimedOut]
            .into_iter()
            .flat_map(|outcome| runs.jobless(outcome))
            .filter_map(|run| concluded(&run.suite, &run.name, &run.url, run.outcome));
        let concluded: Vec<_> = jobs.chain(stillborn).collect();

        let mut counts = CheckCounts::default();
        counts.failed = concluded.iter().filter(|done| done.failed).count() as u32;
        counts.passed = concluded.len() as u32 - counts.failed;
        counts.pending = rows.iter().filter(|row| row.outcome == Outcome::Pending).count() as u32;
        let running = counts.pending > 0 || checks.runs.iter().any(|run| run.outcome == Outcome::Pending);
        let awaits_approval = runs.jobless(Outcome::ActionRequired).next().is_some();

        let required: BTreeSet<_> = required.iter().cloned().collect();
        let missing: Vec<_> =
            required.iter().filter(|name| rows.iter().all(|row| row.name != **name)).cloned().collect();
        let in_gate = |name: &String| required.is_empty() || required.contains(name);
        // A job that passed in an older run says nothing yet of the run that is replacing it.
        let unsettled = |row: &CheckRow| {
            let replacement = runs.of(row).and_then(|run| runs.replacement(run));
            let never_ran = |run: &WorkflowRun| {
                !runs.with_jobs.contains(&*run.suite) && conclusion(run.outcome).is_some_and(|(failed, _)| failed)
            };
            row.outcome == Outcome::Pending
                || replacement.is_some_and(|run| run.outcome == Outcome::Pending || never_ran(run))
        };
        let pending = match required.is_empty() {
            true => running || awaits_approval,
            false => !missing.is_empty() || rows.iter().any(|row| in_gate(&row.name) && unsettled(row)),
        };
        let gate = if concluded.iter().any(|done| done.failed && in_gate(&done.check.name)) {
            Gate::Failed
        } else if concluded.is_empty() && !running && !awaits_approval {
            Gate::None
        } else if pending {
            Gate::Pending
        } else {
            Gate::Passed
        };
        Self { gate, counts, concluded, required, missing, running, awaits_approval }
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = &Concluded> {
        self.concluded.iter().filter(|done| done.failed)
    }

    /// Whether nothing is under way, and something that should have reported has not.
    pub(super) fn is_silent(&self) -> bool {
        !self.running && !self.awaits_approval && (self.gate == Gate::None || !self.missing.is_empty())
    }

    fn summary(&self) -> String {
        let CheckCounts { passed, failed, pending, .. } = self.counts;
        let mut parts = Vec::new();
        if failed > 0 {
            let names: Vec<_> =
                self.failures().take(NAMED_FAILURES).map(|done| text::quoted(&done.check.name, 60)).collect();
            let more = if failed as usize > names.len() { ", …" } else { "" };
            parts.push(format!("{failed} failed: {}{more}", names.join(", ")));
        }
        let counted = [(pending, "running"), (passed, "passed"), (self.missing.len() as u32, "required not reported")];
        parts.extend(counted.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")));
        parts.extend(self.awaits_approval.then(|| "a workflow awaits approval".into()));
        let gate = match (self.gate, self.required.is_empty()) {
            (Gate::None, _) => "no checks".into(),
            (gate, true) => format!("checks {gate}"),
            (gate, false) => format!("required checks {gate}"),
        };
        if parts.is_empty() { gate } else { format!("{gate} ({})", parts.join("; ")) }
    }
}

/// What a listing shows of a commit's checks. `standing` is `None` if they could not be read.
pub(super) fn current(head: Option<&str>, standing: Option<&Standing>) -> Current {
    let mut current = Current::default();
    current.checks = Some(standing.map_or(Gate::Unknown, |standing| standing.gate));
    current.counts = standing.map(|standing| standing.counts);
    current.head = head.map(String::from);
    current.summary = match (head, standing) {
        (Some(head), Some(standing)) => format!("{} on {}", standing.summary(), text::short_sha(head)),
        (Some(head), None) => format!("the checks on {} could not be read", text::short_sha(head)),
        (None, _) => "nothing could be read yet".into(),
    };
    current
}
