//! A project, with its members, commits and releases.

use std::ops::Deref;

use serde_json::{Value, json};

use super::{Object, SimGitLab, world::World};

/// The tip of every project's `main`.
const MAIN: &str = "ba5e000000000000000000000000000000000000";

/// A project, in which `agent` and `alice` are developers and `guest` is a guest.
#[derive(Clone)]
pub struct Project(pub(super) Object);

impl Deref for Project {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.0
    }
}

impl SimGitLab {
    /// Makes a project, such as `acme/platform/app`.
    pub fn project(&self, path: &str) -> Project {
        let repository = json!({ "rootRef": "main", "tree": { "lastCommit": { "sha": MAIN } } });
        let project = self.add("Project", json!({ "fullPath": path, "repository": repository }));
        project.push("commits", json!({ "sha": MAIN, "branch": "main" }));
        for (name, level) in [("agent", 30), ("alice", 30), ("guest", 10)] {
            let member = json!({ "user": user(name), "accessLevel": { "integerValue": level } });
            project.push("projectMembers", self.add("ProjectMember", member).link());
        }
        self.object(World::ROOT).push("projects", project.link());
        Project(project)
    }
}

impl Project {
    /// Its page.
    pub fn url(&self) -> String {
        self.text("webUrl")
    }

    /// The SHA of the tip of `main`.
    pub fn main(&self) -> &'static str {
        MAIN
    }

    /// Moves it. Only REST still knows the old path.
    pub fn move_to(&self, path: &str) {
        self.set("former path", self.text("fullPath")).set("fullPath", path);
    }

    /// Deletes it, which looks the same as losing access to it.
    pub fn delete(&self) {
        let root = self.gitlab.object(World::ROOT);
        let others = root.list("projects").into_iter().filter(|it| it.id != self.id);
        root.set("projects", Value::from_iter(others.map(|it| it.link())));
    }

    /// Makes a commit on a branch, and gives its SHA.
    pub fn commit(&self, branch: &str) -> String {
        self.commit_for(branch, None)
    }

    pub(super) fn commit_for(&self, branch: &str, merge_request: Option<u64>) -> String {
        let number = self.gitlab.add("Commit", json!({})).id.0;
        let sha = format!("{:08x}", (number as u32).wrapping_mul(0x9e37_79b1)).repeat(5);
        let commit = json!({ "sha": sha, "branch": branch, "merge request": merge_request });
        self.push("commits", commit);
        sha
    }

    /// Publishes a release.
    pub fn release(&self, tag: &str) -> Object {
        let links = json!({ "selfUrl": format!("{}/-/releases/{tag}", self.url()) });
        let fields = json!({ "tagName": tag, "releasedAt": self.now(), "upcomingRelease": false, "links": links });
        let release = self.gitlab.add("Release", fields);
        self.push("releases", release.link());
        release
    }

    /// Adds an object to one of its lists, with the next number there.
    pub(super) fn add_numbered(&self, list: &str, kind: &str, fields: Value) -> Object {
        let object = self.gitlab.add(kind, fields);
        object.set("iid", (self.list(list).len() + 1).to_string());
        object.set("project", self.link());
        self.push(list, object.link());
        object
    }
}

/// A name that ends in `bot` is a bot's.
pub(super) fn user(name: &str) -> Value {
    json!({ "username": name, "bot": name.ends_with("bot") })
}

/// The role of a note's author.
pub(super) fn role(name: &str) -> Option<&'static str> {
    match name {
        "agent" | "alice" => Some("Developer"),
        "guest" => Some("Guest"),
        _ => None,
    }
}
