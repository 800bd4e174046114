//! What a [`Runtime`] handle reaches: everything, or only what is one [`Client`]'s.
//!
//! A request gets to a thread only through `route` or `stored_view`, and an id finds its thread only through
//! `threads_of`. All three consult the [`Scope`], so a new call is confined without doing anything.

use std::sync::Arc;

use wakeful_forge::ForgeKey;
use wakeful_protocol::{
    Access, Error, ErrorCode, GitHubStatus, Status, ThreadId, ThreadUpdate, WatchRequest, WatchState, text,
};

use super::{MAX_PAGE, Runtime};
use crate::client::Client;

/// The default is the operator's, which refuses nothing.
#[derive(Clone, Default)]
pub(crate) struct Scope(Option<Arc<Client>>);

impl Runtime {
    /// A handle on the same watches that reaches only what is this client's.
    #[doc(hidden)]
    pub fn for_client(&self, name: &str) -> Result<Self, Error> {
        let client = self.0.forges.client(name);
        let client = client.filter(|_| self.1.client().is_none_or(|caller| caller.name == name));
        let client = client.ok_or_else(|| refusal(format!("there is no client {}", text::excerpt(name))))?;
        Ok(Self(self.0.clone(), Scope(Some(client.clone()))))
    }

    /// What the id of each thread within its reach begins with.
    #[doc(hidden)]
    pub fn thread_prefix(&self) -> &str {
        self.1.prefix().map_or("", ThreadId::as_str)
    }

    /// Counts a client's threads and watches. The totals are left out, since they tell of others.
    pub(super) async fn client_status(&self) -> Result<Status, Error> {
        let mut status = Status::default();
        let mut after = None;
        loop {
            let page = self.threads(after.as_ref(), MAX_PAGE).await?;
            let Some(last) = page.last() else { break };
            after = Some(last.id.clone());
            let watches = page.iter().flat_map(|thread| &thread.watches);
            status.threads += page.len() as u64;
            status.watches += watches.filter(|watch| watch.state == WatchState::Pending).count() as u64;
        }
        // Her wakes are held up by this, but its cause is the operator's business.
        let failure = self.0.ownership.stats().last_error;
        status.store_error = failure.map(|_| "ask the node's operator".into());
        let readers = self.0.forges.readers(|key| self.1.has_reader(key));
        status.github = readers.iter().map(|reader| reader.status(self.0.env.now())).collect();
        Ok(status)
    }
}

impl Scope {
    pub(super) fn client(&self) -> Option<&Client> {
        self.0.as_deref()
    }

    pub(super) fn prefix(&self) -> Option<&ThreadId> {
        self.client().map(|client| &client.prefix)
    }

    pub(super) fn has_thread(&self, thread: &ThreadId) -> bool {
        self.client().is_none_or(|client| client.owns(thread))
    }

    pub(super) fn has_reader(&self, key: &ForgeKey) -> bool {
        self.client().is_none_or(|client| client.identity() == key.identity)
    }

    /// The refusal is the same whether or not the thread exists.
    pub(crate) fn check_thread(&self, thread: &ThreadId) -> Result<(), Error> {
        match self.client() {
            Some(client) if !client.owns(thread) => Err(outside(client, thread.as_str())),
            _ => Ok(()),
        }
    }

    /// The part of a prefix that is within reach.
    pub(super) fn narrow<'a>(&'a self, prefix: &'a str) -> Result<&'a str, Error> {
        match self.client() {
            Some(client) if client.prefix.as_str().starts_with(prefix) => Ok(client.prefix.as_str()),
            Some(client) if !prefix.starts_with(client.prefix.as_str()) => Err(outside(client, prefix)),
            _ => Ok(prefix),
        }
    }

    /// Keeps a client's start away from the machine that everyone shares.
    pub(super) fn confine_start(&self, thread: &ThreadId, mut request: WatchRequest) -> Result<WatchRequest, Error> {
        self.check_thread(thread)?;
        if self.client().is_none() {
            return Ok(request);
        }
        let kind = request.spec.kind();
        if kind.needs_machine() {
            return Err(refusal(format!(
                "a client cannot start a `{kind}` watch, which would reach the node's machine; \
                 run it on yours, and send a signal"
            )));
        }
        request.environment = None;
        request.assume_access = Access::Restricted;
        Ok(request)
    }

    pub(super) fn check_update(&self, update: &ThreadUpdate) -> Result<(), Error> {
        if self.client().is_none() {
            return Ok(());
        }
        if update.route.is_some() {
            return Err(refusal("a client cannot set a route; subscribe to the thread's wakes"));
        }
        if update.access == Some(Access::Full) {
            return Err(refusal("a client cannot give a thread full access; leave `access` out"));
        }
        Ok(())
    }

    /// A client that reads with the runtime's login learns whose it is, as from any start, but not how it is used.
    pub(super) fn shown_login(&self, status: GitHubStatus) -> GitHubStatus {
        if self
            .client()
            .is_none_or(|client| client.identity_on(&status.host).is_some())
        {
            return status;
        }
        let mut shown = GitHubStatus::default();
        shown.host = status.host;
        shown.account = status.account;
        shown.token_source = Some("the node".into());
        shown
    }
}

fn outside(client: &Client, given: &str) -> Error {
    refusal(format!(
        "{} is not client {}'s; use thread ids that begin with `{}`",
        text::excerpt(given),
        client.name,
        client.prefix
    ))
}

fn refusal(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::NotPermitted, message)
}
