//! Checks that a watch has been told to leave out.

use wakeful_tests::github::Pull;

use crate::prelude::*;

async fn ignoring(pattern: &str) -> (Rig, Pull) {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    rig.start(pr_with(&pull, |spec| spec.ignore_checks = [pattern.into()].into()))
        .await;
    (rig, pull)
}

#[tokio::test(start_paused = true)]
async fn an_ignored_check_is_out_of_the_news_and_out_of_a_gate_that_nothing_requires() {
    let (rig, pull) = ignoring("preview*").await;
    let run = pull.head().workflow("CI");
    let test = run.job("test");
    run.job("preview (web)").fail_in("deploy", "error: no quota");
    pull.head().status("preview/docs", StatusState::Pending);
    rig.quiet().await;
    test.pass();
    assert_eq!(rig.news().await, ["checks_passed"]);
    assert_eq!(rig.github.downloads(), []);
}

#[tokio::test(start_paused = true)]
async fn a_check_that_the_pattern_does_not_match_is_news() {
    let (rig, pull) = ignoring("preview?").await;
    pull.head().check("preview (web)").fail();
    assert_eq!(rig.news().await, ["checks_failed"]);
}

#[tokio::test(start_paused = true)]
async fn a_required_check_that_is_ignored_still_gates() {
    let (rig, pull) = ignoring("preview").await;
    rig.repo.require(&["preview", "test"]);
    pull.head().check("test").pass();
    let preview = pull.head().check("preview");
    preview.fail();
    rig.quiet().await;
    assert_eq!(rig.watch().await.current.checks, Some(Gate::Failed));
    preview.rerun();
    preview.pass();
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn ignoring_every_check_is_not_green() {
    let (rig, pull) = ignoring("*").await;
    pull.head().check("test").fail();
    assert!(!types(&rig.events_in(HOUR).await).contains(&"checks_passed"));
}

#[tokio::test(start_paused = true)]
async fn a_run_that_only_an_ignored_job_keeps_going_may_yet_start_another() {
    let (rig, pull) = ignoring("preview").await;
    let run = pull.head().workflow("CI");
    run.job("lint").pass();
    let preview = run.job("preview");
    rig.quiet().await;
    let end_to_end = run.job("e2e");
    preview.pass();
    end_to_end.fail();
    assert_eq!(rig.news().await, ["checks_failed"]);
}

#[tokio::test(start_paused = true)]
async fn a_ci_watch_does_not_wait_for_an_ignored_workflow() {
    let rig = Rig::new().await;
    let commit = rig.repo.push("main");
    let test = commit.check("test");
    commit.workflow("Soak").job("overnight");
    rig.start(ci_with(&commit.sha(), |spec| {
        spec.ignore_checks = ["soak / *".into()].into()
    }))
    .await;
    rig.quiet().await;
    test.pass();
    assert_eq!(rig.news().await, ["checks_passed"]);
}
