//! A stand-in for T3 Code's server, on either protocol. It speaks HTTP itself, so that one port can also upgrade.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use futures::{SinkExt, StreamExt};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{handshake::derive_accept_key, protocol::Role},
};

pub(super) const TOKEN: &str = "the-t3-token-of-this-test";
/// How every ticket begins. The rest needs escaping in a URL.
pub(super) const TICKET: &str = "the-t3-ticket";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    /// It refuses a command, in words that hold the token.
    Refuses,
    /// It takes a command, and hangs up.
    LosesTheReply,
    /// It has no route for commands, and says so in words that hold the URL.
    NoRoute,
    /// Its listing fails.
    NoListing,
}

#[derive(Default)]
pub(super) struct Mock {
    version: u64,
    /// Null for a thread that is archived or deleted.
    pub(super) thread: Value,
    pub(super) fault: Option<Fault>,
    /// The path of each request.
    pub(super) asked: Vec<String>,
    /// Every command that arrived.
    pub(super) offered: Vec<Value>,
    /// The commands that reached the agent.
    pub(super) taken: Vec<Value>,
    ticket: Option<String>,
}

struct Request {
    method: String,
    target: String,
    headers: HashMap<String, String>,
    body: Value,
}

enum Response {
    Plain(u16, String),
    Upgrade,
    HangUp,
}

impl Mock {
    /// Becomes a server of this version, with an idle thread.
    pub(super) fn speak(&mut self, version: u64) {
        self.version = version;
        self.thread = json!({
            "id": "there", "runtimeMode": "full-access", "interactionMode": "default",
            "archivedAt": null, "settledOverride": null,
        });
        self.set_idle();
    }

    /// Changes the thread by the fields of the protocol in use.
    pub(super) fn set(&mut self, v1: Value, v2: Value) {
        let changes = if self.version == 1 { v1 } else { v2 };
        for (key, value) in changes.as_object().unwrap() {
            self.thread[key] = value.clone();
        }
    }

    pub(super) fn set_idle(&mut self) {
        self.set(
            json!({
                "session": {"status": "ready"}, "latestTurn": {"state": "completed"},
                "hasPendingApprovals": false, "hasPendingUserInput": false,
            }),
            json!({"status": "completed", "activeRunId": null, "pendingRuntimeRequest": null, "snoozedUntil": null}),
        );
    }

    pub(super) fn set_running(&mut self) {
        self.set(
            json!({"session": {"status": "running"}, "latestTurn": {"state": "running"}}),
            json!({"status": "running", "activeRunId": "run-1"}),
        );
    }

    /// On protocol 1 the session is left as it was.
    pub(super) fn interrupt(&mut self, at: Option<Timestamp>) {
        self.set(
            json!({"latestTurn": {"state": "interrupted", "completedAt": at}}),
            json!({"status": "interrupted", "activeRunId": null, "latestRunCompletedAt": at}),
        );
    }

    fn answer(&mut self, request: &Request) -> Response {
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        self.asked.push(path.into());
        let has = |name: &str, value: &str| request.headers.get(name).is_some_and(|given| given == value);
        let ok = |body: Value| Response::Plain(200, body.to_string());
        let bare = |status| Response::Plain(status, String::new());
        match (request.method.as_str(), path, self.version) {
            ("GET", "/.well-known/t3/environment", 1) => ok(json!({"environmentId": "e"})),
            ("GET", "/.well-known/t3/environment", version) => ok(json!({"orchestrationProtocolVersion": version})),
            (_, "/ws" | "/api/orchestration/dispatch", _) if self.fault == Some(Fault::NoRoute) => {
                Response::Plain(404, format!("no {}", request.target))
            }
            ("GET", "/ws", 2) => self.upgrade(query),
            // It takes only an OAuth sign-in's token.
            (_, "/mcp", _) => bare(401),
            _ if !has("authorization", &format!("Bearer {TOKEN}")) => bare(401),
            ("GET", "/api/orchestration/shell", 2) if !has("x-t3-orchestration-protocol", "2") => bare(400),
            ("GET", "/api/orchestration/shell", _) if self.fault == Some(Fault::NoListing) => bare(500),
            ("GET", "/api/orchestration/shell", _) => {
                let mut threads = vec![json!({"id": "odd", "runtimeMode": "full-access"}), self.thread.clone()];
                threads.retain(Value::is_object);
                ok(json!({"threads": threads}))
            }
            ("POST", "/api/orchestration/dispatch", 1) => match self.dispatch(&request.body) {
                Some(Ok(value)) => ok(value),
                Some(Err(cause)) => Response::Plain(500, cause),
                None => Response::HangUp,
            },
            ("POST", "/api/auth/websocket-ticket", _) => {
                self.ticket = Some(format!("{TICKET}+{}/=", self.asked.len()));
                ok(json!({"ticket": self.ticket}))
            }
            _ => bare(404),
        }
    }

