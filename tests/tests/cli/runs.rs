//! Long commands and processes, for real: their status, their output, and that none is left behind.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};
use wakeful_tests::node::{Node, Running, Signal, until};

use crate::{
    commands::{FORK, Forked, write},
    remote::listen,
    text, types,
};

const UNTIL_GO: &str = "until [ -e go ]; do sleep 0.05; done";

/// Runs a command, and gives its end.
fn finished(node: &Node, command: &[&str]) -> Value {
    let mut wake = node
        .ok(&[&["watch", "run", "--wait", "--"], command].concat())
        .remove(1);
    assert_eq!(types(&wake), ["finished"]);
    wake["events"][0].take()
}

#[test]
fn a_status_is_not_mistaken_for_a_signal() {
    let node = Node::started();
    for (script, code, signal) in [
        ("true", json!(0), json!(null)),
        ("exit 137", json!(137), json!(null)),
        ("kill -9 $$", json!(null), json!(9)),
        ("kill -TERM 0", json!(null), json!(15)),
    ] {
        let end = finished(&node, &[script]);
        assert_eq!((&end["code"], &end["signal"]), (&code, &signal), "{script}");
    }
}

#[test]
fn a_program_that_cannot_start_is_refused() {
    let node = Node::started();
    write(&node, "plain", "true");
    for command in [&["no-such-program", "x"][..], &["no-such-program x"], &["./plain"]] {
        let start = node.call(&[&["watch", "run", "--"], command].concat());
        start.refused("invalid", "cannot be run");
    }
    let start = node.call(&["watch", "run", "--match", "(", "--", "touch ran"]);
    start.refused("invalid", "(");
    assert!(node.ok(&["ls"]).is_empty() && !node.work().join("ran").exists());
}

#[test]
fn one_that_ends_while_the_node_is_dead_is_told_with_its_status() {
    let mut node = Node::started();
    let script = format!("echo >> runs; {UNTIL_GO}; echo 'error: no room'; touch done; exit 4");
    let watch = node.one(&["watch", "run", "--", &script]);
    node.signal(Signal::KILL);
    write(&node, "go", "");
    until("it ends", || node.work().join("done").exists());
    node.start(&[]);
    let end = &node.one(&["wait"])["events"][0];
    assert_eq!((&end["code"], text(&end["text"])), (&json!(4), "error: no room"));
    assert_eq!(fs::read_to_string(node.work().join("runs")).unwrap(), "\n");
    assert_eq!(node.words(&["logs", text(&watch["id"])]).stdout, "error: no room\n");
}

#[test]
fn stop_ends_all_that_it_started_even_after_a_restart() {
    for run in [
        "sh script",
        "perl -e 'setpgrp; exec @ARGV' sh script",
        "(sh script &); sleep 300",
    ] {
        let mut node = Node::started();
        write(&node, "script", &format!("trap '' TERM; {FORK}; wait"));
        node.one(&["watch", "run", "--", run]);
        let forked = Forked::wait_for(&node);
        node.restart();
        assert_eq!(forked.alive(&node), 2, "{run}");
        node.one(&["thread", "stop", "t"]);
        assert_eq!(forked.alive(&node), 0, "{run}");
    }
}

#[test]
fn a_cancelled_command_may_clean_up() {
    let node = Node::started();
    let script = "trap 'echo bye; exit' TERM; touch ready; sleep 300 & wait";
    let watch = node.one(&["watch", "run", "--", script]);
    until("it is ready", || node.work().join("ready").exists());
    node.one(&["cancel", text(&watch["id"])]);
    assert_eq!(node.words(&["logs", text(&watch["id"])]).stdout, "bye\n");
}

#[test]
fn a_child_that_holds_the_output_does_not_hide_the_end() {
    let node = Node::started();
    assert_eq!(finished(&node, &[FORK])["code"], 0);
    assert_eq!(Forked::wait_for(&node).alive(&node), 0);
}

#[test]
fn a_flood_keeps_its_start_and_its_end() {
    let node = Node::started();
    let end = finished(
        &node,
        &["echo first; yes 0123456789abcde | head -c 80000000; echo last"],
    );
    let log = fs::read_to_string(text(&end["log"])).unwrap();
    assert!(log.starts_with("first\n") && log.ends_with("\nlast\n") && log.contains(" bytes were not kept]\n"));
    assert!((64 << 20..=65 << 20).contains(&log.len()), "{}", log.len());
    assert_eq!(
        fs::metadata(text(&end["log"])).unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert!(text(&end["text"]).len() <= 4096 && text(&end["text"]).ends_with("\nlast"));
}

#[test]
fn it_has_the_starters_environment_whose_secrets_are_kept_nowhere() {
    let mut node = Node::started();
    node.env.insert("GH_TOKEN", "open-sesame-1234".into());
    node.env.insert("COLOUR", "teal".into());
    let end = finished(&node, &["echo $COLOUR $GH_TOKEN ${#GH_TOKEN}"]);
    assert!(text(&end["text"]).starts_with("teal ") && text(&end["text"]).ends_with(" 16"));
    let found = Running::new(node.program("grep").args(["-rl", "open-sesame"]).arg(node.home())).finish();
    assert_eq!(found.stdout, "");
}

#[test]
fn the_starters_token_is_hidden_by_a_node_that_never_had_it() {
    let mut node = Node::started();
    let own = node.env.insert("GH_TOKEN", "0123456789abcdef0123".into()).unwrap();
    node.one(&["watch", "run", "--", &format!("{UNTIL_GO}; echo it is $GH_TOKEN")]);
    node.env.insert("GH_TOKEN", own);
    node.restart();
    write(&node, "go", "");
    let end = &node.one(&["wait"])["events"][0];
    assert!(text(&end["text"]).starts_with("it is ***"), "{end}");
    assert!(!fs::read_to_string(text(&end["log"])).unwrap().contains("0123"));
}

#[test]
fn logs_follows_a_command_to_its_end() {
    let node = Node::started();
    let watch = node.one(&["watch", "run", "--", &format!("echo one; {UNTIL_GO}; printf two")]);
    let follower = node.spawn(&["logs", text(&watch["id"]), "--follow"]);
    assert_eq!(follower.object()["text"], "one\n");
    write(&node, "go", "");
    assert_eq!(follower.object()["text"], "two");
    assert_eq!(follower.finish().code, Some(0));
    let timer = node.one(&["watch", "timer", "5m"]);
    node.call(&["logs", text(&timer["id"])]).refused("invalid", "`run`");
}

#[test]
fn a_process_is_followed_across_a_restart_and_never_signalled() {
    let mut node = Node::started();
    let process = Running::new(node.program("sh").args(["-c", UNTIL_GO]));
    let id = process.id().to_string();
    node.one(&["watch", "pid", &id]);
    node.one(&["thread", "stop", "t"]);
    node.one(&["watch", "pid", &id]);
    node.restart();
    write(&node, "go", "");
    // It is not reaped before this, so it is a zombie that has ended.
    assert_eq!(types(&node.one(&["wait"])), ["finished"]);
    assert_eq!(process.finish().code, Some(0));
    node.call(&["watch", "pid", &id]).refused("not_found", &id);
}

#[test]
fn a_process_is_refused_over_a_port() {
    let mut node = Node::stopped();
    listen(&mut node, &[]);
    node.call(&["watch", "pid", "1"]).refused("not_permitted", "port");
}
