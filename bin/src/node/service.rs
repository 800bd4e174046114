//! The gRPC handlers. Each checks its request, calls the runtime and converts the answer; their only rules
//! are about the listener that it came through.

use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};
use wakeful_actors::{Runtime, Secrets};
use wakeful_protocol::{
    Error, ErrorCode, Item, Kind, ThreadId,
    grpc::v1::{self, node_server::Node, wakeful_server::Wakeful},
    text,
};

use super::{
    dashboard::Dashboard,
    descriptors::Descriptor,
    listener::Listener,
    pages,
    principal::Principal,
    streams::{self, Stream},
    tools,
};

pub(super) type Reply<T> = Result<Response<T>, Status>;

#[derive(Clone)]
pub(super) struct Service {
    pub(super) runtime: Runtime,
    pub(super) hello: v1::HelloResponse,
    pub(super) stop: CancellationToken,
    pub(super) dashboard: Dashboard,
    /// Whether a command watch may be started through the port.
    pub(super) allow_commands: bool,
    /// The runtime's login, if this node takes tokens from local commands.
    pub(super) offers: Option<super::offers::Offers>,
    pub(super) secrets: Secrets,
}

impl Service {
    /// The runtime, as far as the caller may reach it.
    pub(super) fn runtime_for<T>(&self, request: &Request<T>) -> Result<Runtime, Error> {
        match request.extensions().get() {
            Some(Principal::Operator) => Ok(self.runtime.clone()),
            Some(Principal::Client(name)) => self.runtime.for_client(name),
            None => Err(Error::new(ErrorCode::Unauthenticated, "the caller is not known")),
        }
    }

    /// Whether a caller may run commands. The thread's access is no guard here, since a caller on the port can set it.
    fn may_run<T>(&self, request: &Request<T>) -> Result<(), Error> {
        // The runtime refuses a client, and says why.
        if self.allow_commands || is_local(request) || !is_operator(request) {
            return Ok(());
        }
        let message = "this node runs no commands for callers on its port; start it with `serve --allow-commands`";
        Err(Error::new(ErrorCode::NotPermitted, message))
    }
}

fn is_local<T>(request: &Request<T>) -> bool {
    request.extensions().get() == Some(&Listener::Socket)
}

fn is_operator<T>(request: &Request<T>) -> bool {
    request.extensions().get() == Some(&Principal::Operator)
}

fn only_on_socket<T>(request: &Request<T>, command: &str) -> Result<(), Error> {
    if is_local(request) {
        return Ok(());
    }
    let message = format!("a node does not do that through its port; run `wakeful {command}` on its machine");
    Err(Error::new(ErrorCode::NotPermitted, message))
}

/// Refuses a call that would hold its connection, while the node is short of files.
pub(super) fn admit_waiter<T>(request: &Request<T>) -> Result<(), Error> {
    let descriptor = request.extensions().get::<Descriptor>();
    descriptor.map_or(Ok(()), |descriptor| descriptor.admit_waiter())
}

fn refusal_of_pid() -> Error {
    let message = "a process id means nothing on another machine, so a node takes none through its port";
    Error::new(ErrorCode::NotPermitted, message)
}

fn reply<T>(answer: impl Into<T>) -> Reply<T> {
    Ok(Response::new(answer.into()))
}

#[tonic::async_trait]
impl Wakeful for Service {
    type SubscribeStream = Stream<v1::Notice>;
    type SubscribeAllStream = Stream<v1::Notice>;
    type FollowChangesStream = Stream<v1::Changed>;

    async fn start_watch(&self, request: Request<v1::StartWatchRequest>) -> Reply<v1::StartWatchResponse> {
        let runtime = self.runtime_for(&request)?;
        let may_run = self.may_run(&request);
        let local = is_local(&request);
        let (thread, mut request) = request.into_inner().read()?;
        request.environment = request.environment.filter(|_| local);
        if request.spec.kind().runs_commands() {
            may_run?;
        }
        if request.spec.kind() == Kind::Pid && !local {
            return Err(refusal_of_pid().into());
        }
        reply(runtime.start(&thread, request).await?)
    }

    async fn edit_watch(&self, request: Request<v1::EditWatchRequest>) -> Reply<v1::Watch> {
        let runtime = self.runtime_for(&request)?;
        let (watch, only_in, options) = request.into_inner().read()?;
        reply(runtime.edit(&watch, only_in.as_ref(), options).await?)
    }

