//! What the page can ask and do. No request here can start a command or change a thread's access.

use std::{collections::BTreeMap, sync::Arc};

use axum::{Json, extract::State};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wakeful_actors::tools;
use wakeful_protocol::{
    ActionReport, Caller, ErrorCode, Hold, Item, PullRequestSpec, Section, Spec, Started, TicketSpec, WatchRequest,
    WatchView,
};

use super::{DashboardState, Refusal, source::Source};
use crate::VERSION;

type Reply<T> = Result<Json<T>, Refusal>;

/// Ids stay text here, so that a bad one is refused in wakeful's own words.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Subject {
    thread: String,
    watch: String,
    url: String,
}

pub(super) async fn about() -> Json<Value> {
    let holds: BTreeMap<_, _> = Hold::ALL.iter().map(|hold| (hold.as_str(), hold.explain())).collect();
    Json(
        json!({ "version": VERSION, "instructions": tools::INSTRUCTIONS, "tools": tools::definitions(), "holds": holds }),
    )
}

/// The answer to a start, and whether its wake would reach anyone.
#[derive(Serialize)]
pub(super) struct Watching {
    #[serde(flatten)]
    started: Started,
    listening: bool,
    routed: bool,
}

/// A pull request gets its own watch, with CI. Anything else is attached, since the agent did not ask to wait on it.
pub(super) async fn watch(State(state): State<Arc<DashboardState>>, Json(subject): Json<Subject>) -> Reply<Watching> {
    let item: Item = subject.url.parse()?;
    let id = subject.thread.parse()?;
    let source = Source::open(&state.runtime).await?;
    let start = |spec| {
        let mut request = WatchRequest::new(spec);
        request.caller = Caller::User;
        source.start(&id, request)
    };
    let pull = Spec::PullRequest(PullRequestSpec::new(item.clone()));
    let mut ticket = TicketSpec::new(item.clone());
    ticket.attach = true;
    let started = match item.section {
        Some(Section::Pull | Section::MergeRequests) => start(pull).await,
        Some(_) => start(Spec::Ticket(ticket)).await,
        // Only a read tells what `owner/repo#7` is.
        None => match start(pull).await {
            Err(refusal) if matches!(refusal.code, ErrorCode::NotFound | ErrorCode::Invalid) => {
                start(Spec::Ticket(ticket)).await
            }
            answer => answer,
        },
    }?;
    let thread = source.thread(&id).await?;
    Ok(Json(Watching {
        started,
        listening: thread.listening,
        routed: thread.live_route().is_some(),
    }))
}

pub(super) async fn cancel(State(state): State<Arc<DashboardState>>, Json(subject): Json<Subject>) -> Reply<WatchView> {
    let watch = subject.watch.parse()?;
    let thread = subject.thread.parse()?;
    Ok(Json(Source::open(&state.runtime).await?.cancel(&watch, &thread).await?))
}

pub(super) async fn stop(
    State(state): State<Arc<DashboardState>>,
    Json(subject): Json<Subject>,
) -> Reply<ActionReport> {
    let source = Source::open(&state.runtime).await?;
    Ok(Json(source.stop(&subject.thread.parse()?).await?))
}
