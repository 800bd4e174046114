//! Who may use the dashboard. A link holds a short-lived **code**, which the page trades for a **token**.
//!
//! The token is no cookie, since browsers send a host's cookies to all of its ports.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use ring::rand::{self, SystemRandom};
use serde::Deserialize;
use serde_json::json;
use subtle::ConstantTimeEq;
use wakeful_protocol::Timestamp;

use super::DashboardState;
use crate::node::routes::bearer_token;

const CODE_LASTS: Duration = Duration::from_secs(15 * 60);
const MAX_CODES: usize = 64;

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

#[derive(Default)]
pub(super) struct Credentials {
    codes: Mutex<VecDeque<Code>>,
}

struct Code {
    secret: String,
    single_use: bool,
    expires: Instant,
}

impl Credentials {
    pub(super) fn issue_code(&self, single_use: bool, now: Instant) -> String {
        let mut codes = self.codes.lock();
        let secret = secret();
        codes.truncate(MAX_CODES - 1);
        codes.push_front(Code {
            secret: secret.clone(),
            single_use,
            expires: now + CODE_LASTS,
        });
        secret
    }

    /// Trades a code for a new token.
    fn redeem(&self, given: &str, now: Instant) -> Option<String> {
        let mut codes = self.codes.lock();
        let at = codes
            .iter()
            .position(|code| code.secret.as_bytes().ct_eq(given.as_bytes()).into())?;
        let is_fresh = now < codes[at].expires;
        if codes[at].single_use {
            codes.remove(at);
        }
        is_fresh.then(secret)
    }
}

fn secret() -> String {
    hex::encode(
        rand::generate::<[u8; 16]>(&SystemRandom::new())
            .expect("the system gives random bytes")
            .expose(),
    )
}

/// Refuses what another site could have sent, as through a name that it points at loopback.
pub(super) async fn require_own_origin(
    State(state): State<Arc<DashboardState>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = if is_own(request.headers(), state.port) {
        next.run(request).await
    } else {
        (
            StatusCode::FORBIDDEN,
            "the dashboard answers only to its own address; run `wakeful ui`\n",
        )
            .into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn is_own(headers: &HeaderMap, port: u16) -> bool {
    let is = |value: &HeaderValue, expected: &str| value.as_bytes().eq_ignore_ascii_case(expected.as_bytes());
    ["127.0.0.1", "localhost"].iter().any(|name| {
        headers
            .get(header::HOST)
            .is_some_and(|host| is(host, &format!("{name}:{port}")))
            && headers
                .get_all(header::ORIGIN)
                .iter()
                .all(|origin| is(origin, &format!("http://{name}:{port}")))
    })
}

pub(super) async fn require_token(State(state): State<Arc<DashboardState>>, request: Request, next: Next) -> Response {
    let token = bearer_token(request.headers());
    if token.is_some_and(|token| state.saved.lock().admits(token, Timestamp::now())) {
        next.run(request).await
    } else {
        logged_out()
    }
}

#[derive(Deserialize)]
pub(super) struct Login {
    code: String,
}

pub(super) async fn log_in(State(state): State<Arc<DashboardState>>, Json(Login { code }): Json<Login>) -> Response {
    let Some(token) = state.credentials.redeem(&code, Instant::now()) else {
        return logged_out();
    };
    let mut saved = state.saved.lock();
    saved.add(&token, Timestamp::now());
    saved.store(&state.file);
    Json(json!({ "token": token })).into_response()
}

fn logged_out() -> Response {
    (
        StatusCode::UNAUTHORIZED,
        "run `wakeful ui` for a link that logs you in\n",
    )
        .into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_works_until_it_expires_or_is_used_up() {
        let credentials = Credentials::default();
        let now = Instant::now();
        let once = credentials.issue_code(true, now);
        let often = credentials.issue_code(false, now);
        let works = |code: &str, at| credentials.redeem(code, at).is_some();
        assert_eq!([works(&once, now), works(&once, now)], [true, false]);
        assert_eq!(
            [works(&often, now), works(&often, now), works(&often, now + CODE_LASTS)],
            [true, true, false]
        );
        assert!(!works("", now));
    }
}
