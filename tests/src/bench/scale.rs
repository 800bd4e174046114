//! The real node with 100,000 watches: its memory, its restart, and what it costs when idle.

use std::time::{Duration, Instant};

use anyhow::Result;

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

/// Longer than the scheduler's longest sleep, so that its tick is counted.
const IDLE_FOR: Duration = Duration::from_secs(31);

pub(super) fn rows(scale: Scale) -> Result<Vec<Row>> {
    let (watches, mut node) = (scale.of(100_000), Node::stopped());
    let actors = watches + watches / WATCHES_A_THREAD;
    fleet::populate(&node.home().join("store.redb"), &node.github, watches, fleet::mixed(&node.github))?;
    let (mut restart, mut spawning, mut rss, mut bare_rss) = (f64::MAX, f64::MAX, 0.0, 0.0);
    for _ in 0..3 {
        let began = Instant::now();
        let served = Served::start(&mut node)?;
        node.runtime().block_on(served.armed(watches))?;
        (restart, rss) = (restart.min(began.elapsed().as_secs_f64()), served.process.rss()?);
        node.signal(Signal::KILL);
        let bare = bare::measure(actors)?;
        (spawning, bare_rss) = (spawning.min(bare.0), bare.1);
    }
    Ok(vec![
        Row::ratio(format!("MiB of RSS, {watches} watches : {actors} bare actors"), rss, bare_rss, AtMost(1.5)),
        Row::ratio(
            format!("seconds from a restart until {watches} watches are armed : spawning those"),
            restart,
            spawning,
            AtMost(3.0),
        ),
    ])
}

pub(super) fn idle(scale: Scale) -> Result<Vec<Row>> {
    let (watches, mut node) = (scale.of(100_000), Node::stopped());
    fleet::populate(&node.home().join("store.redb"), &node.github, watches, |_| timer("20h"))?;
    let served = Served::start(&mut node)?;
    node.runtime().block_on(served.armed(watches))?;
    std::thread::sleep(Duration::from_secs(2));
    let (cpu, written) = (served.process.cpu()?, served.process.bytes_written()?);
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
