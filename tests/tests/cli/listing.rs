//! What people read: `ls`, `status`, `thread show` and completions.

use futures::executor::block_on;
use wakeful_storage::{Commit, RedbStore, Revision, Store};
use wakeful_tests::node::{Node, until};

use crate::text;

#[test]
fn ls_lists_every_thread_unless_one_is_named() {
    let node = Node::started();
    let watch = node.one(&["watch", "timer", "1h"]);
    node.ok(&["watch", "timer", "1h", "--thread", "other"]);
    assert_eq!(node.ok(&["ls"]).len(), 2);
    assert_eq!(node.one(&["watch", "ls", "--thread", "t"])["id"], watch["id"]);
    node.call(&["cancel", text(&watch["id"]), "--thread", "other"])
        .refused("not_found", "");
    assert_eq!(node.one(&["watch", "cancel", text(&watch["id"])])["state"], "cancelled");
}

#[test]
fn ls_and_doctor_name_a_thread_that_cannot_be_loaded_and_go_on() {
    let mut node = Node::stopped();
    let store = RedbStore::open(&node.home().join("store.redb")).unwrap();
    let put = vec![("thread".into(), "\u{2}{}".into())];
    block_on(store.commit(Commit {
        thread: "later".parse().unwrap(),
        expected: Revision::ABSENT,
        put,
        delete: vec![],
    }))
    .unwrap();
    drop(store);
    node.start(&[]);
    let watch = node.one(&["watch", "timer", "1h"]);
    assert_eq!(node.one(&["ls"])["id"], watch["id"]);
    for said in [node.words(&["ls"]).stderr, node.words(&["doctor"]).stdout] {
        assert!(said.contains("thread later was stored by a later release"), "{said}");
    }
}

#[test]
fn ls_and_thread_show_say_why_a_wake_is_held() {
    let node = Node::started();
    node.ok(&["thread", "set", "t", "--turn", "Running"]);
    node.ok(&["watch", "timer", "10ms", "--note", "feed the cat"]);
    until("the wake is held", || {
        node.words(&["ls"]).stdout.contains("held: the turn is running")
    });
    let shown = node.words(&["thread", "show", "t"]).stdout;
    assert!(
        shown.contains("turn running") && shown.contains("feed the cat"),
        "{shown}"
    );
}

#[test]
fn status_shows_the_account_and_where_its_token_came_from() {
    let node = Node::started();
    node.ok(&["watch", "pr", &node.github.repo("acme/app").open_pull("Fix").url()]);
    let status = node.words(&["status"]).stdout;
    assert!(
        status.contains("agent, token from GH_TOKEN") && status.contains("1 pending"),
        "{status}"
    );
}

#[test]
fn completions_need_no_node_and_know_the_events() {
    let node = Node::stopped();
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            node.words(&["completions", shell]).stdout.contains("head_changed"),
            "{shell}"
        );
    }
}
