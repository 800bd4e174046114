//! One read of many targets. They are grouped by repository, which is what Gitea's lists cover.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use wakeful_forge::{ReadError, Reading, Target, Want};

use crate::{
    commit, conversation, ids,
    pull::{self, Glance},
    releases,
    repo::{Repo, together},
    session::Session,
    statuses::Statuses,
    survey::{self, Found},
    ticket, wire,
};

type Results = Vec<Result<Reading, ReadError>>;

pub(crate) async fn read(session: &Session<'_>, wants: &[Want]) -> Results {
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    for (at, want) in wants.iter().enumerate() {
        let id = want.node.as_ref().and_then(|node| ids::repository(&node.id));
        groups.entry((want.target.repository(), id)).or_default().push(at);
    }
    let mut reads = Vec::new();
    for ((_, id), places) in &groups {
        reads.push(read_group(session, *id, places.iter().map(|at| &wants[*at]).collect()));
    }
    let results = together(reads).await.into_iter().flatten();
    let in_order: BTreeMap<_, _> = groups.values().flatten().zip(results).collect();
    in_order.into_values().collect()
}

/// Reads targets whose repository has one name and, if they have been read before, one number.
async fn read_group(session: &Session<'_>, id: Option<i64>, wants: Vec<&Want>) -> Results {
    let all = |error: ReadError| wants.iter().map(|_| Err(error.clone())).collect::<Results>();
    let name = wants[0].target.repository();
    let Some(id) = id else {
        return match Repo::by_name(session, name).await {
            Ok(repo) => read_in(&repo, &wants).await.unwrap_or_else(all),
            Err(error) => all(error),
        };
    };
    let repo = Repo::last_known_as(session, id, name);
    let results = read_in(&repo, &wants).await.unwrap_or_else(all);
    if !results.iter().any(|it| matches!(it, Err(ReadError::NotFound(_)))) {
        return results;
    }
    // It may have been renamed, and its old name given to another.
    match Repo::by_id(session, id).await {
        Ok(moved) if !moved.name.eq_ignore_ascii_case(&repo.name) => read_in(&moved, &wants).await.unwrap_or_else(all),
        Ok(_) | Err(ReadError::NotFound(_)) => results,
        Err(error) => all(error),
    }
}

/// What is asked of a repository in every pass, however quiet.
struct Overview {
    /// From before the first request, by the server's clock.
    asked: Timestamp,
    pulls: Found<wire::Pull>,
    conflicts: BTreeMap<u32, Option<bool>>,
    issues: Found<wire::Issue>,
    /// From each SHA as it was given to the full one.
    commits: BTreeMap<String, Result<String, ReadError>>,
    statuses: BTreeMap<String, Result<Statuses, ReadError>>,
}

async fn read_in(repo: &Repo<'_>, wants: &[&Want]) -> Result<Results, ReadError> {
    let overview = overview(repo, wants).await?;
    Ok(together(wants.iter().map(|want| read_one(repo, want, &overview)).collect()).await)
}

async fn overview(repo: &Repo<'_>, wants: &[&Want]) -> Result<Overview, ReadError> {
    let asked = repo.now();
    let (mut pulls, mut issues, mut commits) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    for want in wants {
        match &want.target {
            Target::Pull(item) => pulls.extend([item.number]),
            Target::Ticket(item) => issues.extend([item.number]),
            Target::Commit { sha, .. } => {
                commits.insert(sha.clone(), commit::resolve(repo, want, sha).await);
            }
            _ => {}
        }
    }
    let pulls: Found<wire::Pull> = survey::read(repo, &pulls).await?;
    let mut conflicts = BTreeMap::new();
    for pull in pulls.values().flatten() {
        conflicts.insert(pull.topic.number, pull::note_mergeable(repo, pull));
    }
    let issues: Found<wire::Issue> = survey::read(repo, &issues).await?;

    // Only what was found: that shows that the name still leads to this repository.
    let topics = pulls.values().flatten().map(|pull| &pull.topic);
    let topics = topics.chain(issues.values().flatten().map(|issue| &issue.topic));
    let numbers = topics.map(|topic| topic.number).collect();
    conversation::check_for_edits(repo, &numbers).await?;

    let open = pulls
        .values()
        .flatten()
        .filter(|it| it.topic.state == wire::State::Open);
    let heads = open.map(|pull| &pull.head.sha).chain(commits.values().flatten());
    let heads: BTreeSet<String> = heads.cloned().collect();
    let pages = together(heads.iter().map(|sha| Statuses::first_page(repo, sha)).collect()).await;
    Ok(Overview {
        asked,
        pulls,
        conflicts,
        issues,
        commits,
        statuses: heads.into_iter().zip(pages).collect(),
    })
}

async fn read_one(repo: &Repo<'_>, want: &Want, overview: &Overview) -> Result<Reading, ReadError> {
    match &want.target {
        Target::Pull(item) => {
            let pull = overview.pulls[&item.number].as_ref().map_err(Clone::clone)?;
            let is_open = pull.topic.state == wire::State::Open;
            let glance = Glance {
                pull,
                conflicting: overview.conflicts[&item.number],
                statuses: is_open.then(|| overview.statuses[&pull.head.sha].clone()),
                asked: overview.asked,
            };
            pull::read(repo, want, glance).await
        }
        Target::Ticket(item) => {
            let issue = overview.issues[&item.number].as_ref().map_err(Clone::clone)?;
            ticket::read(repo, want, issue, overview.asked).await
        }
        Target::Commit { sha, .. } => {
            let sha = overview.commits[sha].clone()?;
            commit::read(repo, want, &sha, overview.statuses[&sha].clone()?).await
        }
        Target::Releases { tag, .. } => releases::read(repo, want, tag.as_deref()).await,
        Target::Workflows { .. } | Target::Run { .. } | Target::Deployments { .. } => Err(ReadError::Mistaken(
            "Gitea shows neither workflow runs nor deployments; watch the commit's checks with `ci`".into(),
        )),
    }
}
