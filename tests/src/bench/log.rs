//! What a very large log costs: the real node's memory, and the picker's time beside a plain read.

use std::{
    fs::{self, File},
    hint::black_box,
    io::Read,
    path::Path,
    time::Instant,
};

use anyhow::{Result, ensure};
use wakeful_forge::LogPicker;

use super::{
    Row, Scale,
    Target::{self, AtLeast, AtMost},
    fleet::Served,
};
use crate::{
    github::{Pull, runner_log},
    node::Node,
};

/// Not scaled: it is the most that the node downloads.
const LOG_BYTES: usize = 64 << 20;
/// About what a connection gives at once.
const CHUNK_BYTES: usize = 64 << 10;
const ROUNDS: usize = 5;
const CAUSE: &str = "error: the ledger does not balance";

pub(super) fn rows(_: Scale) -> Result<Vec<Row>> {
    let mut node = Node::stopped();
    let log = log_of(LOG_BYTES);
    let file = node.work().join("job.log");
    fs::write(&file, &log)?;
    let plain = best_speed(&file, || |chunk: &[u8]| _ = black_box(chunk))?;
    let picked = best_speed(&file, || {
        let mut picker = LogPicker::default();
        move |chunk: &[u8]| black_box(&mut picker).push(chunk)
    })?;

    let process = Served::start(&mut node)?.process;
    let pull = node.github.repo("acme/app").open_pull("A change");
    node.ok(&["watch", "pr", &pull.url()]);
    // A small log first, so that the code and the connection which any log needs are not counted.
    fail_with(&node, &pull, log_of(CHUNK_BYTES))?;
    process.reset_peak_rss()?;
    let before = process.peak_rss()?;
    fail_with(&node, &pull, log)?;
    let added = process.peak_rss()? - before;
    Ok(vec![
        Row::count("MiB that a 64 MiB log adds to the node's peak RSS", added, AtMost(8.0)),
        Row::count("MB a second at which a 64 MiB log is picked", picked, AtLeast(100.0)),
        Row::ratio(
            "the same : a plain read of the same bytes, from the page cache",
            picked,
            plain,
            Target::None,
        ),
    ])
}

/// A test run's log of just under `bytes`, with colours, warnings and near misses, and its cause far from the end.
fn log_of(bytes: usize) -> String {
    let line = |number: usize| match number % 50 {
        0 => format!(
            "warning: unused variable `row_{number}` at src/ledger/part_{}.rs:12:9",
            number % 97
        ),
        1 => format!("test ledger::errors::reports_failure_{number} ... ok"),
        2..10 => format!("\u{1b}[1;32m   Compiling\u{1b}[0m ledger-part-{number} v0.3.1 (/home/runner/work/app)"),
        _ => format!("test ledger::accounts::balances_after_transfer_{number} ... ok"),
    };
    // Each line gains a timestamp and a line break, and the runner adds lines of its own.
    let mut left = bytes - 1024;
    let mut lines = Vec::new();
    for text in (0..).map(line) {
        let Some(rest) = left.checked_sub(text.len() + 30) else {
            break;
        };
        left = rest;
        lines.push(text);
    }
    lines.insert(lines.len() * 3 / 4, CAUSE.into());
    runner_log("cargo test", &lines.join("\n"))
}

/// The most MB a second at which a file goes, in chunks, into a new sink.
fn best_speed<S: FnMut(&[u8])>(path: &Path, new_sink: impl Fn() -> S) -> Result<f64> {
    let mut buffer = vec![0; CHUNK_BYTES];
    let mut best = 0.0_f64;
    for _ in 0..ROUNDS {
        let mut file = File::open(path)?;
        let mut sink = new_sink();
        let began = Instant::now();
        while let read @ 1.. = file.read(&mut buffer)? {
            sink(&buffer[..read]);
        }
        best = best.max(file.metadata()?.len() as f64 / 1e6 / began.elapsed().as_secs_f64());
    }
    Ok(best)
}

/// Fails a job on a new head, and returns once a wake has given the cause.
fn fail_with(node: &Node, pull: &Pull, log: String) -> Result<()> {
    node.github.atomically(|| {
        let job = pull.push().check("test");
        job.set_log(log);
        job.fail();
    });
    let wake = node.words(&["wait"]).stdout;
    ensure!(wake.contains(CAUSE), "the wake does not give the cause: {wake}");
    Ok(())
}
