//! The pipelines of a commit.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::json;
use wakeful_forge::{Checks, CommitRef, Incomplete, Marks, ReadError, Reading, Want};
use wakeful_rest::intake;

use crate::{
    pipelines::{self, PipelinePrint, Wanted},
    project::Project,
    queries,
    reading::{self, any_watch},
    server::Server,
    shapes::{Page, digest},
};

/// The most merge requests of one commit that are looked at. The query has the same number.
const MAX_MERGE_REQUESTS: &str = "20";

#[derive(Deserialize)]
struct Commit {
    id: String,
}

#[derive(Deserialize)]
struct Containing {
    iid: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Selected {
    web_url: String,
    pipelines: Option<Page<PipelinePrint>>,
    merge_requests: Option<Page<Head>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    diff_head_sha: Option<String>,
    head_pipeline: Option<PipelinePrint>,
}

/// The pipelines that count for a commit.
struct Listed {
    project_url: String,
    pipelines: Vec<PipelinePrint>,
    gap: Option<Incomplete>,
}

pub(crate) async fn read(server: &Server, want: &Want, given: &str) -> Result<Reading, ReadError> {
    let mut project = Project::of(server, want);
    let known_sha = want.node.as_ref().and_then(|node| node.id.rsplit('/').next());
    let sha = match known_sha {
        Some(sha) => sha.to_owned(),
        None => resolve(server, &mut project, given).await?,
    };
    // A pipeline for merged results runs on another commit, and is found only through its merge request.
    let route = format!("repository/commits/{sha}/merge_requests");
    let containing: Vec<Containing> = match project.get(server, &route, &[("per_page", MAX_MERGE_REQUESTS)]).await {
        // A project can have merge requests turned off.
        Err(ReadError::NotFound(_)) => Vec::new(),
        other => other?,
    };
    let listed = list(server, &mut project, &sha, &containing).await?;
    let url = format!("{}/-/commit/{sha}", listed.project_url);
    let status = Some(digest(&listed.pipelines));
    let marks = Marks {
        status,
        ..Marks::default()
    };
    let mut reading = reading::bare(server, project.node(&format!("commit/{sha}"), &url)?, marks);
    if any_watch(want, |known| known.in_flight || known.marks.status != status) && reading::wants_checks(want, &sha) {
        reading::add_checks(&mut reading, listed.checks(server, &sha).await?);
    }
    Ok(reading)
}

/// The whole SHA.
async fn resolve(server: &Server, project: &mut Project, given: &str) -> Result<String, ReadError> {
    project.follow(server).await?;
    let route = format!("repository/commits/{given}");
    let commit: Commit = project
        .get(server, &route, &[("stats", "false")])
        .await
        .map_err(|error| match error {
            ReadError::NotFound(_) => project.lacks(format_args!("commit {given}")),
            other => other,
        })?;
    if commit.id.starts_with(given) && commit.id.len() <= 64 && commit.id.chars().all(|c| c.is_ascii_hexdigit()) {
        return Ok(commit.id);
    }
    Err(ReadError::Mistaken(format!(
        "{given} names a branch or a tag; give a commit's SHA"
    )))
}

async fn list(
    server: &Server,
    project: &mut Project,
    sha: &str,
    containing: &[Containing],
) -> Result<Listed, ReadError> {
    let iids: Vec<_> = containing.iter().map(|it| it.iid.to_string()).collect();
    let variables = json!({ "sha": sha, "iids": iids, "hasMergeRequests": !iids.is_empty() });
    let selected: Selected = project.ask(server, queries::COMMIT, variables).await?;
    let own = selected.pipelines.ok_or_else(|| project.lacks("pipelines"))?;
    let heads = selected.merge_requests.into_iter().flat_map(|page| page.nodes);
    let at_this_commit = heads.filter(|head| head.diff_head_sha.as_deref() == Some(sha));
    let mut pipelines: Vec<_> = at_this_commit.filter_map(|head| head.head_pipeline).collect();
    pipelines.extend(own.nodes);
    // The newest come first, and a new pipeline takes the place of one that was started in the same way.
    let mut starts = BTreeSet::new();
    pipelines.retain(|pipeline| starts.insert(start_of(pipeline)));
    Ok(Listed {
        project_url: selected.web_url,
        pipelines,
        gap: own.page_info.more.then_some(Incomplete::TooLong),
    })
}

/// Its source and its ref. A merge request has a ref for each sort of pipeline, and they count as one.
fn start_of(pipeline: &PipelinePrint) -> (Option<String>, String) {
    let reference = pipeline.reference.as_deref().unwrap_or_default();
    let merge_request = reference
        .rsplit_once('/')
        .filter(|_| reference.starts_with("refs/merge-requests/"));
    let reference = merge_request.map_or(reference, |(start, _)| start);
    (pipeline.source.clone(), reference.into())
}

impl Listed {
    async fn checks(self, server: &Server, sha: &str) -> Result<Checks, ReadError> {
        let roots = self.pipelines.iter().map(PipelinePrint::of_commit).collect();
        let mut checks = pipelines::read(server, sha, roots).await?.checks;
        checks.gap = checks.gap.or(self.gap);
        Ok(checks)
    }
}

/// The tip of a branch, for [`checks_of`].
pub(crate) fn tip(project: &str, sha: &str) -> CommitRef {
    CommitRef {
        id: project.into(),
        sha: intake::name(sha.into()),
    }
}

/// The temporary commit of one pipeline, for [`checks_of`].
pub(crate) fn of_pipeline(pipeline: &PipelinePrint) -> Option<CommitRef> {
    Some(CommitRef {
        id: intake::name(format!("{} {}", pipeline.project.as_ref()?.full_path, pipeline.iid)),
        sha: intake::name(pipeline.sha.clone()?),
    })
}

pub(crate) async fn checks_of(server: &Server, commit: &CommitRef) -> Result<Checks, ReadError> {
    if let Some((path, iid)) = commit.id.split_once(' ') {
        let roots = vec![Wanted::numbered(path, iid)];
        return Ok(pipelines::read(server, &commit.sha, roots).await?.checks);
    }
    let listed = list(server, &mut Project::at(&commit.id), &commit.sha, &[]).await?;
    listed.checks(server, &commit.sha).await
}
