//! Requests for workflows, runs, deployments and releases of `acme/app`, and what a hundred of them cost.

use std::time::Duration;

use wakeful_protocol::{Deadline, DeploySpec, ReleaseSpec, Spec, WatchRequest};

use super::{DAY, HOUR, Rig, SECOND, ci_with, pass};
use crate::github::{Commit, Repo, Run};

/// A request to watch one workflow of a commit.
pub fn workflow(commit: &Commit, name: &str) -> WatchRequest {
    ci_with(&commit.sha(), |spec| spec.workflow = Some(name.into()))
}

/// A request to watch a run by its URL.
pub fn workflow_run(run: &Run) -> WatchRequest {
    WatchRequest::new(Spec::WorkflowRun(run.url().parse().unwrap()))
}

/// A request to watch the deployment of a commit.
pub fn deploy(sha: &str, environment: &str) -> WatchRequest {
    let spec = DeploySpec::new("acme/app".parse().unwrap(), sha, environment);
    WatchRequest::new(Spec::Deploy(spec))
}

/// A request to watch any repository for a release.
pub fn release(repo: &Repo, tag: Option<&str>) -> WatchRequest {
    let mut spec = ReleaseSpec::new(repo.name().parse().unwrap());
    spec.tag = tag.map(String::from);
    WatchRequest::new(Spec::Release(spec))
}

impl Rig {
    /// Starts 100 watches a second apart, and gives the points of a pass, averaged over long enough for a reread.
    /// Nothing may be written or told meanwhile.
    pub async fn points_of_a_quiet_pass(&self, every: Duration, request: impl Fn(usize) -> WatchRequest) -> f64 {
        for number in 0..100 {
            let mut request = request(number);
            request.deadline = Deadline::After(DAY);
            assert_eq!(self.start(request).await.watch.interval, Some(every));
            pass(SECOND).await;
        }
        pass(every + SECOND / 2).await;
        // A running job is told as stalled after an hour.
        let span = HOUR * 5 / 6;
        let commits = self.store.commits();
        let requests = self.github.requests_in(span).await;
        assert_eq!((self.store.commits(), self.host.take_accepted()), (commits, vec![]));
        let points: u64 = requests.iter().map(|(_, cost)| cost).sum();
        points as f64 / span.div_duration_f64(every)
    }
}
