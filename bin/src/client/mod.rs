//! A typed [`Client`] of a node, which is [`local`] (on the home's socket) or [`remote`] (at `WAKEFUL_ADDR`).

pub(crate) mod local;
pub(crate) mod remote;

use std::{collections::HashMap, future::ready, time::Duration};

use futures::{StreamExt, stream::BoxStream};
use tokio::time::timeout;
use tonic::{
    Request, Response, Status, Streaming,
    metadata::AsciiMetadataValue,
    service::{Interceptor, interceptor::InterceptedService},
    transport::Channel,
};
use wakeful_actors::Changed;
use wakeful_protocol::{
    ActionReport, Answer, Diagnosis, Environment, Error, Item, Mode, OutputPart, Repository, Signal, SignalReceipt,
    Started, ThreadAction, ThreadId, ThreadUpdate, ThreadView, TicketSnapshot, Wake, WakeId, WatchId, WatchOptions,
    WatchRequest, WatchView,
    grpc::v1::{self, node_client::NodeClient, notice, wakeful_client::WakefulClient},
};

use crate::{VERSION, config::Config, environment, home::Home};

/// A page is at most 3 MiB, unless one thread alone is larger.
pub(crate) const MAX_ANSWER_BYTES: usize = 256 << 20;
const HELLO_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than any first look at GitHub.
const CALL_TIMEOUT: Duration = Duration::from_secs(300);

/// Whether a connection may start the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Autostart {
    Allowed,
    Never,
}

#[derive(Clone)]
pub(crate) struct Client {
    channel: InterceptedService<Channel, Bearer>,
    /// What the node said of itself.
    pub(crate) node: v1::HelloResponse,
    /// The node's home, unless it is remote.
    pub(crate) home: Option<Home>,
}

/// The `authorization` header, if the node wants one.
#[derive(Clone)]
struct Bearer(Option<AsciiMetadataValue>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(header) = &self.0 {
            request.metadata_mut().insert("authorization", header.clone());
        }
        Ok(request)
    }
}

impl Client {
    /// Reaches the node that the environment names.
    pub(crate) async fn connect(autostart: Autostart) -> Result<Self, Error> {
        match environment::variable("WAKEFUL_ADDR") {
            Some(address) => remote::connect(&address).await,
            None => local::connect(&Home::locate()?, autostart).await,
        }
    }

    /// Stops the node, and gives its process id; `None` if none was running.
    pub(crate) async fn shut_down() -> Result<Option<u32>, Error> {
        match environment::variable("WAKEFUL_ADDR") {
            Some(address) => remote::connect(&address).await?.ask_to_exit().await.map(Some),
            None => local::shut_down(&Home::locate()?).await,
        }
    }

    /// Whether the node started with another configuration than this one.
    pub(crate) fn has_not_loaded(&self, config: &Config) -> bool {
        self.node.config_hash.as_ref().is_some_and(|hash| *hash != config.hash)
    }

    async fn greet(channel: Channel, bearer: Bearer, home: Option<Home>) -> Result<Self, Error> {
        let channel = InterceptedService::new(channel, bearer);
        let mut node = NodeClient::new(channel.clone());
        let node = within(
            HELLO_TIMEOUT,
            node.hello(v1::HelloRequest {
                version: VERSION.into(),
            }),
        )
        .await?;
        Ok(Self { channel, node, home })
    }

    async fn ask_to_exit(&self) -> Result<u32, Error> {
        call(NodeClient::new(self.channel.clone()).shutdown(v1::ShutdownRequest {})).await?;
        Ok(self.node.pid)
    }

    async fn offer_tokens(&self, tokens: HashMap<String, String>) -> Result<(), Error> {
        let mut node = NodeClient::new(self.channel.clone());
        within(HELLO_TIMEOUT, node.offer_tokens(v1::OfferTokensRequest { tokens }))
            .await
            .map(drop)
    }

    fn api(&self) -> WakefulClient<InterceptedService<Channel, Bearer>> {
        WakefulClient::new(self.channel.clone()).max_decoding_message_size(MAX_ANSWER_BYTES)
    }

    /// A new id for a thread that one command makes, and ends.
    pub(crate) fn private_thread(&self) -> Result<ThreadId, Error> {
        format!("{}private-{:012x}", self.node.thread_prefix, fastrand::u64(..1 << 48)).parse()
    }

    /// This process's environment, for a command that it starts. It never leaves the machine.
    pub(crate) fn environment(&self) -> Option<Environment> {
        self.home.is_some().then(Environment::current)
    }

