//! One request to one host. A [`Connection`] holds the token, obeys the pause, and keeps the statistics.

use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, header};
use jiff::{SignedDuration, Timestamp};
use parking_lot::{Mutex, MutexGuard};
use serde::{
    Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use tokio::time::{Instant, sleep, timeout};
use wakeful_forge::{ReadError, ReadMode};
use wakeful_protocol::GitHubStatus;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    Chunks, ClientOptions, Token, TransportError, answer,
    answer::{Part, Refusal},
    bearer,
    fault::{Fault, unauthenticated},
    installation::Installation,
    intake, is_loopback,
    pause::{ClockReading, Pause, RateHeaders},
    question::Question,
    stats::ConnectionStats,
    transport::{MAX_ANSWER_BYTES, REQUEST_TIMEOUT, USER_AGENT},
    work_time::{Load, WorkTime},
};

/// The least time that a request is given, when one of its targets may hang.
const MIN_PATIENCE: Duration = Duration::from_millis(500);

/// The most points that one request usually costs.
const REQUEST_COST: u32 = 4;
/// How long logs are left alone once REST's quota is down to its last tenth.
const REST_RETRY: Duration = Duration::from_secs(300);
/// Masking anything shorter would garble ordinary text.
const MIN_TOKEN_BYTES: usize = 4;

pub(crate) struct Connection {
    options: ClientOptions,
    /// Held while the token is looked for, so that concurrent reads look once.
    token: tokio::sync::Mutex<Option<Token>>,
    /// Where tokens come from, if the host is read as an App.
    installation: Option<Installation>,
    stats: Mutex<ConnectionStats>,
    /// `None` on loopback, where there is no limit on time.
    work_time: Option<WorkTime>,
    rest_reserved_until: Mutex<Option<Instant>>,
}

/// One GraphQL request.
pub(crate) struct Query<'a, V> {
    pub(crate) name: &'a str,
    pub(crate) text: &'a str,
    pub(crate) variables: &'a V,
    /// How many things it asks about.
    pub(crate) subjects: usize,
}

impl Connection {
    pub(crate) fn new(options: ClientOptions) -> Self {
        let mut status = GitHubStatus::default();
        status.host.clone_from(&options.host);
        let pause = Pause::new(options.rate_limit_pause, options.max_backoff);
        let stats = Mutex::new(ConnectionStats {
            status,
            pause,
            skew: SignedDuration::ZERO,
            usual_time: Duration::ZERO,
            reset_noted: None,
        });
        let is_local = options.access.api_url(&options.host).is_ok_and(|url| is_loopback(&url));
        let work_time = (!is_local).then(WorkTime::default);
        let app = options.access.app(&options.host);
        Self {
            installation: app.map(|app| Installation::new(app, &options)),
            options,
            token: tokio::sync::Mutex::default(),
            stats,
            work_time,
            rest_reserved_until: Mutex::default(),
        }
    }

