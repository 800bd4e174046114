//! Who a request is from, and the [`Tokens`] by which the port tells.

use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;
use wakeful_protocol::{Error, ErrorCode, text};

use crate::{config::clients::ClientConfig, environment};

/// With the operator's token, this header makes a request the named client's.
pub(super) const CLIENT_HEADER: &str = "wakeful-client";

/// Every request that reaches a gRPC handler or `/metrics` has one among its extensions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Principal {
    Operator,
    Client(String),
}

/// The port's bearer tokens, of which no two are equal.
pub(super) struct Tokens(Vec<(SecretString, Principal)>);

impl Tokens {
    /// Reads each client's token from the environment.
    pub(super) fn gather(operator: SecretString, clients: &[ClientConfig]) -> Result<Self, Error> {
        let mut tokens = Self(vec![(operator, Principal::Operator)]);
        for ClientConfig { client, token_variable } in clients {
            let name = &client.name;
            let token = environment::bearer_token_in(token_variable)?.ok_or_else(|| {
                Error::invalid(format!(
                    "client {name} has no bearer token; set {token_variable} to a long secret"
                ))
            })?;
            if let Some(holder) = tokens.holder(token.expose_secret()) {
                let holder = match holder {
                    Principal::Operator => "the operator".into(),
                    Principal::Client(other) => format!("client {other}"),
                };
                return Err(Error::invalid(format!(
                    "client {name} has the same bearer token as {holder}; set {token_variable} to another"
                )));
            }
            tokens.0.push((token, Principal::Client(name.clone())));
        }
        Ok(tokens)
    }

    /// Who a request is from, given its bearer token and its [`CLIENT_HEADER`].
    pub(super) fn identify(&self, token: Option<&str>, on_behalf_of: Option<&str>) -> Result<Principal, Error> {
        let holder = token.and_then(|token| self.holder(token)).ok_or_else(|| {
            let message =
                "the node refused the bearer token; set WAKEFUL_TOKEN to the one that the node was started with";
            Error::new(ErrorCode::Unauthenticated, message)
        })?;
        let Some(name) = on_behalf_of else {
            return Ok(holder.clone());
        };
        let client = Principal::Client(name.into());
        let message = if *holder != Principal::Operator {
            format!("only the operator may send the header {CLIENT_HEADER}")
        } else if self.0.iter().any(|(_, known)| *known == client) {
            return Ok(client);
        } else {
            format!("there is no client {}", text::excerpt(name))
        };
        Err(Error::new(ErrorCode::NotPermitted, message))
    }

    /// Compares with every token, so that the time taken tells nothing of which one is near.
    fn holder(&self, given: &str) -> Option<&Principal> {
        let mut found = None;
        for (token, principal) in &self.0 {
            if given.as_bytes().ct_eq(token.expose_secret().as_bytes()).into() {
                found = Some(principal);
            }
        }
        found
    }
}