    pub(crate) async fn start(&self, thread: &ThreadId, request: WatchRequest) -> Result<Started, Error> {
        // A command's first run waits for a slot, and then for as long as the node allows. Only the node knows either.
        let limit = if request.spec.kind().runs_commands() {
            Duration::MAX
        } else {
            CALL_TIMEOUT
        };
        within(
            limit,
            self.api().start_watch(v1::StartWatchRequest::new(thread, request)),
        )
        .await?
        .try_into()
    }

    /// This has no time limit, since it may start a command. The agent's host has its own.
    pub(crate) async fn call_tool(&self, call: v1::CallToolRequest) -> Result<v1::CallToolResponse, Error> {
        Ok(self.api().call_tool(call).await?.into_inner())
    }

    pub(crate) async fn edit(
        &self,
        watch: &WatchId,
        only_in: Option<&ThreadId>,
        options: WatchOptions,
    ) -> Result<WatchView, Error> {
        let request = v1::EditWatchRequest::new(watch, only_in, options);
        call(self.api().edit_watch(request)).await?.try_into()
    }

    pub(crate) async fn cancel(&self, watch: &WatchId, only_in: Option<&ThreadId>) -> Result<WatchView, Error> {
        let request = v1::CancelWatchRequest {
            watch: watch.to_string(),
            thread: only_in.map(ToString::to_string),
        };
        call(self.api().cancel_watch(request)).await?.try_into()
    }

    pub(crate) async fn diagnose(&self, watch: &WatchId, only_in: Option<&ThreadId>) -> Result<Diagnosis, Error> {
        let request = v1::DiagnoseWatchRequest {
            watch: watch.to_string(),
            thread: only_in.map(ToString::to_string),
        };
        call(self.api().diagnose_watch(request)).await?.try_into()
    }

    pub(crate) async fn signal(&self, thread: &ThreadId, signal: Signal) -> Result<SignalReceipt, Error> {
        let request = v1::SendSignalRequest::new(thread, signal);
        call(self.api().send_signal(request)).await?.try_into()
    }

    pub(crate) async fn output(
        &self,
        watch: &WatchId,
        only_in: Option<&ThreadId>,
        offset: u64,
    ) -> Result<OutputPart, Error> {
        let request = v1::ReadOutputRequest {
            watch: watch.to_string(),
            thread: only_in.map(ToString::to_string),
            offset,
        };
        Ok(call(self.api().read_output(request)).await?.into())
    }

    pub(crate) async fn thread(&self, thread: &ThreadId) -> Result<ThreadView, Error> {
        call(self.api().get_thread(v1::GetThreadRequest {
            thread: thread.to_string(),
        }))
        .await?
        .try_into()
    }

    /// Every thread, without its wakes.
    pub(crate) async fn threads(&self) -> Result<Vec<ThreadView>, Error> {
        let mut threads = Vec::<ThreadView>::new();
        loop {
            let page = self.page_of_threads(threads.last().map(|last| &last.id)).await?;
            if page.is_empty() {
                return Ok(threads);
            }
            threads.extend(page);
        }
    }

    /// The next threads after one. An empty page is the end.
    pub(crate) async fn page_of_threads(&self, after: Option<&ThreadId>) -> Result<Vec<ThreadView>, Error> {
        let request = v1::ListThreadsRequest {
            page_size: 500,
            page_token: after.map(ToString::to_string).unwrap_or_default(),
        };
        let page = call(self.api().list_threads(request)).await?;
        page.threads.into_iter().map(TryInto::try_into).collect()
    }

