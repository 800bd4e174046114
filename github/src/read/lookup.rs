//! From the names that people use to GitHub's nodes, in batches.

use graphql_client::{GraphQLQuery, QueryBody};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use wakeful_forge::{Node, ReadError, Target};
use wakeful_protocol::{Item, Repository, Section, text};

use crate::{
    answer::Part,
    batch::Pass,
    connection::Query,
    graphql::{
        FindPull, ResolveCommit, ResolveItem, ResolveRepository, ResolveRun, ResolveTicket, find_pull, resolve_commit,
        resolve_item, resolve_repository, resolve_run, resolve_ticket,
    },
    intake,
    repeat::Repeated,
};

const BATCH: usize = 25;

fn missing(what: &str) -> String {
    format!("{what} was not found, or the token may not read it")
}

/// Picks `what` from the answer about a repository. With any error in it, the answer is not used.
fn choose<R: DeserializeOwned, T>(
    repository: &Part,
    what: String,
    pick: impl FnOnce(R) -> Option<T>,
) -> Result<T, ReadError> {
    let missing = missing(&what);
    match repository.absence(1) {
        Some(ReadError::NotFound(cause)) => Err(ReadError::NotFound(format!("{missing}. {cause}"))),
        Some(error) => Err(error),
        None => pick(repository.decode()?).ok_or(ReadError::NotFound(missing)),
    }
}

/// Resolves targets that are all of one kind.
pub(crate) async fn targets(pass: &mut Pass<'_>, targets: &[&Target]) -> Vec<Result<Node, ReadError>> {
    let pick = |target: &&Target, answer: Part| match target {
        Target::Pull(item) => pull(&answer, item),
        Target::Commit { repository, sha }
        | Target::Workflows { repository, sha }
        | Target::Deployments { repository, sha } => commit(&answer, repository, sha),
        Target::Ticket(item) => ticket(answer, item),
        Target::Run { repository, id } => run(&answer, run_url(repository, *id)),
        Target::Releases { repository, .. } => whole_repository(&answer, repository),
    };
    each(pass, targets, |target| question(target), pick).await
}

/// Asks the same operation about each subject, and picks a result from each one's part of the answer.
pub(super) async fn each<S, T>(
    pass: &mut Pass<'_>,
    subjects: &[S],
    question: impl Fn(&S) -> QueryBody<Value>,
    pick: impl Fn(&S, Part) -> Result<T, ReadError>,
) -> Vec<Result<T, ReadError>> {
    let mut results = Vec::with_capacity(subjects.len());
    for batch in subjects.chunks(BATCH) {
        let Repeated {
            name,
            text,
            variables,
            aliases,
        } = Repeated::new(batch.iter().map(&question));
        let query = Query {
            name,
            text: &text,
            variables: &variables,
            subjects: batch.len(),
        };
        match pass.ask_text(query, |data| data.fields(&aliases)).await {
            Ok(answers) => results.extend(batch.iter().zip(answers).map(|(subject, answer)| pick(subject, answer))),
            Err(fault) => results.extend(batch.iter().map(|_| Err(fault.clone().into()))),
        }
    }
    results
}

pub(super) fn untyped(body: QueryBody<impl Serialize>) -> QueryBody<Value> {
    QueryBody {
        variables: serde_json::json!(body.variables),
        query: body.query,
        operation_name: body.operation_name,
    }
}

fn question(target: &Target) -> QueryBody<Value> {
    let (owner, name) = (target.repository().owner().into(), target.repository().name().into());
    match target {
        Target::Pull(item) => untyped(ResolveItem::build_query(resolve_item::Variables {
            owner,
            name,
            number: item.number.into(),
        })),
        Target::Ticket(item) => untyped(ResolveTicket::build_query(resolve_ticket::Variables {
            owner,
            name,
            number: item.number.into(),
        })),
        Target::Commit { sha, .. } | Target::Workflows { sha, .. } | Target::Deployments { sha, .. } => {
            untyped(ResolveCommit::build_query(resolve_commit::Variables {
                owner,
                name,
                sha: sha.clone(),
            }))
        }
        Target::Run { repository, id } => untyped(ResolveRun::build_query(resolve_run::Variables {
            url: run_url(repository, *id),
        })),
        Target::Releases { .. } => untyped(ResolveRepository::build_query(resolve_repository::Variables {
            owner,
            name,
        })),
    }
}

