//! The [`Client`], which is all that the rest of wakeful asks of GitLab.

use std::time::Duration;

use futures::future::BoxFuture;
use serde::de::IgnoredAny;
use serde_json::json;
use wakeful_forge::{
    Capabilities, CheckRef, Checks, CommitRef, FailureDetail, Forge, ReadError, ReadMode, Reading, Want,
};
use wakeful_protocol::{GitHubStatus, Item, Repository};
use wakeful_rest::{Api, Options};

use crate::{batch::BATCH, branch, commit, failure, queries, read, server::Server};

const LEAST_INTERVAL: Duration = Duration::from_secs(15);

/// Reads one server with one token.
pub struct Client {
    server: Server,
}

impl Client {
    /// Makes a client. Nothing is sent until the first read.
    pub fn new(options: Options) -> Self {
        let server = Server::new(Api::new(options));
        Self { server }
    }
}

impl Forge for Client {
    fn capabilities(&self) -> Capabilities {
        capabilities(self.server.api.options())
    }

    fn read(&self, wants: Vec<Want>, _: ReadMode) -> BoxFuture<'_, Vec<Result<Reading, ReadError>>> {
        Box::pin(read::read(&self.server, wants))
    }

    fn failure_detail<'a>(&'a self, check: &'a CheckRef, patience: Duration) -> BoxFuture<'a, FailureDetail> {
        Box::pin(failure::read(&self.server, check, patience))
    }

    fn checks_of<'a>(&'a self, commit: &'a CommitRef) -> BoxFuture<'a, Result<Checks, ReadError>> {
        Box::pin(commit::checks_of(&self.server, commit))
    }

    fn find_pull_request<'a>(
        &'a self,
        repository: &'a Repository,
        branch: &'a str,
        head_owner: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Item, ReadError>> {
        Box::pin(branch::merge_request(&self.server, repository, branch, head_owner))
    }

    fn check_login(&self) -> BoxFuture<'_, Result<GitHubStatus, ReadError>> {
        Box::pin(async {
            let mut answer = self.server.ask(queries::VIEWER, json!({})).await?;
            let nobody = || ReadError::Unauthenticated("GitLab knows no account for the token; set a valid one".into());
            answer.take::<IgnoredAny>("currentUser")?.ok_or_else(nobody)?;
            Ok(self.status())
        })
    }

    fn status(&self) -> GitHubStatus {
        let mut status = self.server.api.status();
        status.fallbacks = self.server.fallbacks();
        status
    }

    fn is_short_of_time(&self) -> bool {
        false
    }
}

/// What a server can do.
pub fn capabilities(options: &Options) -> Capabilities {
    Capabilities {
        name: "GitLab",
        batch: BATCH,
        least_interval: if options.is_remote() {
            LEAST_INTERVAL
        } else {
            Duration::ZERO
        },
        // A point is a request: details, jobs and comments.
        target_cost: 3.0,
        batch_cost: 1.0 + 3.0 * BATCH as f64,
        limits_time: false,
        ships: false,
        nests: true,
    }
}
