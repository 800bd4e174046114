//! What bots' edits do to the count of wakes that hold only remarks.

use wakeful_tests::github::{Comment, Pull};

use crate::prelude::*;

/// A watched pull request with a bot's comment, after `wakes` that counted.
async fn after_remarks(wakes: u32) -> (Rig, Pull, Comment) {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    let status = pull.comment(Author::bot("preview"), "Building");
    let mut request = pr_with(&pull, |spec| spec.ignore = [EventType::NoChecks].into());
    request.linger = Some(std::time::Duration::ZERO);
    rig.start(request).await;
    for _ in 0..wakes {
        pull.comment("bob", "again");
        assert_eq!(rig.news().await, ["remark"]);
    }
    (rig, pull, status)
}

#[tokio::test(start_paused = true)]
async fn a_bots_edits_neither_count_nor_reset_the_count() {
    let (rig, pull, status) = after_remarks(9).await;
    for built in 1..=12 {
        status.edit(&format!("{built} built"));
        assert!(matches!(&rig.events().await[..], [EventKind::Remark(remark)] if remark.bot && remark.edited));
    }
    pull.comment("bob", "again");
    status.edit("All built");
    assert_eq!(rig.news().await, ["remark", "remark", "gave_up"]);
}

#[tokio::test(start_paused = true)]
async fn a_persons_edit_counts() {
    let (rig, pull, _) = after_remarks(8).await;
    let comment = pull.comment("bob", "one");
    assert!(matches!(&rig.events().await[..], [EventKind::Remark(remark)] if !remark.bot));
    comment.edit("two");
    assert_eq!(rig.news().await, ["remark", "gave_up"]);
}

#[tokio::test(start_paused = true)]
async fn a_bots_new_comment_counts_though_it_is_edited_before_it_is_told() {
    let (rig, pull, _) = after_remarks(9).await;
    rig.set(Turn::Running).await;
    let comment = pull.comment(Author::bot("reviewer"), "Thinking");
    rig.quiet().await;
    comment.edit("Change it");
    rig.quiet().await;
    rig.set(Turn::Idle).await;
    assert_eq!(rig.news().await, ["remark", "gave_up"]);
}

#[tokio::test(start_paused = true)]
async fn a_bots_edit_that_the_host_turns_away_takes_nothing_off_the_count() {
    let (rig, pull, status) = after_remarks(9).await;
    rig.host.will_answer([Some(Answer::Busy)]);
    status.edit("Built");
    assert_eq!(types(&rig.events_in(10 * MINUTE).await), ["remark"]);
    let offers = rig.host.offered();
    assert_ne!(offers[9].id, offers[10].id, "the wake was thawed");
    pull.comment("bob", "again");
    assert_eq!(rig.news().await, ["remark", "gave_up"]);
}
