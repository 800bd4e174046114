//! From a read of a commit's checks to its [`Standing`].

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use wakeful_forge::{CheckRow, Checks, Incomplete, Outcome, Pull, Reporter, Requirement, WorkflowRun};
use wakeful_protocol::{Check, CheckCounts, Gate};
use xxhash_rust::xxh3::xxh3_64;

use super::{Concluded, Doubt, IgnoredChecks, Standing, conclusion, has_failed, runs::Counted};
use crate::{
    source::{LookReason, StepContext},
    time::SECOND,
};

/// The events whose runs GitHub counts for a pull request.
const PULL_REQUEST_EVENTS: [&str; 6] = [
    "push",
    "pull_request",
    "pull_request_review",
    "pull_request_target",
    "deployment",
    "deployment_status",
];
/// The event of GitHub's own runs, such as code scanning. A rule can require their jobs all the same.
const DYNAMIC_EVENT: &str = "dynamic";
/// The longest that green waits for CI to be queued.
pub(super) const MAX_HOLD: Duration = Duration::from_secs(30);
/// The most pending checks that are remembered by name.
const MAX_AWAITED: usize = 100;

/// All that a gate is judged by.
#[derive(Clone, Copy)]
pub(in crate::kinds) struct Evidence<'a> {
    pub(in crate::kinds) checks: &'a Checks,
    /// The pull request whose head they are on.
    pub(in crate::kinds) pull: Option<&'a Pull>,
    /// Whether that conflicted when GitHub last knew.
    pub(in crate::kinds) conflicts: bool,
    /// GitHub's clock less ours.
    pub(in crate::kinds) skew: SignedDuration,
    pub(in crate::kinds) ignored: &'a IgnoredChecks,
}

/// The checks that count, on the commit and then on any test merge commit.
struct Judge<'a> {
    evidence: Evidence<'a>,
    required: &'a [Requirement],
    commits: Vec<Counted<'a>>,
    /// Whether any workflow has a run that counts, even one that is ignored.
    has_runs: bool,
    ignored: usize,
}

/// A check or a run that has not ended.
struct Unfinished<'a> {
    id: &'a str,
    check: Check,
}

impl<'a> Evidence<'a> {
    fn commits(self) -> impl Iterator<Item = &'a Checks> {
        [self.checks]
            .into_iter()
            .chain(self.pull.and_then(|pull| pull.test_merge.as_ref()))
    }

    /// Why it is not all that there is to know.
    pub(in crate::kinds) fn gap(self) -> Option<&'a Incomplete> {
        let of_checks = self.commits().find_map(|checks| checks.gap.as_ref());
        of_checks.or(self.pull.and_then(|pull| pull.required.as_ref().err()))
    }

    /// The name of each run that counts.
    pub(in crate::kinds) fn workflows(self) -> Vec<&'a String> {
        Judge::new(self).runs().map(|(_, run)| &run.name).collect()
    }

    fn rules_are_known(self) -> bool {
        self.pull.is_none_or(|pull| pull.required.is_ok())
    }
}

impl Standing {
    /// `before` is how the same commit last stood.
    pub(in crate::kinds) fn judge(evidence: Evidence<'_>, before: Option<&Self>, step: StepContext<'_>) -> Self {
        let judge = Judge::new(evidence);
        let missing = judge.missing();
        let unfinished = judge.unfinished_in_gate(&missing);
        let motion = judge.motion(&unfinished);
        let unmoved = before.filter(|before| before.motion == motion);
        let mut standing = Self {
            gate: Gate::Unknown,
            counts: judge.counts(),
            concluded: judge.concluded(before),
            required: judge.required.iter().map(|required| required.name.clone()).collect(),
            missing,
            running: judge.is_running(),
            awaits_approval: judge.runs().any(|(commit, run)| commit.awaits_approval(run)),
            awaited: unfinished
                .into_iter()
                .take(MAX_AWAITED)
                .map(|unfinished| unfinished.check)
                .collect(),
            motion,
            moved_at: unmoved.and_then(|before| before.moved_at).or(Some(step.now)),
            doubt: None,
            on_test_merge: judge.commits.len() > 1,
            was_green: false,
            ignored: judge.ignored as u32,
        };
        standing.gate = judge.gate(&standing);
        if evidence.gap().is_some() {
            standing.allow_for_gaps(evidence, before);
        } else if judge.required.is_empty() && !standing.running && !standing.awaits_approval {
            standing.doubt = judge.doubt(&standing, before, step);
            standing.gate = match (standing.gate, standing.doubt) {
                (Gate::Passed, Some(Doubt::AllSkipped)) => Gate::None,
                (Gate::Passed, Some(_)) => Gate::Pending,
                (gate, _) => gate,
            };
        } else if standing.gate == Gate::Passed
            && judge.required.iter().any(|it| it.by_pattern)
            && judge.is_too_early(&standing, before, step)
        {
            standing.doubt = Some(Doubt::TooEarly);
            standing.gate = Gate::Pending;
        }
        standing
    }

