//! A node whose files are removed from under it.

use std::fs;

use wakeful_tests::node::{Node, until};

#[test]
fn a_removed_socket_is_bound_again_and_a_command_meanwhile_reaches_the_same_node() {
    for node in [Node::started(), Node::autostarting()] {
        let pid = node.one(&["status"])["pid"].take();
        for command in ["status", "shutdown"] {
            fs::remove_file(node.home().join("node.sock")).unwrap();
            assert_eq!(node.one(&[command])["pid"], pid, "{command}");
        }
    }
}

#[test]
fn a_node_whose_home_lock_or_store_is_removed_exits() {
    for name in ["", "node.lock", "store.redb"] {
        let node = Node::stopped();
        let serving = node.spawn(&["serve"]);
        until("the node answers", || node.call(&["status"]).code == Some(0));
        let removed = if name.is_empty() {
            fs::remove_dir_all(node.home())
        } else {
            fs::remove_file(node.home().join(name))
        };
        removed.unwrap();
        serving.finish().refused("unavailable", "was removed");
        assert_eq!(node.home().exists(), !name.is_empty());
    }
}

#[test]
fn a_command_after_the_lock_and_socket_are_removed_gets_a_new_node_with_the_old_watches() {
    let node = Node::autostarting();
    let watch = node.one(&["watch", "timer", "1h"]);
    for name in ["node.lock", "node.sock"] {
        fs::remove_file(node.home().join(name)).unwrap();
    }
    assert_eq!(node.one(&["ls"])["id"], watch["id"]);
}
