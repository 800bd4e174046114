//! A pull request's reviews, and where they leave its reviewers.

use std::collections::BTreeMap;

use wakeful_forge::{Decision, Objection, ReviewThread, Reviews};
use wakeful_rest::intake;

use crate::{
    people::{People, login},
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
