//! The ways in which forges show that they have the secret. A replay needs no guard: it only makes a watch look.

use axum::http::HeaderMap;
use base64::{Engine, prelude::BASE64_STANDARD};
use ring::hmac;
use subtle::ConstantTimeEq;

pub(super) enum Proof<'a> {
    /// GitHub, Gitea and Forgejo sign the body.
    Signature(Vec<u8>),
    /// GitLab sends the secret itself.
    Token(&'a str),
    /// A newer GitLab can sign the body behind a prefix, and with several keys while one is replaced.
    Signatures { prefix: String, listed: &'a str },
}

impl<'a> Proof<'a> {
    pub(super) fn find(headers: &'a HeaderMap) -> Option<Self> {
        let header = |name| headers.get(name)?.to_str().ok();
        let as_github = header("x-hub-signature-256").and_then(|it| it.strip_prefix("sha256="));
        if let Some(digits) = as_github.or_else(|| header("x-gitea-signature")) {
            return hex::decode(digits).ok().map(Self::Signature);
        }
        if let Some(token) = header("x-gitlab-token") {
            return Some(Self::Token(token));
        }
        Some(Self::Signatures {
            prefix: format!("{}.{}.", header("webhook-id")?, header("webhook-timestamp")?),
            listed: header("webhook-signature")?,
        })
    }

    /// Every comparison takes constant time.
    pub(super) fn holds(&self, secret: &str, body: &[u8]) -> bool {
        match self {
            Self::Signature(signature) => signs(secret.as_bytes(), body, signature),
            Self::Token(token) => token.as_bytes().ct_eq(secret.as_bytes()).into(),
            Self::Signatures { prefix, listed } => {
                let decoded = secret
                    .strip_prefix("whsec_")
                    .and_then(|key| BASE64_STANDARD.decode(key).ok());
                let key = decoded.as_deref().unwrap_or(secret.as_bytes());
                let tag = hmac::sign(
                    &hmac::Key::new(hmac::HMAC_SHA256, key),
                    &[prefix.as_bytes(), body].concat(),
                );
                let expected = format!("v1,{}", BASE64_STANDARD.encode(tag));
                listed
                    .split(' ')
                    .any(|given| given.as_bytes().ct_eq(expected.as_bytes()).into())
            }
        }
    }
}

fn signs(key: &[u8], message: &[u8], signature: &[u8]) -> bool {
    hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, key), message, signature).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_forge_proves_the_secret_and_no_other() {
        let sign = |message: &str| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"key"), message.as_bytes());
        let listed = format!("v1,b2xk v1,{}", BASE64_STANDARD.encode(sign("7.1700.{}")));
        let signed = vec![
            ("webhook-id", "7".into()),
            ("webhook-timestamp", "1700".into()),
            ("webhook-signature", listed),
        ];
        for (secret, headers) in [
            ("key", vec![("x-gitea-signature", hex::encode(sign("{}")))]),
            ("key", vec![("x-gitlab-token", "key".into())]),
            ("whsec_a2V5", signed),
        ] {
            let headers = headers
                .iter()
                .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            let headers = HeaderMap::from_iter(headers);
            let proof = Proof::find(&headers).unwrap();
            assert!(
                proof.holds(secret, b"{}") && !proof.holds("other", b"{}"),
                "{headers:?}"
            );
        }
    }
}
