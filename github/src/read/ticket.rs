//! A ticket's own state and history. The three kinds share their field names, so each type here decodes them all,
//! where generated ones would come in threes. [`TicketFields`] are what the fingerprint shows too.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_forge::{Act, ChosenAnswer, Deed, Description, ReadError, Ticket};
use wakeful_protocol::{Section, TicketState, text};

use crate::{
    answer::{Miss, Part},
    batch::Pass,
    graphql::{CommentAuthorAssociation, TICKET_DETAILS},
    intake,
};

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Typename {
    Issue,
    PullRequest,
    Discussion,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TicketFields {
    #[serde(rename = "__typename")]
    typename: Typename,
    title: String,
    body: String,
    last_edited_at: Option<Timestamp>,
    closed: bool,
    closed_at: Option<Timestamp>,
    #[serde(alias = "issueReason", alias = "discussionReason")]
    reason: Option<String>,
    #[serde(default)]
    merged: bool,
    #[serde(default)]
    pub(super) is_draft: bool,
}

impl TicketFields {
    pub(super) fn section(&self) -> Section {
        match self.typename {
            Typename::Issue => Section::Issues,
            Typename::PullRequest => Section::Pull,
            Typename::Discussion => Section::Discussions,
        }
    }

    pub(super) fn state(&self) -> TicketState {
        match (self.merged, self.closed) {
            (true, _) => TicketState::Merged,
            (false, true) => TicketState::Closed,
            (false, false) => TicketState::Open,
        }
    }

    pub(super) fn title(&self) -> String {
        intake::name(self.title.clone())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TicketDetails {
    #[serde(flatten)]
    authorship: Authorship,
    editor: Option<Person>,
    merge_commit: Option<MergeCommit>,
    timeline_items: Option<Timeline>,
    answer: Option<Answer>,
    answer_chosen_at: Option<Timestamp>,
    answer_chosen_by: Option<Person>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Authorship {
    author: Option<Person>,
    author_association: CommentAuthorAssociation,
}

impl Authorship {
    fn is_trusted(&self) -> bool {
        self.author_association != CommentAuthorAssociation::Outsider
            || self.author.as_ref().is_some_and(|author| author.typename == "Bot")
    }
}

#[derive(Deserialize)]
struct Person {
    #[serde(rename = "__typename")]
    typename: String,
    login: String,
}

#[derive(Deserialize)]
struct MergeCommit {
    oid: String,
}

#[derive(Deserialize)]
struct Answer {
    id: String,
    url: String,
    body: String,
    #[serde(flatten)]
    authorship: Authorship,
}

#[derive(Deserialize)]
struct Timeline {
    nodes: Vec<Event>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    id: String,
    created_at: Timestamp,
    actor: Option<Person>,
    url: Option<String>,
    #[serde(flatten)]
    kind: EventKind,
}

#[derive(Deserialize)]
#[serde(tag = "__typename", rename_all_fields = "camelCase")]
enum EventKind {
    #[serde(rename = "ClosedEvent")]
    Closed { state_reason: Option<String> },
    #[serde(rename = "ReopenedEvent")]
    Reopened,
    #[serde(rename = "MergedEvent")]
    Merged,
    #[serde(rename = "ReadyForReviewEvent")]
    Readied,
    #[serde(rename = "RenamedTitleEvent")]
    Renamed { current_title: String },
}

pub(super) async fn read(pass: &mut Pass<'_>, ids: &[String]) -> Vec<Result<Ticket, ReadError>> {
    pass.batches(&TICKET_DETAILS, ids, |node, _| decode(node)).await
}

/// A title as a snapshot shows it.
pub(super) fn title_line(title: &str) -> String {
    text::one_line(title, intake::MAX_BYTES)
}

fn decode(node: &Part) -> Result<Ticket, ReadError> {
    // A null with an error is not "nobody" or "no answer", so no part of such a node is used.
    let fields: TicketFields =
        Miss::split(node.decode_whole())?.map_err(|cause| ReadError::Failed(cause.to_string()))?;
    let details: TicketDetails = node.decode()?;
    let (section, state) = (fields.section(), fields.state());
    let close_reason = fields.reason.as_deref().filter(|_| fields.closed).map(reason);
    let history = match details.timeline_items {
        Some(timeline) => timeline.nodes.into_iter().map(|event| act(event, section)).collect(),
        None => Vec::from_iter(fields.closed_at.filter(|_| fields.closed).map(|at| Act {
            id: format!("closed at {at}"),
            at,
            actor: None,
            url: None,
            deed: Deed::Closed(close_reason.clone()),
        })),
    };
    Ok(Ticket {
        section,
        author_trusted: details.authorship.is_trusted(),
        author: details.authorship.author.map(login),
        title: fields.title(),
        body: Description::new(&fields.body, details.editor.map(login), fields.last_edited_at),
        state,
        close_reason,
        draft: fields.is_draft,
        merge_commit: details.merge_commit.map(|commit| commit.oid),
        answer: details.answer.map(|answer| ChosenAnswer {
            id: answer.id,
            url: intake::link(answer.url).unwrap_or_default(),
            snippet: text::snippet(&answer.body),
            trusted: answer.authorship.is_trusted(),
            chosen_by: details.answer_chosen_by.map(login),
            chosen: details.answer_chosen_at,
        }),
        history,
    })
}

fn act(event: Event, section: Section) -> Act {
    let deed = match event.kind {
        // The reasons are those of issues, and say nothing of a pull request.
        EventKind::Closed { state_reason } => Deed::Closed(
            state_reason
                .as_deref()
                .filter(|_| section == Section::Issues)
                .map(reason),
        ),
        EventKind::Reopened => Deed::Reopened,
        EventKind::Merged => Deed::Merged,
        EventKind::Readied => Deed::Readied,
        EventKind::Renamed { current_title } => Deed::Renamed(intake::name(current_title)),
    };
    let (actor, url) = (event.actor.map(login), event.url.and_then(intake::link));
    Act {
        id: event.id,
        at: event.created_at,
        actor,
        url,
        deed,
    }
}

fn login(person: Person) -> String {
    intake::name(person.login.replace("[bot]", ""))
}

fn reason(given: &str) -> String {
    intake::name(given.to_ascii_lowercase())
}

#[cfg(test)]
pub(super) mod tests;
