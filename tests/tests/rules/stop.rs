//! Cancel, Stop, settle and archive.

use crate::prelude::*;

#[tokio::test(start_paused = true)]
async fn stop_discards_unsent_wakes_for_good_and_recalls_the_one_on_the_wire() {
    let mut rig = Rig::new().await;
    rig.host.will_answer([None]);
    rig.watched_pull().await.comment("bob", "never told");
    rig.start(timer("1s")).await;
    rig.start(timer("2s")).await;
    pass(5 * SECOND).await;
    let report = rig.act(ThreadAction::Stop).await;
    assert_eq!((report.cancelled.len(), report.thread.waiting), (1, false));
    assert_eq!(rig.host.withdrawn(), [report.recalled.unwrap().wake]);
    rig.github.take_log();
    rig.quiet().await;
    rig.restart().await;
    rig.quiet().await;
    assert_eq!((rig.host.offered().len(), rig.github.log().len()), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn stop_discards_a_read_in_flight() {
    let rig = Rig::new().await;
    rig.watched_pull().await.merge("alice");
    rig.github.set_delay(5 * SECOND);
    pass(MINUTE + SECOND).await;
    rig.act(ThreadAction::Stop).await;
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_start_that_completes_after_stop_is_refused_and_a_new_one_succeeds() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    rig.github.set_delay(SECOND);
    let (late, _) = tokio::join!(rig.try_start(pr(&pull)), async {
        pass(SECOND).await;
        rig.act(ThreadAction::Stop).await
    });
    assert_eq!(late.unwrap_err().code, ErrorCode::Stopped);
    assert!(!rig.start(pr(&pull)).await.existing);
}

#[tokio::test(start_paused = true)]
async fn a_queued_call_from_before_stop_is_refused_even_after_a_restart() {
    let mut rig = Rig::new().await;
    let mut request = timer("1h");
    request.generation = Some(rig.view().await.generation);
    rig.start(request.clone()).await;
    let generation = rig.act(ThreadAction::Stop).await.thread.generation;
    rig.restart().await;
    assert_eq!(
        rig.try_start(request.clone()).await.unwrap_err().code,
        ErrorCode::Stopped
    );
    request.generation = Some(generation);
    rig.start(request).await;
}

#[tokio::test(start_paused = true)]
async fn a_stop_that_cannot_be_stored_still_kills_and_is_stored_later() {
    let mut rig = Rig::new().await;
    rig.start(timer("1m")).await;
    rig.store.fail(Some(StoreFault::Full));
    assert_eq!(
        rig.runtime.act(&rig.thread, ThreadAction::Stop).await.unwrap_err().code,
        ErrorCode::Unavailable
    );
    rig.quiet().await;
    rig.store.fail(None);
    rig.quiet().await;
    rig.restart().await;
    rig.quiet().await;
    assert_eq!(rig.watch().await.state, WatchState::Cancelled);
}

#[tokio::test(start_paused = true)]
async fn settle_and_archive_refuse_starts_until_both_are_undone_and_restart_nothing() {
    let rig = Rig::new().await;
    rig.start(timer("1m")).await;
    for action in [ThreadAction::Settle, ThreadAction::Archive, ThreadAction::Unsettle] {
        rig.act(action).await;
        assert_eq!(
            rig.try_start(timer("1m")).await.unwrap_err().code,
            ErrorCode::ThreadInactive
        );
    }
    rig.act(ThreadAction::Unarchive).await;
    rig.quiet().await;
    rig.start(timer("1m")).await;
    assert_eq!(rig.news().await, ["timer"]);
}

#[tokio::test(start_paused = true)]
async fn cancelling_discards_unfrozen_events() {
    let rig = Rig::new().await;
    rig.set(Turn::Running).await;
    let (cancelled, kept) = (
        rig.start(timer("1s")).await.watch.id,
        rig.start(timer("1s")).await.watch.id,
    );
    rig.quiet().await;
    let foreign = rig.runtime.cancel(&kept, Some(&"other".parse().unwrap())).await;
    assert_eq!(foreign.unwrap_err().code, ErrorCode::NotFound);
    rig.runtime.cancel(&cancelled, None).await.unwrap();
    rig.set(Turn::Idle).await;
    assert!(matches!(&rig.wake().await.events[..], [event] if event.watch == kept));
}

#[tokio::test(start_paused = true)]
async fn a_frozen_wake_is_withdrawn_only_if_all_its_watches_are_cancelled() {
    for cancelled in [1, 2] {
        let rig = Rig::new().await;
        rig.set(Turn::Running).await;
        let watches = [
            rig.start(timer("0s")).await.watch.id,
            rig.start(timer("0s")).await.watch.id,
        ];
        rig.host.will_answer([None]);
        rig.set(Turn::Idle).await;
        pass(SECOND).await;
        for watch in &watches[..cancelled] {
            rig.runtime.cancel(watch, None).await.unwrap();
        }
        assert_eq!(rig.wakes_in(HOUR).await, rig.host.offered()[..2 - cancelled]);
        assert_eq!(rig.host.withdrawn().len(), cancelled - 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_generation_that_a_crash_took_back_does_not_outlast_the_next_stop() {
    let mut rig = Rig::new().await;
    rig.start(timer("1h")).await;
    rig.store.fail(Some(StoreFault::Full));
    rig.runtime.act(&rig.thread, ThreadAction::Stop).await.unwrap_err();
    let mut queued = timer("1m");
    queued.generation = Some(rig.runtime.thread(&rig.thread).await.unwrap().generation);
    rig.restart().await;
    rig.store.fail(None);
    rig.act(ThreadAction::Stop).await;
    assert_eq!(rig.try_start(queued).await.unwrap_err().code, ErrorCode::Stopped);
}
