//! The [`Client`], which is all that the rest of wakeful asks of Gitea.

use std::time::Duration;

use futures::future::BoxFuture;
use wakeful_forge::{
    Capabilities, CheckRef, Checks, CommitRef, FailureDetail, Forge, ReadError, ReadMode, Reading, Want,
};
use wakeful_protocol::{GitHubStatus, Item, Repository};
use wakeful_rest::{Api, Options};

const LEAST_INTERVAL: Duration = Duration::from_secs(15);

/// Reads one server with one token.
pub struct Client {
    api: Api,
}

impl Client {
    /// Makes a client. Nothing is sent until the first read.
    pub fn new(options: Options) -> Self {
        Self { api: Api::new(options) }
    }
}

fn unread() -> ReadError {
    ReadError::Mistaken("Gitea cannot be read yet".into())
}

impl Forge for Client {
    fn capabilities(&self) -> Capabilities {
        capabilities(self.api.options())
    }

    fn read(&self, wants: Vec<Want>, _: ReadMode) -> BoxFuture<'_, Vec<Result<Reading, ReadError>>> {
        Box::pin(async move { wants.iter().map(|_| Err(unread())).collect() })
    }

    fn failure_detail<'a>(&'a self, _: &'a CheckRef, _: Duration) -> BoxFuture<'a, FailureDetail> {
        Box::pin(async { FailureDetail::default() })
    }

    fn checks_of<'a>(&'a self, _: &'a CommitRef) -> BoxFuture<'a, Result<Checks, ReadError>> {
        Box::pin(async { Err(unread()) })
    }

    fn find_pull_request<'a>(
        &'a self,
        _: &'a Repository,
        _: &'a str,
        _: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Item, ReadError>> {
        Box::pin(async { Err(unread()) })
    }

    fn check_login(&self) -> BoxFuture<'_, Result<GitHubStatus, ReadError>> {
        Box::pin(async { Err(unread()) })
    }

    fn status(&self) -> GitHubStatus {
        self.api.status()
    }

    fn is_short_of_time(&self) -> bool {
        false
    }
}

/// What a server can do.
pub fn capabilities(options: &Options) -> Capabilities {
    Capabilities {
        name: "Gitea",
        batch: 25,
        least_interval: if options.is_remote() {
            LEAST_INTERVAL
        } else {
            Duration::ZERO
        },
        target_cost: 0.3,
        batch_cost: 6.0,
        limits_time: false,
        ships: false,
        nests: options.url.path() != "/",
    }
}
