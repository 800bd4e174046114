use Outcome::*;
use jiff::SignedDuration;
use wakeful_forge::{CheckRow, Checks, MergeState, Pull, Reporter, Requirement, WorkflowRun};

use super::*;
use crate::{
    examples,
    settings::Timing,
    source::LookReason,
    time::{MINUTE, at},
};

const ACTIONS: i64 = 15;

/// A workflow run's name, outcome and jobs.
type Run<'a> = (&'a str, Outcome, &'a [(&'a str, Outcome)]);

/// Runs are given oldest first, and each job ends a second after the one before. `CI@push` has another event than `CI`.
fn checks(runs: &[Run<'_>]) -> Checks {
    let mut checks = Checks::default();
    for (serial, (name, outcome, jobs)) in (1..).zip(runs) {
        let (workflow, event) = name.split_once('@').unwrap_or((name, "pull_request"));
        let suite = format!("suite{serial}");
        for (job, outcome) in *jobs {
            let row = status(job, *outcome, checks.rows.len() as i64);
            let reporter = Reporter::App(Some(ACTIONS));
            checks.rows.push(CheckRow {
                serial,
                reporter,
                suite: Some(suite.clone()),
                ..row
            });
        }
        checks.runs.push(WorkflowRun {
            suite,
            serial,
            workflow: workflow.into(),
            name: workflow.into(),
            event: event.into(),
            outcome: *outcome,
            awaits_reviewer: false,
            attempt: None,
            url: None,
        });
    }
    checks
}

fn status(name: &str, outcome: Outcome, second: i64) -> CheckRow {
    CheckRow {
        id: format!("{name}{second}"),
        serial: 0,
        name: name.into(),
        reporter: Reporter::Status,
        suite: None,
        outcome,
        waiting: false,
        started: Some(at(second)),
        ended: (outcome != Pending).then_some(at(second)),
        url: None,
    }
}

fn pull(required: &[&str]) -> Pull {
    Pull {
        merge_state: Some(MergeState::Blocked),
        required: Ok(required
            .iter()
            .map(|name| Requirement {
                by_pattern: false,
                name: (*name).into(),
                app: None,
            })
            .collect()),
        ..examples::pull("", &[], |_| {}).pull.unwrap()
    }
}

fn judge(checks: &Checks, pull: Option<&Pull>) -> Standing {
    let conflicts = pull.is_some_and(|pull| pull.conflicting == Some(true));
    let timing = Timing::default();
    let step = StepContext {
        now: at(1000),
        started_at: at(0),
        reason: LookReason::Routine,
        every: MINUTE,
        timing: &timing,
    };
    Standing::judge(
        Evidence {
            checks,
            pull,
            conflicts,
            skew: SignedDuration::ZERO,
            ignored: &IgnoredChecks::default(),
        },
        None,
        step,
    )
}

fn gate(runs: &[Run<'_>], required: &[&str]) -> Gate {
    judge(&checks(runs), Some(&pull(required))).gate
}

const LINT: Run<'_> = ("Lint", Success, &[("lint", Success)]);

#[test]
fn each_conclusion_passes_or_fails() {
    for outcome in [Success, Skipped, Neutral] {
        assert_eq!(gate(&[LINT, ("CI", Success, &[("test", outcome)])], &[]), Gate::Passed);
    }
    for outcome in [
        Failure,
        Error,
        TimedOut,
        StartupFailure,
        Cancelled,
        Stale,
        ActionRequired,
    ] {
        assert_eq!(
            gate(&[("CI", Pending, &[("lint", Pending), ("test", outcome)])], &[]),
            Gate::Failed
        );
    }
}

#[test]
fn no_checks_is_never_green_and_nor_are_checks_that_were_all_skipped() {
    assert_eq!(gate(&[], &[]), Gate::None);
    assert_eq!(gate(&[], &["test"]), Gate::None);
    assert_eq!(gate(&[("CI", Skipped, &[])], &[]), Gate::None);
    assert_eq!(gate(&[("CI", Success, &[("test", Skipped)])], &[]), Gate::None);
    assert_eq!(gate(&[("CI", Success, &[("test", Skipped)])], &["test"]), Gate::Passed);
}

#[test]
fn a_run_in_progress_is_pending_with_no_jobs_or_with_all_done() {
    assert_eq!(gate(&[("CI", Pending, &[])], &[]), Gate::Pending);
    assert_eq!(gate(&[("CI", Pending, &[("build", Success)])], &[]), Gate::Pending);
}

#[test]
fn the_newest_run_of_one_identity_counts() {
    let red = &[("test", Failure)][..];
    let green = &[("test", Success)][..];
    assert_eq!(gate(&[("CI", Failure, red), ("CI", Success, green)], &[]), Gate::Passed);
    assert_eq!(gate(&[("CI", Success, green), ("CI", Failure, red)], &[]), Gate::Failed);
    assert_eq!(
        gate(&[("CI", Failure, red), ("Other", Success, green)], &[]),
        Gate::Failed
    );
    assert_eq!(
        gate(&[("CI@push", Failure, red), ("CI", Success, green)], &[]),
        Gate::Failed
    );
}

#[test]
fn a_skip_waives_only_a_failure_that_came_before_it() {
    let label = ("CI", Skipped, &[("test", Skipped)][..]);
    for required in [&[][..], &["test"]] {
        assert_eq!(
            gate(&[LINT, ("CI", Failure, &[("test", Failure)]), label], required),
            Gate::Passed
        );
        assert_eq!(
            gate(&[LINT, ("CI", Pending, &[("test", Pending)]), label], required),
            Gate::Pending
        );
        assert_eq!(
            gate(&[LINT, ("CI", Pending, &[("build", Pending)]), label], required),
            Gate::Pending
        );
        assert_eq!(
            gate(&[LINT, ("CI", Cancelled, &[("test", Cancelled)]), label], required),
            Gate::Failed
        );
        assert_eq!(
            gate(&[("CI", Success, &[("test", Success)]), label], required),
            Gate::Passed
        );

        let mut later = checks(&[LINT, ("CI", Failure, &[("test", Failure)]), label]);
        later.rows[1].ended = Some(at(60));
        assert_eq!(judge(&later, Some(&pull(required))).gate, Gate::Failed);
    }
}

#[test]
fn a_required_job_that_the_live_run_skipped_too_does_not_wait_for_that_run() {
    let live = ("CI", Pending, &[("test", Skipped), ("optional", Pending)][..]);
    assert_eq!(
        gate(&[("CI@push", Skipped, &[("test", Skipped)]), live], &["test"]),
        Gate::Passed
    );
}

#[test]
fn a_cancelled_run_is_replaced_whole_under_any_event() {
    let summed_up = &[("shard", Cancelled), ("summary", Failure)][..];
    let old = ("CI", Cancelled, summed_up);
    assert_eq!(gate(&[old], &[]), Gate::Failed);
    assert_eq!(gate(&[old, ("CI", Pending, &[])], &["summary"]), Gate::Pending);
    assert_eq!(
        gate(&[old, ("CI@push", Success, &[("new", Success)])], &[]),
        Gate::Passed
    );
    assert_eq!(
        gate(&[old, ("CI@schedule", Success, &[("new", Success)])], &[]),
        Gate::Failed
    );
    assert_eq!(gate(&[old, ("CI", Cancelled, &[]), LINT], &[]), Gate::Failed);
}

#[test]
fn a_run_with_a_cancelled_job_is_neither_green_nor_red_until_it_has_finished() {
    let jobs = &[("shard", Cancelled), ("summary", Failure)][..];
    let newer = ("CI", Success, &[("summary", Success)][..]);
    for required in [&[][..], &["summary"]] {
        assert_eq!(gate(&[("CI@push", Pending, jobs), newer], required), Gate::Pending);
        assert_eq!(gate(&[("CI@push", Failure, jobs), newer], required), Gate::Failed);
        assert_eq!(gate(&[("CI@push", Cancelled, jobs), newer], required), Gate::Passed);
    }
}

#[test]
fn a_run_that_was_cancelled_between_two_jobs_has_failed() {
    assert_eq!(gate(&[("CI", Cancelled, &[("setup", Success)])], &[]), Gate::Failed);
}

#[test]
fn a_matrix_that_cancelled_its_other_jobs_has_still_failed() {
    for outcome in [Pending, Failure] {
        let matrix = ("CI@push", outcome, &[("one", Failure), ("other", Cancelled)][..]);
        assert_eq!(gate(&[matrix, ("CI", Success, &[("one", Success)])], &[]), Gate::Failed);
    }
}

#[test]
fn a_run_with_no_jobs_counts_by_its_own_conclusion_until_it_is_replaced() {
    let newer = ("CI", Success, &[("test", Success)][..]);
    for outcome in [StartupFailure, Failure, TimedOut, Cancelled, Stale] {
        assert_eq!(gate(&[LINT, ("CI", outcome, &[])], &[]), Gate::Failed);
        assert_eq!(gate(&[("CI", outcome, &[]), newer], &[]), Gate::Passed);
    }
    assert_eq!(gate(&[("CI", Success, &[])], &[]), Gate::Passed);
    assert_eq!(gate(&[LINT, ("CI", ActionRequired, &[])], &[]), Gate::Pending);
    assert_eq!(gate(&[("CI", ActionRequired, &[]), newer], &[]), Gate::Passed);
}

#[test]
fn a_run_of_another_event_counts_for_its_commit_and_not_for_a_pull_request() {
    let nightly = [LINT, ("Nightly@schedule", Failure, &[("soak", Failure)])];
    assert_eq!(gate(&nightly, &[]), Gate::Passed);
    assert_eq!(judge(&checks(&nightly), None).gate, Gate::Failed);
    assert_eq!(
        gate(
            &[LINT, ("CI@workflow_dispatch", Success, &[("test", Success)])],
            &["test"]
        ),
        Gate::Pending
    );
    assert_eq!(
        gate(&[("Scan@dynamic", Success, &[("analyse", Success)])], &["analyse"]),
        Gate::Passed
    );
}

#[test]
fn only_required_checks_decide_a_gate_that_has_some() {
    let run = (
        "CI",
        Pending,
        &[("test", Success), ("flaky", Failure), ("slow", Pending)][..],
    );
    assert_eq!(gate(&[run], &["test"]), Gate::Passed);
    assert_eq!(gate(&[run], &["test", "slow"]), Gate::Pending);
    assert_eq!(gate(&[run], &["test", "absent"]), Gate::Pending);
    assert_eq!(gate(&[run], &["flaky", "absent"]), Gate::Failed);
}

#[test]
fn a_required_job_is_pending_while_its_workflow_runs_again() {
    for again in [Pending, StartupFailure, ActionRequired] {
        assert_eq!(
            gate(&[("CI", Success, &[("test", Success)]), ("CI", again, &[])], &["test"]),
            Gate::Pending
        );
    }
}

#[test]
fn all_that_bear_a_required_name_must_pass() {
    for (outcome, expected) in [(Pending, Gate::Pending), (Error, Gate::Failed), (Success, Gate::Passed)] {
        let mut checks = checks(&[("CI", Success, &[("test", Success)])]);
        checks.rows.push(status("test", outcome, 9));
        assert_eq!(judge(&checks, Some(&pull(&["test"]))).gate, expected);
    }
}

#[test]
fn a_required_name_must_come_from_the_app_that_its_rule_names() {
    for (reporter, merge_state, expected) in [
        (Reporter::App(Some(7)), MergeState::Blocked, Gate::Passed),
        (Reporter::App(Some(ACTIONS)), MergeState::Clean, Gate::Pending),
        (Reporter::App(None), MergeState::Blocked, Gate::Pending),
        (Reporter::StatusOfAnApp, MergeState::Blocked, Gate::Passed),
        (Reporter::Status, MergeState::Blocked, Gate::Pending),
        (Reporter::Status, MergeState::Clean, Gate::Passed),
    ] {
        let checks = Checks {
            rows: vec![CheckRow {
                reporter,
                ..status("build", Success, 0)
            }],
            ..Checks::default()
        };
        let required = Ok(vec![Requirement {
            by_pattern: false,
            name: "build".into(),
            app: Some(7),
        }]);
        let pull = Pull {
            required,
            merge_state: Some(merge_state),
            ..pull(&[])
        };
        assert_eq!(judge(&checks, Some(&pull)).gate, expected, "{reporter:?}");
    }
}

#[test]
fn a_conflict_withholds_green_only_if_no_pull_request_run_started() {
    let conflicting = Pull {
        conflicting: Some(true),
        ..pull(&[])
    };
    let label = ("Label@pull_request_target", Success, &[("label", Success)][..]);
    assert_eq!(judge(&checks(&[label]), Some(&conflicting)).gate, Gate::Pending);
    assert_eq!(judge(&checks(&[label, LINT]), Some(&conflicting)).gate, Gate::Passed);
    assert_eq!(gate(&[label], &[]), Gate::Passed);
    let replaced = [("CI", Cancelled, &[][..]), ("CI@push", Success, &[("test", Success)])];
    assert_eq!(judge(&checks(&replaced), Some(&conflicting)).gate, Gate::Passed);
}

#[test]
fn part_of_a_list_proves_only_a_failure_that_nothing_has_replaced() {
    let partly = |runs: &[Run<'_>]| {
        let checks = Checks {
            gap: Some(wakeful_forge::Incomplete::TooLong),
            ..checks(runs)
        };
        judge(&checks, Some(&pull(&[]))).gate
    };
    let red = ("CI", Failure, &[("test", Failure)][..]);
    assert_eq!(partly(&[LINT]), Gate::Unknown);
    assert_eq!(partly(&[red]), Gate::Failed);
    assert_eq!(partly(&[red, ("CI", Success, &[("other", Success)])]), Gate::Unknown);
}

#[test]
fn a_quick_status_that_a_pattern_requires_is_held_like_any_other() {
    for (by_pattern, second, expected) in [
        (true, 995, Gate::Pending),
        (true, 900, Gate::Passed),
        (false, 995, Gate::Passed),
    ] {
        let checks = Checks {
            rows: vec![status("cla", Success, second)],
            ..Checks::default()
        };
        let mut pull = pull(&["cla"]);
        pull.required.as_mut().unwrap()[0].by_pattern = by_pattern;
        assert_eq!(judge(&checks, Some(&pull)).gate, expected, "{by_pattern} {second}");
    }
}
