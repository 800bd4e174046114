//! From comments, reviews and a timeline to [`Remarks`]. Gitea gives each list whole.

use jiff::Timestamp;
use wakeful_forge::{Answered, Entry, List, ListId, Listing, Post, Remarks, Version, Words};
use wakeful_protocol::{Verdict, text};
use wakeful_rest::intake;

use crate::{
    people::{People, is_bot, login},
    reviews::Review,
    wire::{self, EventKind, ReviewState},
};

/// What an agent puts in a remark to show that it wrote it.
const MARKER: &str = "<!-- wakeful -->";

pub(crate) fn remarks(
    comments: &[wire::Comment],
    reviews: &[Review],
    timeline: &[wire::Event],
    people: &People,
) -> Remarks {
    let comments = comments.iter().map(|comment| entry(comment, people)).collect();
    let (mut submitted, mut children) = (Vec::new(), Vec::new());
    for review in reviews
        .iter()
        .filter(|it| it.review.state != ReviewState::RequestReview)
    {
        let parent = review_entry(review, timeline, people);
        let lines = review.comments.iter();
        let lines = lines.map(|comment| line_entry(comment, review, parent.post.published, people));
        children.push(list(parent.child_list(), lines.collect()));
        submitted.push(parent);
    }
    let mut lists = vec![list(ListId::COMMENTS, comments), list(ListId::REVIEWS, submitted)];
    lists.extend(children);
    Remarks { lists }
}

fn list(id: ListId, oldest_first: Vec<Entry>) -> List {
    let mut listing = Listing::default();
    listing.total = oldest_first.len();
    listing.items = oldest_first.into_iter().rev().collect();
    List { id, listing }
}

fn entry(comment: &wire::Comment, people: &People) -> Entry {
    let wire::Comment { body, created_at, .. } = comment;
    let edited = Some(comment.updated_at).filter(|at| at > created_at);
    // A migrated comment is filed under whoever migrated it, who did not write it.
    let user = comment.user.as_ref().filter(|_| comment.original_author.is_empty());
    Entry {
        node: comment.id.to_string(),
        version: Version::new(edited, body, false),
        rank: *created_at,
        children: 0,
        placeholder: false,
        post: Post {
            url: intake::link(comment.html_url.clone()).unwrap_or_default(),
            author: login(user),
            bot: is_bot(user),
            trusted: people.trusts(user),
            by_account: people.is_account(user),
            marked: body.contains(MARKER),
            blank: text::trim(body).is_empty(),
            snippet: text::snippet(body),
            words: Words::new(body, edited.is_some()),
            published: *created_at,
            edited,
            ..Post::default()
        },
    }
}

fn review_entry(Review { review, comments }: &Review, timeline: &[wire::Event], people: &People) -> Entry {
    let logged = |kind| timeline.iter().find(|it| it.kind == kind && it.review_id == review.id);
    // Only the timeline has an edit of its text, and the time at which a draft was submitted.
    let shown = logged(EventKind::Review).map(|event| &event.comment);
    let comment = wire::Comment {
        id: review.id,
        html_url: review.html_url.clone(),
        user: review.user.clone(),
        original_author: String::new(),
        body: shown.map_or(&review.body, |it| &it.body).clone(),
        created_at: shown.map_or(review.submitted_at, |it| it.created_at),
        updated_at: shown.map_or(review.submitted_at, |it| it.updated_at),
    };
    let is_dismissed = review.dismissed && logged(EventKind::DismissReview).is_some();
    let mut entry = entry(&comment, people);
    entry.node = format!("review {}", review.id);
    entry.version = Version::new(entry.post.edited, &comment.body, is_dismissed);
    entry.children = comments.len();
    entry.post.review = Some(match review.state {
        _ if is_dismissed => Verdict::Dismissed,
        ReviewState::Approved => Verdict::Approved,
        ReviewState::RequestChanges => Verdict::ChangesRequested,
        _ => Verdict::Commented,
    });
    entry
}

fn line_entry(comment: &wire::LineComment, review: &Review, submitted: Timestamp, people: &People) -> Entry {
    let opener = review.opener(comment);
    let mut entry = entry(&comment.comment, people);
    let post = &mut entry.post;
    // It is dated from its draft, but nobody saw it before its review.
    post.published = post.published.max(submitted);
    post.path = Some(intake::name(comment.path.clone()));
    post.line = [comment.position, comment.original_position]
        .into_iter()
        .find(|line| *line > 0);
    post.opener = Some(opener.comment.id.to_string());
    post.resolved = Some(opener.resolver.is_some());
    post.answers = (opener.comment.id != comment.comment.id).then(|| Answered {
        snippet: text::snippet(&opener.comment.body),
        trusted: people.trusts(opener.comment.user.as_ref()),
    });
    entry
}
