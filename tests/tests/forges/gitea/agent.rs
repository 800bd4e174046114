//! One thread in a runtime of its own, which sees everything as JSON.

use std::cell::RefCell;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use wakeful_actors::{Builder, Runtime};
use wakeful_protocol::{CiSpec, Error, PullRequestSpec, Spec, ThreadId, TicketSpec, WatchRequest};
use wakeful_tests::{
    gitea::{Gitea, INTERVAL, Project, Topic, until},
    sim::{SECOND, ScriptedHost},
};

pub(super) struct Agent {
    pub(super) runtime: Runtime,
    host: ScriptedHost,
    /// The text of the last wake.
    pub(super) text: RefCell<String>,
}

fn thread() -> ThreadId {
    "t".parse().unwrap()
}

pub(super) fn pr(url: &str) -> Spec {
    Spec::PullRequest(PullRequestSpec::new(url.parse().unwrap()))
}

pub(super) fn ticket(url: &str) -> Spec {
    Spec::Ticket(TicketSpec::new(url.parse().unwrap()))
}

pub(super) fn ci(project: &Project<'_>, sha: &str) -> Spec {
    Spec::Ci(CiSpec::new(project.url().parse().unwrap(), sha))
}

impl Agent {
    pub(super) async fn on(gitea: &Gitea) -> Self {
        Self::new(gitea.configure(Runtime::builder())).await
    }

    pub(super) async fn new(builder: Builder) -> Self {
        let host = ScriptedHost::default();
        Self {
            runtime: builder.host(host.clone()).start().await.unwrap(),
            host,
            text: RefCell::default(),
        }
    }

    pub(super) async fn watching(gitea: &Gitea, pull: Topic<'_>) -> Self {
        let agent = Self::on(gitea).await;
        agent.start(pr(&pull.url().await)).await.unwrap();
        agent
    }

    pub(super) async fn start(&self, spec: Spec) -> Result<Value, Error> {
        let mut request = WatchRequest::new(spec);
        request.every = Some(INTERVAL);
        Ok(json!(self.runtime.start(&thread(), request).await?.watch))
    }

    /// Its first watch, as a listing shows it.
    pub(super) async fn watch(&self) -> Value {
        json!(self.runtime.thread(&thread()).await.unwrap().watches[0])
    }

    pub(super) async fn await_blockers(&self, blockers: &[&str]) {
        until(&format!("the blockers are {blockers:?}"), async || {
            self.watch().await["current"]["blockers"] == json!(blockers)
        })
        .await;
    }

    /// The next events, which have to be of these types. A look can fall between two changes, so wakes are joined.
    pub(super) async fn hears<const N: usize>(&self, types: [&str; N]) -> [Value; N] {
        let mut events = Vec::new();
        let end = Instant::now() + 60 * SECOND;
        while events.len() < N && Instant::now() < end {
            sleep(INTERVAL / 3).await;
            for wake in self.host.take_accepted() {
                events.extend(wake.events.iter().map(|event| json!(event)));
                println!("{}\n", wake.text);
                self.text.replace(wake.text);
            }
        }
        let heard: Vec<_> = events.iter().map(|event| event["type"].clone()).collect();
        assert_eq!(heard, types, "{events:#?} {:#}", self.watch().await);
        events.try_into().unwrap()
    }

    pub(super) async fn requests(&self) -> u64 {
        let status = self.runtime.status().await.unwrap();
        status.github.iter().map(|host| host.requests).sum()
    }

    /// Nothing is told of the next few looks.
    pub(super) async fn stays_quiet(&self) {
        for _ in 0..4 {
            let before = self.watch().await["last_look"].clone();
            until("it looks again", async || self.watch().await["last_look"] != before).await;
        }
        assert_eq!(self.host.take_accepted(), []);
    }

    /// Waits until the last change is too old to be read again for its time alone.
    pub(super) async fn settles(&self) {
        sleep(3 * SECOND).await;
        self.stays_quiet().await;
    }
}
