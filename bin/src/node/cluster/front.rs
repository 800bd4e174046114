//! Decides which node answers each call: the one that runs its thread, all of them, or this one.

use std::sync::Arc;

use futures::{StreamExt, stream};
use tonic::{Request, Response};
use wakeful_protocol::{
    Error, ThreadId,
    grpc::v1::{self, wakeful_server::Wakeful},
    shard::Tag,
};

use super::{
    Peers, everywhere, gather,
    peers::{api, is_forwarded},
};
use crate::node::{
    service::{Reply, Service, admit_waiter},
    streams::Stream,
    tools,
};

/// On a node that is on its own, it only passes calls to its [`Service`].
#[derive(Clone)]
pub(in crate::node) struct Front {
    pub(in crate::node) local: Service,
    pub(in crate::node) peers: Option<Arc<Peers>>,
}

/// Has a call answered by the node that holds a tag. One with no tag is malformed, which this node can say.
macro_rules! at_holder {
    ($tag:ident, $front:ident.$method:ident($request:ident)) => {{
        if let (Some(peers), Some(tag)) = (&$front.peers, $tag) {
            let call = |channel, request| async { api(channel).$method(request).await };
            if let Some((_, answer)) = peers.ask_holder(tag, &$request, call).await? {
                return Ok(Response::new(answer));
            }
        }
        $front.local.$method($request).await
    }};
}

fn of_thread(thread: &str) -> Option<Tag> {
    thread.parse::<ThreadId>().ok().as_ref().map(Tag::of)
}

fn of_watch(watch: &str, only_in: Option<&str>) -> Option<Tag> {
    only_in.map_or_else(|| Tag::in_id(watch), of_thread)
}

impl Front {
    /// The other nodes, if this one has to ask them all.
    fn all<T>(&self, request: &Request<T>) -> Option<&Arc<Peers>> {
        self.peers.as_ref().filter(|_| !is_forwarded(request))
    }
}

#[tonic::async_trait]
impl Wakeful for Front {
    type SubscribeStream = Stream<v1::Notice>;
    type SubscribeAllStream = Stream<v1::Notice>;
    type FollowChangesStream = Stream<v1::Changed>;

    async fn start_watch(&self, request: Request<v1::StartWatchRequest>) -> Reply<v1::StartWatchResponse> {
        let tag = of_thread(&request.get_ref().thread);
        at_holder!(tag, self.start_watch(request))
    }

    async fn edit_watch(&self, request: Request<v1::EditWatchRequest>) -> Reply<v1::Watch> {
        let tag = of_watch(&request.get_ref().watch, request.get_ref().thread.as_deref());
        at_holder!(tag, self.edit_watch(request))
    }

    async fn cancel_watch(&self, request: Request<v1::CancelWatchRequest>) -> Reply<v1::Watch> {
        let tag = of_watch(&request.get_ref().watch, request.get_ref().thread.as_deref());
        at_holder!(tag, self.cancel_watch(request))
    }

    async fn diagnose_watch(&self, request: Request<v1::DiagnoseWatchRequest>) -> Reply<v1::Diagnosis> {
        let tag = of_watch(&request.get_ref().watch, request.get_ref().thread.as_deref());
        at_holder!(tag, self.diagnose_watch(request))
    }

    async fn send_signal(&self, request: Request<v1::SendSignalRequest>) -> Reply<v1::SendSignalResponse> {
        let tag = of_thread(&request.get_ref().thread);
        at_holder!(tag, self.send_signal(request))
    }

    async fn read_output(&self, request: Request<v1::ReadOutputRequest>) -> Reply<v1::OutputPart> {
        let tag = of_watch(&request.get_ref().watch, request.get_ref().thread.as_deref());
        at_holder!(tag, self.read_output(request))
    }

    async fn get_thread(&self, request: Request<v1::GetThreadRequest>) -> Reply<v1::Thread> {
        let tag = of_thread(&request.get_ref().thread);
        at_holder!(tag, self.get_thread(request))
    }

    async fn update_thread(&self, request: Request<v1::UpdateThreadRequest>) -> Reply<v1::Thread> {
        let tag = of_thread(&request.get_ref().thread);
        at_holder!(tag, self.update_thread(request))
    }

