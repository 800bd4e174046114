//! Command watches with real processes: what they are given, what they cost, and that none is left behind.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};
use wakeful_tests::node::{Node, Running, Signal, until};

use crate::{remote::listen, text, types};

/// Leaves a child that holds both pipes, and writes its own id and the child's to `pids`.
pub(crate) const FORK: &str = "sleep 300 & echo $$ $! > pids.new; mv pids.new pids";

/// Runs what follows in a process group of its own. Unlike `timeout`, macOS has it.
const OWN_GROUP: &str = "perl -e 'setpgrp; exec @ARGV'";

/// Replaces a file in one step, so that no run sees half of it.
pub(crate) fn write(node: &Node, name: &str, content: &str) {
    fs::write(node.work().join("draft"), content).unwrap();
    fs::rename(node.work().join("draft"), node.work().join(name)).unwrap();
}

/// The processes of a run of [`FORK`].
pub(crate) struct Forked(String);

impl Forked {
    pub(crate) fn wait_for(node: &Node) -> Self {
        until("the command has forked", || node.work().join("pids").exists());
        Self(
            fs::read_to_string(node.work().join("pids"))
                .unwrap()
                .trim()
                .replace(' ', ","),
        )
    }

    /// A zombie is dead: in a container, nothing may reap it.
    pub(crate) fn alive(&self, node: &Node) -> usize {
        let states = Running::new(node.program("ps").args(["-o", "stat=", "-p", &self.0]))
            .finish()
            .stdout;
        states.lines().filter(|state| !state.trim().starts_with('Z')).count()
    }

    #[track_caller]
    fn die(&self, node: &Node) {
        until("the command and its child are dead", || self.alive(node) == 0);
    }
}

/// Has `end` interrupt a watch's second run, which nothing else would end while the test lasts: as it is, after it
/// has left its process group, as `timeout` does, and after its parent has exited too.
fn nothing_outlives(end: impl Fn(&mut Node, &str)) {
    for run in [
        "sh script".into(),
        format!("env -i {OWN_GROUP} /bin/sh script"),
        format!("({OWN_GROUP} sh script &); sleep 300"),
    ] {
        let mut node = Node::brisk("command_timeout = \"5m\"");
        write(&node, "script", &format!("trap '' TERM; {FORK}; wait"));
        let watch = node.one(&["watch", "cmd", "--", &format!("test -e hang || exit 1; {run}")]);
        write(&node, "hang", "");
        let forked = Forked::wait_for(&node);
        assert_eq!(forked.alive(&node), 2);
        end(&mut node, text(&watch["id"]));
        forked.die(&node);
    }
}

pub(crate) fn first_event(node: &Node) -> Value {
    node.one(&["wait"])["events"][0].take()
}

#[test]
fn no_process_outlives_a_cancel() {
    nothing_outlives(|node, id| drop(node.ok(&["cancel", id])));
}

#[test]
fn no_process_outlives_stop() {
    nothing_outlives(|node, _| {
        node.ok(&["thread", "stop", "t"]);
        assert_eq!(Forked::wait_for(node).alive(node), 0);
    });
}

#[test]
fn no_process_outlives_the_threads_access() {
    nothing_outlives(|node, _| {
        node.ok(&["thread", "set", "t", "--access", "restricted"]);
        assert_eq!(first_event(node)["reason"], "access_lost");
    });
}

#[test]
fn no_process_outlives_a_terminated_node() {
    nothing_outlives(|node, _| assert_eq!(node.signal(Signal::TERM).code, Some(0)));
}

#[test]
fn no_process_outlives_a_killed_node() {
    nothing_outlives(|node, _| drop(node.signal(Signal::KILL)));
}

#[test]
fn no_process_outlives_a_timeout_which_means_not_yet() {
    let node = Node::brisk("command_timeout = \"1s\"");
    let watch = node.one(&["watch", "cmd", "--every", "1h", "--", &format!("{FORK}; wait")]);
    assert!(
        watch["state"] == "pending" && text(&watch["current"]["summary"]).contains("no exit within 1s"),
        "{watch}"
    );
    assert!(
        text(&watch["text"]).contains("over 1s will be killed and run again each time"),
        "{watch}"
    );
    Forked::wait_for(&node).die(&node);
}

