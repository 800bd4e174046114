//! Accepting connections, in a way that outlasts a shortage of files.

use std::{io, net::SocketAddr, time::Duration};

use axum::serve::Listener as _;
use futures::Stream;
use tokio::{
    net::{TcpListener, TcpStream},
    time::sleep,
};

use super::descriptors::Descriptor;

/// A connection that cannot be accepted stays in the queue, so trying again at once would spin.
const PAUSE: Duration = Duration::from_millis(50);

/// Tries `accept` until it works, and logs only the first failure.
pub(super) async fn with_retry<T, F: Future<Output = io::Result<T>>>(accept: impl Fn() -> F) -> T {
    let mut is_logged = false;
    loop {
        match accept().await {
            Ok(connection) => return connection,
            Err(cause) if !is_logged => tracing::warn!(%cause, "cannot accept a connection, and keeps trying"),
            Err(_) => {}
        }
        is_logged = true;
        sleep(PAUSE).await;
    }
}

/// The listener of the port or the dashboard. It closes a connection that would take one of the last files.
pub(super) struct NetworkListener(TcpListener);

impl NetworkListener {
    pub(super) async fn bind(address: SocketAddr) -> io::Result<Self> {
        TcpListener::bind(address).await.map(Self)
    }

    pub(super) fn into_stream(self) -> impl Stream<Item = TcpStream> {
        futures::stream::unfold(self, |mut listener| async move {
            let (stream, _) = listener.accept().await;
            Some((stream, listener))
        })
    }
}

impl axum::serve::Listener for NetworkListener {
    type Io = TcpStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (TcpStream, SocketAddr) {
        loop {
            let (stream, peer) = with_retry(|| self.0.accept()).await;
            if Descriptor::of(&stream).admits_network() {
                stream.set_nodelay(true).ok();
                return (stream, peer);
            }
            tracing::debug!(%peer, "closed a connection, since files are short");
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}
