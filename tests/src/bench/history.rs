//! Whether a start costs the real node more for the watches that its thread has had.

use anyhow::{Context, Result};
use wakeful_protocol::{ThreadId, Turn, grpc::v1};

use super::{
    Row, Scale,
    Target::AtMost,
    fleet::{self, Served},
};
use crate::{node::Node, sim::timer};

/// Not scaled: a tenth of them would not reach the limit on ended watches.
const STARTS: usize = 2000;
const SAMPLE: usize = 200;
/// Threads that are filled one after another. Their costs are added up.
const THREADS: usize = 3;
const FLAT: f64 = 1.5;

/// What becomes of each timer's news.
#[derive(Clone, Copy)]
enum News {
    Held,
    Accepted,
}

#[derive(Default)]
struct Cost {
    cpu_millis: f64,
    kibibytes: f64,
}

pub(super) fn rows(_: Scale) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (news, words) in [(News::Held, "held"), (News::Accepted, "accepted")] {
        let mut node = Node::stopped();
        let served = Served::start(&mut node)?;
        let (early, late) = node.runtime().block_on(costs(&served, news))?;
        let row = |what: &str, late: f64, early: f64| {
            let first_late = STARTS - SAMPLE + 1;
            let measure =
                format!("{what} a start, news {words}: starts {first_late} to {STARTS} of a thread : 1 to {SAMPLE}");
            let starts = (THREADS * SAMPLE) as f64;
            Row::ratio(measure, late / starts, early / starts, AtMost(FLAT))
        };
        rows.push(row("ms of CPU", late.cpu_millis, early.cpu_millis));
        rows.push(row("KiB written", late.kibibytes, early.kibibytes));
    }
    Ok(rows)
}

/// The cost of each thread's first starts, and of its last.
async fn costs(served: &Served, news: News) -> Result<(Cost, Cost)> {
    let (mut early, mut late) = (Cost::default(), Cost::default());
    // A cold node would flatter the ratio.
    fire(served, &fleet::thread(THREADS), News::Accepted, SAMPLE).await?;
    for thread in (0..THREADS).map(fleet::thread) {
        if let News::Held = news {
            served
                .api
                .clone()
                .update_thread(v1::UpdateThreadRequest::new(&thread, Turn::Running.into()))
                .await?;
        }
        early.add(served, fire(served, &thread, news, SAMPLE)).await?;
        fire(served, &thread, news, STARTS - 2 * SAMPLE).await?;
        late.add(served, fire(served, &thread, news, SAMPLE)).await?;
    }
    Ok((early, late))
}

impl Cost {
    async fn add(&mut self, served: &Served, work: impl Future<Output = Result<()>>) -> Result<()> {
        let (cpu, bytes) = (served.process.cpu_of_threads()?, served.process.bytes_written()?);
        work.await?;
        self.cpu_millis += served.process.cpu_of_threads()?.saturating_sub(cpu).as_secs_f64() * 1000.0;
        self.kibibytes += (served.process.bytes_written()? - bytes) / 1024.0;
        Ok(())
    }
}

/// Starts timers one after another, each of which fires at once.
async fn fire(served: &Served, thread: &ThreadId, news: News, count: usize) -> Result<()> {
    for _ in 0..count {
        served.start_watch(thread, timer("0s")).await?;
        if let News::Accepted = news {
            accept_one(served, thread).await?;
        }
    }
    Ok(())
}

/// Takes a wake and leaves, as `wakeful wait` does. A subscriber that stayed would keep the thread's actor loaded.
async fn accept_one(served: &Served, thread: &ThreadId) -> Result<()> {
    let mut api = served.api.clone();
    let request = v1::SubscribeRequest {
        thread: thread.to_string(),
        ..Default::default()
    };
    let mut notices = api.subscribe(request).await?.into_inner();
    loop {
        let notice = notices
            .message()
            .await?
            .context("the subscription ended with no wake")?;
        if let Some(v1::notice::Kind::Wake(wake)) = notice.kind {
            api.acknowledge(v1::AcknowledgeRequest {
                wake: wake.id,
                ..Default::default()
            })
            .await?;
            return Ok(());
        }
    }
}
