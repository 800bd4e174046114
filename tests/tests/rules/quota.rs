//! The quota governor. The benchmark runs it with 10,000 pull requests; here the quota is smaller instead.

use wakeful_tests::github::Pull;

use crate::prelude::*;

const LIMIT: u64 = 600;

/// Green pull requests that would cost twice the budget at their own interval, each with a thread of its own.
async fn crowd(rig: &Rig) -> Vec<Pull> {
    rig.github.set_hourly_limit(LIMIT);
    let pulls: Vec<_> = (0..250).map(|_| rig.repo.open_pull("A change")).collect();
    pulls.iter().for_each(|pull| pull.head().check("test").pass());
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
    assert!((LIMIT / 3..=LIMIT / 2).contains(&rig.github.totals().points), "{:?}", rig.github.totals());
    rig.host.take_accepted();

    let busy = rig.repo.open_pull("Busy");
    let job = busy.head().check("test");
    rig.start(pr(&busy)).await;
    assert!(points_in(&rig, 30 * MINUTE).await <= LIMIT / 4 + LIMIT / 20);
    job.fail();
    assert_eq!(types(&rig.events_in(MINUTE + SECOND).await), ["checks_failed"]);
    assert_eq!((rig.watch().await.interval, rig.watch().await.last_error), (Some(MINUTE), None));

    let quiet = rig.runtime.threads(None, 250).await.unwrap().into_iter().flat_map(|thread| thread.watches);
    let slowed = quiet.filter(|watch| {
        watch.interval > Some(2 * MINUTE) && watch.last_error.as_ref().is_some_and(|why| why.contains("quota"))
    });
    assert!(slowed.count() > 200);
    let status = rig.runtime.status().await.unwrap().github.remove(0);
    assert!(status.budget == Some(300) && status.slowed_to_seconds > Some(120), "{status:?}");

    pulls.iter().for_each(|pull| pull.merge("alice"));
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
async fn starts_that_come_together_share_their_requests() {
    let rig = Rig::new().await;
    let pulls: Vec<_> = (0..100).map(|_| rig.repo.open_pull("A change")).collect();
    futures::future::join_all(pulls.iter().map(|pull| rig.start(pr(pull)))).await;
    assert!(rig.github.totals().points <= 60, "{:?}", rig.github.totals());
}
