//! Whose variables a real command has, and that no secret comes back in what it prints.

use std::fs;

use wakeful_tests::node::{Node, Signal};

use crate::{
    commands::{first_event, write},
    remote::listen,
    text,
};

/// What a probe prints.
fn printed(node: &Node, script: &str) -> String {
    node.ok(&["watch", "cmd", "--", script]);
    text(&first_event(node)["text"]).into()
}

fn is_kept(node: &Node, value: &str) -> bool {
    let files = ["store.redb", "node.log"].map(|name| fs::read(node.home().join(name)).unwrap_or_default());
    files.iter().any(|bytes| String::from_utf8_lossy(bytes).contains(value))
}

#[test]
fn a_command_has_its_starters_environment_and_not_that_of_the_thread_that_started_the_node() {
    let mut node = Node::autostarting();
    node.env.extend([("BOTH", "first".into()), ("FIRSTS", "first".into())]);
    node.ok(&["watch", "timer", "1h", "--thread", "first"]);
    node.env.retain(|name, _| !["FIRSTS", "GH_TOKEN"].contains(name));
    node.env
        .extend([("BOTH", "second".into()), ("UNPRINTED", "kept-in-memory".into())]);
    assert_eq!(
        printed(&node, "echo $BOTH ${FIRSTS-no} ${GH_TOKEN:+token}"),
        "second no token"
    );
    assert!(!is_kept(&node, "kept-in-memory"));
}

#[test]
fn a_start_through_the_port_carries_no_environment() {
    let mut node = Node::stopped();
    node.env.insert("WHOSE", "node".into());
    listen(&mut node, &["--allow-commands"]);
    node.env.insert("WHOSE", "starter".into());
    assert_eq!(printed(&node, "echo $WHOSE"), "node");
}

#[test]
fn after_a_restart_a_command_has_what_the_node_shares_and_the_rest_is_named() {
    let mut node = Node::brisk("");
    node.env
        .extend(["SAME", "CHANGED", "GONE"].map(|name| (name, "before".into())));
    node.ok(&[
        "watch",
        "cmd",
        "--",
        "test -e go && echo $SAME ${CHANGED-no} ${GONE-no}",
    ]);
    node.signal(Signal::KILL);
    node.env.insert("CHANGED", "after".into());
    node.env.remove("GONE");
    node.start(&[]);
    assert_eq!(
        node.one(&["ls"])["current"]["missing_variables"],
        serde_json::json!(["CHANGED", "GONE"])
    );
    assert!(node.words(&["ls"]).stdout.contains("CHANGED, GONE"));
    write(&node, "go", "");
    let wake = node.one(&["wait"]);
    assert!(
        wake["events"][0]["text"] == "before no no" && text(&wake["text"]).contains("CHANGED, GONE"),
        "{wake}"
    );
}

#[test]
fn every_known_secret_is_masked_and_a_configured_one_is_withheld() {
    let mut node = Node::stopped();
    node.configure(&format!(
        "[hosts.t3]\nurl = \"http://{}\"\ntoken_env = \"T3_TOKEN\"",
        node.github_address()
    ));
    let names = ["GH_TOKEN", "WAKEFUL_TOKEN", "WAKEFUL_WEBHOOK_SECRET", "T3_TOKEN"];
    node.env.extend(names.map(|name| (name, format!("sesame-{name}"))));
    node.start(&[]);
    write(&node, "leak", &names.map(|name| node.env[name].clone()).join(" "));
    node.env.insert("GH_TOKEN", "sesame-of-the-starter".into());
    assert_eq!(
        printed(&node, "cat leak; echo '' $GH_TOKEN ${T3_TOKEN-no}"),
        "*** *** *** *** *** no"
    );
    node.call(&["watch", "output", "--", "echo bad $GH_TOKEN >&2; exit 2"])
        .refused("invalid", "bad ***");
    assert!(!is_kept(&node, "sesame"));
}

#[test]
fn a_token_that_gh_gave_is_masked() {
    let mut node = Node::stopped();
    let token = node.env.remove("GH_TOKEN").unwrap();
    // `gh auth token` is then a shell that runs the script `auth`.
    std::os::unix::fs::symlink("/bin/sh", node.work().join("gh")).unwrap();
    write(&node, "auth", &format!("echo {token}"));
    node.env
        .insert("PATH", format!("{}:{}", node.work().display(), node.env["PATH"]));
    node.start(&[]);
    node.ok(&["watch", "pr", &node.github.repo("acme/app").open_pull("Fix").url()]);
    assert_eq!(printed(&node, "gh auth token"), "***");
}

#[test]
fn a_secret_is_masked_across_two_writes_and_across_the_cut_of_the_tail() {
    let mut node = Node::started();
    node.env.insert("GH_TOKEN", "sesame-sesame".into());
    assert_eq!(printed(&node, "printf sesa; sleep 0.1; printf me-sesame"), "***");
    assert_eq!(
        printed(&node, "printf %040000d 0; printf %s%02040d $GH_TOKEN 0"),
        "0".repeat(2040)
    );
}

#[test]
fn a_large_environment_reaches_its_command() {
    let mut node = Node::stopped();
    node.start(&[]);
    node.env.extend(["ONE", "TWO"].map(|name| (name, "x".repeat(100_000))));
    assert_eq!(printed(&node, "echo ${#ONE} ${#TWO}").trim(), "100000 100000");
}