    async fn cancel_watch(&self, request: Request<v1::CancelWatchRequest>) -> Reply<v1::Watch> {
        let runtime = self.runtime_for(&request)?;
        let v1::CancelWatchRequest { watch, thread } = request.into_inner();
        let only_in = thread.map(ThreadId::try_from).transpose()?;
        reply(runtime.cancel(&watch.parse()?, only_in.as_ref()).await?)
    }

    async fn diagnose_watch(&self, request: Request<v1::DiagnoseWatchRequest>) -> Reply<v1::Diagnosis> {
        let runtime = self.runtime_for(&request)?;
        let v1::DiagnoseWatchRequest { watch, thread } = request.into_inner();
        let only_in = thread.map(ThreadId::try_from).transpose()?;
        reply(runtime.diagnose(&watch.parse()?, only_in.as_ref()).await?)
    }

    async fn send_signal(&self, request: Request<v1::SendSignalRequest>) -> Reply<v1::SendSignalResponse> {
        let runtime = self.runtime_for(&request)?;
        let (thread, signal) = request.into_inner().read()?;
        reply(runtime.signal(&thread, signal).await?)
    }

    async fn read_output(&self, request: Request<v1::ReadOutputRequest>) -> Reply<v1::OutputPart> {
        let runtime = self.runtime_for(&request)?;
        let v1::ReadOutputRequest { watch, thread, offset } = request.into_inner();
        let only_in = thread.map(ThreadId::try_from).transpose()?;
        reply(runtime.output(&watch.parse()?, only_in.as_ref(), offset).await?)
    }

    async fn get_thread(&self, request: Request<v1::GetThreadRequest>) -> Reply<v1::Thread> {
        let runtime = self.runtime_for(&request)?;
        reply(runtime.thread(&request.get_ref().thread.parse()?).await?)
    }

    async fn list_threads(&self, request: Request<v1::ListThreadsRequest>) -> Reply<v1::ListThreadsResponse> {
        let runtime = self.runtime_for(&request)?;
        let limit = pages::limit(request.get_ref());
        let page_token = request.into_inner().page_token;
        let after = (!page_token.is_empty())
            .then(|| page_token.parse::<ThreadId>())
            .transpose()?;
        let threads = runtime.threads(after.as_ref(), limit).await?;
        reply(pages::fill(threads.into_iter().map(Into::into)))
    }

    async fn update_thread(&self, request: Request<v1::UpdateThreadRequest>) -> Reply<v1::Thread> {
        let runtime = self.runtime_for(&request)?;
        let (thread, update) = request.into_inner().read()?;
        reply(runtime.update(&thread, update).await?)
    }

    async fn act_on_thread(&self, request: Request<v1::ActOnThreadRequest>) -> Reply<v1::ActOnThreadResponse> {
        let runtime = self.runtime_for(&request)?;
        let (thread, action) = request.into_inner().read()?;
        reply(runtime.act(&thread, action).await?)
    }

    async fn subscribe(&self, request: Request<v1::SubscribeRequest>) -> Reply<Self::SubscribeStream> {
        let runtime = self.runtime_for(&request)?;
        admit_waiter(&request)?;
        let (thread, mode) = request.into_inner().read()?;
        let subscription = runtime.subscribe(&thread, mode).await?;
        reply(streams::of_thread(subscription))
    }

    async fn subscribe_all(&self, request: Request<v1::SubscribeAllRequest>) -> Reply<Self::SubscribeAllStream> {
        let runtime = self.runtime_for(&request)?;
        admit_waiter(&request)?;
        reply(streams::of_prefix(runtime.subscribe_all(&request.get_ref().prefix)?))
    }

    async fn follow_changes(&self, request: Request<v1::FollowChangesRequest>) -> Reply<Self::FollowChangesStream> {
        let runtime = self.runtime_for(&request)?;
        admit_waiter(&request)?;
        reply(streams::changes(runtime.changes_under(&request.get_ref().prefix)?))
    }

    async fn acknowledge(&self, request: Request<v1::AcknowledgeRequest>) -> Reply<v1::AcknowledgeResponse> {
        let runtime = self.runtime_for(&request)?;
        let (wake, answer) = request.into_inner().read()?;
        runtime.acknowledge(&wake, answer).await?;
        reply(v1::AcknowledgeResponse {})
    }

