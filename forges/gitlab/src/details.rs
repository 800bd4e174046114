//! Reads what a fingerprint leaves out of a merge request or an issue.

use jiff::Timestamp;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;
use wakeful_forge::{MAX_PAGES, ReadError};

use crate::{
    batch::Subject,
    fingerprint::Fingerprint,
    notes::Note,
    queries::{self, ItemKind},
    server::Server,
    shapes::{Page, User},
};

/// The most that REST puts in a page.
const PAGE_SIZE: usize = 100;
/// The lowest role above a guest's.
const TRUSTED_LEVEL: u32 = 15;

/// An issue has only the fields down to `closed_as_duplicate_of`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Details {
    #[serde(flatten)]
    pub(crate) print: Fingerprint,
    pub(crate) description: Option<String>,
    pub(crate) author: Option<User>,
    /// Its newest system notes, oldest first.
    pub(crate) activity: Page<Note>,
    pub(crate) moved: Option<bool>,
    pub(crate) closed_as_duplicate_of: Option<IgnoredAny>,
    pub(crate) merge_commit_sha: Option<String>,
    pub(crate) merge_user: Option<User>,
    source_project_id: Option<i64>,
    target_project_id: Option<i64>,
    pub(crate) commit_count: Option<u32>,
    #[serde(default)]
    pub(crate) should_be_rebased: bool,
    pub(crate) auto_merge_strategy: Option<String>,
    pub(crate) resolvable_discussions_count: Option<usize>,
    pub(crate) reviewers: Option<Page<Reviewer>>,
    pub(crate) approvals_required: Option<u32>,
    pub(crate) approvals_left: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reviewer {
    #[serde(flatten)]
    pub(crate) user: User,
    merge_request_interaction: Option<Interaction>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Interaction {
    review_state: Option<String>,
}

/// What a merge request's project says of merges.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Settings {
    pub(crate) allow_merge_on_skipped_pipeline: Option<bool>,
    pub(crate) only_allow_merge_if_all_discussions_are_resolved: Option<bool>,
    repository: Option<Branches>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Branches {
    root_ref: Option<String>,
    tree: Option<Tree>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tree {
    last_commit: Option<Commit>,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
}

#[derive(Deserialize)]
struct Selected {
    item: Option<Details>,
    #[serde(flatten)]
    settings: Settings,
}

/// A close, a reopening or a merge.
#[derive(Deserialize)]
pub(crate) struct StateEvent {
    pub(crate) id: i64,
    pub(crate) user: Option<User>,
    pub(crate) created_at: Timestamp,
    pub(crate) state: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Members {
    project_members: Option<Page<Option<Member>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Member {
    user: Option<User>,
    access_level: Option<AccessLevel>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AccessLevel {
    integer_value: Option<u32>,
}

impl Reviewer {
    pub(crate) fn state(&self) -> Option<&str> {
        self.merge_request_interaction.as_ref()?.review_state.as_deref()
    }
}

impl Settings {
    pub(crate) fn default_branch(&self) -> Option<&str> {
        self.repository.as_ref()?.root_ref.as_deref()
    }

    pub(crate) fn base_tip(&self) -> Option<&str> {
        Some(&self.repository.as_ref()?.tree.as_ref()?.last_commit.as_ref()?.sha)
    }
}

pub(crate) async fn read(
    server: &Server,
    subject: &mut Subject,
    print: &Fingerprint,
) -> Result<(Details, Settings), ReadError> {
    let (operation, variables) = match subject.kind {
        ItemKind::MergeRequest => (
            queries::MERGE_REQUEST,
            json!({ "iid": print.iid, "base": print.target_branch }),
        ),
        ItemKind::Issue => (queries::ISSUE, json!({ "iid": print.iid })),
    };
    let selected: Selected = subject.project.ask(server, operation, variables).await?;
    Ok((selected.item.ok_or_else(|| subject.absent())?, selected.settings))
}

/// Its state events, oldest first. They only say who did what, so a server that will not list them has none.
pub(crate) async fn state_events(server: &Server, subject: &Subject) -> Result<Vec<StateEvent>, ReadError> {
    let mut events = Vec::new();
    let route = format!("{}/resource_state_events", subject.within());
    for page in 1..=MAX_PAGES {
        let query = [("per_page", &*PAGE_SIZE.to_string()), ("page", &*page.to_string())];
        match subject.project.get::<Vec<StateEvent>>(server, &route, &query).await {
            Ok(listed) => events.extend(listed),
            Err(ReadError::NotFound(_) | ReadError::Failed(_)) => break,
            Err(error) => return Err(error),
        }
        if events.len() < page * PAGE_SIZE {
            break;
        }
    }
    events.sort_by_key(|event| event.id);
    Ok(events)
}

/// Whether its author is a bot, the token's account or a member. One who cannot be looked up is not trusted.
pub(crate) async fn trusts_author(
    server: &Server,
    subject: &mut Subject,
    details: &Details,
) -> Result<bool, ReadError> {
    let Some(author) = &details.author else {
        return Ok(false);
    };
    let name = author.login();
    // Only a member can open a merge request from one of the project's own branches.
    let is_from_within = details.source_project_id.is_some() && details.source_project_id == details.target_project_id;
    if is_from_within || author.is_bot() || server.api.account().as_ref() == Some(&name) {
        return Ok(true);
    }
    let variables = json!({ "name": name });
    let members = match subject.project.ask(server, queries::MEMBERS, variables).await {
        Ok(Members { project_members }) => project_members,
        Err(ReadError::Failed(_)) => None,
        Err(error) => return Err(error),
    };
    let mut members = members.into_iter().flat_map(|page| page.nodes).flatten();
    Ok(members.any(|member| {
        let level = member.access_level.and_then(|level| level.integer_value);
        member.user.is_some_and(|user| user.login() == name) && level >= Some(TRUSTED_LEVEL)
    }))
}
