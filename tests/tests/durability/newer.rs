//! A record of a later release is left as it is, and is not damage.

use bytes::Bytes;
use futures::executor::block_on;
use wakeful_protocol::{ErrorCode, ThreadAction, Turn, WatchId};
use wakeful_storage::{Commit, Store, Stored};
use wakeful_tests::sim::*;

use crate::world::id;

type Rewrite = fn(&[u8]) -> Vec<u8>;
const NEXT_VERSION: Rewrite = |_| b"\x02{\"later\": true}".into();

fn replace(record: &[u8], old: &str, new: &str) -> Vec<u8> {
    let record = str::from_utf8(record).unwrap();
    assert!(record.contains(old), "{record}");
    record.replacen(old, new, 1).into()
}

fn stored(rig: &Rig) -> Stored {
    block_on(rig.store.disk.load(&rig.thread)).unwrap()
}

/// Rewrites one record while the node is down. Gives the thread as that left it.
async fn restart_with(rig: &mut Rig, key: &str, rewrite: Rewrite) -> Stored {
    let mut left = None;
    rig.restart_after(SECOND, |rig| {
        let Stored {
            thread,
            revision,
            records,
        } = stored(rig);
        let record = Bytes::from(rewrite(records.get(key).map_or(&[], |record| record)));
        let commit = Commit {
            thread,
            expected: revision,
            put: vec![(key.into(), record)],
            delete: vec![],
        };
        block_on(rig.store.disk.commit(commit)).unwrap();
        left = Some(stored(rig));
    })
    .await;
    left.unwrap()
}

async fn start_timer(rig: &Rig, when: &str) -> WatchId {
    rig.start(timer(when)).await.watch.id
}

/// Checks that the thread's other watch fires, and that neither a Stop nor pruning touches the record.
async fn assert_runs_around(mut rig: Rig, key: &str, rewrite: Rewrite) {
    start_timer(&rig, "2m").await;
    let before = restart_with(&mut rig, key, rewrite).await;
    assert_eq!(types(&rig.events_in(5 * MINUTE).await), ["timer"]);
    rig.act(ThreadAction::Stop).await;
    pass(60 * DAY).await;
    rig.restart().await;

    let after = stored(&rig);
    assert_eq!(after.records[key], before.records[key]);
    let others: Vec<_> = after.records.keys().filter(|other| *other != key).collect();
    assert_eq!(others, ["thread"], "the header is kept for whatever the record is");
    assert_eq!(rig.runtime.status().await.unwrap().damaged_records, 0);
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_record_with_an_unknown_key_is_left_untouched() {
    assert_runs_around(Rig::new().await, "of-a-later-release", |_| b"\x01{}".into()).await;
}

#[tokio::test(start_paused = true)]
async fn a_watch_of_a_later_version_or_an_unknown_kind_is_left_untouched() {
    for rewrite in [NEXT_VERSION, |record| {
        replace(record, r#""watch":{"timer""#, r#""watch":{"of_a_later_release""#)
    }] {
        let rig = Rig::new().await;
        let watch = start_timer(&rig, "1h").await;
        assert_runs_around(rig, &format!("watch/{watch}"), rewrite).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_ended_watch_of_an_unknown_kind_is_left_untouched() {
    let rig = Rig::new().await;
    let watch = start_timer(&rig, "1s").await;
    assert_eq!(rig.news().await, ["timer"]);
    let rewrite: Rewrite = |record| replace(record, r#""kind":"timer""#, r#""kind":"of_a_later_release""#);
    assert_runs_around(rig, &format!("watch/{watch}"), rewrite).await;
}

#[tokio::test(start_paused = true)]
async fn a_watch_of_a_known_kind_that_cannot_be_decoded_is_still_damage() {
    let mut rig = Rig::new().await;
    let watch = start_timer(&rig, "1h").await;
    restart_with(&mut rig, &format!("watch/{watch}"), |record| {
        replace(record, r#""due""#, r#""dux""#)
    })
    .await;
    assert_eq!(rig.news().await, ["gave_up"]);
    assert_eq!(rig.runtime.status().await.unwrap().damaged_records, 1);
}

#[tokio::test(start_paused = true)]
async fn a_thread_whose_own_records_are_newer_is_neither_run_nor_written() {
    for key in ["thread", "outbox", "told", "news/w-later"] {
        let mut rig = Rig::new().await;
        let watch = start_timer(&rig, "1m").await;
        let neighbour = id("neighbour");
        rig.runtime.start(&neighbour, timer("1m")).await.unwrap();
        let before = restart_with(&mut rig, key, NEXT_VERSION).await;

        let (runtime, thread) = (&rig.runtime, &rig.thread);
        for refusal in [
            runtime.start(thread, timer("1m")).await.err(),
            runtime.thread(thread).await.err(),
            runtime.update(thread, Turn::Running.into()).await.err(),
            runtime.act(thread, ThreadAction::Stop).await.err(),
            runtime.cancel(&watch, None).await.err(),
            runtime.subscribe(thread, None).await.err(),
        ] {
            let refusal = refusal.unwrap();
            assert_eq!(refusal.code, ErrorCode::Unavailable);
            assert!(refusal.message.contains("upgrade wakeful"), "{refusal}");
        }
        let [other, newer] = &runtime.threads(None, 10).await.unwrap()[..] else {
            panic!("both are listed")
        };
        assert_eq!(other.error, None);
        assert!(newer.error.as_ref().unwrap().contains("upgrade wakeful"));
        assert_eq!(rig.wake().await.thread, neighbour);
        pass(60 * DAY).await;
        assert_eq!(stored(&rig), before);
        assert_eq!(runtime.status().await.unwrap().damaged_records, 0);
    }
}
