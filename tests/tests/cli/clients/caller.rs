//! Someone with a bearer token, at a port.

use tonic::{
    Request, Status,
    service::{Interceptor, interceptor::InterceptedService},
    transport::{Channel, Endpoint},
};
use wakeful_protocol::{
    Spec, WatchRequest,
    grpc::v1::{self, node_client::NodeClient, wakeful_client::WakefulClient},
};

#[derive(Clone)]
pub(crate) struct Headers(Vec<(&'static str, String)>);

impl Interceptor for Headers {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        for (name, value) in &self.0 {
            request.metadata_mut().insert(*name, value.parse().unwrap());
        }
        Ok(request)
    }
}

#[derive(Clone)]
pub(crate) struct Caller {
    channel: Channel,
    headers: Headers,
}

impl Caller {
    pub(crate) async fn connect(url: &str, token: &str) -> Self {
        Self {
            channel: Endpoint::new(url.to_owned()).unwrap().connect().await.unwrap(),
            headers: Headers(vec![("authorization", format!("Bearer {token}"))]),
        }
    }

    pub(crate) fn on_behalf_of(&self, client: &str) -> Self {
        let mut caller = self.clone();
        caller.headers.0.push(("wakeful-client", client.into()));
        caller
    }

    pub(crate) fn api(&self) -> WakefulClient<InterceptedService<Channel, Headers>> {
        WakefulClient::with_interceptor(self.channel.clone(), self.headers.clone())
    }

    pub(crate) fn node(&self) -> NodeClient<InterceptedService<Channel, Headers>> {
        NodeClient::with_interceptor(self.channel.clone(), self.headers.clone())
    }

    /// Gives the watch's id.
    pub(crate) async fn start(&self, thread: &str, spec: Spec) -> Result<String, Status> {
        let request = v1::StartWatchRequest::new(&thread.parse().unwrap(), WatchRequest::new(spec));
        let started = self.api().start_watch(request).await?;
        Ok(started.into_inner().watch.unwrap().id)
    }

    pub(crate) async fn thread(&self, thread: &str) -> Result<v1::Thread, Status> {
        let request = v1::GetThreadRequest { thread: thread.into() };
        Ok(self.api().get_thread(request).await?.into_inner())
    }

    /// The ids of every thread that it can list, from `page_token` on.
    pub(crate) async fn list(&self, page_size: u32, page_token: &str) -> Result<Vec<String>, Status> {
        let mut ids = Vec::new();
        let mut page_token = page_token.to_owned();
        loop {
            let request = v1::ListThreadsRequest { page_size, page_token };
            let page = self.api().list_threads(request).await?.into_inner();
            if page.threads.is_empty() {
                return Ok(ids);
            }
            ids.extend(page.threads.into_iter().map(|thread| thread.id));
            page_token = page.next_page_token;
        }
    }
}

pub(crate) fn timer(after: &str) -> Spec {
    Spec::Timer(after.parse().unwrap())
}

/// A refusal's code in words, such as `not_found`.
pub(crate) fn code(refusal: &Status) -> &str {
    let code = refusal.metadata().get(wakeful_protocol::grpc::CODE_TRAILER);
    code.unwrap_or_else(|| panic!("{refusal:?}")).to_str().unwrap()
}
