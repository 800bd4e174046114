//! How long one start or one wake takes, in an embedded runtime on a real store.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use bytes::Bytes;
use tokio::sync::mpsc;
use wakeful_actors::{BoxFuture, Host, Runtime, Seams, Timing};
use wakeful_github::{Transport, TransportError};
use wakeful_protocol::{Answer, ThreadId, Turn, Wake};

use super::{
    Row, Scale,
    Target::{self, AtMost},
    fleet::{self, WATCHES_A_THREAD, eventually},
    percentile,
    starts::raw_commits,
};
use crate::{
    github::SimGitHub,
    sim::{SECOND, SimLogin, pr, timer},
};

const SAMPLES: usize = 500;
const WAKES_APART: usize = 10;
const PATIENCE: Duration = Duration::from_secs(60);

/// Says when each wake was offered.
struct Stopwatch(mpsc::UnboundedSender<(ThreadId, Instant)>);

impl Host for Stopwatch {
    fn deliver<'a>(&'a self, wake: &'a Wake) -> BoxFuture<'a, Answer> {
        _ = self.0.send((wake.thread.clone(), Instant::now()));
        Box::pin(async { Answer::Accepted })
    }
}

/// GitHub, and when it last gave the remarks of each pull request.
#[derive(Clone)]
struct Timed(SimGitHub, Arc<Mutex<BTreeMap<String, Instant>>>);

impl Transport for Timed {
    fn send(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Bytes>, TransportError>> {
        let Self(github, answered) = self.clone();
        // Off the runtime's own threads, as a real server is.
        let answer = tokio::task::spawn_blocking(move || {
            let asked: serde_json::Value = serde_json::from_slice(request.body()).expect("a request is JSON");
            let answer = tokio::runtime::Handle::current().block_on(github.send(request));
            let ids = asked["variables"]["ids"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|_| asked["operationName"] == "PullActivity");
            answered
                .lock()
                .unwrap()
                .extend(ids.filter_map(|id| Some((id.as_str()?.to_owned(), Instant::now()))));
            answer
        });
        Box::pin(async {
            answer
                .await
                .unwrap_or(Err(TransportError::Broken("the run is over".into())))
        })
    }
}

struct Embedded {
    runtime: Runtime,
    offers: mpsc::UnboundedReceiver<(ThreadId, Instant)>,
}

impl Embedded {
    async fn open(folder: &tempfile::TempDir, github: Timed, watches: usize) -> Result<Self> {
        let (stopwatch, offers) = mpsc::unbounded_channel();
        let mut timing = Timing::default();
        timing.min_interval = SECOND;
        let builder = Runtime::builder()
            .store(folder.path().join("store"))
            .timing(timing)
            .host(Stopwatch(stopwatch));
        let runtime = builder
            .seams(Seams {
                transport: Some(Arc::new(github)),
                ..Seams::default()
            })
            .github(SimLogin::default())
            .start()
            .await?;
        eventually("every watch to run", async || {
            Ok((runtime.status().await?.watches == watches as u64).then_some(()))
        })
        .await?;
        tokio::time::sleep(SECOND).await;
        Ok(Self { runtime, offers })
    }

    async fn offer(&mut self) -> Result<(ThreadId, Instant)> {
        tokio::time::timeout(PATIENCE, self.offers.recv())
            .await
            .ok()
            .flatten()
            .context("no wake came")
    }