    fn upgrade(&mut self, query: &str) -> Response {
        let query: HashMap<String, String> = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        if query.get("orchestrationProtocol").is_none_or(|version| version != "2") {
            return Response::Plain(400, String::new());
        }
        match self.ticket.take() {
            Some(ticket) if query.get("wsTicket") == Some(&ticket) => Response::Upgrade,
            _ => Response::Plain(401, String::new()),
        }
    }

    /// `None` if the reply is lost.
    fn dispatch(&mut self, command: &Value) -> Option<Result<Value, String>> {
        self.offered.push(command.clone());
        if self.fault == Some(Fault::Refuses) {
            return Some(Err(format!("not for {TOKEN}")));
        }
        if self.taken.iter().all(|old| old["commandId"] != command["commandId"]) {
            self.taken.push(command.clone());
        }
        (self.fault != Some(Fault::LosesTheReply)).then(|| Ok(json!({"sequence": self.taken.len()})))
    }
}

pub(super) async fn serve(listener: TcpListener, mock: Arc<Mutex<Mock>>) {
    while let Ok((stream, _)) = listener.accept().await {
        tokio::spawn(converse(BufReader::new(stream), mock.clone()));
    }
}

async fn converse(mut stream: BufReader<TcpStream>, mock: Arc<Mutex<Mock>>) -> Option<()> {
    loop {
        let request = read_request(&mut stream).await?;
        let response = mock.lock().unwrap().answer(&request);
        match response {
            Response::Plain(status, body) => {
                let response = format!("HTTP/1.1 {status} \r\ncontent-length: {}\r\n\r\n{body}", body.len());
                stream.write_all(response.as_bytes()).await.ok()?;
            }
            Response::Upgrade => {
                let accept = derive_accept_key(request.headers["sec-websocket-key"].as_bytes());
                let head = "HTTP/1.1 101 \r\nconnection: upgrade\r\nupgrade: websocket";
                let response = format!("{head}\r\nsec-websocket-accept: {accept}\r\n\r\n");
                stream.write_all(response.as_bytes()).await.ok()?;
                return answer_frame(stream, &mock).await;
            }
            Response::HangUp => return None,
        }
    }
}

async fn read_request(stream: &mut BufReader<TcpStream>) -> Option<Request> {
    let mut lines = (&mut *stream).lines();
    let first = lines.next_line().await.ok()??;
    let mut words = first.split(' ').map(str::to_owned);
    let mut headers = HashMap::new();
    while let Some((name, value)) = lines.next_line().await.ok()??.split_once(": ") {
        headers.insert(name.to_lowercase(), value.to_owned());
    }
    let length = headers.get("content-length").map_or(0, |text| text.parse().unwrap());
    let mut body = vec![0; length];
    stream.read_exact(&mut body).await.ok()?;
    Some(Request {
        method: words.next()?,
        target: words.next()?,
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}

async fn answer_frame(stream: BufReader<TcpStream>, mock: &Mutex<Mock>) -> Option<()> {
    let mut socket = WebSocketStream::from_raw_socket(stream, Role::Server, None).await;
    let request: Value = serde_json::from_slice(&socket.next().await?.ok()?.into_data()).ok()?;
    assert_eq!(request["_tag"], "Request");
    assert_eq!(request["tag"], "orchestration.dispatchCommand");
    assert_eq!(request["headers"], json!([]));
    let outcome = mock.lock().unwrap().dispatch(&request["payload"])?;
    let exit = match outcome {
        Ok(value) => json!({"_tag": "Success", "value": value}),
        Err(cause) => json!({"_tag": "Failure", "cause": cause}),
    };
    let answer = json!({"_tag": "Exit", "requestId": request["id"], "exit": exit});
    socket.send(answer.to_string().into()).await.ok()
}
