//! `wait`, `--wait` and `ack`: a wake is printed, then accepted, and never lost between the two.

use std::{
    io::{Read, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
};

use wakeful_tests::node::{Node, Running, Signal, until};

use crate::{text, types};

/// A command that has started a long timer, and waits on it.
fn waiting(node: &Node) -> Running {
    let waiting = node.spawn(&["watch", "timer", "1h", "--wait"]);
    waiting.object();
    waiting
}

#[test]
fn a_wake_is_printed_once_and_then_there_is_nothing_to_wait_for() {
    let node = Node::started();
    node.ok(&["watch", "timer", "100ms", "--note", "feed the cat"]);
    let woken = node.words(&["wait"]);
    assert!(
        woken.stdout.starts_with("[wakeful]") && woken.stdout.contains("feed the cat"),
        "{woken:?}"
    );
    assert_eq!((woken.code, woken.stderr.as_str()), (Some(0), ""));
    assert_eq!(node.call(&["wait"]).code, Some(3));
}

#[test]
fn a_quiet_wait_times_out_and_leaves_its_watch() {
    let node = Node::started();
    assert_eq!(
        node.call(&["watch", "timer", "1h", "--wait", "--timeout", "0"]).code,
        Some(124)
    );
    assert_eq!(node.one(&["ls"])["state"], "pending");
}

#[test]
fn a_wake_comes_again_unchanged_until_it_is_acknowledged() {
    let mut node = Node::started();
    node.ok(&["watch", "timer", "10ms"]);
    let wake = node.one(&["wait", "--no-ack"]);
    node.restart();
    assert_eq!(node.one(&["wait", "--no-ack"]), wake);
    for _ in 0..2 {
        node.ok(&["ack", text(&wake["id"])]);
    }
    assert_eq!(node.call(&["wait"]).code, Some(3));
}

#[test]
fn a_wake_that_could_not_be_printed_is_not_accepted() {
    let node = Node::started();
    node.ok(&["watch", "timer", "10ms"]);
    let (_, closed) = std::io::pipe().unwrap();
    let mut wait = node.command(&["wait"]);
    let done = Running::new(wait.stdout(closed)).finish();
    assert_eq!((done.code, done.stderr.as_str()), (Some(1), ""));
    assert_eq!(types(&node.one(&["wait"])), ["timer"]);
}

#[test]
fn a_wake_that_is_withdrawn_while_it_is_printed_is_no_failure() {
    let node = Node::started();
    node.ok(&["watch", "timer", "10ms"]);
    // A full output holds the command between taking the wake and accepting it.
    let (mut reader, mut full) = UnixStream::pair().unwrap();
    full.set_nonblocking(true).unwrap();
    while full.write(&[b' '; 1024]).is_ok() {}
    full.set_nonblocking(false).unwrap();
    let waiting = Running::new(node.command(&["wait"]).stdout(OwnedFd::from(full)));
    until("the wake is offered", || {
        node.one(&["ls"])["delivery"]["state"] == "offered"
    });
    node.ok(&["thread", "stop", "t"]);
    let mut printed = String::new();
    reader.read_to_string(&mut printed).unwrap();
    let done = waiting.finish();
    assert!(printed.contains("[wakeful]") && done.code == Some(0), "{done:?}");
}

#[test]
fn watch_and_wait_gets_its_wake_during_a_turn_and_wait_alone_does_not() {
    let node = Node::started();
    node.ok(&["thread", "set", "t", "--turn", "running"]);
    let printed = node.ok(&["watch", "timer", "10ms", "--wait"]);
    assert_eq!(
        (text(&printed[0]["kind"]), types(&printed[1])),
        ("timer", vec!["timer"])
    );
    node.ok(&["watch", "timer", "10ms"]);
    assert_eq!(node.call(&["wait", "--timeout", "500ms"]).code, Some(124));
}

#[test]
fn a_wait_outlasts_a_killed_node() {
    let mut node = Node::started();
    let waiting = waiting(&node);
    node.restart();
    node.ok(&["watch", "timer", "10ms"]);
    assert_eq!(types(&waiting.object()), ["timer"]);
    assert_eq!(waiting.finish().code, Some(0));
}

#[test]
fn a_wait_whose_node_stays_away_says_so() {
    let mut node = Node::started();
    let waiting = waiting(&node);
    node.signal(Signal::KILL);
    waiting.finish().refused("unavailable", "no node is running");
}

#[test]
fn a_wait_ends_as_soon_as_its_thread_is_stopped() {
    let node = Node::started();
    let waiting = waiting(&node);
    node.ok(&["thread", "stop", "t"]);
    assert_eq!(waiting.finish().code, Some(3));
}

#[test]
fn of_two_waits_the_older_is_replaced() {
    let node = Node::started();
    let older = waiting(&node);
    let ended = std::thread::spawn(|| older.finish());
    until("the older wait ends", || {
        node.call(&["wait", "--timeout", "0"]).code.is_some() && ended.is_finished()
    });
    ended.join().unwrap().refused("replaced", "took over");
}

#[test]
fn a_private_thread_ends_with_its_command_however_that_ends() {
    let mut node = Node::started();
    node.env.remove("WAKEFUL_THREAD");
    let all_cancelled = || node.ok(&["ls"]).iter().all(|watch| watch["state"] == "cancelled");
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let waiting = waiting(&node);
        assert!(!all_cancelled());
        waiting.signal(signal);
        assert_eq!(waiting.finish().code, Some(code));
        assert!(all_cancelled());
    }
    waiting(&node).signal(Signal::KILL);
    until("the node stops the abandoned thread", all_cancelled);
}
