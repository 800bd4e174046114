//! Waking through a configured command.

use std::{fs, process::Command};

use serde_json::{Value, json};
use wakeful_tests::node::{Node, Signal, until};

use crate::{
    commands::{FORK, Forked},
    types,
};

/// A node whose thread is routed to `script`, and has news.
fn woken_by(script: &str) -> Node {
    let mut node = Node::stopped();
    let command = json!(["sh", "-c", format!("cd ../work; {script}")]);
    node.configure(&format!(
        "ask_again = \"100ms\"\n[hosts.exec.Mine]\ncommand = {command}"
    ));
    node.env.insert("WAKEFUL_TOKEN", "the-token-of-this-test".into());
    node.start(&[]);
    node.ok(&["thread", "set", "t", "--route", "Exec:mine"]);
    node.ok(&["watch", "timer", "1h"]);
    node.ok(&["watch", "timer", "10ms", "--note", "$(touch ran)"]);
    node
}

pub(crate) fn until_delivery_shows(node: &Node, words: &str) {
    until(words, || {
        node.one(&["thread", "show", "t"])["wakes"][0]["delivery"]
            .to_string()
            .contains(words)
    });
}

fn read(node: &Node, name: &str) -> String {
    fs::read_to_string(node.work().join(name)).unwrap()
}

#[test]
fn the_wake_is_input_and_the_nodes_secrets_are_withheld() {
    let node = woken_by("cat >> wakes; echo $# ${GH_TOKEN-no} ${WAKEFUL_TOKEN-no} $WAKEFUL_THREAD > seen");
    until_delivery_shows(&node, "accepted");
    let wake: Value = serde_json::from_str(&read(&node, "wakes")).unwrap();
    assert!(
        types(&wake) == ["timer"] && wake["text"].to_string().contains("$(touch ran)"),
        "{wake}"
    );
    assert_eq!(read(&node, "seen"), "0 no no t\n");
    assert!(node.words(&["thread", "show", "t"]).stdout.contains("route exec:mine"));
}

#[test]
fn a_failure_shows_the_end_of_its_complaint_and_is_retried_unchanged() {
    let node = woken_by("cat >> wakes; test -e mended || { seq 100000 >&2; echo no luck >&2; exit 1; }");
    until_delivery_shows(&node, "100000 no luck");
    fs::write(node.work().join("mended"), "").unwrap();
    until_delivery_shows(&node, "accepted");
    let wakes = read(&node, "wakes");
    assert!(
        wakes.lines().count() > 1 && wakes.lines().all(|wake| wakes.starts_with(wake)),
        "{wakes}"
    );
}

#[test]
fn one_status_holds_the_wake_and_another_ends_the_threads_watches() {
    let node = woken_by("test -e gone && exit 68; exit 75");
    until_delivery_shows(&node, "host_busy");
    fs::write(node.work().join("gone"), "").unwrap();
    until("the watches end", || {
        node.ok(&["ls"]).iter().all(|watch| watch["state"] == "undeliverable")
    });
}

#[test]
fn a_stop_kills_the_command_and_its_children() {
    let node = woken_by(&format!("{FORK}; wait"));
    let forked = Forked::wait_for(&node);
    node.ok(&["thread", "stop", "t"]);
    until("they are killed", || forked.alive(&node) == 0);
}

#[test]
fn a_stop_does_not_leave_the_kill_to_the_guard() {
    let freeze_guard = "kill -STOP $(pgrep -f \"wakeful-guar[d] $WAKEFUL_RUN\" | tee guard)";
    let node = woken_by(&format!("{freeze_guard}; {FORK}; wait"));
    let forked = Forked::wait_for(&node);
    node.ok(&["thread", "stop", "t"]);
    until("they are killed", || forked.alive(&node) == 0);
    let guard = fs::read_to_string(node.work().join("guard")).unwrap();
    let thawed = Command::new("kill").args(["-CONT", guard.trim()]).status().unwrap();
    assert!(thawed.success());
}

/// `setsid agent` returns at once only for a leader.
#[test]
fn the_command_leads_its_process_group() {
    let node = woken_by("kill -0 -$$");
    until_delivery_shows(&node, "accepted");
}

#[test]
fn an_agent_started_in_the_background_lives_on() {
    let node = woken_by("(while test -d ../work && ! test -e go; do sleep 0.05; done; touch lived) &");
    until_delivery_shows(&node, "accepted");
    fs::write(node.work().join("go"), "").unwrap();
    until("it goes on", || node.work().join("lived").exists());
}

#[test]
fn a_route_only_selects_what_is_configured() {
    let mut node = woken_by("true");
    node.call(&["thread", "set", "t", "--route", "exec:touch ran"])
        .refused("invalid", "[hosts.exec.NAME]");
    node.call(&["thread", "set", "t", "--route", "pigeon"])
        .refused("invalid", "--route");
    node.signal(Signal::TERM);
    node.configure("");
    node.start(&[]);
    node.call(&["watch", "timer", "2h"])
        .refused("invalid", "no command is named");
}

#[test]
fn a_start_is_refused_until_the_command_can_run_from_the_users_home() {
    let mut node = Node::stopped();
    node.configure("[hosts.exec.mine]\ncommand = [\"~/work/sh\", \"-c\", \"true\"]");
    node.start(&[]);
    node.ok(&["thread", "set", "t", "--route", "exec:mine"]);
    node.call(&["watch", "timer", "10ms"])
        .refused("unavailable", "missing or not executable");
    std::os::unix::fs::symlink("/bin/sh", node.work().join("sh")).unwrap();
    node.ok(&["watch", "timer", "10ms"]);
    until_delivery_shows(&node, "accepted");
}

#[test]
fn a_secret_in_a_complaint_is_masked() {
    let node = woken_by("echo refused the-token-of-this-test >&2; exit 1");
    until_delivery_shows(&node, "refused ***");
}
