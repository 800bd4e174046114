//! The real network: an [`HttpTransport`] has one reqwest client for each [`Route`], built when it is first used.

use std::{
    error::Error,
    io, iter,
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::{Bytes, BytesMut};
use futures::{StreamExt, future::BoxFuture, stream};
use rustls_platform_verifier::BuilderVerifierExt;
use url::{Host, Url};

use crate::{Chunks, Transport, TransportError, density::Density, transport::MAX_ANSWER_BYTES};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Whether a URL names this machine.
pub fn is_loopback(api_url: &str) -> bool {
    Url::parse(api_url).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Route {
    /// Needs no certificates, so it works on a machine that has none.
    LoopbackPlain,
    LoopbackTls,
    /// The only one that may go through a proxy.
    Remote,
}

/// Sends requests over HTTPS, or over plain HTTP to this machine. It follows no redirect.
#[derive(Debug, Default)]
pub struct HttpTransport {
    clients: [OnceLock<reqwest::Client>; 3],
}

impl HttpTransport {
    async fn execute(&self, request: http::Request<Bytes>) -> Result<reqwest::Response, TransportError> {
        let request = reqwest::Request::try_from(request).map_err(failure)?;
        self.client(request.url())?.execute(request).await.map_err(failure)
    }

    fn client(&self, url: &Url) -> Result<&reqwest::Client, TransportError> {
        let route = match (url.scheme(), is_loopback(url.as_str())) {
            ("http", true) => Route::LoopbackPlain,
            ("https", true) => Route::LoopbackTls,
            ("https", false) => Route::Remote,
            _ => {
                return Err(TransportError::Broken(
                    "the API URL must be https, unless it is on loopback".into(),
                ));
            }
        };
        let slot = &self.clients[route as usize];
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        let client = build(route)?;
        Ok(slot.get_or_init(|| client))
    }
}

fn build(route: Route) -> Result<reqwest::Client, TransportError> {
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls(route).map_err(|error| {
            TransportError::Broken(format!(
                "TLS cannot be set up ({error}); install the system's CA certificates"
            ))
        })?)
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    if route == Route::Remote {
        builder
    } else {
        builder.no_proxy()
    }
    .build()
    .map_err(failure)
}

/// Names its own provider, because the process-wide one is the embedding program's to choose.
fn tls(route: Route) -> Result<rustls::ClientConfig, rustls::Error> {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but needs only a C compiler to build"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let builder = match route {
        Route::LoopbackPlain => builder.with_root_certificates(rustls::RootCertStore::empty()),
        Route::LoopbackTls | Route::Remote => builder.with_platform_verifier()?,
    };
    // With no ALPN this is HTTP/1.1, where a timeout drops its connection. HTTP/2 would go on using a dead one.
    Ok(builder.with_no_client_auth())
}

/// A refused certificate is no outage: waiting will not cure it, so it has to count as a failure.
fn failure(error: reqwest::Error) -> TransportError {
    let causes = || {
        iter::successors(Some(&error as &(dyn Error + 'static)), |cause| {
            match cause.downcast_ref::<io::Error>() {
                // `source` would skip the error that this one wraps.
                Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
                None => (*cause).source(),
            }
        })
    };
    let root = causes().last().map(ToString::to_string).unwrap_or_default();
    if error.is_connect() && !causes().any(|cause| cause.is::<rustls::Error>()) {
        TransportError::Offline(root)
    } else {
        TransportError::Broken(root)
    }
}

impl Transport for HttpTransport {
    fn send(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Bytes>, TransportError>> {
        Box::pin(async move {
            let mut incoming = self.execute(request).await?;
            let expected = incoming
                .content_length()
                .map_or(0, |length| length.min(MAX_ANSWER_BYTES as u64));
            let (mut body, mut density) = (BytesMut::with_capacity(expected as usize), Density::default());
            while let Some(chunk) = incoming.chunk().await.map_err(failure)? {
                density.count(&chunk);
                if body.len() + chunk.len() > MAX_ANSWER_BYTES || density.is_excessive() {
                    return Err(TransportError::TooLarge);
                }
                body.extend_from_slice(&chunk);
            }
            let mut response = http::Response::new(body.freeze());
            *response.status_mut() = incoming.status();
            *response.headers_mut() = std::mem::take(incoming.headers_mut());
            Ok(response)
        })
    }

    fn stream(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Chunks>, TransportError>> {
        Box::pin(async move {
            let mut incoming = self.execute(request).await?;
            let mut response = http::Response::new(());
            *response.status_mut() = incoming.status();
            *response.headers_mut() = std::mem::take(incoming.headers_mut());
            let chunks = stream::try_unfold(incoming, |mut incoming| async {
                let chunk = incoming.chunk().await.map_err(failure)?;
                Ok(chunk.map(|chunk| (chunk, incoming)))
            });
            Ok(response.map(|()| chunks.boxed()))
        })
    }
}
