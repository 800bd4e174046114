//! What reading GitHub costs, and what a bad answer does.

use wakeful_tests::github::Pull;

use crate::prelude::*;

/// Green pull requests, each watched by two threads, with the starts spread over a minute or so.
async fn watch_many(rig: &Rig, count: usize) -> Vec<Pull> {
    let mut pulls = Vec::new();
    for _ in 0..count {
        let pull = rig.repo.open_pull("A change");
        pull.head().check("test").pass();
        for thread in ["t", "u"] {
            rig.runtime.start(&thread.parse().unwrap(), pr(&pull)).await.unwrap();
        }
        pass(SECOND).await;
        pulls.push(pull);
    }
    pulls
}

#[tokio::test(start_paused = true)]
async fn fifty_pull_requests_cost_two_requests_a_quiet_pass_and_no_write() {
    let rig = Rig::new().await;
    watch_many(&rig, 50).await;
    let commits = rig.store.commits();
    assert_eq!(rig.github.requests_in(10 * MINUTE).await, [(25, 1); 20]);
    assert_eq!(rig.events_in(2 * HOUR).await, []);
    assert_eq!(rig.store.commits(), commits);
}

#[tokio::test(start_paused = true)]
async fn a_restart_costs_no_reread_and_no_write() {
    let mut rig = Rig::new().await;
    watch_many(&rig, 50).await;
    let commits = rig.store.commits();
    rig.restart().await;
    assert_eq!(rig.github.requests_in(29 * SECOND).await, [(25, 1)]);
    assert_eq!(rig.github.requests_in(30 * SECOND).await, [(25, 1)]);
    assert_eq!(rig.store.commits(), commits);
}

#[tokio::test(start_paused = true)]
async fn a_bad_answer_is_never_a_result() {
    use Fault::*;
    for fault in [
        BadGateway,
        Timeout,
        Saml,
        ResourceLimits,
        Garbage,
        CutOff,
        Oversized,
        Dropped,
        Hang,
        BadCredentials,
    ] {
        let rig = Rig::new().await;
        let pull = rig.watched_pull().await;
        pull.head().check("test").pass();
        rig.github.fail(fault);
        rig.quiet().await;
        assert!(rig.watch().await.last_error.is_some(), "{fault:?}");
        rig.github.heal();
        assert_eq!(types(&rig.events_in(10 * MINUTE).await), ["checks_passed"], "{fault:?}");
        assert_eq!(rig.watch().await.last_error, None);
    }
}

