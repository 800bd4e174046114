//! `wakeful mcp`, spoken to in JSON-RPC as an agent's host speaks to it.

use std::{
    fs,
    io::{self, PipeWriter, Write},
};

use serde_json::{Value, json};
use wakeful_tests::node::{Node, Running, until};

use crate::{
    commands::{FORK, Forked},
    remote::listen,
    text, types,
};

struct Session {
    server: Running,
    input: PipeWriter,
    last_id: u32,
}

impl Session {
    fn spawn(node: &Node, flags: &[&str]) -> Self {
        let (output, input) = io::pipe().unwrap();
        Self {
            server: Running::new(node.command(&["mcp"]).args(flags).stdin(output)),
            input,
            last_id: 0,
        }
    }

    fn open(node: &Node, flags: &[&str]) -> Self {
        let mut session = Self::spawn(node, flags);
        session.initialize();
        session
    }

    fn initialize(&mut self) -> Value {
        let client = json!({"name": "test", "version": "1"});
        let hello = self.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        );
        self.notify("notifications/initialized", json!({}));
        hello
    }

    fn notify(&mut self, method: &str, params: Value) {
        writeln!(
            self.input,
            "{}",
            json!({"jsonrpc": "2.0", "method": method, "params": params})
        )
        .unwrap();
    }

    fn send(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        let request = json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        writeln!(self.input, "{request}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        let answer = std::iter::repeat_with(|| self.server.object()).find(|answer| answer["id"] == self.last_id);
        let mut answer = answer.unwrap();
        assert!(answer["error"].is_null(), "{answer}");
        answer["result"].take()
    }

    #[track_caller]
    fn call(&mut self, name: &str, arguments: Value) -> Value {
        let mut result = self.ask("tools/call", json!({"name": name, "arguments": arguments}));
        assert!(
            result["isError"] == false && result["content"][0]["text"].is_string(),
            "{result}"
        );
        result["structuredContent"].take()
    }

    #[track_caller]
    fn refused(&mut self, name: &str, arguments: Value, cause: &str) {
        let result = self.ask("tools/call", json!({"name": name, "arguments": arguments}));
        assert!(
            result["isError"] == true && text(&result["content"][0]["text"]).contains(cause),
            "{result}"
        );
    }
}

#[test]
fn tools_are_listed_truthfully_with_no_node() {
    let node = Node::autostarting();
    let mut session = Session::spawn(&node, &[]);
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    assert!(session.ask("server/discover", json!({"_meta": meta}))["capabilities"]["tools"].is_object());
    assert!(text(&session.initialize()["instructions"]).contains("end your turn"));
    let listed = session.ask("tools/list", json!({}));
    let with = |hint: &str| {
        let tools = listed["tools"].as_array().unwrap().iter();
        tools
            .filter(|tool| tool["annotations"][hint] == true)
            .map(|tool| text(&tool["name"]))
            .collect::<Vec<_>>()
    };
    let bytes = listed["tools"].to_string().len();
    assert!(bytes < 14_000, "an agent reads all {bytes} bytes on every turn");
    assert_eq!(with("readOnlyHint"), ["list_watches"]);
    assert_eq!(with("destructiveHint"), ["watch_run", "watch_until", "watch_command"]);
    drop(session.input);
    assert_eq!(session.server.finish().code, Some(0));
    assert!(!node.home().join("node.sock").exists());
}

#[test]
fn a_session_starts_the_node_and_outlasts_it() {
    let node = Node::autostarting();
    let mut session = Session::open(&node, &[]);
    let long = session.call("watch_timer", json!({"duration": "1h"}));
    node.ok(&["shutdown"]);
    assert_eq!(
        session.call("cancel_watch", json!({"watchId": long["watchId"]}))["state"],
        "cancelled"
    );
    session.call("watch_timer", json!({"duration": "10ms"}));
    drop(session);
    assert_eq!(types(&node.one(&["wait"])), ["timer"]);
}

