//! Why a job or a pipeline failed.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;
use wakeful_forge::{CheckRef, FailureDetail, MAX_LOG_BYTES, mask_tokens};
use wakeful_protocol::text;

use crate::{project::Project, queries, server::Server, shapes::number};

/// What a check stands for.
pub(crate) enum Culprit {
    /// The job with this global id.
    Job(String),
    /// The pipeline with this number in its project.
    Pipeline(String),
}

#[derive(Deserialize)]
struct Selected {
    #[serde(alias = "job", alias = "pipeline")]
    reasons: Option<Reasons>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reasons {
    yaml_error_messages: Option<String>,
    #[serde(alias = "failureMessage")]
    failure_reason: Option<String>,
}

impl Culprit {
    /// The id of its check. That names its project, since a fork's or a triggered pipeline runs in another.
    pub(crate) fn id(&self, project: &str) -> String {
        match self {
            Self::Job(id) => format!("job {} {project}", text::prefix(id, text::MAX_SNIPPET)),
            Self::Pipeline(iid) => format!("pipeline {} {project}", text::prefix(iid, text::MAX_SNIPPET)),
        }
    }

    fn parse(id: &str) -> Option<(Self, Project)> {
        let (sort, rest) = id.split_once(' ')?;
        let (key, path) = rest.split_once(' ')?;
        let culprit = match sort {
            "job" => Self::Job(key.into()),
            _ => Self::Pipeline(key.into()),
        };
        Some((culprit, Project::at(path)))
    }
}

pub(crate) async fn read(server: &Server, check: &CheckRef, patience: Duration) -> FailureDetail {
    let mut detail = FailureDetail::default();
    let Some((culprit, mut project)) = Culprit::parse(&check.id) else {
        return detail;
    };
    let fill = async {
        if let Culprit::Job(id) = &culprit
            && let Some(job) = number(id).filter(|_| check.job.is_some())
        {
            let route = [
                "api",
                "v4",
                "projects",
                &project.key(),
                "jobs",
                &job.to_string(),
                "trace",
            ];
            detail.log = server.api.pick_log(&route).await.filter(|log| !log.is_empty());
        }
        if detail.log.is_none() {
            detail.summary = reason(server, &mut project, &culprit).await;
        }
    };
    // The wake goes out with whatever was read in time.
    timeout(patience, fill).await.ok();
    detail
}

async fn reason(server: &Server, project: &mut Project, culprit: &Culprit) -> Option<String> {
    let (operation, variables) = match culprit {
        Culprit::Job(id) => (queries::JOB_FAILURE, json!({ "job": id })),
        Culprit::Pipeline(iid) => (queries::PIPELINE_FAILURE, json!({ "iid": iid })),
    };
    let selected: Selected = project.ask(server, operation, variables).await.ok()?;
    let reasons = selected.reasons?;
    let words = reasons.yaml_error_messages.or(reasons.failure_reason)?;
    let words = server.api.mask(&words).await;
    Some(text::shortened(&mask_tokens(&text::printable(&words)), MAX_LOG_BYTES))
}
