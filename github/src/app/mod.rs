//! Reading as a GitHub App. An [`App`] signs JWTs, which buy the short-lived tokens of each installation.

mod key;

use std::{fmt, sync::Arc};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jiff::Timestamp;
use ring::{
    rand::SystemRandom,
    signature::{RSA_PKCS1_SHA256, RsaKeyPair},
};
use serde_json::{Value, json};
use wakeful_protocol::{Error, text};

use crate::Token;

const MAX_ID_BYTES: usize = 64;
/// GitHub refuses a JWT from its future, or one that has over ten minutes to live. These leave room for drift.
const JWT_BACKDATED_SECONDS: i64 = 60;
const JWT_LIFE_SECONDS: i64 = 8 * 60;

/// A GitHub App's id and private key. Internal.
#[derive(Clone)]
pub struct App {
    id: String,
    key: Arc<RsaKeyPair>,
}

impl App {
    /// No refusal quotes the id or the key, since one may have been given for the other.
    pub(crate) fn new(id: &str, pem: &[u8]) -> Result<Self, Error> {
        let id = text::trim(id);
        Self::check_id(id)?;
        Ok(Self {
            id: id.into(),
            key: Arc::new(key::parse(pem)?),
        })
    }

    /// Refuses what can be neither an App's id nor its client id.
    pub fn check_id(id: &str) -> Result<(), Error> {
        let is_plain = id.chars().all(|c| c.is_ascii_alphanumeric() || c == '.');
        if is_plain && (1..=MAX_ID_BYTES).contains(&id.len()) {
            return Ok(());
        }
        Err(Error::invalid(
            "an App's id is a number, or its client id; both are on the App's settings page",
        ))
    }

    /// `now` is by GitHub's clock. `None` if the system has no randomness to give.
    pub(crate) fn jwt(&self, now: Timestamp) -> Option<Token> {
        // Older servers take an App's id only as a number.
        let issuer = self.id.parse::<u64>().map_or_else(|_| json!(self.id), Value::from);
        let claims = json!({
            "iat": now.as_second() - JWT_BACKDATED_SECONDS,
            "exp": now.as_second() + JWT_LIFE_SECONDS,
            "iss": issuer,
        });
        let parts = [json!({"alg": "RS256", "typ": "JWT"}), claims];
        let message = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public().modulus_len()];
        self.key
            .sign(
                &RSA_PKCS1_SHA256,
                &SystemRandom::new(),
                message.as_bytes(),
                &mut signature,
            )
            .ok()?;
        let jwt = format!("{message}.{}", URL_SAFE_NO_PAD.encode(signature));
        Some(Token::new(jwt, self.to_string()))
    }
}

impl fmt::Display for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GitHub App {}", self.id)
    }
}

/// Leaves out the key.
impl fmt::Debug for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("App").field("id", &self.id).finish_non_exhaustive()
    }
}
