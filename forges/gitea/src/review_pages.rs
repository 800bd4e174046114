//! Reads a pull request's reviews.

use std::collections::BTreeMap;

use wakeful_forge::ReadError;

use crate::{
    repo::{PAGE, Repo, together},
    reviews::Review,
    wire::{self, ReviewState},
};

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
