//! Where the page's threads come from: the runtime or, in a cluster, the node's own socket, which answers for all.

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use wakeful_actors::{Changed, Runtime};
use wakeful_protocol::{
    ActionReport, Error, Started, Status, ThreadAction, ThreadId, ThreadView, WatchId, WatchRequest, WatchView,
};

use crate::{
    client::{Client, local},
    home::Home,
};

const SCAN_PAGE: usize = 500;
/// The threads of a cluster that are asked for at once.
const AT_ONCE: usize = 32;

pub(super) enum Source {
    Own(Runtime),
    Cluster(Box<Client>),
}

impl Source {
    pub(super) async fn open(runtime: &Runtime) -> Result<Self, Error> {
        if runtime.membership().is_none() {
            return Ok(Self::Own(runtime.clone()));
        }
        let client = local::reach(&Home::locate()?).await?;
        let client = client.ok_or_else(|| Error::unavailable("the node is starting or stopping"))?;
        Ok(Self::Cluster(Box::new(client)))
    }

    pub(super) async fn changes(&self) -> Result<BoxStream<'static, Changed>, Error> {
        match self {
            Self::Own(runtime) => {
                let next = async |mut changes: wakeful_actors::Changes| Some((changes.next().await?, changes));
                Ok(stream::unfold(runtime.changes(), next).fuse().boxed())
            }
            Self::Cluster(client) => client.changes().await,
        }
    }

    /// The next threads after one, with their wakes. An empty page is the end.
    pub(super) async fn threads(&self, after: Option<&ThreadId>) -> Result<Vec<ThreadView>, Error> {
        let bare = match self {
            Self::Own(runtime) => return runtime.threads(after, SCAN_PAGE).await,
            Self::Cluster(client) => client.page_of_threads(after).await?,
        };
        let whole = stream::iter(bare).map(|bare| async { self.thread(&bare.id).await.unwrap_or(bare) });
        Ok(whole.buffered(AT_ONCE).collect().await)
    }

    /// A thread, or why it cannot be shown.
    pub(super) async fn listed(&self, thread: &ThreadId) -> ThreadView {
        match self {
            Self::Own(runtime) => runtime.listed(thread).await,
            Self::Cluster(client) => client.thread(thread).await.unwrap_or_else(|error| {
                let mut view = ThreadView::new(thread.clone());
                view.error = Some(error.message);
                view
            }),
        }
    }

    pub(super) async fn thread(&self, thread: &ThreadId) -> Result<ThreadView, Error> {
        match self {
            Self::Own(runtime) => runtime.thread(thread).await,
            Self::Cluster(client) => client.thread(thread).await,
        }
    }

    pub(super) async fn status(&self) -> Result<Status, Error> {
        match self {
            Self::Own(runtime) => runtime.status().await,
            Self::Cluster(client) => client.status().await,
        }
    }

    pub(super) async fn start(&self, thread: &ThreadId, request: WatchRequest) -> Result<Started, Error> {
        match self {
            Self::Own(runtime) => runtime.start(thread, request).await,
            Self::Cluster(client) => client.start(thread, request).await,
        }
    }

    pub(super) async fn cancel(&self, watch: &WatchId, thread: &ThreadId) -> Result<WatchView, Error> {
        match self {
            Self::Own(runtime) => runtime.cancel(watch, Some(thread)).await,
            Self::Cluster(client) => client.cancel(watch, Some(thread)).await,
        }
    }

    pub(super) async fn stop(&self, thread: &ThreadId) -> Result<ActionReport, Error> {
        match self {
            Self::Own(runtime) => runtime.act(thread, ThreadAction::Stop).await,
            Self::Cluster(client) => client.act(thread, ThreadAction::Stop).await,
        }
    }
}
