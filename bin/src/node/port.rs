//! The network [`Port`]: its address, its token and its TLS, all checked before anything listens.

use std::{net::SocketAddr, path::Path, time::Duration};

use secrecy::SecretString;
use tonic::transport::{Identity, Server, ServerTlsConfig, server::TcpIncoming};
use wakeful_protocol::{Error, text};

use super::{Options, routes};
use crate::{client::root_cause, environment};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Port {
    pub(super) server: Server,
    pub(super) incoming: TcpIncoming,
    pub(super) token: SecretString,
    address: SocketAddr,
    tls: bool,
}

impl Port {
    /// Opens the port, if `options` ask for one.
    pub(super) async fn open(options: &Options) -> Result<Option<Self>, Error> {
        let Some(listen) = &options.listen else { return Ok(None) };
        let token = environment::bearer_token()?.ok_or_else(|| {
            Error::invalid(
                "--listen needs WAKEFUL_TOKEN; set it to a long secret, such as `openssl rand -hex 32` prints",
            )
        })?;
        let address = resolve(listen).await?;
        let tls = options.tls_cert.as_deref().zip(options.tls_key.as_deref());
        check_exposure(address, tls.is_some() || options.allow_plaintext)?;
        let server = match tls {
            Some((certificate, key)) => with_tls(certificate, key)?,
            None => routes::network_server(),
        };
        let failure =
            |cause| Error::unavailable(format!("cannot listen on {address}: {cause}; choose another --listen"));
        let incoming = TcpIncoming::bind(address).map_err(failure)?.with_nodelay(Some(true));
        let address = incoming.local_addr().map_err(failure)?;
        Ok(Some(Self { server, incoming, token, address, tls: tls.is_some() }))
    }

    pub(super) fn url(&self) -> String {
        format!("{}://{}", if self.tls { "https" } else { "http" }, self.address)
    }
}

async fn resolve(listen: &str) -> Result<SocketAddr, Error> {
    let found = tokio::net::lookup_host(text::trim(listen)).await.ok();
    found.and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6)).ok_or_else(|| {
        Error::invalid(format!(
            "{} is not an address to listen on; write one like 127.0.0.1:7420",
            text::excerpt(listen)
        ))
    })
}

fn check_exposure(address: SocketAddr, tls_or_waived: bool) -> Result<(), Error> {
    if tls_or_waived || address.ip().to_canonical().is_loopback() {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{address} is not loopback, so the network could read the token; \
         give --tls-cert and --tls-key, or --allow-plaintext if something else encrypts it"
    )))
}

fn with_tls(certificate: &Path, key: &Path) -> Result<Server, Error> {
    let read = |flag, path: &Path| {
        std::fs::read(path).map_err(|cause| Error::invalid(format!("cannot read {flag} {}: {cause}", path.display())))
    };
    let identity = Identity::from_pem(read("--tls-cert", certificate)?, read("--tls-key", key)?);
    routes::network_server().tls_config(ServerTlsConfig::new().identity(identity).timeout(HANDSHAKE_TIMEOUT)).map_err(
        |e| {
            Error::invalid(format!(
                "--tls-cert and --tls-key are not a PEM certificate and its key: {}",
                root_cause(&e)
            ))
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plaintext_is_for_loopback_unless_waived() {
        for (address, loopback) in [("127.0.0.1:1", true), ("[::1]:1", true), ("0.0.0.0:1", false), ("[::]:1", false)] {
            let address = address.parse().unwrap();
            assert_eq!(check_exposure(address, false).is_ok(), loopback, "{address}");
            assert_eq!(check_exposure(address, true), Ok(()));
        }
    }
}
