//! The REST routes that take an App's JWT.

use std::sync::Arc;

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, header};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, de::DeserializeOwned};
use tokio::time::{Instant, timeout};
use url::Url;
use wakeful_forge::ReadError;
use wakeful_protocol::Repository;

use crate::{
    App, ClientOptions, GitHubAccess, Token, Transport, answer,
    answer::Refusal,
    bearer,
    fault::Fault,
    intake,
    pause::{ClockReading, Pause, RateHeaders},
    question::Question,
    transport::{REQUEST_TIMEOUT, USER_AGENT},
};

/// A JWT that is refused while the clocks differ by more than this is signed again, by GitHub's clock.
const TOLERATED_DRIFT: SignedDuration = SignedDuration::from_secs(30);

pub(super) struct AppApi {
    app: App,
    host: String,
    access: Arc<dyn GitHubAccess>,
    transport: Arc<dyn Transport>,
    now: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    /// How far GitHub's clock is ahead.
    skew: SignedDuration,
    /// These routes have a quota of their own.
    pause: Pause,
}

#[derive(Deserialize)]
pub(super) struct Installed {
    pub(super) id: u64,
    pub(super) account: Option<Account>,
    suspended_at: Option<String>,
    /// Whether the repository was asked for by a former name.
    #[serde(skip)]
    pub(super) has_moved: bool,
}

#[derive(Deserialize)]
pub(super) struct Account {
    pub(super) login: Option<String>,
}

#[derive(Deserialize)]
struct Issued {
    token: String,
    expires_at: Timestamp,
}

#[derive(Default, Deserialize)]
struct Complaint {
    message: String,
}

impl AppApi {
    pub(super) fn new(app: App, options: &ClientOptions) -> Self {
        Self {
            app,
            host: options.host.clone(),
            access: options.access.clone(),
            transport: options.transport.clone(),
            now: options.now.clone(),
            skew: SignedDuration::ZERO,
            pause: Pause::new(options.rate_limit_pause, options.max_backoff),
        }
    }

    pub(super) fn app(&self) -> &App {
        &self.app
    }

    pub(super) fn now(&self) -> ClockReading {
        ClockReading {
            wall: (self.now)(),
            steady: Instant::now(),
        }
    }

    pub(super) async fn installation_on(&mut self, repository: &Repository) -> Result<Option<Installed>, Fault> {
        let url = self.url(&["repos", repository.owner(), repository.name(), "installation"])?;
        let mut response = self.send(Method::GET, &url).await?;
        let moved = redirect(&response, &url);
        if let Some(moved) = &moved {
            response = self.send(Method::GET, moved).await?;
        }
        let installed = self.decode::<Installed>(&response)?;
        Ok(installed.map(|installed| Installed {
            has_moved: moved.is_some(),
            ..installed
        }))
    }

    pub(super) async fn any_installation(&mut self) -> Result<Option<Installed>, Fault> {
        let response = self.send(Method::GET, &self.url(&["app", "installations"])?).await?;
        let listed = self.decode::<Vec<Installed>>(&response)?.unwrap_or_default();
        Ok(listed.into_iter().min_by_key(|it| it.suspended_at.is_some()))
    }

    /// A new token and how long it lives, or `None` if the installation is gone.
    pub(super) async fn issue(&mut self, installation: u64) -> Result<Option<(Token, SignedDuration)>, Fault> {
        let url = self.url(&["app", "installations", &installation.to_string(), "access_tokens"])?;
        let response = self.send(Method::POST, &url).await?;
        let Some(issued) = self.decode::<Issued>(&response)? else {
            return Ok(None);
        };
        let token = Token::new(issued.token, self.app.to_string());
        self.access.note_issued(&token);
        Ok(Some((token, issued.expires_at.duration_since(self.server_now()))))
    }

    fn server_now(&self) -> Timestamp {
        let now = (self.now)();
        now.checked_add(self.skew).unwrap_or(now)
    }

