//! From the names that people use to GitHub's nodes, one request each.

use graphql_client::{GraphQLQuery, QueryBody};
use serde::{Serialize, de::DeserializeOwned};
use wakeful_protocol::{Item, Repository, Section, text};

use crate::{
    Node, ReadError, Target,
    answer::Part,
    batch::Pass,
    graphql::{
        FindPull, ResolveCommit, ResolveItem, ResolveTicket, find_pull, resolve_commit, resolve_item, resolve_ticket,
    },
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
    choose(&repository, what, pick)
}

fn choose<R: DeserializeOwned, T>(
    repository: &Part,
    what: String,
    pick: impl FnOnce(R) -> Option<T>,
) -> Result<T, ReadError> {
    let missing = format!("{what} was not found, or the token may not read it");
    match repository.absence(1) {
        Some(ReadError::NotFound(cause)) => Err(ReadError::NotFound(format!("{missing}. {cause}"))),
        Some(error) => Err(error),
        None => pick(repository.decode()?).ok_or(ReadError::NotFound(missing)),
    }
}

pub(super) async fn target(pass: &mut Pass<'_>, target: &Target) -> Result<Node, ReadError> {
    match target {
        Target::Pull(item) => pull(pass, item).await,
        Target::Commit { repository, sha } => commit(pass, repository, sha).await,
        Target::Ticket(item) => ticket(pass, item).await,
    }
}

fn node(id: String, url: String, name: &impl ToString) -> Node {
    Node { id, url: intake::link(url).unwrap_or_else(|| name.to_string()) }
}

async fn pull(pass: &mut Pass<'_>, item: &Item) -> Result<Node, ReadError> {
    use resolve_item::{ResolveItemRepository as Answer, ResolveItemRepositoryIssueOrPullRequest as Found};

    let (owner, name) = (item.repository.owner().into(), item.repository.name().into());
    let query = ResolveItem::build_query(resolve_item::Variables { owner, name, number: item.number.into() });
    match look_up(pass, query, item.to_string(), |answer: Answer| answer.issue_or_pull_request).await? {
        Found::PullRequest(pull) => Ok(node(pull.id, pull.url, item)),
        _ => Err(ReadError::NotFound(format!("{item} is an issue, not a pull request"))),
    }
}

async fn ticket(pass: &mut Pass<'_>, item: &Item) -> Result<Node, ReadError> {
    use resolve_ticket::{ResolveTicketRepository as Answer, ResolveTicketRepositoryIssueOrPullRequest as Found};

    let (owner, name) = (item.repository.owner().into(), item.repository.name().into());
    let query = ResolveTicket::build_query(resolve_ticket::Variables { owner, name, number: item.number.into() });
    let mut repository = pass.ask(&query, |data| data.field("repository")).await?;
    // A number has one kind, so one of the two lookups always misses.
    let is_discussion = repository.peek::<String>("/discussion/id").is_some();
    repository.excuse(if is_discussion { "issueOrPullRequest" } else { "discussion" });
    choose(&repository, item.to_string(), |answer: Answer| match answer.issue_or_pull_request {
        Some(Found::PullRequest(pull)) => Some(node(pull.id, pull.url, item)),
        Some(Found::Issue(issue)) => Some(node(issue.id, issue.url, item)),
        _ => answer.discussion.map(|discussion| node(discussion.id, discussion.url, item)),
    })
}

pub(super) async fn commit(pass: &mut Pass<'_>, repository: &Repository, sha: &str) -> Result<Node, ReadError> {
    use resolve_commit::{ResolveCommitRepository as Answer, ResolveCommitRepositoryObject as Found};

    let (owner, name) = (repository.owner().into(), repository.name().into());
    let query = ResolveCommit::build_query(resolve_commit::Variables { owner, name, sha: sha.into() });
    let given = format!("{} of {repository}", text::excerpt(sha));
    let mistaken = |what| Err(ReadError::Mistaken(format!("{given} {what}; give the SHA of a commit")));
    match look_up(pass, query, format!("commit {given}"), |answer: Answer| answer.object).await? {
        Found::Commit(commit) if commit.oid.starts_with(sha) => {
            Ok(node(commit.id, commit.url, &format!("{repository}@{}", commit.oid)))
        }
        // A branch can be named like a SHA.
        Found::Commit(_) => mistaken("is the name of a branch or a tag"),
        _ => mistaken("is not a commit"),
    }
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
