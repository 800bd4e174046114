//! What every watch does: its start, its deadline, its end. And timers.

use wakeful_protocol::{Caller, PullRequestSpec, Quote, Spec, WatchRequest};

use crate::prelude::*;

fn named(target: &str) -> WatchRequest {
    WatchRequest::new(Spec::PullRequest(PullRequestSpec::new(target.parse().unwrap())))
}

fn changed(mut request: WatchRequest, change: impl FnOnce(&mut WatchRequest)) -> WatchRequest {
    change(&mut request);
    request
}

#[tokio::test(start_paused = true)]
async fn the_start_says_how_things_stand_and_that_is_not_told_again() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    pull.head().check("build").fail();
    pull.comment("alice", "old");
    pull.set_mergeable(Mergeable::Conflicting);
    let started = rig.start(pr(&pull)).await;
    assert_eq!(started.watch.current.checks, Some(Gate::Failed));
    for part in [
        "build",
        "conflicts",
        "until 2027-01-22",
        "Remarks by agent",
        "Deal with what stands first",
    ] {
        assert!(started.text.contains(part), "{part}: {}", started.text);
    }
    assert_eq!(rig.events_in(2 * HOUR).await, []);
}

#[tokio::test(start_paused = true)]
async fn a_start_during_an_outage_catches_up_by_githubs_clock() {
    for (fault, skew) in [(Fault::Hang, 0), (Fault::BadGateway, 600), (Fault::Offline, -600)] {
        let rig = Rig::new().await;
        rig.github.set_skew(SignedDuration::from_secs(skew));
        let pull = rig.repo.open_pull("A change");
        pull.head().check("test").fail();
        pull.set_mergeable(Mergeable::Conflicting);
        pull.comment("alice", "before");
        pass(MINUTE).await;
        rig.github.fail(fault);
        let began = rig.clock.now();
        assert_eq!(rig.start(pr(&pull)).await.watch.current.checks, Some(Gate::Unknown));
        assert!(rig.clock.now() <= began + 11 * SECOND);
        pull.comment("bob", "since");
        rig.github.heal();
        assert_eq!(
            types(&rig.events_in(5 * MINUTE).await),
            ["conflict", "checks_failed", "remark"],
            "{fault:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_same_watch_is_returned_unchanged_with_the_options_it_ignored() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    let first = rig.start(pr(&pull)).await;
    let asked = changed(
        pr_with(&pull, |spec| spec.remarks.quote = Some(Quote::All)),
        |request| request.every = Some(HOUR),
    );
    let again = rig.start(asked).await;
    assert_eq!(
        (again.existing, &again.watch.id, again.watch.interval),
        (true, &first.watch.id, Some(MINUTE))
    );
    assert_eq!(again.ignored_options, ["every", "quote"]);
    rig.repo.rename("acme/renamed");
    assert_eq!(rig.start(named("Acme/Renamed#1")).await.watch.id, first.watch.id);
}

#[tokio::test(start_paused = true)]
async fn two_starts_at_once_make_one_watch_and_two_timers_two() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    let (one, two) = tokio::join!(rig.start(pr(&pull)), rig.start(pr(&pull)));
    assert_eq!((one.watch.id, one.existing != two.existing), (two.watch.id, true));
    assert_ne!(
        rig.start(timer("5m")).await.watch.id,
        rig.start(timer("5m")).await.watch.id
    );
}

#[tokio::test(start_paused = true)]
async fn a_bad_start_is_refused_and_leaves_nothing_behind() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    for (request, code) in [
        (named("acme/app#999"), ErrorCode::NotFound),
        (named("elsewhere.example/acme/app#1"), ErrorCode::Invalid),
        (named("https://github.com/acme/app/issues/1"), ErrorCode::Invalid),
        (
            changed(pr(&pull), |request| request.every = Some(14 * SECOND)),
            ErrorCode::Invalid,
        ),
        (
            changed(pr(&pull), |request| request.every = Some(HOUR + SECOND)),
            ErrorCode::Invalid,
        ),
        (
            changed(pr(&pull), |request| request.deadline = Deadline::After(31 * DAY)),
            ErrorCode::Invalid,
        ),
        (
            changed(pr(&pull), |request| request.note = Some("x".repeat(1025))),
            ErrorCode::Invalid,
        ),
        (
            changed(pr(&pull), |request| request.caller = Caller::Subagent),
            ErrorCode::NotPermitted,
        ),
        (
            pr_with(&pull, |spec| spec.on = [EventType::Timer].into()),
            ErrorCode::Invalid,
        ),
        (timer("31d"), ErrorCode::Invalid),
    ] {
        assert_eq!(
            rig.try_start(request.clone()).await.unwrap_err().code,
            code,
            "{request:?}"
        );
    }
    rig.github.set_token("another");
    assert_eq!(
        rig.try_start(pr(&pull)).await.unwrap_err().code,
        ErrorCode::Unauthenticated
    );
    assert_eq!(rig.store.commits(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_thread_has_at_most_a_hundred_pending_watches() {
    let rig = Rig::new().await;
    let starts = futures::future::join_all((0..101).map(|_| rig.try_start(timer("1h")))).await;
    let refused: Vec<_> = starts
        .into_iter()
        .filter_map(Result::err)
        .map(|error| error.code)
        .collect();
    assert_eq!(refused, [ErrorCode::Limit]);
}

#[tokio::test(start_paused = true)]
async fn the_deadline_takes_a_last_look() {
    let rig = Rig::new().await;
    for (merged, state, news) in [
        (true, WatchState::Fired, "merged"),
        (false, WatchState::Expired, "expired"),
    ] {
        let pull = rig.repo.open_pull("A change");
        rig.start(changed(pr(&pull), |request| {
            request.deadline = Deadline::After(5 * SECOND)
        }))
        .await;
        pull.comment("bob", "just in time");
        if merged {
            pull.merge("alice");
        }
        assert_eq!(types(&rig.events_in(6 * SECOND).await), ["remark", news]);
        assert_eq!(rig.watch().await.state, state);
    }
}

#[tokio::test(start_paused = true)]
async fn an_expiry_says_when_nothing_could_be_read() {
    let rig = Rig::new().await;
    rig.github.fail(Fault::Offline);
    rig.start(changed(pr(&rig.repo.open_pull("A change")), |request| {
        request.deadline = Deadline::After(MINUTE)
    }))
    .await;
    assert!(rig.wake().await.text.contains("nothing could be read"));
}

#[tokio::test(start_paused = true)]
async fn a_deadline_that_passed_in_sleep_waits_two_minutes_for_the_network() {
    for (returns, news) in [(true, "merged"), (false, "expired")] {
        let rig = Rig::new().await;
        rig.watched_pull().await.merge("alice");
        rig.github.fail(Fault::Offline);
        rig.clock.jump(SignedDuration::from_hours(8 * 24));
        assert_eq!(rig.events_in(100 * SECOND).await, []);
        if returns {
            rig.github.heal();
        }
        assert_eq!(rig.news().await, [news]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_ended_watch_and_its_thread_are_pruned_and_the_generation_does_not_repeat() {
    let rig = Rig::new().await;
    rig.start(timer("1h")).await;
    let stopped = rig.act(ThreadAction::Stop).await.thread.generation;
    pass(7 * DAY - MINUTE).await;
    assert_eq!(rig.watch().await.state, WatchState::Cancelled);
    pass(2 * MINUTE).await;
    assert_eq!(rig.runtime.threads(None, 10).await.unwrap(), []);
    assert!(rig.view().await.generation > stopped);
}

#[tokio::test(start_paused = true)]
async fn a_settled_or_restricted_thread_is_not_pruned() {
    let rig = Rig::new().await;
    rig.set(wakeful_protocol::Access::Restricted).await;
    rig.runtime
        .act(&"u".parse().unwrap(), ThreadAction::Settle)
        .await
        .unwrap();
    pass(8 * DAY).await;
    assert_eq!(rig.runtime.threads(None, 10).await.unwrap().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_timer_fires_once_and_not_early() {
    let rig = Rig::new().await;
    rig.start(timer("5m")).await;
    assert_eq!(rig.events_in(5 * MINUTE - SECOND).await, []);
    assert!(matches!(
        rig.events_in(DAY).await[..],
        [EventKind::Timer { late_seconds: 0, .. }]
    ));
    rig.start(timer("2020-01-01T00:00:00Z")).await;
    assert_eq!(rig.news().await, ["timer"]);
}

#[tokio::test(start_paused = true)]
async fn a_timer_that_fell_due_in_sleep_or_downtime_says_how_late_it_is() {
    let mut rig = Rig::new().await;
    rig.start(timer("5m")).await;
    rig.restart_after(HOUR + 5 * MINUTE, |_| {}).await;
    assert!(rig.wake().await.text.contains("1h late"));
    rig.start(timer("1h")).await;
    rig.clock.jump(SignedDuration::from_hours(3));
    assert!(matches!(
        rig.events_in(MINUTE).await[..],
        [EventKind::Timer {
            late_seconds: 7200..7260,
            ..
        }]
    ));
}

#[tokio::test(start_paused = true)]
async fn a_clock_set_back_delays_a_timer_and_no_poll() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    rig.start(timer("1m")).await;
    rig.clock.jump(SignedDuration::from_hours(-1));
    pull.head().check("test").pass();
    assert_eq!(rig.news().await, ["checks_passed"]);
    assert_eq!(types(&rig.events_in(HOUR).await), ["timer"]);
}
