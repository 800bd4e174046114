//! Changing a watch in place, a kind's defaults, and what a cancel says.

use std::time::Duration;

use serde_json::json;
use wakeful_actors::tools::ToolCall;
use wakeful_protocol::{Kind, Quote, WatchOptions};

use crate::prelude::*;

#[tokio::test(start_paused = true)]
async fn an_edit_keeps_the_watermark_and_the_unsent_news_and_survives_a_restart() {
    let mut rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    let id = rig.watch().await.id;
    rig.set(Turn::Running).await;
    pull.comment("bob", "found before the edit");
    rig.quiet().await;
    pull.comment("bob", "not yet found");
    let edited = rig
        .edit(|options| options.note = Some("then tag it".into()))
        .await
        .unwrap();
    assert_eq!((edited.id, edited.note.as_deref()), (id, Some("then tag it")));
    rig.restart().await;
    rig.quiet().await;
    rig.set(Turn::Idle).await;
    let wake = rig.wake().await;
    assert_eq!(wake.events.len(), 2);
    assert!(wake.text.contains("then tag it"), "{}", wake.text);
    rig.edit(|options| options.note = Some(String::new())).await.unwrap();
    assert_eq!(rig.watch().await.note, None);
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_new_interval_applies_without_waiting_out_the_old() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    let mut request = pr(&pull);
    request.every = Some(HOUR);
    rig.start(request).await;
    pull.comment("bob", "hello");
    rig.quiet().await;
    rig.edit(|options| options.every = Some(MINUTE)).await.unwrap();
    assert_eq!(rig.news().await, ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn a_new_deadline_counts_from_the_edit_and_replaces_the_old() {
    let rig = Rig::new().await;
    rig.start(ci(&rig.repo.push("main").sha())).await;
    assert_eq!(rig.events_in(10 * MINUTE).await, []);
    rig.edit(|options| options.deadline = Deadline::After(HOUR))
        .await
        .unwrap();
    assert_eq!(rig.events_in(30 * MINUTE).await, []);
    rig.edit(|options| options.deadline = Deadline::After(5 * MINUTE))
        .await
        .unwrap();
    assert_eq!(rig.events_in(5 * MINUTE - SECOND).await, []);
    assert_eq!(rig.news().await, ["expired"]);
}

#[tokio::test(start_paused = true)]
async fn authors_and_events_can_be_ignored_and_heard_again() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    rig.edit(|options| {
        options.remarks.ignore_authors = ["bob".into()].into();
        options.on = [EventType::HeadChanged].into();
    })
    .await
    .unwrap();
    pull.comment("bob", "ignored");
    pull.push();
    assert_eq!(rig.news().await, ["head_changed"]);
    rig.edit(|options| {
        options.unignore_authors = ["bob".into()].into();
        options.ignore = [EventType::HeadChanged].into();
    })
    .await
    .unwrap();
    pull.comment("bob", "heard");
    pull.push();
    assert_eq!(rig.news().await, ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn ignoring_the_one_failed_check_turns_the_gate_green_with_no_change_on_the_forge() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.head().check("test").pass();
    pull.head().check("preview").fail();
    assert_eq!(rig.news().await, ["checks_failed"]);
    rig.edit(|options| options.ignore_checks = ["preview".into()].into())
        .await
        .unwrap();
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_shorter_wait_sends_what_already_lingers() {
    let rig = Rig::new().await;
    rig.watched_pull().await.comment(Author::bot("preview"), "Deployed");
    rig.quiet().await;
    rig.edit(|options| options.linger = Some(Duration::ZERO)).await.unwrap();
    assert_eq!(rig.news().await, ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_is_refused_changes_nothing() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    let before = rig.watch().await;
    let faults: [fn(&mut WatchOptions); 3] = [
        |options| options.every = Some(SECOND),
        |options| options.deadline = Deadline::After(365 * DAY),
        |options| options.fail_fast = Some(true),
    ];
    for fault in faults {
        let refusal = rig.edit(|options| {
            options.note = Some("new".into());
            fault(options);
        });
        assert_eq!(refusal.await.unwrap_err().code, ErrorCode::Invalid);
    }
    let mut options = WatchOptions::default();
    options.note = Some("new".into());
    let other = "other".parse().unwrap();
    let refusal = rig.runtime.edit(&before.id, Some(&other), options).await.unwrap_err();
    assert_eq!(refusal.code, ErrorCode::NotFound);
    assert_eq!(rig.watch().await, before);

    pull.merge("alice");
    assert_eq!(rig.news().await, ["merged"]);
    rig.edit(|options| options.note = Some("new".into())).await.unwrap_err();
}

#[tokio::test(start_paused = true)]
async fn an_agent_edits_its_watch_with_a_tool() {
    let rig = Rig::new().await;
    rig.watched_pull().await;
    let call = ToolCall::new(
        "edit_watch",
        json!({ "watchId": rig.watch().await.id, "note": "then tag it" }),
    );
    rig.runtime.call_tool(&rig.thread, call).await.unwrap();
    assert_eq!(rig.watch().await.note.as_deref(), Some("then tag it"));
}

#[tokio::test(start_paused = true)]
async fn a_kinds_defaults_go_to_its_starts_that_name_none() {
    let rig = Rig::with(|builder| {
        let mut options = WatchOptions::default();
        options.every = Some(30 * SECOND);
        options.remarks.quote = Some(Quote::None);
        builder.defaults(Kind::PullRequest, options)
    })
    .await;
    let plain = rig.watched_pull().await;
    assert_eq!(rig.watch().await.interval, Some(30 * SECOND));
    plain.comment("bob", "hello");
    assert!(!rig.wake().await.text.contains("hello"));

    let named = rig.repo.open_pull("Another change");
    let mut request = pr_with(&named, |spec| spec.remarks.quote = Some(Quote::Trusted));
    request.every = Some(MINUTE);
    assert_eq!(rig.start(request).await.watch.interval, Some(MINUTE));
    named.comment("bob", "hello");
    assert!(rig.wake().await.text.contains("hello"));
    assert_eq!(rig.start(pr(&named)).await.ignored_options, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_cancel_says_what_unsent_news_it_discarded() {
    for (author, discarded) in [(Author::bot("preview"), &["remark"][..]), ("bob".into(), &[])] {
        let rig = Rig::new().await;
        rig.watched_pull().await.comment(author, "hello");
        rig.events().await;
        let cancelled = rig.runtime.cancel(&rig.watch().await.id, None).await.unwrap();
        assert_eq!(types(&cancelled.discarded), discarded);
        assert_eq!(rig.events_in(HOUR).await, []);
    }
}

#[tokio::test(start_paused = true)]
async fn quoting_less_takes_the_words_out_of_unsent_news() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    rig.set(Turn::Running).await;
    pull.comment("bob", "some words");
    pull.head().check("test").fail_in("cargo test", "error: some words");
    rig.quiet().await;
    rig.edit(|options| options.remarks.quote = Some(Quote::None))
        .await
        .unwrap();
    rig.set(Turn::Idle).await;
    let wake = rig.wake().await;
    assert_eq!(wake.events.len(), 2);
    assert!(!format!("{wake:?}").contains("some words"), "{}", wake.text);
}

#[tokio::test(start_paused = true)]
async fn an_agents_listing_shows_news_that_lingers() {
    let rig = Rig::new().await;
    rig.watched_pull().await.comment(Author::bot("preview"), "Deployed");
    rig.quiet().await;
    let listed = rig
        .runtime
        .call_tool(&rig.thread, ToolCall::new("list_watches", json!({})));
    assert!(listed.await.unwrap().text.contains("it has news that is held"));
}
