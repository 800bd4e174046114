//! Reads pipelines with their jobs, and the pipelines that those trigger.

use std::collections::VecDeque;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wakeful_forge::{Checks, Incomplete, MAX_PAGES, ReadError};
use wakeful_rest::intake;

use crate::{
    checks::{self, Job, Pipeline, Role},
    project::Project,
    queries,
    server::Server,
    shapes::{Page, ProjectPath},
};

/// The most pipelines that are read for one commit, triggered ones included.
const MAX_PIPELINES: usize = 50;

/// What shows that a pipeline, or one that it triggered, has moved.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PipelinePrint {
    pub(crate) iid: String,
    /// For merged results and trains this is a temporary commit, and not the head.
    pub(crate) sha: Option<String>,
    pub(crate) status: String,
    updated_at: Timestamp,
    #[serde(rename = "ref")]
    pub(crate) reference: Option<String>,
    pub(crate) source: Option<String>,
    pub(crate) merge_request_event_type: Option<String>,
    /// A fork's pipeline runs in the fork, which the token may not be able to read.
    pub(crate) project: Option<ProjectPath>,
    downstream: Value,
}

/// A pipeline that is yet to be read.
pub(crate) struct Wanted {
    project: Option<ProjectPath>,
    iid: String,
    role: Role,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Selected {
    web_url: String,
    pipeline: Option<PipelinePage>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PipelinePage {
    id: String,
    status: String,
    path: Option<String>,
    finished_at: Option<Timestamp>,
    jobs: Option<Page<Job>>,
}

/// The checks of some pipelines, and how the first of them stood when its jobs were read.
pub(crate) struct Read {
    pub(crate) checks: Checks,
    pub(crate) status: Option<String>,
}

impl PipelinePrint {
    /// It as one of a commit's pipelines.
    pub(crate) fn of_commit(&self) -> Wanted {
        match self.source.as_deref() {
            Some("merge_request_event") => self.of_merge_request(),
            source => self.wanted(source.unwrap_or("push")),
        }
    }

    /// It as a merge request's head pipeline, which gates the merge whatever started it.
    pub(crate) fn of_merge_request(&self) -> Wanted {
        self.wanted("pull_request")
    }

    fn wanted(&self, event: &str) -> Wanted {
        Wanted {
            project: self.project.clone(),
            iid: self.iid.clone(),
            role: Role::root(self.reference.as_deref().unwrap_or_default(), event),
        }
    }
}

impl Wanted {
    /// A pipeline that is known only by its number.
    pub(crate) fn numbered(path: &str, iid: &str) -> Self {
        Self {
            project: Some(ProjectPath { full_path: path.into() }),
            iid: iid.into(),
            role: Role::root("", "pull_request"),
        }
    }
}

/// Reads `roots` as the checks of the commit `head`.
pub(crate) async fn read(server: &Server, head: &str, roots: Vec<Wanted>) -> Result<Read, ReadError> {
    let mut checks = Checks {
        head: head.into(),
        ..Checks::default()
    };
    let mut status = None;
    let mut queue = VecDeque::from(roots);
    for _ in 0..MAX_PIPELINES {
        let Some(wanted) = queue.pop_front() else { break };
        match one(server, &wanted).await {
            Ok(pipeline) => {
                queue.extend(triggered(&pipeline, &wanted.role));
                checks::add(&mut checks, &pipeline, &wanted.role);
                status.get_or_insert(pipeline.status);
            }
            Err(ReadError::NotFound(cause)) => checks.gap = Some(Incomplete::Denied(cause)),
            Err(ReadError::Failed(cause)) => checks.gap = Some(Incomplete::Partial(cause)),
            Err(error) => return Err(error),
        }
    }
    if !queue.is_empty() {
        checks.gap = Some(Incomplete::TooLong);
    }
    Ok(Read { checks, status })
}

fn triggered<'a>(pipeline: &'a Pipeline, role: &'a Role) -> impl Iterator<Item = Wanted> + 'a {
    pipeline.jobs.iter().filter_map(|job| {
        let downstream = job.downstream_pipeline.as_ref()?;
        Some(Wanted {
            project: downstream.project.clone(),
            iid: downstream.iid.clone(),
            role: role.triggered_by(job),
        })
    })
}

async fn one(server: &Server, wanted: &Wanted) -> Result<Pipeline, ReadError> {
    let hidden = || ReadError::NotFound("a pipeline runs in a project that the token may not read".into());
    let path = &wanted.project.as_ref().ok_or_else(hidden)?.full_path;
    let mut project = Project::at(intake::name(path.clone()));
    let mut jobs = Vec::new();
    let mut cursor = None;
    let mut pages = 0;
    loop {
        let variables = json!({ "iid": wanted.iid, "cursor": cursor });
        let selected: Selected = project.ask(server, queries::JOBS, variables).await?;
        let page = selected.pipeline.ok_or_else(|| project.lacks("such pipeline"))?;
        let listed = page.jobs.ok_or_else(|| project.lacks("list of jobs"))?;
        jobs.extend(listed.nodes);
        cursor = listed.page_info.cursor;
        pages += 1;
        if !listed.page_info.more || pages == MAX_PAGES {
            return Ok(Pipeline {
                project: project.path,
                origin: selected.web_url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/"),
                id: page.id,
                iid: wanted.iid.clone(),
                status: page.status,
                path: page.path,
                finished_at: page.finished_at,
                jobs,
                is_cut: listed.page_info.more,
            });
        }
    }
}
