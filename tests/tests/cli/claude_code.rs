//! The Claude Code adapter, on hook input that these tests write. `wakeful-agents` runs the real program.

use std::{
    fs,
    io::{Seek, Write},
    path::Path,
    process::Command,
};

use serde_json::{Value, json};
use wakeful_tests::node::{Done, Node, Running, until};

use crate::text;

/// A home that is set up, as a shell of session `s` sees it.
fn session(mut node: Node) -> Node {
    node.env.remove("WAKEFUL_THREAD");
    node.env.insert("CLAUDE_CODE_SESSION_ID", "s".into());
    node.env.insert(
        "CLAUDE_CONFIG_DIR",
        node.work().join("their folder").display().to_string(),
    );
    node.one(&["setup", "claude-code", "--yes"]);
    quiet(&node, "SessionStart", json!({}));
    node
}

fn fed(mut command: Command, input: &str) -> Command {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
    command.stdin(file);
    command
}

/// The command that setup wrote for an event, as Claude Code would run it.
fn hook(node: &Node, event: &str, flags: &str, mut input: Value) -> Command {
    let settings = fs::read_to_string(Path::new(&node.env["CLAUDE_CONFIG_DIR"]).join("settings.json")).unwrap();
    let settings: Value = serde_json::from_str(&settings).unwrap();
    let mut shell = node.program("sh");
    let command = text(&settings["hooks"][event][0]["hooks"][0]["command"]);
    shell
        .env_remove("WAKEFUL_HOME")
        .arg("-c")
        .arg(format!("exec env {command} {flags}"));
    input["session_id"] = json!("s");
    input["hook_event_name"] = json!(event);
    fed(shell, &input.to_string())
}

fn start(node: &Node, event: &str) -> Running {
    Running::new(&mut hook(node, event, "", json!({})))
}

#[track_caller]
fn quiet(node: &Node, event: &str, input: Value) -> Done {
    let done = Running::new(&mut hook(node, event, "", input)).finish();
    assert_eq!((done.code, done.stderr.as_str()), (Some(0), ""), "{done:?}");
    done
}

fn thread(node: &Node) -> Value {
    node.one(&["thread", "show", "s"])
}

/// A waiter that has reported the end of a turn.
fn waiter(node: &Node) -> Running {
    node.one(&["watch", "timer", "1h"]);
    quiet(node, "UserPromptSubmit", json!({}));
    let waiter = start(node, "Stop");
    until("the turn has ended", || thread(node)["turn"] == "idle");
    waiter
}

fn news(node: &Node, note: &str) {
    node.one(&["watch", "timer", "100ms", "--note", note]);
}

fn held_news(node: &Node, note: &str) {
    news(node, note);
    until("a wake is held", || thread(node)["wakes"].to_string().contains(note));
}

#[test]
fn a_waiter_outlasts_the_node_and_accepts_its_wake_before_it_exits_2() {
    let mut node = session(Node::started());
    let waiter = waiter(&node);
    node.restart();
    news(&node, "tea");
    let done = waiter.finish();
    assert!(done.code == Some(2) && done.stderr.contains("tea"), "{done:?}");
    let thread = thread(&node);
    assert_eq!(
        (text(&thread["wakes"][0]["delivery"]["state"]), text(&thread["turn"])),
        ("accepted", "running")
    );
    assert_eq!(thread["watches"][0]["state"], "pending");
}

#[test]
fn nothing_but_a_wake_exits_2() {
    let node = session(Node::stopped());
    let stop = r#"{"session_id": "s", "hook_event_name": "Stop"}"#;
    let code = |arguments: &[&str], input| Running::new(&mut fed(node.command(arguments), input)).finish().code;
    for arguments in [
        &["hook"][..],
        &["hook", "nobody"],
        &["--json", "hook", "claude-code", "--later-flag"],
    ] {
        assert_eq!(code(arguments, stop), Some(1), "{arguments:?}");
    }
    for input in ["", "{", "[]", r#"{"session_id": "", "hook_event_name": "Stop"}"#] {
        assert_eq!(code(&["hook", "claude-code"], input), Some(1), "{input}");
    }
    assert_eq!(
        code(
            &["hook", "claude-code"],
            r#"{"session_id": "s", "hook_event_name": "Later"}"#
        ),
        Some(0)
    );
    fs::write(node.home().join("store.redb"), "").unwrap();
    assert_eq!(
        code(&["hook", "claude-code"], stop),
        Some(0),
        "with no node, in a session that has not used one"
    );
    node.call(&["watch", "timer", "1h"]).refused("unavailable", "no node");
    assert_eq!(code(&["hook", "claude-code"], stop), Some(1), "with no node");
}

