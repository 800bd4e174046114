//! Minor news, which waits for the thread's next wake or for ten intervals.

use std::time::Duration;

use wakeful_protocol::{Spec, TicketSpec, WatchRequest};
use wakeful_tests::github::{Comment, Pull};

use crate::prelude::*;

fn bot() -> Author {
    Author::bot("preview")
}

/// A watched pull request that is green, so that time alone brings no news, with a bot's comment from before.
async fn watched_with(change: impl FnOnce(&mut WatchRequest)) -> (Rig, Pull, Comment) {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    pull.head().check("build").pass();
    let sticky = pull.comment(bot(), "Building");
    let mut request = pr(&pull);
    change(&mut request);
    rig.start(request).await;
    pass(SECOND).await;
    (rig, pull, sticky)
}

async fn watched() -> (Rig, Pull, Comment) {
    watched_with(|_| {}).await
}

/// Asserts that what has just happened is told after `wait` and the look that finds it, and no sooner.
async fn after(rig: &Rig, wait: Duration) -> Vec<EventKind> {
    assert_eq!(rig.events_in(wait).await, [], "it went before {wait:?}");
    let events = rig.events().await;
    assert_ne!(events, [], "it did not go after {wait:?}");
    events
}

#[tokio::test(start_paused = true)]
async fn a_bots_comment_goes_alone_after_ten_intervals() {
    for every in [MINUTE, 30 * SECOND] {
        let (rig, pull, _) = watched_with(|request| request.every = Some(every)).await;
        pull.comment(bot(), "Deployed");
        assert_eq!(types(&after(&rig, 10 * every).await), ["remark"]);
        assert_eq!(rig.events_in(HOUR).await, []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_bots_review_and_its_remark_on_a_line_go_at_once() {
    let (rig, pull, _) = watched().await;
    pull.review(bot(), Verdict::Commented, "Two findings");
    assert_eq!(rig.news().await, ["remark"]);
    let inline = pull
        .review(bot(), Verdict::Commented, "")
        .comment_on_line("src/a.rs", 1, "Unused");
    assert_eq!(rig.news().await, ["remark"]);
    inline.edit("Unused, and addressed");
    pull.comment(Author::viewer(), "which moves the fingerprint");
    rig.quiet().await;
    assert_eq!(types(&rig.events_in(HOUR).await), ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn lingering_news_is_listed_as_held_and_costs_no_write() {
    let (rig, pull, _) = watched().await;
    pull.comment(bot(), "Deployed");
    rig.quiet().await;
    let delivery = rig.watch().await.delivery;
    assert!(
        matches!(delivery, Some(Delivery::Held { why: Hold::Lingering })),
        "{delivery:?}"
    );
    let commits = wakeful_storage::Store::stats(&rig.store).commits;
    assert_eq!(rig.events_in(7 * MINUTE).await, []);
    assert_eq!(wakeful_storage::Store::stats(&rig.store).commits, commits);
}

#[tokio::test(start_paused = true)]
async fn it_joins_the_next_wake_of_its_own_thread_from_any_watch() {
    let (rig, pull, _) = watched().await;
    pull.comment(bot(), "Deployed");
    rig.runtime
        .start(&"other".parse().unwrap(), timer("90s"))
        .await
        .unwrap();
    assert_eq!(rig.news().await, ["timer"]);
    rig.start(timer("1s")).await;
    assert_eq!(rig.wake().await.events.len(), 2);
    assert_eq!(rig.events_in(HOUR).await, []);
}

#[tokio::test(start_paused = true)]
async fn edits_of_one_comment_merge_into_the_last_and_do_not_put_it_off() {
    let (rig, _, sticky) = watched().await;
    for built in 1..=4 {
        sticky.edit(&format!("{built} built"));
        rig.quiet().await;
    }
    let events = rig.events_in(4 * MINUTE).await;
    assert!(
        matches!(&events[..], [EventKind::Remark(remark)] if remark.snippet.as_deref() == Some("4 built")),
        "{events:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn each_wake_of_only_edits_doubles_the_wait_up_to_four_hours_and_other_news_resets_it() {
    let (mut rig, pull, sticky) = watched().await;
    for (round, minutes) in [10, 20, 40, 80, 160, 240, 240].into_iter().enumerate() {
        sticky.edit(&format!("Round {round}"));
        after(&rig, minutes * MINUTE).await;
        if round == 2 {
            rig.restart().await;
        }
    }
    pull.comment("bob", "hello");
    assert_eq!(rig.news().await, ["remark"]);
    sticky.edit("Once more");
    after(&rig, 10 * MINUTE).await;
}

#[tokio::test(start_paused = true)]
async fn a_restart_neither_loses_it_nor_sends_it_early_nor_starts_its_wait_again() {
    let (mut rig, pull, _) = watched().await;
    pull.comment(bot(), "Deployed");
    assert_eq!(rig.events_in(5 * MINUTE).await, []);
    rig.restart().await;
    assert_eq!(types(&after(&rig, 5 * MINUTE).await), ["remark"]);

    pull.comment(bot(), "Deployed again");
    rig.quiet().await;
    rig.restart_after(HOUR, |_| {}).await;
    assert_eq!(rig.news().await, ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn a_watchs_end_sends_it_even_if_the_end_is_silent() {
    for (ignore, news) in [
        (None, &["remark", "merged"][..]),
        (Some(EventType::Merged), &["remark"]),
    ] {
        let rig = Rig::new().await;
        let pull = rig.repo.open_pull("A change");
        rig.start(pr_with(&pull, |spec| spec.ignore.extend(ignore))).await;
        pull.comment(bot(), "Deployed");
        rig.quiet().await;
        pull.merge("alice");
        assert_eq!(rig.news().await, news);
    }
    let (rig, pull, _) = watched_with(|request| request.deadline = Deadline::After(3 * MINUTE)).await;
    pull.comment(bot(), "Deployed");
    rig.quiet().await;
    assert_eq!(rig.news().await, ["remark", "expired"]);
}

#[tokio::test(start_paused = true)]
async fn stop_discards_it() {
    let (rig, pull, _) = watched().await;
    pull.comment(bot(), "Deployed");
    rig.quiet().await;
    rig.act(ThreadAction::Stop).await;
    assert_eq!(rig.events_in(HOUR).await, []);
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_is_dropped_leaves_a_bots_comment_lingering() {
    let (rig, pull, _) = watched().await;
    rig.set(Turn::Running).await;
    pull.head().check("test").fail();
    pull.comment(bot(), "Deployed");
    rig.quiet().await;
    pull.push();
    rig.set(Turn::Idle).await;
    assert_eq!(types(&after(&rig, 8 * MINUTE).await), ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn later_failures_wait_until_nothing_is_running() {
    let (rig, pull, _) = watched().await;
    let run = pull.head().workflow("CI");
    let [first, second, third, last] = ["a", "b", "c", "d"].map(|name| run.job(name));
    first.fail();
    assert_eq!(rig.news().await, ["checks_failed"]);
    for job in [second, third] {
        job.fail();
        rig.quiet().await;
    }
    last.pass();
    let events = rig.events().await;
    assert!(
        matches!(&events[..], [EventKind::ChecksFailed { checks, .. }] if checks.len() == 2),
        "{events:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_later_failure_waits_ten_intervals_at_most_and_the_first_on_a_new_head_not_at_all() {
    let (rig, pull, _) = watched().await;
    for _ in 0..2 {
        let run = pull.push().workflow("CI");
        let [first, second, _slow] = ["a", "b", "c"].map(|name| run.job(name));
        first.fail();
        assert_eq!(rig.news().await, ["checks_failed"]);
        second.fail();
        assert_eq!(types(&after(&rig, 10 * MINUTE).await), ["checks_failed"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_push_drops_a_failure_that_lingers() {
    let (rig, pull, _) = watched().await;
    let run = pull.head().workflow("CI");
    let [first, second, _slow] = ["a", "b", "c"].map(|name| run.job(name));
    first.fail();
    assert_eq!(rig.news().await, ["checks_failed"]);
    second.fail();
    rig.quiet().await;
    pull.push().check("a");
    assert_eq!(rig.events_in(30 * MINUTE).await, []);
}

#[tokio::test(start_paused = true)]
async fn from_its_sixth_failure_a_check_lingers_like_an_edit() {
    let (rig, pull, _) = watched().await;
    let flaky = pull.head().check("flaky");
    for _ in 1..=5 {
        flaky.fail();
        assert_eq!(rig.news().await, ["checks_failed"]);
        flaky.rerun();
    }
    for minutes in [10, 20] {
        flaky.fail();
        assert_eq!(types(&after(&rig, minutes * MINUTE).await), ["checks_failed"]);
        flaky.rerun();
    }
}

#[tokio::test(start_paused = true)]
async fn the_wait_can_be_set_and_zero_sends_everything_at_once() {
    let (rig, pull, _) = watched_with(|request| request.linger = Some(3 * MINUTE)).await;
    pull.comment(bot(), "Deployed");
    after(&rig, 3 * MINUTE).await;

    let (rig, pull, sticky) = watched_with(|request| request.linger = Some(Duration::ZERO)).await;
    let run = pull.head().workflow("CI");
    let [first, second, _slow] = ["a", "b", "c"].map(|name| run.job(name));
    for job in [first, second] {
        job.fail();
        assert_eq!(rig.news().await, ["checks_failed"]);
        sticky.edit(&format!("Job {} failed", job.database_id()));
        assert_eq!(rig.news().await, ["remark"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_bots_comment_on_a_ticket_lingers_too() {
    let rig = Rig::new().await;
    let issue = rig.repo.open_issue("alice", "A question");
    rig.start(WatchRequest::new(Spec::Ticket(TicketSpec::new(
        issue.url().parse().unwrap(),
    ))))
    .await;
    issue.comment(bot(), "This issue is stale");
    assert_eq!(types(&after(&rig, 10 * MINUTE).await), ["remark"]);
}
