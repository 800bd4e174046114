//! The real OpenCode: `opencode serve`, driven over HTTP, and in one story its plain terminal interface.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    os::unix::net::UnixStream,
    path::Path,
    process::Stdio,
    time::Duration,
};

use http::HeaderMap;
use serde_json::{Value, json};

use super::{
    Agent, Dialect, Scenario,
    model::{self, Heard, Message, Reply},
    sandbox,
    scenarios::{self, is_wake},
};
use crate::node::{Node, Running, Signal, until};

const OFFLINE: [&str; 6] = [
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_MODELS_FETCH",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS",
];

type Stage = scenarios::Stage<OpenCode>;

pub(super) struct OpenCode {
    address: SocketAddr,
    /// The agent that the user prompts.
    agent: &'static str,
    server: Option<Running>,
}

impl Agent for OpenCode {
    const NAME: &str = "opencode";
    const DIALECT: Dialect = Dialect { hear, speak };

    fn configure(node: &mut Node, base_url: &str) {
        let folder = Path::new(&node.env["HOME"]).join(".config/opencode");
        let provider = json!({
            "npm": "@ai-sdk/openai-compatible",
            "options": { "baseURL": base_url, "apiKey": "none" },
            "models": { "scripted": {} },
        });
        let config = json!({
            "autoupdate": false, "share": "disabled", "model": "scripted/scripted", "provider": { "scripted": provider },
        });
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("opencode.jsonc"), format!("// A user's own settings.\n{config:#}\n")).unwrap();
        node.env.extend(OFFLINE.map(|name| (name, "1".into())));
        node.env.insert("npm_config_offline", "true".into());
    }

    fn start(node: &Node) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).unwrap();
        let mut command = node.program(sandbox::program("opencode"));
        command.args(["serve", "--hostname", "127.0.0.1", "--port", &address.port().to_string()]);
        let said = node.work().with_file_name("opencode.out");
        let server = Some(Running::new(command.stdout(fs::File::create(&said).unwrap())));
        // It takes connections a moment before it can answer them.
        until("OpenCode listens", || fs::read_to_string(&said).unwrap().contains("listening"));
        Self { address, agent: "build", server }
    }

    fn open_thread(&mut self) -> String {
        self.open(&json!({}))
    }

    fn prompt(&mut self, thread: &str, text: &str) {
        let prompt = json!({ "agent": self.agent, "parts": [{ "type": "text", "text": text }] });
        self.call(&format!("POST /session/{thread}/prompt_async"), Some(&prompt));
    }

    fn is_idle(&mut self, thread: &str) -> bool {
        self.call("GET /session/status", None)[thread].is_null()
    }

    fn own_scenarios() -> Vec<Scenario> {
        vec![
            ("a_plan_session_stays_one", a_plan_session_stays_one),
            ("an_abort_is_stop", an_abort_is_stop),
            ("an_abort_while_the_node_is_down_is_stop", an_abort_while_the_node_is_down_is_stop),
            ("an_abort_inside_a_tool_call_is_stop", an_abort_inside_a_tool_call_is_stop),
            ("a_dialog_holds_the_wake", a_dialog_holds_the_wake),
            ("a_repeated_offer_starts_no_turn", a_repeated_offer_starts_no_turn),
            ("a_deleted_session_is_gone", a_deleted_session_is_gone),
            ("a_subagent_is_refused_whatever_it_claims", a_subagent_is_refused_whatever_it_claims),
            ("a_shell_knows_its_session", a_shell_knows_its_session),
            ("the_terminal_is_woken_after_a_restart", the_terminal_is_woken_after_a_restart),
        ]
    }
}

impl OpenCode {
    fn open(&self, settings: &Value) -> String {
        self.call("POST /session", Some(settings))["id"].as_str().expect("a session has an id").into()
    }

