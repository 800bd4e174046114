//! The REST route for a branch, with what its classic protection requires.

use http::StatusCode;
use serde_json::{Value, json};

use super::{
    Fault,
    world::{Access, World, rules::app_id},
};

/// The operation under which these requests are logged.
pub(super) const OPERATION: &str = "GET branch";

/// The branch that a path names.
pub(super) struct BranchPath {
    repo: String,
    branch: String,
}

impl BranchPath {
    pub(super) fn parse(path: &str) -> Option<Self> {
        let path = path.strip_prefix("/api/v3").unwrap_or(path);
        let (owner, rest) = path.strip_prefix("/repos/")?.split_once('/')?;
        let (name, rest) = rest.split_once('/')?;
        let branch = percent_decoded(rest.strip_prefix("branches/")?)?;
        Some(Self {
            repo: format!("{owner}/{name}").to_lowercase(),
            branch,
        })
    }

    /// That of its repository, if that is poisoned.
    pub(super) fn poison(&self, world: &World) -> Option<Fault> {
        let repo = &world.repos[*world.repo_names.get(&self.repo)?];
        if let Access::Poisoned(fault) = repo.access {
            Some(fault)
        } else {
            None
        }
    }

    /// Any reader is shown the protection, whether or not it binds them.
    pub(super) fn read(&self, world: &World) -> Result<Value, StatusCode> {
        let repo = &world.repos[*world.repo_names.get(&self.repo).ok_or(StatusCode::NOT_FOUND)?];
        let rules = match repo.access {
            Access::Open | Access::Poisoned(_) => repo.rules_of(&self.branch).ok_or(StatusCode::NOT_FOUND)?,
            Access::Hidden => return Err(StatusCode::NOT_FOUND),
        };
        let names = &rules.by_protection;
        let checks = names
            .iter()
            .map(|name| json!({ "context": name, "app_id": rules.app_for(name).map(app_id) }));
        let required = json!({ "contexts": names, "checks": checks.collect::<Value>() });
        Ok(json!({ "name": self.branch, "protection": { "required_status_checks": required } }))
    }
}

fn percent_decoded(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}
