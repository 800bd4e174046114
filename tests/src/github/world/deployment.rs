//! A [`Deployment`] is one attempt to put a commit in an environment, with the statuses that it went through.

use super::{
    commit::{Commit, CommitRow},
    table::Id,
};

/// The state of a deployment's status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeploymentStatus {
    /// Not begun.
    Queued,
    /// Held by a reviewer or a timer.
    Waiting,
    /// Under way.
    InProgress,
    /// Succeeded.
    Success,
    /// Failed.
    Failure,
    /// Could not run.
    Error,
    /// Replaced or torn down.
    Inactive,
}

pub(crate) struct DeploymentStatusRow {
    pub(crate) serial: u64,
    pub(crate) state: DeploymentStatus,
    pub(crate) description: Option<String>,
    pub(crate) environment_url: Option<String>,
    pub(crate) log_url: Option<String>,
}

pub(crate) struct DeploymentRow {
    pub(crate) commit: Id<CommitRow>,
    pub(crate) environment: String,
    /// Oldest first.
    pub(crate) statuses: Vec<DeploymentStatusRow>,
}

impl DeploymentRow {
    pub(crate) fn has_succeeded(&self) -> bool {
        self.statuses
            .iter()
            .any(|status| status.state == DeploymentStatus::Success)
    }
}

handle! {
    /// A deployment.
    Deployment(DeploymentRow in deployments, "DE")
}

impl Commit {
    /// Starts to deploy it to an environment. The deployment has no status yet.
    pub fn start_deployment(&self, environment: &str) -> Deployment {
        self.github.world(|world| {
            let id = world.deployments.add(DeploymentRow {
                commit: self.id,
                environment: environment.into(),
                statuses: Vec::new(),
            });
            world.commits[self.id].deployments.push(id);
            Deployment::new(&self.github, id)
        })
    }

    /// Deploys it to an environment, with success.
    pub fn deploy(&self, environment: &str) {
        self.start_deployment(environment).report(DeploymentStatus::Success);
    }
}

impl Deployment {
    /// Adds a status.
    pub fn report(&self, state: DeploymentStatus) -> &Self {
        self.github.world(|world| {
            let status = DeploymentStatusRow {
                serial: world.serial(),
                state,
                description: None,
                environment_url: None,
                log_url: None,
            };
            world.deployments[self.id].statuses.push(status);
        });
        self
    }

    /// Gives its latest status a description.
    pub fn saying(&self, description: &str) -> &Self {
        self.latest(|status| status.description = Some(description.into()))
    }

    /// Gives its latest status the links to its environment and to its log.
    pub fn linking(&self, environment: &str, log: &str) -> &Self {
        self.latest(|status| {
            status.environment_url = Some(environment.into());
            status.log_url = Some(log.into());
        })
    }

    fn latest(&self, change: impl FnOnce(&mut DeploymentStatusRow)) -> &Self {
        self.row(|deployment| change(deployment.statuses.last_mut().expect("it has a status")));
        self
    }
}