    async fn find_pull_request(
        &self,
        request: Request<v1::FindPullRequestRequest>,
    ) -> Reply<v1::FindPullRequestResponse> {
        let runtime = self.runtime_for(&request)?;
        let v1::FindPullRequestRequest {
            repository,
            branch,
            head_owner,
        } = request.into_inner();
        let found = runtime
            .find_pull_request(&repository.parse()?, &branch, head_owner.as_deref())
            .await?;
        reply(v1::FindPullRequestResponse { url: found.to_string() })
    }

    async fn get_ticket(&self, request: Request<v1::GetTicketRequest>) -> Reply<v1::TicketSnapshot> {
        let runtime = self.runtime_for(&request)?;
        let ticket: Item = request.get_ref().target.parse()?;
        reply(runtime.ticket(&ticket).ok_or_else(|| {
            Error::new(
                ErrorCode::NotFound,
                format!("no watch has read {ticket}; start one with `wakeful watch ticket`"),
            )
        })?)
    }

    async fn check_git_hub(&self, request: Request<v1::CheckGitHubRequest>) -> Reply<v1::GitHubStatus> {
        let runtime = self.runtime_for(&request)?;
        reply(runtime.check_github(&request.get_ref().host).await?)
    }

    async fn get_status(&self, request: Request<v1::GetStatusRequest>) -> Reply<v1::Status> {
        let runtime = self.runtime_for(&request)?;
        reply(runtime.status().await?)
    }

    async fn list_tools(&self, _: Request<v1::ListToolsRequest>) -> Reply<v1::ListToolsResponse> {
        reply(tools::list())
    }

    async fn call_tool(&self, request: Request<v1::CallToolRequest>) -> Reply<v1::CallToolResponse> {
        let runtime = self.runtime_for(&request)?;
        let may_run = self.may_run(&request);
        let local = is_local(&request);
        let (thread, mut call) = tools::read(request.into_inner())?;
        call.environment = call.environment.filter(|_| local);
        if tools::runs_commands(&call) {
            may_run?;
        }
        if tools::watches_process(&call) && !local {
            return Err(refusal_of_pid().into());
        }
        reply(tools::answer(runtime.call_tool(&thread, call).await?))
    }
}

#[tonic::async_trait]
impl Node for Service {
    async fn hello(&self, request: Request<v1::HelloRequest>) -> Reply<v1::HelloResponse> {
        tracing::debug!(
            version = text::excerpt(&request.get_ref().version),
            "a client connected"
        );
        if !is_operator(&request) {
            return reply(v1::HelloResponse {
                version: self.hello.version.clone(),
                clustered: self.hello.clustered,
                thread_prefix: self.runtime_for(&request)?.thread_prefix().into(),
                ..v1::HelloResponse::default()
            });
        }
        let mut hello = self.hello.clone();
        hello.config_hash.take_if(|_| !is_local(&request));
        reply(hello)
    }

    async fn offer_tokens(&self, request: Request<v1::OfferTokensRequest>) -> Reply<v1::OfferTokensResponse> {
        only_on_socket(&request, "status")?;
        let message = "a node that `wakeful serve` started takes no tokens; restart it with one in its environment";
        let offers = self
            .offers
            .as_ref()
            .ok_or_else(|| Error::new(ErrorCode::NotPermitted, message))?;
        let tokens = request.into_inner().tokens;
        for token in tokens.values() {
            self.secrets.add(token);
        }
        if offers.take(&tokens) {
            tracing::info!("took a token from a command");
            self.runtime.retry_reads();
        }
        reply(v1::OfferTokensResponse {})
    }

    async fn shutdown(&self, request: Request<v1::ShutdownRequest>) -> Reply<v1::ShutdownResponse> {
        only_on_socket(&request, "shutdown")?;
        self.stop.cancel();
        reply(v1::ShutdownResponse {})
    }

    async fn open_dashboard(&self, request: Request<v1::OpenDashboardRequest>) -> Reply<v1::OpenDashboardResponse> {
        only_on_socket(&request, "ui")?;
        reply(v1::OpenDashboardResponse {
            url: self.dashboard.link(&self.runtime, request.get_ref().single_use).await?,
        })
    }
}
