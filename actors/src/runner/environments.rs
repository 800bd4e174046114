//! Which variables a command has: its **starter's**, over those of the node's that are no other thread's.
//!
//! A starter's values are kept here, outside every actor, so that only the end of the process loses them. The store has
//! their [`Digest`], by which a later node picks out those that it has too.

use std::{collections::BTreeMap, sync::Mutex};

use wakeful_github::TOKEN_VARIABLES;
use wakeful_protocol::{Environment, Error, ThreadId, WatchId};

use super::{Digest, Mask, Secrets, group::MARK_VARIABLE};
use crate::context::lock;

const MAX_VARIABLES: usize = 4096;
const MAX_BYTES: usize = 256 * 1024;
/// What `gh` needs to find its login, beside a token.
const GITHUB_SETTINGS: [&str; 2] = ["GH_HOST", "GH_CONFIG_DIR"];
/// Each run or its shell sets these anew, so no command misses them.
const SET_ANEW: [&str; 5] = ["PWD", "OLDPWD", "SHLVL", "_", MARK_VARIABLE];

#[derive(Default)]
pub(crate) struct Environments {
    secrets: Secrets,
    /// Whether a command started the node, whose environment is then some thread's.
    autostarted: bool,
    starters: Mutex<BTreeMap<ThreadId, BTreeMap<WatchId, Environment>>>,
}

