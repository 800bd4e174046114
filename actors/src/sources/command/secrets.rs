//! The secrets that a runtime knows: variables that no command is given, and values that no output may show.

use std::{
    collections::{BTreeSet, VecDeque},
    fmt,
    sync::Arc,
};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use wakeful_github::{App, GitHubAccess, TOKEN_VARIABLES, Token};
use wakeful_protocol::{Environment, Error};
use wakeful_rules::commands::Mask;

const ALWAYS_WITHHELD: [&str; 3] = ["WAKEFUL_DATABASE_URL", "WAKEFUL_TOKEN", "WAKEFUL_WEBHOOK_SECRET"];
/// Tokens are renewed, so the oldest are forgotten.
const MAX_VALUES: usize = 256;

/// Clones share what is known. Internal.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    withheld: BTreeSet<String>,
    hidden: BTreeSet<String>,
    values: VecDeque<String>,
}

impl Secrets {
    /// Keeps a variable from every command, and masks its value.
    pub fn withhold(&self, name: &str) {
        self.0.lock().withheld.insert(name.into());
    }

    /// Masks a variable's value and keeps it from the store. Commands still get it, as they get GitHub's token.
    pub fn hide(&self, name: &str) {
        self.0.lock().hidden.insert(name.into());
    }

    /// Masks a value from now on.
    pub fn add(&self, value: &str) {
        let values = &mut self.0.lock().values;
        values.retain(|known| known != value);
        values.push_front(value.into());
        values.truncate(MAX_VALUES);
    }

    /// Whether a variable holds a secret.
    pub fn is_in(&self, name: &str) -> bool {
        TOKEN_VARIABLES.as_flattened().contains(&name) || self.withholds(name) || self.0.lock().hidden.contains(name)
    }

    /// A mask for the values that were added, and for the secrets in `environments`.
    pub fn mask(&self, environments: &[&Environment]) -> Mask {
        let mut mask = Mask::default();
        let variables = environments.iter().flat_map(|environment| environment.iter());
        for (_, value) in variables.filter(|(name, _)| self.is_in(name)) {
            mask.add(&value.to_string_lossy());
        }
        for value in &self.0.lock().values {
            mask.add(value);
        }
        mask
    }

    pub(super) fn withholds(&self, name: &str) -> bool {
        ALWAYS_WITHHELD.contains(&name) || self.0.lock().withheld.contains(name)
    }

    /// Wraps `access`, so that each token that it finds is added.
    pub(crate) fn learning_from(&self, access: Arc<dyn GitHubAccess>) -> Arc<dyn GitHubAccess> {
        Arc::new(Learning {
            access,
            secrets: self.clone(),
        })
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

struct Learning {
    access: Arc<dyn GitHubAccess>,
    secrets: Secrets,
}

impl GitHubAccess for Learning {
    fn api_url(&self, host: &str) -> Result<String, Error> {
        self.access.api_url(host)
    }

    fn app(&self, host: &str) -> Option<App> {
        self.access.app(host)
    }

    fn note_issued(&self, token: &Token) {
        self.secrets.add(token.expose());
    }

    fn token<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Result<Token, Error>> {
        Box::pin(async move {
            self.access
                .token(host)
                .await
                .inspect(|token| self.secrets.add(token.expose()))
        })
    }
}
