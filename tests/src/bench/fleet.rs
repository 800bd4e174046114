//! Stores with very many watches in them, and the real node serving one.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use tonic::transport::{Channel, Endpoint};
use wakeful_actors::{Runtime, Seams};
use wakeful_protocol::{
    ThreadId, WatchRequest,
    grpc::v1::{self, node_client::NodeClient, wakeful_client::WakefulClient},
};
use wakeful_storage::{Commit, MemoryStore, RedbStore, Revision, SoleOwner, Store};

use super::process::Process;
use crate::{
    github::{Pull, SimGitHub},
    node::Node,
    sim::{HOUR, SimLogin, pr, timer},
};

pub(super) const WATCHES_A_THREAD: usize = 4;
const PATIENCE: Duration = Duration::from_secs(120);

pub(super) fn thread(number: usize) -> ThreadId {
    format!("thread-{number:06}").parse().expect("that is an id")
}

/// Pull requests as they usually are when quiet: green, with a comment and a review.
pub(super) fn quiet_pulls(github: &SimGitHub, count: usize) -> Vec<Pull> {
    let pull = |number: usize| {
        let pull = github.repo(&format!("acme/app{}", number / 100)).open_pull("A change");
        let run = pull.head().workflow("CI");
        for job in ["build", "lint", "test"].map(|name| run.job(name)) {
            job.pass();
        }
        pull.comment("alice", "Thank you for this.");
        pull.review("bob", crate::github::Verdict::Commented, "One question.")
            .comment("src/a.rs", "Why?");
        pull
    };
    (0..count).map(pull).collect()
}

/// Half hourly pull request watches, over 1,000 pull requests, and half distant timers.
pub(super) fn mixed(github: &SimGitHub) -> impl Fn(usize) -> WatchRequest + use<> {
    let pulls = quiet_pulls(github, 1000);
    move |number| {
        let mut request = if number % 2 == 0 {
            timer("20h")
        } else {
            pr(&pulls[number / 2 % pulls.len()])
        };
        request.every = (number % 2 == 1).then_some(HOUR);
        request
    }
}

/// Writes a store of `watches`, four to a thread. They are really started, but in memory, which is far quicker.
pub(super) fn populate(
    file: &Path,
    github: &SimGitHub,
    watches: usize,
    request: impl Fn(usize) -> WatchRequest,
) -> Result<()> {
    super::tokio_on_every_core().block_on(async {
        let memory = MemoryStore::default();
        let seams = Seams {
            ownership: Some(Arc::new(SoleOwner(Arc::new(memory.clone())))),
            transport: Some(Arc::new(github.clone())),
            ..Seams::default()
        };
        let runtime = Runtime::builder()
            .seams(seams)
            .github(SimLogin::default())
            .start()
            .await?;
        let start = async |number| {
            let started = runtime
                .start(&thread(number / WATCHES_A_THREAD), request(number))
                .await?;
            ensure!(
                started.watch.last_error.is_none() && !started.existing,
                "a watch did not start well: {}",
                started.text
            );
            Ok(())
        };
        stream::iter(0..watches)
            .map(start)
            .buffer_unordered(4000)
            .try_collect::<()>()
            .await?;
        runtime.shutdown().await;

        let disk = RedbStore::open(file)?;
        let copies = memory.scan(None, usize::MAX).await?.into_iter().map(|stored| {
            disk.commit(Commit {
                thread: stored.thread,
                expected: Revision::ABSENT,
                put: stored.records.into_iter().collect(),
                delete: Vec::new(),
            })
        });
        stream::iter(copies)
            .buffer_unordered(1000)
            .map_ok(drop)
            .try_collect::<()>()
            .await?;
        disk.close().await;
        Ok(())
    })
}

/// The real node, as its gRPC clients see it.
#[derive(Clone)]
pub(super) struct Served {
    pub(super) api: WakefulClient<Channel>,
    pub(super) process: Process,
}

impl Served {
    /// Starts the node, and returns once it answers.
    pub(super) fn start(node: &mut Node) -> Result<Self> {
        node.launch(&[]);
        Self::reach(node)
    }

    /// Returns once a node that has been started answers.
    pub(super) fn reach(node: &Node) -> Result<Self> {
        let socket = Endpoint::new(format!("unix://{}", node.home().join("node.sock").display()))?;
        node.runtime().block_on(async {
            let channel = eventually("the node to answer", async || Ok(socket.connect().await.ok())).await?;
            let hello = NodeClient::new(channel.clone())
                .hello(v1::HelloRequest::default())
                .await?;
            Ok(Self {
                api: WakefulClient::new(channel),
                process: Process(hello.get_ref().pid),
            })
        })
    }

    pub(super) async fn status(&self) -> Result<v1::Status> {
        Ok(self.api.clone().get_status(v1::GetStatusRequest {}).await?.into_inner())
    }

    pub(super) async fn start_watch(&self, thread: &ThreadId, request: WatchRequest) -> Result<()> {
        Ok(self
            .api
            .clone()
            .start_watch(v1::StartWatchRequest::new(thread, request))
            .await
            .map(drop)?)
    }

    /// Returns once every watch has an actor, and those that were spawned last know when they look next.
    pub(super) async fn armed(&self, watches: usize) -> Result<()> {
        eventually("every watch to run", async || {
            Ok((self.status().await?.watches == watches as u64).then_some(()))
        })
        .await?;
        let threads = watches / WATCHES_A_THREAD;
        for number in (0..threads).rev().step_by(threads.div_ceil(20).max(1)) {
            eventually("every watch to be armed", async || {
                let view = self
                    .api
                    .clone()
                    .get_thread(v1::GetThreadRequest {
                        thread: thread(number).to_string(),
                    })
                    .await?;
                Ok(view
                    .get_ref()
                    .watches
                    .iter()
                    .all(|watch| watch.next_look.is_some())
                    .then_some(()))
            })
            .await?;
        }
        Ok(())
    }
}

pub(super) async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> Result<Option<T>>) -> Result<T> {
    let began = Instant::now();
    loop {
        if let Some(found) = attempt().await? {
            return Ok(found);
        }
        (began.elapsed() < PATIENCE)
            .then_some(())
            .with_context(|| format!("timed out waiting for {what}"))?;
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}