/// What is known of a starter's environment.
#[derive(Clone, Copy)]
enum Starter<'a> {
    /// The start carried none.
    Absent,
    InMemory(&'a Environment),
    Stored(&'a Digest),
}

impl Environments {
    pub(crate) fn new(secrets: Secrets, autostarted: bool) -> Self {
        Self { secrets, autostarted, starters: Mutex::default() }
    }

    /// Checks a starter's environment, and gives what may be stored of it. `PATH` is stored apart if `has_path`.
    pub(crate) fn digest(&self, starter: &Environment, has_path: bool, salt: u64) -> Result<Digest, Error> {
        check(starter)?;
        let is_apart = |name: &str| SET_ANEW.contains(&name) || (has_path && name == "PATH");
        let variables = starter.iter().filter(|(name, _)| !is_apart(name) && !self.secrets.withholds(name));
        Ok(Digest::new(variables, format!("{salt:016x}")))
    }

    pub(crate) fn remember(&self, thread: &ThreadId, watch: &WatchId, starter: Environment) {
        lock(&self.starters).entry(thread.clone()).or_default().insert(watch.clone(), starter);
    }

    /// Forgets the values of a thread's watches, but for those that are still running.
    pub(crate) fn retain(&self, thread: &ThreadId, is_running: impl Fn(&WatchId) -> bool) {
        let mut starters = lock(&self.starters);
        let Some(watches) = starters.get_mut(thread) else { return };
        watches.retain(|watch, _| is_running(watch));
        if watches.is_empty() {
            starters.remove(thread);
        }
    }

    /// The variables of its starter's that a watch's command now lacks.
    pub(crate) fn missing(&self, thread: &ThreadId, watch: &WatchId, digest: &Digest) -> Vec<String> {
        match self.recall(thread, watch) {
            Some(_) => Vec::new(),
            None => digest.missing_from(&Environment::current()),
        }
    }

    /// The environment of a watch's next run, and the mask for its output.
    pub(super) fn for_run(&self, thread: &ThreadId, watch: &WatchId, digest: Option<&Digest>) -> (Environment, Mask) {
        let node = Environment::current();
        let remembered = self.recall(thread, watch);
        let starter = match (&remembered, digest) {
            (Some(environment), _) => Starter::InMemory(environment),
            (None, Some(digest)) => Starter::Stored(digest),
            (None, None) => Starter::Absent,
        };
        (self.compose(&node, starter), self.secrets.mask(&[&node, &remembered.unwrap_or_default()]))
    }

    fn recall(&self, thread: &ThreadId, watch: &WatchId) -> Option<Environment> {
        lock(&self.starters).get(thread)?.get(watch).cloned()
    }

    fn compose(&self, node: &Environment, starter: Starter<'_>) -> Environment {
        let own = match starter {
            Starter::Absent => node.clone(),
            Starter::InMemory(environment) => environment.clone(),
            Starter::Stored(digest) => digest.found_in(node),
        };
        // The node's value is no stand-in for one that was lost: it could point a probe at another cluster.
        let was_starters = |name: &str| matches!(starter, Starter::Stored(digest) if digest.has(name));
        let is_shared = |name: &str| !self.autostarted || GITHUB_SETTINGS.contains(&name);
        // The node's token lets `gh` work, but under the better name of a pair it would win over the starter's.
        let has_own = |pair: &[&str]| pair.iter().any(|name| own.get(name).is_some_and(|token| !token.is_empty()));
        let under = node.iter().filter(|(name, _)| match TOKEN_VARIABLES.iter().find(|pair| pair.contains(name)) {
            Some(pair) => !has_own(pair),
            None => is_shared(name) && !was_starters(name),
        });
        under.chain(own.iter()).filter(|(name, _)| !self.secrets.withholds(name)).collect()
    }
}

/// No refusal quotes a variable, since a bad name may hold a value.
fn check(starter: &Environment) -> Result<(), Error> {
    let bytes: usize = starter.iter().map(|(name, value)| name.len() + value.len()).sum();
    if bytes > MAX_BYTES || starter.iter().count() > MAX_VARIABLES {
        let limit = format!("{MAX_VARIABLES} variables and {} KiB", MAX_BYTES / 1024);
        return Err(Error::invalid(format!(
            "a command's environment has at most {limit}; unset what it does not need"
        )));
    }
    for (name, value) in starter.iter() {
        if name.is_empty() || name.contains(['=', '\0']) || value.as_encoded_bytes().contains(&0) {
            return Err(Error::invalid("a variable has no name, `=` in its name, or a NUL; leave it out"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(variables: &str) -> Environment {
        variables.split(' ').map(|variable| variable.split_once('=').unwrap()).collect()
    }

    #[test]
    fn a_command_has_its_starters_variables_over_those_that_are_no_other_threads() {
        let node = parse("GH_TOKEN=node GH_HOST=node BOTH=node ONLY=node SAME=1 WAKEFUL_TOKEN=x NAMED=x");
        let own = parse("GH_TOKEN=own BOTH=own MINE=own SAME=1 WAKEFUL_TOKEN=y NAMED=y");
        let secrets = Secrets::default();
        secrets.withhold("NAMED");
        let digest = Environments::new(secrets.clone(), false).digest(&own, true, 7).unwrap();
        assert_eq!(digest.missing_from(&node), ["BOTH", "GH_TOKEN", "MINE"]);
        for (autostarted, starter, expected) in [
            (false, Starter::InMemory(&own), "GH_TOKEN=own GH_HOST=node BOTH=own MINE=own SAME=1 ONLY=node"),
            (true, Starter::InMemory(&own), "GH_TOKEN=own GH_HOST=node BOTH=own MINE=own SAME=1"),
            (false, Starter::Stored(&digest), "GH_TOKEN=node GH_HOST=node SAME=1 ONLY=node"),
            (true, Starter::Stored(&digest), "GH_TOKEN=node GH_HOST=node SAME=1"),
            (true, Starter::Absent, "GH_TOKEN=node GH_HOST=node BOTH=node ONLY=node SAME=1"),
        ] {
            let environment = Environments::new(secrets.clone(), autostarted).compose(&node, starter);
            assert_eq!(environment, parse(expected), "{expected}");
        }
    }

    #[test]
    fn the_nodes_token_does_not_hide_the_starters_under_its_other_name() {
        let (node, own) = (parse("GH_TOKEN=node GH_ENTERPRISE_TOKEN=node"), parse("GITHUB_TOKEN=own"));
        let environment = Environments::default().compose(&node, Starter::InMemory(&own));
        assert_eq!(environment, parse("GITHUB_TOKEN=own GH_ENTERPRISE_TOKEN=node"));
    }

    #[test]
    fn values_are_forgotten_with_their_watch() {
        let environments = Environments::default();
        let thread = "t".parse().unwrap();
        environments.remember(&thread, &"w".parse().unwrap(), parse("A=1"));
        environments.retain(&thread, |_| false);
        assert!(lock(&environments.starters).is_empty());
    }
}
