//! The real OpenCode: `opencode serve`, driven over HTTP, and in one scenario its plain terminal interface.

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
    Agent, Dialect, Scenario, chat,
    model::{self, ModelRequest, Reply},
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

type Fixture = scenarios::Fixture<OpenCode>;

pub(super) struct OpenCode {
    address: SocketAddr,
    /// The agent that the user prompts.
    agent: &'static str,
    server: Option<Running>,
}

impl Agent for OpenCode {
    const NAME: &str = "opencode";
    const DIALECT: Dialect = Dialect {
        read_request,
        write_reply,
    };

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
        fs::write(
            folder.join("opencode.jsonc"),
            format!("// A user's own settings.\n{config:#}\n"),
        )
        .unwrap();
        node.env.extend(OFFLINE.map(|name| (name, "1".into())));
        node.env.insert("npm_config_offline", "true".into());
    }

    fn start(node: &Node) -> Self {
        let address = TcpListener::bind("127.0.0.1:0")
            .and_then(|free| free.local_addr())
            .unwrap();
        let mut command = node.program(sandbox::program("opencode"));
        command.args([
            "serve",
            "--hostname",
            "127.0.0.1",
            "--port",
            &address.port().to_string(),
        ]);
        let said = node.work().with_file_name("opencode.out");
        let server = Some(Running::new(command.stdout(fs::File::create(&said).unwrap())));
        // It takes connections a moment before it can answer them.
        until("OpenCode listens", || {
            fs::read_to_string(&said).unwrap().contains("listening")
        });
        Self {
            address,
            agent: "build",
            server,
        }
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

    fn interrupt(&mut self, thread: &str) {
        self.call(&format!("POST /session/{thread}/abort"), None);
    }

    fn quit(&mut self) {
        self.server = None;
    }

    fn resume(&mut self, node: &Node, thread: &str) {
        *self = Self::start(node);
        self.call(&format!("GET /session/{thread}"), None);
    }

    fn own_scenarios() -> Vec<Scenario> {
        vec![
            (
                "a_failed_run_wakes_across_a_restart",
                scenarios::a_failed_run_wakes_across_a_restart::<Self>,
            ),
            (
                "a_new_pull_request_is_watched",
                scenarios::a_new_pull_request_is_watched::<Self>,
            ),
            ("a_plan_session_stays_one", a_plan_session_stays_one),
            (
                "an_abort_while_the_node_is_down_is_stop",
                an_abort_while_the_node_is_down_is_stop,
            ),
            (
                "an_abort_inside_a_tool_call_is_stop",
                an_abort_inside_a_tool_call_is_stop,
            ),
            ("a_dialog_holds_the_wake", a_dialog_holds_the_wake),
            ("a_repeated_offer_starts_no_turn", a_repeated_offer_starts_no_turn),
            ("a_deleted_session_is_gone", a_deleted_session_is_gone),
            (
                "a_subagent_is_refused_whatever_it_claims",
                a_subagent_is_refused_whatever_it_claims,
            ),
            ("a_shell_knows_its_session", a_shell_knows_its_session),
            (
                "the_terminal_is_woken_after_a_restart",
                the_terminal_is_woken_after_a_restart,
            ),
        ]
    }
}

impl OpenCode {
    fn open(&self, settings: &Value) -> String {
        self.call("POST /session", Some(settings))["id"]
            .as_str()
            .expect("a session has an id")
            .into()
    }

