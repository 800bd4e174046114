//! The simulated GitLab as a [`Stage`].

use std::{sync::Arc, time::Duration};

use wakeful_actors::{Builder, ForgeServer, Seams, Token};

use super::{HOST, Item, Project, SimGitLab, TOKEN};
use crate::{
    sim::{MINUTE, SimClock},
    stage::{CheckState, Stage},
};

/// A server with the project `acme/platform/app`, on Tokio's paused clock.
pub struct GitLabStage {
    /// The server.
    pub gitlab: SimGitLab,
    /// `acme/platform/app`.
    pub project: Project,
    clock: SimClock,
}

impl Default for GitLabStage {
    fn default() -> Self {
        let clock = SimClock::default();
        let gitlab = SimGitLab::new(clock.clone());
        let project = gitlab.project("acme/platform/app");
        Self { gitlab, project, clock }
    }
}

impl GitLabStage {
    fn item(&self, url: &str) -> Item {
        let mut items = ["mergeRequests", "issues"]
            .into_iter()
            .flat_map(|it| self.project.list(it));
        Item(items.find(|item| item.text("webUrl") == url).expect("it was opened"))
    }
}

impl Stage for GitLabStage {
    fn configure(&self, builder: Builder) -> Builder {
        let seams = Seams {
            clock: Some(self.clock.reader()),
            seed: Some(0),
            transport: Some(Arc::new(self.gitlab.clone())),
            ..Seams::default()
        };
        let server = ForgeServer::gitlab(HOST, &format!("https://{HOST}")).expect("a good URL");
        builder.seams(seams).forge(server.token(Token::new(TOKEN, "the rig")))
    }

    fn interval(&self) -> Duration {
        MINUTE
    }

    fn repository(&self) -> String {
        self.project.url()
    }

    async fn open_pull(&self) -> String {
        self.project.open_merge_request("A change").url()
    }

    async fn open_issue(&self) -> String {
        self.project.open_issue("alice", "A problem").url()
    }

    async fn head(&self, pull: &str) -> String {
        self.item(pull).head()
    }

    async fn push(&self, pull: &str) {
        self.item(pull).push_commit();
    }

    async fn check(&self, pull: &str, name: &str, state: CheckState) {
        let status = match state {
            CheckState::Running => "RUNNING",
            CheckState::Passed => "SUCCESS",
            CheckState::Failed => "FAILED",
        };
        self.item(pull).pipeline().job(name, status);
    }

    async fn comment(&self, item: &str, author: &str, body: &str) {
        self.item(item).comment(author, body);
    }

    async fn merge(&self, pull: &str) {
        self.item(pull).change_state("alice", "merged");
    }

    async fn close(&self, item: &str) {
        self.item(item).change_state("alice", "closed");
    }

    async fn release(&self, tag: &str) {
        self.project.release(tag);
    }
}
