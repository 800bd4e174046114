//! How wakes wait for a turn, and reach a host.

use wakeful_actors::Notice;
use wakeful_protocol::Mode;

use crate::prelude::*;

fn held(why: Hold) -> Option<Delivery> {
    Some(Delivery::Held { why })
}

#[tokio::test(start_paused = true)]
async fn news_gathers_behind_a_running_turn_into_one_wake() {
    let rig = Rig::new().await;
    let (one, two) = (rig.watched_pull().await, rig.watched_pull().await);
    rig.set(Turn::Running).await;
    one.comment("bob", "first");
    rig.quiet().await;
    two.head().check("test").fail();
    rig.quiet().await;
    assert_eq!(rig.watch().await.delivery, held(Hold::TurnRunning));
    rig.set(Turn::Idle).await;
    assert_eq!(rig.wake().await.events.len(), 2);
    assert!(matches!(rig.watch().await.delivery, Some(Delivery::Accepted { .. })));
}

#[tokio::test(start_paused = true)]
async fn steering_reaches_a_running_turn_but_not_a_blocked_one() {
    let rig = Rig::new().await;
    let mut update = ThreadUpdate::from(Turn::Blocked);
    update.mode = Some(Mode::Steer);
    rig.set(update).await;
    rig.start(timer("1s")).await;
    assert_eq!(rig.events_in(DAY).await, []);
    rig.set(Turn::Running).await;
    assert_eq!(rig.news().await, ["timer"]);
}

#[tokio::test(start_paused = true)]
async fn a_running_turn_lapses_after_an_hour_with_no_word() {
    let rig = Rig::new().await;
    rig.start(timer("1s")).await;
    for _ in 0..2 {
        rig.set(Turn::Running).await;
        assert_eq!(rig.events_in(59 * MINUTE).await, []);
    }
    assert_eq!(types(&rig.events_in(3 * MINUTE).await), ["timer"]);
}

#[tokio::test(start_paused = true)]
async fn a_host_that_can_be_asked_is_asked_first_and_again() {
    let rig = Rig::new().await;
    rig.host.will_report(Turn::Blocked);
    rig.start(timer("1s")).await;
    rig.quiet().await;
    let commits = rig.store.commits();
    rig.quiet().await;
    assert_eq!(rig.store.commits(), commits);
    rig.host.will_report(Turn::Idle);
    assert_eq!(types(&rig.events_in(16 * SECOND).await), ["timer"]);
}

#[tokio::test(start_paused = true)]
async fn accepting_can_start_the_turn_so_that_no_second_wake_slips_in() {
    let rig = Rig::new().await;
    rig.host.will_answer([Some(Answer::TurnStarted)]);
    rig.start(timer("1s")).await;
    rig.start(timer("2s")).await;
    assert_eq!(rig.news().await, ["timer"]);
    rig.set(Turn::Idle).await;
    assert_eq!(rig.news().await, ["timer"]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_offer_is_repeated_unchanged_and_later_news_forms_the_next_wake() {
    let mut rig = Rig::new().await;
    rig.host
        .will_answer([Some(Answer::Retry("down".into())), None, Some(Answer::Busy), None]);
    rig.start(timer("1s")).await;
    rig.start(timer("5s")).await;
    assert_eq!(rig.events_in(70 * SECOND).await, []);
    rig.restart().await;
    assert_eq!(rig.wakes_in(MINUTE).await.len(), 2);
    let offers = rig.host.offered();
    assert_eq!(offers[..5], [&offers[0]; 5].map(Clone::clone));
    assert_ne!(offers[5].id, offers[0].id);
}

#[tokio::test(start_paused = true)]
async fn busy_at_the_first_offer_retires_the_id_and_thaws_the_events() {
    let rig = Rig::new().await;
    rig.host.will_answer([Some(Answer::Busy)]);
    rig.start(timer("1s")).await;
    rig.start(timer("5s")).await;
    let wake = rig.wake().await;
    assert_eq!(wake.events.len(), 2);
    assert_ne!(wake.id, rig.host.offered()[0].id);
}

#[tokio::test(start_paused = true)]
async fn held_news_gets_a_fresh_read_and_what_that_outdates_is_dropped() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    rig.set(Turn::Running).await;
    let (lint, test) = (pull.head().check("lint"), pull.head().check("test"));
    lint.fail();
    test.fail();
    pull.set_mergeable(Mergeable::Conflicting);
    rig.quiet().await;
    lint.rerun();
    pull.set_mergeable(Mergeable::Mergeable);
    rig.set(Turn::Idle).await;
    assert!(matches!(&rig.events().await[..], [EventKind::ChecksFailed { checks, .. }] if checks.len() == 1));
}

#[tokio::test(start_paused = true)]
async fn a_held_green_is_dropped_by_a_push_and_a_dropped_event_counts_as_never_told() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    rig.set(Turn::Running).await;
    pull.head().check("test").pass();
    rig.quiet().await;
    let run = pull.push().workflow("CI");
    run.await_approval();
    rig.quiet().await;
    run.job("test");
    rig.set(Turn::Idle).await;
    rig.quiet().await;
    pull.head().workflow("Docs").await_approval();
    assert_eq!(rig.news().await, ["approval_needed"]);
}

