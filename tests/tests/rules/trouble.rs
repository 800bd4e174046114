//! Watches outlast bad targets and a host in trouble, and say so when that lasts.

use std::time::Duration;

use wakeful_protocol::{CiSpec, Spec, WatchRequest};
use wakeful_tests::github::Pull;

use crate::prelude::*;

const BAD_ANSWERS: [Fault; 6] = [
    Fault::ServerError,
    Fault::CutOff,
    Fault::Dropped,
    Fault::BadGateway,
    Fault::SlowTimeout,
    Fault::Hang,
];

/// Green pull requests, which are read together at each whole minute.
async fn watch_many(rig: &Rig, count: usize) -> Vec<Pull> {
    let pulls: Vec<_> = (0..count).map(|_| rig.repo.open_pull("A change")).collect();
    for pull in &pulls {
        pull.head().check("test").pass();
        rig.start(pr(pull)).await;
    }
    pulls
}

async fn ended(rig: &Rig) -> Vec<String> {
    let watches = rig.view().await.watches.into_iter();
    let mut ended: Vec<_> = watches
        .filter(|watch| watch.state != WatchState::Pending)
        .map(|it| it.target)
        .collect();
    ended.sort();
    ended
}

#[tokio::test(start_paused = true)]
async fn bad_targets_give_up_alone() {
    for (fault, bad) in BAD_ANSWERS
        .into_iter()
        .zip([&[0][..], &[24], &[1, 2, 3], &[0, 13, 20], &[7], &[10, 11]])
    {
        let rig = Rig::new().await;
        let pulls = watch_many(&rig, 25).await;
        for at in bad {
            pulls[*at].poison_with(fault);
        }
        let told = types(&rig.events_in(3 * HOUR).await);
        assert_eq!(told, vec!["gave_up"; bad.len()], "{fault:?}");
        let mut expected: Vec<_> = bad.iter().map(|at| pulls[*at].url()).collect();
        expected.sort();
        assert_eq!(ended(&rig).await, expected, "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_good_target_among_bad_ones_is_found() {
    for good in [0, 12, 24] {
        let rig = Rig::new().await;
        let pulls = watch_many(&rig, 25).await;
        for pull in &pulls {
            pull.poison_with(Fault::ServerError);
        }
        pulls[good].show();
        pulls[good].comment("bob", "hello");
        assert!(types(&rig.events_in(4 * HOUR).await).contains(&"remark"));
        assert!(!ended(&rig).await.contains(&pulls[good].url()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_target_that_hangs_delays_its_neighbours_by_one_timeout_and_only_once() {
    let rig = Rig::new().await;
    let pulls = watch_many(&rig, 25).await;
    pulls[0].poison_with(Fault::Hang);
    pulls[1].comment("bob", "hello");
    assert_eq!(types(&rig.events_in(MINUTE + 24 * SECOND).await), ["remark"]);
    pass(37 * SECOND).await;
    for _ in 0..10 {
        pulls[1].comment("bob", "again");
        pulls[1].push();
        assert_eq!(types(&rig.events_in(MINUTE).await), ["remark"]);
    }
}

#[tokio::test(start_paused = true)]
async fn targets_that_hang_in_several_batches_cost_one_timeout_in_all() {
    let rig = Rig::new().await;
    let pulls = watch_many(&rig, 60).await;
    for at in [3, 30] {
        pulls[at].poison_with(Fault::Hang);
    }
    pulls[59].comment("bob", "hello");
    assert_eq!(types(&rig.events_in(MINUTE + 24 * SECOND).await), ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn requests_that_fail_at_random_end_no_watch() {
    let rig = Rig::new().await;
    watch_many(&rig, 25).await;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..4 * 3600 {
        rig.github.heal();
        if random.u8(..10) < 7 {
            rig.github.fail(Fault::BadGateway);
        }
        pass(SECOND).await;
    }
    assert!(rig.github.totals().faults > 200);
    assert_eq!(ended(&rig).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn remarks_that_overflow_an_answer_are_read_in_smaller_pages() {
    let rig = Rig::new().await;
    let pull = watch_many(&rig, 2).await.remove(0);
    for _ in 0..45 {
        pull.comment("bob", &"語".repeat(65_000));
    }
    assert_eq!(rig.events_in(5 * MINUTE).await.len(), 45);
}

#[tokio::test(start_paused = true)]
async fn a_target_that_mends_rejoins_its_batch() {
    let rig = Rig::new().await;
    let pulls = watch_many(&rig, 25).await;
    pulls[3].poison();
    pass(5 * MINUTE).await;
    pulls[3].show();
    assert_eq!(rig.events_in(15 * MINUTE + SECOND).await, []);
    assert_eq!(rig.github.requests_in(2 * MINUTE).await, [(25, 1); 2]);
}

#[tokio::test(start_paused = true)]
async fn an_outage_ends_nothing_is_told_once_and_backs_off() {
    let others = [Fault::Offline, Fault::ProxyPage, Fault::Garbage, Fault::BadCredentials];
    for (fault, count) in BAD_ANSWERS.into_iter().chain(others).zip([1, 30].into_iter().cycle()) {
        let rig = Rig::new().await;
        let pulls = watch_many(&rig, count).await;
        rig.github.fail(fault);
        assert_eq!(rig.events_in(29 * MINUTE).await, [], "{fault:?}");
        assert_eq!(
            types(&rig.events_in(12 * MINUTE).await),
            vec!["degraded"; count],
            "{fault:?}"
        );
        let (commits, requests) = (rig.store.commits(), rig.github.totals().requests);
        assert_eq!(rig.events_in(3 * HOUR).await, [], "{fault:?}");
        assert_eq!(rig.store.commits(), commits);
        assert!(
            rig.github.totals().requests - requests <= 25 * count as u64,
            "{fault:?} {:?}",
            rig.github.totals()
        );
        rig.github.heal();
        pulls[0].comment("bob", "hello");
        assert_eq!(types(&rig.events_in(17 * MINUTE).await), ["remark"], "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_has_never_connected_says_why_and_what_to_do() {
    let rig = Rig::new().await;
    rig.github.fail(Fault::Offline);
    let mut ci = WatchRequest::new(Spec::Ci(CiSpec::new(
        "acme/app".parse().unwrap(),
        rig.repo.push("main").sha(),
    )));
    ci.deadline = Deadline::After(DAY);
    rig.start(ci).await;
    let wakes = rig.wakes_in(31 * MINUTE).await;
    assert!(
        wakes.len() == 1 && wakes[0].text.contains("cannot be reached"),
        "{wakes:?}"
    );
    assert!(wakes[0].text.contains("Check the network"), "{wakes:?}");
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_told_once_across_a_restart_and_again_after_a_good_read() {
    let mut rig = Rig::new().await;
    watch_many(&rig, 1).await;
    for _ in 0..2 {
        rig.github.fail(Fault::BadCredentials);
        assert_eq!(types(&rig.events_in(HOUR).await), ["degraded"]);
        rig.restart().await;
        assert_eq!(rig.events_in(2 * HOUR).await, []);
        rig.github.heal();
        assert_eq!(rig.events_in(20 * MINUTE).await, []);
    }
}

#[tokio::test(start_paused = true)]
async fn time_asleep_does_not_count_as_an_outage() {
    let rig = Rig::new().await;
    watch_many(&rig, 1).await;
    rig.github.fail(Fault::Offline);
    pass(2 * MINUTE).await;
    rig.clock.jump(SignedDuration::from_hours(8));
    assert_eq!(rig.events_in(10 * MINUTE).await, []);
}

#[tokio::test(start_paused = true)]
async fn one_good_read_ends_the_backoff_of_every_watch() {
    for fault in [Fault::Offline, Fault::BadGateway] {
        let rig = Rig::new().await;
        let pulls = watch_many(&rig, 2).await;
        rig.github.fail(fault);
        rig.events_in(2 * HOUR).await;
        rig.github.heal();
        pulls[0].comment("bob", "hello");
        watch_many(&rig, 1).await;
        assert_eq!(types(&rig.events_in(MINUTE + SECOND).await), ["remark"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_fresh_reads_for_a_busy_host_count_as_no_failure_and_keep_to_the_backoff() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    rig.host.will_answer(std::iter::repeat_n(Some(Answer::Busy), 1000));
    pull.head().check("test").fail();
    pass(MINUTE + SECOND).await;
    pull.hide();
    assert!(rig.github.requests_in(10 * MINUTE).await.len() <= 5);
    assert_eq!(rig.watch().await.state, WatchState::Pending);
}

#[tokio::test(start_paused = true)]
async fn a_long_conversation_is_read_through_one_502_in_ten() {
    let rig = Rig::new().await;
    let pull = watch_many(&rig, 1).await.remove(0);
    for n in 0..1000 {
        pull.comment(Author::viewer(), &format!("comment {n}"));
    }
    rig.github.fail_one_in(10, Fault::BadGateway);
    assert_eq!(rig.events_in(5 * HOUR).await, []);
    pull.comment("bob", "hello");
    assert_eq!(types(&rig.events_in(5 * MINUTE).await), ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn a_burst_of_remarks_is_counted_whole_and_the_next_is_heard() {
    let rig = Rig::new().await;
    let pull = watch_many(&rig, 1).await.remove(0);
    for n in 0..1100 {
        pull.comment(Author::bot("noisy"), &format!("comment {n}"));
    }
    let events = rig.events().await;
    assert_eq!(
        (events.len(), events.last()),
        (101, Some(&EventKind::MoreRemarks { count: 1000 }))
    );
    assert_eq!(rig.events_in(HOUR).await, []);
    pull.comment("alice", "please fix this");
    assert_eq!(rig.news().await, ["remark"]);
}

#[tokio::test(start_paused = true)]
async fn a_slow_host_is_asked_for_half_its_time_and_the_listing_says_so() {
    let rig = Rig::with(|builder| builder.github(RemoteLogin)).await;
    let mut pulls = watch_many(&rig, 99).await;
    for thread in 1..8 {
        for _ in 0..100 {
            pulls.push(rig.repo.open_pull("A change"));
            pulls.last().unwrap().head().check("test").pass();
            rig.runtime
                .start(&format!("t{thread}").parse().unwrap(), pr(pulls.last().unwrap()))
                .await
                .unwrap();
        }
    }
    rig.github.charge_time(true);
    pass(10 * MINUTE).await;
    rig.github.take_log();
    pulls[5].comment("bob", "hello");
    pulls[6].set_mergeable(Mergeable::Conflicting);
    assert!(types(&rig.events_in(5 * MINUTE).await).contains(&"remark"));
    pass(25 * MINUTE).await;
    assert!(
        rig.view()
            .await
            .watches
            .iter()
            .any(|watch| watch.current.summary.contains("conflicts"))
    );
    assert!(rig.watch().await.last_error.unwrap().contains("slowed"));
    assert!((Duration::from_secs(20)..=Duration::from_secs(30)).contains(&rig.github.busiest_minute()));
}