#[test]
fn a_tool_takes_the_configured_defaults_and_can_change_them() {
    let mut node = Node::stopped();
    node.configure("[defaults.timer]\nnote = 'house rules'");
    node.start(&[]);
    let mut session = Session::open(&node, &[]);
    let started = session.call("watch_timer", json!({"duration": "1h"}));
    assert_eq!(node.one(&["ls"])["note"], "house rules");
    session.call("edit_watch", json!({"watchId": started["watchId"], "note": "my own"}));
    assert_eq!(node.one(&["ls"])["note"], "my own");
}

#[test]
fn the_model_cannot_choose_its_thread() {
    let mut node = Node::started();
    let theirs = node.one(&["watch", "timer", "1h"]);
    let mut session = Session::open(&node, &["--thread", "mine"]);
    assert_eq!(session.call("list_watches", json!({}))["watches"], json!([]));
    session.refused("cancel_watch", json!({"watchId": theirs["id"]}), text(&theirs["id"]));
    let edit = json!({"watchId": theirs["id"], "note": "mine now"});
    session.refused("edit_watch", edit, text(&theirs["id"]));
    node.env.remove("WAKEFUL_THREAD");
    Session::open(&node, &[]).refused("watch_timer", json!({"duration": "2h", "thread": "t"}), "wakeful setup");
    assert_eq!(node.one(&["ls"])["state"], "pending");
}

#[test]
fn a_refusal_is_a_tool_error_with_its_cause() {
    let mut node = Node::stopped();
    let mut session = Session::open(&node, &[]);
    session.refused("list_watches", json!({}), "no node is running");
    node.start(&[]);
    session.refused("watch_timer", json!({"duration": "soon"}), "soon");
    session.refused("watch_clock", json!({}), "no tool");
}

#[test]
fn a_command_needs_leave_and_runs_where_the_server_does() {
    let mut node = Node::started();
    node.env.insert("PATH", "/bin:/usr/bin:/servers/own".into());
    let command = json!({"command": "echo $PATH > ran"});
    Session::open(&node, &[]).refused("watch_until", command.clone(), "access");
    assert!(!node.work().join("ran").exists());
    let mut allowed = Session::open(&node, &["--allow-commands"]);
    allowed.call("watch_until", command.clone());
    assert_eq!(
        fs::read_to_string(node.work().join("ran")).unwrap().trim(),
        node.env["PATH"]
    );
    node.ok(&["thread", "set", "t", "--access", "restricted"]);
    allowed.refused("watch_until", command, "access");
}

#[test]
fn a_tools_command_has_the_servers_environment() {
    let mut node = Node::started();
    node.env.insert("WHOSE", "the server's".into());
    Session::open(&node, &["--allow-commands"]).call("watch_until", json!({"command": "echo $WHOSE"}));
    assert_eq!(node.one(&["wait"])["events"][0]["text"], "the server's");
}

#[test]
fn the_port_runs_no_tools_command() {
    let mut node = Node::stopped();
    listen(&mut node, &[]);
    node.ok(&["thread", "set", "t", "--access", "full"]);
    let mut session = Session::open(&node, &["--allow-commands"]);
    for tool in ["watch_run", "watch_until", "watch_command"] {
        session.refused(tool, json!({"command": "touch ran"}), "serve --allow-commands");
    }
    assert!(!node.work().join("ran").exists());
    session.call("watch_timer", json!({"duration": "1h"}));
}

#[test]
fn a_cancelled_call_leaves_no_watch_and_no_process() {
    let mut node = Node::stopped();
    node.configure("command_timeout = \"10m\"");
    node.start(&[]);
    let mut session = Session::open(&node, &["--allow-commands"]);
    let arguments = json!({"command": format!("{FORK}; wait")});
    session.send("tools/call", json!({"name": "watch_until", "arguments": arguments}));
    let forked = Forked::wait_for(&node);
    session.notify("notifications/cancelled", json!({"requestId": session.last_id}));
    until("the command is killed", || forked.alive(&node) == 0);
    assert_eq!(session.call("list_watches", json!({}))["watches"], json!([]));
}
