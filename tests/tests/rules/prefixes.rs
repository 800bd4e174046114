//! One subscription for all threads whose ids have a prefix.

use tokio::time::timeout;

use crate::prelude::*;

#[tokio::test(start_paused = true)]
async fn the_longest_prefix_gets_a_wake_unless_the_thread_has_its_own_subscriber() {
    let rig = Rig::new().await;
    let mut short = rig.runtime.subscribe_all("a").unwrap();
    let mut long = rig.runtime.subscribe_all("a/b").unwrap();
    let _own = rig.runtime.subscribe(&"a/own".parse().unwrap(), None).await.unwrap();
    for thread in ["a/b/1", "a/c", "a/own", "b"] {
        rig.runtime.start(&thread.parse().unwrap(), timer("1s")).await.unwrap();
    }
    for (subscription, thread) in [(&mut short, "a/c"), (&mut long, "a/b/1")] {
        let wake = subscription.next().await.unwrap();
        assert_eq!(wake.thread.as_str(), thread);
        rig.runtime.acknowledge(&wake.id, Answer::Accepted).await.unwrap();
        assert!(timeout(SECOND, subscription.next()).await.is_err());
    }
    assert_eq!(rig.wake().await.thread.as_str(), "b");
}

#[tokio::test(start_paused = true)]
async fn a_wake_that_a_subscriber_left_unanswered_goes_on_under_the_same_id() {
    let rig = Rig::new().await;
    let mut all = rig.runtime.subscribe_all("").unwrap();
    rig.start(timer("1s")).await;
    let offered = all.next().await.unwrap();
    assert_eq!(all.next().await.unwrap(), offered);
    drop(all);
    assert_eq!(rig.wake().await, offered);
}

#[tokio::test(start_paused = true)]
async fn a_slow_subscriber_is_given_nothing_after_a_stop() {
    let rig = Rig::new().await;
    let mut all = rig.runtime.subscribe_all("").unwrap();
    rig.start(timer("1s")).await;
    pass(2 * SECOND).await;
    assert!(rig.act(ThreadAction::Stop).await.recalled.is_some());
    assert!(timeout(HOUR, all.next()).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_prefix_gets_no_private_wake_nor_one_that_a_subscriber_left_to_accept() {
    let rig = Rig::new().await;
    let mut all = rig.runtime.subscribe_all("").unwrap();
    let mut own = rig.runtime.subscribe(&rig.thread, None).await.unwrap();
    rig.start(timer("1s")).await;
    let wake = loop {
        if let wakeful_actors::Notice::Wake(wake) = own.next().await.unwrap() {
            break wake;
        }
    };
    drop(own);
    assert!(timeout(SECOND, all.next()).await.is_err());
    rig.runtime.acknowledge(&wake.id, Answer::Accepted).await.unwrap();

    let mut private = ThreadUpdate::default();
    private.private = Some(true);
    rig.set(private).await;
    rig.start(timer("1s")).await;
    assert!(timeout(MINUTE, all.next()).await.is_err());
}
