//! One request to one server. An [`Api`] holds the token, obeys the pause, and keeps the statistics.

use bytes::Bytes;
use http::{HeaderMap, Method, Request, StatusCode, header};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::{Instant, timeout};
use url::Url;
use wakeful_forge::ReadError;
use wakeful_github::{
    REQUEST_TIMEOUT, Token, TransportError, USER_AGENT, bearer, intake,
    pause::{ClockReading, Pause},
};
use wakeful_protocol::{GitHubStatus, Repository};

use crate::{Answer, Options, answer, standing::Standing};

pub(crate) const MAX_REDIRECTS: usize = 3;
/// Masking anything shorter would garble ordinary text.
const MIN_TOKEN_BYTES: usize = 4;

/// One server, read with one token. Tasks can share it, and can drop its futures at any point.
pub struct Api {
    options: Options,
    /// Held while the token is looked for, so that concurrent reads look once.
    token: tokio::sync::Mutex<Option<Token>>,
    standing: Mutex<Standing>,
}

impl Api {
    /// Nothing is sent, and no token is looked for, until the first request.
    pub fn new(options: Options) -> Self {
        let mut status = GitHubStatus::default();
        status.host.clone_from(&options.host);
        let standing = Standing {
            status,
            pause: Pause::new(options.rate_limit_pause, options.max_backoff),
            skew: SignedDuration::ZERO,
        };
        Self {
            options,
            token: tokio::sync::Mutex::default(),
            standing: Mutex::new(standing),
        }
    }

    /// What it was made from.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Our own clock.
    pub fn now(&self) -> Timestamp {
        (self.options.now)()
    }

    /// The server's clock less ours.
    pub fn skew(&self) -> SignedDuration {
        self.standing.lock().skew
    }

    /// The token's account, if it has been [set](Self::set_account) since the token was found.
    pub fn account(&self) -> Option<String> {
        self.standing.lock().status.account.clone()
    }

    /// Records whose the token is.
    pub fn set_account(&self, login: String) {
        self.standing.lock().status.account = Some(intake::name(login));
    }

    /// What the answers so far have shown. Each request counts as a point.
    pub fn status(&self) -> GitHubStatus {
        let standing = self.standing.lock();
        let mut status = standing.status.clone();
        status.paused_until = standing.pause.until(self.clocks());
        status
    }

    /// A repository's path on the server, less the folder that the server itself may be in.
    pub fn project(&self, repository: &Repository) -> String {
        let path = format!("{}/{}", repository.owner(), repository.name());
        let folder = self.options.url.path().trim_matches('/').to_ascii_lowercase() + "/";
        let below = path.strip_prefix(&folder).filter(|below| below.contains('/'));
        below.unwrap_or(&path).into()
    }

    /// The URL of a path below the server's front page. Each part is escaped, its slashes too.
    pub fn url(&self, path: &[&str]) -> Url {
        let mut url = self.options.url.clone();
        if let Ok(mut parts) = url.path_segments_mut() {
            parts.pop_if_empty().extend(path);
        }
        url
    }

