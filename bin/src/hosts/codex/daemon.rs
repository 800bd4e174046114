//! A connection to the daemon: JSON requests over a WebSocket, and the [`Notice`]s that arrive between the answers.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    time::Duration,
};

use futures::{SinkExt, StreamExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::{net::UnixStream, time::timeout};
use tokio_tungstenite::{WebSocketStream, tungstenite::Message};
use wakeful_protocol::{ThreadId, text};

/// How long the daemon has for each answer.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_REFUSAL_CHARS: usize = 200;
/// A turn's streams, which would cost a message for every few words.
const UNWANTED: [&str; 7] = [
    "item/started",
    "item/completed",
    "item/agentMessage/delta",
    "item/commandExecution/outputDelta",
    "item/reasoning/summaryTextDelta",
    "item/reasoning/textDelta",
    "turn/diff/updated",
];

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("Codex's daemon does not answer ({1}); start it with `codex app-server daemon start`. Its socket is {0}")]
    Unreachable(PathBuf, String),
    #[error("Codex has no such thread, or has archived it ({0})")]
    Gone(String),
    #[error("the thread is open outside Codex's daemon, as in `codex exec` or an editor; open it with `codex resume`")]
    Elsewhere,
    #[error("Codex refused {0}: {1}")]
    Refused(&'static str, String),
    #[error("Codex's answer to {0} is not understood ({1}); update wakeful and Codex")]
    Unreadable(&'static str, serde_json::Error),
    #[error("the thread's sandbox could change if wakeful loaded it ({0}); open it with `codex resume`")]
    UnknownSandbox(String),
    #[error("{0}")]
    Node(#[from] wakeful_protocol::Error),
}

impl Failure {
    /// Codex gives every refusal the same code, so only its words tell them apart.
    fn refusal(method: &'static str, error: &Value) -> Self {
        let words = error["message"].as_str().unwrap_or("it gave no reason");
        let shown = text::one_line(words, MAX_REFUSAL_CHARS);
        let says = |signs: &[&str]| signs.iter().any(|sign| words.contains(sign));
        match method {
            "thread/read" if says(&["thread not loaded", "invalid thread id"]) => Self::Gone(shown),
            _ if says(&["no rollout found", "is archived"]) => Self::Gone(shown),
            _ if says(&["active writer"]) => Self::Elsewhere,
            _ => Self::Refused(method, shown),
        }
    }
}

/// What has happened to a thread. The greater makes the lesser needless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Notice {
    /// Its status or settings are different.
    Changed,
    /// The user interrupted its turn, or put it away.
    Stopped,
}

impl Notice {
    fn of(message: &Value) -> Option<Self> {
        match message["method"].as_str()? {
            "turn/completed" if message["params"]["turn"]["status"] == "interrupted" => Some(Self::Stopped),
            "thread/archived" | "thread/deleted" => Some(Self::Stopped),
            "thread/status/changed" | "thread/settings/updated" => Some(Self::Changed),
            _ => None,
        }
    }
}

pub(super) struct Daemon {
    stream: WebSocketStream<UnixStream>,
    socket: PathBuf,
    requests: u64,
    /// The thread whose notices are kept.
    pub(super) followed: Option<ThreadId>,
    notice: Option<Notice>,
}

impl Daemon {
    pub(super) async fn connect(socket: &Path) -> Result<Self, Failure> {
        // The socket may be a link, whose own path is too long to connect to.
        let target = socket.canonicalize().map_err(|cause| lost(socket, cause))?;
        let stream = UnixStream::connect(target).await.map_err(|cause| lost(socket, cause))?;
        let handshake = timeout(
            ANSWER_TIMEOUT,
            tokio_tungstenite::client_async("ws://localhost/", stream),
        )
        .await;
        let (stream, _) = handshake
            .map_err(|cause| lost(socket, cause))?
            .map_err(|cause| lost(socket, cause))?;
        let mut daemon = Self {
            stream,
            socket: socket.into(),
            requests: 0,
            followed: None,
            notice: None,
        };
        let hello = json!({
            "clientInfo": { "name": "wakeful", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": { "experimentalApi": true, "optOutNotificationMethods": UNWANTED },
        });
        daemon.call::<Value>("initialize", hello).await?;
        daemon.send(json!({ "method": "initialized" })).await?;
        Ok(daemon)
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &mut self,
        method: &'static str,
        params: Value,
    ) -> Result<T, Failure> {
        self.requests += 1;
        let exchange = async {
            self.send(json!({ "id": self.requests, "method": method, "params": params }))
                .await?;
            loop {
                let message = self.receive().await?;
                // One with a method is the daemon's own request, such as for an approval, which is the user's to answer.
                if message["id"] == self.requests && message["method"].is_null() {
                    return Ok::<_, Failure>(message);
                }
            }
        };
        let mut answer = timeout(ANSWER_TIMEOUT, exchange)
            .await
            .map_err(|cause| lost(&self.socket, cause))??;
        if !answer["error"].is_null() {
            return Err(Failure::refusal(method, &answer["error"]));
        }
        serde_json::from_value(answer["result"].take()).map_err(|cause| Failure::Unreadable(method, cause))
    }

    /// Waits until something has happened to the followed thread.
    pub(super) async fn notice(&mut self) -> Result<Notice, Failure> {
        loop {
            if let Some(notice) = self.notice.take() {
                return Ok(notice);
            }
            self.receive().await?;
        }
    }

    async fn send(&mut self, message: Value) -> Result<(), Failure> {
        self.stream
            .send(message.to_string().into())
            .await
            .map_err(|cause| lost(&self.socket, cause))
    }

    async fn receive(&mut self) -> Result<Value, Failure> {
        loop {
            let frame = self
                .stream
                .next()
                .await
                .ok_or_else(|| lost(&self.socket, "it hung up"))?;
            let Message::Text(json) = frame.map_err(|cause| lost(&self.socket, cause))? else {
                continue;
            };
            let Ok(message) = serde_json::from_str::<Value>(&json) else {
                continue;
            };
            if self
                .followed
                .as_ref()
                .is_some_and(|thread| message["params"]["threadId"] == thread.as_str())
            {
                self.notice = self.notice.max(Notice::of(&message));
            }
            return Ok(message);
        }
    }
}

fn lost(socket: &Path, cause: impl Display) -> Failure {
    Failure::Unreachable(socket.into(), cause.to_string())
}
