//! The seam between the client and the network.

use bytes::Bytes;
use futures::future::BoxFuture;

/// The largest answer that is read, after decompression.
pub(crate) const MAX_ANSWER_BYTES: usize = 8 << 20;

/// Sends one HTTP request.
pub trait Transport: Send + Sync + 'static {
    /// Gives the whole answer, whatever its status.
    fn send(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Bytes>, TransportError>>;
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