#[test]
fn stop_kills_a_first_run_and_refuses_its_start() {
    let node = Node::brisk("command_timeout = \"5m\"");
    let starting = node.spawn(&["watch", "output", "--", &format!("{FORK}; wait")]);
    let forked = Forked::wait_for(&node);
    node.ok(&["thread", "stop", "t"]);
    forked.die(&node);
    starting.finish().refused("stopped", "");
}

#[test]
fn a_background_child_that_holds_the_pipe_delays_nothing_and_dies_with_its_run() {
    let node = Node::brisk("command_timeout = \"5m\"");
    let wake = &node.ok(&["watch", "cmd", "--wait", "--", &format!("{FORK}; echo up")])[1];
    assert_eq!((types(wake), text(&wake["events"][0]["text"])), (vec!["exited"], "up"));
    Forked::wait_for(&node).die(&node);
}

#[test]
fn an_orphan_in_a_group_of_its_own_dies_with_its_run() {
    let node = Node::brisk("command_timeout = \"5m\"");
    write(&node, "script", &format!("{FORK}; wait"));
    node.ok(&[
        "watch",
        "cmd",
        "--",
        &format!("{OWN_GROUP} sh script & until test -e pids; do sleep 0.05; done"),
    ]);
    Forked::wait_for(&node).die(&node);
}

#[test]
fn a_command_that_suspends_its_guard_holds_up_stop_only_for_a_time() {
    let node = Node::brisk("command_timeout = \"5m\"\nfirst_read = \"500ms\"");
    node.ok(&["watch", "cmd", "--", &format!("{FORK}; kill -s STOP 0")]);
    let forked = Forked::wait_for(&node);
    node.ok(&["thread", "stop", "t"]);
    forked.die(&node);
}

#[test]
fn endless_output_ends_an_output_watch_and_is_refused_at_the_start() {
    let node = Node::brisk("command_timeout = \"5m\"");
    node.call(&["watch", "output", "--", "yes"])
        .refused("invalid", "narrower");
    node.ok(&["watch", "output", "--", "test -e flood && yes"]);
    write(&node, "flood", "");
    assert_eq!(first_event(&node)["reason"], "output_too_long");
}

#[test]
fn a_probe_keeps_only_the_end_of_a_flood() {
    let node = Node::brisk("");
    node.ok(&[
        "watch",
        "cmd",
        "--exit-code",
        "3,7",
        "--",
        "yes | head -c 20000000; echo end >&2; exit 7",
    ]);
    let event = first_event(&node);
    let tail = text(&event["text"]);
    assert!(
        event["code"] == 7 && tail.len() <= 2048 && tail.ends_with("y\nend"),
        "{event}"
    );
}

#[test]
fn an_endless_probe_times_out() {
    let node = Node::brisk("command_timeout = \"300ms\"");
    let watch = node.one(&["watch", "cmd", "--every", "1h", "--", "yes"]);
    assert!(text(&watch["current"]["summary"]).contains("no exit within"), "{watch}");
}

#[test]
fn bytes_that_are_not_text_become_text() {
    let node = Node::brisk("");
    node.ok(&["watch", "cmd", "--", r"printf 'a\377\000\033[2Jb'"]);
    assert_eq!(first_event(&node)["text"], "a\u{fffd}b");
}

#[test]
fn a_lost_directory_ends_the_watch_with_the_cause() {
    let node = Node::brisk("");
    let directory = node.work().join("gone");
    fs::create_dir(&directory).unwrap();
    let started = Running::new(
        node.command(&["watch", "output", "--", "echo same"])
            .current_dir(&directory),
    )
    .finish();
    assert_eq!(started.code, Some(0), "{started:?}");
    fs::remove_dir(&directory).unwrap();
    let event = first_event(&node);
    assert!(
        event["reason"] == "failures" && text(&event["cause"]).contains("gone does not exist"),
        "{event}"
    );
}

