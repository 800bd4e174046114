//! T3 Code's HTTP API. A wake goes by **dispatch**, or by an MCP tool in releases that have dropped that.

use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder, StatusCode, header, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use wakeful_protocol::{Error, Timestamp, Wake, text};

use super::thread::Thread;
use crate::{VERSION, client::root_cause, config::t3::Settings};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 16 << 20;
const MCP_VERSION: &str = "2025-06-18";
const MCP_SESSION: &str = "mcp-session-id";

pub(super) struct Server<'a> {
    settings: &'a Settings,
    http: Client,
    token: SecretString,
}

struct Reply {
    status: StatusCode,
    headers: header::HeaderMap,
    body: String,
}

impl<'a> Server<'a> {
    pub(super) fn new(settings: &'a Settings) -> Result<Self, Error> {
        #[allow(deprecated, reason = "ring needs only a C compiler to build")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let mut http = Client::builder().redirect(redirect::Policy::none()).timeout(TIMEOUT);
        if wakeful_github::is_loopback(settings.url.as_str()) {
            http = http.no_proxy();
        }
        if settings.url.scheme() == "http" {
            // So that a machine with no certificates will do.
            http = http.tls_certs_only([]);
        }
        let http = http.build().map_err(|cause| out_of_reach(settings, &cause))?;
        Ok(Self {
            settings,
            http,
            token: settings.read_token()?,
        })
    }

    pub(super) async fn threads(&self) -> Result<Vec<Thread>, Error> {
        #[derive(serde::Deserialize)]
        struct Shell {
            threads: Vec<Value>,
        }
        let reply = self
            .exchange(self.request(Method::GET, "api/orchestration/shell"))
            .await?;
        let shell = serde_json::from_str::<Shell>(&reply.body)
            .ok()
            .filter(|_| reply.status.is_success());
        let listed = shell
            .ok_or_else(|| self.unexpected("list its threads", &reply))?
            .threads;
        // One odd thread must not hide the others.
        Ok(listed
            .into_iter()
            .filter_map(|thread| serde_json::from_value(thread).ok())
            .collect())
    }

    /// T3 Code drops a repeated id, so this may be called again after a doubtful send.
    pub(super) async fn send(&self, thread: &Thread, wake: &Wake) -> Result<(), Error> {
        let id = format!("wakeful-{}", wake.id);
        let command = json!({
            "type": "thread.turn.start",
            "commandId": id,
            "threadId": thread.id,
            "message": {"messageId": format!("{id}-message"), "role": "user", "text": wake.text, "attachments": []},
            "runtimeMode": thread.runtime_mode,
            "interactionMode": thread.interaction_mode,
            "createdAt": format!("{:.3}", Timestamp::now()),
        });
        let reply = self
            .post(self.request(Method::POST, "api/orchestration/dispatch"), &command)
            .await?;
        // A server may answer every path that it does not know with its web page.
        let is_page = reply.body.trim_start().starts_with('<');
        match reply.status.as_u16() {
            200..300 if !is_page => Ok(()),
            200 | 404 | 405 | 410 => {
                let arguments =
                    json!({"threadId": thread.id, "message": wake.text, "mode": "queue", "clientRequestId": id});
                self.call_tool(json!({"name": "t3_thread_send", "arguments": arguments}))
                    .await
            }
            _ => Err(self.unexpected("take the wake", &reply)),
        }
    }

    async fn call_tool(&self, call: Value) -> Result<(), Error> {
        let mcp = |method| {
            self.request(method, "mcp")
                .header(header::ACCEPT, "application/json, text/event-stream")
        };
        let client = json!({"name": "wakeful", "version": VERSION});
        let hello = json!({"protocolVersion": MCP_VERSION, "capabilities": {}, "clientInfo": client});
        let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello});
        let greeting = self.post(mcp(Method::POST), &hello).await?;
        let agreed = greeting
            .result(1)
            .ok_or_else(|| self.unexpected("open an MCP session", &greeting))?;
        let session = greeting.headers.get(MCP_SESSION);
        let in_session = |method| {
            let request = mcp(method).header(
                "mcp-protocol-version",
                agreed["protocolVersion"].as_str().unwrap_or(MCP_VERSION),
            );
            match session {
                Some(id) => request.header(MCP_SESSION, id),
                None => request,
            }
        };
        self.post(
            in_session(Method::POST),
            &json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        )
        .await?;
        let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call});
        let reply = self.post(in_session(Method::POST), &call).await?;
        if session.is_some() {
            in_session(Method::DELETE).send().await.ok();
        }
        let taken = reply.result(2).filter(|result| result["isError"] != true);
        taken.map(drop).ok_or_else(|| self.unexpected("take the wake", &reply))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = format!("{}/{path}", self.settings.url.as_str().trim_end_matches('/'));
        self.http.request(method, url).bearer_auth(self.token.expose_secret())
    }

    async fn post(&self, request: RequestBuilder, body: &Value) -> Result<Reply, Error> {
        self.exchange(
            request
                .header(header::CONTENT_TYPE, "application/json")
                .body(body.to_string()),
        )
        .await
    }

    async fn exchange(&self, request: RequestBuilder) -> Result<Reply, Error> {
        let lost = |cause| out_of_reach(self.settings, &cause);
        let mut response = request.send().await.map_err(lost)?;
        let status = response.status();
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Err(self.settings.token.unusable("was refused"));
        }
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
            status,
            headers: response.headers().clone(),
            body: String::from_utf8_lossy(&body).into_owned(),
        })
    }

    fn unexpected(&self, wanted: &str, reply: &Reply) -> Error {
        let said = text::one_line(&reply.body.replace(self.token.expose_secret(), "…"), text::MAX_SNIPPET);
        Error::unavailable(format!(
            "T3 Code did not {wanted}; it answered {}: {said}",
            reply.status
        ))
    }
}

impl Reply {
    /// The result of a JSON-RPC request, which comes alone or as one of a stream's events.
    fn result(&self, id: u32) -> Option<Value> {
        let events = self.body.lines().filter_map(|line| line.strip_prefix("data:"));
        let mut messages = events
            .chain([self.body.as_str()])
            .filter_map(|data| serde_json::from_str::<Value>(data).ok());
        messages.find_map(|message| message.get("result").filter(|_| message["id"] == id).cloned())
    }
}

fn out_of_reach(settings: &Settings, cause: &reqwest::Error) -> Error {
    let url = &settings.url;
    let cause = root_cause(cause);
    Error::unavailable(format!(
        "cannot reach T3 Code at {url}: {cause}; start it, or mend `url` in [hosts.t3]"
    ))
}
