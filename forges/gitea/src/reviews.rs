//! A pull request's reviews, and where they leave its reviewers.

use std::collections::BTreeMap;

use wakeful_forge::{Decision, Objection, ReadError, ReviewThread, Reviews};
use wakeful_rest::intake;

use crate::{
    people::{People, login},
    repo::{PAGE, Repo, together},
    wire::{self, ReviewState},
};

/// A review that others can see, with its comments on lines, oldest first.
pub(crate) struct Review {
    pub(crate) review: wire::Review,
    pub(crate) comments: Vec<wire::LineComment>,
}

/// All that a merge needs to know of the reviews.
#[derive(Clone)]
pub(crate) struct Verdicts {
    pub(crate) reviews: Reviews,
    approvals: usize,
}

/// Reads them oldest first. `None` if there are more than [`wakeful_forge::MAX_PAGES`] hold.
pub(crate) async fn read(repo: &Repo<'_>, number: u32) -> Result<Option<Vec<Review>>, ReadError> {
    let mut listed = BTreeMap::new();
    for page in 1.. {
        if page > wakeful_forge::MAX_PAGES {
            return Ok(None);
        }
        let next = repo
            .page::<wire::Review>(&format!("/pulls/{number}/reviews"), page)
            .await?;
        let was_empty = next.items.is_empty();
        listed.extend(next.items.into_iter().map(|review| (review.id, review)));
        // The total counts other people's drafts, which are left out of their pages.
        let has_all = next.total.is_some_and(|total| listed.len() >= total);
        if has_all || (was_empty && next.total.is_none_or(|total| page * PAGE >= total)) {
            break;
        }
    }
    let submitted = listed.into_values().filter(|it| it.state != ReviewState::Pending);
    let reviews = together(submitted.map(|review| with_comments(repo, number, review)).collect()).await;
    reviews.into_iter().collect::<Result<_, _>>().map(Some)
}

async fn with_comments(repo: &Repo<'_>, number: u32, review: wire::Review) -> Result<Review, ReadError> {
    let mut comments: Vec<wire::LineComment> = Vec::new();
    if review.comments_count > 0 {
        comments = repo
            .list(&format!("/pulls/{number}/reviews/{}/comments", review.id))
            .await?;
        comments.sort_by_key(|it| it.comment.id);
    }
    Ok(Review { review, comments })
}

impl Review {
    /// The first comment on the same line. A reply joins the review of what it answers.
    pub(crate) fn opener<'a>(&'a self, comment: &'a wire::LineComment) -> &'a wire::LineComment {
        let place = |it: &'a wire::LineComment| (&it.path, it.position, it.original_position);
        let mut comments = self.comments.iter();
        comments.find(|other| place(other) == place(comment)).unwrap_or(comment)
    }

    fn threads(&self) -> impl Iterator<Item = ReviewThread> {
        let openers = self.comments.iter();
        openers
            .filter(|it| self.opener(it).comment.id == it.comment.id)
            .map(|opener| ReviewThread {
                id: opener.comment.id.to_string(),
                resolved: opener.resolver.is_some(),
            })
    }
}

impl Verdicts {
    pub(crate) fn new(all: &[Review], people: &People) -> Self {
        let mut reviews = Reviews::default();
        let mut latest = BTreeMap::new();
        for Review { review, .. } in all {
            let user = review.user.as_ref();
            match review.state {
                ReviewState::RequestReview => reviews.requested.push(login(user)),
                // A draft keeps its early id, so only `dismissed` says which of two verdicts came last.
                ReviewState::Approved | ReviewState::RequestChanges if !review.dismissed => {
                    latest.insert(user.map(|user| user.id), review);
                }
                _ => {}
            }
        }
        let mut approvals = 0;
        for review in latest.into_values() {
            if review.state == ReviewState::Approved {
                approvals += usize::from(review.official);
            } else if review.official || people.trusts(review.user.as_ref()) {
                reviews.objections.push(Objection {
                    author: login(review.user.as_ref()),
                    url: intake::link(review.html_url.clone()).unwrap_or_default(),
                });
            }
        }
        reviews.threads = all.iter().flat_map(Review::threads).collect();
        Self { reviews, approvals }
    }

    /// `None` if no approval is required.
    pub(crate) fn decision(&self, required: usize) -> Option<Decision> {
        if required == 0 {
            None
        } else if !self.reviews.objections.is_empty() {
            Some(Decision::ChangesRequested)
        } else if self.approvals < required {
            Some(Decision::ReviewRequired)
        } else {
            Some(Decision::Approved)
        }
    }
}
