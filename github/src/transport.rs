//! The seam between the client and the network.

use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, future::BoxFuture, stream, stream::BoxStream};

/// How long a request gets.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// What every request calls its sender.
pub const USER_AGENT: &str = concat!("wakeful/", env!("CARGO_PKG_VERSION"));
/// The largest answer that is read, after decompression.
pub(crate) const MAX_ANSWER_BYTES: usize = 8 << 20;

/// The body of an answer, as it comes.
pub type Chunks = BoxStream<'static, Result<Bytes, TransportError>>;

/// Sends one HTTP request.
pub trait Transport: Send + Sync + 'static {
    /// Gives the whole answer, whatever its status.
    fn send(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Bytes>, TransportError>>;

    /// Gives an answer of any size, without holding it whole.
    fn stream(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Chunks>, TransportError>> {
        Box::pin(async move { Ok(self.send(request).await?.map(|body| stream::iter([Ok(body)]).boxed())) })
    }
}

/// Why there is no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TransportError {
    /// No connection could be made.
    #[error("no connection: {0}")]
    Offline(String),
    /// The answer is over 8 MiB, or has too many values.
    #[error("the answer is too large")]
    TooLarge,
    /// The connection broke, or could not be secured.
    #[error("{0}")]
    Broken(String),
}
