//! What explains a watch's silence, and what a listing knows of a wake.

use crate::prelude::*;

async fn looks(rig: &Rig) -> Vec<(u32, String)> {
    let diagnosis = rig.runtime.diagnose(&rig.watch().await.id, None).await.unwrap();
    diagnosis.looks.into_iter().map(|it| (it.count, it.result)).collect()
}

#[tokio::test(start_paused = true)]
async fn quiet_looks_are_one_row_and_the_history_is_bounded() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pass(5 * MINUTE + SECOND).await;
    assert_eq!(looks(&rig).await, [(6, "nothing new".into())]);
    for _ in 0..10 {
        pull.push();
        pass(2 * MINUTE).await;
    }
    let looks = looks(&rig).await;
    assert_eq!(looks.len(), 9);
    assert_eq!(looks[7], (1, "ignored as turned off: head_changed".into()));
}

#[tokio::test(start_paused = true)]
async fn lingering_news_is_shown_with_the_time_at_which_it_goes() {
    let rig = Rig::new().await;
    rig.watched_pull().await.comment(Author::bot("coverage"), "87%");
    pass(MINUTE + SECOND).await;
    let diagnosis = rig.runtime.diagnose(&rig.watch().await.id, None).await.unwrap();
    assert_eq!(types(&diagnosis.unsent), ["remark"]);
    let found_at = diagnosis.looks.last().unwrap().at;
    assert_eq!(diagnosis.lingers_until, Some(found_at + 10 * MINUTE));
}

#[tokio::test(start_paused = true)]
async fn an_accepted_wake_keeps_the_counts_of_its_events() {
    let mut rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.comment("alice", "checks failed");
    pull.comment("bob", "two");
    rig.wake().await;
    rig.restart().await;
    let wake = rig.view().await.wakes.remove(0);
    let counts: Vec<_> = wake.events.iter().map(|it| (it.event, it.count)).collect();
    assert_eq!(counts, [(EventType::Remark, 2)]);
}