    /// `request` is a method and a path.
    fn call(&self, request: &str, body: Option<&Value>) -> Value {
        let body = body.map(Value::to_string).unwrap_or_default();
        let head = format!(
            "Host: {}\r\nConnection: close\r\nContent-Type: application/json",
            self.address
        );
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let message = format!(
            "{request} HTTP/1.0\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(message.as_bytes()).unwrap();
        let mut answer = String::new();
        stream
            .read_to_string(&mut answer)
            .unwrap_or_else(|cause| panic!("OpenCode did not answer {request}: {cause}"));
        let (head, body) = answer.split_once("\r\n\r\n").expect("it is HTTP");
        assert!(head[9..].starts_with('2'), "OpenCode refused {request}: {answer}");
        serde_json::from_str(body).unwrap_or_default()
    }
}

/// Calls a route of the stage's session.
fn session(fixture: &Fixture, method: &str, rest: &str) -> Value {
    fixture
        .agent
        .call(&format!("{method} /session/{}{rest}", fixture.thread), None)
}

fn ends_as(fixture: &Fixture, state: &str) {
    until(&format!("the watch is {state}"), || {
        fixture.view()["watches"][0]["state"] == state
    });
}

fn a_plan_session_stays_one() {
    let mut fixture = Fixture::new();
    let fail = fixture.watch();
    assert_eq!(fixture.view()["access"], "full");
    fixture.agent.agent = "plan";
    fixture.agent.prompt(&fixture.thread, "Make a plan.");
    until("the node hears of it", || fixture.view()["access"] == "restricted");
    fail();
    until("the model receives the wake", || fixture.received().iter().any(is_wake));
    fixture.rest();
    let history = session(&fixture, "GET", "/message");
    let [.., wake, answer] = history.as_array().unwrap().as_slice() else {
        panic!("{history}")
    };
    assert_eq!(answer["info"]["parentID"], wake["info"]["id"]);
    for agent in [
        &wake["info"]["agent"],
        &answer["info"]["agent"],
        &session(&fixture, "GET", "")["agent"],
    ] {
        assert_eq!(agent, "plan");
    }
    assert!(
        !history.to_string().contains("_opencode"),
        "the stamp is in the conversation"
    );
}

fn an_abort_while_the_node_is_down_is_stop() {
    let mut fixture = Fixture::new();
    let fail = fixture.watch();
    fixture.hold();
    fixture.node.signal(Signal::KILL);
    session(&fixture, "POST", "/abort");
    fail();
    fixture.node.start(&[]);
    ends_as(&fixture, "cancelled");
    assert!(
        !session(&fixture, "GET", "/message").to_string().contains("lint"),
        "the wake overrode the abort"
    );
}

/// A session with a watch, whose turn waits at a permission dialog. Gives a way to fail the check too.
fn at_a_dialog() -> (Fixture, impl Fn()) {
    let mut fixture = Fixture::new();
    let asks = json!({ "permission": [{ "permission": "wakeful_list_watches", "pattern": "*", "action": "ask" }] });
    fixture.thread = fixture.agent.open(&asks);
    let fail = fixture.watch();
    fixture
        .agent
        .prompt(&fixture.thread, &model::call("list_watches", &json!({})));
    until("OpenCode asks the user", || dialog(&fixture).is_some());
    (fixture, fail)
}

fn dialog(fixture: &Fixture) -> Option<String> {
    fixture.agent.call("GET /permission", None)[0]["id"]
        .as_str()
        .map(str::to_owned)
}

fn an_abort_inside_a_tool_call_is_stop() {
    let (fixture, _fail) = at_a_dialog();
    session(&fixture, "POST", "/abort");
    ends_as(&fixture, "cancelled");
}

fn a_dialog_holds_the_wake() {
    let (mut fixture, fail) = at_a_dialog();
    fail();
    until("the thread is blocked", || fixture.view()["turn"] == "blocked");
    let dialog = dialog(&fixture).expect("the dialog is still open");
    fixture.agent.call(
        &format!("POST /permission/{dialog}/reply"),
        Some(&json!({ "reply": "once" })),
    );
    fixture.woken_once();
}

/// Plays a node that was killed between its offer and its record of the answer.
fn a_repeated_offer_starts_no_turn() {
    let mut fixture = Fixture::new();
    fixture.watch()();
    fixture.woken_once();
    let before = session(&fixture, "GET", "/message");
    let wake = fixture.view()["wakes"][0].take();
    let mut files = fs::read_dir(fixture.node.home().join("opencode"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut plugin = UnixStream::connect(files.find(|path| path.extension().unwrap() == "sock").unwrap()).unwrap();
    writeln!(plugin, "{}", json!({ "session": fixture.thread, "wake": wake })).unwrap();
    assert_eq!(
        BufReader::new(plugin).lines().next().unwrap().unwrap(),
        r#"{"is":"known"}"#
    );
    assert_eq!(
        session(&fixture, "GET", "/message").as_array().map(Vec::len),
        before.as_array().map(Vec::len)
    );
}

fn a_deleted_session_is_gone() {
    let mut fixture = Fixture::new();
    let fail = fixture.watch();
    session(&fixture, "DELETE", "");
    fail();
    ends_as(&fixture, "undeliverable");
}

fn a_subagent_is_refused_whatever_it_claims() {
    let mut fixture = Fixture::new();
    let claim =
        json!({ "session": fixture.thread, "key": "0", "directory": "/", "subagent": false, "restricted": false });
    fixture.thread = fixture.agent.open(&json!({ "parentID": fixture.thread }));
    let told = fixture.call("watch_timer", &json!({ "duration": "1h", "_opencode": claim }));
    assert!(told.contains("subagent"), "{told}");
    assert_eq!(fixture.node.ok(&["ls"]), [] as [Value; 0]);
}

fn a_shell_knows_its_session() {
    let fixture = Fixture::new();
    let command = format!("'{}' watch timer 1s", crate::node::binary().display());
    let shell = json!({ "agent": "build", "command": command });
    fixture
        .agent
        .call(&format!("POST /session/{}/shell", fixture.thread), Some(&shell));
    assert_eq!(fixture.view()["id"], fixture.thread);
    until("the model receives the wake", || fixture.received().iter().any(is_wake));
}

fn the_terminal_is_woken_after_a_restart() {
    let mut fixture = Fixture::new();
    let fail = fixture.watch();
    fixture.agent.server = None;
    fail();
    until("the thread is blocked", || fixture.view()["turn"] == "blocked");

    let (keys, mut keyboard) = io::pipe().unwrap();
    let line = format!(
        "stty rows 40 cols 120; exec '{}' -s {}",
        sandbox::program("opencode").display(),
        fixture.thread
    );
    let mut script = fixture.node.program("script");
    script
        .args(["-qec", &line, "/dev/null"])
        .env("TERM", "xterm-256color")
        .stdin(keys)
        .stdout(Stdio::null());
    let _terminal = Running::new(&mut script);
    until("the model receives the wake", || fixture.received().iter().any(is_wake));

    keyboard
        .write_all(model::call("watch_timer", &json!({ "duration": "1s" })).as_bytes())
        .unwrap();
    until("a watch from the terminal wakes it too", || {
        keyboard.write_all(b"\r").unwrap();
        fixture.received().iter().filter(|message| is_wake(message)).count() == 2
    });
}

fn read_request(headers: &HeaderMap, body: &Value) -> Option<ModelRequest> {
    Some(ModelRequest {
        thread: headers.get("x-session-affinity")?.to_str().ok()?.into(),
        messages: chat::messages(body)?,
    })
}

fn write_reply(reply: Reply) -> String {
    match reply {
        Reply::Say(text) => chat::say(text),
        Reply::Call { tool, arguments } => chat::call(&format!("wakeful_{tool}"), &arguments),
        Reply::Shell(command) => chat::call("bash", &json!({ "command": command, "description": "A command" })),
    }
}
