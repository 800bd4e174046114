//! The environments of commands' starters.
//!
//! Their values are kept here, outside every actor, so that only the end of the process loses them. The store has each
//! one's [`Digest`], by which a later node picks out the variables that it has too.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use wakeful_protocol::{Environment, ThreadId, WatchId};
use wakeful_rules::{
    commands::{Mask, NodeEnvironment, Starter},
    source::Digest,
};

use super::Secrets;

#[derive(Default)]
pub(crate) struct Environments {
    secrets: Secrets,
    /// Whether a command started the node, whose environment is then some thread's.
    autostarted: bool,
    starters: Mutex<BTreeMap<ThreadId, BTreeMap<WatchId, Environment>>>,
}

impl Environments {
    pub(crate) fn new(secrets: Secrets, autostarted: bool) -> Self {
        Self {
            secrets,
            autostarted,
            starters: Mutex::default(),
        }
    }

    /// Whether no command may have a variable.
    pub(crate) fn withholds(&self, name: &str) -> bool {
        self.secrets.withholds(name)
    }

    /// Whether a variable is known to hold a secret.
    pub(crate) fn is_secret(&self, name: &str) -> bool {
        self.secrets.is_in(name)
    }

    /// Text from outside, without the secrets that the runtime knows.
    pub(crate) fn masked(&self, text: &str) -> String {
        self.secrets
            .mask(&[&Environment::current()])
            .tail(text.as_bytes(), usize::MAX)
    }

    pub(crate) fn remember(&self, thread: &ThreadId, watch: &WatchId, starter: Environment) {
        self.starters
            .lock()
            .entry(thread.clone())
            .or_default()
            .insert(watch.clone(), starter);
    }

    /// Forgets the values of a thread's watches, but for those that are still running.
    pub(crate) fn retain(&self, thread: &ThreadId, is_running: impl Fn(&WatchId) -> bool) {
        let mut starters = self.starters.lock();
        let Some(watches) = starters.get_mut(thread) else {
            return;
        };
        watches.retain(|watch, _| is_running(watch));
        if watches.is_empty() {
            starters.remove(thread);
        }
    }

    /// The variables of its starter's that a watch's command now lacks.
    pub(crate) fn missing(&self, thread: &ThreadId, watch: &WatchId, digest: &Digest) -> Vec<String> {
        let is_remembered = self
            .starters
            .lock()
            .get(thread)
            .is_some_and(|watches| watches.contains_key(watch));
        if is_remembered {
            Vec::new()
        } else {
            digest.missing_from(&Environment::current())
        }
    }

    /// The environment of a watch's next run, and the mask for its output.
    pub(in crate::sources) fn for_run(
        &self,
        thread: &ThreadId,
        watch: &WatchId,
        digest: Option<&Digest>,
    ) -> (Environment, Mask) {
        let remembered = self
            .starters
            .lock()
            .get(thread)
            .and_then(|watches| watches.get(watch).cloned());
        let starter = match (&remembered, digest) {
            (Some(environment), _) => Starter::InMemory(environment),
            (None, Some(digest)) => Starter::Stored(digest),
            (None, None) => Starter::Absent,
        };
        let node = NodeEnvironment {
            variables: &Environment::current(),
            autostarted: self.autostarted,
            token_names: &wakeful_github::TOKEN_VARIABLES,
            is_withheld: &|name| self.withholds(name),
        };
        let environment = node.under(starter);
        (
            environment,
            self.secrets.mask(&[node.variables, &remembered.unwrap_or_default()]),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_forgotten_with_their_watch() {
        let environments = Environments::default();
        let thread = "t".parse().unwrap();
        environments.remember(&thread, &"w".parse().unwrap(), [("A", "1")].into_iter().collect());
        environments.retain(&thread, |_| false);
        assert!(environments.starters.lock().is_empty());
    }
}