#[test]
fn a_program_that_cannot_start_is_refused() {
    let node = Node::brisk("");
    write(&node, "not-executable", "true");
    for kind in ["cmd", "output"] {
        for program in ["no-such-program", "./not-executable"] {
            node.call(&["watch", kind, "--", program]).refused("invalid", program);
            node.call(&["watch", kind, "--", program, "argument"])
                .refused("invalid", program);
        }
    }
    assert!(node.ok(&["ls"]).is_empty());
}

#[test]
fn a_command_has_the_starters_directory_path_and_arguments() {
    let mut node = Node::brisk("");
    let directory = node.work().canonicalize().unwrap().join("tools");
    fs::create_dir(&directory).unwrap();
    write(&node, "tools/probe", "#!/bin/sh\npwd; printf '[%s]' \"$@\"; cat");
    fs::set_permissions(directory.join("probe"), fs::Permissions::from_mode(0o700)).unwrap();
    node.env
        .insert("PATH", format!("{}:{}", directory.display(), node.env["PATH"]));
    let mut start = node.command(&["watch", "cmd", "--", "probe", "--json", "$HOME; *"]);
    let started = Running::new(start.current_dir(&directory)).finish();
    assert!(
        started.code == Some(0) && !started.stdout.starts_with('{'),
        "{started:?}"
    );
    assert_eq!(
        first_event(&node)["text"],
        format!("{}\n[--json][$HOME; *]", directory.display())
    );
}

#[test]
fn the_nodes_secrets_are_withheld_and_the_rest_of_its_environment_is_not() {
    let mut node = Node::stopped();
    node.env
        .extend(["WAKEFUL_TOKEN", "WAKEFUL_WEBHOOK_SECRET", "OTHER"].map(|name| (name, "set".into())));
    node.start(&[]);
    node.env.remove("OTHER");
    node.ok(&[
        "watch",
        "cmd",
        "--",
        "echo ${WAKEFUL_TOKEN-no} ${WAKEFUL_WEBHOOK_SECRET-no} $OTHER",
    ]);
    assert_eq!(first_event(&node)["text"], "no no set");
}

#[test]
fn the_port_runs_no_command_whatever_the_threads_access() {
    let mut node = Node::stopped();
    listen(&mut node, &[]);
    node.ok(&["thread", "set", "t", "--access", "full"]);
    for kind in ["cmd", "output"] {
        node.call(&["watch", kind, "--", "touch ran"])
            .refused("not_permitted", "--allow-commands");
    }
    assert!(!node.work().join("ran").exists());
    node.env.remove("WAKEFUL_ADDR");
    node.ok(&["watch", "cmd", "--", "touch ran"]);
    assert!(node.work().join("ran").exists());
}

#[test]
fn a_port_that_allows_commands_still_refuses_a_restricted_thread() {
    let mut node = Node::stopped();
    listen(&mut node, &["--allow-commands"]);
    assert_eq!(
        types(&node.ok(&["watch", "cmd", "--wait", "--", "true"])[1]),
        ["exited"]
    );
    node.ok(&["thread", "set", "t", "--access", "restricted"]);
    node.call(&["watch", "cmd", "--", "true"])
        .refused("not_permitted", "access");
}

#[test]
fn both_kinds_outlast_a_restart_in_mid_wait() {
    for (start, expected) in [
        (&["watch", "cmd", "--wait", "--", "grep", "new", "log"][..], "exited"),
        (
            &["watch", "output", "--wait", "--added-lines", "--", "cat", "log"],
            "output",
        ),
    ] {
        let mut node = Node::brisk("");
        write(&node, "log", "old\n");
        let waiting = node.spawn(start);
        assert_eq!(waiting.object()["state"], "pending");
        node.signal(Signal::KILL);
        write(&node, "log", "old\nnew\n");
        node.start(&[]);
        let wake = waiting.object();
        assert_eq!(
            (types(&wake), &wake["events"][0]["text"]),
            (vec![expected], &json!("new"))
        );
        assert_eq!(waiting.finish().code, Some(0));
    }
}
