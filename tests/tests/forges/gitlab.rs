//! GitLab's traps, against the real actors and a simulated server.

mod merging;
mod notes;
mod pipelines;
mod requests;
mod targets;

/// What nearly every test needs.
mod prelude {
    pub(super) use wakeful_protocol::{Blocker, Check, ErrorCode, EventKind, Gate, Merge, Remark, Spec, Verdict};
    use wakeful_protocol::{CiSpec, TicketSpec};
    pub(super) use wakeful_tests::{
        gitlab::{GitLabRig, Item},
        sim::{HOUR, MINUTE, SECOND, pass},
    };

    pub(super) fn ticket(url: &str) -> Spec {
        Spec::Ticket(TicketSpec::new(url.parse().unwrap()))
    }

    pub(super) fn ci(rig: &GitLabRig, sha: &str) -> Spec {
        Spec::Ci(CiSpec::new(rig.project.url().parse().unwrap(), sha))
    }

    /// The checks of the one event that two looks bring.
    pub(super) async fn failures(rig: &GitLabRig) -> Vec<Check> {
        match rig.events().await.as_slice() {
            [EventKind::ChecksFailed { checks, .. }] => checks.clone(),
            other => panic!("expected failed checks: {other:#?}"),
        }
    }

    /// The events that two looks bring, which must all be remarks.
    pub(super) async fn remarks(rig: &GitLabRig) -> Vec<Remark> {
        let remark = |event| match event {
            EventKind::Remark(remark) => remark,
            other => panic!("expected a remark: {other:#?}"),
        };
        rig.events().await.into_iter().map(remark).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn the_scenarios_hold() {
    crate::scenarios::all(&wakeful_tests::gitlab::GitLabStage::default()).await;
}
