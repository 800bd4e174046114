//! Resolvers for how the review of a pull request stands: verdicts, requests and threads.

use super::{
    paging::{Key, connection},
    remarks::{actor, comment, keyed, review},
    value::{Ask, Out, constant, object, wrapper},
};
use crate::github::{
    Verdict,
    world::{
        World,
        pull::{PullRow, Reviewer},
        remarks::{CommentRow, ReviewRow},
        rules::Rules,
        table::Id,
    },
};

/// What the node ids of review threads start with. The rest is the node id of the first comment.
const THREAD_PREFIX: &str = "PRRT_";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Decision {
    Approved,
    ChangesRequested,
    ReviewRequired,
}

pub(super) fn reviewing_field<'w>(world: &'w World, pull: &'w PullRow, rules: &Rules, ask: &Ask) -> Option<Out<'w>> {
    Some(match ask.field {
        "reviewDecision" => decision(world, pull, rules).map(constant).into(),
        "latestOpinionatedReviews" => {
            let reviews = standing_reviews(world, pull);
            connection("PullRequestReviewConnection", ask, reviews.iter().map(keyed), |id| {
                review(world, id)
            })
        }
        "reviewRequests" => {
            let rows = (0..).map(Key::serial).zip(&pull.requested);
            connection("ReviewRequestConnection", ask, rows, request)
        }
        "reviewThreads" => {
            let rows = openers(world, pull).map(|id| keyed(&id));
            connection("PullRequestReviewThreadConnection", ask, rows, |id| thread(world, id))
        }
        _ => return None,
    })
}

/// There is none unless a rule asks for reviews.
pub(super) fn decision(world: &World, pull: &PullRow, rules: &Rules) -> Option<Decision> {
    if rules.approvals == 0 {
        return None;
    }
    let reviews = standing_reviews(world, pull);
    let objects = |id: &Id<ReviewRow>| matches!(world.reviews[*id].submitted, Some((Verdict::ChangesRequested, _)));
    Some(if reviews.iter().any(objects) {
        Decision::ChangesRequested
    } else if reviews.len() < rules.approvals {
        Decision::ReviewRequired
    } else {
        Decision::Approved
    })
}

/// The last approval or request for changes of each reviewer who may push, unless it was dismissed.
fn standing_reviews(world: &World, pull: &PullRow) -> Vec<Id<ReviewRow>> {
    let mut standing = Vec::<Id<ReviewRow>>::new();
    for &id in &pull.reviews {
        let row = &world.reviews[id];
        let Some((verdict, _)) = row.submitted else { continue };
        if verdict != Verdict::Commented && row.writing.author.may_push {
            standing.retain(|&earlier| world.reviews[earlier].writing.author != row.writing.author);
            standing.extend((verdict != Verdict::Dismissed).then_some(id));
        }
    }
    standing
}

fn request(reviewer: &Reviewer) -> Out<'_> {
    wrapper("ReviewRequest", "requestedReviewer", move || match reviewer {
        Reviewer::One(author) => actor(author),
        Reviewer::Team => object("Team", |_| None),
    })
}

fn inline_comments<'w>(world: &'w World, pull: &'w PullRow) -> impl Iterator<Item = Id<CommentRow>> {
    let reviews = pull.reviews.iter().map(|&id| &world.reviews[id]);
    reviews
        .filter(|row| row.is_visible())
        .flat_map(|row| row.comments.iter().copied())
}

/// The first comment of each thread, which stands for it.
fn openers<'w>(world: &'w World, pull: &'w PullRow) -> impl Iterator<Item = Id<CommentRow>> {
    inline_comments(world, pull).filter(|&id| world.comments[id].parent.is_none())
}

pub(super) fn has_unresolved_threads(world: &World, pull: &PullRow) -> bool {
    openers(world, pull).any(|id| !world.comments[id].resolved)
}

/// The first comment of the thread that has this node id.
pub(super) fn opener_of_thread(world: &World, node_id: &str) -> Option<Id<CommentRow>> {
    world.comments.find(node_id.strip_prefix(THREAD_PREFIX)?)
}

pub(super) fn thread(world: &World, opener: Id<CommentRow>) -> Out<'_> {
    let row = &world.comments[opener];
    object("PullRequestReviewThread", move |ask| {
        Some(match ask.field {
            "id" => format!("{THREAD_PREFIX}{}", opener.node_id()).into(),
            "isResolved" => row.resolved.into(),
            "comments" => {
                let pull = &world.pulls[world.reviews[row.inline.as_ref()?.review].pull];
                let is_in_it = |&id: &Id<CommentRow>| world.comments[id].parent.unwrap_or(id) == opener;
                let rows = inline_comments(world, pull).filter(is_in_it).map(|id| keyed(&id));
                connection("PullRequestReviewCommentConnection", ask, rows, |id| comment(world, id))
            }
            _ => return None,
        })
    })
}
