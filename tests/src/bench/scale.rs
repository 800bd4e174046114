//! The real node with 100,000 watches: its memory, its restart, and what it costs when idle.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::{
    Row, Scale,
    Target::AtMost,
    bare,
    fleet::{self, Served, WATCHES_A_THREAD},
};
use crate::{
    node::{Node, Signal},
    sim::timer,
};

/// Twice the scheduler's longest sleep, so that its ticks are counted.
const IDLE_FOR: Duration = Duration::from_secs(61);

const CACHE_MIB: f64 = 4.0;
/// The best of these counts, on each side.
const TRIES: usize = 5;

pub(super) fn rows(scale: Scale) -> Result<Vec<Row>> {
    let (watches, mut node) = (scale.of(100_000), Node::stopped());
    let actors = watches + watches / WATCHES_A_THREAD;
    // An empty process and the store's cache do not shrink with the run, so a small one leaves them out.
    let (mut empty, no_actors) = match scale {
        Scale::Full => Default::default(),
        Scale::Tenth => (restart(&mut node, 0)?, bare::measure(0)?),
    };
    fleet::populate(
        &node.home().join("store.redb"),
        &node.github,
        watches,
        fleet::mixed(&node.github),
    )?;
    if scale == Scale::Tenth {
        empty.1 += (node.home().join("store.redb").metadata()?.len() as f64 / 1024.0 / 1024.0).min(CACHE_MIB);
    }
    let (mut seconds, mut rss) = ([f64::MAX; 2], [f64::MAX; 2]);
    for _ in 0..TRIES {
        for (side, (run, fixed)) in [
            (restart(&mut node, watches)?, empty),
            (bare::measure(actors)?, no_actors),
        ]
        .iter()
        .enumerate()
        {
            seconds[side] = seconds[side].min(run.0 - fixed.0);
            rss[side] = rss[side].min(run.1 - fixed.1);
        }
    }
    Ok(vec![
        Row::ratio(
            format!("MiB of RSS, {watches} watches : {actors} bare actors"),
            rss[0],
            rss[1],
            AtMost(1.5),
        ),
        Row::ratio(
            format!("seconds from a restart until {watches} watches are armed : spawning those"),
            seconds[0],
            seconds[1],
            AtMost(3.0),
        ),
    ])
}

/// The seconds until the node has armed its watches, and its RSS.
fn restart(node: &mut Node, watches: usize) -> Result<(f64, f64)> {
    let began = Instant::now();
    let served = Served::start(node)?;
    node.runtime().block_on(served.armed(watches))?;
    let measured = (began.elapsed().as_secs_f64(), served.process.rss()?);
    node.signal(Signal::KILL);
    Ok(measured)
}

pub(super) fn idle(scale: Scale) -> Result<Vec<Row>> {
    let (watches, mut node) = (scale.of(100_000), Node::stopped());
    fleet::populate(&node.home().join("store.redb"), &node.github, watches, |_| timer("20h"))?;
    let served = Served::start(&mut node)?;
    node.runtime().block_on(served.armed(watches))?;
    std::thread::sleep(Duration::from_secs(2));
    let (cpu, written) = (served.process.cpu()?, served.process.bytes_written()?);
    ensure!(
        !cpu.is_zero() && written > 0.0,
        "this kernel does not count a process's time or writes"
    );
    std::thread::sleep(IDLE_FOR);
    let percent = 100.0 * served.process.cpu()?.saturating_sub(cpu).div_duration_f64(IDLE_FOR);
    Ok(vec![
        Row::count(
            format!("bytes written, idle with {watches} distant timers"),
            served.process.bytes_written()? - written,
            AtMost(0.0),
        ),
        Row::count("percent of a core, the same", percent, AtMost(0.1)),
    ])
}
