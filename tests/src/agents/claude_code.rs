//! The real Claude Code, headless: one long session that is fed lines of JSON, and in some scenarios plain `-p`.

use std::{
    fs,
    io::{self, PipeWriter, Write},
    path::{Path, PathBuf},
    process::Command,
};

use http::HeaderMap;
use serde_json::{Value, json};

use super::{
    Agent, Dialect, Scenario,
    model::{self, DONE, Message, ModelRequest, Reply},
    sandbox,
    scenarios::{self, is_wake},
};
use crate::node::{self, Node, Running, until};

const OFFLINE: [&str; 4] = [
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
];
const STREAM: [&str; 6] = [
    "-p",
    "--input-format",
    "stream-json",
    "--output-format",
    "stream-json",
    "--verbose",
];
const SESSION: &str = "11111111-2222-4333-8444-555555555555";
const WAKE: &str = "[wakeful] This message is automatic";

type Fixture = scenarios::Fixture<ClaudeCode>;

pub(super) struct ClaudeCode {
    program: Option<Running>,
    input: PipeWriter,
    output: PathBuf,
}

impl Agent for ClaudeCode {
    const NAME: &str = "claude-code";
    const DIALECT: Dialect = Dialect {
        read_request,
        write_reply,
    };
    const TELLS_OF_INTERRUPTS: bool = false;

    fn configure(node: &mut Node, base_url: &str) {
        let home = PathBuf::from(&node.env["HOME"]);
        let allowed = [
            "mcp__wakeful".into(),
            "Bash(./gh *)".into(),
            format!("Bash({} *)", node::binary().display()),
        ];
        write_settings(&home, &json!({ "permissions": { "allow": allowed } }));
        node.env.extend(OFFLINE.map(|name| (name, "1".into())));
        node.env.extend([
            ("ANTHROPIC_API_KEY", "none".into()),
            ("ANTHROPIC_BASE_URL", base_url.trim_end_matches("/v1").into()),
            ("TMPDIR", home.display().to_string()),
        ]);
    }

    fn start(node: &Node) -> Self {
        Self::stream(node, "--session-id")
    }

    fn open_thread(&mut self) -> String {
        SESSION.into()
    }

    fn prompt(&mut self, _: &str, text: &str) {
        self.send(&json!({ "type": "user", "message": { "role": "user", "content": text } }));
    }

    /// Each turn, woken or not, begins with `init` and ends with `result`.
    fn is_idle(&mut self, _: &str) -> bool {
        let output = fs::read_to_string(&self.output).unwrap();
        output.rfind(r#""type":"result""#) >= output.rfind(r#""subtype":"init""#)
    }

    fn interrupt(&mut self, _: &str) {
        self.send(&json!({ "type": "control_request", "request_id": "1", "request": { "subtype": "interrupt" } }));
    }

    fn quit(&mut self) {
        if let Some(program) = self.program.take() {
            program.signal(node::Signal::TERM);
            program.finish();
        }
    }

    fn resume(&mut self, node: &Node, _: &str) {
        *self = Self::stream(node, "--resume");
    }

    fn own_scenarios() -> Vec<Scenario> {
        vec![
            (
                "a_new_pull_request_is_watched",
                scenarios::a_new_pull_request_is_watched::<Self>,
            ),
            (
                "a_shell_is_promised_a_wake_only_where_hooks_run",
                a_shell_is_promised_a_wake_only_where_hooks_run,
            ),
            (
                "a_wake_outlasts_sessions_that_end_without_a_turn",
                a_wake_outlasts_sessions_that_end_without_a_turn,
            ),
            ("a_plain_run_is_woken", a_plain_run_is_woken),
            (
                "a_plain_run_ends_in_time_and_loses_nothing",
                a_plain_run_ends_in_time_and_loses_nothing,
            ),
        ]
    }
}

impl ClaudeCode {
    fn stream(node: &Node, session_flag: &str) -> Self {
        let (reader, input) = io::pipe().unwrap();
        let output = node.work().with_file_name("claude.out");
        let mut command = claude(node);
        command.args(STREAM).args([session_flag, SESSION]);
        command.stdin(reader).stdout(fs::File::create(&output).unwrap());
        Self {
            program: Some(Running::new(&mut command)),
            input,
            output,
        }
    }

    /// Closes its input, and waits for its end.
    fn hang_up(&mut self, meanwhile: impl FnOnce()) {
        (_, self.input) = io::pipe().unwrap();
        meanwhile();
        self.program.take().map(Running::finish);
    }

