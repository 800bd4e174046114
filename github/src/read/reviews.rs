//! Where a pull request's reviewers stand, and which of its inline comments are in a resolved thread.

use wakeful_forge::{Listing, MAX_PAGES, Objection, Post, ReviewThread, Reviews};

use super::{Job, Jobs};
use crate::{
    answer::{Miss, Part},
    batch::Pass,
    graphql::{
        PULL_THREADS, THREAD_OPENERS,
        pull_details::{PullRequestReviewState, Reviewing, ReviewingReviewRequestsNodesRequestedReviewer as Reviewer},
        pull_threads::{Threads, ThreadsReviewThreadsNodes},
        thread_openers::Opener,
    },
    intake, listing,
    listing::{Pair, page},
};

/// From a pull request's details. `None` if any review or thread is missing.
pub(super) fn decode(node: &Part) -> Option<Reviews> {
    let gap = node.cause_in(|field| ["latestOpinionatedReviews", "reviewThreads"].contains(&field));
    let pull = node.optional::<Reviewing>().filter(|_| gap.is_none())?;
    let mut reviews = Reviews::default();
    for review in pull.latest_opinionated_reviews?.nodes?.into_iter().flatten() {
        if matches!(review.state, PullRequestReviewState::CHANGES_REQUESTED) {
            reviews.objections.push(Objection {
                author: review.author.map(|author| intake::name(author.login)),
                url: intake::link(review.url).unwrap_or_default(),
            });
        }
    }
    let requests = pull.review_requests.and_then(|requests| requests.nodes);
    for request in requests.into_iter().flatten() {
        let login = match request.and_then(|request| request.requested_reviewer) {
            Some(Reviewer::User(user)) => Some(user.login),
            Some(Reviewer::Bot(bot)) => Some(bot.login),
            _ => None,
        };
        reviews.requested.push(login.map(intake::name));
    }
    for thread in pull.review_threads.nodes?.into_iter().flatten() {
        reviews.threads.push(ReviewThread {
            id: thread.id,
            resolved: thread.is_resolved,
        });
    }
    let total = usize::try_from(pull.review_threads.total_count).ok()?;
    reviews.unread_threads = total.saturating_sub(reviews.threads.len());
    Some(reviews)
}

/// Reads the threads of the pull requests that have more than a page of them.
pub(super) async fn read_more_threads(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    let (chosen, ids) = jobs.choose(|job| (job.reviews()?.unread_threads > 0).then(|| job.reading.node.id.clone()));
    let needs = |_, pair: &Pair<_, _>| Ok((false, pair.backward.more && pair.backward.pages < MAX_PAGES));
    let answers = listing::read(pass, &PULL_THREADS, &ids, threads, needs).await;
    jobs.apply(chosen, answers.into_iter().map(Miss::split).collect(), |job, read| {
        let reviews = job.reading.pull.as_mut().and_then(|pull| pull.reviews.as_mut());
        if let (Some(reviews), Ok(Pair { backward, .. })) = (reviews, read) {
            reviews.unread_threads = backward.total.saturating_sub(backward.items.len());
            reviews.threads = backward.items;
        }
    });
}

fn threads(node: &Part) -> Result<Pair<ReviewThread, ReviewThread>, Miss> {
    let pull: Threads = node.decode_whole()?;
    let keep = |thread: ThreadsReviewThreadsNodes| {
        Some(ReviewThread {
            id: thread.id,
            resolved: thread.is_resolved,
        })
    };
    Ok(Pair::new(
        Listing::default(),
        page!(backward pull.review_threads, keep)?,
    ))
}

/// Says of each inline comment whether its thread is resolved, where some watch has one to hear of.
pub(super) async fn find_resolved(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    let mut owners = Vec::new();
    let mut ids = Vec::new();
    for (owner, job) in jobs.0.iter_mut().enumerate() {
        let Ok(job) = job else { continue };
        let Some(reviews) = job.reviews().filter(|_| job.has_unseen_inline()) else {
            continue;
        };
        for thread in reviews.threads.iter().filter(|thread| thread.resolved) {
            owners.push(owner);
            ids.push(thread.id.clone());
        }
        for post in job.inline_posts() {
            post.resolved = Some(false);
        }
    }
    let openers = pass.batches(&THREAD_OPENERS, &ids, |node, _| Ok(opener(node))).await;
    jobs.apply(owners, openers, |job, opener| {
        for post in job.inline_posts().filter(|post| post.opener == opener) {
            post.resolved = Some(true);
        }
    });
}

fn opener(node: &Part) -> Option<String> {
    Some(node.optional::<Opener>()?.comments.nodes?.pop()??.id)
}

impl Job {
    fn reviews(&self) -> Option<&Reviews> {
        self.reading.pull.as_ref()?.reviews.as_ref()
    }

    fn has_unseen_inline(&self) -> bool {
        let remarks = self.reading.remarks.iter().flatten();
        let mut inline = remarks
            .flat_map(|remarks| remarks.entries())
            .filter(|entry| entry.post.opener.is_some());
        inline.any(|entry| {
            let mut watches = self.want.known.iter();
            watches.any(|known| known.seen.as_ref().is_none_or(|seen| !seen.has(entry)))
        })
    }

    fn inline_posts(&mut self) -> impl Iterator<Item = &mut Post> {
        let remarks = self.reading.remarks.iter_mut().flatten();
        remarks
            .flat_map(|remarks| &mut remarks.lists)
            .flat_map(|list| &mut list.listing.items)
            .map(|entry| &mut entry.post)
            .filter(|post| post.opener.is_some())
    }
}
