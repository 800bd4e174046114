//! Awkward runs and rules that must give neither a false green nor a false red, for `pr` and `ci` alike.

use wakeful_protocol::{CiSpec, Spec, WatchRequest};
use wakeful_tests::github::{Commit, Permission, Pull};

use crate::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum As {
    Pr,
    Ci,
}

fn ci(commit: &Commit) -> WatchRequest {
    let mut request = WatchRequest::new(Spec::Ci(CiSpec::new("acme/app".parse().unwrap(), commit.sha())));
    request.deadline = Deadline::After(DAY);
    request
}

/// A pull request that is watched, or whose head is.
async fn watched(kind: As) -> (Rig, Pull) {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    rig.start(if kind == As::Pr { pr(&pull) } else { ci(&pull.head()) })
        .await;
    (rig, pull)
}

fn names(events: &[EventKind]) -> Vec<&str> {
    let checks = events.iter().flat_map(|event| match event {
        EventKind::ChecksFailed { checks, .. } | EventKind::Stalled { checks, .. } => checks,
        other => panic!("expected only lists of checks: {other:?}"),
    });
    checks.map(|check| check.name.as_str()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_labels_skipped_run_hides_neither_a_live_job_nor_its_failure() {
    for kind in [As::Pr, As::Ci] {
        let (rig, pull) = watched(kind).await;
        let live = pull.head().check("board");
        pull.head().check("board").finish(Conclusion::Skipped);
        rig.quiet().await;
        live.fail();
        assert_eq!(names(&rig.events().await), ["board"], "{kind:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_label_that_comes_after_a_failure_waives_it() {
    let (rig, pull) = watched(As::Pr).await;
    pull.head().check("unit").pass();
    pull.head().check("notes").fail();
    assert_eq!(rig.news().await, ["checks_failed"]);
    pull.head().check("notes").finish(Conclusion::Skipped);
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_cancelled_before_its_first_job_has_failed() {
    for kind in [As::Pr, As::Ci] {
        let (rig, pull) = watched(kind).await;
        let run = pull.head().workflow("CI");
        pull.head().check("spelling").pass();
        rig.quiet().await;
        run.finish(Conclusion::Cancelled);
        assert_eq!(names(&rig.events().await), ["CI"], "{kind:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn checks_that_were_all_skipped_are_told_as_none_an_interval_later() {
    for (kind, state) in [(As::Pr, WatchState::Pending), (As::Ci, WatchState::Fired)] {
        let (rig, pull) = watched(kind).await;
        pull.head().check("docs").finish(Conclusion::Skipped);
        let wake = rig.wake().await;
        assert_eq!(types(wake.events.iter().map(|event| &event.kind)), ["no_checks"]);
        assert!(wake.text.contains("no check ran (1 skipped)"), "{}", wake.text);
        let watch = rig.watch().await;
        assert_eq!((watch.state, watch.current.checks), (state, Some(Gate::None)));
        assert_eq!(rig.events_in(HOUR).await, []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_skipped_check_that_ci_soon_follows_is_no_news() {
    let (rig, pull) = watched(As::Pr).await;
    pull.head().check("label").finish(Conclusion::Skipped);
    pass(MINUTE + SECOND).await;
    pull.head().check("test");
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_quick_status_does_not_settle_a_commit_before_ci_is_queued() {
    for (state, expected) in [
        (StatusState::Success, &["unit"][..]),
        (StatusState::Failure, &["licence", "unit"]),
    ] {
        let rig = Rig::new().await;
        let commit = rig.repo.push("main");
        commit.status("licence", state);
        assert_eq!(rig.start(ci(&commit)).await.watch.state, WatchState::Pending);
        commit.check("unit").fail();
        assert_eq!(names(&rig.events().await), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn statuses_alone_are_green_once_they_are_old_enough_and_only_once() {
    let (rig, pull) = watched(As::Pr).await;
    pass(59 * SECOND).await;
    pull.head().status("jenkins", StatusState::Success);
    assert_eq!(rig.events_in(30 * SECOND).await, []);
    assert_eq!(types(&rig.events_in(MINUTE + 30 * SECOND).await), ["checks_passed"]);
    pull.head().status("coverage", StatusState::Success);
    rig.quiet().await;
    assert_eq!(rig.start(ci(&pull.head())).await.watch.state, WatchState::Fired);
}

#[tokio::test(start_paused = true)]
async fn a_last_look_does_not_wait_for_ci_to_be_queued() {
    let rig = Rig::new().await;
    let commit = rig.repo.push("main");
    let mut request = ci(&commit);
    request.deadline = Deadline::After(10 * SECOND);
    rig.start(request).await;
    commit.status("jenkins", StatusState::Success);
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_push_that_still_conflicts_is_not_green_and_says_why() {
    let (rig, pull) = watched(As::Pr).await;
    pull.set_mergeable(Mergeable::Conflicting);
    pull.head()
        .workflow_on("Label", "pull_request_target")
        .job("label")
        .pass();
    assert_eq!(types(&rig.events_in(HOUR).await), ["conflict"]);
    pull.push()
        .workflow_on("Label", "pull_request_target")
        .job("label")
        .pass();
    let wakes = rig.wakes_in(HOUR).await;
    assert_eq!(
        types(wakes.iter().flat_map(|wake| &wake.events).map(|event| &event.kind)),
        ["no_checks"]
    );
    assert!(wakes[0].text.contains("during a conflict"), "{}", wakes[0].text);
}

#[tokio::test(start_paused = true)]
async fn an_administrator_and_an_app_have_the_gate_that_everyone_has() {
    for is_app in [false, true] {
        let (rig, pull) = watched(As::Pr).await;
        rig.repo.require(&["lint", "jenkins"]);
        rig.repo.set_admin(true);
        rig.repo.set_app_token(is_app);
        pull.head().check("lint").pass();
        assert_eq!(types(&rig.events_in(HOUR).await), ["no_checks"]);
        pull.head().check("optional").fail();
        pull.head().status("jenkins", StatusState::Success);
        assert_eq!(rig.news().await, ["checks_failed", "checks_passed"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stacked_pull_request_has_the_rules_of_its_trunk() {
    let (rig, pull) = watched(As::Pr).await;
    rig.repo.require(&["lint"]);
    rig.repo.require_by_ruleset(&["slow"]);
    pull.stack_on(&rig.repo.open_pull("Below"));
    pull.head().check("lint").pass();
    rig.quiet().await;
    pull.head().check("slow").pass();
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_required_name_counts_only_from_the_app_that_is_named() {
    for (by_ruleset, is_admin) in [(true, false), (false, true), (false, false)] {
        let (rig, pull) = watched(As::Pr).await;
        if by_ruleset {
            rig.repo.require_by_ruleset(&["build"]);
        } else {
            rig.repo.require(&["build"]);
        }
        rig.repo.require_from("build", "buildkite");
        rig.repo.set_admin(is_admin);
        pull.head().check("build").pass();
        pull.head().status("build", StatusState::Success);
        rig.quiet().await;
        pull.head().app_status("buildkite", "build", StatusState::Success);
        assert_eq!(rig.news().await, ["checks_passed"]);
    }
}

#[tokio::test(start_paused = true)]
async fn protection_that_cannot_be_read_is_unknown_and_never_none() {
    for status in [500, 403, 404] {
        let (rig, pull) = watched(As::Pr).await;
        rig.repo.require(&["build"]);
        rig.repo.require_from("build", "buildkite");
        rig.github.fail_rest(Some(status));
        pull.head().check("build").pass();
        rig.quiet().await;
        assert_eq!(rig.watch().await.current.checks, Some(Gate::Unknown));
        pull.head().app_suite("buildkite").job("build").pass();
        assert_eq!(rig.news().await, ["checks_passed"]);
    }
}

#[tokio::test(start_paused = true)]
async fn green_says_when_its_required_checks_were_all_skipped() {
    let (rig, pull) = watched(As::Pr).await;
    rig.repo.require(&["test"]);
    pull.head().check("test").finish(Conclusion::Skipped);
    let text = rig.wake().await.text;
    assert!(text.contains("only because they were skipped"), "{text}");
}

#[tokio::test(start_paused = true)]
async fn the_test_merge_commit_decides_where_it_has_checks() {
    let (rig, pull) = watched(As::Pr).await;
    rig.repo.require(&["build"]);
    pull.head().status("build", StatusState::Success);
    pull.test_merge().status("build", StatusState::Failure);
    assert_eq!(rig.news().await, ["checks_failed"]);
    pull.test_merge().status("build", StatusState::Success);
    assert_eq!(rig.news().await, ["checks_passed"]);
    pull.serve_stale_test_merge();
    pull.push();
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_runs_summary_job_goes_with_it() {
    for (kind, event) in [(As::Pr, "pull_request"), (As::Pr, "push"), (As::Ci, "push")] {
        let (rig, pull) = watched(kind).await;
        let old = pull.head().workflow("CI");
        let shard = old.job("shard");
        rig.quiet().await;
        let newer = pull.head().workflow_on("CI", event).job("shard");
        shard.finish(Conclusion::Cancelled);
        old.job("summary").fail();
        old.conclude(Conclusion::Cancelled);
        rig.quiet().await;
        newer.pass();
        assert_eq!(rig.news().await, ["checks_passed"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_dispatched_run_counts_for_its_commit_and_not_for_a_pull_request() {
    for (conclusion, told) in [
        (Conclusion::Success, "checks_passed"),
        (Conclusion::Failure, "checks_failed"),
    ] {
        let (rig, pull) = watched(As::Pr).await;
        rig.start(ci(&pull.head())).await;
        let job = pull.head().dispatch("Release").job("publish");
        rig.quiet().await;
        job.finish(conclusion);
        assert_eq!(rig.news().await, [told]);
    }
}

#[tokio::test(start_paused = true)]
async fn running_one_job_again_neither_retells_nor_loses_anothers_failure() {
    let (rig, pull) = watched(As::Pr).await;
    let run = pull.head().workflow("CI");
    let (flaky, broken) = (run.job("flaky"), run.job("broken"));
    rig.set(Turn::Running).await;
    flaky.fail();
    broken.fail();
    rig.quiet().await;
    run.rerun(&[&flaky]);
    rig.quiet().await;
    rig.set(Turn::Idle).await;
    assert_eq!(names(&rig.events().await), ["broken"]);
    flaky.fail();
    assert_eq!(names(&rig.events().await), ["flaky"]);
    run.rerun(&[&flaky]);
    flaky.pass();
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_wait_for_a_reviewer_is_told_once_and_a_wait_for_a_timer_is_not() {
    for kind in [As::Pr, As::Ci] {
        let (rig, pull) = watched(kind).await;
        let job = pull.head().check("deploy");
        job.await_timer("staging");
        rig.quiet().await;
        job.await_review("production");
        assert_eq!(types(&rig.events_in(3 * HOUR).await), ["approval_needed"]);
        job.pass();
        assert_eq!(rig.news().await, ["checks_passed"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_check_that_never_moves_is_named_once_and_the_watch_goes_on() {
    for kind in [As::Pr, As::Ci] {
        let (mut rig, pull) = watched(kind).await;
        let ghost = pull.head().app_suite("scanner").job("ghost");
        pull.head().check("unit").pass();
        assert_eq!(rig.events_in(59 * MINUTE).await, []);
        rig.restart().await;
        let events = rig.events_in(5 * MINUTE).await;
        assert_eq!((types(&events), names(&events)), (vec!["stalled"], vec!["ghost"]));
        assert_eq!(rig.events_in(3 * HOUR).await, []);
        ghost.pass();
        assert_eq!(rig.news().await, ["checks_passed"]);
    }
}

#[tokio::test(start_paused = true)]
async fn checks_that_keep_moving_or_are_outside_the_gate_have_not_stalled() {
    let (rig, pull) = watched(As::Pr).await;
    rig.repo.require(&["first", "second"]);
    pull.head().check("optional");
    for job in [pull.head().check("first"), pull.head().check("second")] {
        assert_eq!(rig.events_in(50 * MINUTE).await, []);
        job.pass();
    }
    assert_eq!(types(&rig.events_in(3 * HOUR).await), ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_stall_that_ends_behind_a_turn_is_never_told() {
    let (rig, pull) = watched(As::Pr).await;
    let job = pull.head().check("slow");
    rig.set(Turn::Blocked).await;
    pass(2 * HOUR).await;
    job.pass();
    rig.set(Turn::Idle).await;
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_job_with_a_conclusion_in_a_finished_run_has_ended() {
    for kind in [As::Pr, As::Ci] {
        let (rig, pull) = watched(kind).await;
        let job = pull.head().check("unit");
        job.pass();
        job.stick();
        assert_eq!(rig.news().await, ["checks_passed"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_missing_permission_is_named_and_hides_no_failure_that_was_read() {
    for (permission, name) in [
        (Permission::Actions, "Actions: read"),
        (Permission::Statuses, "Commit statuses: read"),
    ] {
        for kind in [As::Pr, As::Ci] {
            let (rig, pull) = watched(kind).await;
            rig.repo.deny(permission);
            pull.head().status("other", StatusState::Success);
            pull.head().check("lint").pass();
            rig.quiet().await;
            assert!(rig.watch().await.last_error.unwrap().contains(name));
            pull.head().check("test").fail();
            let told = rig.news().await;
            assert_eq!(
                told.iter().filter(|event| **event == "checks_failed").count(),
                1,
                "{told:?}"
            );
            assert_eq!(rig.watch().await.current.checks, Some(Gate::Failed));
            rig.repo.grant(permission);
            rig.quiet().await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_green_that_was_told_is_not_told_again_after_an_incomplete_read() {
    let (rig, pull) = watched(As::Pr).await;
    pull.head().check("test").pass();
    assert_eq!(rig.news().await, ["checks_passed"]);
    rig.repo.deny(Permission::Checks);
    rig.quiet().await;
    rig.repo.grant(Permission::Checks);
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_failure_in_a_list_that_is_too_long_is_told() {
    let (rig, pull) = watched(As::Pr).await;
    let run = pull.head().workflow("Matrix");
    run.job("broken").fail();
    for n in 0..1000 {
        run.job(&format!("case {n}")).pass();
    }
    assert_eq!(names(&rig.events().await), ["broken"]);
}
