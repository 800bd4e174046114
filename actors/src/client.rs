//! A [`Client`] is one of several people who share a runtime, and who cannot see each other.

use std::collections::BTreeMap;

use wakeful_forge::Identity;
use wakeful_protocol::ThreadId;

/// Someone who has the threads with one prefix, and perhaps her own forge tokens. Internal.
#[derive(Clone, Debug)]
pub struct Client {
    /// What the operator calls her. It is no secret.
    pub name: String,
    /// What the id of each of her threads begins with. It must not overlap another client's.
    pub prefix: ThreadId,
    /// For each host that she reads as herself, the variable that holds her token.
    pub forge_variables: BTreeMap<String, String>,
}

impl Client {
    /// Whether a runtime looks in this variable for its own token, so that it can hold no client's.
    pub fn is_reserved(variable: &str) -> bool {
        #[cfg(feature = "gitlab")]
        if wakeful_gitlab::TOKEN_VARIABLES.contains(&variable) {
            return true;
        }
        wakeful_github::TOKEN_VARIABLES.as_flattened().contains(&variable)
    }

    /// Whether a thread is hers.
    pub fn owns(&self, thread: &ThreadId) -> bool {
        thread.as_str().starts_with(self.prefix.as_str())
    }

    pub(crate) fn identity(&self) -> Identity {
        Identity::Named(format!("client {}", self.name).into())
    }

    /// Her identity, if she has a token of her own for the host.
    pub(crate) fn identity_on(&self, host: &str) -> Option<Identity> {
        self.forge_variables.contains_key(host).then(|| self.identity())
    }
}
