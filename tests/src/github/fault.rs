//! A [`Fault`] is one way for a request to go wrong, and an [`Outcome`] is what the client then meets.

use std::{collections::VecDeque, time::Duration};

use bytes::Bytes;
use http::{
    HeaderValue, Response, StatusCode,
    header::{CONTENT_TYPE, RETRY_AFTER},
};
use serde_json::{Value, json};

use super::{
    SimGitHub,
    graph::{Refusal, undefined_field},
};

/// One mebibyte more than a client should accept.
const OVERSIZED_BYTES: usize = 9 << 20;

/// As many as fit in just under 8 MB, which a client has to accept.
const TINY_OBJECTS: usize = 999_000;

/// How long GitHub works on a query before it gives up.
pub(super) const QUERY_TIME_LIMIT: Duration = Duration::from_secs(10);

const LACKS_SCOPE: &str = "Your token has not been granted the required scopes to execute this query. The 'id' field \
    requires one of the following scopes: ['repo'], but your token has only been granted the: ['gist'] scopes.";

/// A way for a request to go wrong. REST has a quota of its own, and meets no fault that is an error of GraphQL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Fault {
    /// The primary limit: a 200 with a `RATE_LIMIT` error and no points remaining.
    RateLimit {
        /// What the headers give as the time left until the quota resets.
        resets_in: Duration,
    },
    /// The primary limit as it used to be spelled, `RATE_LIMITED`, under headers that still show points remaining.
    RateLimited,
    /// The secondary limit: a 403.
    SecondaryLimit {
        /// The `retry-after` header, which GitHub does not always send.
        retry_after: Option<Duration>,
    },
    /// A 401.
    BadCredentials,
    /// A 401 whose headers give a limit of 0, with nothing remaining for an hour.
    BadCredentialsWithZeroQuota,
    /// A 200 with no data and an `INSUFFICIENT_SCOPES` error that names the `repo` scope.
    InsufficientScopes,
    /// A 200 with no data and an `undefinedField` error that names this field, even if the query does not select it.
    UndefinedField(&'static str),
    /// A 503.
    Unavailable {
        /// The `retry-after` header.
        retry_after: Duration,
    },
    /// A 403 with a proxy's HTML.
    ProxyPage,
    /// A plain 500.
    ServerError,
    /// A 502 with a proxy's HTML.
    BadGateway,
    /// A 502 with JSON whose `data` is a string, as when a query runs out of time.
    Timeout,
    /// The same 502, after 10 s.
    SlowTimeout,
    /// Every target is null, with a `FORBIDDEN` error about SAML.
    Saml,
    /// Every target is null, with a `RESOURCE_LIMITS_EXCEEDED` error.
    ResourceLimits,
    /// A 200 whose body is not even text.
    Garbage,
    /// A 200 with the first half of the right body.
    CutOff,
    /// A 200 with the right body, padded to more than 8 MiB.
    Oversized,
    /// A 200 of just under 8 MB, with a list of tiny objects under `data.nodes`.
    TinyObjects,
    /// The connection closes before the answer is whole.
    Dropped,
    /// No connection can be made. Over HTTP one has been made already, so it is dropped.
    Offline,
    /// No answer ever comes, even after healing.
    Hang,
}

pub(super) enum Outcome {
    Answer(Response<Bytes>),
    Dropped,
    Offline,
    Hang,
}

impl Outcome {
    pub(super) fn json(status: StatusCode, body: &Value) -> Self {
        Self::Answer(response(status, JSON, body.to_string()))
    }

    /// An answer that says no more than its status does.
    pub(super) fn status(status: StatusCode) -> Self {
        Self::json(status, &json!({ "message": status.canonical_reason() }))
    }

    /// The answer to a query that was not started.
    pub(super) fn errors(errors: &[Value]) -> Self {
        Self::json(StatusCode::OK, &json!({ "errors": errors }))
    }
}

pub(super) const JSON: &str = "application/json; charset=utf-8";

