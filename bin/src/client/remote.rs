//! A node at `WAKEFUL_ADDR`. The token crosses a network only inside TLS, unless that is waived by name.

use std::time::Duration;

use secrecy::ExposeSecret;
use tonic::{
    metadata::AsciiMetadataValue,
    transport::{Certificate, ClientTlsConfig, Endpoint},
};
use url::{Host, Url};
use wakeful_protocol::{Error, ErrorCode};

use super::{Bearer, Client, root_cause};
use crate::environment;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Finds a node that vanished without closing the connection, which would leave a `wait` silent.
const PING_EVERY: Duration = Duration::from_secs(30);

pub(super) async fn connect(address: &str) -> Result<Client, Error> {
    let waived = matches!(
        environment::variable("WAKEFUL_ALLOW_PLAINTEXT").as_deref(),
        Some("1" | "true")
    );
    let url = checked_url(address, waived)?;
    let origin = url.origin().ascii_serialization();
    let bearer = Bearer(Some(authorization()?));
    let unreachable = |cause: &str| {
        let mend = if cause.contains("certificate") {
            "WAKEFUL_TLS_CA"
        } else {
            "WAKEFUL_ADDR, and its http or https"
        };
        Error::unavailable(format!("cannot reach a node at {origin}: {cause}; check {mend}"))
    };
    let channel = endpoint(&url)?
        .connect()
        .await
        .map_err(|cause| unreachable(&root_cause(&cause)))?;
    Client::greet(channel, bearer, None)
        .await
        .map_err(|error| match error.code {
            ErrorCode::Unauthenticated => error,
            _ => unreachable(&error.message),
        })
}

pub(crate) fn endpoint(url: &Url) -> Result<Endpoint, Error> {
    let endpoint = Endpoint::from_shared(url.origin().ascii_serialization())
        .map_err(|_| not_a_url())?
        .connect_timeout(CONNECT_TIMEOUT)
        .http2_keep_alive_interval(PING_EVERY);
    if url.scheme() != "https" {
        return Ok(endpoint);
    }
    endpoint.tls_config(trust()?.timeout(CONNECT_TIMEOUT)).map_err(|cause| {
        Error::invalid(format!(
            "cannot set up TLS: {}; set WAKEFUL_TLS_CA to a PEM certificate",
            root_cause(&cause)
        ))
    })
}

/// With no scheme, loopback is plain and anywhere else is TLS.
pub(crate) fn checked_url(address: &str, plaintext_waived: bool) -> Result<Url, Error> {
    let bare = !address.contains("://");
    let parse = |scheme| Url::parse(&format!("{}{address}", if bare { scheme } else { "" })).map_err(|_| not_a_url());
    let url = parse("http://")?;
    let loopback = match url.host().ok_or_else(not_a_url)? {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(ip) => ip.is_loopback(),
        Host::Ipv6(ip) => ip.to_canonical().is_loopback(),
    };
    match url.scheme() {
        "http" if bare && !loopback => parse("https://"),
        "http" if !loopback && !plaintext_waived => Err(Error::invalid(
            "WAKEFUL_ADDR is plain http off loopback, so the network could read the token; \
             use https, or set WAKEFUL_ALLOW_PLAINTEXT=1 if something else encrypts it",
        )),
        "http" | "https" => Ok(url),
        _ => Err(not_a_url()),
    }
}

/// The address is not echoed, since it could hold a password.
fn not_a_url() -> Error {
    Error::invalid("WAKEFUL_ADDR is not a node's URL; write one like https://wakeful.example:7420")
}

/// The header that carries `WAKEFUL_TOKEN`.
pub(crate) fn authorization() -> Result<AsciiMetadataValue, Error> {
    let token = environment::bearer_token()?;
    let header = token.and_then(|token| format!("Bearer {}", token.expose_secret()).parse().ok());
    let mut header: AsciiMetadataValue = header.ok_or_else(|| {
        Error::new(
            ErrorCode::Unauthenticated,
            "WAKEFUL_ADDR needs WAKEFUL_TOKEN; set it to the node's token",
        )
    })?;
    header.set_sensitive(true);
    Ok(header)
}

fn trust() -> Result<ClientTlsConfig, Error> {
    let Some(path) = environment::variable("WAKEFUL_TLS_CA") else {
        return Ok(ClientTlsConfig::new().with_native_roots());
    };
    let pem =
        std::fs::read(&path).map_err(|cause| Error::invalid(format!("cannot read WAKEFUL_TLS_CA {path}: {cause}")))?;
    Ok(ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_leaves_the_machine_only_inside_tls() {
        for (given, used) in [
            ("HTTP://LocalHost:1/", Some("http://localhost:1/")),
            ("127.0.0.1:1", Some("http://127.0.0.1:1/")),
            ("[::1]:1", Some("http://[::1]:1/")),
            ("node.example:1", Some("https://node.example:1/")),
            ("http://node.example:1", None),
            ("http://localhost@node.example", None),
            ("ftp://localhost", None),
            ("not a url", None),
        ] {
            assert_eq!(
                checked_url(given, false).ok().as_ref().map(Url::as_str),
                used,
                "{given}"
            );
        }
        assert_eq!(checked_url("http://node.example:1", true).unwrap().scheme(), "http");
    }
}