#[tokio::test(start_paused = true)]
async fn rate_limits_end_nothing_and_wake_nobody() {
    let limited = Fault::SecondaryLimit { retry_after: None };
    for fault in [limited, Fault::RateLimited, Fault::RateLimit { resets_in: 20 * MINUTE }] {
        let rig = Rig::new().await;
        let pull = rig.watched_pull().await;
        pull.head().check("test").pass();
        rig.github.fail(fault);
        let commits = rig.store.commits();
        assert_eq!(rig.events_in(DAY).await, [], "{fault:?}");
        assert!(rig.watch().await.last_error.is_some());
        assert_eq!(rig.store.commits(), commits);
        rig.github.heal();
        assert_eq!(types(&rig.events_in(HOUR).await), ["checks_passed"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_pauses_every_request_until_it_is_over() {
    let rig = Rig::new().await;
    rig.watched_pull().await;
    rig.github.fail_next(
        1,
        Fault::SecondaryLimit {
            retry_after: Some(10 * MINUTE),
        },
    );
    pass(MINUTE + SECOND).await;
    rig.github.take_log();
    let started = rig.start(pr(&rig.repo.open_pull("Another"))).await;
    assert_eq!(started.watch.current.checks, Some(Gate::Unknown));
    pass(9 * MINUTE).await;
    assert_eq!(rig.github.log(), []);
    assert!(!rig.github.requests_in(MINUTE).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_eighth_failed_read_ends_the_watch_across_a_restart_and_spares_its_batch() {
    let mut rig = Rig::new().await;
    let pulls = watch_many(&rig, 2).await;
    pulls[0].hide();
    assert_eq!(rig.events_in(20 * MINUTE).await, []);
    rig.restart().await;
    let events = rig.events_in(HOUR).await;
    assert!(
        matches!(&events[..], [EventKind::GaveUp { reason: GiveUp::Failures, cause }, _] if cause.starts_with("8 looks")),
        "{events:?}"
    );
    pulls[1].comment("bob", "still here");
    assert_eq!(rig.news().await, ["remark", "remark"]);
}

#[tokio::test(start_paused = true)]
async fn a_good_read_resets_the_count_of_failures() {
    let rig = Rig::new().await;
    let pull = watch_many(&rig, 1).await.remove(0);
    for _ in 0..3 {
        pull.hide();
        assert_eq!(rig.events_in(30 * MINUTE).await, []);
        pull.show();
        assert_eq!(rig.events_in(20 * MINUTE).await, []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_that_fails_after_its_fingerprint_is_retried() {
    let rig = Rig::new().await;
    rig.watched_pull().await.comment("bob", "hello");
    rig.github.set_delay(2 * SECOND);
    pass(MINUTE + SECOND).await;
    rig.github.fail_next(1, Fault::Garbage);
    assert_eq!(types(&rig.events_in(5 * MINUTE).await), ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_times_out_is_halved_and_one_bad_target_fails_alone() {
    let rig = Rig::new().await;
    let pulls = watch_many(&rig, 25).await;
    rig.github.set_max_ids(10);
    pulls[3].poison();
    pulls[4].comment("bob", "hello");
    assert_eq!(rig.news().await, ["remark", "remark"]);
    assert_eq!(
        rig.view()
            .await
            .watches
            .iter()
            .filter(|watch| watch.last_error.is_some())
            .count(),
        1
    );
}

#[tokio::test(start_paused = true)]
async fn an_older_server_is_read_through_snapshots() {
    let rig = Rig::new().await;
    rig.github
        .set_missing_fields(&["mergeStateStatus", "isInMergeQueue", "checkRunCountsByState", "rules"]);
    let pull = rig.watched_pull().await;
    pull.head().check("test").fail();
    pull.comment("bob", "hello");
    assert_eq!(types(&rig.events_in(11 * MINUTE).await), ["checks_failed", "remark"]);
}

#[tokio::test(start_paused = true)]
async fn a_token_that_has_changed_is_looked_for_again() {
    let rig = Rig::new().await;
    rig.watched_pull().await.comment("bob", "hello");
    rig.github.set_token("rotated");
    *rig.login.0.lock().unwrap() = "rotated".into();
    assert_eq!(rig.news().await, ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn pull_requests_with_ci_running_are_still_read_25_a_request() {
    let rig = Rig::new().await;
    let mut jobs = Vec::new();
    for _ in 0..50 {
        let pull = rig.repo.open_pull("A change");
        jobs.push(pull.head().workflow("CI").job("test"));
        rig.start(pr(&pull)).await;
    }
    assert_eq!(rig.github.requests_in(2 * MINUTE + SECOND).await, [(25, 4); 4]);
    jobs[49].fail();
    assert_eq!(types(&rig.events_in(MINUTE).await), ["checks_failed"]);
}

#[tokio::test(start_paused = true)]
async fn a_server_that_lacks_a_detail_still_tells_of_running_checks() {
    let rig = Rig::new().await;
    rig.github.set_missing_fields(&["rules"]);
    let pull = rig.repo.open_pull("A change");
    let job = pull.head().check("test");
    rig.start(pr(&pull)).await;
    rig.quiet().await;
    job.pass();
    assert_eq!(types(&rig.events_in(MINUTE + SECOND).await), ["checks_passed"]);
}