    fn send(&mut self, line: &Value) {
        writeln!(self.input, "{line}").unwrap();
    }
}

fn claude(node: &Node) -> Command {
    node.program(sandbox::claude_code())
}

fn write_settings(folder: &Path, settings: &Value) {
    fs::create_dir_all(folder.join(".claude")).unwrap();
    fs::write(folder.join(".claude/settings.json"), settings.to_string()).unwrap();
}

fn a_shell_is_promised_a_wake_only_where_hooks_run() {
    let mut fixture = Fixture::new();
    let start = |when| format!("{} watch timer {when}", node::binary().display());
    fixture.shell(&start("1s"));
    until("the model receives the wake", || fixture.received().iter().any(is_wake));
    fixture.rest();
    fixture.agent.program = None;
    write_settings(&fixture.node.work(), &json!({ "disableAllHooks": true }));
    fixture.agent.resume(&fixture.node, SESSION);
    let told = fixture.shell(&start("2s"));
    assert!(told.contains("hooks are not running"), "{told}");
}

fn a_wake_outlasts_sessions_that_end_without_a_turn() {
    let mut fixture = Fixture::new();
    let fail = fixture.watch();
    fixture.agent.hang_up(fail);
    fixture.agent.resume(&fixture.node, SESSION);
    fixture.agent.hang_up(|| {});
    fixture.agent.resume(&fixture.node, SESSION);
    fixture.woken_once();
}

/// Runs a prompt in the fixture's session to its end.
fn plain(fixture: &Fixture, prompt: &str) {
    let mut command = claude(&fixture.node);
    let done = Running::new(command.args(["-p", prompt, "--resume", SESSION])).finish();
    assert_eq!((done.code, done.stdout.trim()), (Some(0), DONE), "{done:?}");
}

fn a_plain_run_is_woken() {
    let mut fixture = Fixture::new();
    fixture.call("list_watches", &json!({}));
    fixture.agent.quit();
    plain(&fixture, &model::call("watch_timer", &json!({ "duration": "2s" })));
    assert_eq!(fixture.times_seen(WAKE), 1);
}

fn a_plain_run_ends_in_time_and_loses_nothing() {
    let mut fixture = Fixture::new();
    let fail = fixture.watch();
    fixture.agent.quit();
    fixture.node.env.insert("WAKEFUL_PRINT_WAIT", "1s".into());
    plain(&fixture, "Any news?");
    fail();
    until("the node has the wake", || fixture.view()["wakes"][0].is_object());
    plain(&fixture, "And now?");
    assert_eq!(fixture.times_seen(WAKE), 1);
}

fn read_request(headers: &HeaderMap, body: &Value) -> Option<ModelRequest> {
    // A side request has no tools.
    body["tools"].get(0)?;
    let mut messages = Vec::new();
    for message in body["messages"].as_array()? {
        for block in blocks(&message["content"]) {
            messages.extend(read_block(message["role"].as_str()?, block));
        }
    }
    Some(ModelRequest {
        thread: headers.get("x-claude-code-session-id")?.to_str().ok()?.into(),
        messages,
    })
}

fn blocks(content: &Value) -> &[Value] {
    content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice)
}

fn words(block: &Value) -> &str {
    block.as_str().or(block["text"].as_str()).unwrap_or_default()
}

/// A hook's words come inside the program's own, as the user's or the system's. Each wake among them is a message.
fn read_block(role: &str, block: &Value) -> Vec<Message> {
    let text = words(block);
    match role {
        _ if block["type"] == "tool_result" => {
            vec![Message::ToolResult(
                blocks(&block["content"]).iter().map(words).collect(),
            )]
        }
        "assistant" => vec![Message::Assistant(text.into())],
        _ if text.contains(WAKE) => {
            let wakes = text.split(WAKE).skip(1);
            wakes.map(|rest| Message::User(format!("{WAKE}{rest}"))).collect()
        }
        _ if text.contains("[wakeful] The pull request") => vec![Message::ToolResult(text.into())],
        "user" if !text.starts_with("<system-reminder>") => vec![Message::User(text.trim_end().into())],
        _ => Vec::new(),
    }
}

fn write_reply(reply: Reply) -> String {
    let id = fastrand::u64(..).to_string();
    let call = |name: &str, input: Value| {
        (
            json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        )
    };
    let (block, delta, stop) = match reply {
        Reply::Say(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
        Reply::Call { tool, arguments } => call(&format!("mcp__wakeful__{tool}"), arguments),
        Reply::Shell(command) => call("Bash", json!({ "command": command })),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({ "id": id, "role": "assistant", "content": [], "model": "scripted", "usage": usage });
    let events = [
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ];
    let write = |event: Value| format!("event: {}\ndata: {event}\n\n", words(&event["type"]));
    events.map(write).concat()
}
