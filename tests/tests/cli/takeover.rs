//! `serve` beside a node that a command started.

use std::fs;

use wakeful_tests::node::{Node, until};

use crate::types;

#[test]
fn serve_takes_over_and_no_waiter_starts_a_third_node() {
    for command in [&["serve"][..], &["serve", "--service"]] {
        let node = Node::autostarting();
        let pull = node.github.repo("acme/app").open_pull("Fix");
        let wait = |thread| node.spawn(&["watch", "pr", &pull.url(), "--wait", "--thread", thread]);
        let waiters = ["a", "b", "c"].map(wait);
        for waiter in &waiters {
            waiter.object();
        }
        let serving = node.spawn(command);
        until("serve answers", || {
            node.call(&["status"]).objects()[0]["pid"] == serving.id()
        });

        pull.merge("alice");
        for waiter in &waiters {
            assert_eq!(types(&waiter.object()), ["merged"]);
        }
        let log = fs::read_to_string(node.home().join("node.log")).unwrap();
        let others = log
            .lines()
            .filter(|line| line.contains("serving") && !line.contains(&format!("pid={} ", serving.id())));
        assert_eq!(others.count(), 1, "{log}");
    }
}

#[test]
fn a_serve_that_cannot_start_leaves_the_running_node_alone() {
    let node = Node::autostarting();
    let pid = node.one(&["status"])["pid"].take();
    node.call(&["serve", "--listen", "127.0.0.1:0"])
        .refused("invalid", "WAKEFUL_TOKEN");
    assert_eq!(node.one(&["status"])["pid"], pid);
}
