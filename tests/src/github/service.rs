//! The [`Service`] is all that stands between a request and its query: credentials, limits, faults and headers.

use std::time::Duration;

use bytes::Bytes;
use http::{
    HeaderMap, HeaderValue, Method, StatusCode,
    header::{AUTHORIZATION, DATE, USER_AGENT},
};
use jiff::{Timestamp, fmt::rfc2822::DateTimePrinter};
use serde_json::json;

use super::{
    SimGitHub, TOKEN,
    app::{APP_OPERATION, App},
    fault::{Fault, Faults, JSON, Outcome, QUERY_TIME_LIMIT, response},
    graph::{Query, Request},
    logs::{Download, LINK_OPERATION, LogPath},
    request_log::{Logged, Quota, RequestLog},
    rest::{self, BranchPath},
    world::World,
};

/// That of github.com, and that of an Enterprise server.
const GRAPHQL_PATHS: [&str; 2] = ["/graphql", "/api/graphql"];

pub(super) struct Service {
    token: String,
    delay: Duration,
    charges_time: bool,
    max_ids: usize,
    missing_fields: Vec<String>,
    pub(super) app: App,
    pub(super) faults: Faults,
    pub(super) request_log: RequestLog,
    pub(super) downloads: Vec<Download>,
}

impl Default for Service {
    fn default() -> Self {
        Self {
            token: TOKEN.into(),
            delay: Duration::ZERO,
            charges_time: false,
            max_ids: usize::MAX,
            missing_fields: Vec::new(),
            app: App::default(),
            faults: Faults::default(),
            request_log: RequestLog::default(),
            downloads: Vec::new(),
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

    /// Makes each query that runs take time by the targets that it names: 6 s for 25 if it asks for their merge
    /// state, else 1 s for 25, and in proportion for fewer or more.
    pub fn charge_time(&self, charges: bool) {
        self.state().service.charges_time = charges;
    }

    /// Makes a request that names more node ids than this time out with a 502.
    pub fn set_max_ids(&self, ids: usize) {
        self.state().service.max_ids = ids;
    }

    /// Plays an older server, which rejects any document that selects a field with one of these names.
    pub fn set_missing_fields(&self, names: &[&str]) {
        self.state().service.missing_fields = names.iter().map(ToString::to_string).collect();
    }

    pub(crate) fn receive(&self, request: &http::Request<Bytes>) -> Exchange {
        self.atomically(|| {
            let state = &mut *self.state();
            state.service.handle(&state.world, request, state.exact_time)
        })
    }
}

/// A request that has been handled, and whose outcome is on its way.
pub(crate) struct Exchange {
    pub(crate) logged: Logged,
    outcome: Outcome,
}

impl Exchange {
    pub(super) async fn outcome(self) -> Outcome {
        if !self.logged.took.is_zero() {
            tokio::time::sleep(self.logged.took).await;
        }
        self.outcome
    }
}

impl Service {
    fn handle(&mut self, world: &World, request: &http::Request<Bytes>, began: Timestamp) -> Exchange {
        let mut entry = Logged {
            at: world.now,
            began,
            took: Duration::ZERO,
            operation: String::new(),
            cost: 0,
            ids: 0,
            fault: None,
            refusals: 0,
        };
        if let Some(download) = Download::parse(request) {
            let (outcome, took) = download.serve(world, request.uri().query());
            self.downloads.push(download);
            entry.operation = "GET log".into();
            entry.took = took;
            entry.fault = matches!(outcome, Outcome::Hang).then_some(Fault::Hang);
            return Exchange { logged: entry, outcome };
        }
        let path = request.uri().path();
        let outcome = match (request.method(), BranchPath::parse(path), LogPath::parse(path)) {
            (&Method::POST, ..) if GRAPHQL_PATHS.contains(&path) => {
                let outcome = self.graphql(world, request, &mut entry);
                stamp(outcome, &entry, "graphql", *self.request_log.quota(world.now))
            }
            (_, None, None) if App::has_route(path) => {
                entry.operation = APP_OPERATION.into();
                let failure = self.faults.rest_status.map(Outcome::status);
                let outcome = failure.unwrap_or_else(|| self.app.answer(world, request));
                stamp(outcome, &entry, "core", Quota::fresh(world.now))
            }
            (&Method::GET, Some(branch), _) => {
                entry.operation = rest::OPERATION.into();
                let outcome = self.rest(request.headers(), branch.poison(world), &mut entry, |fault| {
                    Ok(success(branch.read(world)?.to_string().into(), fault))
                });
                stamp(outcome, &entry, "core", Quota::fresh(world.now))
            }
            (&Method::GET, _, Some(log)) => {
                entry.operation = LINK_OPERATION.into();
                let outcome = self.rest(request.headers(), None, &mut entry, |_| log.redirect(world, request));
                stamp(outcome, &entry, "core", Quota::fresh(world.now))
            }
            _ => Outcome::status(StatusCode::NOT_FOUND),
        };
        let work = if entry.fault == Some(Fault::SlowTimeout) {
            QUERY_TIME_LIMIT
        } else {
            entry.took
        };
        entry.took = work + self.delay;
        self.request_log.record(entry.clone());
        Exchange { logged: entry, outcome }
    }

    fn graphql(&mut self, world: &World, http: &http::Request<Bytes>, entry: &mut Logged) -> Outcome {
        let request = serde_json::from_slice::<Request>(http.body()).ok();
        let query = request
            .as_ref()
            .map(|request| Query::prepare(request, &self.missing_fields));
        entry.operation = request.and_then(|request| request.operation_name).unwrap_or_default();
        if let Some(Ok(query)) = &query {
            entry.operation = query.name().into();
            entry.ids = query.price.ids;
        }
        entry.fault = self.faults.next();
        entry.fault = entry.fault.or_else(|| self.bad_credentials(http.headers(), entry.at));
        entry.fault = entry.fault.or_else(|| self.spent_quota(world.now));
        entry.fault = entry.fault.or_else(|| self.timeout(entry));

        if let (Some(Fault::UndefinedField(field)), Some(Ok(query))) = (entry.fault, &query) {
            let errors = query.errors_without(field);
            if !errors.is_empty() {
                return Outcome::errors(&errors);
            }
        }
        turned_away(entry.fault, http.headers()).unwrap_or_else(|| match query {
            None => Outcome::json(StatusCode::BAD_REQUEST, &json!({ "message": "Problems parsing JSON" })),
            Some(Err(errors)) => Outcome::errors(&errors),
            Some(Ok(query)) => self.run(world, &query, entry),
        })
    }

    fn rest(
        &mut self,
        headers: &HeaderMap,
        poison: Option<Fault>,
        entry: &mut Logged,
        route: impl FnOnce(Option<Fault>) -> Result<Outcome, StatusCode>,
    ) -> Outcome {
        entry.fault = self.faults.next_for_rest();
        entry.fault = entry.fault.or_else(|| self.bad_credentials(headers, entry.at));
        entry.fault = entry.fault.or_else(|| self.timeout(entry));
        entry.fault = entry.fault.or(poison);

        let read = match (entry.fault, self.faults.rest_status) {
            (Some(Fault::Saml), _) => Err(StatusCode::FORBIDDEN),
            (_, Some(status)) => Err(status),
            _ => route(entry.fault),
        };
        turned_away(entry.fault, headers).unwrap_or_else(|| read.unwrap_or_else(Outcome::status))
    }

    fn bad_credentials(&mut self, headers: &HeaderMap, now: Timestamp) -> Option<Fault> {
        let credentials = headers
            .get(AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let is_known = |scheme: &str| {
            ["bearer", "token"]
                .iter()
                .any(|known| known.eq_ignore_ascii_case(scheme))
        };
        let is_good = credentials
            .is_some_and(|(scheme, token)| is_known(scheme) && (token == self.token || self.app.use_token(token, now)));
        (!is_good).then_some(Fault::BadCredentials)
    }

    fn spent_quota(&mut self, now: Timestamp) -> Option<Fault> {
        let quota = self.request_log.quota(now);
        let resets_in = quota.reset.duration_since(now).unsigned_abs();
        (quota.remaining() == 0).then_some(Fault::RateLimit { resets_in })
    }

    fn timeout(&self, entry: &Logged) -> Option<Fault> {
        let is_slow = self.faults.slow_operation.as_ref() == Some(&entry.operation);
        (is_slow || entry.ids > self.max_ids).then_some(Fault::Timeout)
    }

    fn run(&mut self, world: &World, query: &Query, entry: &mut Logged) -> Outcome {
        entry.cost = query.price.points();
        let quota = self.request_log.quota(world.now);
        quota.used += entry.cost;
        let executed = query.execute(world, *quota, entry.fault.and_then(Fault::refusal));
        if self.charges_time {
            entry.took = query.price.time();
        }
        entry.refusals = executed.refusals;
        entry.fault = executed.poison.or(entry.fault);
        executed
            .poison
            .and_then(Fault::instead)
            .unwrap_or_else(|| success(executed.body, entry.fault))
    }
}

/// What a request meets in place of an answer, whichever API it is for.
fn turned_away(fault: Option<Fault>, headers: &HeaderMap) -> Option<Outcome> {
    let is_anonymous = headers.get(USER_AGENT).is_none_or(HeaderValue::is_empty);
    let refusal = || {
        Outcome::Answer(response(
            StatusCode::FORBIDDEN,
            "text/plain",
            "A User-Agent header is required.",
        ))
    };
    fault.and_then(Fault::instead).or_else(|| is_anonymous.then(refusal))
}

fn success(mut body: Vec<u8>, fault: Option<Fault>) -> Outcome {
    if let Some(fault) = fault {
        fault.damage(&mut body);
    }
    Outcome::Answer(response(StatusCode::OK, JSON, body))
}

/// Adds the date, and the quota of the resource that was asked.
fn stamp(mut outcome: Outcome, entry: &Logged, resource: &'static str, mut quota: Quota) -> Outcome {
    let Outcome::Answer(response) = &mut outcome else {
        return outcome;
    };
    let headers = response.headers_mut();
    let date = DateTimePrinter::new()
        .timestamp_to_rfc9110_string(&entry.at)
        .expect("the year has four digits");
    headers.insert(DATE, date.try_into().expect("a date is ASCII"));
    match entry.fault {
        Some(fault) if fault.hides_quota() => return outcome,
        Some(Fault::BadCredentialsWithZeroQuota) => {
            quota = Quota {
                limit: 0,
                ..Quota::fresh(entry.at)
            }
        }
        Some(Fault::RateLimit { resets_in }) => {
            quota = Quota {
                used: quota.limit,
                reset: entry.at + resets_in,
                ..quota
            }
        }
        Some(Fault::Saml) => _ = headers.insert("x-github-sso", HeaderValue::from_static("required")),
        _ => {}
    }
    headers.insert("x-ratelimit-limit", quota.limit.into());
    headers.insert("x-ratelimit-used", quota.used.into());
    headers.insert("x-ratelimit-remaining", quota.remaining().into());
    headers.insert("x-ratelimit-reset", quota.reset.as_second().into());
    headers.insert("x-ratelimit-resource", HeaderValue::from_static(resource));
    outcome
}
