//! A scripted model on loopback. It obeys the user's last [`Message`] with a [`Reply`], and remembers each thread as
//! it last saw it. A [`Dialect`] is the wire format of one agent program.

use std::sync::{Arc, Mutex};

use axum::{Json, Router, extract::DefaultBodyLimit, routing::post};
use http::{HeaderMap, header::CONTENT_TYPE};
use serde_json::{Value, json};
use tokio::{net::TcpListener, runtime::Runtime, sync::watch};

/// The start of a prompt that keeps its turn running until [`Model::release`]. The turn then calls a tool, so that a message which
/// was pushed into it arrives before [`DONE`].
pub(super) const HOLD: &str = "Work until you are released.";
/// What the model says to end a turn.
pub(super) const DONE: &str = "Done.";
const CALL: &str = "Call ";
const SHELL: &str = "Run ";

/// One entry of a conversation.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Message {
    User(String),
    Assistant(String),
    ToolResult(String),
}

pub(super) enum Reply {
    Say(&'static str),
    /// Calls one of wakeful's tools, named without the program's prefix.
    Call {
        tool: String,
        arguments: Value,
    },
    /// Calls the program's own tool for a shell command.
    Shell(String),
}

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    /// Reads a request's thread and conversation. `None` is a side request, such as for a title.
    pub(super) read_request: fn(&HeaderMap, &Value) -> Option<ModelRequest>,
    /// Writes the server-sent events of a reply.
    pub(super) write_reply: fn(Reply) -> String,
}

pub(super) struct ModelRequest {
    pub(super) thread: String,
    pub(super) messages: Vec<Message>,
}

#[derive(Clone)]
pub(super) struct Model {
    /// It ends in `/v1`.
    pub(super) base_url: String,
    requests: Arc<Mutex<Vec<ModelRequest>>>,
    released: watch::Sender<bool>,
}

/// A prompt on which the model calls `tool`, and ends its turn.
pub(super) fn call(tool: &str, arguments: &Value) -> String {
    format!("{CALL}{tool} {arguments}")
}

/// A prompt on which the model runs a shell command, and ends its turn.
pub(super) fn shell(command: &str) -> String {
    format!("{SHELL}{command}")
}

impl Model {
    pub(super) fn serve(runtime: &Runtime, dialect: Dialect) -> Self {
        let listener = runtime
            .block_on(TcpListener::bind("127.0.0.1:0"))
            .expect("a loopback port is free");
        let base_url = format!("http://{}/v1", listener.local_addr().unwrap());
        let model = Self {
            base_url,
            requests: Arc::default(),
            released: watch::Sender::new(false),
        };
        let serving = model.clone();
        let answer = move |headers: HeaderMap, Json(body): Json<Value>| async move {
            let reply = match (dialect.read_request)(&headers, &body) {
                Some(request) => serving.reply(request).await,
                None => Reply::Say(DONE),
            };
            ([(CONTENT_TYPE, "text/event-stream")], (dialect.write_reply)(reply))
        };
        let routes = Router::new()
            .route("/v1/{*rest}", post(answer))
            .layer(DefaultBodyLimit::disable());
        runtime.spawn(axum::serve(listener, routes).into_future());
        model
    }

    async fn reply(&self, request: ModelRequest) -> Reply {
        let last = request.messages.last().cloned();
        self.requests.lock().unwrap().push(request);
        let Some(Message::User(prompt)) = last else {
            return Reply::Say(DONE);
        };
        if let Some(command) = prompt.strip_prefix(SHELL) {
            return Reply::Shell(command.into());
        }
        if prompt.starts_with(HOLD) {
            self.released.subscribe().wait_for(|released| *released).await.unwrap();
            return Reply::Call {
                tool: "list_watches".into(),
                arguments: json!({}),
            };
        }
        match prompt.strip_prefix(CALL).and_then(|order| order.split_once(' ')) {
            Some((tool, json)) => Reply::Call {
                tool: tool.into(),
                arguments: serde_json::from_str(json).unwrap(),
            },
            None => Reply::Say(DONE),
        }
    }

    /// Makes the next [`HOLD`] wait.
    pub(super) fn hold(&self) {
        self.released.send_replace(false);
    }

    /// Lets a [`HOLD`] go on.
    pub(super) fn release(&self) {
        self.released.send_replace(true);
    }

    /// The conversation in the thread's latest request.
    pub(super) fn received(&self, thread: &str) -> Vec<Message> {
        let requests = self.requests.lock().unwrap();
        requests
            .iter()
            .rfind(|request| request.thread == thread)
            .map(|request| request.messages.clone())
            .unwrap_or_default()
    }
}
