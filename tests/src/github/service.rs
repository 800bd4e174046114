//! The [`Service`] is all that stands between a request and its query: credentials, limits, faults and headers.

use std::time::Duration;

use http::header::{AUTHORIZATION, DATE, USER_AGENT};
use http::{HeaderMap, HeaderValue, StatusCode};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use serde_json::json;

use super::fault::{Fault, Faults, JSON, Outcome, response};
use super::graph::{Query, Refusal, Request};
use super::ledger::{Ledger, Logged, Quota};
use super::world::World;
use super::{SimGitHub, TOKEN};

pub(super) struct Service {
    token: String,
    delay: Duration,
    max_ids: usize,
    missing_fields: Vec<String>,
    pub(super) faults: Faults,
    pub(super) ledger: Ledger,
}

impl Default for Service {
    fn default() -> Self {
        Self {
            token: TOKEN.into(),
            delay: Duration::ZERO,
            max_ids: usize::MAX,
            missing_fields: Vec::new(),
            faults: Faults::default(),
            ledger: Ledger::default(),
        }
    }
}

impl SimGitHub {
    /// Accepts this token from now on, and no other.
    pub fn set_token(&self, token: &str) {
        self.state().service.token = token.into();
    }

    /// Holds each answer back for this long after computing it, so that it is out of date when it arrives.
    pub fn set_delay(&self, delay: Duration) {
        self.state().service.delay = delay;
    }

    /// Makes a request that names more node ids than this time out with a 502.
    pub fn set_max_ids(&self, ids: usize) {
        self.state().service.max_ids = ids;
    }

    /// Plays an older server, which rejects any document that selects a field with one of these names.
    pub fn set_missing_fields(&self, names: &[&str]) {
        self.state().service.missing_fields = names.iter().map(ToString::to_string).collect();
    }

    pub(super) async fn exchange(&self, headers: &HeaderMap, body: &[u8]) -> Outcome {
        let (outcome, delay) = self.atomically(|| {
            let state = &mut *self.state();
            (state.service.handle(&state.world, headers, body), state.service.delay)
        });
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        outcome
    }
}

impl Service {
    fn handle(&mut self, world: &World, headers: &HeaderMap, body: &[u8]) -> Outcome {
        let request = serde_json::from_slice::<Request>(body).ok();
        let query = request.as_ref().map(|request| Query::prepare(request, &self.missing_fields));
        let mut entry = Logged {
            at: world.now,
            operation: request.and_then(|request| request.operation_name).unwrap_or_default(),
            cost: 0,
            ids: 0,
            fault: None,
        };
        if let Some(Ok(query)) = &query {
            entry.operation = query.name().into();
            entry.ids = query.price.ids;
        }
        entry.fault = self.faults.next().or_else(|| self.earned_fault(world.now, headers, entry.ids));

        let mut outcome = entry.fault.and_then(Fault::instead).unwrap_or_else(|| match query {
            _ if headers.get(USER_AGENT).is_none_or(HeaderValue::is_empty) => {
                Outcome::Answer(response(StatusCode::FORBIDDEN, "text/plain", "A User-Agent header is required."))
            }
            None => Outcome::json(StatusCode::BAD_REQUEST, &json!({ "message": "Problems parsing JSON" })),
            Some(Err(errors)) => Outcome::json(StatusCode::OK, &json!({ "errors": errors })),
            Some(Ok(query)) => self.run(world, &query, &mut entry),
        });
        if let Outcome::Answer(response) = &mut outcome {
            stamp(response.headers_mut(), &entry, *self.ledger.quota(world.now));
        }
        self.ledger.record(entry);
        outcome
    }

    /// The fault that a request brings on itself.
    fn earned_fault(&mut self, now: Timestamp, headers: &HeaderMap, ids: usize) -> Option<Fault> {
        let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let quota = self.ledger.quota(now);
        let is_known = |scheme: &str| ["bearer", "token"].iter().any(|known| known.eq_ignore_ascii_case(scheme));
        if !credentials.is_some_and(|(scheme, token)| is_known(scheme) && token == self.token) {
            Some(Fault::BadCredentials)
        } else if quota.remaining() == 0 {
            Some(Fault::RateLimit { resets_in: quota.reset.duration_since(now).unsigned_abs() })
        } else {
            (ids > self.max_ids).then_some(Fault::Timeout)
        }
    }

    fn run(&mut self, world: &World, query: &Query, entry: &mut Logged) -> Outcome {
        entry.cost = query.price.points();
        let quota = self.ledger.quota(world.now);
        quota.used += entry.cost;
        let every_target = match entry.fault {
            Some(Fault::Saml) => Some(Refusal::Saml),
            Some(Fault::ResourceLimits) => Some(Refusal::ResourceLimits),
            _ => None,
        };
        let Some(mut body) = query.execute(world, *quota, every_target) else {
            entry.fault = Some(Fault::Timeout);
            return Fault::Timeout.instead().expect("a timeout replaces the answer");
        };
        if let Some(fault) = entry.fault {
            fault.damage(&mut body);
        }
        Outcome::Answer(response(StatusCode::OK, JSON, body))
    }
}

fn stamp(headers: &mut HeaderMap, entry: &Logged, mut quota: Quota) {
    let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&entry.at).expect("the year has four digits");
    headers.insert(DATE, date.try_into().expect("a date is ASCII"));
    match entry.fault {
        // These answers come from in front of the rate limiter.
        Some(Fault::BadCredentials | Fault::BadGateway | Fault::Timeout) => return,
        Some(Fault::RateLimit { resets_in }) => {
            quota = Quota { used: quota.limit, reset: entry.at + resets_in, ..quota }
        }
        Some(Fault::Saml) => _ = headers.insert("x-github-sso", HeaderValue::from_static("required")),
        _ => {}
    }
    headers.insert("x-ratelimit-limit", quota.limit.into());
    headers.insert("x-ratelimit-used", quota.used.into());
    headers.insert("x-ratelimit-remaining", quota.remaining().into());
    headers.insert("x-ratelimit-reset", quota.reset.as_second().into());
    headers.insert("x-ratelimit-resource", HeaderValue::from_static("graphql"));
}
