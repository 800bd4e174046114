//! Where a commit has been deployed.

use crate::is_same_name;

/// A commit's deployments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Deployments {
    /// The commit's full SHA.
    pub head: String,
    /// Every environment that was seen, with the latest first.
    pub environments: Vec<String>,
    /// The newest deployment to each environment that a watch waits on.
    pub newest: Vec<Deployment>,
}

impl Deployments {
    /// The newest to this environment, in any letter case.
    pub fn to(&self, environment: &str) -> Option<&Deployment> {
        self.newest.iter().find(|it| is_same_name(&it.environment, environment))
    }
}

/// One attempt to deploy a commit. Its texts are printable, masked and capped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deployment {
    /// Its node id. A redeploy has a new one.
    pub id: String,
    /// In the forge's spelling.
    pub environment: String,
    /// How it stands or, if it is inactive, how it had ended.
    pub stage: DeploymentStage,
    /// What its deployer said of that.
    pub description: Option<String>,
    /// Where what was deployed can be reached.
    pub environment_url: Option<String>,
    /// Where its output is.
    pub log_url: Option<String>,
}

/// How far a deployment has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeploymentStage {
    /// It has not begun, or is in a state that this release does not know.
    Pending,
    /// A person has to approve it.
    AwaitsReviewer,
    /// It is under way.
    InProgress,
    /// It succeeded.
    Success,
    /// It failed.
    Failure,
    /// Its deployer broke down.
    Error,
    /// It was made inactive before it had any result.
    Abandoned,
}