#[test]
fn a_session_that_watches_nothing_starts_no_node_and_leaves_no_record() {
    let node = session(Node::autostarting());
    let live = || {
        for event in ["SessionStart", "UserPromptSubmit", "Stop", "StopFailure", "SessionEnd"] {
            assert_eq!(quiet(&node, event, json!({"permission_mode": "default"})).stdout, "");
        }
    };
    live();
    assert!(!node.home().join("store.redb").exists());
    node.one(&["status"]);
    live();
    assert_eq!(node.one(&["status"])["threads"], 0);
}

#[test]
fn a_waiter_leaves_quietly_when_replaced_or_with_nothing_to_wait_for() {
    let node = session(Node::started());
    let older = waiter(&node);
    let older = std::thread::spawn(|| older.finish());
    until("a newer subscriber has replaced it", || {
        node.call(&["wait", "--timeout", "0"]);
        older.is_finished()
    });
    assert_eq!(older.join().unwrap().code, Some(0));
    let newer = waiter(&node);
    node.one(&["thread", "stop", "s"]);
    assert_eq!(newer.finish().code, Some(0));
    quiet(&node, "Stop", json!({}));
}

#[test]
fn a_waiter_asks_to_be_renewed_before_its_timeout() {
    let node = session(Node::started());
    node.one(&["watch", "timer", "1h"]);
    let done = Running::new(&mut hook(&node, "Stop", "--rearm-after 100ms", json!({}))).finish();
    assert!(
        done.code == Some(2) && done.stderr.contains("End your turn"),
        "{done:?}"
    );
}

#[test]
fn a_waiter_whose_host_has_died_leaves_the_wake_in_the_node() {
    let node = session(Node::started());
    held_news(&node, "tea");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        Running::new(hook(&node, "Stop", "", json!({})).stderr(writer))
            .finish()
            .code,
        Some(1)
    );
    assert_eq!(quiet(&node, "SessionStart", json!({"source": "resume"})).stdout, "");
    assert!(quiet(&node, "UserPromptSubmit", json!({})).stdout.contains("tea"));
}

#[test]
fn a_backlog_is_handed_over_once_at_a_prompt() {
    let node = session(Node::started());
    node.one(&["watch", "timer", "1h"]);
    for end in ["SessionEnd", "StopFailure"] {
        quiet(&node, end, json!({}));
        assert_eq!(thread(&node)["turn"], "blocked");
        held_news(&node, end);
        assert!(quiet(&node, "UserPromptSubmit", json!({})).stdout.contains(end));
        assert_eq!(quiet(&node, "UserPromptSubmit", json!({})).stdout, "");
        assert_eq!(thread(&node)["turn"], "running");
    }
}

#[test]
fn of_several_waiters_only_one_tells_a_wake() {
    let node = session(Node::started());
    for _ in 0..5 {
        quiet(&node, "UserPromptSubmit", json!({}));
        node.one(&["watch", "timer", "1ms"]);
        let waiters = [(); 4].map(|()| start(&node, "Stop"));
        let codes = waiters.map(|waiter| waiter.finish().code);
        assert_eq!(codes.iter().filter(|code| **code == Some(2)).count(), 1, "{codes:?}");
    }
}

#[test]
fn auto_watch_is_off_until_asked_for_and_outlasts_another_setup() {
    let node = session(Node::started());
    let settings = || fs::read_to_string(Path::new(&node.env["CLAUDE_CONFIG_DIR"]).join("settings.json")).unwrap();
    let before = settings();
    assert!(!before.contains("PostToolUse"));
    node.one(&["setup", "claude-code", "--yes", "--auto-watch"]);
    node.one(&["setup", "claude-code", "--yes"]);
    let pull = node.github.repo("acme/app").open_pull("Fix");
    let input = json!({"tool_name": "Bash", "tool_input": {"command": "gh pr create"}, "tool_response": {"stdout": pull.url()}});
    assert!(
        quiet(&node, "PostToolUse", input)
            .stdout
            .contains("Watching pull request #1")
    );
    assert_eq!(thread(&node)["watches"][0]["kind"], "pr");
    assert_eq!(node.call(&["doctor"]).code, Some(0));
    fs::write(Path::new(&node.env["CLAUDE_CONFIG_DIR"]).join("settings.json"), &before).unwrap();
    assert!(node.words(&["doctor"]).stdout.contains("lacks its hook"));
    node.one(&["setup", "claude-code", "--yes"]);
    node.one(&["setup", "--yes", "--undo", "--auto-watch"]);
    assert_eq!(settings(), before);
}

