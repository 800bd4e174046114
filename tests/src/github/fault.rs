//! A [`Fault`] is one way for a request to go wrong, and an [`Outcome`] is what the client then meets.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Response, StatusCode};
use serde_json::{Value, json};

use super::SimGitHub;

/// One mebibyte more than a client should accept.
const OVERSIZED_BYTES: usize = 9 << 20;

/// A way for a request to go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// A 502 with a proxy's HTML.
    BadGateway,
    /// A 502 with JSON whose `data` is a string, as when a query runs out of time.
    Timeout,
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
}

pub(super) const JSON: &str = "application/json; charset=utf-8";

pub(super) fn response(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

impl Fault {
    /// What happens instead of the query, or `None` if the query runs.
    pub(super) fn instead(self) -> Option<Outcome> {
        let error = |error| Outcome::json(StatusCode::OK, &json!({ "errors": [error] }));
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
                response.headers_mut().extend(retry_after.map(|wait| (RETRY_AFTER, wait.as_secs().into())));
                Outcome::Answer(response)
            }
            Self::BadCredentials => Outcome::json(StatusCode::UNAUTHORIZED, &json!({ "message": "Bad credentials" })),
            Self::BadGateway => {
                Outcome::Answer(response(StatusCode::BAD_GATEWAY, "text/html", "<html><h1>502 Bad Gateway</h1></html>"))
            }
            Self::Timeout => {
                let error = json!({ "message": "Something went wrong while executing your query." });
                Outcome::json(StatusCode::BAD_GATEWAY, &json!({ "data": "null", "errors": [error] }))
            }
            Self::Garbage => Outcome::Answer(response(StatusCode::OK, JSON, &b"\x00\xff\xfe}{"[..])),
            Self::Dropped => Outcome::Dropped,
            Self::Offline => Outcome::Offline,
            Self::Hang => Outcome::Hang,
            Self::Saml | Self::ResourceLimits | Self::CutOff | Self::Oversized => return None,
        })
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

/// The faults that are due: counted ones in order, then the lasting one.
#[derive(Default)]
pub(super) struct Faults {
    counted: VecDeque<(Fault, usize)>,
    lasting: Option<Fault>,
}

impl Faults {
    pub(super) fn next(&mut self) -> Option<Fault> {
        while self.counted.pop_front_if(|(_, left)| *left == 0).is_some() {}
        let Some((fault, left)) = self.counted.front_mut() else { return self.lasting };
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

    /// Ends every injected fault.
    pub fn heal(&self) {
        self.state().service.faults = Faults::default();
    }
}
