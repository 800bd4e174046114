//! Reads an issue, or a pull request as a ticket.

use jiff::Timestamp;
use wakeful_forge::{Act, Deed, Description, ReadError, Reading, Ticket, Want};
use wakeful_protocol::{Section, TicketSnapshot, TicketState, text};
use wakeful_rest::intake;

use crate::{
    conversation::{self, Subject},
    marks,
    people::login,
    repo::Repo,
    wire::{self, EventKind, State},
};

/// The starts of a title that make a draft, unless the server is set otherwise.
const DRAFT_PREFIXES: [&str; 2] = ["WIP:", "[WIP]"];

/// `asked` is from before the issue was asked for, by the server's clock.
pub(crate) async fn read(
    repo: &Repo<'_>,
    want: &Want,
    issue: &wire::Issue,
    asked: Timestamp,
) -> Result<Reading, ReadError> {
    let topic = &issue.topic;
    let mut reading = repo.reading(want, format_args!("ticket/{}", topic.number), &topic.html_url);
    let state = match topic.state {
        _ if issue.pull_request.is_some_and(|pull| pull.merged) => TicketState::Merged,
        State::Closed => TicketState::Closed,
        State::Open => TicketState::Open,
    };
    let draft = issue.pull_request.is_some_and(|pull| pull.draft);
    let title = text::one_line(&topic.title, intake::MAX_BYTES);
    let mut snapshot = TicketSnapshot::new(reading.node.url.clone(), title, state, asked - reading.skew);
    snapshot.draft = draft;
    snapshot.comments = topic.comments;
    reading.snapshot = Some(snapshot);

    let updated = marks::revision(topic.updated_at, asked);
    reading.marks.status = Some(marks::hash(&(updated, state, &topic.title, &topic.body)));
    let subject = Subject {
        topic,
        is_pull: issue.pull_request.is_some(),
        revision: marks::hash(&(updated, topic.comments)),
    };
    let timeline = conversation::read(repo, &subject, want, &mut reading).await?;
    if !marks::status_moved(want, reading.marks) {
        return Ok(reading);
    }

    let timeline = match timeline {
        Some(timeline) => timeline,
        None => conversation::timeline(repo, topic.number).await?,
    };
    // An act that is newer than the issue's own fields would seem to have been undone, so both must agree.
    let again: wire::Issue = repo.get(&format!("/issues/{}", topic.number)).await?;
    if (again.topic.state, &again.topic.title) != (topic.state, &topic.title) {
        reading.marks.status = None;
        return Ok(reading);
    }
    let mut merge_commit = None;
    if state == TicketState::Merged {
        let pull: wire::Pull = repo.get(&format!("/pulls/{}", topic.number)).await?;
        merge_commit = pull.merge_commit_sha;
    }
    reading.ticket = Some(Ticket {
        section: if subject.is_pull {
            Section::Pull
        } else {
            Section::Issues
        },
        author: login(topic.user.as_ref()),
        author_trusted: repo.people().await?.trusts(topic.user.as_ref()),
        title: intake::name(topic.title.clone()),
        // Gitea does not say who edited it, or when.
        body: Description::new(&topic.body, None, None),
        state,
        close_reason: None,
        draft,
        merge_commit,
        answer: None,
        history: timeline.iter().flat_map(acts).collect(),
    });
    Ok(reading)
}

fn acts(event: &wire::Event) -> impl Iterator<Item = Act> {
    let deed = match event.kind {
        EventKind::Close => Some(Deed::Closed(None)),
        EventKind::Reopen => Some(Deed::Reopened),
        EventKind::MergePull => Some(Deed::Merged),
        EventKind::ChangeTitle => Some(Deed::Renamed(intake::name(event.new_title.clone()))),
        EventKind::Review | EventKind::DismissReview | EventKind::Other => None,
    };
    let readied = (is_draft(&event.old_title) && !is_draft(&event.new_title)).then_some(Deed::Readied);
    let comment = &event.comment;
    deed.into_iter().chain(readied).enumerate().map(|(place, deed)| Act {
        id: format!("{}.{place}", comment.id),
        at: comment.created_at,
        actor: login(comment.user.as_ref()),
        url: intake::link(comment.html_url.clone()),
        deed,
    })
}

fn is_draft(title: &str) -> bool {
    let starts_with = |prefix: &&str| {
        title
            .get(..prefix.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(prefix))
    };
    DRAFT_PREFIXES.iter().any(starts_with)
}
