//! Real nodes on a real PostgreSQL, with the default lease, and their shared quota on simulated time.

mod calls;
mod failover;
mod idle;
mod pgbench;
mod quota;

use anyhow::{Context, Result};
pub use quota::SharedQuota;

use super::{
    Row, Scale,
    Target::{AtLeast, AtMost},
    fleet::WATCHES_A_THREAD,
};
use crate::members::Cluster;

const NODES: usize = 3;
const FEW_THREADS: usize = 3;

pub(super) fn rows(scale: Scale) -> Result<Vec<Row>> {
    let threads = scale.of(30_000) / WATCHES_A_THREAD;
    let mut rows = Vec::new();
    // The cores are busiest while starts are timed, so nothing runs beside them.
    let alone = calls::starts_a_second(&cluster_of(1)?, 0..threads)?;

    let mut cluster = cluster_of(NODES)?;
    calls::starts_a_second(&cluster, 0..FEW_THREADS)?;
    let idle_with_few = idle::rows_written(&cluster.database)?;
    let together = calls::starts_a_second(&cluster, FEW_THREADS..threads)?;
    let baseline = pgbench::commits_a_second(&cluster.database, threads * WATCHES_A_THREAD)?;
    for (nodes, rate) in [("one node", alone), ("three nodes", together)] {
        let measure = format!("durable starts a second over gRPC, 64 callers, {nodes} : pgbench, a like commit");
        rows.push(Row::ratio(measure, rate, baseline, AtLeast(1.0 / 3.0)));
    }

    let watches = threads * WATCHES_A_THREAD;
    // The simulation only needs a core, and the idle cluster leaves them free.
    let (idle_with_all, quota_rows) = std::thread::scope(|scope| {
        let quota_rows = scope.spawn(|| quota::rows(scale));
        (idle::rows_written(&cluster.database), quota_rows.join())
    });
    rows.push(Row::ratio(
        format!(
            "rows written to the database in 20 s, idle with {watches} watches : with {}",
            FEW_THREADS * WATCHES_A_THREAD
        ),
        idle_with_all?,
        idle_with_few,
        // A renewal of each node can fall on either side of each end of the time.
        AtMost(1.25),
    ));
    rows.extend(failover::rows(&mut cluster, watches)?);
    rows.extend(calls::forwarding(&cluster, threads, scale)?);
    rows.extend(quota_rows.ok().context("the simulation panicked")??);
    Ok(rows)
}

fn cluster_of(nodes: usize) -> Result<Cluster> {
    Cluster::of(nodes, "the cluster's benchmark", |node| node.configure("")).context("PostgreSQL is not installed")
}
