//! Finding a project. GraphQL knows it only by its present path, which a move changes and another project can then take.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use wakeful_forge::{Node, ReadError, Want};
use wakeful_rest::intake;

use crate::{server::Server, shapes::number};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Project {
    /// Its groups and its name.
    pub(crate) path: String,
    /// Its number, once that has been read.
    pub(crate) id: Option<i64>,
}

/// What a query selects of a project, beside its id.
#[derive(Deserialize)]
pub(crate) struct InProject<T> {
    id: String,
    #[serde(flatten)]
    selected: T,
}

#[derive(Deserialize)]
struct Found {
    id: i64,
    path_with_namespace: String,
}

impl Project {
    pub(crate) fn at(path: impl Into<String>) -> Self {
        let path = path.into();
        Self { path, id: None }
    }

    pub(crate) fn of(server: &Server, want: &Want) -> Self {
        Self {
            path: server.api.project(want.target.repository()),
            id: want
                .node
                .as_ref()
                .and_then(|node| node.id.split('/').next()?.parse().ok()),
        }
    }

    /// A node in it. The id begins with the project's, which [`Self::of`] reads back.
    pub(crate) fn node(&self, within: &str, url: &str) -> Result<Node, ReadError> {
        let url = intake::link(url.into()).ok_or_else(|| ReadError::Failed("GitLab gave no usable link".into()))?;
        let id = format!("{}/{within}", self.key());
        Ok(Node { id, url })
    }

    /// How REST names it.
    pub(crate) fn key(&self) -> String {
        self.id.map_or_else(|| self.path.clone(), |id| id.to_string())
    }

    /// Reads a REST route within it.
    pub(crate) async fn get<T: DeserializeOwned>(
        &self,
        server: &Server,
        within: &str,
        query: &[(&str, &str)],
    ) -> Result<T, ReadError> {
        let key = self.key();
        let mut route = vec!["api", "v4", "projects", &key];
        route.extend(within.split_terminator('/'));
        server.api.get(&route, query).await?.json()
    }

    /// Runs an operation on it, wherever it now is.
    pub(crate) async fn ask<T: DeserializeOwned>(
        &mut self,
        server: &Server,
        operation: &str,
        mut variables: Value,
    ) -> Result<T, ReadError> {
        let mut has_moved = false;
        loop {
            variables["path"] = self.path.as_str().into();
            let answer = server.ask(operation, variables.clone()).await?.take("project")?;
            if let Some(selected) = self.recognise(answer) {
                return Ok(selected);
            }
            if has_moved {
                return Err(self.absent());
            }
            self.follow(server).await?;
            has_moved = true;
        }
    }

    /// What was selected, unless its path led to nothing or to another project.
    pub(crate) fn recognise<T>(&mut self, answer: Option<InProject<T>>) -> Option<T> {
        let answer = answer?;
        let id = number(&answer.id)?;
        (*self.id.get_or_insert(id) == id).then_some(answer.selected)
    }

    /// Asks REST where it is, which answers to its number and redirects from a former path.
    pub(crate) async fn follow(&mut self, server: &Server) -> Result<(), ReadError> {
        let found: Found = self.get(server, "", &[]).await.map_err(|error| match error {
            ReadError::NotFound(_) => self.absent(),
            other => other,
        })?;
        self.path = intake::name(found.path_with_namespace);
        self.id = Some(found.id);
        Ok(())
    }

    pub(crate) fn absent(&self) -> ReadError {
        let path = &self.path;
        ReadError::NotFound(format!("GitLab has no project {path}, or the token may not read it"))
    }

    /// GitLab answers alike for what is absent and what is forbidden.
    pub(crate) fn lacks(&self, what: impl std::fmt::Display) -> ReadError {
        let path = &self.path;
        ReadError::NotFound(format!("{path} has no {what}, or the token may not read it"))
    }
}
