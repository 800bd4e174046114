//! What Ann has, for Ben to try: a thread, its watches, and a wake that awaits her answer.

use serde_json::{Value, json};
use tonic::Streaming;
use wakeful_protocol::{
    PullRequestSpec, SignalSpec, Spec, TicketSpec,
    grpc::v1::{self, notice},
};
use wakeful_tests::github::SimGitHub;

use super::caller::{Caller, timer};

pub(super) struct Belongings {
    pub(super) owner: Caller,
    pub(super) thread: String,
    /// A timer.
    pub(super) watch: String,
    pub(super) wake: String,
    pub(super) repository: String,
    pub(super) pull: String,
    pub(super) sha: String,
    pub(super) issue: String,
    _subscription: Streaming<v1::Notice>,
}

impl Belongings {
    pub(super) const BRANCH: &str = "topic";
    pub(super) const SIGNAL: &str = "go";

    pub(super) async fn new(owner: &Caller, github: &SimGitHub, serial: usize) -> Self {
        let thread = format!("ann/{serial}");
        let repo = github.repo(&format!("acme/app{serial}"));
        let pull = repo.open_pull_from(Self::BRANCH, "A change");
        let issue = repo.open_issue("alice", "A bug").url();
        let watch = owner.start(&thread, timer("1h")).await.unwrap();
        for spec in [
            Spec::Signal(SignalSpec::new(Self::SIGNAL)),
            Spec::PullRequest(PullRequestSpec::new(pull.url().parse().unwrap())),
            Spec::Ticket(TicketSpec::new(issue.parse().unwrap())),
            timer("1ms"),
        ] {
            owner.start(&thread, spec).await.unwrap();
        }
        let request = v1::SubscribeRequest {
            thread: thread.clone(),
            ..Default::default()
        };
        let mut subscription = owner.api().subscribe(request).await.unwrap().into_inner();
        Self {
            owner: owner.clone(),
            thread,
            watch,
            wake: next_wake(&mut subscription).await.id,
            repository: repo.name(),
            pull: pull.url(),
            sha: pull.head().sha(),
            issue,
            _subscription: subscription,
        }
    }

    /// All that a call could change, less what time changes.
    pub(super) async fn state(&self) -> v1::Thread {
        let mut thread = self.owner.thread(&self.thread).await.unwrap();
        for watch in &mut thread.watches {
            *watch = v1::Watch {
                id: watch.id.clone(),
                state: watch.state,
                note: watch.note.clone(),
                ..Default::default()
            };
        }
        thread
    }

    /// Arguments with which a tool works on them.
    pub(super) fn arguments(&self, tool: &str) -> Value {
        match tool {
            "list_watches" => json!({}),
            "edit_watch" => json!({"watchId": self.watch, "note": "changed"}),
            "cancel_watch" | "unwatch_command" => json!({"watchId": self.watch}),
            "watch_pull_request" | "unwatch_pull_request" => json!({"url": self.pull}),
            "watch_ticket" => json!({"url": self.issue}),
            "watch_ci" => json!({"repository": self.repository, "sha": self.sha}),
            "watch_deployment" => json!({"repository": self.repository, "sha": self.sha, "environment": "live"}),
            "watch_release" => json!({"repository": self.repository}),
            "watch_timer" => json!({"duration": "2h"}),
            "watch_signal" => json!({"name": "another"}),
            "send_signal" => json!({"name": Self::SIGNAL, "thread": self.thread}),
            "watch_until" | "watch_command" | "watch_run" => json!({"command": "true"}),
            "watch_process" => json!({"pid": std::process::id()}),
            _ => panic!("the tool {tool} has no attempt; add its arguments"),
        }
    }

    pub(super) async fn stop(self) {
        let request = v1::ActOnThreadRequest {
            thread: self.thread,
            action: v1::ThreadAction::Stop.into(),
        };
        self.owner.api().act_on_thread(request).await.unwrap();
    }
}

pub(super) async fn next_wake(notices: &mut Streaming<v1::Notice>) -> v1::Wake {
    loop {
        if let Some(notice::Kind::Wake(wake)) = notices.message().await.unwrap().unwrap().kind {
            return wake;
        }
    }
}