    fn stats(&self) -> MutexGuard<'_, ConnectionStats> {
        self.stats.lock()
    }

    pub(crate) fn now(&self) -> ClockReading {
        ClockReading {
            wall: (self.options.now)(),
            steady: Instant::now(),
        }
    }

    pub(crate) fn account(&self) -> Option<String> {
        self.stats().status.account.clone()
    }

    pub(crate) fn installation(&self) -> Option<&Installation> {
        self.installation.as_ref()
    }

    pub(crate) fn reread(&self) -> Duration {
        self.options.reread
    }

    pub(crate) fn work_time(&self) -> Option<&WorkTime> {
        self.work_time.as_ref()
    }

    pub(crate) fn skew(&self) -> SignedDuration {
        self.stats().skew
    }

    pub(crate) fn paused_until(&self) -> Option<Timestamp> {
        let now = self.now();
        self.stats().pause.until(now)
    }

    pub(crate) fn status(&self) -> GitHubStatus {
        let now = self.now();
        let mut status = self.stats().status_at(now);
        status.paused_until = self.paused_until();
        status
    }

    /// The reset, if the next request could take from the last tenth of the quota, which is left to others.
    fn reserved_until(&self) -> Option<Timestamp> {
        let now = self.now();
        let status = self.stats().status_at(now);
        let (reserve, resets_at) = (status.limit? / 10, status.resets_at?);
        let is_near = status.remaining? < reserve + reserve.min(REQUEST_COST);
        // No true reset is further off than an hour.
        (is_near && now.wall < resets_at && resets_at <= now.wall + SignedDuration::from_mins(61)).then_some(resets_at)
    }

    /// Sends a query, and gives the `data` of its answer.
    pub(crate) async fn ask(&self, query: Query<'_, impl Serialize>, mode: ReadMode) -> Result<Part, Fault> {
        let Query {
            name,
            text,
            variables,
            subjects,
        } = query;
        self.check_limits()?;
        let mut reservation = None;
        if let Some(time) = &self.work_time {
            // A lookup's text grows with its subjects, so it is known by its name alone.
            let key = xxh3_64(name.as_bytes()) ^ u64::from(text.contains("mergeable"));
            reservation = Some(
                time.reserve(Load {
                    key,
                    ids: subjects as u32,
                    is_awaited: mode == ReadMode::Awaited,
                })
                .await,
            );
            self.check_limits()?;
        }
        let patience = match mode {
            ReadMode::Halved => (2 * self.stats().usual_time).clamp(MIN_PATIENCE, REQUEST_TIMEOUT),
            ReadMode::Routine | ReadMode::Awaited | ReadMode::Apart => REQUEST_TIMEOUT,
        };
        let body = serde_json::json!({"operationName": name, "query": text, "variables": variables}).to_string();
        let began = Instant::now();
        let answer = self.send_with_login(Question::GraphQl(body.into()), patience).await;
        let outcome = answer.and_then(|(response, token)| self.classify_and_record(&response, &token));
        if outcome.is_ok() {
            self.stats().note_time(began.elapsed());
            if let Some(reservation) = reservation {
                reservation.succeed();
            }
        }
        let error = outcome.as_ref().err().map(Fault::to_string);
        tracing::debug!(host = self.options.host, operation = name, error, "asked GitHub");
        self.stats().status.last_error = error;
        outcome
    }

    /// Gets a REST resource, or `None` if there is no such thing that the token may see.
    pub(crate) async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<Option<T>, Fault> {
        let (response, token) = self.send_rest(path).await?;
        self.classify_rest(&response, &token)
    }

    /// Gives the link that a REST resource redirects to. It spends none of the last tenth of REST's quota.
    pub(crate) async fn link_of(&self, path: &[&str]) -> Result<Option<String>, Fault> {
        if self
            .rest_reserved_until
            .lock()
            .is_some_and(|until| Instant::now() < until)
        {
            return Ok(None);
        }
        let (response, token) = self.send_rest(path).await?;
        if response.status() != StatusCode::FOUND {
            return self.classify_rest::<IgnoredAny>(&response, &token).map(|_| None);
        }
        let location = response.headers().get(header::LOCATION);
        Ok(location.and_then(|link| link.to_str().ok()).map(String::from))
    }

    /// Begins to download some bytes of a signed link, which gets no token.
    pub(crate) async fn download(&self, link: &str, range: &str) -> Option<Response<Chunks>> {
        // A remote server has no business pointing into this machine.
        if self.work_time.is_some() && is_loopback(link) {
            return None;
        }
        let request = Request::get(link)
            .header(header::USER_AGENT, USER_AGENT)
            .header(header::RANGE, range);
        // An error may quote the link, so it is dropped.
        self.options
            .transport
            .stream(request.body(Bytes::new()).ok()?)
            .await
            .ok()
    }

    /// Takes the token out of a text.
    pub(crate) async fn mask(&self, text: &str) -> String {
        match &*self.token.lock().await {
            Some(token) if token.expose().len() >= MIN_TOKEN_BYTES => text.replace(token.expose(), "***"),
            _ => text.into(),
        }
    }

    async fn send_rest(&self, path: &[&str]) -> Result<(Response<Bytes>, Token), Fault> {
        self.check_pause()?;
        let (response, token) = self.send_with_login(Question::Rest(path), REQUEST_TIMEOUT).await?;
        let headers = RateHeaders::read(response.headers());
        let quota = headers.remaining.zip(headers.limit);
        let is_low = quota.is_some_and(|(remaining, limit)| remaining <= limit / 10 && limit > 0);
        *self.rest_reserved_until.lock() = is_low.then(|| Instant::now() + REST_RETRY);
        Ok((response, token))
    }

    fn classify_rest<T: DeserializeOwned>(
        &self,
        response: &Response<Bytes>,
        token: &Token,
    ) -> Result<Option<T>, Fault> {
        let headers = RateHeaders::read(response.headers());
        answer::classify_rest(response).map_err(|refusal| match refusal {
            // REST has a quota of its own, so GraphQL can go on.
            Refusal::RateLimited if headers.retry_after.is_none() && headers.remaining == Some(0) => {
                Fault::Failed("the token's quota for REST is spent".into())
            }
            refusal => self.fault(refusal, &headers, token),
        })
    }

    fn check_limits(&self) -> Result<(), Fault> {
        self.check_pause()?;
        self.reserved_until()
            .map_or(Ok(()), |until| Err(Fault::Halt(ReadError::Rationed { until })))
    }

    fn check_pause(&self) -> Result<(), Fault> {
        self.paused_until()
            .map_or(Ok(()), |until| Err(Fault::Halt(ReadError::RateLimited { until })))
    }

    /// Gives the answer, and the token that it was for.
    async fn send_with_login(
        &self,
        question: Question<'_>,
        patience: Duration,
    ) -> Result<(Response<Bytes>, Token), Fault> {
        let mut token = self.token(None).await?;
        let mut response = self.send_until_known(&token, &question, patience).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            let refused = token;
            token = self.token(Some(&refused)).await?;
            if !token.is_same(&refused) {
                response = self.send_until_known(&token, &question, patience).await?;
            }
        }
        if let Some(wait) = RateHeaders::read(response.headers()).asked_wait() {
            let now = self.now();
            self.stats().pause.begin(Some(wait), now);
        }
        Ok((response, token))
    }

    /// Repeats a request that is refused while an App's token is too new for all of GitHub to know it.
    async fn send_until_known(
        &self,
        token: &Token,
        question: &Question<'_>,
        patience: Duration,
    ) -> Result<Response<Bytes>, Fault> {
        let mut response = self.send(token, question.clone(), patience).await?;
        let Some(installation) = &self.installation else {
            return Ok(response);
        };
        for wait in Installation::FRESH_TOKEN_WAITS {
            if response.status() != StatusCode::UNAUTHORIZED || !installation.is_fresh(token).await {
                break;
            }
            sleep(wait).await;
            response = self.send(token, question.clone(), patience).await?;
        }
        Ok(response)
    }

    /// The token in use, which is looked for if there is none or it is the `refused` one.
    async fn token(&self, refused: Option<&Token>) -> Result<Token, Fault> {
        let mut held = self.token.lock().await;
        if let Some(installation) = &self.installation {
            let token = installation.token(refused).await?;
            self.stats().status.token_source = Some(token.source.clone());
            return Ok(held.insert(token).clone());
        }
        held.take_if(|held| refused.is_some_and(|refused| held.is_same(refused)));
        if let Some(token) = &*held {
            return Ok(token.clone());
        }
        let host = &self.options.host;
        let found = match timeout(REQUEST_TIMEOUT, self.options.access.token(host)).await {
            Ok(found) => found.map_err(|error| unauthenticated(&error.message)),
            Err(_) => Err(unauthenticated(&format!(
                "no token for {host} was found in time; {}",
                self.advice()
            ))),
        };
        let status = &mut self.stats().status;
        status.account = None;
        status.token_source = found.as_ref().ok().map(|token| token.source.clone());
        *held = found.as_ref().ok().cloned();
        found
    }

    fn advice(&self) -> String {
        if self.installation.is_some() {
            return "check that the App is still installed, and is not suspended".into();
        }
        format!(
            "set a valid token, or run `gh auth login --hostname {}`",
            self.options.host
        )
    }

    async fn send(&self, token: &Token, question: Question<'_>, patience: Duration) -> Result<Response<Bytes>, Fault> {
        let ClientOptions {
            host,
            access,
            transport,
            ..
        } = &self.options;
        let root = access.api_url(host).map_err(|error| unauthenticated(&error.message))?;
        let Some(authorization) = bearer(token) else {
            self.token.lock().await.take();
            return Err(unauthenticated(&format!(
                "what {} gave is not a token; {}",
                token.source,
                self.advice()
            )));
        };
        let unusable = || Fault::Halt(ReadError::Outage(format!("the API URL of {host} cannot be used")));
        let url = question.url(&root).ok_or_else(unusable)?;
        let (method, body) = match question {
            Question::GraphQl(body) => (Method::POST, body),
            Question::Rest(_) => (Method::GET, Bytes::new()),
        };
        let request = Request::builder()
            .method(method)
            .uri(url.as_str())
            .header(header::AUTHORIZATION, authorization)
            .header(header::USER_AGENT, USER_AGENT)
            .header(header::CONTENT_TYPE, "application/json")
            // Older servers show the merge state only to those who ask for the preview.
            .header(
                header::ACCEPT,
                "application/vnd.github.merge-info-preview+json, application/json",
            )
            .header("x-github-next-global-id", "1")
            .body(body)
            .map_err(|_| unusable())?;
        self.stats().status.requests += 1;
        let late = |_| Fault::Failed(format!("GitHub gave no answer in {:.1} s", patience.as_secs_f64()));
        let response = timeout(patience, transport.send(request)).await.map_err(late)??;
        if response.body().len() > MAX_ANSWER_BYTES {
            return Err(TransportError::TooLarge.into());
        }
        Ok(response)
    }

    /// Classifies an answer, and records what it shows of the clock, the quota and the account.
    fn classify_and_record(&self, response: &Response<Bytes>, token: &Token) -> Result<Part, Fault> {
        let (headers, verdict) = (RateHeaders::read(response.headers()), answer::classify(response));
        let now = self.now();
        let mut stats = self.stats();
        stats.note_clock(&headers, now.wall);
        // A 401 can claim a limit of 0, which is not this token's.
        if !matches!(verdict, Err(Refusal::BadToken)) {
            stats.note_quota(verdict.as_ref().ok(), &headers, now);
        }
        if let Ok(data) = &verdict {
            stats.status.account = data
                .peek("/viewer/login")
                .map(intake::name)
                .or(stats.status.account.take());
            stats.pause.note_answer(now);
        }
        drop(stats);
        verdict.map_err(|refusal| self.fault(refusal, &headers, token))
    }

    /// Says what can be done about a refusal, and begins any pause that it calls for.
    fn fault(&self, refusal: Refusal, headers: &RateHeaders, token: &Token) -> Fault {
        match refusal {
            Refusal::RateLimited => {
                let now = self.now();
                let asked = headers.wait(now.wall.checked_add(self.skew()).unwrap_or(now.wall));
                Fault::Halt(ReadError::RateLimited {
                    until: self.stats().pause.begin(asked, now),
                })
            }
            Refusal::BadToken => unauthenticated(&format!(
                "GitHub refused the token from {}; {}",
                token.source,
                self.advice()
            )),
            Refusal::Scopes(cause) => {
                // So that a token with more scopes is found, once there is one.
                if let Ok(mut held) = self.token.try_lock() {
                    held.take();
                }
                let (source, host) = (&token.source, &self.options.host);
                Fault::Halt(ReadError::Unauthenticated(format!(
                    "the token from {source} lacks a scope; give it `repo`, or run `gh auth login --hostname {host}`. {cause}"
                )))
            }
            Refusal::Outage(cause) => Fault::Halt(ReadError::Outage(cause)),
            Refusal::Unsupported(cause) => Fault::Unsupported(cause),
            Refusal::Failed(cause) => Fault::Failed(cause),
        }
    }
}
