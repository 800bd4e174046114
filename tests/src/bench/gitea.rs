//! The requests that a quiet pass makes of a real Gitea.

use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::time::sleep;
use wakeful_actors::Runtime;
use wakeful_protocol::{PullRequestSpec, Spec, WatchRequest};

use super::{Row, Scale, Target::AtMost, fleet, tokio_on_every_core};
use crate::{gitea::Gitea, sim::ScriptedHost};

const REPOSITORIES: usize = 3;
/// Long enough that a pass ends well before the next begins.
const EVERY: Duration = Duration::from_secs(4);
const PASSES: u32 = 3;

pub(super) fn rows(scale: Scale) -> Result<Vec<Row>> {
    tokio_on_every_core().block_on(quiet(scale.of(20)))
}

async fn quiet(pulls_each: usize) -> Result<Vec<Row>> {
    let Some(gitea) = Gitea::start("the benchmark of Gitea's quiet cost").await else {
        return Ok(Vec::new());
    };
    let mut urls = Vec::new();
    for repository in 0..REPOSITORIES {
        let project = gitea.project(&format!("app-{repository}")).await;
        for number in 0..pulls_each {
            let pull = project.pull(&format!("topic-{number}"), "A change").await;
            pull.status("test", "success").await;
            pull.comment("bob", "An old remark").await;
            urls.push(pull.url().await);
        }
    }
    // What has changed in the last few seconds is read again, and so is not quiet.
    sleep(EVERY).await;
    let host = ScriptedHost::default();
    let runtime = gitea.configure(Runtime::builder()).host(host.clone()).start().await?;
    for (number, url) in urls.iter().enumerate() {
        let mut request = WatchRequest::new(Spec::PullRequest(PullRequestSpec::new(url.parse()?)));
        request.every = Some(EVERY);
        runtime.start(&fleet::thread(number), request).await?;
    }
    sleep(2 * EVERY).await;
    let before = between_passes(&runtime).await?;
    sleep(PASSES * EVERY - EVERY / 2).await;
    let requests = between_passes(&runtime).await? - before;
    ensure!(host.offered().is_empty(), "a quiet pull request woke its thread");
    let per_pass = requests as f64 / f64::from(PASSES);
    ensure!(per_pass >= urls.len() as f64, "some heads were not read in each pass");
    Ok(vec![Row::count(
        format!(
            "requests in a quiet pass over {} pull requests of {REPOSITORIES} repositories on Gitea",
            urls.len()
        ),
        per_pass,
        AtMost((2 * REPOSITORIES + urls.len()) as f64),
    )])
}

/// Waits for the next pass to end, and gives the requests so far.
async fn between_passes(runtime: &Runtime) -> Result<u64> {
    let requests = async || anyhow::Ok(runtime.status().await?.github.iter().map(|it| it.requests).sum::<u64>());
    let first = requests().await?;
    let mut last = first;
    loop {
        sleep(EVERY / 8).await;
        let now = requests().await?;
        if now == last && now != first {
            return Ok(now);
        }
        last = now;
    }
}
