//! The traits that a forge's client implements.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use wakeful_protocol::{Error, GitHubStatus, Item, Repository, ThreadId};

use crate::{
    CheckRef, Checks, CommitRef, FailureDetail, ForgeKey, Identity, ReadError, ReadMode, Reading, Target, Want,
};

/// What the runtime needs to know of a forge, to plan its reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capabilities {
    /// Its name, for messages.
    pub name: &'static str,
    /// The targets that fit in one request.
    pub batch: usize,
    /// No setting makes a watch look more often than this.
    pub least_interval: Duration,
    /// The most points that a target usually costs in a full batch, which is when all of it is read afresh.
    pub target_cost: f64,
    /// The most points that a read of one batch usually costs.
    pub batch_cost: f64,
    /// Whether the host limits how long it works for a token.
    pub limits_time: bool,
    /// Whether it can follow a named workflow, one run, and deployments.
    pub ships: bool,
    /// Whether a repository's owner can be a path.
    pub nests: bool,
}

impl Capabilities {
    /// Refuses a target that the forge cannot have.
    pub fn check(&self, target: &Target) -> Result<(), Error> {
        let (name, repository) = (self.name, target.repository());
        if let Some(noun) = target.shipping_noun().filter(|_| !self.ships) {
            return Err(Error::invalid(format!(
                "{noun} cannot be watched on {name}; watch the commit's `ci`, or a `cmd` that asks for it"
            )));
        }
        if !self.nests && repository.owner().contains('/') {
            return Err(Error::invalid(format!(
                "{repository} is not a repository on {name}, where a path is owner/repo"
            )));
        }
        Ok(())
    }
}

/// One host, read as one identity. Tasks share it, and can drop its futures at any point.
pub trait Forge: Send + Sync + 'static {
    /// What it can do. This does not change.
    fn capabilities(&self) -> Capabilities;

    /// Reads each target as far as its watches need. The results are in the order of `wants`.
    fn read(&self, wants: Vec<Want>, mode: ReadMode) -> BoxFuture<'_, Vec<Result<Reading, ReadError>>>;

    /// Gives as much of why a check failed as can be read within `patience`.
    fn failure_detail<'a>(&'a self, check: &'a CheckRef, patience: Duration) -> BoxFuture<'a, FailureDetail>;

    /// Reads the checks of a commit that is not watched, such as the tip of a base.
    fn checks_of<'a>(&'a self, commit: &'a CommitRef) -> BoxFuture<'a, Result<Checks, ReadError>>;

    /// Finds a branch's open pull request, else its newest. `head_owner` is the owner of the fork that has the branch.
    fn find_pull_request<'a>(
        &'a self,
        repository: &'a Repository,
        branch: &'a str,
        head_owner: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Item, ReadError>>;

    /// Tries the token with one request, and gives the status that follows.
    fn check_login(&self) -> BoxFuture<'_, Result<GitHubStatus, ReadError>>;

    /// What the answers so far have shown of the account and its quota. This sends nothing.
    fn status(&self) -> GitHubStatus;

    /// Whether requests have lately had to wait, to keep within the host's limit on time.
    fn is_short_of_time(&self) -> bool;
}

/// Knows which hosts may be read, and makes a [`Forge`] for each. No method blocks or sends anything.
pub trait Connector: Send + Sync + 'static {
    /// What the forge at `host` can do. This is asked at each start, which an error refuses.
    fn capabilities(&self, host: &str) -> Result<Capabilities, Error>;

    /// As whom a thread's watches read `repository`.
    fn identity(&self, thread: &ThreadId, repository: &Repository) -> Identity;

    /// As whom the runtime itself reads `repository`, for no thread.
    fn own_identity(&self, repository: &Repository) -> Identity;

    /// Makes the client for a key. It is asked once for each.
    fn connect(&self, key: &ForgeKey) -> Arc<dyn Forge>;
}
