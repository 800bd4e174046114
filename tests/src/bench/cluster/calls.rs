//! The rate of starts, and what it costs to call a node that does not run the thread.

use std::{
    collections::BTreeSet,
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use wakeful_protocol::{ThreadId, grpc::v1, shard::Tag};

use crate::{
    bench::{
        Row, Scale,
        Target::AtMost,
        fleet::{self, WATCHES_A_THREAD},
        percentile,
        starts::CALLERS,
    },
    client::Client,
    members::Cluster,
    sim::timer,
};

async fn start(client: &mut Client, thread: &ThreadId) -> Result<()> {
    client
        .start_watch(v1::StartWatchRequest::new(thread, timer("20h")))
        .await?;
    Ok(())
}

/// Fills some threads with distant timers. Each caller keeps to one node's port, whichever node runs the thread.
pub(super) fn starts_a_second(cluster: &Cluster, threads: Range<usize>) -> Result<f64> {
    let clients = Vec::from_iter((0..cluster.nodes.len()).map(|node| cluster.client(node)));
    let runtime = cluster.nodes[0].runtime();
    let caller = |first: usize| {
        let mut client = clients[first % clients.len()].clone();
        let numbers = threads.clone().skip(first).step_by(CALLERS);
        runtime.spawn(async move {
            for number in numbers.flat_map(|number| [number; WATCHES_A_THREAD]) {
                start(&mut client, &fleet::thread(number)).await?;
            }
            anyhow::Ok(())
        })
    };
    let began = Instant::now();
    for caller in Vec::from_iter((0..CALLERS).map(caller)) {
        runtime.block_on(caller)??;
    }
    Ok((threads.len() * WATCHES_A_THREAD) as f64 / began.elapsed().as_secs_f64())
}

#[derive(Default)]
struct Times {
    starts: Vec<Duration>,
    reads: Vec<Duration>,
}

/// One caller on the first node's port. Its threads are new, from `first_thread` on, and fall to any node.
pub(super) fn forwarding(cluster: &Cluster, first_thread: usize, scale: Scale) -> Result<Vec<Row>> {
    let own_shards = cluster.database.sql(&format!(
        "select shard from wakeful.shards join wakeful.nodes on node = id where address = '{}'",
        cluster.url(0)
    ));
    let own_shards: BTreeSet<u8> = own_shards.lines().map(str::parse).collect::<Result<_, _>>()?;
    let mut client = cluster.client(0);
    let measure = async move {
        let mut local = Times::default();
        let mut forwarded = Times::default();
        for thread in (first_thread..).take(scale.of(3000)).map(fleet::thread) {
            let is_local = own_shards.contains(&Tag::of(&thread).shard());
            let times = if is_local { &mut local } else { &mut forwarded };
            let began = Instant::now();
            start(&mut client, &thread).await?;
            times.starts.push(began.elapsed());
            let began = Instant::now();
            client
                .get_thread(v1::GetThreadRequest {
                    thread: thread.to_string(),
                })
                .await?;
            times.reads.push(began.elapsed());
        }
        anyhow::Ok((local, forwarded))
    };
    // On the connection's own thread, so that the caller adds no hand-over between threads to both sides.
    let runtime = cluster.nodes[0].runtime();
    let (local, forwarded) = runtime.block_on(runtime.spawn(measure))??;
    ensure!(
        !local.starts.is_empty() && !forwarded.starts.is_empty(),
        "the node holds all of the shards, or none"
    );
    let row = |call, forwarded, local| {
        let measure = format!("ms for a forwarded {call}, median : a local one");
        Row::ratio(measure, percentile(forwarded, 0.5), percentile(local, 0.5), AtMost(2.0))
    };
    Ok(vec![
        row("durable start", forwarded.starts, local.starts),
        row("read of a thread", forwarded.reads, local.reads),
    ])
}
