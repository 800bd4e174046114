use wakeful_forge::{
    Outcome::{self, Failure, Pending, Skipped, Success},
    Workflow,
};

use super::*;
use crate::examples::{HEAD, ci, commit, tell, unchanged, watch};

fn ci_with(sha: &str, fail_fast: bool) -> Spec {
    let mut spec = CiSpec::new("acme/app".parse().unwrap(), sha);
    spec.fail_fast = fail_fast;
    Spec::Ci(spec)
}

#[test]
fn it_fires_once_every_check_has_concluded() {
    for (jobs, told) in [
        (&[][..], ""),
        (&[("test", Pending)], ""),
        (&[("lint", Failure), ("test", Pending)], ""),
        (&[("lint", Success), ("test", Success)], "checks_passed end"),
        (&[("lint", Failure), ("test", Success)], "checks_failed end"),
    ] {
        assert_eq!(tell(ci(), &[commit(HEAD, jobs)]), [told], "{jobs:?}");
    }
}

#[test]
fn fail_fast_does_not_wait_for_the_others() {
    let red = commit(HEAD, &[("lint", Failure), ("test", Pending)]);
    assert_eq!(tell(ci_with(HEAD, true), &[red]), ["checks_failed end"]);
}

#[test]
fn checks_that_stay_skipped_end_it_without_green() {
    assert_eq!(
        tell(ci(), &[commit(HEAD, &[("test", Skipped)]), unchanged()]),
        ["", "no_checks end"]
    );
}

#[test]
fn a_stall_is_told_once_and_the_watch_goes_on() {
    let told = tell(ci(), &vec![commit(HEAD, &[("test", Pending)]); 63]);
    assert_eq!(told[60], "stalled");
    assert_eq!(told.concat(), "stalled");
}

#[test]
fn a_short_sha_is_the_same_watch() {
    for (asked, ignored) in [
        (ci_with("AAAA", false), Some(vec![])),
        (ci_with(HEAD, true), Some(vec!["fail_fast"])),
        (ci_with("bbbb", false), None),
    ] {
        assert_eq!(
            watch(ci()).duplicate_of(&watch(asked.clone()), &asked),
            ignored,
            "{asked:?}"
        );
    }
}

fn only(workflow: &str) -> Spec {
    let mut spec = CiSpec::new("acme/app".parse().unwrap(), HEAD);
    spec.workflow = Some(workflow.into());
    Spec::Ci(spec)
}

fn run(id: u64) -> Spec {
    Spec::WorkflowRun(WorkflowRunSpec::new("acme/app".parse().unwrap(), id))
}

/// A finished run of the workflow `CI`, whose own conclusion is `outcome`.
fn finished(outcome: Outcome, jobs: &[(&str, Outcome)]) -> Reading {
    let mut reading = commit(HEAD, jobs);
    let checks = reading.checks.as_mut().unwrap();
    checks.runs[0].outcome = outcome;
    for (serial, row) in (1..).zip(&mut checks.rows) {
        row.serial = serial;
    }
    reading.workflows = Some(vec![Workflow {
        id: "ci".into(),
        name: "CI".into(),
        path: Some(".github/workflows/test.yml".into()),
    }]);
    reading
}

#[test]
fn a_named_workflow_is_judged_alone() {
    for (name, told) in [
        ("ci", "checks_passed end"),
        ("TEST.yml", "checks_passed end"),
        ("Deploy", ""),
    ] {
        assert_eq!(
            tell(only(name), &[finished(Success, &[("test", Success)])]),
            [told],
            "{name}"
        );
    }
}

#[test]
fn a_run_that_failed_is_never_green_whatever_its_jobs_show() {
    for (outcome, jobs) in [
        (Failure, &[("test", Success)][..]),
        (Failure, &[("test", Failure), ("test", Success)]),
        (Outcome::StartupFailure, &[("test", Skipped)]),
        (Outcome::Cancelled, &[("test", Success)]),
    ] {
        for spec in [only("CI"), run(1)] {
            assert_eq!(
                tell(spec, &[finished(outcome, jobs)]),
                ["checks_failed end"],
                "{jobs:?}"
            );
        }
    }
}

#[test]
fn each_scope_is_a_watch_of_its_own() {
    let specs = [ci(), only("Deploy"), only("Docs"), run(1), run(2)];
    for existing in &specs {
        for asked in &specs {
            let ignored = watch(existing.clone()).duplicate_of(&watch(asked.clone()), asked);
            assert_eq!(ignored.is_some(), existing == asked, "{existing:?} {asked:?}");
        }
    }
    let asked = only(" deploy");
    assert!(
        watch(only("Deploy"))
            .duplicate_of(&watch(asked.clone()), &asked)
            .is_some()
    );
}
