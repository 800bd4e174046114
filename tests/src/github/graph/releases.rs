//! Resolvers for a repository's releases.

use super::{
    paging::{Key, connection},
    value::{Ask, Out, Refusal, object},
};
use crate::github::{
    Permission,
    world::{World, release::ReleaseRow, repo::RepoRow, table::Id},
};

/// Answers the fields of a repository that lead to releases.
pub(super) fn release_field<'w>(world: &'w World, repo: &'w RepoRow, ask: &Ask) -> Option<Out<'w>> {
    let mut listed = repo.releases.iter().copied().filter(|&id| !world.releases[id].deleted);
    let node = move |id| release(world, repo, id);
    let answer = match ask.field {
        "releases" => {
            let rows = listed.map(|id| (Key::serial(id.database_id()), id));
            connection("ReleaseConnection", ask, rows, node)
        }
        "release" => {
            let tag = ask.text("tagName")?;
            listed.find(|&id| world.releases[id].tag == tag).map(node).into()
        }
        "latestRelease" => {
            let full = listed.filter(|&id| !world.releases[id].prerelease && world.releases[id].published.is_some());
            full.max_by_key(|&id| world.releases[id].published).map(node).into()
        }
        _ => return None,
    };
    let is_denied = repo.denied.contains(&Permission::Releases);
    Some(if is_denied {
        Out::Refused(Refusal::Forbidden)
    } else {
        answer
    })
}

fn release<'w>(world: &'w World, repo: &'w RepoRow, id: Id<ReleaseRow>) -> Out<'w> {
    let row = &world.releases[id];
    object("Release", move |ask| {
        Some(match ask.field {
            "id" => id.node_id().into(),
            "tagName" => (&row.tag).into(),
            "url" => format!("{}/releases/tag/{}", repo.url(), row.tag).into(),
            "isDraft" => row.published.is_none().into(),
            "isPrerelease" => row.prerelease.into(),
            "createdAt" => row.created_at.into(),
            "publishedAt" => row.published.map(|(at, _)| at).into(),
            _ => return None,
        })
    })
}
