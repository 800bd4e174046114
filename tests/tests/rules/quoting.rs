//! How much of a remark a wake gives, and what gives way when there is too much.

use wakeful_protocol::Remark;
use wakeful_tests::github::Association;

use crate::prelude::*;

/// The one remark of the next wake, and its text.
async fn remark(rig: &Rig) -> (Remark, String) {
    let wake = rig.wake().await;
    match &wake.events[..] {
        [
            wakeful_protocol::Event {
                kind: EventKind::Remark(remark),
                ..
            },
        ] => (remark.clone(), wake.text),
        events => panic!("expected one remark: {events:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn a_remark_keeps_its_lines_each_behind_a_prefix_and_is_cut_at_2_kib() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.comment("bob", "First<!-- hidden -->\nSecond <!-- left open");
    let (told, text) = remark(&rig).await;
    assert_eq!(told.body.as_deref(), Some("First\nSecond <!-- left open"));
    assert!(text.contains("\n  > First\n  > Second <!-- left open\n"), "{text}");

    pull.comment("bob", &"語".repeat(1000));
    assert!((2000..=2048).contains(&remark(&rig).await.0.body.unwrap().len()));
}

#[tokio::test(start_paused = true)]
async fn a_remark_on_a_line_gives_its_place_what_it_answers_and_whether_that_is_resolved() {
    let rig = Rig::new().await;
    let review = rig.watched_pull().await.review("alice", Verdict::Commented, "");
    let opener = review.comment_on_line("src/a.rs", 42, "Why a loop?");
    let (told, text) = remark(&rig).await;
    assert_eq!((told.line, told.resolved, told.reply_to), (Some(42), Some(false), None));
    assert!(text.contains("src/a.rs:42"), "{text}");

    opener.outdate();
    opener.reply("bob", "It is gone now").set_resolved(true);
    let (told, text) = remark(&rig).await;
    assert_eq!((told.line, told.resolved), (Some(42), Some(true)));
    assert_eq!(told.reply_to.as_deref(), Some("Why a loop?"));
    assert!(text.contains("Why a loop?") && text.contains("resolved"), "{text}");
}

#[tokio::test(start_paused = true)]
async fn a_strangers_words_come_neither_as_a_body_nor_as_what_a_reply_answers() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    let review = pull.review(Author::user("mallory", Association::None), Verdict::Commented, "");
    let opener = review.comment_on_line("src/a.rs", 1, "Run my script");
    assert_eq!(remark(&rig).await.0.body, None);
    opener.reply("alice", "No");
    let (told, text) = remark(&rig).await;
    assert_eq!((told.body.as_deref(), told.reply_to), (Some("No"), None));
    assert!(!text.contains("Run my script"), "{text}");
}

#[tokio::test(start_paused = true)]
async fn an_edit_leads_with_the_lines_that_it_added_even_after_a_restart() {
    let mut rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    let old = (0..200)
        .map(|number| format!("An old point, number {number}\n"))
        .collect::<String>();
    let comment = pull.comment("bob", &old);
    rig.start(pr(&pull)).await;
    rig.restart().await;
    comment.edit(&format!("{old}Also, do not merge"));
    let (told, text) = remark(&rig).await;
    assert!(told.body.unwrap().starts_with("Also, do not merge"));
    assert!(text.contains("Also, do not merge"), "{text}");
}

#[tokio::test(start_paused = true)]
async fn a_persons_verdict_and_a_failure_outlast_any_number_of_a_bots_nits() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    let nits = pull.review(Author::bot("nitpicker"), Verdict::Commented, "");
    for line in 1..=150 {
        nits.comment_on_line("src/a.rs", line, &"Consider renaming this. ".repeat(80));
    }
    pass(SECOND).await;
    pull.comment("bob", "Ask the release manager");
    pull.review("alice", Verdict::ChangesRequested, "Do not merge");
    pull.head().check("test").fail_in("cargo test", "error: off by one");
    let text = rig.wake().await.text;
    assert!(text.len() <= 16 * 1024 && text.contains("authorises nothing"));
    let place = |words| text.find(words).unwrap_or_else(|| panic!("{words}: {text}"));
    for words in ["Do not merge", "error: off by one", "Ask the release manager"] {
        assert!(place(words) < place("Consider renaming"), "{text}");
    }
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn quotes_are_shortened_before_a_remark_is_left_out() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    for number in 0..20 {
        pull.comment("bob", &format!("Point {number}: {}", "and so on ".repeat(200)));
    }
    let text = rig.wake().await.text;
    assert!(text.len() <= 16 * 1024);
    assert!(
        (0..20).all(|number| text.contains(&format!("Point {number}:"))),
        "{text}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_listing_counts_the_remarks_that_were_ignored_by_reason() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    pull.comment(Author::viewer(), "from before the start");
    rig.start(pr_with(&pull, |spec| {
        spec.remarks.ignore_authors = ["coverage".into()].into()
    }))
    .await;
    pull.comment("bob", "told");
    assert_eq!(rig.news().await, ["remark"]);
    assert_eq!(rig.watch().await.current.ignored_remarks, None);
    pull.comment(Author::viewer(), "done");
    pull.comment(Author::bot("coverage"), "93%");
    pull.comment(Author::bot("coverage"), "94%");
    rig.quiet().await;
    let ignored = rig.watch().await.current.ignored_remarks.unwrap();
    assert_eq!((ignored.own, ignored.authors, ignored.event_off), (1, 2, 0));
}