#[test]
fn only_bypassing_permissions_is_full_access() {
    let node = session(Node::started());
    node.one(&["watch", "timer", "1h"]);
    for mode in ["default", "bypassPermissions", "acceptEdits", "plan", "aLaterMode"] {
        quiet(&node, "UserPromptSubmit", json!({"permission_mode": mode}));
        assert_eq!(thread(&node)["access"] == "full", mode == "bypassPermissions", "{mode}");
    }
}

/// Calls a tool through `wakeful mcp`, whose copy of the session id is stale.
fn call_tool(node: &Node, name: &str, arguments: &Value) -> Value {
    let client =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let (reader, mut writer) = std::io::pipe().unwrap();
    let server = Running::new(
        node.command(&["mcp"])
            .env("CLAUDE_CODE_SESSION_ID", "stale")
            .stdin(reader),
    );
    writeln!(
        writer,
        "{}",
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client})
    )
    .unwrap();
    server.object();
    writeln!(
        writer,
        "{}",
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
    )
    .unwrap();
    let call = json!({"name": name, "arguments": arguments});
    writeln!(
        writer,
        "{}",
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call})
    )
    .unwrap();
    server.object()["result"].take()
}

fn stamped_call(node: &Node, name: &str, arguments: Value, mut input: Value) -> Value {
    input["tool_name"] = json!(format!("mcp__wakeful__{name}"));
    input["tool_input"] = arguments;
    let [output] = quiet(node, "PreToolUse", input).objects().try_into().unwrap();
    assert!(
        !output.to_string().contains("ecision"),
        "the hook must grant nothing: {output}"
    );
    call_tool(node, name, &output["hookSpecificOutput"]["updatedInput"])
}

#[test]
fn a_tool_call_reaches_the_live_session_with_its_access_and_a_subagent_is_refused() {
    let node = session(Node::started());
    let watch = |input| stamped_call(&node, "watch_command", json!({"command": "false"}), input);
    for input in [
        json!({"permission_mode": "default"}),
        json!({"permission_mode": "bypassPermissions", "agent_id": "a"}),
    ] {
        let refusal = watch(input);
        assert!(
            refusal["isError"] == true && refusal.to_string().contains("not_permitted"),
            "{refusal}"
        );
    }
    let started = watch(json!({"permission_mode": "bypassPermissions"}));
    assert_ne!(started["isError"], true, "{started}");
    assert_eq!(thread(&node)["watches"].as_array().unwrap().len(), 1);
}

#[test]
fn without_hooks_a_start_is_refused_but_waiting_in_the_shell_works() {
    let node = session(Node::started());
    let unstamped = call_tool(&node, "watch_command", &json!({"command": "false"}));
    assert!(
        unstamped["isError"] == true && unstamped.to_string().contains("setup claude-code"),
        "{unstamped}"
    );
    node.one(&["setup", "claude-code", "--undo", "--yes"]);
    node.call(&["watch", "timer", "1h"])
        .refused("unavailable", "setup claude-code");
    assert_eq!(node.ok(&["watch", "timer", "100ms", "--wait"]).len(), 2);
}

#[test]
fn the_mode_that_the_hooks_saw_applies_to_a_sessions_first_start() {
    let mut node = session(Node::stopped());
    quiet(&node, "UserPromptSubmit", json!({"permission_mode": "plan"}));
    node.start(&[]);
    let command = ["watch", "cmd", "--", "touch ran; false"];
    node.call(&command).refused("not_permitted", "restricted");
    assert!(!node.work().join("ran").exists());
    quiet(
        &node,
        "UserPromptSubmit",
        json!({"permission_mode": "bypassPermissions"}),
    );
    node.one(&command);
    node.env.insert("CLAUDE_CODE_SESSION_ID", "unhooked".into());
    node.call(&command).refused("unavailable", "hooks are not running");
}

#[test]
fn an_operators_route_stands_until_it_is_cleared() {
    let mut node = session(Node::stopped());
    node.configure("[hosts.exec.mine]\ncommand = [\"true\"]");
    node.start(&[]);
    node.one(&["thread", "set", "s", "--route", "exec:mine"]);
    node.one(&["watch", "timer", "1h"]);
    stamped_call(
        &node,
        "watch_timer",
        json!({"duration": "2h"}),
        json!({"permission_mode": "bypassPermissions"}),
    );
    quiet(&node, "UserPromptSubmit", json!({"permission_mode": "plan"}));
    let kept = thread(&node);
    assert_eq!(
        [&kept["route"]["host"], &kept["turn"], &kept["access"]].map(text),
        ["exec", "idle", "restricted"]
    );
    node.one(&["thread", "set", "s", "--route", "none"]);
    node.one(&["watch", "timer", "3h"]);
    assert_eq!(thread(&node)["route"]["host"], "claude-code");
}
