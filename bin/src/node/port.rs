//! The network [`Port`]: its address, its tokens and its TLS, all checked before anything listens.

use std::net::SocketAddr;

use axum::serve::Listener as _;
use futures::StreamExt;
use secrecy::SecretString;
use tonic::transport;
use wakeful_protocol::{Error, text};

use super::{
    accept::NetworkListener, cluster::Front, connection::Connection, options::Options, principal::Tokens, routes,
    tls::Tls,
};
use crate::{config::clients::ClientConfig, environment};

pub(super) struct Port {
    listener: NetworkListener,
    tokens: Tokens,
    address: SocketAddr,
    tls: Option<Tls>,
}

impl Port {
    /// Opens the port, if `options` ask for one.
    pub(super) async fn open(options: &Options, clients: &[ClientConfig]) -> Result<Option<Self>, Error> {
        let Some(listen) = &options.listen else { return Ok(None) };
        let token = environment::bearer_token()?.ok_or_else(|| {
            Error::invalid(
                "--listen needs WAKEFUL_TOKEN; set it to a long secret, such as `openssl rand -hex 32` prints",
            )
        })?;
        let tokens = Tokens::gather(token, clients)?;
        let address = resolve(listen).await?;
        let tls = options.tls_cert.as_deref().zip(options.tls_key.as_deref());
        check_exposure(address, tls.is_some() || options.allow_plaintext)?;
        let tls = tls.map(|(certificate, key)| Tls::load(certificate, key)).transpose()?;
        let failure =
            |cause| Error::unavailable(format!("cannot listen on {address}: {cause}; choose another --listen"));
        let listener = NetworkListener::bind(address).await.map_err(failure)?;
        let address = listener.local_addr().map_err(failure)?;
        Ok(Some(Self {
            listener,
            tokens,
            address,
            tls,
        }))
    }

    pub(super) fn url(&self) -> String {
        format!(
            "{}://{}",
            if self.tls.is_some() { "https" } else { "http" },
            self.address
        )
    }

    pub(super) fn is_on_every_address(&self) -> bool {
        self.address.ip().is_unspecified()
    }

    pub(super) async fn serve(self, front: Front, stopped: impl Future<Output = ()>) -> Result<(), transport::Error> {
        let webhook_secret = environment::variable("WAKEFUL_WEBHOOK_SECRET").map(SecretString::from);
        let server = routes::network_server();
        let routes = routes::on_port(&front, self.tokens, webhook_secret).await;
        let incoming = self.listener.into_stream();
        match self.tls {
            Some(tls) => {
                let incoming = tls.accept(incoming).map(Connection::accepted);
                server.serve_with_incoming_shutdown(routes, incoming, stopped).await
            }
            None => {
                server
                    .serve_with_incoming_shutdown(routes, incoming.map(Connection::accepted), stopped)
                    .await
            }
        }
    }
}

async fn resolve(listen: &str) -> Result<SocketAddr, Error> {
    let found = tokio::net::lookup_host(text::trim(listen)).await.ok();
    found
        .and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6))
        .ok_or_else(|| {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plaintext_is_for_loopback_unless_waived() {
        for (address, loopback) in [
            ("127.0.0.1:1", true),
            ("[::1]:1", true),
            ("0.0.0.0:1", false),
            ("[::]:1", false),
        ] {
            let address = address.parse().unwrap();
            assert_eq!(check_exposure(address, false).is_ok(), loopback, "{address}");
            assert_eq!(check_exposure(address, true), Ok(()));
        }
    }
}
