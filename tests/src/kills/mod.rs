//! Real kills. The real binary serves agents and their subscribers over gRPC, as one node or as a cluster, and each
//! **round** has one fault at a random moment. A **life** is the time from one round's end to the next. After the last
//! round the nodes are left alone, and everything owed must arrive.

use std::time::Duration;

pub use cluster::run as run_cluster;
pub use single::run;
pub use tally::Tally;

mod agent;
mod builds;
mod cluster;
mod link;
mod load;
mod processes;
mod record;
mod single;
mod subscriber;
mod tally;

/// Agents at work at once.
const AGENTS: usize = 8;

/// How long a node lists an ended watch. It is short, so that the store stops growing.
const RETENTION: Duration = Duration::from_secs(20);

/// How long a node that is left alone may take over anything.
const PATIENCE: Duration = Duration::from_secs(20);

/// What the faults are done to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Subject {
    #[default]
    Node,
    Cluster,
}
