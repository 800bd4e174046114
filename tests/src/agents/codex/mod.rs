//! The real Codex: its app-server on the control socket, driven as its terminal interface drives it.

mod relay;
mod scenarios;

use std::{
    fs, iter,
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use http::HeaderMap;
use rustix::process::{Pid, kill_process, test_kill_process};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, WebSocket};

use super::{
    Agent, Dialect, Scenario,
    model::{Message, ModelRequest, Reply},
    sandbox,
};
use crate::node::{Node, Running, Signal, until};

const CONFIG: &str = r#"# A user's own settings.
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
sandbox_mode = "danger-full-access"
approval_policy = "never"
analytics.enabled = false
feedback.enabled = false

[features]
daemon_updates = false
in_app_updates = false
api_key_model_discovery = false
apps = false
plugins = false
remote_plugin = false
enable_request_compression = false

[model_providers.scripted]
name = "scripted"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
"#;

pub(super) struct Codex {
    socket: WebSocket<UnixStream>,
    /// Of the control socket.
    path: PathBuf,
    /// The npm launcher, whose own end would leave the program running.
    launcher: Option<Running>,
    program: Option<Pid>,
    work: PathBuf,
}

impl Agent for Codex {
    const NAME: &str = "codex";
    const DIALECT: Dialect = Dialect {
        read_request,
        write_reply,
    };

    fn configure(node: &mut Node, base_url: &str) {
        let home = Path::new(&node.env["HOME"]).join("codex");
        fs::create_dir(&home).unwrap();
        let trust = format!("[projects.'{}']\ntrust_level = \"trusted\"", node.work().display());
        fs::write(
            home.join("config.toml"),
            format!("{CONFIG}base_url = \"{base_url}\"\n\n{trust}\n"),
        )
        .unwrap();
        node.env.extend([
            ("CODEX_HOME", home.display().to_string()),
            ("SCRIPTED_KEY", "none".into()),
        ]);
    }

    fn start(node: &Node) -> Self {
        let mut command = node.program(sandbox::program("codex"));
        let launcher = Running::new(
            command
                .args(["app-server", "--listen", "unix://"])
                .stdout(Stdio::null()),
        );
        let mut codex = Self::connect(node, Some(launcher));
        codex.trust_hooks();
        codex
    }

    fn open_thread(&mut self) -> String {
        self.open(json!({}))
    }

    fn prompt(&mut self, thread: &str, text: &str) {
        self.call(
            "turn/start",
            json!({ "threadId": thread, "input": [{ "type": "text", "text": text }] }),
        );
    }

    fn is_idle(&mut self, thread: &str) -> bool {
        self.call("thread/read", json!({ "threadId": thread }))["thread"]["status"]["type"] == "idle"
    }

    fn interrupt(&mut self, thread: &str) {
        let turn = self.call("thread/turns/list", json!({ "threadId": thread }))["data"][0]["id"].take();
        self.call("turn/interrupt", json!({ "threadId": thread, "turnId": turn }));
    }

    fn quit(&mut self) {
        self.kill();
    }

    fn resume(&mut self, node: &Node, thread: &str) {
        *self = Self::start(node);
        self.call("thread/resume", json!({ "threadId": thread }));
    }

    fn own_scenarios() -> Vec<Scenario> {
        scenarios::all()
    }
}

impl Codex {
    fn connect(node: &Node, launcher: Option<Running>) -> Self {
        let path = Path::new(&node.env["CODEX_HOME"]).join("app-server-control/app-server-control.sock");
        until("Codex listens", || UnixStream::connect(&path).is_ok());
        let stream = node.runtime().block_on(tokio::net::UnixStream::connect(&path)).unwrap();
        let program = stream
            .peer_cred()
            .unwrap()
            .pid()
            .and_then(Pid::from_raw)
            .expect("the listener has a pid");
        let stream = stream.into_std().unwrap();
        stream.set_nonblocking(false).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let (socket, _) = tungstenite::client("ws://localhost/", stream).expect("Codex speaks WebSocket");
        let mut codex = Self {
            socket,
            path,
            launcher,
            program: Some(program),
            work: node.work(),
        };
        let client = json!({ "name": "user", "version": "1" });
        codex.call(
            "initialize",
            json!({ "clientInfo": client, "capabilities": { "experimentalApi": true } }),
        );
        codex.send(&json!({ "method": "initialized" }));
        codex
    }