pub(super) fn response(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

impl Fault {
    /// What happens instead of the query, or `None` if the query runs.
    pub(super) fn instead(self) -> Option<Outcome> {
        let error = |error| Outcome::errors(&[error]);
        Some(match self {
            Self::RateLimit { .. } => error(json!({
                "type": "RATE_LIMIT",
                "code": "graphql_rate_limit",
                "message": "API rate limit already exceeded for user ID 7.",
            })),
            Self::RateLimited => error(json!({ "type": "RATE_LIMITED", "message": "API rate limit exceeded" })),
            Self::SecondaryLimit { retry_after } => {
                let body = json!({ "message": "You have exceeded a secondary rate limit." });
                let mut response = response(StatusCode::FORBIDDEN, JSON, body.to_string());
                response
                    .headers_mut()
                    .extend(retry_after.map(|wait| (RETRY_AFTER, wait.as_secs().into())));
                Outcome::Answer(response)
            }
            Self::BadCredentials | Self::BadCredentialsWithZeroQuota => {
                Outcome::json(StatusCode::UNAUTHORIZED, &json!({ "message": "Bad credentials" }))
            }
            Self::InsufficientScopes => error(json!({ "type": "INSUFFICIENT_SCOPES", "message": LACKS_SCOPE })),
            Self::UndefinedField(field) => {
                error(undefined_field(field, "PullRequest", &["query".into(), field.into()]))
            }
            Self::Unavailable { retry_after } => {
                let body = json!({ "message": "Service Unavailable" });
                let mut response = response(StatusCode::SERVICE_UNAVAILABLE, JSON, body.to_string());
                response.headers_mut().insert(RETRY_AFTER, retry_after.as_secs().into());
                Outcome::Answer(response)
            }
            Self::ProxyPage => Outcome::Answer(response(
                StatusCode::FORBIDDEN,
                "text/html",
                "<html><h1>Access denied</h1></html>",
            )),
            Self::ServerError => Outcome::status(StatusCode::INTERNAL_SERVER_ERROR),
            Self::BadGateway => Outcome::Answer(response(
                StatusCode::BAD_GATEWAY,
                "text/html",
                "<html><h1>502 Bad Gateway</h1></html>",
            )),
            Self::Timeout | Self::SlowTimeout => {
                let error = json!({ "message": "Something went wrong while executing your query." });
                Outcome::json(StatusCode::BAD_GATEWAY, &json!({ "data": "null", "errors": [error] }))
            }
            Self::Garbage => Outcome::Answer(response(StatusCode::OK, JSON, &b"\x00\xff\xfe}{"[..])),
            Self::TinyObjects => {
                let objects = r#"{"a":0},"#.repeat(TINY_OBJECTS);
                let body = [r#"{"data":{"nodes":["#, objects.trim_end_matches(','), "]}}"].concat();
                Outcome::Answer(response(StatusCode::OK, JSON, body))
            }
            Self::Dropped => Outcome::Dropped,
            Self::Offline => Outcome::Offline,
            Self::Hang => Outcome::Hang,
            Self::Saml | Self::ResourceLimits | Self::CutOff | Self::Oversized => return None,
        })
    }

    /// What a query that runs gives in place of a target.
    pub(super) fn refusal(self) -> Option<Refusal> {
        match self {
            Self::Saml => Some(Refusal::Saml),
            Self::ResourceLimits => Some(Refusal::ResourceLimits),
            _ => None,
        }
    }

    /// Whether its answer comes from in front of the rate limiter, and so says nothing of the quota.
    pub(super) fn hides_quota(self) -> bool {
        matches!(
            self,
            Self::BadCredentials
                | Self::Unavailable { .. }
                | Self::ProxyPage
                | Self::ServerError
                | Self::BadGateway
                | Self::Timeout
                | Self::SlowTimeout
        )
    }

    fn applies_to_rest(self) -> bool {
        !matches!(
            self,
            Self::RateLimit { .. }
                | Self::RateLimited
                | Self::InsufficientScopes
                | Self::UndefinedField(_)
                | Self::ResourceLimits
        )
    }

    /// What becomes of the body of a query that ran.
    pub(super) fn damage(self, body: &mut Vec<u8>) {
        match self {
            Self::CutOff => body.truncate(body.len() / 2),
            Self::Oversized => body.resize(body.len() + OVERSIZED_BYTES, b' '),
            _ => {}
        }
    }
}

/// The faults that are due: counted ones in order, then the lasting one, then the recurring one.
#[derive(Default)]
pub(super) struct Faults {
    counted: VecDeque<(Fault, usize)>,
    lasting: Option<Fault>,
    recurring: Option<Recurring>,
    pub(super) slow_operation: Option<String>,
    pub(super) rest_status: Option<StatusCode>,
}

/// A fault that one request in every `period` meets.
struct Recurring {
    fault: Fault,
    period: usize,
    requests: usize,
}

impl Recurring {
    fn next(&mut self) -> Option<Fault> {
        self.requests += 1;
        self.requests.is_multiple_of(self.period).then_some(self.fault)
    }
}

impl Faults {
    pub(super) fn next(&mut self) -> Option<Fault> {
        self.next_if(|_| true)
    }

    /// A fault that only GraphQL can meet is kept for the next query.
    pub(super) fn next_for_rest(&mut self) -> Option<Fault> {
        self.next_if(Fault::applies_to_rest)
    }

    fn next_if(&mut self, applies: impl Fn(Fault) -> bool) -> Option<Fault> {
        while self.counted.pop_front_if(|(_, left)| *left == 0).is_some() {}
        let Some((fault, left)) = self.counted.front_mut().filter(|(fault, _)| applies(*fault)) else {
            let recurring = self.recurring.as_mut().filter(|recurring| applies(recurring.fault));
            return self
                .lasting
                .filter(|&fault| applies(fault))
                .or_else(|| recurring?.next());
        };
        *left -= 1;
        Some(*fault)
    }
}

impl SimGitHub {
    /// Makes this many requests meet a fault, after those that earlier calls named.
    pub fn fail_next(&self, requests: usize, fault: Fault) {
        self.state().service.faults.counted.push_back((fault, requests));
    }

    /// Makes every request meet a fault, until [`heal`](Self::heal).
    pub fn fail(&self, fault: Fault) {
        self.state().service.faults.lasting = Some(fault);
    }

    /// Makes every `n`th request from now on meet a fault, until [`heal`](Self::heal).
    pub fn fail_one_in(&self, n: usize, fault: Fault) {
        self.state().service.faults.recurring = Some(Recurring {
            fault,
            period: n,
            requests: 0,
        });
    }

    /// Makes every request of this operation time out with a 502.
    pub fn time_out_operation(&self, operation: Option<&str>) {
        self.state().service.faults.slow_operation = operation.map(Into::into);
    }

    /// Makes REST answer with this status, while GraphQL goes on.
    pub fn fail_rest(&self, status: Option<u16>) {
        let status = status.map(|code| StatusCode::from_u16(code).expect("the status has three digits"));
        self.state().service.faults.rest_status = status;
    }

    /// Ends every injected fault.
    pub fn heal(&self) {
        self.state().service.faults = Faults::default();
    }
}
