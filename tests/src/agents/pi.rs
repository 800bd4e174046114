//! The real Pi: its RPC mode, which is fed lines of JSON, and in two scenarios its terminal interface and `-p`.

use std::{
    fs,
    io::{self, PipeWriter, Write},
    path::Path,
    process::Command,
};

use http::HeaderMap;
use serde_json::{Value, json};

use super::{
    Agent, Dialect, Scenario, chat, extension,
    model::{DONE, ModelRequest, Reply},
    sandbox,
    scenarios::{self, Fixture, is_wake},
    terminal::Terminal,
};
use crate::node::{Node, Running, until};

const SESSION: &str = "11111111-2222-4333-8444-555555555555";

pub(super) struct Pi {
    program: Option<Running>,
    input: PipeWriter,
}

impl Agent for Pi {
    const NAME: &str = "pi";
    const DIALECT: Dialect = Dialect {
        read_request,
        write_reply,
    };

    fn configure(node: &mut Node, base_url: &str) {
        let folder = Path::new(&node.env["HOME"]).join(".pi/agent");
        let provider = json!({
            "baseUrl": base_url, "api": "openai-completions", "apiKey": "none", "models": [{ "id": "scripted" }],
        });
        let models = json!({ "providers": { "scripted": provider } });
        let settings = json!({ "defaultProvider": "scripted", "defaultModel": "scripted" });
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("models.json"), models.to_string()).unwrap();
        fs::write(folder.join("settings.json"), settings.to_string()).unwrap();
        node.env.extend([
            ("PI_OFFLINE", "1".into()),
            ("PI_TELEMETRY", "0".into()),
            ("TMPDIR", node.env["HOME"].clone()),
            (extension::ALLOW_COMMANDS, "1".into()),
        ]);
    }

    fn start(node: &Node) -> Self {
        let (reader, input) = io::pipe().unwrap();
        Self {
            program: Some(Running::new(pi(node).args(["--mode", "rpc"]).stdin(reader))),
            input,
        }
    }

    fn open_thread(&mut self) -> String {
        SESSION.into()
    }

    fn prompt(&mut self, _: &str, text: &str) {
        self.call(&json!({ "type": "prompt", "message": text }));
    }

    fn is_idle(&mut self, _: &str) -> bool {
        self.call(&json!({ "type": "get_state" }))["isStreaming"] == false
    }

    fn interrupt(&mut self, _: &str) {
        self.call(&json!({ "type": "abort" }));
    }

    fn quit(&mut self) {
        self.program = None;
    }

    fn resume(&mut self, node: &Node, _: &str) {
        *self = Self::start(node);
    }

    fn own_scenarios() -> Vec<Scenario> {
        let mut own = extension::scenarios::<Self>();
        own.extend::<[Scenario; 3]>([
            (
                "a_failed_run_wakes_across_a_restart",
                scenarios::a_failed_run_wakes_across_a_restart::<Self>,
            ),
            (
                "a_printing_run_takes_no_wake_and_the_terminal_does",
                a_printing_run_takes_no_wake_and_the_terminal_does,
            ),
            (
                "a_new_session_leaves_the_wake_for_the_old",
                a_new_session_leaves_the_wake_for_the_old,
            ),
        ]);
        own
    }
}

impl Pi {
    fn call(&mut self, command: &Value) -> Value {
        writeln!(self.input, "{command}").unwrap();
        let program = self.program.as_ref().expect("Pi is running");
        loop {
            let mut line = program.object();
            assert_ne!(line["type"], "extension_error", "{line}");
            if line["type"] == "response" {
                assert_eq!(line["success"], true, "{line}");
                return line["data"].take();
            }
        }
    }
}

fn pi(node: &Node) -> Command {
    let mut command = node.program(sandbox::program("pi"));
    command.args(["--session-id", SESSION]);
    command
}

fn a_printing_run_takes_no_wake_and_the_terminal_does() {
    let mut fixture = Fixture::<Pi>::new();
    let fail = fixture.watch();
    fixture.agent.quit();
    fail();
    until("the node has the wake", || fixture.view()["wakes"][0].is_object());
    let done = Running::new(pi(&fixture.node).args(["-p", "Any news?"])).finish();
    assert_eq!((done.code, done.stdout.trim()), (Some(0), DONE), "{done:?}");
    assert!(!fixture.received().iter().any(is_wake));
    let _terminal = Terminal::open(&fixture.node, &pi(&fixture.node));
    until("the model receives the wake", || fixture.received().iter().any(is_wake));
}

fn a_new_session_leaves_the_wake_for_the_old() {
    let mut fixture = Fixture::<Pi>::new();
    let fail = fixture.watch();
    let old = fixture.agent.call(&json!({ "type": "get_state" }))["sessionFile"].take();
    fixture.agent.call(&json!({ "type": "new_session" }));
    fail();
    until("the wake has nobody to go to", || {
        fixture.view()["wakes"][0]["delivery"]["why"] == "no_consumer"
    });
    fixture
        .agent
        .call(&json!({ "type": "switch_session", "sessionPath": old }));
    fixture.woken_once();
}

fn read_request(_: &HeaderMap, body: &Value) -> Option<ModelRequest> {
    extension::read_request(SESSION, body)
}

fn write_reply(reply: Reply) -> String {
    match reply {
        Reply::Say(text) => chat::say(text),
        Reply::Call { tool, arguments } => chat::call(&format!("wakeful_{tool}"), &arguments),
        Reply::Shell(command) => chat::call("bash", &json!({ "command": command })),
    }
}
