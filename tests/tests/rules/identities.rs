//! Reads are shared within one identity, and never between two.

use std::sync::Arc;

use wakeful_actors::{Runtime, Seams};
use wakeful_forge::{Capabilities, Connector, Forge, ForgeKey, Identity};
use wakeful_github::GitHub;
use wakeful_protocol::{Error, Repository, Spec, ThreadId, TicketSpec, WatchRequest};
use wakeful_tests::github::SimGitHub;

use crate::prelude::*;

/// Reads as whoever a thread's id names before its slash.
struct ByPrefix(GitHub);

impl Connector for ByPrefix {
    fn capabilities(&self, host: &str) -> Result<Capabilities, Error> {
        self.0.capabilities(host)
    }

    fn identity(&self, thread: &ThreadId, _: &Repository) -> Identity {
        thread
            .as_str()
            .split_once('/')
            .map_or(Identity::Own, |(name, _)| Identity::Named(name.into()))
    }

    fn own_identity(&self, _: &Repository) -> Identity {
        Identity::Own
    }

    fn connect(&self, key: &ForgeKey) -> Arc<dyn Forge> {
        self.0.connect(key)
    }
}

async fn runtime() -> (Runtime, SimGitHub) {
    let clock = SimClock::default();
    let github = SimGitHub::new(clock.reader());
    let connector = ByPrefix(GitHub {
        access: Arc::new(SimLogin::default()),
        transport: Arc::new(github.clone()),
        now: clock.reader(),
        rate_limit_pause: MINUTE,
        max_backoff: MINUTE,
        reread: HOUR,
    });
    let seams = Seams {
        clock: Some(clock.reader()),
        connector: Some(Arc::new(connector)),
        ..Seams::default()
    };
    (Runtime::builder().seams(seams).start().await.unwrap(), github)
}

#[tokio::test(start_paused = true)]
async fn each_identity_has_its_own_reads_and_its_own_budget() {
    for (threads, identities) in [(["ann/1", "ann/2"], 1), (["ann/1", "bob/1"], 2)] {
        let (runtime, github) = runtime().await;
        let pull = github.repo("acme/app").open_pull("A change");
        for thread in threads {
            runtime.start(&thread.parse().unwrap(), pr(&pull)).await.unwrap();
        }
        github.take_log();
        pass(MINUTE + SECOND).await;
        assert_eq!(github.take_log().len(), identities);
        assert_eq!(runtime.status().await.unwrap().github.len(), identities);
    }
}

#[tokio::test(start_paused = true)]
async fn what_another_identity_read_of_a_ticket_is_not_shown() {
    for (thread, is_shown) in [("t", true), ("ann/1", false)] {
        let (runtime, github) = runtime().await;
        let issue = github
            .repo("acme/app")
            .open_issue("alice", "A bug")
            .url()
            .parse()
            .unwrap();
        let request = WatchRequest::new(Spec::Ticket(TicketSpec::new(Clone::clone(&issue))));
        runtime.start(&thread.parse().unwrap(), request).await.unwrap();
        assert_eq!(runtime.ticket(&issue).is_some(), is_shown);
    }
}