    /// Part of a list proves a failure, and nothing else. What it does not show is remembered as it was.
    fn allow_for_gaps(&mut self, evidence: Evidence<'_>, before: Option<&Self>) {
        self.doubt = Some(Doubt::Incomplete);
        if self.gate != Gate::Failed || !evidence.rules_are_known() {
            self.gate = Gate::Unknown;
        }
        self.missing.clear();
        let Some(before) = before else { return };
        let has_left_green = self.gate == Gate::Failed || (evidence.rules_are_known() && !self.awaited.is_empty());
        self.was_green = before.is_known_green() && !has_left_green;
        self.required.clone_from(&before.required);
        for done in &before.concluded {
            let namesakes = || {
                evidence
                    .commits()
                    .flat_map(|it| &it.rows)
                    .filter(|row| row.name == done.check.name)
            };
            let may_stand = namesakes().next().is_none() || namesakes().all(|row| row.id == done.id);
            if may_stand && self.concluded.iter().all(|other| other.id != done.id) {
                self.concluded.push(done.clone());
            }
        }
    }
}

impl<'a> Judge<'a> {
    fn new(evidence: Evidence<'a>) -> Self {
        let required = evidence
            .pull
            .and_then(|pull| pull.required.as_deref().ok())
            .unwrap_or_default();
        let applies = |run: &WorkflowRun, jobs: &[&CheckRow]| {
            let has_required_job = || jobs.iter().any(|job| required.iter().any(|it| it.name == job.name));
            evidence.pull.is_none()
                || PULL_REQUEST_EVENTS.contains(&run.event.as_str())
                || (run.event == DYNAMIC_EVENT && has_required_job())
        };
        let mut commits: Vec<_> = evidence.commits().map(|checks| Counted::new(checks, applies)).collect();
        if commits.get(1).is_some_and(|test_merge| test_merge.rows.is_empty()) {
            commits.pop();
        }
        let has_runs = commits.iter().any(|commit| !commit.runs.is_empty());
        let is_required = |row: &CheckRow| required.iter().any(|it| it.name == row.name);
        let mut ignored = 0;
        for commit in &mut commits {
            ignored += commit.leave_out(evidence.ignored, is_required);
        }
        Self {
            evidence,
            required,
            commits,
            has_runs,
            ignored,
        }
    }

    fn rows(&self) -> impl Iterator<Item = (&Counted<'a>, &'a CheckRow)> {
        self.commits
            .iter()
            .flat_map(|commit| commit.rows.iter().map(move |row| (commit, *row)))
    }

    fn runs(&self) -> impl Iterator<Item = (&Counted<'a>, &'a WorkflowRun)> {
        self.commits
            .iter()
            .flat_map(|commit| commit.runs.iter().map(move |run| (commit, *run)))
    }

