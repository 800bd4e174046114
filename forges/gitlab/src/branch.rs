//! Finds the merge request of a branch.

use serde::Deserialize;
use serde_json::json;
use wakeful_forge::ReadError;
use wakeful_protocol::{Item, Repository, Section, text};

use crate::{
    project::Project,
    queries,
    server::Server,
    shapes::{Page, ProjectPath},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Selected {
    full_path: String,
    merge_requests: Option<Page<Candidate>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    iid: String,
    state: String,
    source_project: Option<ProjectPath>,
}

/// The open one, else the newest. Forks can have branches of the same name, so its source must be `head_owner`'s.
pub(crate) async fn merge_request(
    server: &Server,
    repository: &Repository,
    branch: &str,
    head_owner: Option<&str>,
) -> Result<Item, ReadError> {
    let mut project = Project::at(server.api.project(repository));
    let selected: Selected = project
        .ask(server, queries::BRANCH, json!({ "branch": branch }))
        .await?;
    // A remote's owner begins with the server's sub-path, if it has one.
    let spelled = format!("{}/{}", repository.owner(), repository.name());
    let sub_path = spelled.len() - server.api.project(repository).len();
    let fork_owner = head_owner.filter(|owner| !owner.eq_ignore_ascii_case(repository.owner()));
    let is_source = |source: &ProjectPath| match (fork_owner, source.full_path.rsplit_once('/')) {
        (Some(owner), Some((group, _))) => owner.get(sub_path..).is_some_and(|it| it.eq_ignore_ascii_case(group)),
        _ => source.full_path == selected.full_path,
    };
    let candidates = selected.merge_requests.iter().flat_map(|page| &page.nodes);
    let number = candidates
        .filter(|it| it.source_project.as_ref().is_some_and(is_source))
        .min_by_key(|it| !matches!(it.state.as_str(), "opened" | "locked"))
        .and_then(|it| it.iid.parse().ok())
        .ok_or_else(|| project.lacks(format_args!("merge request for the branch {}", text::excerpt(branch))))?;
    let mut item = repository.clone().item(number);
    item.section = Some(Section::MergeRequests);
    Ok(item)
}