    /// Which threads change, until the stream breaks.
    pub(crate) async fn changes(&self) -> Result<BoxStream<'static, Changed>, Error> {
        let changes = call(self.api().follow_changes(v1::FollowChangesRequest::default())).await?;
        let read = |change: v1::Changed| change.thread.and_then(|thread| thread.parse().ok());
        let changes = changes.filter_map(move |change| ready(change.ok().map(read)));
        Ok(changes
            .map(|thread| thread.map_or(Changed::Everything, Changed::Thread))
            .boxed())
    }

    /// One thread, or all if none is named.
    pub(crate) async fn one_or_all(&self, thread: Option<&ThreadId>) -> Result<Vec<ThreadView>, Error> {
        match thread {
            Some(thread) => Ok(vec![self.thread(thread).await?]),
            None => self.threads().await,
        }
    }

    pub(crate) async fn update(&self, thread: &ThreadId, update: ThreadUpdate) -> Result<ThreadView, Error> {
        call(self.api().update_thread(v1::UpdateThreadRequest::new(thread, update)))
            .await?
            .try_into()
    }

    pub(crate) async fn act(&self, thread: &ThreadId, action: ThreadAction) -> Result<ActionReport, Error> {
        call(self.api().act_on_thread(v1::ActOnThreadRequest::new(thread, action)))
            .await?
            .try_into()
    }

    pub(crate) async fn subscribe(&self, thread: &ThreadId, mode: Option<Mode>) -> Result<Subscription, Error> {
        call(self.api().subscribe(v1::SubscribeRequest::new(thread, mode)))
            .await
            .map(Subscription)
    }

    pub(crate) async fn accept(&self, wake: &WakeId) -> Result<(), Error> {
        self.acknowledge(wake, Answer::Accepted).await
    }

    pub(crate) async fn acknowledge(&self, wake: &WakeId, answer: Answer) -> Result<(), Error> {
        call(self.api().acknowledge(v1::AcknowledgeRequest::new(wake, answer)))
            .await
            .map(drop)
    }

    pub(crate) async fn find_pull_request(
        &self,
        repository: &Repository,
        branch: String,
        head_owner: Option<String>,
    ) -> Result<Item, Error> {
        let request = v1::FindPullRequestRequest {
            repository: repository.to_string(),
            branch,
            head_owner,
        };
        call(self.api().find_pull_request(request)).await?.url.parse()
    }

    pub(crate) async fn ticket(&self, ticket: &Item) -> Result<TicketSnapshot, Error> {
        call(self.api().get_ticket(v1::GetTicketRequest {
            target: ticket.to_string(),
        }))
        .await?
        .try_into()
    }

    pub(crate) async fn check_github(&self, host: &str) -> Result<v1::GitHubStatus, Error> {
        call(self.api().check_git_hub(v1::CheckGitHubRequest { host: host.into() })).await
    }

    pub(crate) async fn dashboard_link(&self, single_use: bool) -> Result<String, Error> {
        let mut node = NodeClient::new(self.channel.clone());
        let answer = call(node.open_dashboard(v1::OpenDashboardRequest { single_use })).await?;
        Ok(answer.url)
    }

    pub(crate) async fn status(&self) -> Result<wakeful_protocol::Status, Error> {
        Ok(call(self.api().get_status(v1::GetStatusRequest {})).await?.into())
    }
}

/// A thread's wakes. Dropping it detaches.
pub(crate) struct Subscription(Streaming<v1::Notice>);

impl Subscription {
    /// The next wake; `None` when the thread has no pending watch and no unsent wake.
    pub(crate) async fn next(&mut self) -> Result<Option<Wake>, Error> {
        loop {
            let message = self.0.message().await?;
            let message = message.ok_or_else(|| Error::unavailable("the node ended the subscription"))?;
            match message.kind {
                Some(notice::Kind::Wake(wake)) => return wake.try_into().map(Some),
                Some(notice::Kind::Drained(_)) => return Ok(None),
                // A notice of a later release.
                None => {}
            }
        }
    }
}

async fn call<T>(answer: impl Future<Output = Result<Response<T>, Status>>) -> Result<T, Error> {
    within(CALL_TIMEOUT, answer).await
}

async fn within<T>(limit: Duration, answer: impl Future<Output = Result<Response<T>, Status>>) -> Result<T, Error> {
    let late = |_| {
        Error::unavailable(format!(
            "the node gave no answer in {limit:?}; see its log, or restart it"
        ))
    };
    Ok(timeout(limit, answer).await.map_err(late)??.into_inner())
}

/// A version that cannot be read is neither newer nor older.
pub(crate) fn is_newer(one: &str, other: &str) -> bool {
    match (semver::Version::parse(one), semver::Version::parse(other)) {
        (Ok(one), Ok(other)) => one.cmp_precedence(&other).is_gt(),
        _ => false,
    }
}

/// The innermost cause, since tonic's own message is only "transport error".
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_as_numbers() {
        assert!(is_newer("0.10.0", "0.9.0") && is_newer("1.0.0", "1.0.0-rc.1"));
        for (one, other) in [
            ("0.9.0", "0.10.0"),
            ("1.0.0", "1.0.0"),
            ("1.0.0+b", "1.0.0+a"),
            ("1.0.0", "next"),
        ] {
            assert!(!is_newer(one, other), "{one} {other}");
        }
    }
}
