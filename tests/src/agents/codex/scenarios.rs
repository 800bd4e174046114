//! The scenarios that hold for Codex alone.

use std::{fs, io, process::Stdio};

use serde_json::{Value, json};

use super::{
    Codex,
    relay::{HeldRequest, Relay},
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

type Fixture = scenarios::Fixture<Codex>;

pub(super) fn all() -> Vec<Scenario> {
    vec![
        ("an_unloaded_thread_stays_read_only", an_unloaded_thread_stays_read_only),
        (
            "an_unloaded_thread_keeps_its_writable_roots",
            an_unloaded_thread_keeps_its_writable_roots,
        ),
        (
            "a_failed_run_wakes_across_a_restart",
            scenarios::a_failed_run_wakes_across_a_restart::<Codex>,
        ),
        (
            "a_new_pull_request_is_watched",
            scenarios::a_new_pull_request_is_watched::<Codex>,
        ),
        ("a_crash_in_a_turn_is_not_stop", a_crash_in_a_turn_is_not_stop),
        (
            "an_interrupt_is_stop_and_a_later_watch_wakes",
            an_interrupt_is_stop_and_a_later_watch_wakes,
        ),
        (
            "an_interrupt_while_the_node_is_down_is_stop",
            an_interrupt_while_the_node_is_down_is_stop,
        ),
        (
            "only_a_thread_with_no_sandbox_watches_commands",
            only_a_thread_with_no_sandbox_watches_commands,
        ),
        (
            "a_doubtful_wake_that_was_lost_is_sent_again",
            a_doubtful_wake_that_was_lost_is_sent_again,
        ),
        (
            "a_doubtful_wake_that_began_a_turn_is_not_repeated",
            a_doubtful_wake_that_began_a_turn_is_not_repeated,
        ),
        (
            "a_doubtful_wake_in_the_queue_is_not_repeated",
            a_doubtful_wake_in_the_queue_is_not_repeated,
        ),
        ("a_doubtful_steer_is_not_repeated", a_doubtful_steer_is_not_repeated),
        ("stop_takes_a_wake_out_of_the_queue", stop_takes_a_wake_out_of_the_queue),
        (
            "a_start_is_refused_without_the_daemon",
            a_start_is_refused_without_the_daemon,
        ),
        (
            "a_start_is_refused_under_codex_exec",
            a_start_is_refused_under_codex_exec,
        ),
        ("a_new_sandbox_ends_a_command_watch", a_new_sandbox_ends_a_command_watch),
        ("archiving_is_stop", archiving_is_stop),
        ("a_dialog_holds_the_wake", a_dialog_holds_the_wake),
        ("a_shell_knows_its_thread", a_shell_knows_its_thread),
        ("the_terminal_is_woken", the_terminal_is_woken),
    ]
}

/// Calls a method about the stage's thread.
fn ask(fixture: &mut Fixture, method: &str) -> Value {
    fixture.agent.call(method, json!({ "threadId": fixture.thread }))
}

fn restart(fixture: &mut Fixture) {
    fixture.agent.kill();
    fixture.agent = Codex::start(&fixture.node);
    assert_eq!(ask(fixture, "thread/read")["thread"]["status"]["type"], "notLoaded");
}

fn interrupt(fixture: &mut Fixture) {
    fixture.agent.interrupt(&fixture.thread);
    fixture.rest();
}

fn is_cancelled(fixture: &Fixture) -> bool {
    fixture.view()["watches"][0]["state"] == "cancelled"
}

fn an_unloaded_thread_stays_read_only() {
    wakes_unloaded(
        json!({ "sandbox": "read-only", "approvalPolicy": "on-request" }),
        "readOnly",
    );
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
    let rights = |fixture: &mut Fixture| {
        let mut resumed = ask(fixture, "thread/resume");
        ["sandbox", "approvalPolicy", "cwd"].map(|key| resumed[key].take())
    };
    let mut fixture = Fixture::new();
    fixture.thread = fixture.agent.open(settings);
    let fail = fixture.watch();
    let before = rights(&mut fixture);
    assert_eq!(before[0]["type"], sandbox);
    restart(&mut fixture);
    fail();
    fixture.woken_once();
    assert_eq!(rights(&mut fixture), before);
    assert_eq!(fixture.view()["access"], "restricted");
}

fn a_crash_in_a_turn_is_not_stop() {
    let mut fixture = Fixture::new();
    let fail = fixture.watch();
    fixture.hold();
    restart(&mut fixture);
    fail();
    fixture.woken_once();
}

/// An interrupt also pauses Codex's queue, where the later wake must not be left.
fn an_interrupt_is_stop_and_a_later_watch_wakes() {
    let mut fixture = Fixture::new();
    let _fail = fixture.watch();
    fixture.hold();
    interrupt(&mut fixture);
    until("the watch is cancelled", || is_cancelled(&fixture));
    let pull = fixture.node.github.repo("acme/app").open_pull("Next");
    let lint = pull.head().check("lint");
    fixture.call("watch_pull_request", &json!({ "url": pull.url() }));
    lint.fail();
    fixture.woken_once();
}

fn an_interrupt_while_the_node_is_down_is_stop() {
    let mut fixture = Fixture::new();
    let fail = fixture.watch();
    fixture.hold();
    fixture.node.signal(Signal::KILL);
    interrupt(&mut fixture);
    fail();
    fixture.node.start(&[]);
    until("the watch is cancelled", || is_cancelled(&fixture));
    never_woken(&mut fixture);
}

fn never_woken(fixture: &mut Fixture) {
    assert_eq!(ask(fixture, "thread/queue/list")["data"], json!([]));
    fixture.call("list_watches", &json!({}));
    assert!(!fixture.received().iter().any(is_wake), "the wake overrode Stop");
}

fn only_a_thread_with_no_sandbox_watches_commands() {
    let mut fixture = Fixture::new();
    let ran = fixture.node.work().join("ran");
    let watch = json!({ "command": format!("touch '{}'", ran.display()) });
    // As if the user had approved the call, so that the refusal is wakeful's and not Codex's.
    let approved = json!({ "mcp_servers.wakeful.default_tools_approval_mode": "approve" });
    for (sandbox, approval) in [
        ("read-only", "never"),
        ("workspace-write", "never"),
        ("danger-full-access", "on-request"),
    ] {
        fixture.thread = fixture
            .agent
            .open(json!({ "sandbox": sandbox, "approvalPolicy": approval, "config": approved }));
        let told = fixture.call("watch_command", &watch);
        assert!(told.contains("this thread's is restricted"), "{sandbox}: {told}");
        assert!(
            fixture.node.ok(&["ls"]).is_empty() && !ran.exists(),
            "{sandbox}: the command was started"
        );
    }
    fixture.thread = fixture.agent.open(json!({ "config": approved }));
    let told = fixture.call("watch_command", &watch);
    assert!(fixture.node.ok(&["ls"]).len() == 1 && ran.exists(), "{told}");
}

/// A thread with a watch, whose first request for `method` is caught. Gives a way to fail the check too.
fn relayed(method: &'static str, mode: &str) -> (Fixture, Relay, impl Fn() + use<>) {
    let mut fixture = Fixture::new();
    let relay = Relay::catching(fixture.node.runtime(), &fixture.agent.path, method);
    let fail = fixture.watch();
    fixture.node.ok(&["thread", "set", &fixture.thread, "--mode", mode]);
    (fixture, relay, fail)
}

/// Gives Codex the request, and hangs up on the node.
fn arrives_unanswered(fixture: &mut Fixture, method: &str, caught: HeldRequest) {
    fixture.agent.call(method, caught.params.clone());
}

fn is_put_off(fixture: &Fixture, why: &str) {
    until(&format!("a second offer finds that {why}"), || {
        fixture.view()["wakes"][0]["delivery"]["error"]
            .as_str()
            .is_some_and(|error| error.contains(why))
    });
}

fn a_doubtful_wake_that_was_lost_is_sent_again() {
    let (mut fixture, relay, fail) = relayed(ADD, "queue");
    fail();
    drop(relay.caught());
    fixture.woken_once();
}

fn a_doubtful_wake_that_began_a_turn_is_not_repeated() {
    let (mut fixture, relay, fail) = relayed(ADD, "queue");
    fail();
    let caught = relay.caught();
    fixture.node.signal(Signal::KILL);
    arrives_unanswered(&mut fixture, ADD, caught);
    until("the model receives the wake", || fixture.received().iter().any(is_wake));
    fixture.node.start(&[]);
    fixture.woken_once();
}

/// The user's turn slips in just ahead of the wake. In `steer` mode the node offers it again while that turn runs.
fn with_a_wake_in_the_queue() -> Fixture {
    let (mut fixture, relay, fail) = relayed(ADD, "steer");
    fail();
    let caught = relay.caught();
    fixture.hold();
    arrives_unanswered(&mut fixture, ADD, caught);
    is_put_off(&fixture, "it waits in Codex's queue");
    assert_eq!(
        ask(&mut fixture, "thread/queue/list")["data"].as_array().map(Vec::len),
        Some(1)
    );
    fixture
}

fn a_doubtful_wake_in_the_queue_is_not_repeated() {
    let mut fixture = with_a_wake_in_the_queue();
    fixture.model.release();
    fixture.woken_once();
}

fn stop_takes_a_wake_out_of_the_queue() {
    let mut fixture = with_a_wake_in_the_queue();
    interrupt(&mut fixture);
    until("the queue is empty", || {
        ask(&mut fixture, "thread/queue/list")["data"] == json!([])
    });
    never_woken(&mut fixture);
}

fn a_doubtful_steer_is_not_repeated() {
    let (mut fixture, relay, fail) = relayed(STEER, "steer");
    fixture.hold();
    until("the node sees the turn", || fixture.view()["turn"] == "running");
    fail();
    arrives_unanswered(&mut fixture, STEER, relay.caught());
    is_put_off(&fixture, "the running turn may have it already");
    fixture.model.release();
    fixture.woken_once();
}

/// The user's own connection outlives the socket's name.
fn a_start_is_refused_without_the_daemon() {
    let mut fixture = Fixture::new();
    fs::remove_file(&fixture.agent.path).unwrap();
    let told = fixture.call("watch_timer", &json!({ "duration": "1h" }));
    assert!(
        told.contains("daemon does not answer") && told.contains("codex app-server daemon start"),
        "{told}"
    );
    assert_eq!(fixture.node.ok(&["ls"]), [] as [Value; 0]);
}

fn a_start_is_refused_under_codex_exec() {
    let fixture = Fixture::new();
    let prompt = model::call("watch_timer", &json!({ "duration": "1h" }));
    let mut exec = fixture.node.program(sandbox::program("codex"));
    let said = Running::new(exec.args(["exec", "--json", "--skip-git-repo-check", &prompt]))
        .finish()
        .stdout;
    assert!(said.contains("open outside Codex's daemon"), "{said}");
    assert_eq!(fixture.node.ok(&["ls"]), [] as [Value; 0]);
}

fn a_new_sandbox_ends_a_command_watch() {
    let mut fixture = Fixture::new();
    let told = fixture.call("watch_command", &json!({ "command": "true" }));
    assert_eq!(fixture.view()["watches"][0]["state"], "pending", "{told}");
    let settings = json!({ "threadId": fixture.thread, "sandboxPolicy": { "type": "readOnly" } });
    fixture.agent.call("thread/settings/update", settings);
    until("the watch ends", || fixture.view()["watches"][0]["state"] != "pending");
    assert!(
        fixture.view().to_string().contains("no longer has the full access"),
        "{}",
        fixture.view()
    );
}

fn archiving_is_stop() {
    let mut fixture = Fixture::new();
    let _fail = fixture.watch();
    ask(&mut fixture, "thread/archive");
    until("the watch is cancelled", || is_cancelled(&fixture));
}

/// Codex puts its question to every client of the thread, so to the node as well.
fn a_dialog_holds_the_wake() {
    let mut fixture = Fixture::new();
    fixture.thread = fixture
        .agent
        .open(json!({ "sandbox": "read-only", "approvalPolicy": "on-request" }));
    let fail = fixture.watch();
    fixture.node.ok(&["thread", "set", &fixture.thread, "--mode", "steer"]);
    fixture.agent.prompt(
        &fixture.thread,
        &model::call("watch_command", &json!({ "command": "true" })),
    );
    let question = fixture.agent.question();
    fail();
    until("the node holds the wake", || {
        fixture.view()["wakes"][0]["delivery"]["why"] == "turn_blocked"
    });
    assert_ne!(
        ask(&mut fixture, "thread/read")["thread"]["status"]["activeFlags"][0],
        Value::Null,
        "it was answered"
    );
    fixture
        .agent
        .send(&json!({ "id": question, "result": { "action": "decline" } }));
    fixture.woken_once();
}

fn a_shell_knows_its_thread() {
    let mut fixture = Fixture::new();
    let command = format!("'{}' watch timer 1s", node::binary().display());
    fixture.agent.call(
        "thread/shellCommand",
        json!({ "threadId": fixture.thread, "command": command }),
    );
    until("the model receives the wake", || fixture.received().iter().any(is_wake));
    assert_eq!(fixture.view()["id"], fixture.thread);
}

/// Plain `codex`, which starts the daemon itself.
fn the_terminal_is_woken() {
    let mut fixture = Fixture::new();
    fixture.agent.kill();
    let (keys, _keyboard) = io::pipe().unwrap();
    let prompt = model::call("watch_timer", &json!({ "duration": "1s" }));
    let line = format!(
        "stty rows 40 cols 120; exec '{}' '{prompt}'",
        sandbox::program("codex").display()
    );
    let mut script = fixture.node.program("script");
    script
        .args(["-qec", &line, "/dev/null"])
        .env("TERM", "xterm-256color")
        .stdin(keys)
        .stdout(Stdio::null());
    let _terminal = Running::new(&mut script);
    until("a watch is started", || !fixture.node.ok(&["ls"]).is_empty());
    fixture.agent = Codex::connect(&fixture.node, None);
    fixture.thread = fixture.view()["id"].as_str().unwrap().into();
    until("the model receives the wake", || fixture.received().iter().any(is_wake));
}
