//! The real node beside real `gh pr checks --watch` processes, on one simulated GitHub.

use std::{env, path::PathBuf, process::Stdio, thread, time::Duration};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};

use super::{
    Row, Scale,
    Target::{AtLeast, AtMost},
    fleet::{self, Served, WATCHES_A_THREAD},
    process::Process,
};
use crate::{
    github::Pull,
    node::{Node, Running, until},
    sim::pr,
};

/// Not scaled: a tenth of them would fill no batch.
const PULLS: usize = 50;
const INTERVALS: u32 = 5;

pub(super) fn rows(scale: Scale) -> Result<Vec<Row>> {
    let every = Duration::from_secs(if scale == Scale::Full { 10 } else { 2 });
    let mut node = Node::stopped();
    // `gh` exits once the checks are over, so they must be running.
    let pulls: Vec<_> = (0..PULLS)
        .map(|_| node.github.repo("acme/busy").open_pull("A change"))
        .collect();
    for pull in &pulls {
        pull.head().workflow("CI").job("test");
    }

    let (gh_requests, gh_pss, gh_rss) = {
        let watchers = watch_with_gh(&node, every)?;
        let requests = requests_an_interval(&node, every);
        ensure!(
            requests > 0.8 * PULLS as f64,
            "gh made only {requests} requests an interval"
        );
        let processes = || watchers.iter().map(|watcher| Process(watcher.id()));
        let rss = processes().map(Process::rss).sum::<Result<f64>>()? / PULLS as f64;
        (requests, processes().map(Process::pss).sum::<Result<f64>>()?, rss)
    };

    let served = Served::start(&mut node)?;
    watch(&node, &served, &pulls, every)?;
    let (requests, pss) = (requests_an_interval(&node, every), served.process.pss()?);
    let many = scale.of(1000);
    watch(&node, &served, &fleet::quiet_pulls(&node.github, many - PULLS), every)?;
    thread::sleep(2 * every);
    Ok(vec![
        Row::ratio(
            format!("requests an interval for {PULLS} pull requests with CI running, gh : wakeful"),
            gh_requests,
            requests,
            AtLeast(20.0),
        ),
        Row::ratio("MiB of PSS for the same, gh : wakeful", gh_pss, pss, AtLeast(20.0)),
        Row::ratio(
            format!("MiB of RSS, {many} pull request watches : one gh process"),
            served.process.rss()?,
            gh_rss,
            AtMost(1.0),
        ),
    ])
}

fn gh() -> Result<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&folders)
        .map(|folder| folder.join("gh"))
        .find(|gh| gh.is_file());
    found.context("`gh` is not on the PATH; install GitHub's command line, which needs no login here")
}

/// Starts one `gh` for each pull request, and returns once each has read its checks.
fn watch_with_gh(node: &Node, every: Duration) -> Result<Vec<Running>> {
    let (gh, proxy) = (gh()?, format!("http://{}", node.github_address()));
    let start = |number: usize| {
        let mut command = node.program(&gh);
        command.args(["pr", "checks", &number.to_string(), "--repo", "acme/busy", "--watch"]);
        command
            .args(["--interval", &every.as_secs().to_string()])
            .stdout(Stdio::null())
            .stderr(Stdio::inherit());
        // That host is the only one to which `gh` speaks plain HTTP, and the proxies keep all else on loopback too.
        command.envs([
            ("GH_HOST", "github.localhost"),
            ("HTTP_PROXY", &proxy),
            ("HTTPS_PROXY", &proxy),
        ]);
        Running::new(command.envs([("GH_NO_UPDATE_NOTIFIER", "1"), ("DO_NOT_TRACK", "1")]))
    };
    let watchers = (1..=PULLS).map(start).collect();
    until("every gh is watching", || {
        node.github
            .log()
            .iter()
            .filter(|request| request.operation == "PullRequestStatusChecks")
            .count()
            >= 2 * PULLS
    });
    Ok(watchers)
}

fn watch(node: &Node, served: &Served, pulls: &[Pull], every: Duration) -> Result<()> {
    let start = async |(number, pull)| {
        let mut request = pr(pull);
        request.every = Some(every);
        served
            .start_watch(&fleet::thread(number / WATCHES_A_THREAD), request)
            .await
    };
    node.runtime().block_on(
        stream::iter(pulls.iter().enumerate())
            .map(start)
            .buffer_unordered(8)
            .try_collect(),
    )
}

fn requests_an_interval(node: &Node, every: Duration) -> f64 {
    // Between two passes, so that none is counted in part.
    thread::sleep(every / 2);
    let before = node.github.totals().requests;
    thread::sleep(INTERVALS * every);
    (node.github.totals().requests - before) as f64 / f64::from(INTERVALS)
}
