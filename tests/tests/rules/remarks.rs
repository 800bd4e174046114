//! Which remarks are told, and how.

use wakeful_protocol::{Own, Quote, Remark};
use wakeful_tests::github::Association;

use crate::prelude::*;

async fn remarks(rig: &Rig) -> Vec<Remark> {
    let remark = |event| {
        if let EventKind::Remark(remark) = event {
            remark
        } else {
            panic!("not a remark: {event:?}")
        }
    };
    rig.events().await.into_iter().map(remark).collect()
}

async fn snippets(rig: &Rig) -> Vec<String> {
    remarks(rig)
        .await
        .into_iter()
        .map(|remark| remark.snippet.unwrap_or("-".into()))
        .collect()
}

#[tokio::test(start_paused = true)]
async fn a_remark_is_told_once_and_again_when_it_is_edited() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    let first = pull.comment("alice", "one <!-- hidden -->\n\n two");
    pull.comment("bob", "same second");
    assert_eq!(snippets(&rig).await, ["one two", "same second"]);
    first.edit("changed");
    assert!(matches!(&remarks(&rig).await[..], [remark] if remark.edited));
    first.delete();
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_remark_that_shows_late_with_an_early_time_is_told() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.comment("alice", "newer");
    assert_eq!(snippets(&rig).await, ["newer"]);
    pull.comment("bob", "older").backdate(HOUR);
    assert_eq!(snippets(&rig).await, ["older"]);
}

#[tokio::test(start_paused = true)]
async fn a_draft_counts_when_it_is_submitted_and_a_reply_is_one_remark() {
    let rig = Rig::new().await;
    let review = rig.watched_pull().await.start_review("alice");
    let inline = review.comment("src/a.rs", "why?");
    rig.quiet().await;
    review.submit(Verdict::Commented, "");
    assert!(matches!(&remarks(&rig).await[..], [remark] if remark.path.as_deref() == Some("src/a.rs")));
    inline.reply("bob", "because");
    assert_eq!(snippets(&rig).await, ["because"]);
}

#[tokio::test(start_paused = true)]
async fn an_empty_approval_and_its_dismissal_are_news() {
    let rig = Rig::new().await;
    let review = rig.watched_pull().await.review("alice", Verdict::Approved, "");
    assert_eq!(remarks(&rig).await[0].review, Some(wakeful_protocol::Verdict::Approved));
    review.dismiss();
    assert_eq!(
        remarks(&rig).await[0].review,
        Some(wakeful_protocol::Verdict::Dismissed)
    );
}

#[tokio::test(start_paused = true)]
async fn the_reread_finds_an_edit_that_no_fingerprint_shows() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    pull.head().check("test").pass();
    let inline = pull
        .review("alice", Verdict::Commented, "see below")
        .comment("src/a.rs", "why?");
    rig.start(pr(&pull)).await;
    inline.edit("why this?");
    assert_eq!(rig.events_in(29 * MINUTE).await, []);
    assert_eq!(snippets(&rig).await, ["why this?"]);
}

#[tokio::test(start_paused = true)]
async fn own_remarks_and_ignored_authors_never_count() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    let started = rig
        .start(pr_with(&pull, |spec| {
            spec.remarks.ignore_authors = ["@Coverage[bot]".into()].into()
        }))
        .await;
    assert_eq!(started.account.as_deref(), Some("agent"));
    pull.comment(Author::viewer(), "working on it");
    pull.comment(Author::bot("coverage"), "93%");
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn with_a_shared_login_only_marked_remarks_are_own() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    let started = rig
        .start(pr_with(&pull, |spec| spec.remarks.own = Some(Own::Marked)))
        .await;
    assert!(started.text.contains("<!-- wakeful -->"));
    pull.comment(Author::viewer(), "the agent <!-- wakeful -->");
    pull.comment(Author::viewer(), "the person");
    pull.comment("bob", "another <!-- wakeful -->");
    let mut told = snippets(&rig).await;
    told.sort();
    assert_eq!(told, ["another", "the person"]);
}

