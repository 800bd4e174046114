//! A gRPC [`Client`] of a real node.

use tonic::{
    Request, Status,
    metadata::AsciiMetadataValue,
    service::{Interceptor, interceptor::InterceptedService},
    transport::Channel,
};
use wakeful_protocol::grpc::v1::wakeful_client::WakefulClient;

pub(crate) type Client = WakefulClient<InterceptedService<Channel, Bearer>>;

/// A node's port wants a `token`, and its socket none.
pub(crate) fn over(channel: Channel, token: Option<&str>) -> Client {
    let header = token.map(|token| format!("Bearer {token}").parse().expect("a token is ASCII"));
    WakefulClient::with_interceptor(channel, Bearer(header))
}

#[derive(Clone)]
pub(crate) struct Bearer(Option<AsciiMetadataValue>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(header) = &self.0 {
            request.metadata_mut().insert("authorization", header.clone());
        }
        Ok(request)
    }
}
