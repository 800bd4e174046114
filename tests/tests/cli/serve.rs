//! `serve`: its home, its configuration, and its end.

use std::{fs, os::unix::fs::PermissionsExt};

use wakeful_tests::node::{Node, Signal};

#[test]
fn a_signal_stops_the_node_cleanly_with_a_wait_open() {
    for signal in [Signal::TERM, Signal::INT] {
        let mut node = Node::started();
        let waiting = node.spawn(&["watch", "timer", "1h", "--wait"]);
        waiting.object();
        assert_eq!(node.signal(signal).code, Some(0));
        assert!(!node.home().join("node.sock").exists());
        node.call(&["status"]).refused("unavailable", "wakeful serve");
    }
}

#[test]
fn a_second_node_is_refused_and_the_first_goes_on() {
    let node = Node::started();
    let pid = node.one(&["status"])["pid"].take();
    node.call(&["serve"]).refused("unavailable", "already running");
    assert_eq!(node.one(&["status"])["pid"], pid);
}

#[test]
fn the_home_and_the_socket_are_private() {
    let mut node = Node::stopped();
    fs::set_permissions(node.home(), fs::Permissions::from_mode(0o755)).unwrap();
    node.start(&[]);
    let mode = |name| fs::metadata(node.home().join(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(""), mode("node.sock")), (0o700, 0o600));
}

#[test]
fn a_home_too_deep_for_a_socket_address_works() {
    let mut node = Node::stopped();
    let deep = node.home().join("a folder with a long name ".repeat(6)).join("home");
    node.env.insert("WAKEFUL_HOME", deep.display().to_string());
    node.configure("");
    node.start(&[]);
    let watch = node.one(&["watch", "timer", "1h"]);
    node.restart();
    assert_eq!(node.one(&["ls"])["id"], watch["id"]);
}

#[test]
fn a_misspelt_setting_stops_the_node_with_file_line_and_key() {
    let node = Node::stopped();
    node.configure("rereed = \"1s\"");
    node.call(&["serve"])
        .refused("invalid", "config.toml:7: `timing.rereed`");
}

#[test]
fn a_configured_limit_holds() {
    let mut node = Node::stopped();
    node.configure("[limits]\r\nthread_watches = 1\r\n");
    node.start(&[]);
    node.ok(&["watch", "timer", "1h"]);
    node.call(&["watch", "timer", "1h"]).refused("limit", "");
}
