//! Which of the environments that a rule requires a blocked pull request has reached.

use super::{Job, Jobs};
use crate::{
    answer::Part,
    batch::Pass,
    graphql::{COMMIT_DEPLOYMENTS, DeploymentStatusState, commit_deployments::Deployed},
    intake,
};

pub(super) async fn read(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    let (chosen, heads) = jobs.choose(|job| {
        let pull = job.reading.pull.as_ref()?;
        let head = job.head().filter(|_| !pull.merging.missing_deployments.is_empty())?;
        Some(head.id)
    });
    let answers = pass
        .batches(&COMMIT_DEPLOYMENTS, &heads, |node, _| Ok(reached(node)))
        .await;
    jobs.apply(chosen, answers, take);
}

/// `None` if the token may not see them.
fn reached(node: &Part) -> Option<Vec<String>> {
    let deployments = node.decode_whole::<Deployed>().ok()?.deployments?.nodes?;
    let mut environments = Vec::new();
    for deployment in deployments.into_iter().flatten() {
        // A later deployment makes a successful one inactive.
        let state = deployment.latest_status.map(|status| status.state);
        if let Some(DeploymentStatusState::Success | DeploymentStatusState::Inactive) = state {
            environments.extend(deployment.environment.map(intake::name));
        }
    }
    Some(environments)
}

fn take(job: &mut Job, reached: Option<Vec<String>>) {
    if let Some(pull) = &mut job.reading.pull {
        // What cannot be read is not blamed.
        let is_missing = |name: &String| reached.as_ref().is_some_and(|reached| !reached.contains(name));
        pull.merging.missing_deployments.retain(is_missing);
    }
}
