//! The [`Client`], which is all that the rest of wakeful asks of GitHub.

use std::{sync::Arc, time::Duration};

use graphql_client::GraphQLQuery;
use jiff::Timestamp;
use wakeful_protocol::{GitHubStatus, Item, Repository};

use crate::{
    GitHubAccess, ReadError, ReadMode, Reading, Transport, Want,
    batch::Pass,
    connection::Connection,
    graphql::{Viewer, viewer},
    quirks::ServerQuirks,
    read,
    survey::{self, Survey},
    work_time::WorkTime,
};

/// What a [`Client`] is made from.
pub struct ClientOptions {
    /// The host, such as `github.com`.
    pub host: String,
    /// Where its API is, and its token.
    pub access: Arc<dyn GitHubAccess>,
    /// The way there.
    pub transport: Arc<dyn Transport>,
    /// The wall clock.
    pub now: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    /// The first pause for a rate limit that names no time.
    pub rate_limit_pause: Duration,
    /// The longest that doubling makes that pause.
    pub max_backoff: Duration,
    /// How long what it has learnt of the server is trusted.
    pub reread: Duration,
}

/// Reads one host with one token. Tasks can share it, and can drop its futures at any point.
pub struct Client {
    connection: Connection,
    quirks: ServerQuirks,
}

impl Client {
    /// Makes a client. Nothing is sent, and no token is looked for, until the first read.
    pub fn new(options: ClientOptions) -> Self {
        Self { connection: Connection::new(options), quirks: ServerQuirks::default() }
    }

    /// Reads each target as far as its watches need, one request at a time. The results are in the order of `wants`.
    pub async fn read(&self, wants: Vec<Want>, mode: ReadMode) -> Vec<Result<Reading, ReadError>> {
        read::read(&mut Pass::new(&self.connection, &self.quirks, mode, wants.len()), wants).await
    }

    /// Whether the host limits how long it works for a token.
    pub fn is_timed(&self) -> bool {
        self.connection.work_time().is_some()
    }

    /// Whether requests have lately had to wait, to keep within that limit.
    pub fn is_short_of_time(&self) -> bool {
        self.connection.work_time().is_some_and(WorkTime::is_short)
    }

    /// Finds a branch's open pull request, else its newest. `head_owner` is the owner of the fork that has the branch.
    pub async fn find_pull_request(
        &self,
        repository: &Repository,
        branch: &str,
        head_owner: Option<&str>,
    ) -> Result<Item, ReadError> {
        read::lookup::pull_of_branch(&mut self.pass(), repository, branch, head_owner).await
    }

    /// Tries the token with one request, and gives the status that follows.
    pub async fn check(&self) -> Result<GitHubStatus, ReadError> {
        self.pass().ask(&Viewer::build_query(viewer::Variables), Ok).await?;
        Ok(self.status())
    }

    /// Runs every query against one pull request, and then reads it as a watch would.
    pub async fn survey(&self, pull: &Item) -> Result<Survey, ReadError> {
        survey::run(&mut self.pass(), pull).await
    }

    /// When the present rate-limit pause ends. Until then no request is sent.
    pub fn paused_until(&self) -> Option<Timestamp> {
        self.connection.paused_until()
    }

    /// What the answers so far have shown. This sends nothing.
    pub fn status(&self) -> GitHubStatus {
        let mut status = self.connection.status();
        status.fallbacks = self.quirks.support().fallbacks();
        status
    }

    fn pass(&self) -> Pass<'_> {
        Pass::new(&self.connection, &self.quirks, ReadMode::Awaited, 1)
    }
}
