//! One request over protocol 2's WebSocket.
//!
//! The HTTP client makes the handshake. It has the TLS and proxy settings, and the WebSocket library's own handshake
//! would log the URL, which holds the ticket.

use futures::{SinkExt, StreamExt};
use reqwest::{RequestBuilder, StatusCode, Upgraded, header};
use serde_json::{Value, json};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        self, Message,
        handshake::{client::generate_key, derive_accept_key},
        protocol::{Role, WebSocketConfig},
    },
};

use crate::client::root_cause;

const REQUEST_ID: &str = "1";
const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// Its words may be the server's, with secrets in them.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("it opened no WebSocket, and answered {0}")]
    NotUpgraded(StatusCode),
    #[error("its WebSocket failed ({0})")]
    Lost(String),
    #[error("it did not answer in time")]
    Silent,
    #[error("it refused: {0}")]
    Refused(String),
    #[error("it answered {0}")]
    Unexpected(String),
}

impl From<reqwest::Error> for Failure {
    fn from(cause: reqwest::Error) -> Self {
        Self::Lost(root_cause(&cause.without_url()))
    }
}

impl From<tungstenite::Error> for Failure {
    fn from(cause: tungstenite::Error) -> Self {
        Self::Lost(root_cause(&cause))
    }
}

/// Waits without limit for the answer.
pub(super) async fn call(handshake: RequestBuilder, method: &str, payload: &Value) -> Result<(), Failure> {
    let mut stream = open(handshake).await?;
    let request = json!({"_tag": "Request", "id": REQUEST_ID, "tag": method, "headers": [], "payload": payload});
    stream.send(request.to_string().into()).await?;
    while let Some(frame) = stream.next().await {
        let Message::Text(json) = frame? else { continue };
        if let Some(outcome) = outcome(&serde_json::from_str(&json).unwrap_or_default()) {
            stream.close(None).await.ok();
            return outcome;
        }
    }
    Err(Failure::Lost("it hung up".into()))
}

async fn open(handshake: RequestBuilder) -> Result<WebSocketStream<Upgraded>, Failure> {
    let key = generate_key();
    let response = handshake
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, &key)
        .send()
        .await?;
    let accept = response.headers().get(header::SEC_WEBSOCKET_ACCEPT);
    let is_accepted = accept.is_some_and(|accept| *accept == derive_accept_key(key.as_bytes()));
    if response.status() != StatusCode::SWITCHING_PROTOCOLS || !is_accepted {
        return Err(Failure::NotUpgraded(response.status()));
    }
    let config = WebSocketConfig::default()
        .max_message_size(Some(MAX_MESSAGE_BYTES))
        .max_frame_size(Some(MAX_MESSAGE_BYTES));
    Ok(WebSocketStream::from_raw_socket(response.upgrade().await?, Role::Client, Some(config)).await)
}

/// `None` for a message that does not end the request.
fn outcome(message: &Value) -> Option<Result<(), Failure>> {
    let exit = &message["exit"];
    match (message["_tag"].as_str()?, exit["_tag"].as_str()) {
        ("Exit", _) if message["requestId"] != REQUEST_ID => None,
        ("Exit", Some("Success")) => Some(Ok(())),
        ("Exit", Some("Failure")) => Some(Err(Failure::Refused(exit["cause"].to_string()))),
        ("Exit" | "Defect", _) => Some(Err(Failure::Unexpected(message.to_string()))),
        _ => None,
    }
}
