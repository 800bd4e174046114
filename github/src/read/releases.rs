//! A repository's releases: all of them, or the one that has a tag.

use graphql_client::GraphQLQuery;
use wakeful_forge::{Incomplete, Listed, Listing, ReadError, Release, Releases};
use wakeful_protocol::Repository;

use super::{
    Jobs,
    fingerprint::{Fingerprint, Subject, hash},
    lookup,
};
use crate::{
    answer::{Miss, Part},
    batch::Pass,
    graphql::{
        FindRelease, RELEASE_LIST,
        find_release::{FindReleaseRepository, Variables},
        release_list::{Released, ReleasedReleasesNodes},
    },
    intake, listing,
    listing::{Direction, page},
};

pub(super) struct Row(Release);

impl Listed for Row {
    fn node(&self) -> &str {
        &self.0.id
    }
}

/// Makes a [`Row`] of a release of either query.
macro_rules! row {
    ($release:expr) => {
        Row(Release {
            id: $release.id,
            tag: intake::name($release.tag_name),
            url: intake::link($release.url),
            prerelease: $release.is_prerelease,
            created: $release.created_at,
            published: (!$release.is_draft).then(|| $release.published_at.unwrap_or($release.created_at)),
        })
    };
}

pub(super) fn fingerprint(node: &Part) -> Result<Fingerprint, ReadError> {
    let repository: Released = node.decode_whole().map_err(Miss::into_error)?;
    let mark = hash(&(&repository.releases, &repository.latest_release));
    let url = repository.url.clone();
    let releases = list(repository).map_err(Miss::into_error)?;
    Ok(Fingerprint::plain(mark, url, Subject::Releases(releases)))
}

/// Asks for one release of each repository, as a list of one or none.
pub(super) async fn by_tag(pass: &mut Pass<'_>, tags: &[(&Repository, &str)]) -> Vec<Result<Fingerprint, ReadError>> {
    let question = |(repository, tag): &(&Repository, &str)| {
        lookup::untyped(FindRelease::build_query(Variables {
            owner: repository.owner().into(),
            name: repository.name().into(),
            tag: (*tag).into(),
        }))
    };
    pass.begin_stage();
    lookup::each(pass, tags, question, |_, answer| {
        tagged(answer).map_err(Miss::into_error)
    })
    .await
}

fn tagged(mut answer: Part) -> Result<Fingerprint, Miss> {
    // A release that is not there yet may come with an error, which is not the same as one that is refused.
    if !matches!(answer.gap_below(), Some(Incomplete::Denied(_))) {
        answer.ignore_denial("release");
    }
    let repository: FindReleaseRepository = answer.decode_whole()?;
    let mark = hash(&repository.release);
    let nodes = Vec::from_iter(repository.release.map(Some));
    let releases = Listing::new(nodes.len() as i64, Some(nodes), false, None, |it| Some(row!(it)))?;
    Ok(Fingerprint::plain(mark, repository.url, Subject::Releases(releases)))
}

/// A draft that comes out keeps its old place in the list, so any move has all of it read.
pub(super) async fn complete(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    pass.begin_stage();
    for slot in &mut jobs.0 {
        if let Ok(job) = slot
            && job.needs_details()
            && let Subject::Releases(releases) = &mut job.print.subject
        {
            let pages = (&*job.reading.node.id, &mut *releases, Direction::Forward);
            let next = |node: &Part| list(node.decode_whole()?);
            match listing::extend(pass, &RELEASE_LIST, pages, next, |_| false).await {
                Ok(()) => {
                    let listed: Vec<_> = releases.items.drain(..).map(|row| row.0).collect();
                    let cut_at = listed.last().filter(|_| releases.more).map(|oldest| oldest.created);
                    job.reading.releases = Some(Releases { listed, cut_at });
                }
                Err(miss) => *slot = Err(miss.into_error()),
            }
        }
    }
}

fn list(repository: Released) -> Result<Listing<Row>, Miss> {
    let row = |release: ReleasedReleasesNodes| Some(row!(release));
    Ok(page!(forward repository.releases, row)?)
}
