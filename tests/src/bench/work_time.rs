//! How soon news comes when GitHub's time binds before its points do, on simulated time.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use wakeful_protocol::{EventKind, ThreadId};

use super::{Row, Scale, Target::AtMost, fleet, quota, tokio_on_paused_time};
use crate::{
    github::{Mergeable, Pull},
    sim::{HOUR, RemoteLogin, Rig, SECOND, pass},
};

/// With fewer, time would not be short, so every run has the full size.
const PULLS: usize = 1000;
const ONE_BUSY_IN: usize = 20;

pub(super) fn rows(_: Scale) -> Result<Vec<Row>> {
    tokio_on_paused_time().block_on(measure())
}

async fn measure() -> Result<Vec<Row>> {
    let rig = Rig::with(|builder| builder.github(RemoteLogin)).await;
    rig.github.charge_time(true);
    let pulls = quota::watch(&rig, PULLS).await;
    let busy: Vec<_> = pulls.iter().step_by(ONE_BUSY_IN).collect();
    for pull in &busy {
        pull.head().check("deploy");
    }
    pass(HOUR).await;
    rig.host.take_accepted();
    let offered_before = rig.host.offered().len();
    let (busy_hour, quiet) = tokio::join!(
        quota::busy_hour(&rig, &busy),
        disturb_the_quiet(&rig, &pulls, offered_before)
    );
    let ((_, slowest_busy), (slowest_remark, slowest_conflict)) = (busy_hour?, quiet?);
    Ok(vec![
        Row::count(
            format!(
                "seconds until an event is told, at worst, for {} busy of {PULLS} on a slow host",
                busy.len()
            ),
            slowest_busy,
            AtMost(120.0),
        ),
        Row::count(
            "seconds until a quiet one's remark is told, at worst",
            slowest_remark,
            AtMost(300.0),
        ),
        Row::count(
            "minutes until a quiet one's new conflict is told, at worst",
            slowest_conflict / 60.0,
            AtMost(30.0),
        ),
        Row::count(
            "seconds of GitHub's time in the busiest minute, the starts included",
            rig.github.busiest_minute().as_secs_f64(),
            AtMost(30.0),
        ),
    ])
}

/// For half an hour, each minute, one quiet pull request gets a remark and another a conflict. Gives the longest that
/// each kind took, in seconds.
async fn disturb_the_quiet(rig: &Rig, pulls: &[Pull], mut seen: usize) -> Result<(f64, f64)> {
    let mut untold = BTreeMap::<ThreadId, Timestamp>::new();
    let (mut slowest_remark, mut slowest_conflict) = (0.0_f64, 0.0_f64);
    for second in 0..3600 + 300 {
        if second < 1800 && second % 60 == 0 {
            // Spread over the fleet, and never one that is busy.
            let remarked = (second / 60 * 17 % (PULLS / ONE_BUSY_IN)) * ONE_BUSY_IN + 1;
            pulls[remarked].comment("alice", "after a long quiet");
            pulls[remarked + 1].set_mergeable(Mergeable::Conflicting);
            untold.extend([remarked, remarked + 1].map(|number| (fleet::thread(number), rig.clock.now())));
        }
        pass(SECOND).await;
        for wake in rig.host.offered_after(seen) {
            seen += 1;
            let Some(since) = untold.remove(&wake.thread) else {
                continue;
            };
            let waited = rig.clock.now().duration_since(since).as_secs_f64();
            match wake.events[0].kind {
                EventKind::Remark(_) => slowest_remark = slowest_remark.max(waited),
                EventKind::Conflict { .. } => slowest_conflict = slowest_conflict.max(waited),
                ref other => anyhow::bail!("a quiet pull request told {other:?}"),
            }
        }
    }
    ensure!(
        untold.is_empty(),
        "{} changes to quiet pull requests were never told",
        untold.len()
    );
    Ok((slowest_remark, slowest_conflict))
}
