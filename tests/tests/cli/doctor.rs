//! `wakeful doctor` names the hop that fails.

use std::{fs, path::Path};

use wakeful_tests::{
    github::Permission,
    node::{Node, until},
};

use crate::text;

/// Each hop that fails, with what is said of it.
fn failures(node: &Node, arguments: &[&str]) -> Vec<String> {
    let done = node.call(arguments);
    let failed = done.objects().into_iter().filter(|hop| hop["ok"] == false);
    let failed: Vec<_> = failed
        .map(|hop| format!("{}: {}", text(&hop["hop"]), text(&hop["detail"])))
        .collect();
    assert_eq!(done.code, Some(i32::from(!failed.is_empty())), "{done:?}");
    failed
}

#[track_caller]
fn fails_only(node: &Node, arguments: &[&str], hop: &str, words: &str) {
    let failed = failures(node, arguments);
    assert!(
        matches!(&failed[..], [only] if only.starts_with(hop) && only.contains(words)),
        "{failed:?}"
    );
}

/// Starts a node on a machine whose agent is set up.
fn with_host(mut node: Node) -> Node {
    fs::create_dir(Path::new(&node.env["HOME"]).join(".claude")).unwrap();
    node.one(&["setup", "--yes"]);
    node.start(&[]);
    node
}

#[test]
fn a_machine_with_no_host_is_not_called_well() {
    fails_only(&Node::started(), &["doctor"], "hosts", "no host is set up");
}

#[test]
fn a_wake_that_nobody_listens_for_is_named_until_it_is_collected() {
    let node = with_host(Node::stopped());
    node.ok(&["watch", "timer", "10ms"]);
    until("the wake is held", || !failures(&node, &["doctor"]).is_empty());
    fails_only(&node, &["doctor"], "thread t", "nobody is listening");
    node.one(&["wait"]);
    assert_eq!(failures(&node, &["doctor"]), [""; 0]);
}

#[test]
fn a_configuration_that_the_node_has_not_loaded_is_named() {
    let mut node = with_host(Node::stopped());
    node.configure("reread = \"1h\"");
    fails_only(&node, &["doctor"], "configuration", "wakeful restart");
    node.restart();
    assert_eq!(failures(&node, &["doctor"]), [""; 0]);
}

#[test]
fn a_sound_node_passes_and_wakes_a_private_thread() {
    let mut node = with_host(Node::stopped());
    node.env.remove("WAKEFUL_THREAD");
    let hops = node.ok(&["doctor", "--wake"]);
    let names: Vec<_> = hops.iter().map(|hop| text(&hop["hop"])).collect();
    assert_eq!(names[..3], ["configuration", "node", "github.com token"]);
    assert_eq!(names.last(), Some(&"wake"));
    assert_eq!(node.one(&["status"])["wakes"], 1);
}

#[test]
fn a_refused_or_missing_token_is_named() {
    for token in ["wrong", ""] {
        let mut node = Node::stopped();
        node.env
            .extend([("GH_TOKEN", token.into()), ("PATH", node.work().display().to_string())]);
        let node = with_host(node);
        fails_only(&node, &["doctor"], "github.com token", "wakeful restart");
    }
}

#[test]
fn a_bad_configuration_and_a_missing_node_are_both_named() {
    let node = Node::stopped();
    node.configure("nonsense = 1");
    let failed = failures(&node, &["doctor"]);
    assert!(
        failed[0].contains("config.toml:7") && failed[1].starts_with("node: no node"),
        "{failed:?}"
    );
}

#[test]
fn a_host_that_is_not_set_up_or_has_lost_its_hooks_is_named() {
    let node = Node::started();
    let folder = Path::new(&node.env["HOME"]).join(".claude");
    fs::create_dir(&folder).unwrap();
    fails_only(&node, &["doctor"], "hosts", "wakeful setup");
    node.one(&["setup", "--yes"]);
    assert_eq!(failures(&node, &["doctor"]), [""; 0]);
    fs::write(folder.join("settings.json"), "{}").unwrap();
    fails_only(&node, &["doctor"], "claude-code: hooks", "wakeful setup claude-code");
}

#[test]
fn a_test_wake_is_followed_until_it_is_accepted_or_said_to_be_held() {
    let node = with_host(Node::stopped());
    node.one(&["watch", "timer", "1h"]);
    let waiting = node.spawn(&["wait"]);
    assert_eq!(failures(&node, &["doctor", "--wake"]), [""; 0]);
    assert!(text(&waiting.object()["text"]).contains("wakeful doctor"));
    fails_only(
        &node,
        &["doctor", "--wake", "--thread", "deaf"],
        "wake",
        "nobody is listening",
    );
}

#[test]
fn a_live_thread_whose_offer_fails_or_whose_route_has_gone_is_named() {
    let node = Node::stopped();
    node.configure("[hosts.exec.mine]\ncommand = [\"sh\", \"-c\", \"echo no luck >&2; false\"]");
    let mut node = with_host(node);
    node.ok(&["thread", "set", "t", "--route", "exec:mine"]);
    node.ok(&["watch", "timer", "10ms"]);
    until("the failure is named", || {
        failures(&node, &["doctor"])
            .iter()
            .any(|it| it.starts_with("thread t") && it.contains("no luck"))
    });
    node.configure("");
    node.restart();
    fails_only(&node, &["doctor"], "thread t", "no command is named");
    node.ok(&["thread", "stop", "t"]);
    assert_eq!(failures(&node, &["doctor"]), [""; 0]);
}

#[test]
fn every_query_is_tried_against_a_pull_request_with_no_node() {
    let node = Node::stopped();
    let pull = node.github.repo("acme/app").open_pull("A change");
    pull.head().check("test").pass();
    let hops = node.ok(&["doctor", "--pr", &format!("<{}/files>", pull.url().to_uppercase())]);
    let tried: Vec<_> = hops.iter().map(|hop| text(&hop["hop"])).collect();
    let queries = Path::new(env!("CARGO_MANIFEST_DIR")).join("../github/queries");
    for file in fs::read_dir(queries).unwrap() {
        let source = fs::read_to_string(file.unwrap().path()).unwrap();
        for name in source
            .lines()
            .filter_map(|line| Some(line.strip_prefix("query ")?.split_once('(')?.0))
        {
            assert!(tried.contains(&name), "{name} is not in {tried:?}");
        }
    }
    assert!(text(&hops[0]["detail"]).starts_with("1 point, "));
    assert!(text(&hops.last().unwrap()["detail"]).contains("GitHub agrees"));
}

#[test]
fn a_missing_permission_and_a_gate_that_github_disputes_are_named() {
    let node = Node::stopped();
    let repo = node.github.repo("acme/app");
    let pull = repo.open_pull("A change");
    pull.head().workflow_on("Nightly", "schedule").job("soak").fail();
    pull.head().check("test").pass();
    fails_only(&node, &["doctor", "--pr", &pull.url()], "gate", "GitHub disagrees");
    repo.deny(Permission::Actions);
    let failed = failures(&node, &["doctor", "--pr", &pull.url()]);
    assert!(
        failed.len() > 1 && failed.iter().all(|hop| hop.contains("Actions: read")),
        "{failed:?}"
    );
}
