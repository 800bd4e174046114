//! T3 Code's HTTP API. Nothing that the server says is quoted until the token and the ticket are taken out of it.

use std::time::Duration;

use reqwest::{Client, RequestBuilder, StatusCode, header, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use url::form_urlencoded;
use wakeful_protocol::{Error, text};

use super::{protocol::Protocol, socket, thread::Thread};
use crate::{client::root_cause, config::t3::Settings};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 16 << 20;

pub(super) struct Server<'a> {
    pub(super) protocol: Protocol,
    settings: &'a Settings,
    http: Client,
    token: SecretString,
}

/// The threads that are neither archived nor deleted. `None` is an entry with no id.
pub(super) struct Listing(Vec<Option<Thread>>);

pub(super) enum Dispatched {
    Taken,
    /// The server answered no, for this reason.
    Refused(String),
}

struct Reply {
    status: StatusCode,
    body: String,
}

impl<'a> Server<'a> {
    /// Asks for the protocol each time, since T3 Code updates itself under a running node.
    pub(super) async fn connect(settings: &'a Settings) -> Result<Self, Error> {
        let http = client(settings)?;
        let token = settings.read_token()?;
        let reply = exchange(settings, http.get(address(settings, ".well-known/t3/environment"))).await?;
        let environment = reply.json().ok_or_else(|| {
            Error::unavailable(format!(
                "{} did not name its T3 Code protocol; it answered {}; check `url` in [hosts.t3]",
                settings.url, reply.status
            ))
        })?;
        Ok(Self {
            protocol: Protocol::of(&environment)?,
            settings,
            http,
            token,
        })
    }

    pub(super) async fn list(&self) -> Result<Listing, Error> {
        #[derive(Deserialize)]
        struct Shell {
            threads: Vec<Value>,
        }
        let mut request = self.http.get(address(self.settings, "api/orchestration/shell"));
        if self.protocol == Protocol::V2 {
            request = request.header("x-t3-orchestration-protocol", "2");
        }
        let reply = self.authorized(request).await?;
        let shell: Shell = reply
            .json()
            .ok_or_else(|| self.unexpected("list its threads", &reply))?;
        let threads = shell.threads.iter().map(|entry| Thread::read(self.protocol, entry));
        Ok(Listing(threads.collect()))
    }

    /// After an error, the command may or may not have arrived.
    pub(super) async fn dispatch(&self, command: &Value) -> Result<Dispatched, Error> {
        match self.protocol {
            Protocol::V1 => self.dispatch_by_http(command).await,
            Protocol::V2 => self.dispatch_by_socket(command).await,
        }
    }

    async fn dispatch_by_http(&self, command: &Value) -> Result<Dispatched, Error> {
        let request = self
            .http
            .post(address(self.settings, "api/orchestration/dispatch"))
            .header(header::CONTENT_TYPE, "application/json")
            .body(command.to_string());
        let reply = self.authorized(request).await?;
        // A server may answer every path that it does not know with its web page.
        let is_page = reply.body.trim_start().starts_with('<');
        if reply.status.is_success() && !is_page {
            Ok(Dispatched::Taken)
        } else {
            Err(self.unexpected("take the wake", &reply))
        }
    }

    async fn dispatch_by_socket(&self, command: &Value) -> Result<Dispatched, Error> {
        let ticket = self.ticket().await?;
        let encoded: String = form_urlencoded::byte_serialize(ticket.expose_secret().as_bytes()).collect();
        let url = address(self.settings, &format!("ws?orchestrationProtocol=2&wsTicket={encoded}"));
        let quote = |said: &str| self.quote(&said.replace(&encoded, "…").replace(ticket.expose_secret(), "…"));
        let call = socket::call(self.http.get(url), "orchestration.dispatchCommand", command);
        let answer = tokio::time::timeout(TIMEOUT, call).await;
        match answer.unwrap_or(Err(socket::Failure::Silent)) {
            Ok(()) => Ok(Dispatched::Taken),
            Err(socket::Failure::Refused(cause)) => Ok(Dispatched::Refused(quote(&cause))),
            Err(failure) => Err(Error::unavailable(format!(
                "T3 Code did not confirm the wake: {}",
                quote(&failure.to_string())
            ))),
        }
    }

