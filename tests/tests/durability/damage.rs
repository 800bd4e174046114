//! A record that cannot be decoded costs only itself, is kept as it was, and is counted.

use bytes::Bytes;
use futures::executor::block_on;
use wakeful_protocol::{Mode, ThreadUpdate, WatchId};
use wakeful_storage::{Commit, Store};
use wakeful_tests::sim::*;

use crate::{
    disk::Disk,
    world::{World, id},
};

/// What shows that each record of thread `t`, and a neighbouring thread, came through.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Kept {
    header: bool,
    told: bool,
    outbox: bool,
    watch: bool,
    other_watch: bool,
    neighbour: bool,
}

const ALL: Kept = Kept {
    header: true,
    told: true,
    outbox: true,
    watch: true,
    other_watch: true,
    neighbour: true,
};

type Spoil = fn(&[u8]) -> Vec<u8>;
const CUT_SHORT: Spoil = |record| record[..record.len() / 2].into();
const GARBAGE: Spoil = |record| vec![0xff; record.len()];
const ZEROED: Spoil = |record| vec![0; record.len()];

/// Spoils one record of a stopped node, and restarts it. Gives what was kept, and the events of the first watch.
async fn restart_with(key: fn(&WatchId) -> String, spoil: Spoil) -> (Kept, Vec<&'static str>) {
    let (world, disk, thread) = (World::new(), Disk::default(), id("t"));
    let runtime = world.boot(disk.open().unwrap(), 0).await;
    let start = async |thread, when| runtime.start(&id(thread), timer(when)).await.unwrap().watch.id;
    let mut steer = ThreadUpdate::default();
    steer.mode = Some(Mode::Steer);
    runtime.update(&thread, steer).await.unwrap();
    start("t", "1s").await;
    pass(2 * SECOND).await;
    let told = world.host.take_accepted().remove(0);
    world.refuse_wakes();
    start("t", "1s").await;
    let [watch, other_watch, neighbour] = [start("t", "1m").await, start("t", "1m").await, start("u", "1m").await];
    pass(2 * SECOND).await;
    let frozen = world.host.offered().pop().unwrap();
    assert_ne!(frozen.id, told.id);
    runtime.shutdown().await;

    let (store, key) = (disk.open().unwrap(), key(&watch));
    let stored = block_on(store.load(&thread)).unwrap();
    let spoiled = Bytes::from(spoil(&stored.records[&key]));
    let put = vec![(key.clone(), spoiled.clone())];
    block_on(store.commit(Commit {
        thread: thread.clone(),
        expected: stored.revision,
        put,
        delete: vec![],
    }))
    .unwrap();

    world.host.will_answer([]);
    let runtime = world.boot(store, 1).await;
    pass(2 * MINUTE).await;
    let (wakes, view) = (world.host.take_accepted(), runtime.thread(&thread).await.unwrap());
    assert_eq!(runtime.status().await.unwrap().damaged_records, 1);
    runtime.shutdown().await;

    let store = disk.open().unwrap();
    assert_eq!(
        block_on(store.load(&thread)).unwrap().records[&format!("damaged/{key}")],
        spoiled
    );
    let (runtime, offers) = (world.boot(store, 2).await, world.host.offered().len());
    pass(2 * MINUTE).await;
    assert_eq!(
        (
            runtime.status().await.unwrap().damaged_records,
            world.host.offered().len()
        ),
        (1, offers)
    );

    let events = || wakes.iter().flat_map(|wake| &wake.events);
    let news = |watch: &WatchId| types(events().filter(|event| event.watch == *watch).map(|event| &event.kind));
    let kept = Kept {
        header: view.mode == Mode::Steer,
        told: view.wakes.iter().any(|wake| wake.id.as_ref() == Some(&told.id)),
        outbox: wakes.contains(&frozen),
        watch: news(&watch) == ["timer"],
        other_watch: news(&other_watch) == ["timer"],
        neighbour: news(&neighbour) == ["timer"],
    };
    (kept, news(&watch))
}

async fn costs(key: fn(&WatchId) -> String, kept: Kept, news: &str) {
    for spoil in [CUT_SHORT, GARBAGE, ZEROED] {
        assert_eq!(restart_with(key, spoil).await, (kept, vec![news]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_damaged_header_costs_only_what_the_host_reported() {
    costs(|_| "thread".into(), Kept { header: false, ..ALL }, "timer").await;
}

#[tokio::test(start_paused = true)]
async fn a_damaged_watch_ends_with_a_wake() {
    costs(
        |watch| format!("watch/{watch}"),
        Kept { watch: false, ..ALL },
        "gave_up",
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_damaged_outbox_costs_only_its_unsent_news() {
    costs(|_| "outbox".into(), Kept { outbox: false, ..ALL }, "timer").await;
}

#[tokio::test(start_paused = true)]
async fn a_damaged_list_of_told_wakes_retells_nothing() {
    costs(|_| "told".into(), Kept { told: false, ..ALL }, "timer").await;
}