    async fn act_on_thread(&self, request: Request<v1::ActOnThreadRequest>) -> Reply<v1::ActOnThreadResponse> {
        let tag = of_thread(&request.get_ref().thread);
        at_holder!(tag, self.act_on_thread(request))
    }

    async fn find_pull_request(
        &self,
        request: Request<v1::FindPullRequestRequest>,
    ) -> Reply<v1::FindPullRequestResponse> {
        self.local.find_pull_request(request).await
    }

    async fn check_git_hub(&self, request: Request<v1::CheckGitHubRequest>) -> Reply<v1::GitHubStatus> {
        self.local.check_git_hub(request).await
    }

    async fn list_tools(&self, request: Request<v1::ListToolsRequest>) -> Reply<v1::ListToolsResponse> {
        self.local.list_tools(request).await
    }

    async fn acknowledge(&self, request: Request<v1::AcknowledgeRequest>) -> Reply<v1::AcknowledgeResponse> {
        let tag = Tag::in_id(&request.get_ref().wake);
        at_holder!(tag, self.acknowledge(request))
    }

    async fn call_tool(&self, request: Request<v1::CallToolRequest>) -> Reply<v1::CallToolResponse> {
        let concerned = self
            .peers
            .as_ref()
            .and_then(|_| tools::thread_concerned(request.get_ref()));
        let tag = concerned.as_ref().map(Tag::of);
        at_holder!(tag, self.call_tool(request))
    }

    async fn subscribe(&self, request: Request<v1::SubscribeRequest>) -> Reply<Self::SubscribeStream> {
        let (Some(peers), Some(tag)) = (self.peers.clone(), of_thread(&request.get_ref().thread)) else {
            return self.local.subscribe(request).await;
        };
        admit_waiter(&request)?;
        let call = |channel, request| async { api(channel).subscribe(request).await };
        let Some((address, notices)) = peers.ask_holder(tag, &request, call).await? else {
            return self.local.subscribe(request).await;
        };
        let notices = notices.map(|notice| notice.map_err(|failure| Error::from(failure).into()));
        // A node that hangs would leave its stream open, and silent.
        let lost = stream::once(async move { Err(peers.loss_of(tag, &address).await) });
        Ok(Response::new(stream::select(notices, lost).boxed()))
    }

    async fn list_threads(&self, request: Request<v1::ListThreadsRequest>) -> Reply<v1::ListThreadsResponse> {
        match &self.peers {
            Some(peers) if is_forwarded(&request) => gather::own_threads(&self.local, peers, request).await,
            Some(peers) => gather::threads(&self.local, peers, request).await,
            None => self.local.list_threads(request).await,
        }
    }

    async fn get_status(&self, request: Request<v1::GetStatusRequest>) -> Reply<v1::Status> {
        match self.all(&request) {
            Some(peers) => gather::status(&self.local, peers, request).await,
            None => self.local.get_status(request).await,
        }
    }

    async fn get_ticket(&self, request: Request<v1::GetTicketRequest>) -> Reply<v1::TicketSnapshot> {
        match self.all(&request) {
            Some(peers) => gather::ticket(&self.local, peers, request).await,
            None => self.local.get_ticket(request).await,
        }
    }

    async fn subscribe_all(&self, request: Request<v1::SubscribeAllRequest>) -> Reply<Self::SubscribeAllStream> {
        let own = self.local.subscribe_all(gather::copy(&request)).await?;
        let Some(peers) = self.all(&request) else {
            return Ok(own);
        };
        let call = |channel, request| async { api(channel).subscribe_all(request).await };
        Ok(own.map(|own| everywhere::follow(own, peers.clone(), request, call, None)))
    }

    async fn follow_changes(&self, request: Request<v1::FollowChangesRequest>) -> Reply<Self::FollowChangesStream> {
        let own = self.local.follow_changes(gather::copy(&request)).await?;
        let Some(peers) = self.all(&request) else {
            return Ok(own);
        };
        let call = |channel, request| async { api(channel).follow_changes(request).await };
        let everything = Some(v1::Changed { thread: None });
        Ok(own.map(|own| everywhere::follow(own, peers.clone(), request, call, everything)))
    }
}
