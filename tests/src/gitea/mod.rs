//! A real Gitea: a [`Gitea`] is one server on loopback, offline, in a temporary folder, and a [`Project`] is one
//! repository on it. Everything here panics on a surprise.
//!
//! The token under test is `agent`'s and can only read. `owner` owns each repository, `agent`, `alice` and `bob` may
//! write to it, and `stranger` is nobody.

mod process;
mod project;
mod runner;
mod stage;

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http::{Request, Response, header};
pub use project::{Project, Topic};
use serde_json::{Value, json};
use wakeful_actors::{Builder, ForgeServer, Timing, Token};
use wakeful_github::{HttpTransport, Transport};

use self::process::Process;

/// How often a watch on it should look.
pub const INTERVAL: Duration = Duration::from_millis(300);
const PASSWORD: &str = "a-password-for-tests";
const ADMIN: &str = "root-user";
const PATIENCE: Duration = Duration::from_secs(90);

/// A running server, which ends when this is dropped.
pub struct Gitea {
    process: Process,
    transport: HttpTransport,
    tokens: BTreeMap<&'static str, String>,
    reader: String,
}

/// Waits for `condition` to hold.
pub async fn until(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let end = tokio::time::Instant::now() + PATIENCE;
    while !condition().await {
        assert!(tokio::time::Instant::now() < end, "timed out waiting until {what}");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

impl Gitea {
    /// Starts one. If Gitea is not installed, this says on standard error that `purpose` is left out.
    pub async fn start(purpose: &str) -> Option<Self> {
        Self::start_in(purpose, "").await
    }

    /// The same, for a server whose pages are all below `folder`, such as `/git`.
    pub async fn start_in(purpose: &str, folder: &str) -> Option<Self> {
        let mut gitea = Self {
            process: Process::start(purpose, folder)?,
            transport: HttpTransport::default(),
            tokens: BTreeMap::new(),
            reader: String::new(),
        };
        until("Gitea answers", async || {
            gitea.process.assert_running();
            let request = Request::get(gitea.url() + "/api/healthz").body(Bytes::new()).unwrap();
            gitea
                .transport
                .send(request)
                .await
                .is_ok_and(|it| it.status().is_success())
        })
        .await;
        gitea.process.add_admin(ADMIN, PASSWORD);
        let token = gitea.token(ADMIN, &["all"]).await;
        gitea.tokens.insert(ADMIN, token);
        for login in ["owner", "agent", "alice", "bob", "stranger"] {
            let email = format!("{login}@example.com");
            let user = json!({"username": login, "email": email, "password": PASSWORD, "must_change_password": false});
            gitea.call(ADMIN, "POST /admin/users", user).await;
            let token = gitea.token(login, &["all"]).await;
            gitea.tokens.insert(login, token);
        }
        gitea.reader = gitea
            .token("agent", &["read:repository", "read:issue", "read:user"])
            .await;
        Some(gitea)
    }

    /// The host, as its links spell it.
    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.process.port)
    }

    /// Its front page, with no slash at the end.
    pub fn url(&self) -> String {
        format!("http://{}{}", self.host(), self.process.folder)
    }

    /// Makes a runtime read it, as often as [`INTERVAL`].
    pub fn configure(&self, builder: Builder) -> Builder {
        self.configure_with(builder, &self.reader, |_| {})
    }

    /// The same, with another token, and whatever `change` does to the timing.
    pub fn configure_with(&self, builder: Builder, token: &str, change: impl FnOnce(&mut Timing)) -> Builder {
        let mut timing = Timing::default();
        timing.min_interval = INTERVAL;
        timing.min_ticket_interval = INTERVAL;
        change(&mut timing);
        let server = ForgeServer::gitea(&self.host(), &self.url()).unwrap();
        builder.forge(server.token(Token::new(token, "the rig"))).timing(timing)
    }

    /// The token under test.
    pub fn reader(&self) -> &str {
        &self.reader
    }

    /// Makes a token.
    pub async fn token(&self, login: &str, scopes: &[&str]) -> String {
        let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{login}:{PASSWORD}")));
        let body = json!({"name": format!("token {}", fastrand::u64(..)), "scopes": scopes});
        let route = format!("POST /api/v1/users/{login}/tokens");
        let answer = self.send_json(&route, &[("authorization", &basic)], &body).await;
        text(&answer.expect("a token is made")["sha1"])
    }

    /// Calls a route of the API, such as `POST /user/repos`, which must succeed.
    pub async fn call(&self, login: &str, route: &str, body: Value) -> Value {
        let answer = self.try_call(login, route, body).await;
        answer.unwrap_or_else(|refusal| panic!("{route}: {refusal}"))
    }

    /// The same, where it may be refused.
    pub async fn try_call(&self, login: &str, route: &str, body: Value) -> Result<Value, String> {
        let token = format!("token {}", self.tokens[login]);
        let route = route.replacen(' ', " /api/v1", 1);
        self.send_json(&route, &[("authorization", &token)], &body).await
    }

    /// Deletes an account.
    pub async fn remove_user(&self, login: &str) {
        self.call(ADMIN, &format!("DELETE /admin/users/{login}"), Value::Null)
            .await;
    }

    /// Signs in and posts a form, for what only the web pages can do.
    async fn post_form(&self, login: &str, path: &str, fields: &[(&str, &str)]) {
        let mut cookies = BTreeMap::<String, String>::new();
        let sign_in = [("user_name", login), ("password", PASSWORD)];
        let steps = [
            ("POST", "/user/login", &sign_in[..]),
            ("GET", "/", &[]),
            ("POST", path, fields),
        ];
        for (method, path, fields) in steps {
            let body = url::form_urlencoded::Serializer::new(String::new())
                .extend_pairs(fields)
                .extend_pairs(cookies.get_key_value("_csrf"))
                .finish();
            let jar: Vec<_> = cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
            let headers = [
                ("content-type", "application/x-www-form-urlencoded"),
                ("cookie", &jar.join("; ")),
            ];
            let answer = self.send(&format!("{method} {path}"), &headers, body).await;
            assert!(answer.status().as_u16() < 400, "{path}: {answer:?}");
            for cookie in answer.headers().get_all(header::SET_COOKIE) {
                let pair = cookie.to_str().unwrap().split(';').next().unwrap();
                cookies.extend(pair.split_once('=').map(|(name, value)| (name.into(), value.into())));
            }
        }
    }

    async fn send_json(&self, route: &str, headers: &[(&str, &str)], body: &Value) -> Result<Value, String> {
        let headers = [headers, &[("content-type", "application/json")]].concat();
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        let answer = self.send(route, &headers, body).await;
        if !answer.status().is_success() {
            return Err(format!(
                "{} {}",
                answer.status(),
                String::from_utf8_lossy(answer.body())
            ));
        }
        Ok(serde_json::from_slice(answer.body()).unwrap_or_default())
    }

    async fn send(&self, route: &str, headers: &[(&str, &str)], body: String) -> Response<Bytes> {
        let (method, path) = route.split_once(' ').expect("a method and a path");
        let mut request = Request::builder().method(method).uri(self.url() + path);
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        self.transport.send(request.body(body.into()).unwrap()).await.unwrap()
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text")).into()
}
