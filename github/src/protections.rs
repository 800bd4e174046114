//! What each branch's classic protection was last found to require.

use std::collections::{BTreeMap, BTreeSet};

use tokio::time::Instant;
use wakeful_forge::Requirement;
use wakeful_protocol::Repository;

use crate::fault::Fault;

/// A repository, and the name of one of its branches.
type Branch = (Repository, String);

/// The latest answer for each branch. All its pull requests share it, so it costs one request a reread.
#[derive(Default)]
pub(crate) struct Protections(BTreeMap<Branch, Remembered>);

pub(crate) struct Remembered {
    /// What GraphQL showed at the time. A change in that outdates this.
    pub(crate) shown: BTreeSet<Requirement>,
    pub(crate) required: Result<Vec<Requirement>, Fault>,
    pub(crate) until: Instant,
}

impl Protections {
    pub(crate) fn forget_expired(&mut self, now: Instant) {
        self.0.retain(|_, remembered| now < remembered.until);
    }

    pub(crate) fn get(&self, branch: &Branch) -> Option<&Remembered> {
        self.0.get(branch)
    }

    pub(crate) fn insert(&mut self, branch: Branch, remembered: Remembered) {
        self.0.insert(branch, remembered);
    }
}