    /// The finished runs that count by their own conclusion: they show no jobs, or were cancelled between two.
    fn bare_runs(&self) -> impl Iterator<Item = &'a WorkflowRun> {
        let is_bare = |(commit, run): &(&Counted<'_>, &WorkflowRun)| match run.outcome {
            Outcome::Pending => false,
            Outcome::Cancelled => !commit.jobs_of(run).iter().any(|job| has_failed(job.outcome)),
            _ => commit.jobs_of(run).is_empty() && !commit.awaits_approval(run),
        };
        self.runs().filter(is_bare).map(|(_, run)| run)
    }

    /// The commit on which GitHub looks for the required checks.
    fn decisive(&self) -> &Counted<'a> {
        self.commits.last().expect("the head is always there")
    }

    fn is_required(&self, row: &CheckRow) -> bool {
        self.required.iter().any(|required| required.name == row.name)
    }

    fn is_running(&self) -> bool {
        self.rows().any(|(_, row)| row.outcome == Outcome::Pending)
            || self.runs().any(|(_, run)| run.outcome == Outcome::Pending)
    }

    fn counts(&self) -> CheckCounts {
        let mut counts = CheckCounts::default();
        for outcome in self
            .rows()
            .map(|(_, row)| row.outcome)
            .chain(self.bare_runs().map(|run| run.outcome))
        {
            match outcome {
                Outcome::Pending => counts.pending += 1,
                _ if has_failed(outcome) => counts.failed += 1,
                _ => counts.passed += 1,
            }
            counts.skipped += u32::from(outcome == Outcome::Skipped);
        }
        counts
    }

    fn concluded(&self, before: Option<&Standing>) -> Vec<Concluded> {
        let jobs = self.rows().filter_map(|(commit, row)| {
            let mut done = concluded(&row.id, &row.name, &row.url, row.outcome, commit.run_of(row))?;
            done.check.required = self.is_required(row);
            done.execution = row
                .ended
                .map(|ended| digest(&(&row.suite, &row.name, row.started, ended)));
            // When one job is run again, the others come along with new ids and their old times.
            let runs_again =
                |job: &&CheckRow| job.id != row.id && (job.outcome == Outcome::Pending || job.started >= row.ended);
            let is_same = |old: &&Concluded| old.execution.is_some() && old.execution == done.execution;
            let original = before.and_then(|before| before.concluded.iter().find(is_same));
            let carried = original.filter(|old| old.id != row.id && commit.siblings(row).iter().any(runs_again));
            Some(carried.filter(|old| old.failed == done.failed).cloned().unwrap_or(done))
        });
        let runs = self
            .bare_runs()
            .filter_map(|run| concluded(&run.suite, &run.name, &run.url, run.outcome, Some(run)));
        jobs.chain(runs).collect()
    }

    /// The required names that have not reported, or not from the app that their rule names.
    fn missing(&self) -> Vec<String> {
        let is_from = |row: &CheckRow, app| match row.reporter {
            Reporter::App(id) => id == Some(app),
            Reporter::StatusOfAnApp => true,
            Reporter::Status => self.evidence.pull.is_some_and(Pull::is_unblocked),
        };
        let has_reported = |required: &Requirement| {
            let mut bearers = self.decisive().rows.iter().filter(|row| row.name == required.name);
            bearers.any(|row| required.app.is_none_or(|app| is_from(row, app)))
        };
        let mut names: Vec<_> = self
            .required
            .iter()
            .filter(|it| !has_reported(it))
            .map(|it| it.name.clone())
            .collect();
        names.dedup();
        names
    }

    /// The gate by the checks alone, before any doubt.
    fn gate(&self, standing: &Standing) -> Gate {
        let is_under_way = standing.running || standing.awaits_approval;
        let (has_failure, is_pending) = if self.required.is_empty() {
            (standing.counts.failed > 0, is_under_way)
        } else {
            let commit = self.decisive();
            let in_gate = || commit.rows.iter().filter(|row| self.is_required(row));
            let is_open = |row: &&CheckRow| row.outcome == Outcome::Pending || commit.is_provisional(row);
            (
                in_gate().any(|row| has_failed(row.outcome)),
                !standing.missing.is_empty() || in_gate().any(is_open),
            )
        };
        if has_failure {
            Gate::Failed
        } else if standing.concluded.is_empty() && !is_under_way {
            Gate::None
        } else if is_pending {
            Gate::Pending
        } else {
            Gate::Passed
        }
    }

    /// What the gate is waiting for, less what waits for a person.
    fn unfinished_in_gate(&self, missing: &[String]) -> Vec<Unfinished<'a>> {
        // Anything that is running may be what a name that is missing, or a result that is provisional, waits for.
        let decisive = self.decisive();
        let any_matters = self.required.is_empty()
            || !missing.is_empty()
            || decisive
                .rows
                .iter()
                .any(|row| self.is_required(row) && decisive.is_provisional(row));
        let mut unfinished = Vec::new();
        for (commit, row) in self.rows().filter(|(_, row)| row.outcome == Outcome::Pending) {
            let awaits_reviewer = row.waiting && commit.run_of(row).is_some_and(|run| run.awaits_reviewer);
            if (any_matters || self.is_required(row)) && !awaits_reviewer {
                let stage = match (row.reporter, row.started) {
                    (Reporter::App(_), None) => "queued",
                    (Reporter::App(_), Some(_)) => "in_progress",
                    _ => "pending",
                };
                let check = Check::new(row.name.clone(), row.url.clone(), stage.into());
                unfinished.push(Unfinished { id: &row.id, check });
            }
        }
        for (commit, run) in self
            .runs()
            .filter(|(_, run)| any_matters && run.outcome == Outcome::Pending)
        {
            if !run.awaits_reviewer && commit.jobs_of(run).iter().all(|job| job.outcome != Outcome::Pending) {
                let check = Check::new(run.name.clone(), run.url.clone(), "pending".into());
                unfinished.push(Unfinished { id: &run.suite, check });
            }
        }
        unfinished
    }

    /// A value that changes when what the gate waits for moves, or, if it waits for nothing, when any check does.
    fn motion(&self, unfinished: &[Unfinished<'_>]) -> u64 {
        if unfinished.is_empty() {
            let runs: Vec<_> = self.runs().map(|(_, run)| &run.suite).collect();
            return digest(&(runs, self.rows().map(|(_, row)| &row.id).collect::<Vec<_>>()));
        }
        // A run with no job in sight moves when one of its jobs has come and gone between two looks.
        let finished = |id| self.rows().filter(|(_, row)| row.suite.as_deref() == Some(id)).count();
        digest(
            &unfinished
                .iter()
                .map(|it| (it.id, &it.check.conclusion, finished(it.id)))
                .collect::<Vec<_>>(),
        )
    }

    /// Why checks that have all ended, with none required, may still not be the whole story.
    fn doubt(&self, standing: &Standing, before: Option<&Standing>, step: StepContext<'_>) -> Option<Doubt> {
        let CheckCounts {
            passed,
            skipped,
            failed,
            ..
        } = standing.counts;
        if passed + failed == 0 {
            return None;
        }
        if failed == 0 && passed == skipped {
            return Some(Doubt::AllSkipped);
        }
        // A run that has since been replaced still shows that CI started.
        let lacks_pull_request_run = !self.evidence.checks.runs.iter().any(|run| run.event == "pull_request");
        if self.evidence.conflicts && lacks_pull_request_run {
            return Some(Doubt::Conflict);
        }
        let may_conflict = self.evidence.pull.is_some_and(|pull| pull.conflicting.is_none());
        let may_be_early = !self.has_runs || (may_conflict && lacks_pull_request_run);
        (may_be_early && self.is_too_early(standing, before, step)).then_some(Doubt::TooEarly)
    }

    /// Whether the newest check is so new that others may be about to report.
    fn is_too_early(&self, standing: &Standing, before: Option<&Standing>, step: StepContext<'_>) -> bool {
        // Once green has been told, holding it back would only tell it twice.
        let can_wait = step.reason != LookReason::Last && !before.is_some_and(Standing::is_known_green);
        let newest = self.newest_check(standing);
        can_wait && newest.is_some_and(|at| step.now < at + step.every.min(MAX_HOLD))
    }

    /// When the newest check reported, by our clock. GitHub's times are whole seconds, and an app's can be anything.
    fn newest_check(&self, standing: &Standing) -> Option<Timestamp> {
        let first_seen = standing.moved_at?;
        let dated = self.rows().filter_map(|(_, row)| row.ended.or(row.started)).max();
        let ours = dated.and_then(|at| at.checked_sub(self.evidence.skew).ok()?.checked_add(SECOND).ok());
        Some(ours.map_or(first_seen, |at| at.min(first_seen)))
    }
}

/// The failures on a commit that no watch follows, such as the tip of a base.
pub fn failed_checks(checks: &Checks) -> Vec<Check> {
    let evidence = Evidence {
        checks,
        pull: None,
        conflicts: false,
        skew: SignedDuration::ZERO,
        ignored: &IgnoredChecks::default(),
    };
    let concluded = Judge::new(evidence).concluded(None).into_iter();
    concluded.filter(|done| done.failed).map(|done| done.check).collect()
}

fn concluded(
    id: &str,
    name: &str,
    url: &Option<String>,
    outcome: Outcome,
    run: Option<&WorkflowRun>,
) -> Option<Concluded> {
    let mut check = Check::new(name.into(), url.clone(), conclusion(outcome)?.into());
    check.workflow = run.map(|run| run.name.clone());
    check.attempt = run.and_then(|run| run.attempt);
    check.failures = has_failed(outcome).into();
    Some(Concluded {
        id: id.into(),
        failed: has_failed(outcome),
        check,
        execution: None,
        trigger: run.map(|run| run.event.clone()),
    })
}

/// A hash that is the same in every release, since it is stored.
fn digest(value: &impl serde::Serialize) -> u64 {
    xxh3_64(&serde_json::to_vec(value).expect("lists of plain values can be written"))
}