    async fn ticket(&self) -> Result<SecretString, Error> {
        let request = self.http.post(address(self.settings, "api/auth/websocket-ticket"));
        let reply = self.authorized(request.header(header::CONTENT_LENGTH, 0)).await?;
        let issued: Value = reply.json().unwrap_or_default();
        let ticket = issued["ticket"].as_str().filter(|ticket| !ticket.is_empty());
        // The body is not quoted, as it may hold a ticket under another name.
        let missing = format!("T3 Code gave no WebSocket ticket; it answered {}", reply.status);
        ticket.map(Into::into).ok_or_else(|| Error::unavailable(missing))
    }

    async fn authorized(&self, request: RequestBuilder) -> Result<Reply, Error> {
        let reply = exchange(self.settings, request.bearer_auth(self.token.expose_secret())).await?;
        if matches!(reply.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Err(self.settings.token.unusable("was refused"));
        }
        Ok(reply)
    }

    fn unexpected(&self, wanted: &str, reply: &Reply) -> Error {
        Error::unavailable(format!(
            "T3 Code did not {wanted} on {}; it answered {}: {}",
            self.protocol,
            reply.status,
            self.quote(&reply.body)
        ))
    }

    fn quote(&self, said: &str) -> String {
        text::one_line(&said.replace(self.token.expose_secret(), "…"), text::MAX_SNIPPET)
    }
}

impl Listing {
    /// An entry with no id does not hide the others, but it could be the one that seems to be gone.
    pub(super) fn find(&self, id: &str) -> Result<Option<&Thread>, Error> {
        let found = self.0.iter().flatten().find(|thread| thread.id == id);
        if found.is_none() && self.0.iter().any(Option::is_none) {
            return Err(Error::unavailable("T3 Code lists a thread with no id; update wakeful"));
        }
        Ok(found)
    }
}

impl Reply {
    fn json<T: DeserializeOwned>(&self) -> Option<T> {
        let parsed = serde_json::from_str(&self.body).ok();
        parsed.filter(|_| self.status.is_success())
    }
}

fn client(settings: &Settings) -> Result<Client, Error> {
    #[allow(deprecated, reason = "ring needs only a C compiler to build")]
    rustls::crypto::ring::default_provider().install_default().ok();
    // Only HTTP/1 can be upgraded to a WebSocket.
    let mut http = Client::builder()
        .http1_only()
        .redirect(redirect::Policy::none())
        .timeout(TIMEOUT);
    if wakeful_github::is_loopback(settings.url.as_str()) {
        http = http.no_proxy();
    }
    if settings.url.scheme() == "http" {
        // So that a machine with no certificates will do.
        http = http.tls_certs_only([]);
    }
    http.build().map_err(|cause| out_of_reach(settings, &cause))
}

fn address(settings: &Settings, path: &str) -> String {
    format!("{}/{path}", settings.url.as_str().trim_end_matches('/'))
}

async fn exchange(settings: &Settings, request: RequestBuilder) -> Result<Reply, Error> {
    let lost = |cause| out_of_reach(settings, &cause);
    let mut response = request.send().await.map_err(lost)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(lost)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_ANSWER_BYTES {
            return Err(Error::unavailable(format!(
                "T3 Code's answer is over {} MiB",
                MAX_ANSWER_BYTES >> 20
            )));
        }
    }
    Ok(Reply {
        status: response.status(),
        body: String::from_utf8_lossy(&body).into_owned(),
    })
}

fn out_of_reach(settings: &Settings, cause: &reqwest::Error) -> Error {
    let url = &settings.url;
    let cause = root_cause(cause);
    Error::unavailable(format!(
        "cannot reach T3 Code at {url}: {cause}; start it, or mend `url` in [hosts.t3]"
    ))
}
