//! Reads a repository's releases: all of them, or the one that has a tag.

use wakeful_forge::{MAX_PAGES, ReadError, Reading, Release, Releases, Want};
use wakeful_rest::intake;

use crate::{marks, repo::Repo, wire};

pub(crate) async fn read(repo: &Repo<'_>, want: &Want, tag: Option<&str>) -> Result<Reading, ReadError> {
    // A release does not say whose it is, and an absent one looks like an absent repository.
    let repository = repo.itself().await?;
    let mut reading = repo.reading(want, "releases", &repository.html_url);
    if let Some(tag) = tag {
        let listed = match repo.named("/releases/tags", tag).await {
            Ok(found) => vec![found],
            // A start on a repository whose releases cannot be read is refused, by the error of their list.
            Err(ReadError::NotFound(_)) if want.node.is_none() || want.afresh => {
                repo.page::<wire::Release>("/releases", 1).await?;
                Vec::new()
            }
            Err(ReadError::NotFound(_)) => Vec::new(),
            Err(error) => return Err(error),
        };
        reading.marks.status = Some(mark(&listed, None));
        reading.releases = Some(releases(listed, false));
        return Ok(reading);
    }

    let first = repo.page::<wire::Release>("/releases", 1).await?;
    reading.marks.status = Some(mark(&first.items, first.total));
    if marks::status_moved(want, reading.marks) {
        let mut is_cut = !first.is_last(first.items.len());
        let mut listed = first.items;
        for page in 2..=MAX_PAGES {
            if !is_cut {
                break;
            }
            let next = repo.page("/releases", page).await?;
            is_cut = !next.is_last(listed.len() + next.items.len());
            listed.extend(next.items);
        }
        reading.releases = Some(releases(listed, is_cut));
    }
    Ok(reading)
}

fn mark(listed: &[wire::Release], total: Option<usize>) -> u64 {
    let shown = listed.iter().map(|it| (it.id, &it.tag_name, it.draft, it.prerelease));
    marks::hash(&(shown.collect::<Vec<_>>(), total))
}

fn releases(listed: Vec<wire::Release>, is_cut: bool) -> Releases {
    let release = |release: wire::Release| Release {
        id: release.id.to_string(),
        tag: intake::name(release.tag_name),
        url: intake::link(release.html_url),
        prerelease: release.prerelease,
        created: release.created_at,
        published: (!release.draft).then_some(release.published_at),
    };
    Releases {
        cut_at: listed.last().filter(|_| is_cut).map(|oldest| oldest.created_at),
        listed: listed.into_iter().map(release).collect(),
    }
}
