//! The [`World`] is everything on the simulated GitHub, as tables of rows. A handle, such as a pull request's, names
//! one row and is how a test changes it. A target is a row that a token may lose sight of.

use std::collections::HashMap;

use jiff::Timestamp;

use super::Fault;

/// Defines a public handle to a row, which lives in the given table of the world.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($row:ident in $table:ident, $prefix:literal)) => {
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name {
            pub(super) github: $crate::github::SimGitHub,
            pub(super) id: Id<$row>,
        }

        impl super::table::Row for $row {
            const PREFIX: &'static str = $prefix;
        }

        impl $name {
            /// Its GraphQL node id.
            pub fn node_id(&self) -> String {
                self.id.node_id()
            }

            pub(super) fn new(github: &$crate::github::SimGitHub, id: Id<$row>) -> Self {
                Self { github: github.clone(), id }
            }

            fn row<R>(&self, visit: impl FnOnce(&mut $row) -> R) -> R {
                self.github.world(|world| visit(&mut world.$table[self.id]))
            }
        }
    };
}

/// Adds the controls of a target to a handle whose row has an `access`.
macro_rules! target {
    ($name:ident) => {
        impl $name {
            /// Makes it, and what it holds, answer `NOT_FOUND`.
            pub fn hide(&self) {
                self.row(|row| row.access = Access::Hidden);
            }

            /// Makes every request that names it, or what it holds, time out with a 502.
            pub fn poison(&self) {
                self.poison_with($crate::github::Fault::Timeout);
            }

            /// Makes every request that names it, or what it holds, meet a fault. One that nulls targets nulls
            /// only this one.
            pub fn poison_with(&self, fault: $crate::github::Fault) {
                self.row(|row| row.access = Access::Poisoned(fault));
            }

            /// Undoes [`hide`](Self::hide) and any poison.
            pub fn show(&self) {
                self.row(|row| row.access = Access::Open);
            }
        }
    };
}

pub(super) mod checks;
pub(super) mod commit;
pub(super) mod deployment;
pub(super) mod job;
pub(super) mod output;
pub(super) mod pull;
pub(super) mod reactions;
pub(super) mod release;
pub(super) mod remarks;
pub(super) mod repo;
pub(super) mod rules;
pub(super) mod table;
pub(super) mod ticket;

use checks::SuiteRow;
use commit::CommitRow;
use deployment::DeploymentRow;
use job::JobRow;
use pull::PullRow;
use release::ReleaseRow;
use remarks::{CommentRow, ReviewRow};
use repo::RepoRow;
use table::{Id, Table};
use ticket::TicketRow;

/// Serial numbers are the ids of check runs, which on GitHub are beyond 32 bits.
const FIRST_SERIAL: u64 = 50_000_000_000;

#[derive(Default)]
pub(crate) struct World {
    /// The server's time in whole seconds, set whenever the world is opened.
    pub(crate) now: Timestamp,
    pub(crate) repos: Table<RepoRow>,
    /// Every name that a repository has had, in lower case.
    pub(crate) repo_names: HashMap<String, Id<RepoRow>>,
    pub(crate) tickets: Table<TicketRow>,
    pub(crate) pulls: Table<PullRow>,
    pub(crate) commits: Table<CommitRow>,
    pub(crate) suites: Table<SuiteRow>,
    pub(crate) jobs: Table<JobRow>,
    pub(crate) comments: Table<CommentRow>,
    pub(crate) reviews: Table<ReviewRow>,
    pub(crate) deployments: Table<DeploymentRow>,
    pub(crate) releases: Table<ReleaseRow>,
    serial: u64,
}

impl World {
    /// A number that is higher than all those before it.
    fn serial(&mut self) -> u64 {
        self.serial += 1;
        FIRST_SERIAL + self.serial
    }
}

/// What happens to a request for a target. Of a target and its repository, the greater applies.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    #[default]
    Open,
    Poisoned(Fault),
    Hidden,
}
