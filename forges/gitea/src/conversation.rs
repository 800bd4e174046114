//! Reads what people wrote on an issue or a pull request, if its fingerprint has moved.

use std::collections::BTreeSet;

use jiff::Timestamp;
use wakeful_forge::{Incomplete, MAX_PAGES, ReadError, Reading, Want};

use crate::{
    marks::{self, SETTLED_AFTER},
    memory::CommentsDigest,
    posts,
    repo::{Repo, gap_of},
    review_pages,
    reviews::Verdicts,
    wire,
};

/// The issue or pull request that a conversation is on.
pub(crate) struct Subject<'a> {
    pub(crate) topic: &'a wire::Topic,
    pub(crate) is_pull: bool,
    /// A hash of what it shows of its conversation itself.
    pub(crate) revision: u64,
}

/// With one request, carries forward the digests of those of `numbers` whose comments have not been edited, and
/// drops the rest.
pub(crate) async fn check_for_edits(repo: &Repo<'_>, numbers: &BTreeSet<u32>) -> Result<(), ReadError> {
    let as_of = |number: &u32| repo.notes(*number, |notes| Some((*number, notes.comments?.as_of)));
    let digests: Vec<_> = numbers.iter().filter_map(as_of).collect();
    let Some(oldest) = digests.iter().map(|(_, as_of)| *as_of).min() else {
        return Ok(());
    };
    let asked = repo.now();
    let edits = match edits_since(repo, oldest - SETTLED_AFTER).await {
        Ok(edits) => edits,
        Err(error) => gap_of(error).map(|_| None)?,
    };
    for (number, as_of) in digests {
        let is_since = |(on, at): &(u32, Timestamp)| *on == number && *at >= as_of - SETTLED_AFTER;
        let holds = edits.as_ref().is_some_and(|edits| !edits.iter().any(is_since));
        repo.notes(number, |notes| match &mut notes.comments {
            Some(digest) if holds && digest.as_of == as_of => digest.as_of = asked,
            Some(_) if holds => {}
            digest => *digest = None,
        });
    }
    Ok(())
}

/// Where and when comments were written or edited. `None` if that cannot be told.
async fn edits_since(repo: &Repo<'_>, since: Timestamp) -> Result<Option<Vec<(u32, Timestamp)>>, ReadError> {
    let mut edits = Vec::new();
    for page in 1..=MAX_PAGES {
        let route = format!("/issues/comments?since={since:.0}");
        let next = repo.page::<wire::Comment>(&route, page).await?;
        for comment in &next.items {
            let Some(number) = number_in(&comment.html_url) else {
                return Ok(None);
            };
            edits.push((number, comment.updated_at));
        }
        if next.is_last(edits.len()) {
            return Ok(Some(edits));
        }
    }
    Ok(None)
}

fn number_in(link: &str) -> Option<u32> {
    link.split('#').next()?.rsplit('/').next()?.parse().ok()
}

/// Gives `reading` its remark mark, and its remarks if a watch needs them. Gives the timeline, if that was read.
pub(crate) async fn read(
    repo: &Repo<'_>,
    subject: &Subject<'_>,
    want: &Want,
    reading: &mut Reading,
) -> Result<Option<Vec<wire::Event>>, ReadError> {
    let timeline = read_if_moved(repo, subject, want, reading).await;
    timeline.or_else(|error| {
        reading.marks.remarks = None;
        reading.remarks = Some(Err(gap_of(error)?));
        Ok(None)
    })
}

async fn read_if_moved(
    repo: &Repo<'_>,
    subject: &Subject<'_>,
    want: &Want,
    reading: &mut Reading,
) -> Result<Option<Vec<wire::Event>>, ReadError> {
    let number = subject.topic.number;
    let mark_with = |comments: u64| marks::hash(&(subject.revision, comments));
    let remembered = repo.notes(number, |notes| notes.comments);
    reading.marks.remarks = remembered.map(|digest| mark_with(digest.hash));
    if reading
        .marks
        .remarks
        .is_some_and(|mark| !marks::remarks_moved(want, mark))
    {
        return Ok(None);
    }

    let as_of = repo.now();
    let comments: Vec<wire::Comment> = repo.list(&format!("/issues/{number}/comments")).await?;
    let hash = marks::hash(&Vec::from_iter(comments.iter().map(|it| (it.id, &it.body))));
    repo.notes(number, |notes| notes.comments = Some(CommentsDigest { hash, as_of }));
    let mark = mark_with(hash);
    reading.marks.remarks = Some(mark);
    if !marks::remarks_moved(want, mark) {
        return Ok(None);
    }

    let people = repo.people().await?;
    let mut reviews = Vec::new();
    if subject.is_pull {
        repo.notes(number, |notes| notes.verdicts = None);
        let Some(read) = review_pages::read(repo, number).await? else {
            reading.remarks = Some(Err(Incomplete::TooLong));
            return Ok(None);
        };
        let verdicts = Verdicts::new(&read, people);
        repo.notes(number, |notes| notes.verdicts = Some((subject.revision, verdicts)));
        reviews = read;
    }
    // After the reviews, so that it has an entry for each.
    let timeline = if reviews.is_empty() {
        None
    } else {
        Some(timeline(repo, number).await?)
    };
    let events = timeline.as_deref().unwrap_or_default();
    reading.remarks = Some(Ok(posts::remarks(&comments, &reviews, events, people)));
    Ok(timeline)
}

/// It is asked for whole, since its pages are cut before they are filtered and nothing says which is the last.
pub(crate) async fn timeline(repo: &Repo<'_>, number: u32) -> Result<Vec<wire::Event>, ReadError> {
    repo.list(&format!("/issues/{number}/timeline")).await
}
