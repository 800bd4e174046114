//! One request to one host. A [`Connection`] holds the token, obeys the pause, and keeps the books.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use http::{HeaderValue, Request, Response, header};
use jiff::{SignedDuration, Timestamp};
use secrecy::ExposeSecret;
use serde::Serialize;
use tokio::time::{Instant, timeout};
use wakeful_protocol::GitHubStatus;

use crate::{
    ClientOptions, ReadError, Token, TransportError,
    answer::{self, Part, Refusal},
    intake,
    pause::{Moment, Pause, RateHeaders},
    transport::MAX_ANSWER_BYTES,
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// A `Date` header has whole seconds, so a smaller difference means nothing.
const MIN_SKEW: SignedDuration = SignedDuration::from_secs(2);

/// The most points that one request usually costs.
const REQUEST_COST: u32 = 4;

/// Why a request gave no data, by what can be done about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    /// No other request would do better.
    #[error(transparent)]
    Halt(ReadError),
    /// Ask for less.
    #[error("{0}")]
    Heavy(String),
    /// Ask in an older way.
    #[error("{0}")]
    Unsupported(String),
    #[error("{0}")]
    Failed(String),
}

impl From<Fault> for ReadError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Halt(error) => error,
            Fault::Heavy(cause) | Fault::Unsupported(cause) | Fault::Failed(cause) => Self::Failed(cause),
        }
    }
}

impl From<TransportError> for Fault {
    fn from(error: TransportError) -> Self {
        match error {
            TransportError::Offline(cause) => Self::Halt(ReadError::Offline(intake::message(&cause))),
            TransportError::TooLarge => Self::Heavy("GitHub's answer is larger than 8 MiB".into()),
            TransportError::Broken(cause) => {
                Self::Failed(format!("the connection to GitHub failed: {}", intake::message(&cause)))
            }
        }
    }
}

fn unauthenticated(message: &str) -> Fault {
    Fault::Halt(ReadError::Unauthenticated(intake::message(message)))
}

pub(crate) struct Connection {
    options: ClientOptions,
    /// Held while the token is looked for, so that concurrent reads look once.
    token: tokio::sync::Mutex<Option<Token>>,
    books: Mutex<Books>,
}

struct Books {
    status: GitHubStatus,
    pause: Pause,
    skew: SignedDuration,
}

