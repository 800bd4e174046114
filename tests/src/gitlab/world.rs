//! The simulator's state: a table of objects, each with the fields of its type in the schema.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Logged, Settings, derived};
use crate::sim::SimClock;

/// A place in the table, which is also the number in a global id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Id(pub(super) usize);

impl Id {
    pub(super) fn link(self) -> Value {
        json!({ "link": self.0 })
    }

    pub(super) fn of(link: &Value) -> Option<Self> {
        Some(Self(link["link"].as_u64()? as usize))
    }
}

pub(super) struct World {
    pub(super) clock: SimClock,
    pub(super) settings: Settings,
    pub(super) log: Vec<Logged>,
    /// When the rate limit's minute ends, and the requests in it.
    pub(super) window: (Timestamp, u32),
    objects: Vec<Value>,
}

impl World {
    /// The object whose fields are those of `Query`.
    pub(super) const ROOT: Id = Id(0);

    pub(super) fn new(clock: SimClock) -> Self {
        Self {
            window: (clock.now(), 0),
            clock,
            settings: Settings::default(),
            log: Vec::new(),
            objects: vec![json!({ "currentUser": { "username": "agent" } })],
        }
    }

    pub(super) fn add(&mut self, kind: &str, mut fields: Value) -> Id {
        let id = Id(self.objects.len());
        fields["kind of object"] = kind.into();
        fields["id"] = format!("gid://gitlab/{kind}/{}", id.0).into();
        fields["createdAt"] = json!(self.clock.now());
        fields["updatedAt"] = json!(self.clock.now());
        self.objects.push(fields);
        id
    }

    pub(super) fn set(&mut self, id: Id, field: &str, value: Value) {
        self.objects[id.0][field] = value;
    }

    pub(super) fn push(&mut self, id: Id, field: &str, value: Value) {
        match &mut self.objects[id.0][field] {
            Value::Array(list) => list.push(value),
            absent => *absent = json!([value]),
        }
    }

    /// A field as it was set, or else as it follows from others.
    pub(super) fn get(&self, id: Id, field: &str) -> Value {
        let object = &self.objects[id.0];
        match &object[field] {
            Value::Null => derived::field(self, id, object["kind of object"].as_str().unwrap_or_default(), field),
            value => value.clone(),
        }
    }

    pub(super) fn text(&self, id: Id, field: &str) -> String {
        self.get(id, field).as_str().unwrap_or_default().into()
    }

    pub(super) fn follow(&self, id: Id, field: &str) -> Option<Id> {
        Id::of(&self.get(id, field))
    }

    pub(super) fn list(&self, id: Id, field: &str) -> Vec<Id> {
        let list = self.get(id, field);
        list.as_array().into_iter().flatten().filter_map(Id::of).collect()
    }

    /// The first in a list whose `key` has this value.
    pub(super) fn find(&self, id: Id, field: &str, key: &str, value: &str) -> Option<Id> {
        self.list(id, field).into_iter().find(|it| self.get(*it, key) == value)
    }
}
