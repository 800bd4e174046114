//! Review bots that approve with a thumbs-up.

use wakeful_tests::github::{Emoji, Pull};

use crate::prelude::*;

fn reviewer() -> Author {
    Author::bot("reviewer")
}

/// A pull request whose head was first seen a second ago.
async fn watched() -> (Rig, Pull) {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.head().check("test");
    pass(SECOND).await;
    (rig, pull)
}

#[tokio::test(start_paused = true)]
async fn a_bots_thumbs_up_on_the_description_is_told_once() {
    let (mut rig, pull) = watched().await;
    pull.react(reviewer(), Emoji::ThumbsUp);
    let events = rig.events().await;
    let [EventKind::Reaction(reaction)] = &events[..] else {
        panic!("{events:?}")
    };
    assert_eq!((&*reaction.author, &*reaction.content), ("reviewer", "thumbs_up"));
    rig.restart().await;
    assert_eq!(rig.events_in(40 * MINUTE).await, []);
}

#[tokio::test(start_paused = true)]
async fn a_thumbs_up_counts_on_the_accounts_own_comment_and_on_nobody_elses() {
    let (rig, pull) = watched().await;
    let own = pull.comment(Author::viewer(), "@reviewer review");
    let other = pull.comment("bob", "@reviewer review");
    assert_eq!(rig.news().await, ["remark"]);
    other.react(reviewer(), Emoji::ThumbsUp);
    rig.quiet().await;
    own.react(reviewer(), Emoji::ThumbsUp);
    assert_eq!(rig.news().await, ["reaction"]);
}

#[tokio::test(start_paused = true)]
async fn a_persons_thumbs_up_and_a_bots_heart_are_no_verdict() {
    let (rig, pull) = watched().await;
    pull.react("bob", Emoji::ThumbsUp);
    pull.react(reviewer(), Emoji::Heart);
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_thumbs_up_from_before_the_head_was_seen_does_not_count() {
    let (rig, pull) = watched().await;
    pull.react(reviewer(), Emoji::ThumbsUp);
    pass(SECOND).await;
    pull.push();
    rig.quiet().await;
    pull.unreact(Emoji::ThumbsUp);
    pull.react(reviewer(), Emoji::ThumbsUp);
    assert_eq!(rig.news().await, ["reaction"]);
}

#[tokio::test(start_paused = true)]
async fn eyes_wake_nobody_and_show_as_a_review_under_way() {
    let (rig, pull) = watched().await;
    pull.react(reviewer(), Emoji::Eyes);
    rig.quiet().await;
    let now_line = async || {
        pull.comment("bob", "hello");
        let text = rig.wake().await.text;
        text.lines()
            .find(|line| line.starts_with("Now:"))
            .expect(&text)
            .to_owned()
    };
    assert!(now_line().await.contains("reviewer"));
    pull.unreact(Emoji::Eyes);
    assert!(!now_line().await.contains("reviewer"));
}
