//! A [`Directory`] knows the names that GitHub has for each subject, and so what a request is about.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Mutex,
};

use serde::Deserialize;
use serde_json::Value;

use super::history::Subject;

/// Subjects by node id, by `owner/name` with any `#number`, by SHA, and by URL.
#[derive(Default)]
pub(super) struct Directory(Mutex<HashMap<String, Subject>>);

#[derive(Deserialize)]
struct Body {
    variables: Variables,
}

#[derive(Deserialize)]
struct Variables {
    #[serde(default)]
    ids: Vec<String>,
    /// The variables of one lookup share a prefix.
    #[serde(flatten)]
    lookups: BTreeMap<String, Value>,
}

impl Variables {
    /// What each lookup asks for.
    fn looked_up(&self) -> impl Iterator<Item = String> {
        self.lookups.keys().filter_map(|key| {
            let get = |name| self.lookups.get(&format!("{}{name}", key.strip_suffix("owner")?));
            if key.ends_with("url") {
                return self.lookups[key].as_str().map(String::from);
            }
            if let Some(sha) = get("sha") {
                return sha.as_str().map(String::from);
            }
            let number = get("number").map(|number| format!("#{number}")).unwrap_or_default();
            Some(format!(
                "{}/{}{number}",
                get("owner")?.as_str()?,
                get("name")?.as_str()?
            ))
        })
    }
}

impl Directory {
    pub(super) fn add(&self, name: String, subject: Subject) {
        self.0.lock().unwrap().insert(name, subject);
    }

    /// The subjects that the body of a request names.
    pub(super) fn named_in(&self, body: &[u8]) -> Vec<Subject> {
        let Ok(Body { variables }) = serde_json::from_slice(body) else {
            return Vec::new();
        };
        let subjects = self.0.lock().unwrap();
        let names = variables.ids.iter().cloned().chain(variables.looked_up());
        names.filter_map(|name| subjects.get(&name).cloned()).collect()
    }
}
