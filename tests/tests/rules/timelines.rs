//! A ticket's timeline that lags retells nothing, and hides nothing that comes after.

use futures::executor::block_on;
use serde_json::Value;
use wakeful_storage::{Commit, Store};
use wakeful_tests::github::Ticket;

use crate::{
    prelude::*,
    tickets::{told, waited},
};

async fn watched_issue() -> (Rig, Ticket) {
    let rig = Rig::new().await;
    let issue = rig.repo.open_issue("alice", "A bug");
    rig.start(waited(&issue)).await;
    (rig, issue)
}

fn close_and_reopen(ticket: &Ticket) {
    ticket.close("bob");
    ticket.reopen("carol");
}

/// Only the timeline can tell of this, so it shows that the timeline is followed.
async fn assert_tells_a_close_and_a_reopening(rig: &Rig, issue: &Ticket) {
    close_and_reopen(issue);
    assert_eq!(told(rig, issue).await, ["closed, bob, completed", "reopened, carol"]);
}

/// Has the timeline show each count of events in turn, and then all.
async fn assert_quiet_while_showing(rig: &Rig, ticket: &Ticket, counts: impl IntoIterator<Item = usize>) {
    for events in counts {
        ticket.lag_timeline(events);
        assert_eq!(rig.events().await, [], "showing {events}");
    }
    ticket.catch_up_timeline();
    assert_eq!(rig.events_in(HOUR).await, []);
}

#[tokio::test(start_paused = true)]
async fn acts_that_vanish_and_return_are_not_told_again() {
    let (mut rig, issue) = watched_issue().await;
    assert_tells_a_close_and_a_reopening(&rig, &issue).await;
    assert_tells_a_close_and_a_reopening(&rig, &issue).await;
    issue.lag_timeline(3);
    rig.quiet().await;
    rig.restart().await;
    assert_quiet_while_showing(&rig, &issue, [4, 1, 0, 2, 3]).await;
    assert_tells_a_close_and_a_reopening(&rig, &issue).await;
}

#[tokio::test(start_paused = true)]
async fn acts_in_the_second_of_the_start_are_told_only_if_they_followed_it() {
    let rig = Rig::new().await;
    let issue = rig.repo.open_issue("alice", "A bug");
    close_and_reopen(&issue);
    rig.start(waited(&issue)).await;
    issue.edit_title("bob", "A crash");
    assert_eq!(told(&rig, &issue).await, ["title_changed, bob, A crash"]);
    assert_quiet_while_showing(&rig, &issue, [2, 1]).await;
}

#[tokio::test(start_paused = true)]
async fn acts_from_before_the_watch_that_show_late_are_not_news() {
    let rig = Rig::new().await;
    let issue = rig.repo.open_issue("alice", "A bug");
    issue.lag_timeline(0);
    close_and_reopen(&issue);
    issue.edit_title("bob", "A crash");
    issue.edit_title("bob", "A hang");
    pass(SECOND).await;
    rig.start(waited(&issue)).await;
    assert_quiet_while_showing(&rig, &issue, 1..=3).await;
    assert_tells_a_close_and_a_reopening(&rig, &issue).await;
}

#[tokio::test(start_paused = true)]
async fn changes_that_were_found_by_comparing_are_not_told_again_when_their_acts_arrive() {
    for counts in [0..0, 1..5] {
        let (rig, issue) = watched_issue().await;
        issue.lag_timeline(0);
        issue.close("bob");
        assert_eq!(told(&rig, &issue).await, ["closed, completed"]);
        issue.reopen("carol");
        assert_eq!(told(&rig, &issue).await, ["reopened"]);
        issue.edit_title("bob", "A crash");
        assert_eq!(told(&rig, &issue).await, ["title_changed, A crash"]);
        issue.edit_title("bob", "A stall");
        issue.edit_title("bob", "A hang");
        assert_eq!(told(&rig, &issue).await, ["title_changed, A hang"]);
        assert_quiet_while_showing(&rig, &issue, counts).await;
        assert_tells_a_close_and_a_reopening(&rig, &issue).await;
    }
}

#[tokio::test(start_paused = true)]
async fn late_acts_that_comparing_could_not_find_are_still_told() {
    let (rig, issue) = watched_issue().await;
    issue.lag_timeline(0);
    close_and_reopen(&issue);
    issue.edit_title("bob", "A crash");
    assert_eq!(told(&rig, &issue).await, ["title_changed, A crash"]);
    issue.catch_up_timeline();
    assert_eq!(told(&rig, &issue).await, ["closed, bob, completed", "reopened, carol"]);
}

#[tokio::test(start_paused = true)]
async fn a_late_readying_is_not_told_again_of_a_pull_request_that_is_a_draft_once_more() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    pull.make_draft("bob");
    rig.start(waited(&pull)).await;
    pull.lag_timeline(1);
    pull.make_ready("bob");
    assert_eq!(told(&rig, &pull).await, ["ready_for_review"]);
    pull.make_draft("bob");
    assert_quiet_while_showing(&rig, &pull, [1]).await;
}

#[tokio::test(start_paused = true)]
async fn a_merge_that_shows_in_part_is_told_once_and_not_as_a_close() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    rig.start(waited(&pull)).await;
    pull.lag_timeline(1);
    pull.close("bob");
    pull.merge("bob");
    assert_eq!(rig.news().await, ["merged"]);
    assert_quiet_while_showing(&rig, &pull, [2]).await;
}

/// Rewrites the stored watch as format 1 had it: with the id of its last act, and no time.
fn store_as_format_1(rig: &Rig) {
    let stored = block_on(rig.store.disk.load(&rig.thread)).unwrap();
    let (key, record) = stored
        .records
        .iter()
        .find(|(key, _)| key.starts_with("watch/"))
        .unwrap();
    let mut json: Value = serde_json::from_slice(&record[1..]).unwrap();
    let facts = &mut json["life"]["pending"]["watch"]["ticket"]["facts"];
    let timeline = facts.as_object_mut().unwrap().remove("timeline").unwrap();
    facts["last_act"] = timeline["ids"].as_array().unwrap().last().unwrap().clone();
    let put = vec![(key.clone(), format!("\x01{json}").into())];
    let commit = Commit {
        thread: stored.thread,
        expected: stored.revision,
        put,
        delete: vec![],
    };
    block_on(rig.store.disk.commit(commit)).unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_watch_of_format_1_tells_what_followed_its_last_act() {
    let (mut rig, issue) = watched_issue().await;
    assert_tells_a_close_and_a_reopening(&rig, &issue).await;
    rig.restart_after(HOUR, |rig| {
        store_as_format_1(rig);
        issue.edit_title("bob", "A crash");
    })
    .await;
    assert_eq!(told(&rig, &issue).await, ["title_changed, bob, A crash"]);
}

#[tokio::test(start_paused = true)]
async fn a_watch_of_format_1_whose_last_act_has_vanished_retells_nothing() {
    let (mut rig, issue) = watched_issue().await;
    assert_tells_a_close_and_a_reopening(&rig, &issue).await;
    assert_tells_a_close_and_a_reopening(&rig, &issue).await;
    issue.lag_timeline(2);
    rig.restart_after(SECOND, store_as_format_1).await;
    assert_quiet_while_showing(&rig, &issue, [2, 3]).await;
    assert_tells_a_close_and_a_reopening(&rig, &issue).await;
}
