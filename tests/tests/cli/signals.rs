//! Signals from the command line, and through a watch's own URL.

use reqwest::Method;
use wakeful_tests::node::{Node, Running, Signal};

use crate::{http::send, remote::listen, text};

#[test]
fn a_signal_that_was_answered_outlives_a_kill() {
    let mut node = Node::started();
    node.one(&["watch", "timer", "5m"]);
    assert!(node.one(&["signal", "Go", "--message", "ship it"])["watch"].is_null());
    node.signal(Signal::KILL);
    node.start(&[]);
    let wake = node.ok(&["watch", "signal", "go", "--wait"]).remove(1);
    assert_eq!(wake["events"][0]["text"], "ship it");
    let to_nobody = node.call(&["signal", "go", "--thread", "nobody"]);
    to_nobody.refused("not_found", "nobody");
}

#[test]
fn a_url_signals_its_own_watch_once_and_is_not_stored() {
    let mut node = Node::stopped();
    listen(&mut node, &[]);
    let [first, second] = ["a", "b"].map(|name| node.one(&["watch", "signal", name]));
    let url = text(&first["signal_url"]);
    let post = |url: &str, body: &str| send(&node, Method::POST, url, &[], body).status;
    assert_eq!(post(&url.replace(text(&first["id"]), text(&second["id"])), ""), 404);
    assert_eq!(post(url, &"x".repeat(5000)), 413);
    assert_eq!(post(url, "deployed"), 202);
    assert_eq!(post(url, "again"), 404);
    let event = &node.one(&["wait"])["events"][0];
    assert_eq!(
        [&event["name"], &event["text"], &event["from"]],
        ["a", "deployed", "url"]
    );

    let (_, secret) = text(&second["signal_url"]).rsplit_once('/').unwrap();
    let found = Running::new(node.program("grep").args(["-rl", secret]).arg(node.home())).finish();
    assert_eq!(found.stdout, "");
}
