//! The simulation itself, and scenarios that it has found. `wakeful-chaos` runs it at length.

use std::sync::Mutex;

use wakeful_actors::{BoxFuture, Host};
use wakeful_protocol::{Answer, ErrorCode, ThreadAction, ThreadId, Wake, WatchState};
use wakeful_tests::{
    chaos::{HostUnderTest, simulate, trace},
    cluster,
    github::{Fault, Verdict},
    sim::{MINUTE, Rig, SECOND, StoreFault, pass, timer},
};

#[test]
fn the_same_seed_gives_the_same_history() {
    let history = trace(8, None);
    assert!(history.to_string().contains("CRASHES") && history.to_string().contains("PANICS"));
    assert!(history == trace(8, None));
}

#[test]
fn a_cluster_keeps_its_promises_in_a_few_seeds() {
    for seed in 0..4 {
        cluster::simulate(seed).unwrap_or_else(|failure| panic!("{failure}"));
    }
}

#[test]
fn the_same_seed_gives_a_cluster_the_same_history() {
    let history = cluster::trace(1);
    assert!(history.contains("PAUSED") && history.contains("takes wake-"));
    assert!(history == cluster::trace(1));
}

#[tokio::test(start_paused = true)]
async fn a_thaw_in_doubt_and_then_a_crash_tell_nothing_under_two_ids() {
    let mut rig = Rig::new().await;
    rig.host.will_answer([None]);
    rig.watched_pull().await.comment("bob", "hello");
    pass(MINUTE + SECOND).await;
    let [first] = rig.host.offered().try_into().unwrap();

    rig.store.fail(Some(StoreFault::Dark));
    rig.runtime.acknowledge(&first.id, Answer::Busy).await.unwrap_err();
    pass(5 * MINUTE).await;
    assert_eq!(rig.host.offered().len(), 1, "the disk may have retired its id");

    rig.restart_after(SECOND, |rig| rig.store.fail(None)).await;
    let second = rig.wake().await;
    assert_ne!(second.id, first.id);
    assert_eq!(second.events, first.events);
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_merge_waits_for_the_remarks_that_its_read_could_not_get() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    pull.review("bob", Verdict::Commented, "")
        .comment("src/a.rs", "one last thing");
    pull.merge("alice");
    // A review's own comments are asked for last, after the list of reviews.
    rig.github.set_delay(2 * SECOND);
    rig.github.take_log();
    let gives_up = rig.clock.now() + 2 * MINUTE;
    while !rig
        .github
        .log()
        .iter()
        .any(|request| request.operation == "PullActivity")
    {
        assert!(rig.clock.now() < gives_up, "the reviews were never asked for");
        pass(SECOND).await;
    }
    rig.github.fail_next(1, Fault::Saml);
    pass(10 * SECOND).await;
    let failed = rig.github.log().into_iter().find(|request| request.fault.is_some());
    assert_eq!(failed.unwrap().operation, "ReviewComments");
    let watch = rig.watch().await;
    assert_eq!(watch.state, WatchState::Pending);
    assert!(watch.last_error.unwrap().contains("the list of remarks is incomplete"));
    assert_eq!(rig.news().await, ["remark", "merged"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_queued_between_stops_that_a_crash_took_back_is_refused_after_the_next() {
    let mut rig = Rig::new().await;
    rig.start(timer("1h")).await;
    rig.store.fail(Some(StoreFault::Full));
    rig.runtime.act(&rig.thread, ThreadAction::Stop).await.unwrap_err();
    let mut queued = timer("1m");
    queued.generation = Some(rig.view().await.generation);
    rig.runtime.act(&rig.thread, ThreadAction::Stop).await.unwrap_err();

    rig.restart_after(SECOND, |rig| rig.store.fail(None)).await;
    assert_eq!(rig.watch().await.state, WatchState::Pending, "neither Stop was stored");
    rig.act(ThreadAction::Stop).await;
    assert_eq!(rig.try_start(queued).await.unwrap_err().code, ErrorCode::Stopped);
    rig.quiet().await;
}

/// Passes on every offer, where a good host passes on every id.
#[derive(Default)]
struct Forgetful(Mutex<Vec<Wake>>);

impl Host for Forgetful {
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        self.0.lock().unwrap().push(wake.clone());
        Box::pin(async { Answer::Accepted })
    }
}

impl HostUnderTest for Forgetful {
    fn received(&self, thread: &ThreadId) -> Vec<String> {
        self.0
            .lock()
            .unwrap()
            .iter()
            .filter(|wake| wake.thread == *thread)
            .map(|wake| wake.text.clone())
            .collect()
    }
}

#[test]
fn a_host_that_does_not_remember_ids_is_caught() {
    let failure = (1..10)
        .find_map(|seed| simulate(seed, Forgetful::default).err())
        .expect("some seed repeats an offer");
    assert!(
        failure.problem.contains("exactly once") && failure.excerpt.contains("takes wake-"),
        "{failure}"
    );
}

#[test]
fn a_command_killed_by_a_restriction_that_was_never_stored_is_told_as_killed() {
    simulate(322, wakeful_tests::chaos::Inbox::default).unwrap_or_else(|failure| panic!("{failure}"));
}
