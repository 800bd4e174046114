//! A node that started without a GitHub token.

use std::fs;

use wakeful_tests::{
    github::TOKEN,
    node::{Node, until},
};

use crate::types;

/// Takes the token away, and `gh` with it.
fn log_out(node: &mut Node) {
    node.env.remove("GH_TOKEN");
    node.env.insert("PATH", node.work().display().to_string());
}

#[test]
fn a_node_that_a_command_started_takes_the_next_commands_token_and_keeps_it_off_the_disk() {
    let mut node = Node::autostarting();
    let pull = node.github.repo("acme/app").open_pull("Fix");
    log_out(&mut node);
    node.env.insert("WAKEFUL_LOG", "wakeful=trace".into());
    node.call(&["watch", "pr", &pull.url()])
        .refused("unauthenticated", "no token");

    node.env.insert("GH_TOKEN", TOKEN.into());
    node.ok(&["watch", "pr", &pull.url()]);
    log_out(&mut node);
    assert_eq!(
        node.one(&["status"])["github"][0]["token_source"],
        "GH_TOKEN of a later command"
    );
    pull.merge("alice");
    assert_eq!(types(&node.one(&["wait"])), ["merged"]);
    for name in ["store.redb", "node.log"] {
        assert!(
            !String::from_utf8_lossy(&fs::read(node.home().join(name)).unwrap()).contains(TOKEN),
            "{name}"
        );
    }
}

#[test]
fn watches_that_lacked_a_token_go_on_once_one_comes() {
    let mut node = Node::autostarting();
    let pull = node.github.repo("acme/app").open_pull("Fix");
    node.ok(&["watch", "pr", &pull.url()]);
    node.ok(&["shutdown"]);
    log_out(&mut node);
    until("a look fails", || node.one(&["ls"])["last_error"].is_string());

    pull.merge("alice");
    node.env.insert("GH_TOKEN", TOKEN.into());
    assert_eq!(types(&node.one(&["wait", "--timeout", "20s"])), ["merged"]);
}

#[test]
fn a_token_that_github_refused_gives_way_to_the_next() {
    let mut node = Node::autostarting();
    let url = node.github.repo("acme/app").open_pull("Fix").url();
    log_out(&mut node);
    node.ok(&["ls"]);
    node.env.insert("GH_TOKEN", "a-revoked-token".into());
    node.call(&["watch", "pr", &url]).refused("unauthenticated", "refused");
    node.env.insert("GH_TOKEN", TOKEN.into());
    node.ok(&["watch", "pr", &url]);
}

#[test]
fn a_node_that_serve_started_takes_no_token() {
    let mut node = Node::stopped();
    log_out(&mut node);
    node.start(&[]);
    node.env.insert("GH_TOKEN", TOKEN.into());
    let url = node.github.repo("acme/app").open_pull("Fix").url();
    node.call(&["watch", "pr", &url]).refused("unauthenticated", "no token");
}

#[test]
fn a_token_that_was_offered_is_masked_before_any_read_uses_it() {
    let mut node = Node::autostarting();
    log_out(&mut node);
    node.ok(&["watch", "timer", "1h"]);
    node.env.insert("GH_TOKEN", TOKEN.into());
    node.ok(&["watch", "timer", "2h"]);
    log_out(&mut node);
    fs::write(node.work().join("token"), format!("{TOKEN}\n")).unwrap();
    node.ok(&["watch", "cmd", "--", "read token < token; echo $token"]);
    assert_eq!(crate::text(&crate::commands::first_event(&node)["text"]).trim(), "***");
}
