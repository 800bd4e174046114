//! A [`Project`] as a [`Stage`].

use std::time::Duration;

use serde_json::json;
use wakeful_actors::Builder;

use super::{INTERVAL, Project, Topic};
use crate::stage::{CheckState, Stage};

impl Project<'_> {
    fn at(&self, url: &str) -> Topic<'_> {
        self.topic(url.rsplit('/').next().unwrap().parse().unwrap())
    }
}

impl Stage for Project<'_> {
    fn configure(&self, builder: Builder) -> Builder {
        self.gitea.configure(builder)
    }

    fn interval(&self) -> Duration {
        INTERVAL
    }

    fn repository(&self) -> String {
        self.url()
    }

    async fn open_pull(&self) -> String {
        let branch = format!("topic-{}", fastrand::u64(..));
        self.pull(&branch, "A change").await.url().await
    }

    async fn open_issue(&self) -> String {
        self.issue().await.url().await
    }

    async fn head(&self, pull: &str) -> String {
        self.at(pull).head().await
    }

    async fn push(&self, pull: &str) {
        self.at(pull).push().await;
    }

    async fn check(&self, pull: &str, name: &str, state: CheckState) {
        let state = match state {
            CheckState::Running => "pending",
            CheckState::Passed => "success",
            CheckState::Failed => "failure",
        };
        self.at(pull).status(name, state).await;
    }

    async fn comment(&self, item: &str, author: &str, body: &str) {
        self.at(item).comment(author, body).await;
    }

    async fn merge(&self, pull: &str) {
        self.at(pull).merge().await;
    }

    async fn close(&self, item: &str) {
        self.at(item).edit("alice", json!({"state": "closed"})).await;
    }

    async fn release(&self, tag: &str) {
        self.call("alice", "POST /releases", json!({"tag_name": tag})).await;
    }
}
