//! Real kills. The real binary serves agents and their subscribers over gRPC, and each **round** ends in `kill -9` at
//! a random moment. A **life** is the time from one start of the node to its kill. After the last round the node is
//! left alone, and everything owed must arrive.

use std::{
    fmt,
    path::PathBuf,
    sync::{Arc, Mutex},
    thread::sleep,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use link::{Client, Life, Link};
use processes::Processes;
use tokio::{sync::watch, task::JoinSet, time::timeout};
use tonic::transport::Endpoint;
use wakeful_protocol::grpc::v1;

use crate::{
    github::Repo,
    node::{self, Node, Signal},
};

mod agent;
mod builds;
mod link;
mod processes;
mod record;
mod subscriber;

/// Agents at work at once.
const AGENTS: usize = 8;

/// The longest life, from when the node first answers. Most are far shorter, and meet the node as it resumes.
const LONGEST_LIFE: Duration = Duration::from_millis(if cfg!(debug_assertions) { 1000 } else { 360 });

/// How long the node lists an ended watch. It is short, so that the store stops growing.
const RETENTION: Duration = Duration::from_secs(20);

/// How long a node that is left alone may take over anything.
const PATIENCE: Duration = Duration::from_secs(20);

/// What happened in a run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    kills: u32,
    kills_while_starting: u32,
    kills_with_children: u32,
    starts: u32,
    wakes: u32,
    repeated_offers: u32,
    remarks: u32,
    stops: u32,
    builds_told: u32,
    builds_stopped: u32,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            kills,
            kills_while_starting,
            kills_with_children,
            starts,
            wakes,
            repeated_offers,
            remarks,
            stops,
            builds_told,
            builds_stopped,
        } = self;
        write!(
            f,
            "{kills} kills ({kills_with_children} with commands running, {kills_while_starting} during start-up), \
             {starts} watches, {wakes} wakes, {repeated_offers} repeated offers, {remarks} remarks, {stops} Stops, \
             {builds_told} long commands told and {builds_stopped} stopped"
        )
    }
}

/// What the agents share.
struct Scene {
    link: Link,
    repo: Repo,
    processes: Processes,
    /// Where long commands run.
    folder: PathBuf,
    tally: Mutex<Tally>,
}

impl Scene {
    fn count(&self, counter: impl FnOnce(&mut Tally) -> &mut u32) {
        *counter(&mut self.tally.lock().unwrap()) += 1;
    }
}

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
    let under_fire = *rig.scene.tally.lock().unwrap();
    rig.converge(rounds + 1)
        .with_context(|| format!("seed {seed}, after the last kill"))?;
    ensure!(
        under_fire.wakes > 0 && under_fire.remarks > 0 && under_fire.kills_with_children > 0,
        "too little happened between the kills to prove anything; run more rounds: {under_fire}"
    );
    Ok(*rig.scene.tally.lock().unwrap())
}

struct Rig {
    /// First, so that they end before their home is removed.
    agents: JoinSet<Result<()>>,
    scene: Arc<Scene>,
    lives: watch::Sender<Option<Life>>,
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
        let (lives, link) = Link::new();
        let (repo, processes) = (node.github.repo("acme/app"), Processes::new(node.work())?);
        let scene = Arc::new(Scene {
            link,
            repo,
            processes,
            folder: node.work(),
            tally: Mutex::default(),
        });
        let (mut agents, mut rng) = (JoinSet::new(), Rng::with_seed(seed));
        for number in 0..AGENTS {
            agents.spawn_on(agent::work(scene.clone(), number, rng.fork()), node.runtime().handle());
        }
        Ok(Self {
            agents,
            scene,
            lives,
            rng,
            start_up: Duration::ZERO,
            node,
        })
    }

    fn round(&mut self, round: u32) -> Result<()> {
        if self.rng.u8(..10) == 0 {
            self.node.launch(&[]);
            sleep(self.start_up.mul_f64(self.rng.f64()));
            self.scene.count(|tally| &mut tally.kills_while_starting);
        } else {
            self.start(round, false)?;
            sleep(LONGEST_LIFE.mul_f64(self.rng.f64().powi(2)));
        }
        if !self.scene.processes.alive()?.is_empty() {
            self.scene.count(|tally| &mut tally.kills_with_children);
        }
        let end = self.node.signal(Signal::KILL);
        self.lives.send_replace(None);
        self.scene.count(|tally| &mut tally.kills);
        ensure!(
            end.code.is_none() && !end.stderr.contains("panicked"),
            "the node failed by itself:\n{}",
            end.stderr
        );
        self.scene
            .processes
            .await_none()
            .context("a command outlived the node")?;
        self.node.github.take_log();
        self.agents.try_join_next().map_or(Ok(()), |agent| agent?)
    }

    /// Starts the node, checks its store, and lets the agents at it.
    fn start(&mut self, number: u32, last: bool) -> Result<Client> {
        let socket = Endpoint::new(format!("unix://{}", self.node.home().join("node.sock").display()))?;
        let began = std::time::Instant::now();
        self.node.launch(&[]);
        let client = loop {
            if let Ok(channel) = self.node.runtime().block_on(socket.connect()) {
                let client = Client::new(channel);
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
        self.lives.send_replace(Some(Life::new(number, client.clone(), last)));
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
        self.node.runtime().block_on(async {
            while let Some(agent) = timeout(2 * PATIENCE, self.agents.join_next())
                .await
                .context("a call hangs")?
            {
                agent??;
            }
            anyhow::Ok(())
        })?;
        let pending = self.healthy_status(&client)?.watches;
        ensure!(
            pending == 0,
            "{pending} watches are pending, though every thread was stopped"
        );
        self.scene.processes.await_none().context("a command outlived Stop")
    }
}
