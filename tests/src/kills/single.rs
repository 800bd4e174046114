//! One node on its own store. Each round ends in `kill -9` at a random moment.

use std::{thread::sleep, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use tokio::time::timeout;
use tonic::transport::Endpoint;
use wakeful_protocol::grpc::v1;

use super::{AGENTS, PATIENCE, RETENTION, Subject, Tally, link::Life, load::Load};
use crate::{
    client::{self, Client},
    node::{self, Node, Signal},
};

/// The longest life, from when the node first answers. Most are far shorter, and meet the node as it resumes.
const LONGEST_LIFE: Duration = Duration::from_millis(if cfg!(debug_assertions) { 1000 } else { 360 });

/// Kills the node `rounds` times under load, and fails at the first violation, or if too little happened.
///
/// The seed fixes the choices but not the timing, so a run does not repeat exactly. It needs Linux, for `/proc`.
pub fn run(rounds: u32, seed: u64) -> Result<Tally> {
    node::binary();
    let mut rig = Rig::new(seed)?;
    for round in 1..=rounds {
        rig.round(round)
            .with_context(|| format!("seed {seed}, round {round}"))?;
    }
    let under_fire = rig.load.tally();
    rig.converge(rounds + 1)
        .with_context(|| format!("seed {seed}, after the last kill"))?;
    ensure!(
        under_fire.wakes > 0 && under_fire.remarks > 0 && under_fire.kills_with_children > 0,
        "too little happened between the kills to prove anything; run more rounds: {under_fire}"
    );
    Ok(rig.load.tally())
}

struct Rig {
    /// First, so that the agents end before their home is removed.
    load: Load,
    rng: Rng,
    /// How long the node last took to answer.
    start_up: Duration,
    node: Node,
}

impl Rig {
    fn new(seed: u64) -> Result<Self> {
        let node = Node::stopped();
        node.configure(&format!(
            "command_timeout = \"500ms\"\nretention = \"{}s\"\n[limits]\ncommands_at_once = {AGENTS}",
            RETENTION.as_secs()
        ));
        let mut rng = Rng::with_seed(seed);
        Ok(Self {
            load: Load::start(Subject::Node, &node, &mut rng)?,
            rng,
            start_up: Duration::ZERO,
            node,
        })
    }

    fn round(&mut self, round: u32) -> Result<()> {
        if self.rng.u8(..10) == 0 {
            self.node.launch(&[]);
            sleep(self.start_up.mul_f64(self.rng.f64()));
            self.load.scene.count(|tally| &mut tally.kills_while_starting);
        } else {
            self.start(round, false)?;
            sleep(LONGEST_LIFE.mul_f64(self.rng.f64().powi(2)));
        }
        if !self.load.scene.processes.alive()?.is_empty() {
            self.load.scene.count(|tally| &mut tally.kills_with_children);
        }
        let end = self.node.signal(Signal::KILL);
        self.load.lives.send_replace(None);
        self.load.scene.count(|tally| &mut tally.kills);
        ensure!(
            end.code.is_none() && !end.stderr.contains("panicked"),
            "the node failed by itself:\n{}",
            end.stderr
        );
        self.load
            .scene
            .processes
            .await_none()
            .context("a command outlived the node")?;
        self.node.github.take_log();
        self.load.check()
    }

    /// Starts the node, checks its store, and lets the agents at it.
    fn start(&mut self, number: u32, last: bool) -> Result<Client> {
        let socket = Endpoint::new(format!("unix://{}", self.node.home().join("node.sock").display()))?;
        let began = std::time::Instant::now();
        self.node.launch(&[]);
        let client = loop {
            if let Ok(channel) = self.node.runtime().block_on(socket.connect()) {
                let client = client::over(channel, None);
                match self.healthy_status(&client) {
                    Ok(_) => break client,
                    // A child that the last node had just forked holds that node's socket for a moment.
                    Err(error) if error.is::<tonic::Status>() => {}
                    Err(error) => return Err(error),
                }
            }
            if let Some(end) = self.node.ended() {
                bail!("the node did not start on its home:\n{}", end.stderr);
            }
            ensure!(
                began.elapsed() < PATIENCE,
                "the node did not answer within {PATIENCE:?}"
            );
            sleep(Duration::from_millis(2));
        };
        self.start_up = began.elapsed();
        self.load
            .lives
            .send_replace(Some(Life::new(number, vec![client.clone()], last)));
        Ok(client)
    }

    fn healthy_status(&self, client: &Client) -> Result<v1::Status> {
        let ask = async { timeout(PATIENCE, client.clone().get_status(v1::GetStatusRequest {})).await };
        let status = self
            .node
            .runtime()
            .block_on(ask)
            .context("the node does not answer")??
            .into_inner();
        ensure!(
            status.damaged_records == 0 && status.store_error.is_none() && status.restarts == 0,
            "the store is damaged, or an actor crashed: {status:?}"
        );
        Ok(status)
    }

    /// Lets every agent collect what it is owed and stop its thread, after which nothing may be left.
    fn converge(&mut self, number: u32) -> Result<()> {
        let client = self.start(number, true)?;
        self.node.runtime().block_on(self.load.finish())?;
        let pending = self.healthy_status(&client)?.watches;
        ensure!(
            pending == 0,
            "{pending} watches are pending, though every thread was stopped"
        );
        self.load
            .scene
            .processes
            .await_none()
            .context("a command outlived Stop")
    }
}
