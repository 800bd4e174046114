//! A repository on the server, and its issues and pull requests.

use std::cell::RefCell;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Gitea, text, until};

/// A public repository of `owner`'s, with a commit on `main`.
pub struct Project<'a> {
    /// Its server.
    pub gitea: &'a Gitea,
    name: RefCell<String>,
}

/// An issue or a pull request.
#[derive(Clone, Copy)]
pub struct Topic<'a> {
    project: &'a Project<'a>,
    /// Its number.
    pub number: u64,
}

impl Gitea {
    /// Makes a repository.
    pub async fn project(&self, name: &str) -> Project<'_> {
        let settings = json!({"name": name, "auto_init": true, "default_branch": "main"});
        self.call("owner", "POST /user/repos", settings).await;
        let project = Project {
            gitea: self,
            name: RefCell::new(name.into()),
        };
        for login in ["agent", "alice", "bob"] {
            let route = format!("PUT /collaborators/{login}");
            project.call("owner", &route, json!({"permission": "write"})).await;
        }
        project
    }
}

impl Project<'_> {
    fn path(&self) -> String {
        format!("/owner/{}", self.name.borrow())
    }

    /// Its page.
    pub fn url(&self) -> String {
        self.gitea.url() + &self.path()
    }

    fn route(&self, below: &str) -> String {
        below.replacen(' ', &format!(" /repos{}", self.path()), 1)
    }

    /// Calls one of its routes, such as `POST /issues`.
    pub async fn call(&self, login: &str, route: &str, body: Value) -> Value {
        self.gitea.call(login, &self.route(route), body).await
    }

    /// Gives it another name.
    pub async fn rename(&self, name: &str) {
        self.call("owner", "PATCH ", json!({"name": name})).await;
        self.name.replace(name.into());
    }

    /// Adds a file to a branch, and gives the commit's SHA.
    pub async fn commit(&self, branch: &str, file: &str, content: &str) -> String {
        self.add(file, content, json!({"branch": branch})).await
    }

    async fn add(&self, file: &str, content: &str, mut place: Value) -> String {
        place["content"] = BASE64_STANDARD.encode(content).into();
        text(&self.call("owner", &format!("POST /contents/{file}"), place).await["commit"]["sha"])
    }

    /// Posts a commit status.
    pub async fn status(&self, sha: &str, context: &str, state: &str) {
        let status = json!({"context": context, "state": state, "description": format!("{context} says {state}")});
        self.call("bob", &format!("POST /statuses/{sha}"), status).await;
    }

    /// Protects `main` with these settings.
    pub async fn protect(&self, mut rule: Value) {
        rule["rule_name"] = "main".into();
        rule["enable_push"] = true.into();
        self.call("owner", "POST /branch_protections", rule).await;
    }

    /// Opens an issue by `alice`.
    pub async fn issue(&self) -> Topic<'_> {
        let made = self.call("alice", "POST /issues", json!({"title": "A fault", "body": "It fails"}));
        self.topic(made.await["number"].as_u64().unwrap())
    }

    /// Opens a pull request by `alice` from a new branch, which adds a file with the branch's name.
    pub async fn pull(&self, branch: &str, title: &str) -> Topic<'_> {
        self.add(branch, "theirs\n", json!({"branch": "main", "new_branch": branch}))
            .await;
        let made = self.call(
            "alice",
            "POST /pulls",
            json!({"head": branch, "base": "main", "title": title}),
        );
        let pull = self.topic(made.await["number"].as_u64().unwrap());
        pull.await_mergeable().await;
        pull
    }

    /// The issue or pull request with this number.
    pub fn topic(&self, number: u64) -> Topic<'_> {
        Topic { project: self, number }
    }
}

impl Topic<'_> {
    /// Calls a route of its repository, in which `#` stands for its number.
    pub async fn call(&self, login: &str, route: &str, body: Value) -> Value {
        let route = route.replace('#', &self.number.to_string());
        self.project.call(login, &route, body).await
    }

    /// Its page.
    pub async fn url(&self) -> String {
        text(&self.call("bob", "GET /issues/#", Value::Null).await["html_url"])
    }

    async fn as_pull(&self) -> Value {
        self.call("bob", "GET /pulls/#", Value::Null).await
    }

    /// Waits until Gitea has tried the merge, unless it is a draft.
    pub async fn await_mergeable(&self) {
        until("Gitea has tried the merge", async || {
            let pull = self.as_pull().await;
            pull["mergeable"] == true || pull["draft"] == true
        })
        .await;
    }

    /// The SHA of its head.
    pub async fn head(&self) -> String {
        text(&self.as_pull().await["head"]["sha"])
    }

    /// Pushes a commit to it.
    pub async fn push(&self) {
        let branch = text(&self.as_pull().await["head"]["ref"]);
        let sha = self
            .project
            .commit(&branch, &format!("file-{}", fastrand::u64(..)), "more")
            .await;
        until("the push shows", async || self.head().await == sha).await;
    }

    /// Posts a status on its head.
    pub async fn status(&self, context: &str, state: &str) {
        self.project.status(&self.head().await, context, state).await;
    }

    /// Changes its title, description or state.
    pub async fn edit(&self, login: &str, fields: Value) {
        self.call(login, "PATCH /issues/#", fields).await;
    }

    /// Comments on it, and gives the comment's id.
    pub async fn comment(&self, login: &str, body: &str) -> u64 {
        let made = self.call(login, "POST /issues/#/comments", json!({"body": body})).await;
        made["id"].as_u64().unwrap()
    }

    /// Reviews it, perhaps with a comment on its first line. `event` is Gitea's word, such as `APPROVED` or `PENDING`.
    pub async fn review(&self, login: &str, event: &str, body: &str, on_line: Option<&str>) -> Value {
        let path = &self.as_pull().await["head"]["ref"];
        let comments = Vec::from_iter(on_line.map(|body| json!({"path": path, "new_position": 1, "body": body})));
        let review = json!({"event": event, "body": body, "comments": comments});
        self.call(login, "POST /pulls/#/reviews", review).await
    }

    /// Replies to a review's comment on its first line.
    pub async fn reply(&self, login: &str, review: &Value, body: &str) {
        let pull = self.as_pull().await;
        let fields = [
            ("reply", &*review["id"].to_string()),
            ("content", body),
            ("single_review", "true"),
            ("path", &text(&pull["head"]["ref"])),
            ("latest_commit_id", &text(&pull["head"]["sha"])),
            ("line", "1"),
            ("side", "proposed"),
            ("origin", "timeline"),
        ];
        let page = format!("{}/pulls/{}/files/reviews/comments", self.project.path(), self.number);
        self.project.gitea.post_form(login, &page, &fields).await;
    }

    /// Changes the text of a review, as its author.
    pub async fn edit_review(&self, review: &Value, body: &str) {
        let link = text(&review["html_url"]);
        let page = format!("{}/comments/{}", self.project.path(), link.rsplit('-').next().unwrap());
        let (login, fields) = (
            text(&review["user"]["login"]),
            [("content", body), ("content_version", "0")],
        );
        self.project.gitea.post_form(&login, &page, &fields).await;
    }

    /// Has `alice` merge it.
    pub async fn merge(&self) {
        let route = self.project.route(&format!("POST /pulls/{}/merge", self.number));
        let gitea = self.project.gitea;
        until("it is merged", async || {
            gitea.try_call("alice", &route, json!({"Do": "merge"})).await.is_ok()
        })
        .await;
    }
}
