//! A thread that has had very many watches.

use wakeful_actors::Limits;
use wakeful_protocol::WatchId;

use crate::prelude::*;

/// Starts timers one after another, each of which fires at once.
async fn fire(rig: &Rig, count: usize) -> Vec<WatchId> {
    let mut fired = Vec::new();
    for _ in 0..count {
        fired.push(rig.start(timer("0s")).await.watch.id);
        pass(SECOND).await;
    }
    fired
}

async fn traffic_of_ten(rig: &Rig) -> Traffic {
    rig.store.take_traffic();
    fire(rig, 10).await;
    rig.store.take_traffic()
}

async fn told(rig: &Rig) -> Vec<WatchId> {
    rig.wakes_in(MINUTE)
        .await
        .into_iter()
        .flat_map(|wake| wake.events)
        .map(|event| event.watch)
        .collect()
}

#[tokio::test(start_paused = true)]
async fn a_start_reads_and_writes_no_more_for_the_watches_before_it() {
    for turn in [Turn::Running, Turn::Idle] {
        let rig = Rig::new().await;
        rig.set(turn).await;
        fire(&rig, 10).await;
        let early = traffic_of_ten(&rig).await;
        fire(&rig, 1100).await;
        let late = traffic_of_ten(&rig).await;
        assert!(
            late.bytes < early.bytes + early.bytes / 20,
            "{turn}: {early:?}, then {late:?}"
        );
        assert_eq!(late.loads, 0, "{turn}");
    }
}

#[tokio::test(start_paused = true)]
async fn much_held_news_is_told_once_and_in_order_past_a_busy_host_and_a_restart() {
    let mut rig = Rig::new().await;
    rig.set(Turn::Running).await;
    let mut fired = fire(&rig, 600).await;
    rig.host.will_answer([Some(Answer::Busy)]);
    rig.set(Turn::Idle).await;
    pass(SECOND).await;
    rig.set(Turn::Running).await;
    rig.restart().await;
    fired.extend(fire(&rig, 10).await);
    rig.set(Turn::Idle).await;
    assert_eq!(told(&rig).await, fired);
    rig.restart().await;
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn the_store_keeps_the_newest_ended_watches_and_at_last_nothing() {
    let mut rig = Rig::new().await;
    let fired = fire(&rig, 1100).await;
    let before = rig.view().await;
    assert!(before.watches.iter().map(|watch| &watch.id).eq(&fired[100..]));
    rig.restart().await;
    assert_eq!(rig.view().await, before);
    pass(8 * DAY).await;
    assert_eq!(rig.runtime.threads(None, 10).await.unwrap(), []);
}

#[tokio::test(start_paused = true)]
async fn a_long_history_keeps_its_actor_only_for_a_while() {
    let rig = Rig::new().await;
    fire(&rig, 20).await;
    pass(HOUR).await;
    assert_eq!(traffic_of_ten(&rig).await.loads, 1);
}

#[tokio::test(start_paused = true)]
async fn a_thread_with_too_much_unsent_news_starts_nothing_and_loses_none() {
    let rig = Rig::with(|builder| {
        let mut limits = Limits::default();
        limits.thread_unsent_watches = 3;
        limits.thread_ended_watches = 1;
        builder.limits(limits)
    })
    .await;
    rig.set(Turn::Running).await;
    let fired = fire(&rig, 3).await;
    assert_eq!(rig.try_start(timer("1h")).await.unwrap_err().code, ErrorCode::Limit);
    rig.set(Turn::Idle).await;
    assert_eq!(told(&rig).await, fired);
    assert_eq!(rig.view().await.watches.len(), 1);
    rig.start(timer("1h")).await;
}
