//! The simulation itself. `wakeful-chaos` runs it at length.

use std::sync::Mutex;

use wakeful_actors::{BoxFuture, Host};
use wakeful_protocol::{Answer, ThreadId, Wake};
use wakeful_tests::chaos::{HostUnderTest, Inbox, simulate, trace};

#[test]
fn the_same_seed_gives_the_same_history() {
    let history = trace(8, None);
    assert!(history.to_string().contains("CRASHES") && history.to_string().contains("PANICS"));
    assert!(history == trace(8, None));
}

/// The host is busy, the thaw lands unknown to the store, and the node crashes while the disk is still down.
#[test]
fn seed_2440_tells_nothing_under_two_ids() {
    simulate(2440, Inbox::default).unwrap_or_else(|failure| panic!("{failure}"));
}

/// The read that sees a merge gets only part of the remarks.
#[test]
fn seed_1337_loses_no_remark_to_a_merge() {
    simulate(1337, Inbox::default).unwrap_or_else(|failure| panic!("{failure}"));
}

/// A call is queued between Stops that cannot be stored, and the node crashes before one is.
#[test]
fn seed_1888_lets_no_queued_start_past_a_stop() {
    simulate(1888, Inbox::default).unwrap_or_else(|failure| panic!("{failure}"));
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
        self.0.lock().unwrap().iter().filter(|wake| wake.thread == *thread).map(|wake| wake.text.clone()).collect()
    }
}

#[test]
fn a_host_that_does_not_remember_ids_is_caught() {
    let failure =
        (1..10).find_map(|seed| simulate(seed, Forgetful::default).err()).expect("some seed repeats an offer");
    assert!(failure.problem.contains("exactly once") && failure.excerpt.contains("takes wake-"), "{failure}");
}
