//! A CI watch: one commit, and one wake.

use wakeful_tests::github::Commit;

use crate::prelude::*;

/// A rig that watches a new commit for up to a day.
async fn watched_commit() -> (Rig, Commit) {
    let rig = Rig::new().await;
    let commit = rig.repo.push("main");
    let mut request = ci(&commit.sha());
    request.deadline = Deadline::After(DAY);
    rig.start(request).await;
    (rig, commit)
}

/// The checks that the one event to come names as failed.
async fn failures(rig: &Rig) -> Vec<String> {
    let events = rig.events().await;
    let [EventKind::ChecksFailed { checks, .. }] = &events[..] else {
        panic!("expected one failure: {events:?}")
    };
    let mut names: Vec<_> = checks.iter().map(|check| check.name.clone()).collect();
    names.sort();
    names
}

/// What the one event of the default deadline says was last seen.
async fn expiry(rig: &Rig) -> String {
    assert_eq!(rig.events_in(15 * MINUTE - SECOND).await, []);
    let events = rig.events_in(3 * MINUTE).await;
    let [EventKind::Expired { last_seen }] = &events[..] else {
        panic!("expected an expiry: {events:?}")
    };
    assert_eq!(rig.watch().await.state, WatchState::Expired);
    last_seen.clone()
}

#[tokio::test(start_paused = true)]
async fn green_fires_once_when_every_check_has_passed_required_or_not() {
    let (rig, commit) = watched_commit().await;
    rig.repo.require(&["lint", "never reports"]);
    commit.check("lint").pass();
    commit.status("deploy", StatusState::Pending);
    rig.quiet().await;
    commit.status("deploy", StatusState::Success);
    assert_eq!(rig.events().await, [EventKind::ChecksPassed { head: commit.sha() }]);
    assert_eq!(rig.watch().await.state, WatchState::Fired);
    rig.github.take_log();
    commit.check("late").fail();
    rig.quiet().await;
    assert_eq!(rig.github.log(), []);
}

#[tokio::test(start_paused = true)]
async fn failures_are_told_together_once_nothing_is_pending() {
    let (rig, commit) = watched_commit().await;
    let run = commit.workflow("CI");
    run.hold();
    run.job("lint").fail();
    run.job("build").pass();
    rig.quiet().await;
    run.job("test").fail();
    run.release();
    assert_eq!(failures(&rig).await, ["lint", "test"]);
    assert_eq!(rig.watch().await.state, WatchState::Fired);
}

