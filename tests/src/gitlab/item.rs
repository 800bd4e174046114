//! Merge requests and issues, with their notes.

use std::ops::Deref;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Object, Project,
    project::{role, user},
};
use crate::sim::MINUTE;

/// A merge request or an issue.
#[derive(Clone)]
pub struct Item(pub(super) Object);

impl Deref for Item {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.0
    }
}

impl Project {
    /// Opens an issue.
    pub fn open_issue(&self, author: &str, title: &str) -> Item {
        Item(self.add_numbered("issues", "Issue", opened(author, title)))
    }

    /// Opens a merge request by `alice` into `main`, with no pipeline.
    pub fn open_merge_request(&self, title: &str) -> Item {
        let item = Item(self.add_numbered("mergeRequests", "MergeRequest", opened("alice", title)));
        item.set("sourceBranch", format!("change-{}", item.text("iid")))
            .set("targetBranch", "main")
            .set("sourceProject", self.link())
            .set("sourceProjectId", self.id.0)
            .set("targetProjectId", self.id.0)
            .set("mergeStatusEnum", "CAN_BE_MERGED")
            .set("commitCount", 1);
        for flag in ["draft", "autoMergeEnabled", "shouldBeRebased"] {
            item.set(flag, false);
        }
        item.push_commit();
        item
    }
}

fn opened(author: &str, title: &str) -> Value {
    json!({ "title": title, "state": "opened", "author": user(author), "state events": [] })
}

impl Item {
    /// Its page.
    pub fn url(&self) -> String {
        self.text("webUrl")
    }

    /// The SHA of its head.
    pub fn head(&self) -> String {
        self.text("diffHeadSha")
    }

    pub(super) fn project(&self) -> Project {
        Project(self.follow("project").expect("it has a project"))
    }

    /// Pushes a commit, for which there is no pipeline yet.
    pub fn push_commit(&self) {
        let iid = self.text("iid").parse().ok();
        let sha = self.project().commit_for(&self.text("sourceBranch"), iid);
        self.set("headPipeline", Value::Null);
        self.update("diffHeadSha", sha);
    }

    /// Changes a field, which moves `updatedAt`.
    pub fn update(&self, field: &str, value: impl Into<Value>) {
        self.set(field, value).set("updatedAt", self.now());
    }

    /// Makes it come from a fork.
    pub fn fork(&self, author: &str, fork: &Project) {
        self.set("author", user(author))
            .set("sourceProject", fork.link())
            .set("sourceProjectId", fork.id.0);
    }

    /// Sets its state to `closed`, `merged` or `reopened`.
    pub fn change_state(&self, actor: &str, state: &str) {
        let id = self.gitlab.add("ResourceStateEvent", json!({})).id.0;
        let event = json!({ "id": id, "user": { "username": actor }, "created_at": self.now(), "state": state });
        self.push("state events", event);
        if state == "merged" {
            self.set("mergeUser", user(actor));
            self.set("mergeCommitSha", self.project().commit("main"));
        }
        self.update("state", state.trim_start_matches("re"));
    }

    /// Writes a comment.
    pub fn comment(&self, author: &str, body: &str) -> Object {
        let fields = json!({
            "body": body,
            "author": user(author),
            "maxAccessLevelOfAuthor": role(author),
            "item": self.link(),
            "resolvable": false,
            "resolved": false,
            "lastEditedAt": self.now(),
        });
        let note = self.gitlab.add("Note", fields);
        note.set("discussion", json!({ "id": note.text("id") }));
        self.push("notes", note.link());
        self.touch();
        note
    }

    /// Begins a thread on a line.
    pub fn comment_on_line(&self, author: &str, path: &str, line: u32, body: &str) -> Object {
        let note = self.comment(author, body);
        note.set("resolvable", true);
        note.set("position", json!({ "filePath": path, "newLine": line }));
        note
    }

    /// Replies in the thread that `opener` began.
    pub fn reply(&self, opener: &Object, author: &str, body: &str) -> Object {
        let note = self.comment(author, body);
        for field in ["discussion", "position", "resolvable"] {
            let value = self.gitlab.world().get(opener.id, field);
            note.set(field, value);
        }
        note.set("is reply", true);
        note
    }

    /// Changes a field of a note. That moves the note's times, whether or not its text has changed.
    pub fn save_note(&self, note: &Object, field: &str, value: impl Into<Value>) {
        note.set(field, value)
            .set("updatedAt", self.now())
            .set("lastEditedAt", self.now());
        if field == "body" {
            note.set("lastEditedBy", user("alice"));
        }
        self.touch();
    }

    /// Records something that was done.
    pub fn system_note(&self, actor: &str, action: &str, body: &str) {
        self.comment(actor, body)
            .set("system", true)
            .set("systemNoteMetadata", json!({ "action": action }));
    }

    /// Sets where a reviewer stands, such as `REQUESTED_CHANGES`.
    pub fn review(&self, reviewer: &str, state: &str) {
        let listed = self.list("reviewers");
        let known = listed.into_iter().find(|it| it.text("username") == reviewer);
        let entry = known.unwrap_or_else(|| {
            let entry = self.gitlab.add("User", user(reviewer));
            self.push("reviewers", entry.link());
            entry
        });
        entry.set("mergeRequestInteraction", json!({ "reviewState": state }));
        self.system_note(reviewer, &state.to_lowercase(), "reviewed this merge request");
    }

    /// A note moves its parent's time at most once a minute.
    fn touch(&self) {
        let last: Timestamp = self.text("updatedAt").parse().expect("a time");
        let now = self.gitlab.world().clock.now();
        if now > last + MINUTE {
            self.set("updatedAt", self.now());
        }
    }
}
