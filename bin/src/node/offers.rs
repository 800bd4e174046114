//! The tokens that a node lacks, and takes from later commands.

use std::collections::HashMap;

use wakeful_actors::{ForgeServer, GhLogin};

use crate::{config::Config, environment};

/// Shares its logins with the runtime.
#[derive(Clone)]
pub(super) struct Offers {
    github: GhLogin,
    forges: Vec<ForgeServer>,
}

impl Offers {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            github: config.github.clone(),
            forges: config.forges.clone(),
        }
    }

    /// The variables that the node's own environment lacks.
    pub(super) fn wanted(&self) -> Vec<String> {
        let named = self.forges.iter().filter_map(ForgeServer::token_variable);
        let missing = named.filter(|name| environment::variable(name).is_none());
        missing.chain(self.github.missing_variables()).map(Into::into).collect()
    }

    /// Gives whether reads that lacked a token are now worth trying again.
    pub(super) fn take(&self, tokens: &HashMap<String, String>) -> bool {
        let variable = |name: &str| tokens.get(name).map(String::as_str);
        let taken = self.forges.iter().filter(|server| server.offer(variable)).count();
        self.github.offer(variable) || taken > 0
    }
}