    /// Does what its user does under `/hooks`.
    fn trust_hooks(&mut self) {
        let listed = self.call("hooks/list", json!({ "cwds": [self.work] }));
        for hook in listed["data"][0]["hooks"].as_array().into_iter().flatten() {
            let trust = json!({ hook["key"].as_str().unwrap(): { "trusted_hash": hook["currentHash"] } });
            let edit = json!({ "keyPath": "hooks.state", "mergeStrategy": "upsert", "value": trust });
            self.call(
                "config/batchWrite",
                json!({ "edits": [edit], "reloadUserConfig": true }),
            );
        }
    }

    /// `kill -9`, as a gentler signal waits for the running turns.
    fn kill(&mut self) {
        if let Some(program) = self.program.take() {
            kill_process(program, Signal::KILL).ok();
            // Under some versions of Node.js the launcher has become the program, which is then ours to reap.
            self.launcher = None;
            until("Codex has ended", || test_kill_process(program).is_err());
        }
    }

    fn open(&mut self, mut settings: Value) -> String {
        settings["cwd"] = json!(self.work);
        self.call("thread/start", settings)["thread"]["id"]
            .as_str()
            .expect("a thread has an id")
            .into()
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(&json!({ "id": method, "method": method, "params": params }));
        loop {
            let mut message = self.receive(method);
            if message["id"] == method {
                assert!(
                    message["error"].is_null(),
                    "Codex refused {method}: {}",
                    message["error"]
                );
                return message["result"].take();
            }
            assert!(message["id"].is_null(), "Codex asked the user: {message}");
        }
    }

    /// Waits until Codex asks the user something. Gives the id to answer under.
    fn question(&mut self) -> Value {
        iter::repeat_with(|| self.receive("a question")["id"].take())
            .find(|id| !id.is_null())
            .unwrap()
    }

    fn send(&mut self, message: &Value) {
        self.socket.send(message.to_string().into()).unwrap();
    }

    fn receive(&mut self, awaited: &str) -> Value {
        let frame = self
            .socket
            .read()
            .unwrap_or_else(|cause| panic!("Codex is silent on {awaited}: {cause}"));
        serde_json::from_slice(&frame.into_data()).unwrap_or_default()
    }
}

impl Drop for Codex {
    fn drop(&mut self) {
        self.kill();
    }
}

fn read_request(headers: &HeaderMap, body: &Value) -> Option<ModelRequest> {
    let words = |content: &Value| match content.as_array() {
        Some(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        None => content.as_str().unwrap_or_default().to_owned(),
    };
    let messages = body["input"]
        .as_array()?
        .iter()
        .filter_map(|item| match item["role"].as_str() {
            Some("user") => Some(Message::User(words(&item["content"]))),
            Some("assistant") => Some(Message::Assistant(words(&item["content"]))),
            // What a hook adds after a tool.
            Some("developer") if words(&item["content"]).starts_with("[wakeful]") => {
                Some(Message::ToolResult(words(&item["content"])))
            }
            _ => item.get("output").map(|output| Message::ToolResult(words(output))),
        });
    Some(ModelRequest {
        thread: headers.get("thread-id")?.to_str().ok()?.into(),
        messages: messages.collect(),
    })
}

fn write_reply(reply: Reply) -> String {
    let id = fastrand::u64(..).to_string();
    let item = match reply {
        Reply::Say(text) => {
            json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": text }] })
        }
        Reply::Call { tool, arguments } => json!({
            "type": "function_call", "call_id": id, "namespace": "mcp__wakeful", "name": tool,
            "arguments": arguments.to_string(),
        }),
        Reply::Shell(command) => json!({
            "type": "function_call", "call_id": id, "name": "exec_command",
            "arguments": json!({ "cmd": command }).to_string(),
        }),
    };
    let events = [
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id } }),
    ];
    events.map(|event| format!("data: {event}\n\n")).concat()
}
