//! Restarts, crashes and a failing store.

use bytes::Bytes;
use wakeful_actors::Notice;
use wakeful_protocol::WatchId;
use wakeful_storage::{Commit, Store};

use crate::prelude::*;

#[tokio::test(start_paused = true)]
async fn what_happened_while_the_node_was_down_is_told_once() {
    let mut rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.comment("bob", "before");
    assert_eq!(rig.news().await, ["remark"]);
    rig.restart_after(MINUTE, |_| _ = pull.comment("bob", "meanwhile"))
        .await;
    assert_eq!(rig.news().await, ["remark"]);
    rig.restart().await;
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn held_news_and_the_turn_survive_a_restart() {
    let mut rig = Rig::new().await;
    rig.set(Turn::Running).await;
    rig.start(timer("1s")).await;
    rig.quiet().await;
    rig.restart().await;
    rig.quiet().await;
    rig.set(Turn::Idle).await;
    assert_eq!(rig.news().await, ["timer"]);
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_any_actor_loses_nothing() {
    for actor in ["shard", "scheduler", "coalescer", "thread", "watch"] {
        let rig = Rig::new().await;
        rig.watched_pull().await.comment("bob", "hello");
        pass(SECOND).await;
        rig.panics.lock().unwrap().extend([actor; 3]);
        // A shard actor hears only of requests.
        while actor == "shard" && rig.runtime.status().await.is_err() {
            pass(5 * SECOND).await;
        }
        assert_eq!(types(&rig.events_in(5 * MINUTE).await), ["remark"], "{actor}");
        assert_eq!(rig.runtime.status().await.unwrap().restarts, 3, "{actor}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_subscription_follows_its_thread_through_a_crash() {
    let rig = Rig::new().await;
    rig.start(timer("1m")).await;
    let mut subscription = rig.runtime.subscribe(&rig.thread, None).await.unwrap();
    rig.host.will_answer([None]);
    rig.panics.lock().unwrap().push("thread");
    assert!(matches!(subscription.next().await, Ok(Notice::Wake(_))));
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_keeps_crashing_ends_with_a_wake() {
    let rig = Rig::new().await;
    rig.watched_pull().await;
    pass(SECOND).await;
    rig.panics.lock().unwrap().extend(["watch"; 100]);
    assert_eq!(rig.news().await, ["gave_up"]);
    assert_eq!(rig.watch().await.state, WatchState::Failed);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_sent_that_is_not_stored_and_nothing_is_lost_when_space_returns() {
    for fault in [StoreFault::Full, StoreFault::Lost] {
        let rig = Rig::new().await;
        rig.watched_pull().await.comment("bob", "hello");
        rig.store.fail(Some(fault));
        assert_eq!(
            rig.try_start(timer("1s")).await.unwrap_err().code,
            ErrorCode::Unavailable
        );
        rig.quiet().await;
        rig.store.fail(None);
        assert_eq!(rig.news().await, ["remark"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_landed_unknown_to_the_store_counts_once() {
    let rig = Rig::new().await;
    rig.store.fail(Some(StoreFault::Landed));
    rig.watched_pull().await.comment("bob", "hello");
    assert_eq!(rig.news().await, ["remark"]);
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_damaged_record_costs_only_itself_and_is_reported() {
    let mut rig = Rig::new().await;
    let damaged = rig.start(timer("1m")).await.watch.id;
    rig.start(timer("1m")).await;
    let expected = rig.store.load(&rig.thread).await.unwrap().revision;
    let put = vec![(format!("watch/{damaged}"), "\u{1}{".into())];
    rig.store
        .commit(Commit {
            thread: rig.thread.clone(),
            expected,
            put,
            delete: vec![],
        })
        .await
        .unwrap();
    rig.restart().await;
    assert_eq!(rig.news().await, ["gave_up", "timer"]);
    rig.restart().await;
    rig.quiet().await;
    assert_eq!(rig.runtime.status().await.unwrap().damaged_records, 1);
}

#[tokio::test(start_paused = true)]
async fn a_wake_that_may_have_been_thawed_on_disk_is_not_offered_again() {
    let mut rig = Rig::new().await;
    rig.host.will_answer([None]);
    rig.start(timer("0s")).await;
    pass(SECOND).await;
    rig.store.fail(Some(StoreFault::Dark));
    rig.runtime
        .acknowledge(&rig.host.offered()[0].id, Answer::Busy)
        .await
        .unwrap_err();
    pass(MINUTE).await;
    rig.restart_after(SECOND, |rig| rig.store.fail(None)).await;
    assert_eq!(rig.news().await, ["timer"]);
}

#[tokio::test(start_paused = true)]
async fn a_last_wake_that_is_lost_to_damage_is_still_a_wake() {
    let mut rig = Rig::new().await;
    rig.host.will_answer([None]);
    rig.start(timer("0s")).await;
    pass(SECOND).await;
    let (thread, expected) = (rig.thread.clone(), rig.store.load(&rig.thread).await.unwrap().revision);
    rig.store
        .commit(Commit {
            thread,
            expected,
            put: vec![("outbox".into(), "?".into())],
            delete: vec![],
        })
        .await
        .unwrap();
    rig.restart().await;
    assert_eq!(rig.news().await, ["gave_up"]);
}

#[tokio::test(start_paused = true)]
async fn damage_to_one_watchs_held_news_costs_only_that() {
    for damaged in ["outbox", "news"] {
        let mut rig = Rig::new().await;
        rig.set(Turn::Running).await;
        rig.start(timer("0s")).await;
        let watch = rig.start(timer("0s")).await.watch.id;
        let key = if damaged == "news" {
            format!("news/{watch}")
        } else {
            damaged.into()
        };
        write_beside_the_actor(&rig, vec![(key, "?".into())]).await;
        rig.restart().await;
        rig.set(Turn::Idle).await;
        assert_eq!(
            rig.news().await,
            ["timer", if damaged == "news" { "gave_up" } else { "timer" }]
        );
    }
}

async fn write_beside_the_actor(rig: &Rig, put: Vec<(String, Bytes)>) {
    let expected = rig.store.disk.load(&rig.thread).await.unwrap().revision;
    rig.store
        .disk
        .commit(Commit {
            thread: rig.thread.clone(),
            expected,
            put,
            delete: vec![],
        })
        .await
        .unwrap();
}

/// Has a second writer add a timer to the thread, under a name that its actor has not seen.
async fn intrude(rig: &Rig, model: &WatchId) {
    let record = rig.store.disk.load(&rig.thread).await.unwrap().records[&format!("watch/{model}")].clone();
    write_beside_the_actor(rig, vec![("watch/w-theirs".into(), record)]).await;
}

#[tokio::test(start_paused = true)]
async fn a_conflict_restarts_the_thread_from_the_store_and_is_never_written_over() {
    // The other writer is met at once, or while a write is in doubt.
    for fault in [None, Some(StoreFault::Lost)] {
        let rig = Rig::new().await;
        let ours = rig.start(timer("1h")).await.watch.id;
        intrude(&rig, &ours).await;
        let theirs = rig.store.disk.load(&rig.thread).await.unwrap();
        rig.store.fail(fault);
        let refusal = rig.runtime.update(&rig.thread, Turn::Blocked.into()).await.unwrap_err();
        assert!(refusal.message.contains("another writer"), "{refusal}");
        rig.store.fail(None);
        pass(MINUTE).await;
        assert_eq!(rig.store.disk.load(&rig.thread).await.unwrap(), theirs);
        assert_eq!(rig.runtime.status().await.unwrap().restarts, 1);
        assert_eq!(types(&rig.events_in(HOUR).await), ["timer", "timer"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_in_doubt_is_no_conflict() {
    for fault in [StoreFault::Lost, StoreFault::Landed, StoreFault::Dark] {
        let rig = Rig::new().await;
        rig.watched_pull().await.comment("bob", "hello");
        rig.store.fail(Some(fault));
        pass(5 * MINUTE).await;
        rig.store.fail(None);
        assert_eq!(rig.news().await, ["remark"], "{fault:?}");
        assert_eq!(rig.runtime.status().await.unwrap().restarts, 0, "{fault:?}");
    }
}
