//! Resolvers for an issue, a discussion, and what they share with a pull request.

use super::{
    checks::commit,
    paging::{Key, connection, extend},
    pull::pull,
    reactions::reaction_field,
    remarks::{actor, comment, comments},
    value::{Ask, Out, constant, object},
};
use crate::github::world::{
    World,
    table::Id,
    ticket::{Change, Event, Section, TicketRow},
};

pub(super) fn ticket(world: &World, id: Id<TicketRow>) -> Out<'_> {
    let row = &world.tickets[id];
    let type_name = match row.section {
        Section::Pull(id) => return pull(world, id),
        Section::Issue => "Issue",
        Section::Discussion => "Discussion",
    };
    let answer = row.answer.as_ref();
    object(type_name, move |ask| {
        Some(match ask.field {
            "id" => id.node_id().into(),
            "stateReason" => state_reason(row).into(),
            "answer" => answer.map(|answer| comment(world, answer.comment)).into(),
            "answerChosenBy" => answer.map(|answer| actor(&answer.by)).into(),
            "answerChosenAt" => answer.map(|answer| answer.at).into(),
            _ => return ticket_field(world, row, ask),
        })
    })
}

fn state_reason(ticket: &TicketRow) -> Option<String> {
    ticket.timeline.iter().rev().find_map(|event| match event.change {
        Change::Closed(reason) => reason.map(constant),
        Change::Reopened => Some("REOPENED".into()),
        _ => None,
    })
}

pub(super) fn ticket_field<'w>(world: &'w World, ticket: &'w TicketRow, ask: &Ask) -> Option<Out<'w>> {
    Some(match (ask.field, ticket.section) {
        ("number", _) => ticket.number.into(),
        ("url", _) => world.ticket_url(ticket).into(),
        ("title", _) => (&ticket.title).into(),
        ("body", _) => (&ticket.body).into(),
        ("author", _) => actor(&ticket.author),
        ("authorAssociation", _) => constant(ticket.author.association).into(),
        ("viewerDidAuthor", _) => ticket.author.is_viewer().into(),
        ("editor", _) => ticket.last_edit.as_ref().map(|(by, _)| actor(by)).into(),
        ("lastEditedAt", _) => ticket.last_edit.as_ref().map(|(_, at)| *at).into(),
        ("updatedAt", _) => ticket.updated_at.into(),
        ("closed", _) => ticket.closed_at.is_some().into(),
        ("closedAt", _) => ticket.closed_at.into(),
        ("comments", _) => comments(world, ticket, ask),
        ("timelineItems", Section::Issue) => timeline("IssueTimelineItemsConnection", world, ticket, ask),
        ("timelineItems", Section::Pull(_)) => timeline("PullRequestTimelineItemsConnection", world, ticket, ask),
        _ => return reaction_field(&ticket.reactions, ask),
    })
}

fn timeline<'w>(type_name: &'static str, world: &'w World, ticket: &'w TicketRow, ask: &Ask) -> Out<'w> {
    let wanted = |row: &&Event| ask.allows("itemTypes", &constant(format_args!("{}", event_type(&row.change))));
    let shown = ticket.timeline.iter().take(ticket.shown_events.unwrap_or(usize::MAX));
    let total = shown.len();
    let rows = shown.filter(wanted).map(|row| (Key::serial(row.serial), row));
    let filtered = rows.clone().count();
    extend(
        connection(type_name, ask, rows, |row| event(world, ticket, row)),
        move |ask| match ask.field {
            "filteredCount" => Some(filtered.into()),
            "totalCount" => Some(total.into()),
            _ => None,
        },
    )
}

fn event_type(change: &Change) -> &'static str {
    match change {
        Change::Renamed { .. } => "RenamedTitleEvent",
        Change::Closed(_) => "ClosedEvent",
        Change::Reopened => "ReopenedEvent",
        Change::Merged => "MergedEvent",
        Change::ConvertedToDraft => "ConvertToDraftEvent",
        Change::ReadyForReview => "ReadyForReviewEvent",
        Change::RemovedFromQueue { .. } => "RemovedFromMergeQueueEvent",
    }
}

fn event<'w>(world: &'w World, ticket: &'w TicketRow, row: &'w Event) -> Out<'w> {
    object(event_type(&row.change), move |ask| {
        Some(match (ask.field, &row.change) {
            ("id", _) => format!("E_{}", row.serial).into(),
            ("createdAt", _) => row.at.into(),
            ("actor", _) => actor(&row.actor),
            ("url", _) => format!("{}#event-{}", world.ticket_url(ticket), row.serial).into(),
            ("stateReason", Change::Closed(reason)) => reason.map(constant).into(),
            ("previousTitle", Change::Renamed { from, .. }) => from.into(),
            ("currentTitle", Change::Renamed { to, .. }) => to.into(),
            ("reason", Change::RemovedFromQueue { reason, .. }) => reason.into(),
            ("beforeCommit", Change::RemovedFromQueue { tested, .. }) => commit(world, *tested),
            _ => return None,
        })
    })
}