impl Connection {
    pub(crate) fn new(options: ClientOptions) -> Self {
        let mut status = GitHubStatus::default();
        status.host.clone_from(&options.host);
        let pause = Pause::new(options.rate_limit_pause, options.max_backoff);
        let books = Mutex::new(Books { status, pause, skew: SignedDuration::ZERO });
        Self { options, token: tokio::sync::Mutex::default(), books }
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn now(&self) -> Moment {
        Moment { wall: (self.options.now)(), steady: Instant::now() }
    }

    pub(crate) fn account(&self) -> Option<String> {
        self.books().status.account.clone()
    }

    pub(crate) fn skew(&self) -> SignedDuration {
        self.books().skew
    }

    pub(crate) fn paused_until(&self) -> Option<Timestamp> {
        let now = self.now();
        self.books().pause.until(now)
    }

    pub(crate) fn status(&self) -> GitHubStatus {
        let mut status = self.books().status.clone();
        status.paused_until = self.paused_until();
        status
    }

    /// The reset, if the next request could take from the last tenth of the quota, which is left to others.
    fn reserved_until(&self) -> Option<Timestamp> {
        let (now, books) = (self.now().wall, self.books());
        let (reserve, resets_at) = (books.status.limit? / 10, books.status.resets_at?);
        let is_near = books.status.remaining? < reserve + reserve.min(REQUEST_COST);
        // A reset that is further off than an hour means that the clock has been set back.
        (is_near && now < resets_at && resets_at <= now + SignedDuration::from_mins(61)).then_some(resets_at)
    }

    /// Sends a query, and gives the `data` of its answer.
    pub(crate) async fn ask(&self, name: &str, text: &str, variables: &impl Serialize) -> Result<Part, Fault> {
        if let Some(until) = self.paused_until() {
            return Err(Fault::Halt(ReadError::RateLimited { until }));
        }
        if let Some(until) = self.reserved_until() {
            return Err(Fault::Halt(ReadError::Rationed { until }));
        }
        let body = serde_json::json!({"operationName": name, "query": text, "variables": variables}).to_string();
        let outcome = self.ask_with_login(body.into()).await;
        let error = outcome.as_ref().err().map(Fault::to_string);
        tracing::debug!(host = self.options.host, operation = name, error, "asked GitHub");
        self.books().status.last_error = error;
        outcome
    }

    async fn ask_with_login(&self, body: Bytes) -> Result<Part, Fault> {
        let mut token = self.token(None).await?;
        let mut response = self.send(&token, body.clone()).await?;
        if response.status() == http::StatusCode::UNAUTHORIZED {
            let refused = token;
            token = self.token(Some(&refused)).await?;
            if !same(&token, &refused) {
                response = self.send(&token, body).await?;
            }
        }
        self.settle(&response, &token)
    }

    /// The token in use, which is looked for if there is none or it is the `refused` one.
    async fn token(&self, refused: Option<&Token>) -> Result<Token, Fault> {
        let mut held = self.token.lock().await;
        held.take_if(|held| refused.is_some_and(|refused| same(held, refused)));
        if let Some(token) = &*held {
            return Ok(token.clone());
        }
        let host = &self.options.host;
        let found = match timeout(REQUEST_TIMEOUT, self.options.access.token(host)).await {
            Ok(found) => found.map_err(|error| unauthenticated(&error.message)),
            Err(_) => Err(unauthenticated(&format!("no token for {host} was found in time; {}", self.advice()))),
        };
        let status = &mut self.books().status;
        status.account = None;
        status.token_source = found.as_ref().ok().map(|token| token.source.clone());
        *held = found.as_ref().ok().cloned();
        found
    }

    fn advice(&self) -> String {
        format!("set a valid token, or run `gh auth login --hostname {}`", self.options.host)
    }

    async fn send(&self, token: &Token, body: Bytes) -> Result<Response<Bytes>, Fault> {
        let ClientOptions { host, access, transport, .. } = &self.options;
        let root = access.api_url(host).map_err(|error| unauthenticated(&error.message))?;
        let Some(authorization) = bearer(token) else {
            self.token.lock().await.take();
            return Err(unauthenticated(&format!("what {} gave is not a token; {}", token.source, self.advice())));
        };
        let request = Request::post(format!("{}/graphql", root.trim_end_matches('/')))
            .header(header::AUTHORIZATION, authorization)
            .header(header::USER_AGENT, concat!("wakeful/", env!("CARGO_PKG_VERSION")))
            .header(header::CONTENT_TYPE, "application/json")
            // Older servers show the merge state only to those who ask for the preview.
            .header(header::ACCEPT, "application/vnd.github.merge-info-preview+json, application/json")
            .header("x-github-next-global-id", "1")
            .body(body)
            .map_err(|error| Fault::Failed(format!("the API URL of {host} cannot be used: {error}")))?;
        self.books().status.requests += 1;
        let late = |_| Fault::Heavy(format!("GitHub gave no answer in {} s", REQUEST_TIMEOUT.as_secs()));
        let response = timeout(REQUEST_TIMEOUT, transport.send(request)).await.map_err(late)??;
        if response.body().len() > MAX_ANSWER_BYTES {
            return Err(TransportError::TooLarge.into());
        }
        Ok(response)
    }

    /// Classifies an answer, and records what it shows of the clock, the quota and the account.
    fn settle(&self, response: &Response<Bytes>, token: &Token) -> Result<Part, Fault> {
        let (now, headers, verdict) = (self.now(), RateHeaders::read(response.headers()), answer::classify(response));
        let Books { status, pause, skew } = &mut *self.books();
        if let Some(date) = headers.date {
            *skew = Some(date.duration_since(now.wall)).filter(|skew| skew.abs() >= MIN_SKEW).unwrap_or_default();
        }
        let data = verdict.as_ref().ok();
        status.limit = peek(data, "/rateLimit/limit").or(headers.limit).or(status.limit);
        status.remaining = peek(data, "/rateLimit/remaining").or(headers.remaining).or(status.remaining);
        let reset: Option<Timestamp> = peek(data, "/rateLimit/resetAt").or(headers.reset);
        status.resets_at = reset.and_then(|at| at.checked_sub(*skew).ok()).or(status.resets_at);
        status.points += u64::from(peek::<u32>(data, "/rateLimit/cost").unwrap_or(0));
        status.account = peek(data, "/viewer/login").map(intake::name).or(status.account.take());
        verdict.inspect(|_| pause.relax(now)).map_err(|refusal| match refusal {
            Refusal::RateLimited => {
                let asked = headers.wait(now.wall.checked_add(*skew).unwrap_or(now.wall));
                Fault::Halt(ReadError::RateLimited { until: pause.begin(asked, now) })
            }
            Refusal::BadToken => {
                unauthenticated(&format!("GitHub refused the token from {}; {}", token.source, self.advice()))
            }
            Refusal::Heavy(cause) => Fault::Heavy(cause),
            Refusal::Unsupported(cause) => Fault::Unsupported(cause),
            Refusal::Failed(cause) => Fault::Failed(cause),
        })
    }
}

fn peek<T: serde::de::DeserializeOwned>(data: Option<&Part>, pointer: &str) -> Option<T> {
    data?.peek(pointer)
}

fn same(one: &Token, other: &Token) -> bool {
    one.secret.expose_secret() == other.secret.expose_secret()
}

/// `None` for an empty token too, since GitHub's answer to one looks like a rate limit.
fn bearer(token: &Token) -> Option<HeaderValue> {
    let secret = Some(token.secret.expose_secret()).filter(|secret| !secret.is_empty())?;
    let mut value = HeaderValue::try_from(format!("Bearer {secret}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}
