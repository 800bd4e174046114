//! The [`Client`], which is all that the rest of wakeful asks of GitHub.

use std::time::Duration;

use futures::future::BoxFuture;
use graphql_client::GraphQLQuery;
use jiff::Timestamp;
use wakeful_forge::{
    Capabilities, CheckRef, Checks, CommitRef, FailureDetail, Forge, ReadError, ReadMode, Reading, Want,
};
use wakeful_protocol::{GitHubStatus, Item, Repository};

use crate::{
    ClientOptions,
    batch::Pass,
    connection::Connection,
    failure,
    graphql::{FINGERPRINTS, Viewer, viewer},
    quirks::ServerQuirks,
    read, survey,
    survey::Survey,
    work_time::WorkTime,
};

const LEAST_INTERVAL: Duration = Duration::from_secs(15);

/// Reads one host with one token, or through one installation of an App. Tasks can share it, and can drop its futures at any point.
pub struct Client {
    connection: Connection,
    quirks: ServerQuirks,
}

impl Client {
    /// Makes a client. Nothing is sent, and no token is looked for, until the first read.
    pub fn new(options: ClientOptions) -> Self {
        Self {
            connection: Connection::new(options),
            quirks: ServerQuirks::default(),
        }
    }

    /// Runs every query against one pull request, and then reads it as a watch would.
    pub async fn survey(&self, pull: &Item) -> Result<Survey, ReadError> {
        self.confirm_installed(&pull.repository).await?;
        survey::run(&mut self.pass(), pull).await
    }

    /// When the present rate-limit pause ends. Until then no request is sent.
    pub fn paused_until(&self) -> Option<Timestamp> {
        self.connection.paused_until()
    }

    /// Finds an App's installation. A token needs none.
    async fn confirm_installed(&self, repository: &Repository) -> Result<(), ReadError> {
        match self.connection.installation() {
            Some(installation) => installation.confirm(repository).await,
            None => Ok(()),
        }
    }

    fn pass(&self) -> Pass<'_> {
        Pass::new(&self.connection, &self.quirks, ReadMode::Awaited, 1)
    }
}

impl Forge for Client {
    fn capabilities(&self) -> Capabilities {
        capabilities(self.connection.work_time().is_some())
    }

    fn read(&self, wants: Vec<Want>, mode: ReadMode) -> BoxFuture<'_, Vec<Result<Reading, ReadError>>> {
        Box::pin(async move {
            let mut pass = Pass::new(&self.connection, &self.quirks, mode, wants.len());
            match self.connection.installation() {
                Some(installation) => installation.read(&mut pass, wants).await,
                None => read::read(&mut pass, wants).await,
            }
        })
    }

    fn failure_detail<'a>(&'a self, check: &'a CheckRef, patience: Duration) -> BoxFuture<'a, FailureDetail> {
        Box::pin(async move { failure::read(&mut self.pass(), check, patience).await })
    }

    fn checks_of<'a>(&'a self, commit: &'a CommitRef) -> BoxFuture<'a, Result<Checks, ReadError>> {
        Box::pin(async move { read::checks_of(&mut self.pass(), commit).await })
    }

    fn find_pull_request<'a>(
        &'a self,
        repository: &'a Repository,
        branch: &'a str,
        head_owner: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Item, ReadError>> {
        Box::pin(async move {
            self.confirm_installed(repository).await?;
            read::lookup::pull_of_branch(&mut self.pass(), repository, branch, head_owner).await
        })
    }

    fn check_login(&self) -> BoxFuture<'_, Result<GitHubStatus, ReadError>> {
        Box::pin(async {
            if let Some(installation) = self.connection.installation() {
                installation.find_any().await?;
            }
            self.pass().ask(&Viewer::build_query(viewer::Variables), Ok).await?;
            Ok(self.status())
        })
    }

    fn status(&self) -> GitHubStatus {
        let mut status = self.connection.status();
        status.fallbacks = self.quirks.support().fallbacks();
        status
    }

    fn is_short_of_time(&self) -> bool {
        self.connection.work_time().is_some_and(WorkTime::is_short)
    }
}

/// A server on loopback is a test's, which may be read as fast as it answers.
pub(crate) fn capabilities(is_remote: bool) -> Capabilities {
    Capabilities {
        name: "GitHub",
        batch: FINGERPRINTS.batch,
        least_interval: if is_remote { LEAST_INTERVAL } else { Duration::ZERO },
        target_cost: 0.3,
        batch_cost: 6.0,
        limits_time: is_remote,
        ships: true,
        nests: false,
    }
}