    /// Gets a resource, such as `["api", "v1", "user"]`. What is absent or forbidden is [`ReadError::NotFound`].
    pub async fn get(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Answer, ReadError> {
        let mut url = self.url(path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.ask(Method::GET, url, Bytes::new()).await
    }

    /// Posts a question, as GraphQL wants.
    pub async fn post(&self, path: &[&str], body: &Value) -> Result<Answer, ReadError> {
        self.ask(Method::POST, self.url(path), body.to_string().into()).await
    }

    /// Takes the token out of a text.
    pub async fn mask(&self, text: &str) -> String {
        self.token
            .lock()
            .await
            .as_ref()
            .map_or_else(|| text.into(), |token| masked(text, token))
    }

    async fn ask(&self, method: Method, url: Url, body: Bytes) -> Result<Answer, ReadError> {
        let outcome = self.ask_with_login(&method, &url, &body).await;
        // Absence is an answer, and says nothing against the host.
        let error = outcome
            .as_ref()
            .err()
            .filter(|error| !matches!(error, ReadError::NotFound(_)));
        let error = error.map(ReadError::to_string);
        tracing::debug!(host = self.options.host, path = url.path(), error, "asked a forge");
        self.standing.lock().status.last_error = error;
        outcome
    }

    async fn ask_with_login(&self, method: &Method, url: &Url, body: &Bytes) -> Result<Answer, ReadError> {
        let token = self.token(None).await?;
        let outcome = self.follow(method, url.clone(), body, &token).await;
        if !matches!(outcome, Err(ReadError::Unauthenticated(_))) {
            return outcome;
        }
        let renewed = self.token(Some(&token)).await?;
        if renewed.is_same(&token) {
            return outcome;
        }
        self.follow(method, url.clone(), body, &renewed).await
    }

    /// Sends a request, and follows redirects that stay on the server.
    async fn follow(&self, method: &Method, mut url: Url, body: &Bytes, token: &Token) -> Result<Answer, ReadError> {
        let host = &self.options.host;
        for _ in 0..=MAX_REDIRECTS {
            let request = self.request(method, &url, body.clone(), token)?;
            let late = |_| ReadError::Unanswered(format!("{host} gave no answer in {} s", REQUEST_TIMEOUT.as_secs()));
            let sent = timeout(REQUEST_TIMEOUT, self.options.transport.send(request)).await;
            let response = sent.map_err(late)?.map_err(|error| broken(host, error))?;
            self.note(response.status(), response.headers())?;
            if response.status().is_success() {
                let host = host.clone();
                return Ok(Answer { host, response });
            }
            let Some(next) = redirect(&url, response.status(), response.headers()) else {
                let body = masked(&String::from_utf8_lossy(response.body()), token);
                return Err(answer::refusal(host, token.source(), response.status(), &body));
            };
            if !self.is_own(&next) {
                return Err(ReadError::Outage(format!(
                    "{host} redirects to another server, which is not given its token; check its url"
                )));
            }
            url = next;
        }
        Err(ReadError::Outage(format!(
            "{host} redirects more than {MAX_REDIRECTS} times"
        )))
    }

    pub(crate) fn is_own(&self, url: &Url) -> bool {
        url.origin() == self.options.url.origin()
    }

    /// Makes a request, unless there is a pause. Only one to the server itself has the token.
    pub(crate) fn request(
        &self,
        method: &Method,
        url: &Url,
        body: Bytes,
        token: &Token,
    ) -> Result<Request<Bytes>, ReadError> {
        let mut request = Request::builder()
            .method(method)
            .uri(url.as_str())
            .header(header::USER_AGENT, USER_AGENT)
            .header(header::CONTENT_TYPE, "application/json");
        if self.is_own(url) {
            let unusable = || ReadError::Unauthenticated(format!("what {} gave is not a token", token.source()));
            request = request.header(header::AUTHORIZATION, bearer(token).ok_or_else(unusable)?);
            self.standing.lock().admit(self.clocks())?;
        }
        let unusable = |_| ReadError::Outage(format!("the url of {} cannot be used", self.options.host));
        request.body(body).map_err(unusable)
    }

    pub(crate) fn note(&self, status: StatusCode, headers: &HeaderMap) -> Result<(), ReadError> {
        let until = self.standing.lock().note(status, headers, self.clocks());
        until.map_or(Ok(()), |until| Err(ReadError::RateLimited { until }))
    }

    /// The token in use, which is looked for if there is none or it is the `refused` one.
    pub(crate) async fn token(&self, refused: Option<&Token>) -> Result<Token, ReadError> {
        let mut held = self.token.lock().await;
        held.take_if(|held| refused.is_some_and(|refused| held.is_same(refused)));
        if let Some(token) = &*held {
            return Ok(token.clone());
        }
        let found = (self.options.token)().await;
        *held = found.as_ref().ok().cloned();
        let status = &mut self.standing.lock().status;
        status.account = None;
        status.token_source = held.as_ref().map(|token| token.source().into());
        found.map_err(|error| ReadError::Unauthenticated(intake::message(&error.message)))
    }

    fn clocks(&self) -> ClockReading {
        ClockReading {
            wall: self.now(),
            steady: Instant::now(),
        }
    }
}

/// Where an answer sends its asker.
pub(crate) fn redirect(from: &Url, status: StatusCode, headers: &HeaderMap) -> Option<Url> {
    let location = headers.get(header::LOCATION).filter(|_| status.is_redirection())?;
    from.join(location.to_str().ok()?).ok()
}

fn masked(text: &str, token: &Token) -> String {
    match token.expose() {
        secret if secret.len() >= MIN_TOKEN_BYTES => text.replace(secret, "***"),
        _ => text.into(),
    }
}

fn broken(host: &str, error: TransportError) -> ReadError {
    match error {
        TransportError::Offline(cause) => {
            ReadError::Offline(format!("{host} cannot be reached: {}", intake::message(&cause)))
        }
        TransportError::TooLarge => ReadError::Failed(format!("the answer of {host} is over 8 MiB")),
        TransportError::Broken(cause) => {
            ReadError::Unanswered(format!("the connection to {host} failed: {}", intake::message(&cause)))
        }
    }
}
