//! GitHub's points over a simulated hour.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use futures::{StreamExt, stream};
use jiff::Timestamp;
use wakeful_actors::{Builder, Limits};
use wakeful_protocol::EventKind;

use super::{Row, Scale, Target::AtMost, fleet, tokio_on_paused_time};
use crate::{
    github::{Job, Logged, Pull},
    sim::{HOUR, MINUTE, Rig, SECOND, pass, pr},
};

const QUOTA: u64 = 5000;

pub(super) fn rows(scale: Scale) -> Result<Vec<Row>> {
    Ok([
        tokio_on_paused_time().block_on(roomy(scale))?,
        tokio_on_paused_time().block_on(crowded(scale))?,
    ]
    .concat())
}

fn ninety_percent(builder: Builder) -> Builder {
    let mut limits = Limits::default();
    limits.quota_percent = 90;
    builder.limits(limits)
}

/// Watches quiet pull requests, each from a thread of its own.
pub(super) async fn watch(rig: &Rig, count: usize) -> Vec<Pull> {
    let pulls = fleet::quiet_pulls(&rig.github, count);
    let start = async |number: usize| {
        rig.runtime
            .start(&fleet::thread(number), pr(&pulls[number]))
            .await
            .map(drop)
            .expect("it starts")
    };
    stream::iter(0..count)
        .map(start)
        .buffer_unordered(64)
        .collect::<()>()
        .await;
    pulls
}

/// A thousand pull requests, with quota to spare.
async fn roomy(scale: Scale) -> Result<Vec<Row>> {
    let (count, rig) = (scale.of(1000), Rig::with(ninety_percent).await);
    let pulls = watch(&rig, count).await;
    pass(HOUR + 30 * SECOND).await;
    rig.host.take_accepted();
    let before = rig.github.totals().points;
    ensure!(
        rig.wakes_in(HOUR).await.is_empty(),
        "a quiet pull request woke its thread"
    );
    let quiet = (rig.github.totals().points - before) as f64 / count as f64;
    let busy: Vec<_> = pulls.iter().step_by(20).collect();
    rig.github.take_log();
    let (points, slowest) = busy_hour(&rig, &busy).await?;
    // Otherwise the governor would keep the total down by itself.
    let is_look = |request: &&Logged| ["PullFingerprints", "PullsJoined"].contains(&&*request.operation);
    let looks: usize = rig.github.log().iter().filter(is_look).map(|request| request.ids).sum();
    ensure!(
        looks >= count * 64,
        "intervals stretched: there were {looks} looks in 65 minutes"
    );
    // However few are busy, they cost a request of each sort, so a smaller run cannot cost a tenth.
    let most = 4000.0 * count as f64 / 1000.0 + if scale == Scale::Full { 0.0 } else { 200.0 };
    Ok(vec![
        Row::count(
            format!("points an hour for each of {count} quiet pull requests"),
            quiet,
            AtMost(3.0),
        ),
        Row::count(
            format!(
                "points an hour in all, with {} running CI and getting remarks",
                busy.len()
            ),
            points,
            AtMost(most),
        ),
        Row::count(
            "seconds until an event is told, at worst, in that hour",
            slowest,
            AtMost(120.0),
        ),
    ])
}

/// Ten times as many as the quota can keep at their pace.
async fn crowded(scale: Scale) -> Result<Vec<Row>> {
    let (count, rig) = (scale.of(10_000), Rig::new().await);
    let pulls = watch(&rig, count).await;
    pass(2 * HOUR).await;
    rig.host.take_accepted();
    let busy: Vec<_> = pulls.iter().step_by(200).collect();
    // A pull request that was quiet is slow to be noticed, and keeps its pace from then on.
    for pull in &busy {
        pull.head().check("deploy");
    }
    pass(HOUR).await;
    let (_, slowest) = busy_hour(&rig, &busy).await?;
    let began = rig.clock.now();
    for pull in &pulls {
        pull.merge("alice");
    }
    let mut told = 0;
    while told < count && rig.clock.now() < began + 6 * HOUR {
        told += rig
            .events_in(MINUTE)
            .await
            .iter()
            .filter(|event| matches!(event, EventKind::Merged(_)))
            .count();
    }
    let points = costliest_hour(&rig.github.log()) as f64;
    Ok(vec![
        Row::count(
            format!("points in the costliest hour of {count} pull requests, from their starts to their merges"),
            points,
            AtMost(QUOTA as f64 / 2.0),
        ),
        Row::count(
            format!(
                "seconds until an event is told, at worst, for the {} that are busy",
                busy.len()
            ),
            slowest,
            AtMost(120.0),
        ),
        Row::count(
            "minutes until all are told, when all are merged at once",
            rig.clock.now().duration_since(began).as_mins() as f64,
            AtMost(180.0),
        ),
    ])
}

/// Each of `busy` has CI running for an hour, and every five minutes a job fails and someone remarks. Gives the points
/// spent, and the longest that an event took.
pub(super) async fn busy_hour(rig: &Rig, busy: &[&Pull]) -> Result<(f64, f64)> {
    let mut jobs: Vec<Job> = busy.iter().map(|pull| pull.head().check("first job")).collect();
    let (before, mut points) = (rig.github.totals().points, 0);
    let (mut untold, mut slowest) = (BTreeMap::<String, Timestamp>::new(), 0);
    for second in 0..3600 + 300 {
        for (at, pull) in busy
            .iter()
            .enumerate()
            .filter(|(at, _)| second < 3600 && second % 300 == at * 300 / busy.len())
        {
            let done = std::mem::replace(&mut jobs[at], pull.head().check(&format!("job {second}")));
            done.fail();
            let remark = format!("remark {at} {second}");
            pull.comment("alice", &remark);
            untold.extend([remark, done.database_id().to_string()].map(|key| (key, rig.clock.now())));
        }
        for event in rig.events_in(SECOND).await {
            let keys = match event {
                EventKind::Remark(remark) => Vec::from_iter(remark.snippet),
                EventKind::ChecksFailed { checks, .. } => checks
                    .iter()
                    .filter_map(|check| Some(check.url.as_ref()?.rsplit('/').next()?.into()))
                    .collect(),
                _ => Vec::new(),
            };
            let waits = keys
                .iter()
                .filter_map(|key| untold.remove(key))
                .map(|since| rig.clock.now().duration_since(since).as_secs());
            slowest = waits.fold(slowest, i64::max);
        }
        if second == 3599 {
            points = rig.github.totals().points - before;
        }
    }
    ensure!(untold.is_empty(), "{} events were never told", untold.len());
    Ok((points as f64, slowest as f64))
}

pub(super) fn costliest_hour(log: &[Logged]) -> u64 {
    let hour = |from: usize| {
        log[from..]
            .iter()
            .take_while(move |request| request.at < log[from].at + HOUR)
    };
    (0..log.len())
        .map(|from| hour(from).map(|request| request.cost).sum())
        .max()
        .unwrap_or(0)
}