    /// The time of a start in a thread, and from the end of its turn until a held wake is offered.
    async fn sample(&mut self, thread: &ThreadId) -> Result<[Duration; 2]> {
        self.runtime.update(thread, Turn::Running.into()).await?;
        let began = Instant::now();
        self.runtime.start(thread, timer("0s")).await?;
        let (start, began) = (began.elapsed(), Instant::now());
        self.runtime.update(thread, Turn::Idle.into()).await?;
        let wake = self.offer().await?.1 - began;
        // So that storing the acceptance is not charged to the next sample.
        self.runtime.thread(thread).await?;
        Ok([start, wake])
    }
}

fn github() -> Timed {
    let github = SimGitHub::new(Arc::new(jiff::Timestamp::now));
    github.set_hourly_limit(100_000_000);
    Timed(github, Arc::default())
}

/// Both sizes run side by side and are sampled in turn, so that the disk's moods fall on both.
pub(super) fn growth(scale: Scale) -> Result<Vec<Row>> {
    let (sizes, github) = ([scale.of(100_000), scale.of(10_000)], github());
    let folders = [tempfile::tempdir()?, tempfile::tempdir()?];
    for (folder, watches) in folders.iter().zip(sizes) {
        fleet::populate(&folder.path().join("store"), &github.0, watches, |_| timer("20h"))?;
    }
    let mut samples = [[Vec::new(), Vec::new()], [Vec::new(), Vec::new()]];
    super::tokio_on_every_core().block_on(async {
        let mut runtimes = [
            Embedded::open(&folders[0], github.clone(), sizes[0]).await?,
            Embedded::open(&folders[1], github, sizes[1]).await?,
        ];
        for number in 0..SAMPLES {
            for (size, runtime) in runtimes.iter_mut().enumerate() {
                let times = runtime
                    .sample(&fleet::thread(number * 7919 % (sizes[size] / WATCHES_A_THREAD)))
                    .await?;
                for (samples, time) in samples.iter_mut().zip(times) {
                    samples[size].push(time);
                }
            }
        }
        anyhow::Ok(())
    })?;
    let row = |(what, [large, small]): (&str, [Vec<Duration>; 2])| {
        let measure = format!("median ms for one {what}, at {} watches : at {}", sizes[0], sizes[1]);
        Row::ratio(measure, percentile(large, 0.5), percentile(small, 0.5), AtMost(1.5))
    };
    Ok(["start", "wake"].into_iter().zip(samples).map(row).collect())
}

/// Every watch is on a pull request of its own, and in each pass one thread in ten gets a remark.
pub(super) fn answer_to_offer(scale: Scale) -> Result<Vec<Row>> {
    let (watches, github, folder) = (scale.of(10_000), github(), tempfile::tempdir()?);
    let pulls = fleet::quiet_pulls(&github.0, watches);
    let every_15s = |number: usize| {
        let mut request = pr(&pulls[number]);
        request.every = Some(15 * SECOND);
        request
    };
    fleet::populate(&folder.path().join("store"), &github.0, watches, every_15s)?;
    let copy = folder.path().join("copy");
    std::fs::copy(folder.path().join("store"), &copy)?;
    std::fs::File::open(&copy)?.sync_all()?;
    let raw = percentile(raw_commits(&copy, SAMPLES, 1)?, 0.5);
    let mut samples = Vec::new();
    let status = super::tokio_on_every_core().block_on(async {
        let mut embedded = Embedded::open(&folder, github.clone(), watches).await?;
        for pass in 0..4 {
            let threads = (pass..watches / WATCHES_A_THREAD).step_by(WAKES_APART);
            let remarked: BTreeMap<_, _> = threads
                .map(|number| (fleet::thread(number), &pulls[number * WATCHES_A_THREAD]))
                .collect();
            for pull in remarked.values() {
                pull.comment("alice", "One more thing.");
            }
            for _ in &remarked {
                let (thread, offered) = embedded.offer().await?;
                samples.push(offered - github.1.lock().unwrap()[&remarked[&thread].node_id()]);
            }
        }
        anyhow::Ok(embedded.runtime.status().await?)
    })?;
    let (p99, commit) = (
        percentile(samples, 0.99),
        1000.0 * status.store_write_seconds / status.store_writes as f64,
    );
    Ok(vec![
        Row::ratio(
            format!("p99 ms from a read's answer to the offer, {watches} watches : the store's mean commit"),
            p99,
            commit,
            AtMost(20.0),
        ),
        Row::ratio(
            "the same : raw redb's median commit of one record, on an idle machine",
            p99,
            raw,
            Target::None,
        ),
    ])
}