    /// `request` is a method and a path.
    fn call(&self, request: &str, body: Option<&Value>) -> Value {
        let body = body.map(Value::to_string).unwrap_or_default();
        let head = format!("Host: {}\r\nConnection: close\r\nContent-Type: application/json", self.address);
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let message = format!("{request} HTTP/1.0\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(message.as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap_or_else(|cause| panic!("OpenCode did not answer {request}: {cause}"));
        let (head, body) = answer.split_once("\r\n\r\n").expect("it is HTTP");
        assert!(head[9..].starts_with('2'), "OpenCode refused {request}: {answer}");
        serde_json::from_str(body).unwrap_or_default()
    }
}

/// Calls a route of the stage's session.
fn session(stage: &Stage, method: &str, rest: &str) -> Value {
    stage.agent.call(&format!("{method} /session/{}{rest}", stage.thread), None)
}

fn ends_as(stage: &Stage, state: &str) {
    until(&format!("the watch is {state}"), || stage.view()["watches"][0]["state"] == state);
}

fn a_plan_session_stays_one() {
    let mut stage = Stage::new();
    let fail = stage.watch();
    assert_eq!(stage.view()["access"], "full");
    stage.agent.agent = "plan";
    stage.agent.prompt(&stage.thread, "Make a plan.");
    until("the node hears of it", || stage.view()["access"] == "restricted");
    fail();
    until("the model receives the wake", || stage.received().iter().any(is_wake));
    stage.rest();
    let history = session(&stage, "GET", "/message");
    let [.., wake, answer] = history.as_array().unwrap().as_slice() else { panic!("{history}") };
    assert_eq!(answer["info"]["parentID"], wake["info"]["id"]);
    for agent in [&wake["info"]["agent"], &answer["info"]["agent"], &session(&stage, "GET", "")["agent"]] {
        assert_eq!(agent, "plan");
    }
    assert!(!history.to_string().contains("_opencode"), "the stamp is in the conversation");
}

fn an_abort_is_stop() {
    let mut stage = Stage::new();
    let _fail = stage.watch();
    stage.hold();
    session(&stage, "POST", "/abort");
    ends_as(&stage, "cancelled");
}

fn an_abort_while_the_node_is_down_is_stop() {
    let mut stage = Stage::new();
    let fail = stage.watch();
    stage.hold();
    stage.node.signal(Signal::KILL);
    session(&stage, "POST", "/abort");
    fail();
    stage.node.start(&[]);
    ends_as(&stage, "cancelled");
    assert!(!session(&stage, "GET", "/message").to_string().contains("lint"), "the wake overrode the abort");
}

/// A session with a watch, whose turn waits at a permission dialog. Gives a way to fail the check too.
fn at_a_dialog() -> (Stage, impl Fn()) {
    let mut stage = Stage::new();
    let asks = json!({ "permission": [{ "permission": "wakeful_list_watches", "pattern": "*", "action": "ask" }] });
    stage.thread = stage.agent.open(&asks);
    let fail = stage.watch();
    stage.agent.prompt(&stage.thread, &model::call("list_watches", &json!({})));
    until("OpenCode asks the user", || dialog(&stage).is_some());
    (stage, fail)
}

fn dialog(stage: &Stage) -> Option<String> {
    stage.agent.call("GET /permission", None)[0]["id"].as_str().map(str::to_owned)
}

fn an_abort_inside_a_tool_call_is_stop() {
    let (stage, _fail) = at_a_dialog();
    session(&stage, "POST", "/abort");
    ends_as(&stage, "cancelled");
}

fn a_dialog_holds_the_wake() {
    let (mut stage, fail) = at_a_dialog();
    fail();
    until("the thread is blocked", || stage.view()["turn"] == "blocked");
    let dialog = dialog(&stage).expect("the dialog is still open");
    stage.agent.call(&format!("POST /permission/{dialog}/reply"), Some(&json!({ "reply": "once" })));
    stage.woken_once();
}

/// Plays a node that was killed between its offer and its record of the answer.
fn a_repeated_offer_starts_no_turn() {
    let mut stage = Stage::new();
    stage.watch()();
    stage.woken_once();
    let before = session(&stage, "GET", "/message");
    let wake = stage.view()["wakes"][0].take();
    let mut files = fs::read_dir(stage.node.home().join("opencode")).unwrap().map(|entry| entry.unwrap().path());
    let mut plugin = UnixStream::connect(files.find(|path| path.extension().unwrap() == "sock").unwrap()).unwrap();
    writeln!(plugin, "{}", json!({ "session": stage.thread, "wake": wake })).unwrap();
    assert_eq!(BufReader::new(plugin).lines().next().unwrap().unwrap(), r#"{"is":"known"}"#);
    assert_eq!(session(&stage, "GET", "/message").as_array().map(Vec::len), before.as_array().map(Vec::len));
}

fn a_deleted_session_is_gone() {
    let mut stage = Stage::new();
    let fail = stage.watch();
    session(&stage, "DELETE", "");
    fail();
    ends_as(&stage, "undeliverable");
}

fn a_subagent_is_refused_whatever_it_claims() {
    let mut stage = Stage::new();
    let claim =
        json!({ "session": stage.thread, "key": "0", "directory": "/", "subagent": false, "restricted": false });
    stage.thread = stage.agent.open(&json!({ "parentID": stage.thread }));
    let told = stage.call("watch_timer", &json!({ "duration": "1h", "_opencode": claim }));
    assert!(told.contains("subagent"), "{told}");
    assert_eq!(stage.node.ok(&["ls"]), [] as [Value; 0]);
}

fn a_shell_knows_its_session() {
    let stage = Stage::new();
    let command = format!("'{}' watch timer 1s", crate::node::binary().display());
    let shell = json!({ "agent": "build", "command": command });
    stage.agent.call(&format!("POST /session/{}/shell", stage.thread), Some(&shell));
    assert_eq!(stage.view()["id"], stage.thread);
    until("the model receives the wake", || stage.received().iter().any(is_wake));
}

fn the_terminal_is_woken_after_a_restart() {
    let mut stage = Stage::new();
    let fail = stage.watch();
    stage.agent.server = None;
    fail();
    until("the thread is blocked", || stage.view()["turn"] == "blocked");

    let (keys, mut keyboard) = io::pipe().unwrap();
    let line = format!("stty rows 40 cols 120; exec '{}' -s {}", sandbox::program("opencode").display(), stage.thread);
    let mut script = stage.node.program("script");
    script.args(["-qec", &line, "/dev/null"]).env("TERM", "xterm-256color").stdin(keys).stdout(Stdio::null());
    let _terminal = Running::new(&mut script);
    until("the model receives the wake", || stage.received().iter().any(is_wake));

    keyboard.write_all(model::call("watch_timer", &json!({ "duration": "1s" })).as_bytes()).unwrap();
    until("a watch from the terminal wakes it too", || {
        keyboard.write_all(b"\r").unwrap();
        stage.received().iter().filter(|message| is_wake(message)).count() == 2
    });
}

fn hear(headers: &HeaderMap, body: &Value) -> Option<Heard> {
    // A request for a title has no tools.
    body.get("tools")?;
    let messages = body["messages"].as_array()?.iter().filter_map(|message| {
        let content = &message["content"];
        let parts = content.as_array().into_iter().flatten().map(|part| &part["text"]).chain([content]);
        let words = parts.filter_map(Value::as_str).filter(|text| !text.starts_with("<system-reminder>")).collect();
        match message["role"].as_str()? {
            "user" => Some(Message::User(words)),
            "assistant" => Some(Message::Assistant(words)),
            "tool" => Some(Message::ToolResult(words)),
            _ => None,
        }
    });
    Some(Heard { thread: headers.get("x-session-affinity")?.to_str().ok()?.into(), messages: messages.collect() })
}

fn speak(reply: Reply) -> String {
    let (delta, finish) = match reply {
        Reply::Say(text) => (json!({ "content": text }), "stop"),
        Reply::Call { tool, arguments } => {
            let function = json!({ "name": format!("wakeful_{tool}"), "arguments": arguments.to_string() });
            let id = fastrand::u64(..).to_string();
            (
                json!({ "tool_calls": [{ "index": 0, "id": id, "type": "function", "function": function }] }),
                "tool_calls",
            )
        }
    };
    let chunk = json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish }] });
    format!("data: {chunk}\n\ndata: [DONE]\n\n")
}