fn node(id: String, url: String, name: &impl ToString) -> Node {
    Node {
        id,
        url: intake::link(url).unwrap_or_else(|| name.to_string()),
    }
}

fn pull(repository: &Part, item: &Item) -> Result<Node, ReadError> {
    use resolve_item::{ResolveItemRepository as Answer, ResolveItemRepositoryIssueOrPullRequest as Found};

    match choose(repository, item.to_string(), |answer: Answer| {
        answer.issue_or_pull_request
    })? {
        Found::PullRequest(pull) => Ok(node(pull.id, pull.url, item)),
        _ => Err(ReadError::NotFound(format!("{item} is an issue, not a pull request"))),
    }
}

fn ticket(mut repository: Part, item: &Item) -> Result<Node, ReadError> {
    use resolve_ticket::{ResolveTicketRepository as Answer, ResolveTicketRepositoryIssueOrPullRequest as Found};

    // A number has one kind, so one of the two lookups always misses.
    let is_discussion = repository.peek::<String>("/discussion/id").is_some();
    repository.ignore_denial(if is_discussion {
        "issueOrPullRequest"
    } else {
        "discussion"
    });
    choose(&repository, item.to_string(), |answer: Answer| {
        match answer.issue_or_pull_request {
            Some(Found::PullRequest(pull)) => Some(node(pull.id, pull.url, item)),
            Some(Found::Issue(issue)) => Some(node(issue.id, issue.url, item)),
            _ => answer
                .discussion
                .map(|discussion| node(discussion.id, discussion.url, item)),
        }
    })
}

fn commit(answer: &Part, repository: &Repository, sha: &str) -> Result<Node, ReadError> {
    use resolve_commit::{ResolveCommitRepository as Answer, ResolveCommitRepositoryObject as Found};

    let given = format!("{} of {repository}", text::excerpt(sha));
    let mistaken = |what| Err(ReadError::Mistaken(format!("{given} {what}; give the SHA of a commit")));
    match choose(answer, format!("commit {given}"), |answer: Answer| answer.object)? {
        Found::Commit(commit) if commit.oid.starts_with(sha) => {
            Ok(node(commit.id, commit.url, &format!("{repository}@{}", commit.oid)))
        }
        // A branch can be named like a SHA.
        Found::Commit(_) => mistaken("is the name of a branch or a tag"),
        _ => mistaken("is not a commit"),
    }
}

fn run_url(repository: &Repository, id: u64) -> String {
    format!("{repository}/actions/runs/{id}")
}

fn run(answer: &Part, url: String) -> Result<Node, ReadError> {
    use resolve_run::ResolveRunResource as Found;

    // A page that names nothing is null, with no error.
    if answer.is_null() && answer.cause().is_none() {
        return Err(ReadError::NotFound(missing(&url)));
    }
    choose(answer, url.clone(), |found: Found| match found {
        Found::WorkflowRun(run) => Some(node(run.id, run.url, &url)),
        _ => None,
    })
}

fn whole_repository(answer: &Part, repository: &Repository) -> Result<Node, ReadError> {
    use resolve_repository::ResolveRepositoryRepository as Answer;

    choose(answer, repository.to_string(), |found: Answer| {
        Some(node(found.id, found.url, repository))
    })
}

pub(crate) async fn pull_of_branch(
    pass: &mut Pass<'_>,
    repository: &Repository,
    branch: &str,
    head_owner: Option<&str>,
) -> Result<Item, ReadError> {
    let (owner, name) = (repository.owner().into(), repository.name().into());
    let query = FindPull::build_query(find_pull::Variables {
        owner,
        name,
        branch: branch.into(),
    });
    let pick = |answer: find_pull::FindPullRepository| {
        let candidates = [answer.open.nodes, answer.all.nodes]
            .into_iter()
            .flatten()
            .flatten()
            .flatten();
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
    let answer = pass.ask(&query, |data| data.field("repository")).await?;
    let mut item = repository.clone().item(choose(&answer, what, pick)?);
    item.section = Some(Section::Pull);
    Ok(item)
}
