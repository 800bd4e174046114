//! The node's [`Socket`], which is bound again if it is removed.

use std::convert::Infallible;

use tokio::{
    net::{UnixListener, UnixStream},
    sync::mpsc,
};
use wakeful_protocol::Error;

use super::{accept, held::HeldFile};
use crate::home::Home;

/// Dropping it removes its file.
pub(super) struct Socket {
    home: Home,
    listener: UnixListener,
    file: HeldFile,
}

impl Socket {
    pub(super) fn bind(home: &Home) -> Result<Self, Error> {
        let listener = home.bind()?;
        Ok(Self {
            home: home.clone(),
            listener,
            file: HeldFile::at(home.socket()),
        })
    }

    /// Sends on each connection. The socket's path is the node's only for as long as `lock` is in place.
    pub(super) async fn listen(mut self, lock: &HeldFile, connections: mpsc::Sender<UnixStream>) -> Infallible {
        loop {
            tokio::select! {
                never = self.forward(&connections) => match never {},
                () = self.file.removed() => {}
            }
            if lock.is_removed() {
                return std::future::pending().await;
            }
            match Self::bind(&self.home) {
                Ok(socket) => {
                    tracing::warn!("the socket was removed, and is bound again");
                    self = socket;
                }
                Err(error) => tracing::error!(%error, "the socket was removed, and cannot be bound again yet"),
            }
        }
    }

    async fn forward(&self, connections: &mpsc::Sender<UnixStream>) -> Infallible {
        loop {
            let (stream, _) = accept::with_retry(|| self.listener.accept()).await;
            connections.send(stream).await.ok();
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if !self.file.is_removed() {
            // If this fails, the next node replaces the socket.
            std::fs::remove_file(self.home.socket()).ok();
        }
    }
}
