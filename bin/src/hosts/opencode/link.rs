//! The way to the plugin. Each running copy has a socket, `opencode/KEY-RANDOM.sock` in wakeful's home, on which a
//! connection carries one [`Request`] and one [`Reply`], each a line of JSON.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use futures::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
    time::timeout,
};
use wakeful_protocol::{ThreadId, Turn, WakeId};

use super::{MEND, NAME};
use crate::home::Home;

const MAX_REPLY_BYTES: u64 = 64 * 1024;
/// For a question. It leaves most of a delivery's time for the offer.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(8);

/// With no wake it asks about the session, and with no session about OpenCode.
#[derive(Default, Serialize)]
pub(super) struct Request<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) session: Option<&'a ThreadId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) wake: Option<Offer<'a>>,
}

#[derive(Serialize)]
pub(super) struct Offer<'a> {
    pub(super) id: &'a WakeId,
    pub(super) text: &'a str,
    /// Whether it may join a running turn.
    pub(super) steer: bool,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub(super) enum Reply {
    /// `seen` is when the session last worked in this process, or 0.
    State {
        turn: Turn,
        restricted: bool,
        seen: u64,
    },
    /// `tools` is OpenCode's word for the state of `wakeful mcp`.
    Here {
        directory: String,
        tools: String,
    },
    Started,
    /// The session has this wake already.
    Known,
    Busy,
    Gone,
    Failed {
        why: String,
    },
}

pub(super) fn folder(home: &Home) -> PathBuf {
    home.path().join(NAME)
}

/// Asks each running plugin whose socket's name begins with `key`.
pub(super) async fn ask_all(home: &Home, key: &str, request: &Request<'_>) -> Vec<(PathBuf, Reply)> {
    let entries = fs::read_dir(folder(home)).into_iter().flatten().flatten();
    let sockets = entries.filter(|entry| {
        entry
            .file_name()
            .to_str()
            .is_some_and(|name| name.starts_with(key) && name.ends_with(".sock"))
    });
    let asked = sockets.map(|entry| async move {
        let silent = |_| {
            Some(Reply::Failed {
                why: "OpenCode does not answer; is it suspended?".into(),
            })
        };
        let reply = timeout(ANSWER_TIMEOUT, ask(&entry.path(), request))
            .await
            .unwrap_or_else(silent)?;
        Some((entry.path(), reply))
    });
    join_all(asked).await.into_iter().flatten().collect()
}

/// `None` if that OpenCode has ended.
pub(super) async fn ask(socket: &Path, request: &Request<'_>) -> Option<Reply> {
    match exchange(socket, request).await {
        Ok(line) => Some(serde_json::from_str(&line).unwrap_or_else(|cause| Reply::Failed {
            why: format!("the plugin's answer makes no sense ({cause}); {MEND}"),
        })),
        Err(cause) if matches!(cause.kind(), io::ErrorKind::ConnectionRefused | io::ErrorKind::NotFound) => {
            // A killed OpenCode leaves its socket behind, and no later one takes the same name.
            _ = fs::remove_file(socket);
            None
        }
        Err(cause) => Some(Reply::Failed {
            why: format!("the connection to OpenCode failed: {cause}"),
        }),
    }
}

async fn exchange(socket: &Path, request: &Request<'_>) -> io::Result<String> {
    let mut stream = UnixStream::connect(socket).await?;
    stream
        .write_all((serde_json::to_string(request)? + "\n").as_bytes())
        .await?;
    let mut line = String::new();
    match BufReader::new(stream.take(MAX_REPLY_BYTES))
        .read_line(&mut line)
        .await?
    {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(line),
    }
}
