//! What comes over plain HTTP and may concern another node: a webhook's hint, and a post to a signal's URL.

use std::time::Duration;

use tonic::{Request, Response};
use wakeful_actors::Hint;
use wakeful_protocol::{
    Error, WatchId,
    grpc::peer::{self, peer_client::PeerClient, peer_server::Peer},
    shard::Tag,
};

use super::{Front, gather};
use crate::node::service::Reply;

/// Polling finds what a node that is slower misses.
const HINT_PATIENCE: Duration = Duration::from_secs(1);

impl Front {
    /// Gives a hint to every node.
    pub(in crate::node) async fn spread(&self, hint: Hint) -> Result<(), Error> {
        let request = Request::new(peer::HintRequest {
            repository: hint.repository.to_string(),
            numbers: hint.numbers.clone(),
            commit: hint.commit.clone(),
            releases: hint.releases,
        });
        let taken = self.local.runtime.hint(hint).await;
        if let Some(peers) = &self.peers {
            let call = |channel, request| async { PeerClient::new(channel).hint(request).await };
            gather::from_others(peers, &request, HINT_PATIENCE, call).await;
        }
        taken
    }

    /// Signals a watch, wherever it runs.
    pub(in crate::node) async fn signal_by_url(
        &self,
        watch: &WatchId,
        secret: String,
        text: String,
    ) -> Result<(), Error> {
        let watch = watch.to_string();
        self.post_signal(Request::new(peer::PostSignalRequest { watch, secret, text }))
            .await?;
        Ok(())
    }
}

#[tonic::async_trait]
impl Peer for Front {
    async fn hint(&self, request: Request<peer::HintRequest>) -> Reply<peer::Done> {
        let request = request.into_inner();
        let mut hint = Hint::new(request.repository.parse()?);
        hint.numbers = request.numbers;
        hint.commit = request.commit;
        hint.releases = request.releases;
        self.local.runtime.hint(hint).await?;
        Ok(Response::new(peer::Done {}))
    }

    async fn post_signal(&self, request: Request<peer::PostSignalRequest>) -> Reply<peer::Done> {
        if let (Some(peers), Some(tag)) = (&self.peers, Tag::in_id(&request.get_ref().watch)) {
            let call = |channel, request| async { PeerClient::new(channel).post_signal(request).await };
            if let Some((_, done)) = peers.ask_holder(tag, &request, call).await? {
                return Ok(Response::new(done));
            }
        }
        let peer::PostSignalRequest { watch, secret, text } = request.into_inner();
        self.local
            .runtime
            .signal_by_url(&watch.parse()?, &secret, &text)
            .await?;
        Ok(Response::new(peer::Done {}))
    }
}
