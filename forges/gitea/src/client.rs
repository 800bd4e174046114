//! The [`Client`], which is all that the rest of wakeful asks of Gitea.

use std::time::Duration;

use futures::future::BoxFuture;
use tokio::time::timeout;
use wakeful_forge::{
    Capabilities, CheckRef, Checks, CommitRef, FailureDetail, Forge, ReadError, ReadMode, Reading, Want,
};
use wakeful_protocol::{GitHubStatus, Item, Repository, Section};
use wakeful_rest::{Api, Options};

use crate::{
    branch, failure, ids,
    memory::Memory,
    pass,
    repo::{PAGE, Repo},
    session::Session,
    statuses::Statuses,
};

const LEAST_INTERVAL: Duration = Duration::from_secs(15);

/// Reads one server with one token.
pub struct Client {
    api: Api,
    memory: Memory,
}

impl Client {
    /// Makes a client. Nothing is sent until the first read.
    pub fn new(options: Options) -> Self {
        Self {
            api: Api::new(options),
            memory: Memory::default(),
        }
    }

    fn session(&self) -> Session<'_> {
        Session::new(&self.api, &self.memory)
    }
}

impl Forge for Client {
    fn capabilities(&self) -> Capabilities {
        capabilities(self.api.options())
    }

    fn read(&self, wants: Vec<Want>, _: ReadMode) -> BoxFuture<'_, Vec<Result<Reading, ReadError>>> {
        Box::pin(async move {
            let session = self.session();
            // Without the account, its own remarks would pass for news.
            if self.api.account().is_none()
                && let Err(error) = session.learn_account().await
            {
                return wants.iter().map(|_| Err(error.clone())).collect();
            }
            pass::read(&session, &wants).await
        })
    }

    fn failure_detail<'a>(&'a self, check: &'a CheckRef, patience: Duration) -> BoxFuture<'a, FailureDetail> {
        Box::pin(async move {
            let mut detail = FailureDetail::default();
            // What was read before the time ran out is kept.
            timeout(patience, failure::read(&self.session(), check, &mut detail))
                .await
                .ok();
            detail
        })
    }

    fn checks_of<'a>(&'a self, commit: &'a CommitRef) -> BoxFuture<'a, Result<Checks, ReadError>> {
        Box::pin(async move {
            let id =
                ids::repository(&commit.id).ok_or_else(|| ReadError::Mistaken("the commit is not Gitea's".into()))?;
            let session = self.session();
            let repo = Repo::by_id(&session, id).await?;
            Statuses::first_page(&repo, &commit.sha).await?.into_checks(&repo).await
        })
    }

    fn find_pull_request<'a>(
        &'a self,
        repository: &'a Repository,
        branch: &'a str,
        head_owner: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Item, ReadError>> {
        Box::pin(async move {
            let session = self.session();
            let repo = Repo::by_name(&session, repository).await?;
            let mut item = repository
                .clone()
                .item(branch::pull_request(&repo, branch, head_owner).await?);
            item.section = Some(Section::Pull);
            Ok(item)
        })
    }

    fn check_login(&self) -> BoxFuture<'_, Result<GitHubStatus, ReadError>> {
        Box::pin(async move {
            self.session().learn_account().await?;
            Ok(self.api.status())
        })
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
        batch: PAGE,
        least_interval: if options.is_remote() {
            LEAST_INTERVAL
        } else {
            Duration::ZERO
        },
        target_cost: 5.0,
        batch_cost: 2.0 + PAGE as f64,
        limits_time: false,
        ships: false,
        nests: options.url.path() != "/",
    }
}
