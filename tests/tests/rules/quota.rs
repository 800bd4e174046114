//! The quota governor. The benchmark runs it with 10,000 pull requests; here the quota is smaller instead.

use wakeful_tests::github::Pull;

use crate::prelude::*;

const LIMIT: u64 = 600;

/// Green pull requests that would cost twice the budget at their own interval, each with a thread of its own.
async fn crowd(rig: &Rig) -> Vec<Pull> {
    rig.github.set_hourly_limit(LIMIT);
    let pulls: Vec<_> = (0..250).map(|_| rig.repo.open_pull("A change")).collect();
    for pull in &pulls {
        pull.head().check("test").pass();
    }
    let start = async |pull: &Pull| rig.runtime.start(&pull.url().parse().unwrap(), pr(pull)).await.unwrap();
    futures::future::join_all(pulls.iter().map(start)).await;
    pulls
}

async fn points_in(rig: &Rig, time: std::time::Duration) -> u64 {
    let before = rig.github.totals().points;
    pass(time).await;
    rig.github.totals().points - before
}

#[tokio::test(start_paused = true)]
async fn quiet_targets_slow_down_within_half_the_quota_while_a_busy_one_keeps_its_pace() {
    let rig = Rig::new().await;
    let pulls = crowd(&rig).await;
    pass(HOUR).await;
    assert!(
        (LIMIT / 3..=LIMIT / 2).contains(&rig.github.totals().points),
        "{:?}",
        rig.github.totals()
    );
    rig.host.take_accepted();

    let busy = rig.repo.open_pull("Busy");
    let job = busy.head().check("test");
    rig.start(pr(&busy)).await;
    assert!(points_in(&rig, 30 * MINUTE).await <= LIMIT / 4 + LIMIT / 20);
    job.fail();
    assert_eq!(types(&rig.events_in(MINUTE + SECOND).await), ["checks_failed"]);
    assert_eq!(
        (rig.watch().await.interval, rig.watch().await.last_error),
        (Some(MINUTE), None)
    );

    let quiet = rig
        .runtime
        .threads(None, 250)
        .await
        .unwrap()
        .into_iter()
        .flat_map(|thread| thread.watches);
    let slowed = quiet.filter(|watch| {
        watch.interval > Some(2 * MINUTE) && watch.last_error.as_ref().is_some_and(|why| why.contains("quota"))
    });
    assert!(slowed.count() > 200);
    let status = rig.runtime.status().await.unwrap().github.remove(0);
    assert!(
        status.budget == Some(300) && status.slowed_to_seconds > Some(120),
        "{status:?}"
    );

    for pull in &pulls {
        pull.merge("alice");
    }
    assert_eq!(rig.events_in(HOUR).await.len(), 250);
    assert_eq!(rig.github.totals().faults, 0);
}

#[tokio::test(start_paused = true)]
async fn the_last_tenth_is_left_to_others_until_the_reset() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.head().check("test").pass();
    assert_eq!(rig.news().await, ["checks_passed"]);
    rig.github.spend(4500);
    pass(MINUTE).await;
    pull.comment("bob", "hello");
    let started = rig.start(pr(&rig.repo.open_pull("Another"))).await;
    assert!(started.watch.last_error.unwrap().contains("quota"));
    assert_eq!(points_in(&rig, 50 * MINUTE).await, 0);
    assert_eq!(types(&rig.events_in(10 * MINUTE).await), ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn a_clock_that_is_set_back_does_not_put_off_the_reset() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.head().check("test").pass();
    assert_eq!(rig.news().await, ["checks_passed"]);
    rig.github.spend(4500);
    pass(40 * MINUTE).await;
    let back = jiff::SignedDuration::from_mins(30);
    rig.clock.jump(-back);
    rig.github.set_skew(back);
    pull.comment("bob", "hello");
    assert_eq!(types(&rig.events_in(25 * MINUTE).await), ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn starts_that_come_together_share_their_requests() {
    let rig = Rig::new().await;
    let pulls: Vec<_> = (0..100).map(|_| rig.repo.open_pull("A change")).collect();
    futures::future::join_all(pulls.iter().map(|pull| rig.start(pr(pull)))).await;
    assert!(rig.github.totals().points <= 60, "{:?}", rig.github.totals());
}

#[tokio::test(start_paused = true)]
async fn a_lone_watch_that_must_wait_for_the_reset_says_so() {
    let rig = Rig::new().await;
    rig.watched_pull().await;
    rig.github.spend(4700);
    pass(MINUTE + SECOND).await;
    let (watch, status) = (rig.watch().await, rig.runtime.status().await.unwrap());
    assert!(watch.last_error.unwrap().contains("quota") && watch.next_look > Some(rig.clock.now() + 50 * MINUTE));
    assert!(status.github[0].slowed_to_seconds > Some(3000));
    pass(HOUR + 2 * MINUTE).await;
    assert_eq!(
        (
            rig.watch().await.last_error,
            rig.runtime.status().await.unwrap().github[0].slowed_to_seconds
        ),
        (None, None)
    );
}

#[tokio::test(start_paused = true)]
async fn a_costly_pass_stops_at_the_last_tenth() {
    let rig = Rig::new().await;
    for _ in 0..20 {
        let pull = rig.repo.open_pull("A change");
        for job in 0..101 {
            pull.head().check(&format!("job {job}"));
        }
        rig.start(pr(&pull)).await;
    }
    rig.github.spend(5000 - 515 - rig.github.totals().points);
    assert!((1..=15).contains(&points_in(&rig, 10 * MINUTE).await));
}

#[tokio::test(start_paused = true)]
async fn a_last_look_is_paid_for_when_routine_ones_have_overdrawn() {
    let rig = Rig::new().await;
    rig.github.set_hourly_limit(200);
    let pull = rig.repo.open_pull("A change");
    let (job, mut request) = (pull.head().check("test"), pr(&pull));
    request.every = Some(15 * SECOND);
    request.deadline = wakeful_protocol::Deadline::After(20 * MINUTE);
    rig.start(request).await;
    pass(20 * MINUTE - SECOND).await;
    job.pass();
    assert_eq!(types(&rig.events_in(2 * SECOND).await), ["checks_passed", "expired"]);
}

#[tokio::test(start_paused = true)]
async fn a_watch_whose_first_look_failed_keeps_its_pace() {
    let rig = Rig::new().await;
    crowd(&rig).await;
    pass(2 * HOUR).await;
    rig.host.take_accepted();
    let pull = rig.repo.open_pull("New");
    pull.head().check("test").fail();
    rig.github.fail_next(1, Fault::BadGateway);
    let mut request = pr(&pull);
    request.every = Some(15 * SECOND);
    assert!(rig.start(request).await.watch.last_error.is_some());
    assert_eq!(types(&rig.events_in(45 * SECOND).await), ["checks_failed"]);
}

#[tokio::test(start_paused = true)]
async fn a_lookup_that_times_out_is_halved() {
    let rig = Rig::new().await;
    let pulls: Vec<_> = (0..6).map(|_| rig.repo.open_pull("A change")).collect();
    rig.github.fail(Fault::Offline);
    for pull in &pulls {
        rig.start(pr(pull)).await;
    }
    rig.github.heal();
    rig.github.fail_next(1, Fault::Timeout);
    rig.github.take_log();
    pass(3 * MINUTE).await;
    let lookups = rig
        .github
        .log()
        .into_iter()
        .filter(|request| request.operation == "ResolveItem");
    assert_eq!(lookups.count(), 3);
}
