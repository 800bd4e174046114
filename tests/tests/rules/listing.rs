//! Listing every thread.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use wakeful_protocol::{Access, Route, ThreadId, ThreadView};

use crate::prelude::*;

fn id(name: &str) -> ThreadId {
    name.parse().unwrap()
}

/// Every thread, one to a page.
async fn page_through(rig: &Rig) -> Vec<ThreadView> {
    let mut all: Vec<ThreadView> = Vec::new();
    while let Some(next) = rig
        .runtime
        .threads(all.last().map(|last| &last.id), 1)
        .await
        .unwrap()
        .pop()
    {
        all.push(next);
    }
    all
}

#[tokio::test(start_paused = true)]
async fn a_thread_that_cannot_be_loaded_is_listed_with_the_cause_among_the_others() {
    for is_at_work in [false, true] {
        let rig = Rig::new().await;
        for name in ["a", "t", "z"] {
            rig.runtime
                .start(&id(name), timer(if is_at_work { "1h" } else { "0s" }))
                .await
                .unwrap();
        }
        pass(SECOND).await;
        rig.store.fail_to_load(Some(&rig.thread));
        rig.panics.lock().unwrap().extend(is_at_work.then_some("thread"));
        assert_eq!(
            rig.runtime.thread(&rig.thread).await.unwrap_err().code,
            ErrorCode::Unavailable
        );

        let listed = page_through(&rig).await;
        let shown: Vec<_> = listed
            .iter()
            .map(|view| (view.id.as_str(), view.watches.len(), view.error.is_some()))
            .collect();
        assert_eq!(shown, [("a", 1, false), ("t", 0, true), ("z", 1, false)]);
        assert!(listed[1].error.as_ref().unwrap().contains("no disk"));

        rig.store.fail_to_load(None);
        assert!(
            page_through(&rig)
                .await
                .iter()
                .all(|view| view.error.is_none() && view.watches.len() == 1)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_thread_whose_actor_crashes_is_listed_as_it_is_stored() {
    let rig = Rig::new().await;
    let watch = rig.start(timer("1h")).await.watch.id;
    pass(SECOND).await;
    rig.panics.lock().unwrap().push("thread");
    let listed = page_through(&rig).await.remove(0);
    assert!(listed.error.is_some() && listed.waiting);
    assert_eq!(listed.watches[0].id, watch);
}

#[tokio::test(start_paused = true)]
async fn a_thread_with_no_watches_gets_no_actor_at_start_up_or_from_a_listing() {
    // A thread's actor looks up its route as it starts.
    static LOOK_UPS: AtomicUsize = AtomicUsize::new(0);
    let mut rig = Rig::with(|builder| {
        builder.routes(|_| {
            LOOK_UPS.fetch_add(1, Relaxed);
            Ok(None)
        })
    })
    .await;
    let mut routed = ThreadUpdate::default();
    routed.route = Some(Route::new("host", "address"));
    for name in ["archived", "plain", "restricted", "settled"] {
        rig.runtime.update(&id(name), routed.clone()).await.unwrap();
    }
    let before = [
        rig.runtime
            .act(&id("archived"), ThreadAction::Archive)
            .await
            .unwrap()
            .thread,
        rig.runtime.thread(&id("plain")).await.unwrap(),
        rig.runtime
            .update(&id("restricted"), Access::Restricted.into())
            .await
            .unwrap(),
        rig.runtime
            .act(&id("settled"), ThreadAction::Settle)
            .await
            .unwrap()
            .thread,
    ];

    LOOK_UPS.store(0, Relaxed);
    rig.restart().await;
    pass(SECOND).await;
    assert_eq!(LOOK_UPS.load(Relaxed), 0);
    assert_eq!(page_through(&rig).await, before);
    assert_eq!(rig.runtime.status().await.unwrap().threads, 4);
    // The listing asks once whether each has a host. An actor would have asked again.
    assert_eq!(LOOK_UPS.swap(0, Relaxed), 4);

    pass(8 * DAY).await;
    assert_eq!(LOOK_UPS.load(Relaxed), 1);
    assert_eq!(page_through(&rig).await.len(), 3, "the plain one is still pruned");
}
