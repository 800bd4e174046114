//! What a pull request watch tells of checks.

use crate::prelude::*;

fn failed(events: &[EventKind]) -> Vec<&str> {
    let checks = events.iter().flat_map(|event| match event {
        EventKind::ChecksFailed { checks, .. } => checks,
        other => panic!("expected only failures: {other:?}"),
    });
    checks.map(|check| check.name.as_str()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_failure_wakes_once_while_others_still_run() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    let run = pull.head().workflow("CI");
    let (lint, test) = (run.job("lint"), run.job("test"));
    rig.quiet().await;
    lint.fail();
    assert_eq!(failed(&rig.events().await), ["lint"]);
    test.fail();
    assert_eq!(failed(&rig.events().await), ["test"]);
    assert_eq!(rig.events_in(HOUR).await, []);
}

#[tokio::test(start_paused = true)]
async fn a_rerun_that_fails_again_between_polls_wakes_again() {
    let rig = Rig::new().await;
    let job = rig.watched_pull().await.head().check("test");
    for _ in 0..2 {
        job.fail();
        assert_eq!(failed(&rig.events().await), ["test"]);
        job.rerun();
    }
    job.pass();
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_push_is_silent_and_resets_what_was_told() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    for _ in 0..2 {
        let head = pull.push();
        rig.quiet().await;
        head.check("test").pass();
        assert_eq!(rig.events().await, [EventKind::ChecksPassed { head: head.sha() }]);
    }
}

#[tokio::test(start_paused = true)]
async fn green_waits_for_required_checks_of_protection_and_rulesets() {
    let rig = Rig::new().await;
    rig.repo.require(&["lint"]);
    rig.repo.require_by_ruleset(&["test"]);
    let head = rig.watched_pull().await.head();
    head.check("lint").pass();
    head.check("optional").fail();
    assert_eq!(failed(&rig.events().await), ["optional"]);
    head.status("test", StatusState::Success);
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn green_is_told_again_after_it_was_left_or_gained_a_required_name() {
    let rig = Rig::new().await;
    let head = rig.watched_pull().await.head();
    let job = head.check("test");
    job.pass();
    assert_eq!(rig.news().await, ["checks_passed"]);
    head.check("more").pass();
    rig.quiet().await;
    job.rerun();
    rig.quiet().await;
    job.pass();
    assert_eq!(rig.news().await, ["checks_passed"]);
    rig.repo.require(&["test"]);
    assert_eq!(types(&rig.events_in(HOUR).await), ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn green_waits_for_a_workflow_and_not_for_an_idle_app() {
    let rig = Rig::new().await;
    let head = rig.watched_pull().await.head();
    head.app_suite("previews");
    let run = head.workflow("CI");
    run.hold();
    run.job("build").pass();
    rig.quiet().await;
    run.release();
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn approval_is_asked_for_once_a_head() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.head().workflow("CI").await_approval();
    pull.head().check("label").pass();
    assert_eq!(rig.news().await, ["approval_needed"]);
    pull.head().workflow("Docs").await_approval();
    rig.quiet().await;
    pull.push().workflow("CI").await_approval();
    assert_eq!(rig.news().await, ["approval_needed"]);
}

#[tokio::test(start_paused = true)]
async fn a_workflow_that_cannot_start_is_a_failed_check() {
    let rig = Rig::new().await;
    rig.watched_pull().await.head().workflow("CI").fail_to_start();
    assert_eq!(failed(&rig.events().await), ["CI"]);
}

#[tokio::test(start_paused = true)]
async fn missing_checks_are_told_once_a_head_and_only_with_nothing_running() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    assert_eq!(rig.events_in(14 * MINUTE).await, []);
    assert_eq!(types(&rig.events_in(HOUR).await), ["no_checks"]);
    rig.repo.require(&["test"]);
    let head = pull.push();
    let lint = head.check("lint");
    assert_eq!(rig.events_in(HOUR).await, []);
    lint.pass();
    assert_eq!(
        rig.events().await,
        [EventKind::NoChecks {
            head: head.sha(),
            missing: vec!["test".into()]
        }]
    );
}

#[tokio::test(start_paused = true)]
async fn events_can_be_turned_on_and_off() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    rig.start(pr_with(&pull, |spec| {
        spec.on = [EventType::HeadChanged, EventType::CheckFinished].into();
        spec.ignore = [EventType::ChecksPassed].into();
    }))
    .await;
    pull.push().check("test").finish(Conclusion::Neutral);
    assert_eq!(rig.news().await, ["head_changed", "check_finished"]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_on_a_later_page_is_found() {
    let rig = Rig::new().await;
    let run = rig.watched_pull().await.head().workflow("Matrix");
    let jobs: Vec<_> = (0..250).map(|n| run.job(&format!("case {n}"))).collect();
    for job in &jobs {
        job.pass();
    }
    jobs[217].fail();
    assert_eq!(failed(&rig.events().await), ["case 217"]);
}

#[tokio::test(start_paused = true)]
async fn unreadable_checks_are_never_green_while_remarks_still_report() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    rig.repo.deny(Permission::Checks);
    pull.head().check("test").pass();
    pull.comment("bob", "hello");
    assert_eq!(rig.news().await, ["remark"]);
    let watch = rig.watch().await;
    assert_eq!(watch.current.checks, Some(Gate::Unknown));
    assert!(watch.last_error.unwrap().contains("not accessible"));
    assert_eq!(types(&rig.events_in(2 * HOUR).await), ["degraded"]);
    rig.repo.grant(Permission::Checks);
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_list_of_checks_that_is_too_long_is_retried_only_at_the_reread() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    let run = pull.head().workflow("Matrix");
    for n in 0..1001 {
        run.job(&format!("case {n}")).pass();
    }
    rig.quiet().await;
    rig.github.take_log();
    pass(10 * MINUTE).await;
    assert_eq!(rig.github.log().len(), 10);
    pull.push().check("test").pass();
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_push_during_a_read_does_not_pass_off_the_old_heads_green() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.head().check("test").pass();
    rig.github.set_delay(2 * SECOND);
    pass(MINUTE + 3 * SECOND).await;
    pull.push();
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn statuses_that_swap_between_polls_are_noticed() {
    let rig = Rig::new().await;
    let head = rig.watched_pull().await.head();
    for (red, green) in [("a", "b"), ("b", "a")] {
        head.status(red, StatusState::Failure);
        head.status(green, StatusState::Success);
        assert_eq!(failed(&rig.events().await), [red]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stale_answer_with_the_previous_head_tells_nothing() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    pull.head().check("test").pass();
    rig.start(pr_with(&pull, |spec| spec.on = [EventType::HeadChanged].into()))
        .await;
    let job = pull.push().check("test");
    job.fail();
    assert_eq!(rig.news().await, ["head_changed", "checks_failed"]);
    pull.serve_previous_head_once();
    assert!(
        rig.github.requests_in(MINUTE).await.len() > 1,
        "the stale head did not move the fingerprint"
    );
    assert_eq!(rig.events_in(HOUR).await, []);
    job.rerun();
    job.pass();
    assert_eq!(
        rig.events().await,
        [EventKind::ChecksPassed {
            head: pull.head().sha()
        }]
    );
}

#[tokio::test(start_paused = true)]
async fn a_real_return_to_the_previous_head_is_believed() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    let green = pull.head();
    green.check("test").pass();
    assert_eq!(rig.news().await, ["checks_passed"]);
    pull.push().check("test").fail();
    assert_eq!(rig.news().await, ["checks_failed"]);
    pull.force_push(&green);
    assert_eq!(rig.events().await, [EventKind::ChecksPassed { head: green.sha() }]);
    assert_eq!(rig.watch().await.current.head, Some(green.sha()));
}
