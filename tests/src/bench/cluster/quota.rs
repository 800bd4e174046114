//! What the nodes spend together of one token's quota, on simulated time.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::Instant;
use wakeful_actors::{Limits, Runtime, Seams};
use wakeful_protocol::shard::Tag;
use wakeful_storage::cluster::{Database, MemoryDatabase};

use super::NODES;
use crate::{
    bench::{
        Row, Scale,
        Target::{self, AtLeast, AtMost},
        fleet,
        quota::costliest_hour,
        tokio_on_paused_time,
    },
    github::SimGitHub,
    sim::{HOUR, MINUTE, SimClock, SimLogin, pass, pr},
};

/// Embedded runtimes on one database, which read one simulated GitHub with one token, and want more than it allows.
pub struct SharedQuota {
    github: SimGitHub,
    database: MemoryDatabase,
    nodes: Vec<Runtime>,
    quota: u64,
}

impl SharedQuota {
    /// Returns once there is a pull request watch for every two points of `quota`. Tokio's clock must be paused.
    ///
    /// They ask for a look every 30 s, which would cost over four times the budget.
    pub async fn start(nodes: usize, quota: u64) -> Result<Self> {
        let clock = SimClock::default();
        let began = Instant::now();
        let mut rig = Self {
            github: SimGitHub::new(clock.reader()),
            database: MemoryDatabase::new(move || began.elapsed()),
            nodes: Vec::new(),
            quota,
        };
        rig.github.set_hourly_limit(quota);
        for node in 0..nodes {
            let seams = Seams {
                clock: Some(clock.reader()),
                seed: Some(node as u64),
                cluster: Some((Arc::new(rig.database.clone()), format!("node-{node}"))),
                transport: Some(Arc::new(rig.github.clone())),
                ..Seams::default()
            };
            rig.nodes.push(
                Runtime::builder()
                    .seams(seams)
                    .github(SimLogin::default())
                    .start()
                    .await?,
            );
        }
        pass(MINUTE).await;
        let pulls = fleet::quiet_pulls(&rig.github, quota as usize / 2);
        let start = async |number: usize| {
            let thread = fleet::thread(number);
            let holds = |node: &&Runtime| node.membership().is_some_and(|it| it.held().contains(Tag::of(&thread)));
            let holder = rig.nodes.iter().find(holds).context("a shard has no node")?;
            let mut request = pr(&pulls[number]);
            request.every = Some(MINUTE / 2);
            holder.start(&thread, request).await?;
            anyhow::Ok(())
        };
        stream::iter(0..pulls.len())
            .map(start)
            .buffer_unordered(64)
            .try_collect::<()>()
            .await?;
        Ok(rig)
    }

    /// What one node may spend in an hour.
    pub fn budget(&self) -> u64 {
        self.quota * u64::from(Limits::default().quota_percent) / 100
    }

    /// The most points that GitHub has charged in any hour.
    pub fn costliest_hour(&self) -> u64 {
        costliest_hour(&self.github.log())
    }

    /// The points that each living node has spent so far.
    pub async fn points(&self) -> Result<Vec<u64>> {
        let mut points = Vec::new();
        for node in &self.nodes {
            points.push(node.status().await?.github.iter().map(|host| host.points).sum());
        }
        Ok(points)
    }

    /// Ends a node with no hand-over, and lets a minute pass, in which the others must take its watches.
    pub async fn kill_one(&mut self) -> Result<()> {
        self.nodes.pop();
        pass(MINUTE).await;
        let members = self.database.members().await?;
        ensure!(members.len() == self.nodes.len(), "the killed node is still a member");
        let mut watches = 0;
        for node in &self.nodes {
            watches += node.status().await?.watches;
        }
        ensure!(watches == self.quota / 2, "only {watches} watches run after the kill");
        Ok(())
    }
}

pub(super) fn rows(scale: Scale) -> Result<Vec<Row>> {
    let quota = scale.of(5000) as u64;
    let row = |nodes: &str, rig: &SharedQuota, target| {
        let measure = format!("points in the costliest hour, {nodes} : one token's budget");
        Row::ratio(measure, rig.costliest_hour() as f64, rig.budget() as f64, target)
    };
    let alone = tokio_on_paused_time().block_on(async {
        let rig = SharedQuota::start(1, quota).await?;
        pass(2 * HOUR).await;
        anyhow::Ok(row("one node", &rig, Target::None))
    })?;
    let [together, least] = tokio_on_paused_time().block_on(async {
        let rig = SharedQuota::start(NODES, quota).await?;
        pass(HOUR).await;
        let before = rig.points().await?;
        pass(HOUR).await;
        let spent = Vec::from_iter(rig.points().await?.iter().zip(before).map(|(now, before)| now - before));
        let least = Row::ratio(
            "points in the second hour, of the node that got least : an even share",
            spent.iter().copied().min().unwrap_or(0) as f64,
            spent.iter().sum::<u64>() as f64 / NODES as f64,
            AtLeast(0.5),
        );
        anyhow::Ok([row("three nodes", &rig, AtMost(1.0)), least])
    })?;
    let with_kill = tokio_on_paused_time().block_on(async {
        let mut rig = SharedQuota::start(NODES, quota).await?;
        pass(HOUR).await;
        rig.kill_one().await?;
        pass(HOUR).await;
        anyhow::Ok(row("three nodes, one killed midway", &rig, AtMost(1.0)))
    })?;
    Ok(vec![alone, together, with_kill, least])
}
