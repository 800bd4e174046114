//! The stories that hold for Codex alone.

use std::{fs, io, process::Stdio};

use serde_json::{Value, json};

use super::{
    Codex,
    relay::{Caught, Relay},
};
use crate::{
    agents::{
        Agent, Scenario, model, sandbox,
        scenarios::{self, is_wake},
    },
    node::{self, Running, Signal, until},
};

const ADD: &str = "thread/queue/add";
const STEER: &str = "turn/steer";

type Stage = scenarios::Stage<Codex>;

pub(super) fn all() -> Vec<Scenario> {
    vec![
        ("an_unloaded_thread_stays_read_only", an_unloaded_thread_stays_read_only),
        ("an_unloaded_thread_keeps_its_writable_roots", an_unloaded_thread_keeps_its_writable_roots),
        ("a_crash_in_a_turn_is_not_stop", a_crash_in_a_turn_is_not_stop),
        ("an_interrupt_is_stop_and_a_later_watch_wakes", an_interrupt_is_stop_and_a_later_watch_wakes),
        ("an_interrupt_while_the_node_is_down_is_stop", an_interrupt_while_the_node_is_down_is_stop),
        ("only_a_thread_with_no_sandbox_watches_commands", only_a_thread_with_no_sandbox_watches_commands),
        ("a_doubtful_wake_that_was_lost_is_sent_again", a_doubtful_wake_that_was_lost_is_sent_again),
        ("a_doubtful_wake_that_began_a_turn_is_not_repeated", a_doubtful_wake_that_began_a_turn_is_not_repeated),
        ("a_doubtful_wake_in_the_queue_is_not_repeated", a_doubtful_wake_in_the_queue_is_not_repeated),
        ("a_doubtful_steer_is_not_repeated", a_doubtful_steer_is_not_repeated),
        ("stop_takes_a_wake_out_of_the_queue", stop_takes_a_wake_out_of_the_queue),
        ("a_start_is_refused_without_the_daemon", a_start_is_refused_without_the_daemon),
        ("a_start_is_refused_under_codex_exec", a_start_is_refused_under_codex_exec),
        ("a_new_sandbox_ends_a_command_watch", a_new_sandbox_ends_a_command_watch),
        ("archiving_is_stop", archiving_is_stop),
        ("a_dialog_holds_the_wake", a_dialog_holds_the_wake),
        ("a_shell_knows_its_thread", a_shell_knows_its_thread),
        ("the_terminal_is_woken", the_terminal_is_woken),
    ]
}

/// Calls a method about the stage's thread.
fn ask(stage: &mut Stage, method: &str) -> Value {
    stage.agent.call(method, json!({ "threadId": stage.thread }))
}

fn restart(stage: &mut Stage) {
    stage.agent.kill();
    stage.agent = Codex::start(&stage.node);
    assert_eq!(ask(stage, "thread/read")["thread"]["status"]["type"], "notLoaded");
}

fn interrupt(stage: &mut Stage) {
    let turn = ask(stage, "thread/turns/list")["data"][0]["id"].take();
    stage.agent.call("turn/interrupt", json!({ "threadId": stage.thread, "turnId": turn }));
    stage.rest();
}

fn is_cancelled(stage: &Stage) -> bool {
    stage.view()["watches"][0]["state"] == "cancelled"
}

fn an_unloaded_thread_stays_read_only() {
    wakes_unloaded(json!({ "sandbox": "read-only", "approvalPolicy": "on-request" }), "readOnly");
}

fn an_unloaded_thread_keeps_its_writable_roots() {
    let root = tempfile::tempdir().unwrap();
    let details = json!({ "writable_roots": [root.path()], "exclude_slash_tmp": true });
    let config = json!({ "sandbox_workspace_write": details });
    wakes_unloaded(
        json!({ "sandbox": "workspace-write", "approvalPolicy": "on-request", "config": config }),
        "workspaceWrite",
    );
}

/// The user's default is no sandbox and no approvals, which is what a careless resume would give the thread.
fn wakes_unloaded(settings: Value, sandbox: &str) {
    let rights = |stage: &mut Stage| {
        let mut resumed = ask(stage, "thread/resume");
        ["sandbox", "approvalPolicy", "cwd"].map(|key| resumed[key].take())
    };
    let mut stage = Stage::new();
    stage.thread = stage.agent.open(settings);
    let fail = stage.watch();
    let before = rights(&mut stage);
    assert_eq!(before[0]["type"], sandbox);
    restart(&mut stage);
    fail();
    stage.woken_once();
    assert_eq!(rights(&mut stage), before);
    assert_eq!(stage.view()["access"], "restricted");
}

