//! Whether a waiting run needs a person. It may be waiting on a timer, or for a few seconds on nothing.

use wakeful_forge::ReadError;

use crate::{
    answer::Part,
    batch::Pass,
    graphql::{RUN_APPROVALS, run_approvals::Requests},
};

/// For each run, whether it awaits a reviewer.
pub(super) async fn read(pass: &mut Pass<'_>, runs: &[String]) -> Vec<Result<bool, ReadError>> {
    pass.batches(&RUN_APPROVALS, runs, |node, _| Ok(awaits_reviewer(node)))
        .await
}

fn awaits_reviewer(node: &Part) -> bool {
    // If the token may not see why it waits, one needless wake is better than silence.
    let Ok(run) = node.decode_whole::<Requests>() else {
        return true;
    };
    let mut requests = run.pending_deployment_requests.nodes.into_iter().flatten().flatten();
    requests.any(|request| request.reviewers.total_count > 0 || request.wait_timer == 0)
}
