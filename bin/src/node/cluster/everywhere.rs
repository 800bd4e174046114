//! One stream made of every node's, which outlasts nodes that come and go.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use tokio::{sync::mpsc, time::sleep};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::{Request, Status, Streaming, transport::Channel};
use wakeful_protocol::{Error, ErrorCode};

use super::Peers;
use crate::node::{service::Reply, streams::Stream};

const RECONNECT_AFTER: Duration = Duration::from_millis(250);

/// Adds the other nodes' streams to `own`. `on_gap` is sent whenever something of theirs may have been missed.
pub(super) fn follow<Q, A, C, F>(
    own: Stream<A>,
    peers: Arc<Peers>,
    request: Request<Q>,
    call: C,
    on_gap: Option<A>,
) -> Stream<A>
where
    Q: Clone + Send + Sync + 'static,
    A: Clone + Send + Sync + 'static,
    C: Fn(Channel, Request<Q>) -> F + Send + Sync + 'static,
    F: Future<Output = Reply<Streaming<A>>> + Send + 'static,
{
    let (items, received) = mpsc::channel(1);
    let follower = Arc::new(Follower {
        peers,
        request,
        call,
        on_gap,
        items,
    });
    let following = stream::once(async move { match follower.follow_all().await {} });
    stream::select(stream::select(own, ReceiverStream::new(received)), following).boxed()
}

struct Follower<Q, A, C> {
    peers: Arc<Peers>,
    request: Request<Q>,
    call: C,
    on_gap: Option<A>,
    items: mpsc::Sender<Result<A, Status>>,
}

impl<Q, A, C, F> Follower<Q, A, C>
where
    Q: Clone + Send + Sync + 'static,
    A: Clone + Send + Sync + 'static,
    C: Fn(Channel, Request<Q>) -> F + Send + Sync + 'static,
    F: Future<Output = Reply<Streaming<A>>> + Send + 'static,
{
    /// Keeps a task for each of the other nodes.
    async fn follow_all(self: Arc<Self>) -> Infallible {
        let mut tasks = BTreeMap::new();
        loop {
            let others = self.peers.membership.others();
            let before = tasks.len();
            tasks.retain(|address, _| others.contains(address));
            if tasks.len() < before {
                self.tell_of_gap().await;
            }
            for address in &others {
                let start = || AbortOnDropHandle::new(tokio::spawn(self.clone().follow_one(address.clone())));
                tasks.entry(address.clone()).or_insert_with(start);
            }
            sleep(RECONNECT_AFTER).await;
        }
    }

    async fn follow_one(self: Arc<Self>, address: String) {
        loop {
            let error = self.relay(&address).await.err().map(Error::from);
            // Such as a newer subscription to the prefix, which ends this one on every node.
            if let Some(error) = error.filter(|error| error.code != ErrorCode::Unavailable) {
                _ = self.items.send(Err(error.into())).await;
                return;
            }
            sleep(RECONNECT_AFTER).await;
        }
    }

    async fn relay(&self, address: &str) -> Result<(), Status> {
        let mut theirs = self.peers.ask(address, &self.request, &self.call).await?.into_inner();
        self.tell_of_gap().await;
        while let Some(item) = theirs.message().await? {
            _ = self.items.send(Ok(item)).await;
        }
        Ok(())
    }

    async fn tell_of_gap(&self) {
        if let Some(item) = self.on_gap.clone() {
            _ = self.items.send(Ok(item)).await;
        }
    }
}
