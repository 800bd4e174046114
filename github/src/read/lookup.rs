//! From the names that people use to GitHub's nodes, one request each.

use graphql_client::{GraphQLQuery, QueryBody};
use serde::{Serialize, de::DeserializeOwned};
use wakeful_protocol::{Item, Repository, Section, text};

use crate::{
    Node, ReadError,
    batch::Pass,
    graphql::{FindPull, ResolveCommit, ResolveItem, find_pull, resolve_commit, resolve_item},
    intake,
};

/// Asks about a repository, and picks `what` from the answer. With any error in it, the answer is not used.
async fn look_up<R: DeserializeOwned, T>(
    pass: &mut Pass<'_>,
    query: QueryBody<impl Serialize>,
    what: String,
    pick: impl FnOnce(R) -> Option<T>,
) -> Result<T, ReadError> {
    let repository = pass.ask(&query, |data| data.field("repository")).await?;
    let missing = format!("{what} was not found, or the token may not read it");
    match repository.absence(1) {
        Some(ReadError::NotFound(cause)) => Err(ReadError::NotFound(format!("{missing}. {cause}"))),
        Some(error) => Err(error),
        None => pick(repository.decode()?).ok_or(ReadError::NotFound(missing)),
    }
}

pub(super) async fn pull(pass: &mut Pass<'_>, item: &Item) -> Result<Node, ReadError> {
    use resolve_item::{ResolveItemRepository as Answer, ResolveItemRepositoryIssueOrPullRequest as Found};

    let (owner, name) = (item.repository.owner().into(), item.repository.name().into());
    let query = ResolveItem::build_query(resolve_item::Variables { owner, name, number: item.number.into() });
    match look_up(pass, query, item.to_string(), |answer: Answer| answer.issue_or_pull_request).await? {
        Found::PullRequest(pull) => {
            Ok(Node { id: pull.id, url: intake::link(pull.url).unwrap_or_else(|| item.to_string()) })
        }
        _ => Err(ReadError::NotFound(format!("{item} is an issue, not a pull request"))),
    }
}

/// The node id of a commit.
pub(super) async fn commit(pass: &mut Pass<'_>, repository: &Repository, sha: &str) -> Result<String, ReadError> {
    use resolve_commit::{ResolveCommitRepository as Answer, ResolveCommitRepositoryObject as Found};

    let (owner, name) = (repository.owner().into(), repository.name().into());
    let query = ResolveCommit::build_query(resolve_commit::Variables { owner, name, sha: sha.into() });
    // A branch can be named like a SHA.
    let pick = |answer: Answer| match answer.object? {
        Found::Commit(commit) if commit.oid.starts_with(sha) => Some(commit.id),
        _ => None,
    };
    look_up(pass, query, format!("commit {} of {repository}", text::excerpt(sha)), pick).await
}

pub(crate) async fn pull_of_branch(
    pass: &mut Pass<'_>,
    repository: &Repository,
    branch: &str,
    head_owner: Option<&str>,
) -> Result<Item, ReadError> {
    let (owner, name) = (repository.owner().into(), repository.name().into());
    let query = FindPull::build_query(find_pull::Variables { owner, name, branch: branch.into() });
    let pick = |answer: find_pull::FindPullRepository| {
        let candidates = [answer.open.nodes, answer.all.nodes].into_iter().flatten().flatten().flatten();
        let best = candidates
            .filter(|pull| {
                let owner = pull.head_repository_owner.as_ref().map(|owner| &owner.login);
                head_owner.is_none_or(|wanted| owner.is_some_and(|owner| owner.eq_ignore_ascii_case(wanted)))
            })
            // With no owner given, the repository's own branch comes before a stranger's of the same name.
            .min_by_key(|pull| pull.is_cross_repository)?;
        u32::try_from(best.number).ok()
    };
    let what = format!("a pull request for branch {} of {repository}", text::excerpt(branch));
    let mut item = repository.clone().item(look_up(pass, query, what, pick).await?);
    item.section = Some(Section::Pull);
    Ok(item)
}
