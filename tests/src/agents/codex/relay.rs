//! A relay in front of the daemon's socket, which makes one send doubtful. It keeps the request back, so that a
//! scenario can decide whether Codex gets it, and then hangs up with no answer.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, mpsc},
    time::Duration,
};

use anyhow::Result;
use futures::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::{
    net::{UnixListener, UnixStream},
    runtime::Runtime,
    sync::oneshot,
};

/// A request that Codex has not seen. Dropping it hangs up on its sender.
pub(super) struct HeldRequest {
    pub(super) params: Value,
    _line: oneshot::Sender<()>,
}

pub(super) struct Relay(mpsc::Receiver<HeldRequest>);

/// Empty once it has held a request.
type Interceptor = Arc<Mutex<Option<mpsc::Sender<HeldRequest>>>>;

impl Relay {
    /// Takes over `socket`, and passes on everything but the first request for `method`.
    pub(super) fn catching(runtime: &Runtime, socket: &Path, method: &'static str) -> Self {
        let daemon = socket.with_file_name("moved.sock");
        fs::rename(socket, &daemon).unwrap();
        let listener = runtime.block_on(async { UnixListener::bind(socket) }).unwrap();
        let (sender, caught) = mpsc::channel();
        let interceptor = Interceptor::new(Mutex::new(Some(sender)));
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(pass(client, daemon.clone(), method, interceptor.clone()));
            }
        });
        Self(caught)
    }

    pub(super) fn caught(&self) -> HeldRequest {
        self.0
            .recv_timeout(Duration::from_secs(60))
            .expect("the node sends the wake")
    }
}

async fn pass(client: UnixStream, daemon: PathBuf, method: &str, interceptor: Interceptor) -> Result<()> {
    let mut client = tokio_tungstenite::accept_async(client).await?;
    let (mut daemon, _) =
        tokio_tungstenite::client_async("ws://localhost/", UnixStream::connect(daemon).await?).await?;
    loop {
        tokio::select! {
            frame = daemon.next() => match frame {
                Some(frame) => client.send(frame?).await?,
                None => return Ok(()),
            },
            frame = client.next() => {
                let Some(frame) = frame.transpose()? else { return Ok(()) };
                let mut request: Value = serde_json::from_slice(&frame.clone().into_data()).unwrap_or_default();
                let scenario = interceptor.lock().unwrap().take_if(|_| request["method"] == method);
                if let Some(scenario) = scenario {
                    let (_line, dropped) = oneshot::channel();
                    scenario.send(HeldRequest { params: request["params"].take(), _line })?;
                    return Ok(dropped.await?);
                }
                daemon.send(frame).await?;
            }
        }
    }
}
