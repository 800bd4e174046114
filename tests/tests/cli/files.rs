//! The node at its limit on open files.

use std::net::TcpStream;

use wakeful_tests::node::{Node, Running, until};

use crate::text;

/// More than a limit of 40 files has room for.
const CROWD: usize = 45;

/// Starts a wait on each of many threads.
fn crowd(node: &Node) -> Vec<Running> {
    let wait = |number| {
        let waiter = node.spawn(&["watch", "timer", "1h", "--wait", "--thread", &format!("w{number}")]);
        waiter.object();
        waiter
    };
    (0..CROWD).map(wait).collect()
}

#[test]
fn the_soft_limit_turns_no_waiter_away() {
    let mut node = Node::stopped();
    node.start_after("ulimit -Sn 40", &[]);
    let _crowd = crowd(&node);
    node.ok(&["watch", "timer", "1ms", "--wait"]);
}

#[test]
fn at_the_hard_limit_waiters_are_refused_and_stop_still_works() {
    let mut node = Node::stopped();
    node.start_after("ulimit -n 40", &[]);
    let mut crowd = crowd(&node);
    crowd.pop().unwrap().finish().refused("limit", "40 open files");
    node.ok(&["thread", "stop", "w0"]);
    assert_eq!(crowd.remove(0).finish().code, Some(3));

    drop(crowd);
    until("a waiter is taken again", || {
        node.call(&["watch", "timer", "1ms", "--wait"]).code == Some(0)
    });
}

#[test]
fn idle_connections_to_the_port_and_the_dashboard_do_not_keep_stop_out() {
    let mut node = Node::stopped();
    node.env.insert("WAKEFUL_TOKEN", "the-token-of-this-test".into());
    node.start_after("ulimit -n 40", &["--listen", "127.0.0.1:0"]);
    for command in ["status", "ui"] {
        let url = url::Url::parse(text(&node.one(&[command])["url"])).unwrap();
        let connect = |_| TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap();
        let _idle: Vec<_> = (0..CROWD).map(connect).collect();
        node.ok(&["thread", "stop", "t"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_node_with_no_file_left_does_not_spin_and_recovers() {
    use std::{fs, os::unix::net::UnixStream, thread, time::Duration};

    let mut node = Node::stopped();
    node.start_after("ulimit -n 40", &[]);
    let process = format!("/proc/{}", node.one(&["status"])["pid"]);
    let busy_ticks = || {
        let stat = fs::read_to_string(format!("{process}/stat")).unwrap();
        stat.split(' ')
            .skip(13)
            .take(2)
            .map(|ticks| ticks.parse::<u64>().unwrap())
            .sum::<u64>()
    };
    let idle: Vec<_> = (0..CROWD)
        .map(|_| UnixStream::connect(node.home().join("node.sock")).unwrap())
        .collect();
    until("the last file is taken", || {
        fs::read_link(format!("{process}/fd/39")).is_ok()
    });

    let before = busy_ticks();
    // The span that is measured: 100 ticks.
    thread::sleep(Duration::from_secs(1));
    assert!(busy_ticks() - before < 15);
    drop(idle);
    node.ok(&["thread", "stop", "t"]);
}
