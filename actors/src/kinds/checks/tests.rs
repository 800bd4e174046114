use Outcome::*;

use super::*;

/// A workflow run's name, outcome and jobs.
type Run<'a> = (&'a str, Outcome, &'a [(&'a str, Outcome)]);

/// Runs are given oldest first. A name of `CI@push` has another triggering event than `CI`.
fn checks(runs: &[Run<'_>]) -> Checks {
    let mut checks = Checks::default();
    for (serial, (name, outcome, jobs)) in (1..).zip(runs) {
        let (workflow, event) = name.split_once('@').unwrap_or((name, "pull_request"));
        let suite = format!("suite{serial}");
        for (job, outcome) in *jobs {
            let app = Some("actions".into());
            checks.rows.push(CheckRow { serial, app, suite: Some(suite.clone()), ..status(job, *outcome, serial) });
        }
        let (name, workflow, event) = (workflow.into(), workflow.into(), event.into());
        checks.runs.push(WorkflowRun { suite, serial, workflow, name, event, outcome: *outcome, url: None });
    }
    checks
}

fn status(name: &str, outcome: Outcome, id: i64) -> CheckRow {
    CheckRow { id: format!("{name}{id}"), serial: 0, name: name.into(), app: None, suite: None, outcome, url: None }
}

fn gate(runs: &[Run<'_>], required: &[&str]) -> Gate {
    Standing::judge(&checks(runs), &required.iter().map(|name| name.to_string()).collect::<Vec<_>>()).gate
}

#[test]
fn each_conclusion_passes_or_fails() {
    for outcome in [Success, Skipped, Neutral] {
        assert_eq!(gate(&[("CI", Success, &[("test", outcome)])], &[]), Gate::Passed);
    }
    for outcome in [Failure, Error, TimedOut, StartupFailure, Cancelled, Stale, ActionRequired] {
        assert_eq!(gate(&[("CI", Pending, &[("lint", Pending), ("test", outcome)])], &[]), Gate::Failed);
    }
}

#[test]
fn no_checks_is_never_green() {
    assert_eq!(gate(&[], &[]), Gate::None);
    assert_eq!(gate(&[], &["test"]), Gate::None);
    assert_eq!(gate(&[("CI", Success, &[])], &[]), Gate::None);
}

#[test]
fn a_run_in_progress_is_pending_with_no_jobs_or_with_all_done() {
    assert_eq!(gate(&[("CI", Pending, &[])], &[]), Gate::Pending);
    assert_eq!(gate(&[("CI", Pending, &[("build", Success)])], &[]), Gate::Pending);
}

#[test]
fn the_newest_run_of_one_identity_counts() {
    let (red, green) = (&[("test", Failure)][..], &[("test", Success)][..]);
    assert_eq!(gate(&[("CI", Failure, red), ("CI", Success, green)], &[]), Gate::Passed);
    assert_eq!(gate(&[("CI", Success, green), ("CI", Failure, red)], &[]), Gate::Failed);
    assert_eq!(gate(&[("CI", Failure, red), ("Other", Success, green)], &[]), Gate::Failed);
    assert_eq!(gate(&[("CI@push", Failure, red), ("CI", Success, green)], &[]), Gate::Failed);
}

#[test]
fn cancelled_jobs_are_ignored_only_if_their_run_was_replaced() {
    let cancelled = ("CI", Cancelled, &[("old", Cancelled)][..]);
    assert_eq!(gate(&[cancelled], &[]), Gate::Failed);
    assert_eq!(gate(&[cancelled, ("CI", Pending, &[])], &[]), Gate::Pending);
    assert_eq!(
        gate(&[cancelled, ("CI", Cancelled, &[]), ("Label", Success, &[("label", Success)])], &[]),
        Gate::Failed
    );
    assert_eq!(gate(&[cancelled, ("CI", Success, &[("new", Success)])], &[]), Gate::Passed);
    assert_eq!(gate(&[cancelled, ("CI@push", Success, &[("new", Success)])], &[]), Gate::Failed);
}

#[test]
fn a_run_that_never_started_counts_until_it_is_replaced() {
    let (other, newer) = (("Label", Success, &[("label", Success)][..]), ("CI", Success, &[("test", Success)][..]));
    for outcome in [StartupFailure, Failure, TimedOut] {
        assert_eq!(gate(&[other, ("CI", outcome, &[])], &[]), Gate::Failed);
    }
    assert_eq!(gate(&[other, ("CI", ActionRequired, &[])], &[]), Gate::Pending);
    assert_eq!(gate(&[("CI", StartupFailure, &[]), newer], &[]), Gate::Passed);
    assert_eq!(gate(&[("CI", ActionRequired, &[]), newer], &[]), Gate::Passed);
}

#[test]
fn only_required_checks_decide_a_gate_that_has_some() {
    let run = ("CI", Pending, &[("test", Success), ("flaky", Failure), ("slow", Pending)][..]);
    assert_eq!(gate(&[run], &["test"]), Gate::Passed);
    assert_eq!(gate(&[run], &["test", "slow"]), Gate::Pending);
    assert_eq!(gate(&[run], &["test", "absent"]), Gate::Pending);
    assert_eq!(gate(&[run], &["flaky", "absent"]), Gate::Failed);
}

#[test]
fn a_required_job_is_pending_while_its_workflow_runs_again() {
    for again in [Pending, StartupFailure, ActionRequired] {
        assert_eq!(gate(&[("CI", Success, &[("test", Success)]), ("CI", again, &[])], &["test"]), Gate::Pending);
    }
}

#[test]
fn all_that_bear_a_required_name_must_pass() {
    for (outcome, expected) in [(Pending, Gate::Pending), (Error, Gate::Failed), (Success, Gate::Passed)] {
        let mut checks = checks(&[("CI", Success, &[("test", Success)])]);
        checks.rows.push(status("test", outcome, 0));
        assert_eq!(Standing::judge(&checks, &["test".into()]).gate, expected);
    }
}
