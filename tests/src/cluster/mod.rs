//! The seeded simulation of a cluster: real runtimes that share one database in memory, and are paused, cut off and killed.
//!
//! Each node has a Tokio runtime of its own on a paused clock, and [`Nodes`] steps them together. So a node that is
//! paused does nothing at all, and then meets every overdue timer at once. Whatever happens is a *fact* in a history,
//! which a checker follows. The rules of each kind of watch are left to [`chaos`](crate::chaos).

mod agents;
mod check;
mod database;
mod history;
mod host;
mod link;
mod node;
mod nodes;
mod run;
mod tally;
mod world;

pub use nodes::Nodes;
pub use tally::Tally;

use crate::chaos::Failure;

/// Runs a seed, and checks it. This builds Tokio runtimes of its own, so call it from a plain `#[test]`.
pub fn simulate(seed: u64) -> Result<Tally, Failure> {
    run::run(seed).history().verdict(seed)
}

/// The whole history of a seed, which is the same every time.
pub fn trace(seed: u64) -> String {
    run::run(seed).history().to_string()
}
