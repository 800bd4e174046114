//! Resolvers for authors, comments and reviews.

use super::{
    paging::{Key, connection},
    reactions::reaction_field,
    value::{Ask, Out, constant, object, wrapper},
};
use crate::github::{
    Author,
    world::{
        World,
        pull::PullRow,
        remarks::{Account, CommentRow, ReviewRow, Writing},
        table::Id,
        ticket::{Section, TicketRow},
    },
};

pub(super) fn actor(author: &Author) -> Out<'_> {
    match &author.account {
        Account::User(login) => wrapper("User", "login", move || login.into()),
        Account::Bot(login) => wrapper("Bot", "login", move || login.into()),
        Account::Deleted => Out::Null,
    }
}

/// A ticket's conversation, in order of creation unless `orderBy` asks for that of the last update.
pub(super) fn comments<'w>(world: &'w World, ticket: &TicketRow, ask: &Ask) -> Out<'w> {
    let by_update = ask.argument("orderBy").is_some();
    let rows = ticket.comments.iter().map(|&id| {
        let writing = &world.comments[id].writing;
        let time = if by_update {
            writing.updated_at
        } else {
            writing.created_at
        };
        (Key(time.as_second(), id.database_id().cast_signed()), id)
    });
    let type_name = if ticket.section == Section::Discussion {
        "DiscussionCommentConnection"
    } else {
        "IssueCommentConnection"
    };
    connection(type_name, ask, rows, |id| comment(world, id))
}

pub(super) fn reviews<'w>(world: &'w World, pull: &PullRow, ask: &Ask) -> Out<'w> {
    let wanted = |row: &ReviewRow| row.is_visible() && ask.allows("states", &review_state(row));
    let rows = pull.reviews.iter().filter(|&&id| wanted(&world.reviews[id]));
    connection("PullRequestReviewConnection", ask, rows.map(keyed), |id| {
        review(world, id)
    })
}

/// The conversation's comments and the published inline ones. The bodies of reviews do not count.
pub(super) fn comment_count(world: &World, pull: &PullRow) -> usize {
    let submitted = pull
        .reviews
        .iter()
        .map(|&id| &world.reviews[id])
        .filter(|row| row.submitted.is_some());
    world.tickets[pull.ticket].comments.len() + submitted.map(|row| row.comments.len()).sum::<usize>()
}

pub(super) fn review(world: &World, id: Id<ReviewRow>) -> Out<'_> {
    let row = &world.reviews[id];
    object("PullRequestReview", move |ask| {
        Some(match ask.field {
            "id" => id.node_id().into(),
            "url" => anchor(world, &row.writing, "pullrequestreview-", id.database_id()),
            "state" => review_state(row).into(),
            "authorCanPushToRepository" => row.writing.author.may_push.into(),
            "submittedAt" => row.submitted.map(|(_, at)| at).into(),
            "comments" => connection(
                "PullRequestReviewCommentConnection",
                ask,
                row.comments.iter().map(keyed),
                |id| comment(world, id),
            ),
            field => return writing_field(&row.writing, field),
        })
    })
}

pub(super) fn keyed<T>(&id: &Id<T>) -> (Key, Id<T>) {
    (Key::serial(id.database_id()), id)
}

fn review_state(row: &ReviewRow) -> String {
    row.submitted
        .map_or_else(|| "PENDING".into(), |(verdict, _)| constant(verdict))
}

pub(super) fn comment(world: &World, id: Id<CommentRow>) -> Out<'_> {
    let CommentRow {
        writing,
        inline,
        replies,
        deleted_at,
        parent,
        reactions,
        ..
    } = &world.comments[id];
    let (type_name, prefix) = match inline {
        None if world.tickets[writing.ticket].section == Section::Discussion => {
            ("DiscussionComment", "discussioncomment-")
        }
        None => ("IssueComment", "issuecomment-"),
        Some(_) => ("PullRequestReviewComment", "discussion_r"),
    };
    object(type_name, move |ask| {
        Some(match ask.field {
            "id" => id.node_id().into(),
            "url" => anchor(world, writing, prefix, id.database_id()),
            "state" => world.reviews[inline.as_ref()?.review]
                .submitted
                .map_or("PENDING", |_| "SUBMITTED")
                .into(),
            "path" => (&inline.as_ref()?.path).into(),
            "line" => inline
                .as_ref()
                .filter(|inline| !inline.outdated)
                .and_then(|inline| inline.line)
                .into(),
            "originalLine" => inline.as_ref()?.line.into(),
            "replyTo" => parent.map(|id| comment(world, id)).into(),
            "deletedAt" => (*deleted_at).into(),
            "replies" => connection("DiscussionCommentConnection", ask, replies.iter().map(keyed), |id| {
                comment(world, id)
            }),
            field => return writing_field(writing, field).or_else(|| reaction_field(reactions, ask)),
        })
    })
}

fn anchor<'w>(world: &World, writing: &Writing, prefix: &str, number: u64) -> Out<'w> {
    format!("{}#{prefix}{number}", world.ticket_url(&world.tickets[writing.ticket])).into()
}

fn writing_field<'w>(writing: &'w Writing, field: &str) -> Option<Out<'w>> {
    Some(match field {
        "body" => (&writing.body).into(),
        "createdAt" => writing.created_at.into(),
        "updatedAt" => writing.updated_at.into(),
        "lastEditedAt" => writing.edited_at.into(),
        "author" => actor(&writing.author),
        "authorAssociation" => constant(writing.author.association).into(),
        "viewerDidAuthor" => writing.author.is_viewer().into(),
        _ => return None,
    })
}