    fn url(&self, path: &[&str]) -> Result<Url, Fault> {
        let root = self.access.api_url(&self.host).ok();
        root.and_then(|root| Question::Rest(path).url(&root))
            .ok_or_else(|| outage(format!("the API URL of {} cannot be used", self.host)))
    }

    async fn send(&mut self, method: Method, url: &Url) -> Result<Response<Bytes>, Fault> {
        let now = self.now();
        if let Some(until) = self.pause.until(now) {
            return Err(Fault::Halt(ReadError::RateLimited { until }));
        }
        let assumed = self.skew;
        let response = self.send_once(method.clone(), url).await?;
        if response.status() == StatusCode::UNAUTHORIZED && (self.skew - assumed).abs() > TOLERATED_DRIFT {
            return self.send_once(method, url).await;
        }
        Ok(response)
    }

    async fn send_once(&mut self, method: Method, url: &Url) -> Result<Response<Bytes>, Fault> {
        let unsigned = || outage(format!("a request of {} could not be signed", self.app));
        let jwt = self.app.jwt(self.server_now()).ok_or_else(unsigned)?;
        let request = Request::builder()
            .method(method)
            .uri(url.as_str())
            .header(header::AUTHORIZATION, bearer(&jwt).ok_or_else(unsigned)?)
            .header(header::USER_AGENT, USER_AGENT)
            .header(header::ACCEPT, "application/vnd.github+json")
            .header(header::CONTENT_LENGTH, 0)
            .body(Bytes::new())
            .map_err(|_| unsigned())?;
        let late = |_| outage(format!("GitHub gave no answer to the login of {}", self.app));
        let sent = timeout(REQUEST_TIMEOUT, self.transport.send(request)).await;
        // No target is to blame for a login that fails.
        let response = sent.map_err(late)?.map_err(|error| match Fault::from(error) {
            Fault::Failed(cause) => outage(cause),
            fault => fault,
        })?;
        if let Some(date) = RateHeaders::read(response.headers()).date {
            self.skew = date.duration_since((self.now)());
        }
        Ok(response)
    }

    /// `None` is a 404.
    fn decode<T: DeserializeOwned>(&mut self, response: &Response<Bytes>) -> Result<Option<T>, Fault> {
        let (status, now) = (response.status(), self.now());
        if status.is_success() {
            self.pause.note_answer(now);
            // The parser's error may quote a token.
            let garbled = |_| outage(format!("GitHub's answer to the login of {} is garbled", self.app));
            return serde_json::from_slice(response.body()).map(Some).map_err(garbled);
        }
        if let Err(Refusal::RateLimited) = answer::classify_rest::<()>(response) {
            let asked = RateHeaders::read(response.headers()).wait(self.server_now());
            let until = self.pause.begin(asked, now);
            return Err(Fault::Halt(ReadError::RateLimited { until }));
        }
        let advice = match status {
            StatusCode::NOT_FOUND => return Ok(None),
            StatusCode::UNAUTHORIZED => "check that its id and its key belong together, and that the key still exists",
            StatusCode::FORBIDDEN => "check that its installation is not suspended",
            _ => return Err(outage(format!("GitHub answered {status} to the login of {}", self.app))),
        };
        let complaint: Complaint = serde_json::from_slice(response.body()).unwrap_or_default();
        Err(Fault::Halt(ReadError::Unauthenticated(format!(
            "GitHub refused {}; {advice}. {}",
            self.app,
            intake::message(&complaint.message)
        ))))
    }
}

/// Where a renamed repository is now. The JWT follows only within the API's own origin.
fn redirect(response: &Response<Bytes>, from: &Url) -> Option<Url> {
    let location = response.headers().get(header::LOCATION)?.to_str().ok()?;
    let to = from.join(location).ok()?;
    (response.status().is_redirection() && to.origin() == from.origin()).then_some(to)
}

fn outage(cause: String) -> Fault {
    Fault::Halt(ReadError::Outage(cause))
}
