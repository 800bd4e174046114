//! The port's TLS. Tonic's own offers only HTTP/2, which would turn away webhooks and scrapers.

use std::{path::Path, sync::Arc, time::Duration};

use futures::{Stream, StreamExt};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use wakeful_protocol::Error;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const HANDSHAKES_AT_ONCE: usize = 1024;

pub(super) struct Tls(TlsAcceptor);

impl Tls {
    pub(super) fn load(certificate: &Path, key: &Path) -> Result<Self, Error> {
        let read = |flag, path: &Path| {
            std::fs::read(path)
                .map_err(|cause| Error::invalid(format!("cannot read {flag} {}: {cause}", path.display())))
        };
        let config = configure(&read("--tls-cert", certificate)?, &read("--tls-key", key)?).map_err(|cause| {
            Error::invalid(format!(
                "--tls-cert and --tls-key are not a PEM certificate and its key: {cause}"
            ))
        })?;
        Ok(Self(Arc::new(config).into()))
    }

    /// The connections whose handshake succeeds.
    pub(super) fn accept(self, incoming: impl Stream<Item = TcpStream>) -> impl Stream<Item = TlsStream<TcpStream>> {
        let handshake = move |stream: TcpStream| {
            let handshake = timeout(HANDSHAKE_TIMEOUT, self.0.accept(stream));
            async { handshake.await.ok()?.ok() }
        };
        incoming
            .map(handshake)
            .buffer_unordered(HANDSHAKES_AT_ONCE)
            .filter_map(std::future::ready)
    }
}

fn configure(chain: &[u8], key: &[u8]) -> Result<ServerConfig, Box<dyn std::error::Error>> {
    let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>()?;
    #[allow(deprecated, reason = "ring needs only a C compiler to build")]
    let mut config = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_slice(key)?)?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(config)
}
