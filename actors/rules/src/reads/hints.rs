//! Word from outside that something has changed, which only ever means "look now".

use std::{collections::VecDeque, time::Duration};

use jiff::Timestamp;
use wakeful_forge::Target;
use wakeful_protocol::Repository;

use crate::source::Interest;

/// Hints are remembered for the watches that were in mid-read when they came. Polling covers any that are forgotten.
const REMEMBERED: usize = 256;
const REMEMBERED_FOR: Duration = Duration::from_secs(120);

/// Says that something in a repository may have changed, as a webhook does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[warn(missing_docs)]
pub struct Hint {
    /// Where.
    pub repository: Repository,
    /// The pull requests, issues and discussions concerned.
    pub numbers: Vec<u32>,
    /// The full SHA of the commit whose checks, runs or deployments are concerned.
    pub commit: Option<String>,
    /// Whether its releases are concerned.
    pub releases: bool,
}

impl Hint {
    /// A hint that concerns nothing yet.
    pub fn new(repository: Repository) -> Self {
        Self {
            repository,
            numbers: Vec::new(),
            commit: None,
            releases: false,
        }
    }

    pub(super) fn concerns(&self, interest: &Interest) -> bool {
        let is_commit = |sha: &str| {
            self.commit
                .as_ref()
                .and_then(|commit| commit.get(..sha.len()))
                .is_some_and(|start| start.eq_ignore_ascii_case(sha))
        };
        *interest.target.repository() == self.repository
            && match &*interest.target {
                Target::Commit { sha, .. } | Target::Workflows { sha, .. } | Target::Deployments { sha, .. } => {
                    is_commit(sha)
                }
                Target::Run { .. } => interest.head.as_deref().is_some_and(is_commit),
                Target::Releases { .. } => self.releases,
                Target::Pull(item) | Target::Ticket(item) => {
                    self.numbers.contains(&item.number) || interest.head.as_deref().is_some_and(is_commit)
                }
            }
    }
}

#[derive(Default)]
pub(super) struct RecentHints(VecDeque<(Timestamp, Hint)>);

impl RecentHints {
    pub(super) fn add(&mut self, hint: Hint, now: Timestamp) {
        self.0.retain(|(_, other)| *other != hint);
        self.0.drain(..self.0.len().saturating_sub(REMEMBERED - 1));
        self.0.push_back((now, hint));
    }

    pub(super) fn expire(&mut self, now: Timestamp) {
        let is_stale = |at: Timestamp| at + REMEMBERED_FOR < now || at > now;
        let stale = self.0.iter().take_while(|(at, _)| is_stale(*at)).count();
        self.0.drain(..stale);
    }

    /// Whether one that concerns `interest` has come since its last read was `issued`.
    pub(super) fn came_since(&self, issued: Timestamp, interest: &Interest) -> bool {
        self.0
            .iter()
            .rev()
            .take_while(|(at, _)| *at > issued)
            .any(|(_, hint)| hint.concerns(interest))
    }
}