fn a_crash_in_a_turn_is_not_stop() {
    let mut stage = Stage::new();
    let fail = stage.watch();
    stage.hold();
    restart(&mut stage);
    fail();
    stage.woken_once();
}

/// An interrupt also pauses Codex's queue, where the later wake must not be left.
fn an_interrupt_is_stop_and_a_later_watch_wakes() {
    let mut stage = Stage::new();
    let _fail = stage.watch();
    stage.hold();
    interrupt(&mut stage);
    until("the watch is cancelled", || is_cancelled(&stage));
    let pull = stage.node.github.repo("acme/app").open_pull("Next");
    let lint = pull.head().check("lint");
    stage.call("watch_pull_request", &json!({ "url": pull.url() }));
    lint.fail();
    stage.woken_once();
}

fn an_interrupt_while_the_node_is_down_is_stop() {
    let mut stage = Stage::new();
    let fail = stage.watch();
    stage.hold();
    stage.node.signal(Signal::KILL);
    interrupt(&mut stage);
    fail();
    stage.node.start(&[]);
    until("the watch is cancelled", || is_cancelled(&stage));
    never_woken(&mut stage);
}

fn never_woken(stage: &mut Stage) {
    assert_eq!(ask(stage, "thread/queue/list")["data"], json!([]));
    stage.call("list_watches", &json!({}));
    assert!(!stage.received().iter().any(is_wake), "the wake overrode Stop");
}

fn only_a_thread_with_no_sandbox_watches_commands() {
    let mut stage = Stage::new();
    let ran = stage.node.work().join("ran");
    let watch = json!({ "command": format!("touch '{}'", ran.display()) });
    // As if the user had approved the call, so that the refusal is wakeful's and not Codex's.
    let approved = json!({ "mcp_servers.wakeful.default_tools_approval_mode": "approve" });
    for (sandbox, approval) in
        [("read-only", "never"), ("workspace-write", "never"), ("danger-full-access", "on-request")]
    {
        stage.thread = stage.agent.open(json!({ "sandbox": sandbox, "approvalPolicy": approval, "config": approved }));
        let told = stage.call("watch_command", &watch);
        assert!(told.contains("this thread's is restricted"), "{sandbox}: {told}");
        assert!(stage.node.ok(&["ls"]).is_empty() && !ran.exists(), "{sandbox}: the command was started");
    }
    stage.thread = stage.agent.open(json!({ "config": approved }));
    let told = stage.call("watch_command", &watch);
    assert!(stage.node.ok(&["ls"]).len() == 1 && ran.exists(), "{told}");
}

/// A thread with a watch, whose first request for `method` is caught. Gives a way to fail the check too.
fn relayed(method: &'static str, mode: &str) -> (Stage, Relay, impl Fn() + use<>) {
    let mut stage = Stage::new();
    let relay = Relay::catching(stage.node.runtime(), &stage.agent.path, method);
    let fail = stage.watch();
    stage.node.ok(&["thread", "set", &stage.thread, "--mode", mode]);
    (stage, relay, fail)
}

/// Gives Codex the request, and hangs up on the node.
fn arrives_unanswered(stage: &mut Stage, method: &str, caught: Caught) {
    stage.agent.call(method, caught.params.clone());
}

fn is_put_off(stage: &Stage, why: &str) {
    until(&format!("a second offer finds that {why}"), || {
        stage.view()["wakes"][0]["delivery"]["error"].as_str().is_some_and(|error| error.contains(why))
    });
}

fn a_doubtful_wake_that_was_lost_is_sent_again() {
    let (mut stage, relay, fail) = relayed(ADD, "queue");
    fail();
    drop(relay.caught());
    stage.woken_once();
}

fn a_doubtful_wake_that_began_a_turn_is_not_repeated() {
    let (mut stage, relay, fail) = relayed(ADD, "queue");
    fail();
    let caught = relay.caught();
    stage.node.signal(Signal::KILL);
    arrives_unanswered(&mut stage, ADD, caught);
    until("the model receives the wake", || stage.received().iter().any(is_wake));
    stage.node.start(&[]);
    stage.woken_once();
}

/// The user's turn slips in just ahead of the wake. In `steer` mode the node offers it again while that turn runs.
fn with_a_wake_in_the_queue() -> Stage {
    let (mut stage, relay, fail) = relayed(ADD, "steer");
    fail();
    let caught = relay.caught();
    stage.hold();
    arrives_unanswered(&mut stage, ADD, caught);
    is_put_off(&stage, "it waits in Codex's queue");
    assert_eq!(ask(&mut stage, "thread/queue/list")["data"].as_array().map(Vec::len), Some(1));
    stage
}

fn a_doubtful_wake_in_the_queue_is_not_repeated() {
    let mut stage = with_a_wake_in_the_queue();
    stage.model.release();
    stage.woken_once();
}

