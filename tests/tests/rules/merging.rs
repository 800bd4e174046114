//! Conflicts, the merge queue, and the end of a pull request.

use crate::prelude::*;

#[tokio::test(start_paused = true)]
async fn a_conflict_is_told_once_and_only_mergeable_rearms_it() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.set_mergeable(Mergeable::Conflicting);
    assert_eq!(rig.news().await, ["conflict"]);
    for state in [Mergeable::Unknown, Mergeable::Conflicting, Mergeable::Mergeable] {
        pull.set_mergeable(state);
        rig.quiet().await;
    }
    pull.set_mergeable(Mergeable::Conflicting);
    assert_eq!(rig.news().await, ["conflict"]);
}

#[tokio::test(start_paused = true)]
async fn being_behind_is_told_once_until_it_clears() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    for _ in 0..2 {
        pull.set_behind(true);
        assert_eq!(rig.news().await, ["behind"]);
        pull.set_behind(false);
        rig.quiet().await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_ejection_is_news_and_the_removal_that_a_merge_causes_is_not() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.enqueue();
    rig.quiet().await;
    pull.eject("failed_checks");
    assert_eq!(rig.news().await, ["queue_removed"]);
    pull.enqueue();
    rig.quiet().await;
    pull.merge("alice");
    assert_eq!(rig.news().await, ["merged"]);
}

#[tokio::test(start_paused = true)]
async fn the_end_comes_with_the_last_remarks_and_refuses_a_new_start() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.comment("alice", "not this way");
    pull.close("alice");
    assert_eq!(rig.news().await, ["remark", "closed"]);
    assert_eq!(rig.watch().await.state, WatchState::Fired);
    assert_eq!(
        rig.try_start(pr(&pull)).await.unwrap_err().code,
        ErrorCode::AlreadyEnded
    );
}

#[tokio::test(start_paused = true)]
async fn a_merge_that_is_turned_off_ends_the_watch_silently() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    rig.start(pr_with(&pull, |spec| spec.ignore = [EventType::Merged].into()))
        .await;
    pull.merge("alice");
    rig.quiet().await;
    assert!(!rig.view().await.waiting);
}

#[tokio::test(start_paused = true)]
async fn a_remark_and_a_merge_in_the_middle_of_a_read_are_both_told() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.head().check("test");
    rig.github.set_delay(2 * SECOND);
    pass(MINUTE + SECOND).await;
    pull.comment("alice", "one last thing");
    pull.merge("alice");
    assert_eq!(rig.news().await, ["remark", "merged"]);
}
