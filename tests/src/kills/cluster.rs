//! Three nodes on PostgreSQL. Each round has one [`Fault`], and most begin while shards still move after the last.

use std::{sync::atomic::Ordering::SeqCst, thread::sleep, time::Duration};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use super::{RETENTION, Subject, Tally, link::Life, load::Load};
use crate::{
    client::Client,
    members::Cluster,
    node::{self, Signal},
};

const NODES: usize = 3;
/// Most of a run is spent waiting for leases to end, so it is short.
const LEASE: Duration = Duration::from_millis(800);

/// The longest between two faults, apart from a wait for even shares.
const LONGEST_REST: Duration = Duration::from_millis(if cfg!(debug_assertions) { 1000 } else { 300 });

/// What a node logs when it finds that its lease has run out.
const LAPSE: &str = "the lease has lapsed";

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    /// Shorter than a lease.
    ShortPause,
    /// So long that the others take the node's threads, and run them for a while.
    LongPause,
    RollingRestart,
    DatabaseCrash,
}

/// Dealt in a new order each time, so that even a short run meets every fault.
const DECK: [Fault; 10] = [
    Fault::Kill,
    Fault::Kill,
    Fault::Kill,
    Fault::ShortPause,
    Fault::ShortPause,
    Fault::LongPause,
    Fault::LongPause,
    Fault::RollingRestart,
    Fault::DatabaseCrash,
    Fault::DatabaseCrash,
];

/// Does `rounds` faults to a cluster under load, and fails at the first violation, or if too little happened.
///
/// The seed fixes the faults but not the timing, so a run does not repeat exactly.
pub fn run(rounds: u32, seed: u64) -> Result<Tally> {
    node::binary();
    let mut rig = Rig::new(seed)?;
    let mut deck = Vec::new();
    for round in 1..=rounds {
        if deck.is_empty() {
            deck.extend(DECK);
            rig.rng.shuffle(&mut deck);
        }
        let fault = deck.pop().expect("it was just dealt");
        rig.round(round, fault)
            .with_context(|| format!("seed {seed}, round {round} ({fault:?})"))?;
    }
    let under_fire = rig.load.tally();
    rig.converge(rounds + 1)
        .with_context(|| format!("seed {seed}, after the last fault"))?;
    let tally = rig.load.tally();
    ensure!(
        under_fire.wakes >= rounds && under_fire.remarks > 0 && under_fire.stops > 0 && tally.lapses > 0,
        "too little happened between the faults to prove anything: {under_fire}"
    );
    Ok(tally)
}

struct Rig {
    /// First, so that the agents end before their runtime.
    load: Load,
    rng: Rng,
    clients: Vec<Client>,
    /// A node comes back on its old port, where calls for its former self still arrive.
    addresses: Vec<String>,
    cluster: Cluster,
}

impl Rig {
    fn new(seed: u64) -> Result<Self> {
        let timing = format!(
            "lease = '{}ms'\nretention = '{}s'",
            LEASE.as_millis(),
            RETENTION.as_secs()
        );
        let cluster = Cluster::of(NODES, "the cluster's kill harness", |node| node.configure(&timing))
            .context("PostgreSQL is not installed")?;
        let mut rng = Rng::with_seed(seed);
        Ok(Self {
            load: Load::start(Subject::Cluster, &cluster.nodes[0], &mut rng)?,
            rng,
            clients: (0..NODES).map(|node| cluster.client(node)).collect(),
            addresses: (0..NODES)
                .map(|node| cluster.url(node).replace("http://", ""))
                .collect(),
            cluster,
        })
    }

    fn round(&mut self, round: u32, fault: Fault) -> Result<()> {
        self.load
            .lives
            .send_replace(Some(Life::new(round, self.clients.clone(), false)));
        let node = self.rng.usize(..NODES);
        // Without this a run of faults could keep some shards from ever being served.
        if self.rng.u8(..4) == 0 {
            self.cluster.balanced(node, NODES);
        }
        sleep(LONGEST_REST.mul_f64(self.rng.f64()));
        let chance = self.rng.f64();
        match fault {
            Fault::Kill => self.restart(node, Signal::KILL)?,
            Fault::ShortPause => self.pause(round, node, LEASE.mul_f64(0.8 * chance)),
            Fault::LongPause => self.pause(round, node, LEASE.mul_f64(1.15 + 0.45 * chance)),
            Fault::RollingRestart => {
                for step in 0..NODES {
                    self.restart((node + step) % NODES, Signal::TERM)?;
                }
            }
            Fault::DatabaseCrash => {
                self.cluster.database.crash();
                // Most outages are over before a lease is.
                sleep(LEASE.mul_f64(chance.powi(3)));
                self.cluster.database.start();
            }
        }
        self.load.scene.count(|tally| match fault {
            Fault::Kill => &mut tally.kills,
            Fault::ShortPause => &mut tally.short_pauses,
            Fault::LongPause => &mut tally.long_pauses,
            Fault::RollingRestart => &mut tally.rolling_restarts,
            Fault::DatabaseCrash => &mut tally.database_crashes,
        });
        self.cluster.nodes[0].github.take_log();
        self.load.check()
    }

    fn restart(&mut self, node: usize, signal: Signal) -> Result<()> {
        self.end(node, signal)?;
        self.cluster.nodes[node].start(&["--listen", &self.addresses[node]]);
        Ok(())
    }

    fn end(&mut self, node: usize, signal: Signal) -> Result<()> {
        let end = self.cluster.nodes[node].signal(signal);
        let expected = (signal == Signal::TERM).then_some(0);
        ensure!(
            end.code == expected && !end.stderr.contains("panicked"),
            "node {node} failed by itself:\n{}",
            end.stderr
        );
        for _ in end.stderr.matches(LAPSE) {
            self.load.scene.count(|tally| &mut tally.lapses);
        }
        Ok(())
    }

    /// New calls avoid the node, as behind a load balancer. Otherwise every agent would soon be waiting for it.
    fn pause(&self, round: u32, node: usize, time: Duration) {
        let mut others = self.clients.clone();
        others.remove(node);
        self.load.scene.pause_edges.fetch_add(1, SeqCst);
        self.cluster.nodes[node].send(Signal::STOP);
        self.load.lives.send_replace(Some(Life::new(round, others, false)));
        sleep(time);
        self.cluster.nodes[node].send(Signal::CONT);
        self.load.scene.pause_edges.fetch_add(1, SeqCst);
    }

    /// Lets every agent collect what it is owed and stop its thread, after which nothing may be left.
    fn converge(&mut self, number: u32) -> Result<()> {
        self.load
            .lives
            .send_replace(Some(Life::new(number, self.clients.clone(), true)));
        self.cluster.nodes[0].runtime().block_on(self.load.finish())?;
        self.cluster.balanced(0, NODES);
        let status = self.cluster.nodes[0].one(&["status"]);
        ensure!(
            status["watches"] == 0 && status["damaged_records"] == 0,
            "watches are pending though every thread was stopped, or the store is damaged: {status}"
        );
        (0..NODES).try_for_each(|node| self.end(node, Signal::TERM))
    }
}