#[tokio::test(start_paused = true)]
async fn held_news_goes_out_as_it_is_if_the_fresh_read_fails() {
    let rig = Rig::new().await;
    rig.watched_pull().await.head().check("test").fail();
    rig.set(Turn::Running).await;
    rig.quiet().await;
    rig.github.fail(Fault::Hang);
    rig.set(Turn::Idle).await;
    assert_eq!(types(&rig.events_in(11 * SECOND).await), ["checks_failed"]);
}

#[tokio::test(start_paused = true)]
async fn a_thread_that_is_gone_or_accepts_nothing_for_a_week_is_undeliverable() {
    for (answer, time) in [(Answer::Gone, MINUTE), (Answer::Retry("down".into()), 7 * DAY + HOUR)] {
        let rig = Rig::new().await;
        rig.host.will_answer(std::iter::repeat_n(Some(answer), 10_000));
        rig.start(timer("1s")).await;
        rig.start(timer("1h")).await;
        pass(time).await;
        assert!(
            rig.view()
                .await
                .watches
                .iter()
                .all(|watch| watch.state == WatchState::Undeliverable)
        );
        let offers = rig.host.offered().len();
        pass(HOUR).await;
        assert_eq!(rig.host.offered().len(), offers);
    }
}

#[tokio::test(start_paused = true)]
async fn a_newer_subscription_replaces_the_older_and_accepting_is_idempotent() {
    let rig = Rig::new().await;
    rig.start(timer("1s")).await;
    let mut older = rig.runtime.subscribe(&rig.thread, None).await.unwrap();
    let offer = older.next().await.unwrap();
    let mut newer = rig.runtime.subscribe(&rig.thread, None).await.unwrap();
    assert_eq!(older.next().await.unwrap_err().code, ErrorCode::Replaced);
    assert_eq!(newer.next().await.unwrap(), offer);
    let Notice::Wake(wake) = offer else { panic!("{offer:?}") };
    for _ in 0..2 {
        rig.runtime.acknowledge(&wake.id, Answer::Accepted).await.unwrap();
    }
    assert_eq!(newer.next().await.unwrap(), Notice::Drained);
    assert_eq!(rig.host.offered(), []);
}

#[tokio::test(start_paused = true)]
async fn a_private_thread_stops_when_its_subscriber_has_gone() {
    let rig = Rig::new().await;
    let mut update = ThreadUpdate::default();
    update.private = Some(true);
    rig.set(update).await;
    rig.start(timer("1h")).await;
    let subscription = rig.runtime.subscribe(&rig.thread, None).await.unwrap();
    pass(10 * MINUTE).await;
    assert!(rig.view().await.waiting);
    drop(subscription);
    pass(5 * SECOND).await;
    assert!(!rig.view().await.waiting);
}

#[tokio::test(start_paused = true)]
async fn starting_over_keeps_the_last_wake_of_the_watch_that_ended() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    rig.set(Turn::Running).await;
    pull.close("alice");
    rig.quiet().await;
    pull.reopen("alice");
    assert!(!rig.start(pr(&pull)).await.existing);
    rig.set(Turn::Idle).await;
    assert_eq!(rig.news().await, ["closed"]);
}

#[tokio::test(start_paused = true)]
async fn a_held_green_that_cannot_be_confirmed_waits_for_a_complete_read() {
    let rig = Rig::new().await;
    rig.watched_pull().await.head().check("test").pass();
    rig.set(Turn::Running).await;
    rig.quiet().await;
    rig.repo.deny(Permission::Checks);
    rig.set(Turn::Idle).await;
    rig.quiet().await;
    rig.repo.grant(Permission::Checks);
    assert_eq!(rig.news().await, ["checks_passed"]);
}

#[tokio::test(start_paused = true)]
async fn a_subscriber_that_stops_reading_holds_one_notice_and_delays_nobody() {
    let rig = Rig::new().await;
    let stalled = "stalled".parse().unwrap();
    let mut subscription = rig.runtime.subscribe(&stalled, None).await.unwrap();
    for _ in 0..20 {
        rig.runtime.start(&stalled, timer("1s")).await.unwrap();
        rig.start(timer("1s")).await;
        assert_eq!(types(&rig.events_in(2 * SECOND).await), ["timer"]);
        pass(MINUTE).await;
    }
    assert!(matches!(subscription.next().await, Ok(wakeful_actors::Notice::Wake(_))));
    assert!(futures::FutureExt::now_or_never(subscription.next()).is_none());
}
