//! Living with a node: restarting it, knowing threads apart, naming a watch loosely, and asking why it is silent.

use std::fs;

use wakeful_tests::node::{Node, until};

use crate::text;

#[test]
fn restart_checks_the_configuration_and_then_replaces_the_node() {
    let node = Node::autostarting();
    node.one(&["watch", "timer", "1h"]);
    let pid = node.one(&["status"])["pid"].clone();
    node.configure("rerread = \"1h\"");
    node.call(&["restart"]).refused("invalid", "Nothing was restarted");
    assert_eq!(node.one(&["status"])["pid"], pid);

    node.configure("");
    let restarted = node.one(&["restart"]);
    assert_eq!(restarted["replaced"], pid);
    assert_ne!(restarted["pid"], pid);
    let status = node.one(&["status"]);
    assert_eq!((&status["pid"], &status["watches"]), (&restarted["pid"], &1.into()));
}

#[test]
fn restart_leaves_a_node_that_serve_started() {
    let node = Node::started();
    let pid = node.one(&["status"])["pid"].clone();
    node.call(&["restart"]).refused("not_permitted", "where it runs");
    assert_eq!(node.one(&["status"])["pid"], pid);
}

#[test]
fn a_thread_is_listed_by_its_name_and_project_after_a_restart() {
    let mut node = Node::started();
    let project = node.work().join("billing-web");
    fs::create_dir(&project).unwrap();
    let start = node.command(&["watch", "timer", "1h"]).current_dir(&project).output();
    assert!(start.unwrap().status.success());
    node.one(&["thread", "set", "t", "--name", "the invoice fix"]);
    node.one(&["thread", "set", "idle", "--name", "nothing"]);
    node.restart();
    assert_eq!(node.ok(&["thread", "ls"]).len(), 2);
    assert_eq!(
        node.words(&["thread", "ls"]).stdout,
        "the invoice fix (billing-web) · thread t\n  1 pending watch · turn idle · no listener\n\
         1 thread has nothing pending; --all lists those too.\n"
    );

    let stopped = node.words(&["thread", "stop", "the invoice"]);
    assert_eq!(stopped.code, Some(0));
    assert!(stopped.stdout.contains("knew no thread"), "{stopped:?}");
    assert!(stopped.stdout.contains("You may mean:\nthe invoice fix"), "{stopped:?}");
    assert_eq!(node.one(&["thread", "stop", "the invoice"])["was_unknown"], true);
    assert_eq!(node.one(&["thread", "stop", "t"])["was_unknown"], false);
}

#[test]
fn a_start_says_how_to_collect_a_wake_only_if_nothing_would() {
    let node = Node::started();
    let advises = || text(&node.one(&["watch", "timer", "1h"])["text"]).contains("`wakeful wait --thread t`");
    assert!(advises());
    let waiting = node.spawn(&["wait"]);
    until("it listens", || node.one(&["thread", "show", "t"])["listening"] == true);
    assert!(!advises());
    drop(waiting);
    until("it has gone", advises);
    node.one(&["thread", "set", "t", "--route", "claude-code"]);
    assert!(!advises());
}

#[test]
fn a_watch_is_cancelled_by_a_prefix_or_a_url_but_never_by_a_guess() {
    let mut node = Node::started();
    let url = node.github.repo("acme/app").open_pull("Fix").url();
    let [ours, theirs, third] = ["t", "u", "v"].map(|thread| node.one(&["watch", "pr", &url, "--thread", thread]));
    node.call(&["cancel", "w-"]).refused("invalid", "fits 3 watches");
    assert_eq!(node.one(&["cancel", &format!("<{url}/files>")])["id"], ours["id"]);
    node.call(&["cancel", &url, "--thread", "other"])
        .refused("not_found", "in thread other");

    node.env.remove("WAKEFUL_THREAD");
    node.call(&["cancel", &url]).refused("invalid", text(&theirs["id"]));
    let prefix = text(&theirs["id"])[..9].to_uppercase();
    assert_eq!(node.one(&["cancel", &prefix])["id"], theirs["id"]);
    assert_eq!(node.one(&["cancel", "Acme/App#1"])["id"], third["id"]);
}

#[test]
fn why_gives_the_looks_what_was_ignored_and_what_is_held() {
    let node = Node::started();
    let pull = node.github.repo("acme/app").open_pull("Fix");
    node.one(&[
        "watch",
        "pr",
        &pull.url(),
        "--every",
        "100ms",
        "--ignore-author",
        "vercel",
    ]);
    let why = || node.words(&["why", &pull.url()]).stdout;
    assert!(why().contains("It has no news. It has sent no wake."), "{}", why());

    pull.comment("vercel", "a preview");
    pull.push();
    until("both are passed over", || {
        let said = why();
        said.contains("1 by ignored authors") && said.contains("ignored as turned off: head_changed")
    });
    node.one(&["thread", "set", "t", "--turn", "running"]);
    pull.comment("alice", "please rename it");
    until("the remark is held", || why().contains("held: the turn is running"));
    for part in ["found remark", "1 × remark", "remarks by vercel", "nothing new"] {
        until(part, || why().contains(part));
    }
}

#[test]
fn a_mistyped_event_is_offered_only_those_of_a_pull_request() {
    let node = Node::started();
    let said = node.words(&["watch", "pr", "acme/app#1", "--on", "pushed"]).stderr;
    assert!(said.contains("head_changed") && !said.contains("signalled"), "{said}");
    assert!(!node.words(&["completions", "fish"]).stdout.contains("signalled"));
}