fn stop_takes_a_wake_out_of_the_queue() {
    let mut stage = with_a_wake_in_the_queue();
    interrupt(&mut stage);
    until("the queue is empty", || ask(&mut stage, "thread/queue/list")["data"] == json!([]));
    never_woken(&mut stage);
}

fn a_doubtful_steer_is_not_repeated() {
    let (mut stage, relay, fail) = relayed(STEER, "steer");
    stage.hold();
    until("the node sees the turn", || stage.view()["turn"] == "running");
    fail();
    arrives_unanswered(&mut stage, STEER, relay.caught());
    is_put_off(&stage, "the running turn may have it already");
    stage.model.release();
    stage.woken_once();
}

/// The user's own connection outlives the socket's name.
fn a_start_is_refused_without_the_daemon() {
    let mut stage = Stage::new();
    fs::remove_file(&stage.agent.path).unwrap();
    let told = stage.call("watch_timer", &json!({ "duration": "1h" }));
    assert!(told.contains("daemon does not answer") && told.contains("codex app-server daemon start"), "{told}");
    assert_eq!(stage.node.ok(&["ls"]), [] as [Value; 0]);
}

fn a_start_is_refused_under_codex_exec() {
    let stage = Stage::new();
    let prompt = model::call("watch_timer", &json!({ "duration": "1h" }));
    let mut exec = stage.node.program(sandbox::program("codex"));
    let said = Running::new(exec.args(["exec", "--json", "--skip-git-repo-check", &prompt])).finish().stdout;
    assert!(said.contains("open outside Codex's daemon"), "{said}");
    assert_eq!(stage.node.ok(&["ls"]), [] as [Value; 0]);
}

fn a_new_sandbox_ends_a_command_watch() {
    let mut stage = Stage::new();
    let told = stage.call("watch_command", &json!({ "command": "true" }));
    assert_eq!(stage.view()["watches"][0]["state"], "pending", "{told}");
    let settings = json!({ "threadId": stage.thread, "sandboxPolicy": { "type": "readOnly" } });
    stage.agent.call("thread/settings/update", settings);
    until("the watch ends", || stage.view()["watches"][0]["state"] != "pending");
    assert!(stage.view().to_string().contains("no longer has the full access"), "{}", stage.view());
}

fn archiving_is_stop() {
    let mut stage = Stage::new();
    let _fail = stage.watch();
    ask(&mut stage, "thread/archive");
    until("the watch is cancelled", || is_cancelled(&stage));
}

/// Codex puts its question to every client of the thread, so to the node as well.
fn a_dialog_holds_the_wake() {
    let mut stage = Stage::new();
    stage.thread = stage.agent.open(json!({ "sandbox": "read-only", "approvalPolicy": "on-request" }));
    let fail = stage.watch();
    stage.node.ok(&["thread", "set", &stage.thread, "--mode", "steer"]);
    stage.agent.prompt(&stage.thread, &model::call("watch_command", &json!({ "command": "true" })));
    let question = stage.agent.question();
    fail();
    until("the node holds the wake", || stage.view()["wakes"][0]["delivery"]["why"] == "turn_blocked");
    assert_ne!(ask(&mut stage, "thread/read")["thread"]["status"]["activeFlags"][0], Value::Null, "it was answered");
    stage.agent.send(&json!({ "id": question, "result": { "action": "decline" } }));
    stage.woken_once();
}

fn a_shell_knows_its_thread() {
    let mut stage = Stage::new();
    let command = format!("'{}' watch timer 1s", node::binary().display());
    stage.agent.call("thread/shellCommand", json!({ "threadId": stage.thread, "command": command }));
    until("the model receives the wake", || stage.received().iter().any(is_wake));
    assert_eq!(stage.view()["id"], stage.thread);
}

/// Plain `codex`, which starts the daemon itself.
fn the_terminal_is_woken() {
    let mut stage = Stage::new();
    stage.agent.kill();
    let (keys, _keyboard) = io::pipe().unwrap();
    let prompt = model::call("watch_timer", &json!({ "duration": "1s" }));
    let line = format!("stty rows 40 cols 120; exec '{}' '{prompt}'", sandbox::program("codex").display());
    let mut script = stage.node.program("script");
    script.args(["-qec", &line, "/dev/null"]).env("TERM", "xterm-256color").stdin(keys).stdout(Stdio::null());
    let _terminal = Running::new(&mut script);
    until("a watch is started", || !stage.node.ok(&["ls"]).is_empty());
    stage.agent = Codex::connect(&stage.node, None);
    stage.thread = stage.view()["id"].as_str().unwrap().into();
    until("the model receives the wake", || stage.received().iter().any(is_wake));
}
