//! A simulated GitLab, behind the client's [`Transport`](wakeful_github::Transport).
//!
//! It runs each query against a cut of GitLab's schema, and charges its complexity. How it behaves beyond the schema
//! follows GitLab's manual and source, and has not been compared with a real server.

mod complexity;
mod derived;
mod graph;
mod item;
mod pipeline;
mod project;
mod rest;
mod rig;
mod service;
mod stage;
mod world;

use std::sync::{Arc, Mutex, MutexGuard};

pub use graph::SCHEMA;
pub use item::Item;
pub use pipeline::{Job, Pipeline};
pub use project::Project;
pub use rig::GitLabRig;
use serde_json::{Value, json};
pub use service::{Logged, Settings};
pub use stage::GitLabStage;
use world::{Id, World};

use crate::sim::SimClock;

/// Its host. Nothing is ever sent there.
pub const HOST: &str = "gitlab.invalid";
/// The one token that it accepts, which is `agent`'s.
pub const TOKEN: &str = "glpat-simulated-0123456789";

/// One server. Clones share it.
#[derive(Clone)]
pub struct SimGitLab(Arc<Mutex<World>>);

impl SimGitLab {
    /// A server with no projects.
    pub fn new(clock: SimClock) -> Self {
        Self(Arc::new(Mutex::new(World::new(clock))))
    }

    /// Changes what sort of server it is.
    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.world().settings);
    }

    /// The requests since this was last asked.
    pub fn take_log(&self) -> Vec<Logged> {
        std::mem::take(&mut self.world().log)
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap()
    }

    fn add(&self, kind: &str, fields: Value) -> Object {
        let id = self.world().add(kind, fields);
        self.object(id)
    }

    fn object(&self, id: Id) -> Object {
        let gitlab = self.clone();
        Object { gitlab, id }
    }
}

/// Anything that GitLab's schema has a type for. Its fields have the schema's names.
#[derive(Clone)]
pub struct Object {
    gitlab: SimGitLab,
    id: Id,
}

impl Object {
    /// Sets a field, and nothing else.
    pub fn set(&self, field: &str, value: impl Into<Value>) -> &Self {
        self.gitlab.world().set(self.id, field, value.into());
        self
    }

    /// A field that is text.
    pub fn text(&self, field: &str) -> String {
        self.gitlab.world().text(self.id, field)
    }

    /// Adds to a field that is a list.
    fn push(&self, field: &str, value: Value) {
        self.gitlab.world().push(self.id, field, value);
    }

    fn list(&self, field: &str) -> Vec<Self> {
        let ids = self.gitlab.world().list(self.id, field);
        ids.into_iter().map(|id| self.gitlab.object(id)).collect()
    }

    fn follow(&self, field: &str) -> Option<Self> {
        let id = self.gitlab.world().follow(self.id, field)?;
        Some(self.gitlab.object(id))
    }

    /// It as the value of another's field.
    fn link(&self) -> Value {
        self.id.link()
    }

    fn now(&self) -> Value {
        json!(self.gitlab.world().clock.now())
    }
}
