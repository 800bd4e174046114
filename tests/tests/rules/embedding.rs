//! What an embedding host gets: routes, changes, and runtimes side by side.

use std::sync::{Arc, LazyLock};

use futures::FutureExt;
use wakeful_actors::{Changed, Changes, Host};
use wakeful_protocol::{Error, Route};

use crate::prelude::*;

fn route(host: &str) -> ThreadUpdate {
    let mut update = ThreadUpdate::default();
    update.route = Some(Route::new(host, ""));
    update
}

fn drain(changes: &mut Changes) -> Vec<Changed> {
    std::iter::from_fn(|| changes.next().now_or_never().flatten()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_start_whose_thread_cannot_be_woken_is_refused_with_the_reason() {
    let rig = Rig::new().await;
    rig.host.will_object("the daemon is not running");
    assert_eq!(
        rig.try_start(timer("1m")).await.unwrap_err().message,
        "the daemon is not running"
    );
    assert_eq!(rig.store.commits(), 0);
    let _waiting = rig.runtime.subscribe(&rig.thread, None).await.unwrap();
    rig.start(timer("1m")).await;
}

#[tokio::test(start_paused = true)]
async fn a_stop_that_comes_while_the_host_is_asked_refuses_the_start() {
    let rig = Rig::new().await;
    let (start, _) = tokio::join!(biased; rig.try_start(timer("1m")), rig.act(ThreadAction::Stop));
    assert_eq!(start.unwrap_err().code, ErrorCode::Stopped);
}

#[tokio::test(start_paused = true)]
async fn a_route_picks_the_host_and_survives_a_restart() {
    static OTHER: LazyLock<ScriptedHost> = LazyLock::new(ScriptedHost::default);
    let mut rig = Rig::with(|builder| {
        builder.routes(|route| match &*route.host {
            "other" => Ok(Some(Arc::new(OTHER.clone()) as Arc<dyn Host>)),
            "pulls" => Ok(None),
            _ => Err(Error::invalid("no such host")),
        })
    })
    .await;
    assert_eq!(
        rig.runtime
            .update(&rig.thread, route("typo"))
            .await
            .unwrap_err()
            .message,
        "no such host"
    );
    rig.set(route("pulls")).await;
    rig.start(timer("1s")).await;
    rig.restart().await;
    rig.quiet().await;
    assert_eq!(
        rig.watch().await.delivery,
        Some(Delivery::Held { why: Hold::NoConsumer })
    );
    rig.set(route("other")).await;
    rig.quiet().await;
    assert_eq!(OTHER.take_accepted().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn changes_follow_a_thread_and_a_quiet_look_is_none() {
    let rig = Rig::new().await;
    let mut changes = rig.runtime.changes();
    let pull = rig.watched_pull().await;
    assert_eq!(drain(&mut changes), [Changed::Thread(rig.thread.clone())]);
    rig.quiet().await;
    assert_eq!(drain(&mut changes), []);
    pull.comment("bob", "hello");
    rig.wake().await;
    assert_ne!(drain(&mut changes), []);
    rig.runtime.shutdown().await;
    assert_eq!((changes.next().await, changes.next().await), (None, None));
}

#[tokio::test(start_paused = true)]
async fn a_reader_of_changes_that_falls_behind_is_told_so() {
    let rig = Rig::new().await;
    let mut changes = rig.runtime.changes();
    for turn in [Turn::Running, Turn::Idle].repeat(600) {
        rig.set(turn).await;
    }
    assert_eq!(changes.next().await, Some(Changed::Everything));
}

#[tokio::test(start_paused = true)]
async fn two_runtimes_share_a_process_and_nothing_else() {
    let (one, two) = (Rig::new().await, Rig::new().await);
    one.start(timer("1m")).await;
    two.start(timer("1m")).await;
    one.runtime.shutdown().await;
    assert_eq!(two.news().await, ["timer"]);
    one.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn the_token_can_be_tried_without_a_watch() {
    let rig = Rig::new().await;
    assert_eq!(
        rig.runtime.check_github("GitHub.com").await.unwrap().account.as_deref(),
        Some("agent")
    );
    rig.github.set_token("another");
    assert_eq!(
        rig.runtime.check_github("github.com").await.unwrap_err().code,
        ErrorCode::Unauthenticated
    );
}
