//! The [`Load`] is the agents at work, and the [`Scene`] what they share.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, atomic::AtomicU32},
};

use anyhow::{Context, Result};
use fastrand::Rng;
use tokio::{sync::watch, task::JoinSet, time::timeout};

use super::{
    AGENTS, PATIENCE, Subject, Tally, agent,
    link::{Life, Link},
    processes::Processes,
};
use crate::{github::Repo, node::Node};

pub(super) struct Scene {
    pub(super) subject: Subject,
    pub(super) link: Link,
    pub(super) repo: Repo,
    pub(super) processes: Processes,
    /// Where long commands run.
    pub(super) folder: PathBuf,
    /// It rises as a node is paused and again as it resumes, so it is odd during a pause.
    pub(super) pause_edges: AtomicU32,
    tally: Mutex<Tally>,
}

impl Scene {
    pub(super) fn count(&self, counter: impl FnOnce(&mut Tally) -> &mut u32) {
        *counter(&mut self.tally.lock().unwrap()) += 1;
    }
}

pub(super) struct Load {
    agents: JoinSet<Result<()>>,
    pub(super) scene: Arc<Scene>,
    pub(super) lives: watch::Sender<Option<Life>>,
}

impl Load {
    /// The agents use the GitHub, folder and runtime of `node`, and wait for the first life.
    pub(super) fn start(subject: Subject, node: &Node, rng: &mut Rng) -> Result<Self> {
        let (lives, link) = Link::new(subject);
        let scene = Arc::new(Scene {
            subject,
            link,
            repo: node.github.repo("acme/app"),
            processes: Processes::new(node.work())?,
            folder: node.work(),
            pause_edges: AtomicU32::new(0),
            tally: Mutex::new(Tally {
                subject,
                ..Tally::default()
            }),
        });
        let mut agents = JoinSet::new();
        for number in 0..AGENTS {
            agents.spawn_on(agent::work(scene.clone(), number, rng.fork()), node.runtime().handle());
        }
        Ok(Self { agents, scene, lives })
    }

    pub(super) fn tally(&self) -> Tally {
        *self.scene.tally.lock().unwrap()
    }

    /// Fails if an agent has met a violation.
    pub(super) fn check(&mut self) -> Result<()> {
        self.agents.try_join_next().map_or(Ok(()), |agent| agent?)
    }

    /// In the last life, waits for every agent to collect what it is owed and stop its thread.
    pub(super) async fn finish(&mut self) -> Result<()> {
        while let Some(agent) = timeout(2 * PATIENCE, self.agents.join_next())
            .await
            .context("a call hangs")?
        {
            agent??;
        }
        Ok(())
    }
}
