//! Requests about one repository, during one read.

use std::fmt::Display;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;
use wakeful_forge::{Incomplete, Marks, Node, ReadError, Reading, Want};
use wakeful_protocol::{Repository, text};
use wakeful_rest::{Answer, intake};

use crate::{ids, memory::Notes, people::People, session::Session, wire};

/// The most entries that Gitea puts on a page, unless it is set otherwise.
pub(crate) const PAGE: usize = 50;
/// How many repositories, or things in one, are read at once.
const AT_ONCE: usize = 4;

pub(crate) struct Repo<'a> {
    session: &'a Session<'a>,
    pub(crate) id: i64,
    /// As `owner/name`. It may since have been given to another repository, so answers are [verified](Self::verify).
    pub(crate) name: String,
    itself: OnceCell<wire::Repository>,
    people: OnceCell<People>,
}

pub(crate) struct Page<T> {
    pub(crate) items: Vec<T>,
    /// The length of the whole list, if the server says.
    pub(crate) total: Option<usize>,
}

impl<T> Page<T> {
    /// `read` counts this page and those before it.
    pub(crate) fn is_last(&self, read: usize) -> bool {
        self.items.is_empty() || self.total.is_some_and(|total| read >= total)
    }
}

impl<'a> Repo<'a> {
    pub(crate) fn last_known_as(session: &'a Session<'a>, id: i64, name: &Repository) -> Self {
        Self {
            session,
            id,
            name: session.api.project(name),
            itself: OnceCell::new(),
            people: OnceCell::new(),
        }
    }

    pub(crate) async fn by_name(session: &'a Session<'a>, name: &Repository) -> Result<Self, ReadError> {
        let unknown = Self::last_known_as(session, 0, name);
        if unknown.name.split('/').count() != 2 {
            return Err(unknown.absent(""));
        }
        Ok(Self::found(session, unknown.get("").await?))
    }

    pub(crate) async fn by_id(session: &'a Session<'a>, id: i64) -> Result<Self, ReadError> {
        let answer = session.get(&["repositories", &id.to_string()], &[]).await?;
        Ok(Self::found(session, answer.json()?))
    }

    fn found(session: &'a Session<'a>, repository: wire::Repository) -> Self {
        Self {
            session,
            id: repository.id,
            name: text::one_line(&repository.full_name, intake::MAX_BYTES),
            itself: OnceCell::from(repository),
            people: OnceCell::new(),
        }
    }

    /// Fails if an answer was about another repository, which has taken this one's name.
    pub(crate) fn verify(&self, id: i64) -> Result<(), ReadError> {
        if id == self.id {
            return Ok(());
        }
        Err(ReadError::NotFound(format!(
            "the repository that was {} is gone or may not be read, and another has its name",
            self.name
        )))
    }

    pub(crate) async fn itself(&self) -> Result<wire::Repository, ReadError> {
        let repository = self.itself.get_or_try_init(|| self.get("")).await?;
        self.verify(repository.id)?;
        Ok(repository.clone())
    }

    pub(crate) async fn people(&self) -> Result<&People, ReadError> {
        let read = || async {
            let assignees: Vec<wire::User> = self.list("/assignees").await?;
            // A token that is replaced during a read leaves the account unknown.
            if self.session.api.account().is_none() {
                self.session.learn_account().await?;
            }
            Ok(People::new(&assignees, &self.session.api.account().unwrap_or_default()))
        };
        self.people.get_or_try_init(read).await
    }

    /// Gets a route such as `/pulls/7?a=b`, which holds nobody else's text.
    pub(crate) async fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, ReadError> {
        self.ask(route, None).await?.json()
    }

    /// Gets a branch or a tag, whose name can hold anything.
    pub(crate) async fn named<T: DeserializeOwned>(&self, route: &str, name: &str) -> Result<T, ReadError> {
        self.ask(route, Some(name)).await?.json()
    }

    /// Gets a list that comes whole.
    pub(crate) async fn list<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>, ReadError> {
        Ok(self.get::<Option<_>>(route).await?.unwrap_or_default())
    }

    /// Gets a page of a list. The first is 1.
    pub(crate) async fn page<T: DeserializeOwned>(&self, route: &str, page: usize) -> Result<Page<T>, ReadError> {
        let (items, total) = self.counted::<Option<_>>(route, page).await?;
        let items = items.unwrap_or_default();
        Ok(Page { items, total })
    }

    /// Gets a page of any shape, with the length of its whole list.
    pub(crate) async fn counted<T: DeserializeOwned>(
        &self,
        route: &str,
        page: usize,
    ) -> Result<(T, Option<usize>), ReadError> {
        let joint = if route.contains('?') { '&' } else { '?' };
        let answer = self
            .ask(&format!("{route}{joint}limit={PAGE}&page={page}"), None)
            .await?;
        let total = answer.header("x-total-count").and_then(|total| total.parse().ok());
        Ok((answer.json()?, total))
    }

    async fn ask(&self, route: &str, name: Option<&str>) -> Result<Answer, ReadError> {
        let (route, query) = route.split_once('?').unwrap_or((route, ""));
        let mut path = vec!["repos"];
        path.extend(self.name.split('/'));
        path.extend(route.split('/').skip(1));
        path.extend(name);
        let query: Vec<_> = query.split('&').filter_map(|pair| pair.split_once('=')).collect();
        self.session.get(&path, &query).await.map_err(|error| match error {
            ReadError::NotFound(_) => self.absent(route),
            other => other,
        })
    }

    fn absent(&self, route: &str) -> ReadError {
        let (host, name) = (&self.session.api.options().host, &self.name);
        ReadError::NotFound(format!(
            "{name}{route} was not found on {host}, or the token may not read it"
        ))
    }

    /// The server's clock.
    pub(crate) fn now(&self) -> Timestamp {
        let now = self.session.api.now();
        now.checked_add(self.session.api.skew()).unwrap_or(now)
    }

    /// What is remembered of an issue or a pull request.
    pub(crate) fn notes<T>(&self, number: u32, act: impl FnOnce(&mut Notes) -> T) -> T {
        self.session.memory.with((self.id, number), act)
    }

    /// A reading of nothing yet. `what` tells its target from the others of this repository, and `page` is its link.
    pub(crate) fn reading(&self, want: &Want, what: impl Display, page: &str) -> Reading {
        let api = self.session.api;
        let node = Node {
            id: ids::node(self.id, &api.options().host, what),
            url: intake::link(page.into()).unwrap_or_else(|| want.target.repository().to_string()),
        };
        Reading::bare(node, Marks::default(), api.account(), api.skew())
    }
}

/// What a failed request for one part of a target leaves incomplete. Trouble with the whole host fails the read.
pub(crate) fn gap_of(error: ReadError) -> Result<Incomplete, ReadError> {
    match error {
        ReadError::NotFound(cause) => Ok(Incomplete::Denied(cause)),
        ReadError::Failed(cause) | ReadError::Unanswered(cause) => Ok(Incomplete::Partial(cause)),
        other => Err(other),
    }
}

/// Runs a few at a time, and gives their results in order.
pub(crate) async fn together<F: Future>(reads: Vec<F>) -> Vec<F::Output> {
    stream::iter(reads).buffered(AT_ONCE).collect().await
}
