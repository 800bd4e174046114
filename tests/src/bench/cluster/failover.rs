//! How long a node's watches go unarmed when it ends.

use std::time::Instant;

use anyhow::Result;
use wakeful_actors::Timing;

use super::NODES;
use crate::{
    bench::{
        Row,
        Target::AtMost,
        fleet::{Served, eventually},
    },
    members::Cluster,
    node::Signal,
};

pub(super) fn rows(cluster: &mut Cluster, watches: usize) -> Result<Vec<Row>> {
    Ok(vec![
        Row::ratio(
            format!("seconds from kill -9 of one node in three until {watches} watches are armed : a lease"),
            seconds_until_armed(cluster, Signal::KILL, watches)?,
            Timing::default().lease.as_secs_f64(),
            AtMost(2.0),
        ),
        Row::count(
            "seconds from SIGTERM, the same",
            seconds_until_armed(cluster, Signal::TERM, watches)?,
            AtMost(2.0),
        ),
    ])
}

/// Ends the last node, times the others, and then makes the cluster whole again.
fn seconds_until_armed(cluster: &mut Cluster, signal: Signal, watches: usize) -> Result<f64> {
    let survivor = Served::reach(&cluster.nodes[0])?;
    let began = Instant::now();
    cluster.nodes[NODES - 1].send(signal);
    cluster.nodes[0].runtime().block_on(async {
        // Until it has left, its own watches may be among those counted.
        eventually("the node to leave", async || {
            let nodes = survivor.status().await?.cluster.unwrap_or_default().nodes;
            Ok((nodes.len() == NODES - 1).then_some(()))
        })
        .await?;
        survivor.armed(watches).await
    })?;
    let seconds = began.elapsed().as_secs_f64();

    cluster.nodes[NODES - 1].signal(Signal::KILL);
    cluster.nodes[NODES - 1].start(&["--listen", "127.0.0.1:0"]);
    cluster.balanced(0, NODES);
    cluster.nodes[0].runtime().block_on(survivor.armed(watches))?;
    Ok(seconds)
}
