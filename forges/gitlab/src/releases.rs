//! A project's releases: all of them, or the one that has a tag.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use wakeful_forge::{MAX_PAGES, Marks, ReadError, Reading, Release, Releases, Want};
use wakeful_rest::intake;

use crate::{
    project::Project,
    queries,
    reading::{self, any_watch},
    server::Server,
    shapes::{Page, PageInfo, digest},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Selected {
    web_url: String,
    releases: Option<Page<Listed>>,
    release: Option<Listed>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    id: String,
    tag_name: String,
    created_at: Timestamp,
    released_at: Option<Timestamp>,
    upcoming_release: Option<bool>,
    links: Option<Links>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Links {
    self_url: Option<String>,
}

pub(crate) async fn read(server: &Server, want: &Want, tag: Option<&str>) -> Result<Reading, ReadError> {
    let mut project = Project::of(server, want);
    let (url, mut page) = match tag {
        Some(tag) => tagged(server, &mut project, tag).await?,
        None => next(server, &mut project, None).await?,
    };
    let status = Some(digest(&page.nodes));
    let marks = Marks {
        status,
        ..Marks::default()
    };
    let mut reading = reading::bare(server, project.node("releases", &url)?, marks);
    if !any_watch(want, |known| known.marks.status != status) {
        return Ok(reading);
    }
    let mut listed: Vec<_> = page.nodes.drain(..).map(release).collect();
    for _ in 1..MAX_PAGES {
        if !page.page_info.more {
            break;
        }
        page = next(server, &mut project, page.page_info.cursor).await?.1;
        listed.extend(page.nodes.drain(..).map(release));
    }
    let oldest = listed.last().filter(|_| page.page_info.more);
    let cut_at = oldest.map(|release| release.created);
    reading.releases = Some(Releases { listed, cut_at });
    Ok(reading)
}

/// The project's page, and a list of one release or none.
async fn tagged(server: &Server, project: &mut Project, tag: &str) -> Result<(String, Page<Listed>), ReadError> {
    let selected: Selected = project.ask(server, queries::RELEASE, json!({ "tag": tag })).await?;
    let page = Page {
        nodes: Vec::from_iter(selected.release),
        page_info: PageInfo::default(),
    };
    Ok((selected.web_url, page))
}

/// The project's page, and a page of its releases.
async fn next(
    server: &Server,
    project: &mut Project,
    cursor: Option<String>,
) -> Result<(String, Page<Listed>), ReadError> {
    let variables = json!({ "cursor": cursor });
    let selected: Selected = project.ask(server, queries::RELEASES, variables).await?;
    let page = selected.releases.ok_or_else(|| project.lacks("releases"))?;
    Ok((selected.web_url, page))
}

/// GitLab has no prereleases. One that is dated in the future counts as a draft until then.
fn release(listed: Listed) -> Release {
    let is_out = listed.upcoming_release != Some(true);
    Release {
        id: intake::name(listed.id),
        tag: intake::name(listed.tag_name),
        url: listed.links.and_then(|links| intake::link(links.self_url?)),
        prerelease: false,
        created: listed.created_at,
        published: is_out.then(|| listed.released_at.unwrap_or(listed.created_at)),
    }
}
