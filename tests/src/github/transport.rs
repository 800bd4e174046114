//! The two ways in: as the client's [`Transport`], and through a [`Server`] on a loopback port.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
};

use axum::{Router, body::Body, extract::State};
use bytes::Bytes;
use futures::{
    StreamExt,
    future::{BoxFuture, pending},
    stream,
};
use http::{Request, Response, request::Parts};
use tokio::{net::TcpListener, task::JoinHandle};
use wakeful_github::{Chunks, Transport, TransportError};

use super::{SimGitHub, fault::Outcome, service::Exchange};

/// A transport refuses an answer that is larger than this.
const MAX_ANSWER_BYTES: usize = 8 << 20;
/// Odd, so that chunks end inside lines and characters.
const CHUNK_BYTES: usize = 16_381;

impl Transport for SimGitHub {
    fn send(&self, request: Request<Bytes>) -> BoxFuture<'_, Result<Response<Bytes>, TransportError>> {
        Box::pin(async move { self.receive(&request).answer().await })
    }

    fn stream(&self, request: Request<Bytes>) -> BoxFuture<'_, Result<Response<Chunks>, TransportError>> {
        Box::pin(async move { Ok(self.receive(&request).answer_of_any_size().await?.map(chunks)) })
    }
}

fn chunks(body: Bytes) -> Chunks {
    let starts = (0..body.len()).step_by(CHUNK_BYTES);
    stream::iter(starts.map(move |start| Ok(body.slice(start..body.len().min(start + CHUNK_BYTES))))).boxed()
}

impl Exchange {
    /// What a transport gives, when it comes.
    pub(crate) async fn answer(self) -> Result<Response<Bytes>, TransportError> {
        match self.answer_of_any_size().await? {
            answer if answer.body().len() > MAX_ANSWER_BYTES => Err(TransportError::TooLarge),
            answer => Ok(answer),
        }
    }

    async fn answer_of_any_size(self) -> Result<Response<Bytes>, TransportError> {
        match self.outcome().await {
            Outcome::Answer(answer) => Ok(answer),
            Outcome::Dropped => Err(TransportError::Broken("the connection was reset".into())),
            Outcome::Offline => Err(TransportError::Offline("the network is unreachable".into())),
            Outcome::Hang => pending().await,
        }
    }
}

/// The simulator on a loopback port. Dropping it closes the port.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    task: JoinHandle<io::Result<()>>,
}

impl Server {
    /// Where it listens. It answers at the paths of github.com's API and at those of an Enterprise server.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URL of its `/graphql`.
    pub fn url(&self) -> String {
        format!("http://{}/graphql", self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl SimGitHub {
    /// Serves HTTP on a free loopback port, in a task on the current runtime.
    pub async fn serve(&self) -> io::Result<Server> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let routes = Router::new().fallback(answer);
        let task = tokio::spawn(axum::serve(listener, routes.with_state(self.clone())).into_future());
        Ok(Server { address, task })
    }
}

async fn answer(State(github): State<SimGitHub>, head: Parts, body: Bytes) -> Response<Body> {
    match github.receive(&Request::from_parts(head, body)).outcome().await {
        Outcome::Answer(answer) => answer.map(Body::from),
        // A body that fails makes the server close the connection.
        Outcome::Dropped | Outcome::Offline => {
            let reset = io::Error::from(io::ErrorKind::ConnectionReset);
            Response::new(Body::from_stream(stream::iter([Err::<Bytes, _>(reset)])))
        }
        Outcome::Hang => pending().await,
    }
}
