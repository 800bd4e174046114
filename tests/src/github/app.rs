//! One GitHub App: its installations, the routes that take its JWT, and the tokens that they issue.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use bytes::Bytes;
use http::{Method, Request, StatusCode, header};
use jiff::{SignedDuration, Timestamp};
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, RsaKeyPair, UnparsedPublicKey};
use serde_json::{Value, json};

use super::{SimGitHub, fault::Outcome, world::World};

/// The App's id.
pub const APP_ID: &str = "12345";
/// Its private key, as PKCS#1.
pub const APP_KEY: &str = include_str!("test-only-app-key.pem");
/// The same key, as PKCS#8.
pub const APP_KEY_PKCS8: &str = include_str!("test-only-app-key.pkcs8.pem");
/// The operation under which the App's own requests are logged.
pub const APP_OPERATION: &str = "as the app";

const TOKEN_LIFE: SignedDuration = SignedDuration::from_hours(1);
const MAX_JWT_SECONDS: i64 = 600;

#[derive(Default)]
pub(super) struct App {
    /// By owner.
    installations: BTreeMap<String, u64>,
    last_id: u64,
    tokens: Vec<IssuedToken>,
    token_lag: Duration,
}

/// A token that an installation was given.
#[derive(Clone, Debug)]
pub struct IssuedToken {
    /// The token.
    pub secret: String,
    /// Whose installation it is for.
    pub owner: String,
    /// The requests that it was accepted for.
    pub uses: usize,
    good: std::ops::Range<Timestamp>,
}

impl SimGitHub {
    /// Installs the App on all of an owner's repositories, under a new id.
    pub fn install_app(&self, owner: &str) {
        let app = &mut self.state().service.app;
        app.last_id += 1;
        app.installations.insert(owner.into(), app.last_id);
    }

    /// Removes an installation, and ends its tokens.
    pub fn uninstall_app(&self, owner: &str) {
        self.state().service.app.installations.remove(owner);
        self.revoke_app_tokens(owner);
    }

    /// Ends an installation's tokens before their time.
    pub fn revoke_app_tokens(&self, owner: &str) {
        let tokens = &mut self.state().service.app.tokens;
        for token in tokens.iter_mut().filter(|token| token.owner == owner) {
            token.good.end = token.good.start;
        }
    }

    /// Refuses each new token for this long.
    pub fn lag_app_tokens(&self, lag: Duration) {
        self.state().service.app.token_lag = lag;
    }

    /// Every token so far, oldest first.
    pub fn app_tokens(&self) -> Vec<IssuedToken> {
        self.state().service.app.tokens.clone()
    }
}

impl App {
    pub(super) fn has_route(path: &str) -> bool {
        path.starts_with("/app/") || path.ends_with("/installation")
    }

    /// Counts a use of a token, and gives whether it is good.
    pub(super) fn use_token(&mut self, secret: &str, now: Timestamp) -> bool {
        let is_it = |token: &&mut IssuedToken| token.secret == secret && token.good.contains(&now);
        let Some(token) = self.tokens.iter_mut().find(is_it) else {
            return false;
        };
        token.uses += 1;
        true
    }

    pub(super) fn answer(&mut self, world: &World, request: &Request<Bytes>) -> Outcome {
        if verified_claims(request).is_none_or(|claims| !are_good(&claims, world.now)) {
            return Outcome::json(StatusCode::UNAUTHORIZED, &json!({"message": "The JWT is refused"}));
        }
        let path = Vec::from_iter(request.uri().path().split('/').skip(1));
        let found = match (request.method(), &path[..]) {
            (&Method::GET, ["app", "installations"]) => {
                let all = self.installations.keys().filter_map(|owner| self.installation(owner));
                Some(Outcome::json(StatusCode::OK, &all.collect()))
            }
            (&Method::GET, ["repos", owner, name, "installation"]) => self.on(world, &format!("{owner}/{name}")),
            (&Method::POST, ["app", "installations", id, "access_tokens"]) => self.issue(id, world.now),
            _ => None,
        };
        found.unwrap_or_else(|| Outcome::status(StatusCode::NOT_FOUND))
    }

    fn installation(&self, owner: &str) -> Option<Value> {
        Some(json!({"id": self.installations.get(owner)?, "account": {"login": owner}, "suspended_at": null}))
    }

    fn on(&self, world: &World, asked: &str) -> Option<Outcome> {
        let name = &world.repos[*world.repo_names.get(&asked.to_lowercase())?].name;
        if name.eq_ignore_ascii_case(asked) {
            return Some(Outcome::json(
                StatusCode::OK,
                &self.installation(name.split_once('/')?.0)?,
            ));
        }
        let mut moved = Outcome::status(StatusCode::MOVED_PERMANENTLY);
        if let Outcome::Answer(answer) = &mut moved {
            let location = format!("/repos/{name}/installation").try_into().ok()?;
            answer.headers_mut().insert(header::LOCATION, location);
        }
        Some(moved)
    }

    fn issue(&mut self, id: &str, now: Timestamp) -> Option<Outcome> {
        let (owner, _) = self.installations.iter().find(|(_, known)| known.to_string() == id)?;
        let token = IssuedToken {
            secret: format!("issued-to-{owner}-number-{}", self.tokens.len()),
            owner: owner.clone(),
            uses: 0,
            good: now + self.token_lag..now + TOKEN_LIFE,
        };
        let body = json!({"token": token.secret, "expires_at": token.good.end});
        self.tokens.push(token);
        Some(Outcome::json(StatusCode::CREATED, &body))
    }
}

fn verified_claims(request: &Request<Bytes>) -> Option<Value> {
    let authorization = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?;
    let (message, signature) = authorization.strip_prefix("Bearer ")?.rsplit_once('.')?;
    let base64 = APP_KEY.split("-----").nth(2)?.replace(['\r', '\n'], "");
    let key = RsaKeyPair::from_der(&base64::engine::general_purpose::STANDARD.decode(base64).ok()?).ok()?;
    UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key.public())
        .verify(message.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).ok()?)
        .ok()?;
    let decode = |part| serde_json::from_slice::<Value>(&URL_SAFE_NO_PAD.decode(part).ok()?).ok();
    let (head, claims) = message.split_once('.')?;
    decode(head).filter(|head| head["alg"] == "RS256").and(decode(claims))
}

fn are_good(claims: &Value, now: Timestamp) -> bool {
    let from_now = |claim: &str| claims[claim].as_i64().map(|at| at - now.as_second());
    claims["iss"].as_u64() == APP_ID.parse().ok()
        && from_now("iat").is_some_and(|seconds| seconds <= 0)
        && from_now("exp").is_some_and(|seconds| (1..=MAX_JWT_SECONDS).contains(&seconds))
}