#[tokio::test(start_paused = true)]
async fn quoting_depends_on_the_author() {
    for (quote, expected) in [
        (Quote::Trusted, ["-", "-", "b", "m"]),
        (Quote::All, ["b", "d", "m", "s"]),
        (Quote::None, ["-"; 4]),
    ] {
        let rig = Rig::new().await;
        let pull = rig.repo.open_pull("A change");
        rig.start(pr_with(&pull, |spec| spec.remarks.quote = Some(quote))).await;
        pull.comment("member", "m");
        pull.comment(Author::bot("robot"), "b");
        pull.comment(Author::user("stranger", Association::None), "s");
        pull.comment(Author::deleted(), "d");
        let mut told = snippets(&rig).await;
        told.sort();
        assert_eq!(told, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn the_tenth_wake_of_only_remarks_is_the_last_and_a_push_resets_the_count() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    rig.start(pr_with(&pull, |spec| spec.ignore = [EventType::NoChecks].into()))
        .await;
    for round in 1..=27 {
        match round {
            10 => _ = pull.push(),
            17 => pull.head().check("test").pass(),
            _ => {}
        }
        pull.comment("bob", "again");
        let news = rig.news().await;
        assert_eq!(news.contains(&"gave_up"), round == 27, "round {round}: {news:?}");
    }
    assert_eq!(rig.watch().await.state, WatchState::Failed);
}

#[tokio::test(start_paused = true)]
async fn remarks_past_a_hundred_are_counted() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    for n in 0..130 {
        pull.comment("bob", &format!("remark {n}"));
    }
    let wake = rig.wake().await;
    assert_eq!(
        (wake.events.len(), &wake.events[100].kind),
        (101, &EventKind::MoreRemarks { count: 30 })
    );
    assert!(wake.text.contains("and 30 more"), "{}", wake.text);
}

#[tokio::test(start_paused = true)]
async fn a_long_history_is_a_baseline_and_not_incomplete() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    pull.head().check("test").pass();
    for _ in 0..1100 {
        pull.comment("bob", "old");
    }
    rig.start(pr(&pull)).await;
    pull.comment("bob", "new");
    assert_eq!(snippets(&rig).await, ["new"]);
    assert_eq!(rig.events_in(HOUR).await, []);
    assert_eq!(rig.watch().await.last_error, None);
}

#[tokio::test(start_paused = true)]
async fn an_edit_is_news_only_if_it_shows() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    pull.head().check("test");
    let comment = pull.comment(Author::bot("preview"), "[vc]: #one\nBuilding <!-- 1 -->");
    let review = pull.review("alice", Verdict::Commented, "See below");
    let inline = review.comment("src/a.rs", "`<!-- 1 -->`");
    rig.start(pr(&pull)).await;
    comment.edit("[vc]: #two\nBuilding <!-- 2 -->");
    review.edit("See below\n\n<!-- seen -->");
    inline.edit("`<!-- 1 -->` <!-- seen -->");
    assert_eq!(rig.events_in(35 * MINUTE).await, []);
    comment.edit("[vc]: #two\nReady <!-- 2 -->");
    assert_eq!(types(&rig.events_in(12 * MINUTE).await), ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn a_reviewer_who_may_push_is_quoted_with_their_inline_comments() {
    let outsider = Author::user("carol", Association::Contributor);
    for (reviewer, expected) in [
        (Author::private_member("carol"), ["-", "inline", "review"]),
        (outsider, ["-"; 3]),
    ] {
        let rig = Rig::new().await;
        let review = rig
            .watched_pull()
            .await
            .review(reviewer, Verdict::ChangesRequested, "review");
        review
            .comment("src/a.rs", "inline")
            .reply(Author::user("stranger", Association::None), "reply");
        let mut told = snippets(&rig).await;
        told.sort();
        assert_eq!(told, expected);
    }
}
