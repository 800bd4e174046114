//! What the page can ask and do. No request here can start a command or change a thread's access.

use std::{collections::BTreeMap, sync::Arc};

use axum::{Json, extract::State};
use serde::Deserialize;
use serde_json::{Value, json};
use wakeful_actors::tools;
use wakeful_protocol::{
    ActionReport, Caller, Error, Hold, Item, PullRequestSpec, Section, Spec, Started, ThreadAction, TicketSpec,
    WatchRequest, WatchView,
};

use super::{DashboardState, Refusal};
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

pub(super) async fn watch(State(state): State<Arc<DashboardState>>, Json(subject): Json<Subject>) -> Reply<Started> {
    let mut request = WatchRequest::new(spec(&subject.url)?);
    request.caller = Caller::User;
    Ok(Json(state.runtime.start(&subject.thread.parse()?, request).await?))
}

/// A pull request gets its own watch, with CI. Anything else is attached, since the agent did not ask to wait on it.
fn spec(url: &str) -> Result<Spec, Error> {
    let item: Item = url.parse()?;
    let unclear = || Error::invalid("paste its full URL, which tells a pull request from an issue");
    if item.section.ok_or_else(unclear)? == Section::Pull {
        return Ok(Spec::PullRequest(PullRequestSpec::new(item)));
    }
    let mut ticket = TicketSpec::new(item);
    ticket.attach = true;
    Ok(Spec::Ticket(ticket))
}

pub(super) async fn cancel(State(state): State<Arc<DashboardState>>, Json(subject): Json<Subject>) -> Reply<WatchView> {
    let watch = subject.watch.parse()?;
    let thread = subject.thread.parse()?;
    Ok(Json(state.runtime.cancel(&watch, Some(&thread)).await?))
}

pub(super) async fn stop(
    State(state): State<Arc<DashboardState>>,
    Json(subject): Json<Subject>,
) -> Reply<ActionReport> {
    Ok(Json(
        state.runtime.act(&subject.thread.parse()?, ThreadAction::Stop).await?,
    ))
}
