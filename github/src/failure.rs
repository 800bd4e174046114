//! Why a check failed: its steps, annotations and summary from GraphQL, and its log from REST.

use std::time::Duration;

use tokio::time::timeout;
use wakeful_forge::{CheckRef, FailureDetail, MAX_LOG_BYTES, mask_tokens};
use wakeful_protocol::text;

use crate::{
    answer::Part,
    batch::{Arguments, Pass},
    connection::Connection,
    graphql::{
        CheckConclusionState, FAILURE_DETAILS,
        failure_details::{CheckAnnotationLevel, Described, Explained, ExplainedAnnotationsNodes},
    },
    intake, job_log,
};

/// The runner adds this to every step that fails, and it says nothing.
const EXIT_NOTICE: &str = "Process completed with exit code";
/// Where the runner puts annotations that are about no file.
const NO_FILE: &str = ".github";

/// Each part is left out if it fails or takes too long.
pub(crate) async fn read(pass: &mut Pass<'_>, check: &CheckRef, patience: Duration) -> FailureDetail {
    let connection = pass.connection;
    let log = async { job_log::pick(connection, &check.repository, check.job?).await };
    let ids = std::slice::from_ref(&check.id);
    let nodes = pass.ask_nodes(&FAILURE_DETAILS, ids, Arguments::default());
    let (log, nodes) = futures::join!(timeout(patience, log), timeout(patience, nodes));
    let said = match nodes {
        Ok(Ok((nodes, _))) => decode(&nodes[0]),
        _ => FailureDetail::default(),
    };
    FailureDetail {
        step: tidy(connection, said.step).await.map(intake::name),
        log: tidy(connection, log.ok().flatten()).await,
        annotations: tidy(connection, said.annotations).await,
        summary: tidy(connection, said.summary).await,
    }
}

/// Someone else's words, made printable, masked and capped.
pub(crate) async fn tidy(connection: &Connection, given: Option<String>) -> Option<String> {
    let masked = mask_tokens(&connection.mask(&text::printable(&given?)).await);
    let trimmed = masked.trim_matches('\n').trim_end();
    (!trimmed.is_empty()).then(|| text::shortened(trimmed, MAX_LOG_BYTES))
}

fn decode(node: &Part) -> FailureDetail {
    let Some(run) = node.optional::<Explained>() else {
        return FailureDetail::default();
    };
    let description = node.optional::<Described>().and_then(|status| status.description);
    let said = [run.title, run.summary, description].into_iter().flatten();
    let said: Vec<_> = said.map(|part| text::visible(&part)).collect();
    let mut steps = run.steps.and_then(|steps| steps.nodes).into_iter().flatten().flatten();
    let notes = run.annotations.and_then(|notes| notes.nodes);
    let notes: Vec<_> = notes.into_iter().flatten().flatten().filter_map(annotation).collect();
    FailureDetail {
        step: steps.find(|step| stopped(&step.conclusion)).map(|step| step.name),
        log: None,
        annotations: Some(notes.join("\n")),
        summary: Some(said.join("\n")),
    }
}

fn stopped(conclusion: &Option<CheckConclusionState>) -> bool {
    use CheckConclusionState::{Cancelled, Failure, TimedOut};
    matches!(conclusion, Some(Failure | TimedOut | Cancelled))
}

fn annotation(note: ExplainedAnnotationsNodes) -> Option<String> {
    let is_failure = matches!(note.annotation_level, Some(CheckAnnotationLevel::FAILURE));
    if !is_failure || note.message.starts_with(EXIT_NOTICE) {
        return None;
    }
    let place = (note.path != NO_FILE).then(|| format!("{}:{}", note.path, note.location.start.line));
    let parts = [place, note.title, Some(note.message)].into_iter().flatten();
    Some(parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": "))
}