#[tokio::test(start_paused = true)]
async fn fail_fast_fires_at_the_first_failure_and_not_at_the_first_pass() {
    let rig = Rig::new().await;
    let commit = rig.repo.push("main");
    let [build, lint, test] = ["build", "lint", "test"].map(|name| commit.check(name));
    rig.start(ci_with(&commit.sha(), |spec| spec.fail_fast = true)).await;
    build.pass();
    rig.quiet().await;
    lint.fail();
    assert_eq!(failures(&rig).await, ["lint"]);
    test.fail();
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_short_sha_is_resolved_at_the_start_and_is_the_same_watch_as_the_whole() {
    let rig = Rig::new().await;
    let commit = rig.repo.push("main");
    let started = rig.start(ci(&commit.sha()[..7].to_uppercase())).await;
    assert_eq!(started.watch.current.head, Some(commit.sha()));
    let again = rig.start(ci_with(&commit.sha(), |spec| spec.fail_fast = true)).await;
    assert_eq!((again.existing, again.watch.id), (true, started.watch.id));
    assert_eq!(again.ignored_options, ["fail_fast"]);
    commit.check("test").pass();
    assert_eq!(rig.events().await, [EventKind::ChecksPassed { head: commit.sha() }]);
}

#[tokio::test(start_paused = true)]
async fn a_branch_name_or_an_unknown_sha_is_refused() {
    let rig = Rig::new().await;
    for branch in ["main", "cafe"] {
        rig.repo.push(branch);
    }
    assert_eq!(rig.try_start(ci("main")).await.unwrap_err().code, ErrorCode::Invalid);
    assert_eq!(
        rig.try_start(ci("0123456")).await.unwrap_err().code,
        ErrorCode::NotFound
    );
    assert!(rig.try_start(ci("cafe")).await.is_err(), "a branch was taken for a SHA");
    assert_eq!(rig.view().await.watches, []);
}

#[tokio::test(start_paused = true)]
async fn checks_that_had_settled_before_the_start_still_wake() {
    let rig = Rig::new().await;
    for (conclusion, news) in [
        (Conclusion::Success, "checks_passed"),
        (Conclusion::TimedOut, "checks_failed"),
    ] {
        let commit = rig.repo.push("main");
        commit.check("test").finish(conclusion);
        rig.start(ci(&commit.sha())).await;
        assert_eq!(types(&rig.events_in(SECOND).await), [news]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_expiry_says_whether_any_check_ever_reported() {
    let rig = Rig::new().await;
    let (silent, slow) = (rig.repo.push("main"), rig.repo.push("main"));
    silent.app_suite("previews");
    slow.check("test");
    for (commit, none_reported) in [(silent, true), (slow, false)] {
        rig.start(ci(&commit.sha())).await;
        let last_seen = expiry(&rig).await;
        assert_eq!(
            last_seen.contains("no checks ever reported"),
            none_reported,
            "{last_seen}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_commit_that_was_never_read_is_not_said_to_have_no_checks() {
    let rig = Rig::new().await;
    rig.github.fail(Fault::BadGateway);
    rig.start(ci(&rig.repo.push("main").sha())).await;
    let last_seen = expiry(&rig).await;
    assert!(last_seen.contains("could be read"), "{last_seen}");
}

#[tokio::test(start_paused = true)]
async fn failed_reads_never_end_it() {
    let (rig, commit) = watched_commit().await;
    commit.check("test").pass();
    commit.hide();
    assert_eq!(types(&rig.events_in(6 * HOUR).await), ["degraded"]);
    assert!(rig.github.totals().requests > 8 && rig.watch().await.last_error.is_some());
    commit.show();
    assert_eq!(types(&rig.events_in(HOUR).await), ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn checks_that_cannot_all_be_read_are_never_green() {
    let (rig, commit) = watched_commit().await;
    rig.repo.deny(Permission::Checks);
    commit.check("test").fail();
    commit.status("deploy", StatusState::Success);
    rig.quiet().await;
    rig.repo.grant(Permission::Checks);
    assert_eq!(failures(&rig).await, ["test"]);
}

#[tokio::test(start_paused = true)]
async fn a_newer_push_is_ignored() {
    let (rig, commit) = watched_commit().await;
    rig.repo.push("main").check("test").pass();
    rig.quiet().await;
    commit.check("older").fail();
    assert_eq!(failures(&rig).await, ["older"]);
}

#[tokio::test(start_paused = true)]
async fn approval_is_asked_for_once_and_the_watch_goes_on() {
    let (mut rig, commit) = watched_commit().await;
    commit.workflow("CI").await_approval();
    commit.check("label").pass();
    assert_eq!(rig.events().await, [EventKind::ApprovalNeeded { head: commit.sha() }]);
    rig.restart().await;
    commit.workflow("Docs").await_approval();
    assert_eq!(rig.events_in(HOUR).await, []);
    for workflow in ["CI", "Docs"] {
        commit.workflow(workflow).job("test").pass();
    }
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_start_during_an_outage_tells_what_stands_at_the_first_good_read() {
    let rig = Rig::new().await;
    let commit = rig.repo.push("main");
    commit.check("test").fail();
    rig.github.fail(Fault::BadGateway);
    assert_eq!(
        rig.start(ci(&commit.sha()[..7])).await.watch.current.checks,
        Some(Gate::Unknown)
    );
    rig.github.heal();
    assert_eq!(failures(&rig).await, ["test"]);
}

#[tokio::test(start_paused = true)]
async fn fifty_commits_cost_two_requests_a_quiet_pass_and_no_write() {
    let rig = Rig::new().await;
    for _ in 0..50 {
        let sha = rig.repo.push("main").sha();
        rig.start(ci(&sha)).await;
        rig.runtime.start(&"u".parse().unwrap(), ci(&sha[..9])).await.unwrap();
        pass(SECOND).await;
    }
    pass(MINUTE + SECOND).await;
    let commits = rig.store.commits();
    assert_eq!(rig.github.requests_in(5 * MINUTE).await, [(25, 1); 20]);
    assert_eq!(rig.store.commits(), commits);
}

#[tokio::test(start_paused = true)]
async fn a_restart_in_mid_wait_loses_nothing_and_repeats_nothing() {
    let (mut rig, commit) = watched_commit().await;
    let job = commit.check("test");
    rig.quiet().await;
    rig.restart_after(HOUR, |_| job.fail()).await;
    assert_eq!(failures(&rig).await, ["test"]);
    rig.restart().await;
    rig.quiet().await;
}
