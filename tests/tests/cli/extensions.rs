//! The adapters for Copilot CLI and Pi, with the test in the extension's place. `wakeful-agents` runs the real ones.

use std::{
    fs,
    io::{self, PipeWriter, Write},
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use wakeful_tests::node::{Node, Running, Signal, until};

use crate::text;

/// A node whose commands come from a shell in Pi's session `s`.
fn in_a_session() -> Node {
    let mut node = Node::started();
    node.env.remove("WAKEFUL_THREAD");
    node.env.insert("PI_SESSION_ID", "s".into());
    node
}

struct Bridge {
    program: Running,
    input: PipeWriter,
}

impl Bridge {
    fn open(node: &Node) -> Self {
        let (reader, input) = io::pipe().unwrap();
        let program = Running::new(node.command(&["hook", "extension", "pi", "s"]).stdin(reader));
        assert!(program.object()["tools"][0]["name"].is_string());
        let mut bridge = Self { program, input };
        bridge.tell(&json!({"is": "state", "turn": "idle", "access": "restricted"}));
        bridge
    }

    fn tell(&mut self, report: &Value) {
        writeln!(self.input, "{report}").unwrap();
    }

    fn close(self) {
        drop(self.input);
        assert_eq!(self.program.finish().code, Some(0));
    }
}

fn thread(node: &Node) -> Value {
    node.one(&["thread", "show", "s"])
}

fn extensions(node: &Node, folder: &str) -> PathBuf {
    Path::new(&node.env["HOME"]).join(folder).join("extensions")
}

/// What doctor says of each hop that fails.
fn failures(node: &Node) -> String {
    let hops = node.call(&["doctor"]).objects();
    let failed = hops.iter().filter(|hop| hop["ok"] == false);
    failed.map(|hop| text(&hop["detail"])).collect()
}

#[test]
fn setup_finds_each_host_and_undoing_leaves_the_users_own_files() {
    for (folder, script) in [(".pi/agent", "index.ts"), (".copilot", "extension.mjs")] {
        let node = Node::stopped();
        let extensions = extensions(&node, folder);
        fs::create_dir_all(&extensions).unwrap();
        fs::write(extensions.join("own.ts"), "").unwrap();
        let files = [script, "link.mjs", "install.json"].map(|name| extensions.join("wakeful").join(name));
        node.one(&["setup", "--yes"]);
        assert!(files.iter().all(|file| file.exists()), "{folder}");
        node.one(&["setup", "--yes", "--undo"]);
        assert!(!files.iter().any(|file| file.exists()), "{folder}");
        assert!(extensions.join("own.ts").exists());
    }
}

#[test]
fn doctor_names_a_stale_extension_and_a_switch_that_is_off() {
    let node = Node::started();
    let extensions = extensions(&node, ".copilot");
    node.one(&["setup", "copilot", "--yes"]);
    assert!(failures(&node).contains("\"experimental\": true"));
    fs::write(
        extensions.with_file_name("settings.json"),
        "// Mine.\n{\"experimental\": true}",
    )
    .unwrap();
    assert_eq!(failures(&node), "");
    fs::write(extensions.join("wakeful/link.mjs"), "").unwrap();
    assert!(failures(&node).contains("wakeful setup copilot"));
}

#[test]
fn a_shell_is_promised_a_wake_only_while_the_extension_runs() {
    let node = in_a_session();
    let start = ["watch", "timer", "1h"];
    node.call(&start).refused("unavailable", "extension is not running");
    let bridge = Bridge::open(&node);
    node.one(&start);
    assert_eq!(thread(&node)["access"], "restricted");
    bridge.close();
    node.call(&start).refused("unavailable", "extension is not running");
}

#[test]
fn a_wake_is_offered_under_one_id_until_it_is_taken() {
    let node = in_a_session();
    let first = Bridge::open(&node);
    node.one(&["watch", "timer", "1ms"]);
    let offer = first.program.object();
    drop(first);
    let mut second = Bridge::open(&node);
    assert_eq!(second.program.object(), offer);
    second.tell(&json!({"is": "taken", "wake": offer["id"]}));
    until("it is accepted", || {
        thread(&node)["wakes"][0]["delivery"]["state"] == "accepted"
    });
}

#[test]
fn an_interrupt_outlasts_both_the_node_and_the_session() {
    let mut node = in_a_session();
    let mut bridge = Bridge::open(&node);
    node.one(&["watch", "timer", "1h"]);
    node.signal(Signal::KILL);
    bridge.tell(&json!({"is": "interrupted"}));
    bridge.close();
    node.start(&[]);
    let _resumed = Bridge::open(&node);
    until("the watch is cancelled", || {
        thread(&node)["watches"][0]["state"] == "cancelled"
    });
}
