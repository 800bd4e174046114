//! GitLab's requests over a simulated hour.

use anyhow::{Result, ensure};

use super::{Row, Scale, Target::AtMost, tokio_on_paused_time};
use crate::{
    gitlab::GitLabRig,
    sim::{HOUR, MINUTE, SECOND, pass},
};

const MERGE_REQUESTS: usize = 25;

pub(super) fn rows(_: Scale) -> Result<Vec<Row>> {
    tokio_on_paused_time().block_on(quiet())
}

async fn quiet() -> Result<Vec<Row>> {
    let rig = GitLabRig::new().await;
    for _ in 0..MERGE_REQUESTS {
        let item = rig.project.open_merge_request("A change");
        item.pipeline().job("test", "SUCCESS");
        item.comment("alice", "Looks fine");
        rig.watch(&item).await;
    }
    pass(5 * MINUTE + 30 * SECOND).await;
    rig.gitlab.take_log();
    ensure!(
        rig.wakes_in(HOUR).await.is_empty(),
        "a quiet merge request woke its thread"
    );
    let log = rig.gitlab.take_log();
    let passes = log.iter().filter(|request| request.name == "Fingerprints").count();
    ensure!(
        passes >= 60,
        "intervals stretched: there were {passes} passes in an hour"
    );
    Ok(vec![
        Row::count(
            format!("GitLab: requests a pass for {MERGE_REQUESTS} quiet merge requests of one project"),
            passes as f64 / 60.0,
            AtMost(1.0),
        ),
        Row::count(
            "GitLab: requests an hour for each of them, with the rereads",
            log.len() as f64 / MERGE_REQUESTS as f64,
            AtMost(9.0),
        ),
    ])
}
