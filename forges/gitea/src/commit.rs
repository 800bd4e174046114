//! Reads a commit that is watched for its checks.

use wakeful_forge::{Incomplete, ReadError, Reading, Want};
use wakeful_protocol::text;

use crate::{ids, marks, repo::Repo, statuses::Statuses, wire};

/// The full SHA of the commit that a want names.
pub(crate) async fn resolve(repo: &Repo<'_>, want: &Want, given: &str) -> Result<String, ReadError> {
    if let Some(node) = &want.node {
        return Ok(ids::sha(&node.id).into());
    }
    let route = format!("/git/commits/{given}?stat=false&files=false&verification=false");
    let commit: wire::Commit = repo.get(&route).await?;
    // A branch can be named like a SHA.
    if !commit.sha.starts_with(given) {
        return Err(ReadError::Mistaken(format!(
            "{} of {} is the name of a branch or a tag; give the SHA of a commit",
            text::excerpt(given),
            repo.name
        )));
    }
    Ok(commit.sha)
}

pub(crate) async fn read(repo: &Repo<'_>, want: &Want, sha: &str, statuses: Statuses) -> Result<Reading, ReadError> {
    let page = match &statuses.repository {
        Some(repository) => repository.html_url.clone(),
        // Some servers leave it out for a commit with no status.
        None => repo.itself().await?.html_url,
    };
    let mut reading = repo.reading(want, format_args!("commit/{sha}"), &format!("{page}/commit/{sha}"));
    reading.marks.status = Some(statuses.mark());
    // A result that is held back for a moment is judged again with each read.
    if marks::status_moved(want, reading.marks) || want.known.iter().any(|known| known.in_flight) {
        let checks = statuses.into_checks(repo).await?;
        if checks.gap.as_ref().is_some_and(|gap| *gap != Incomplete::TooLong) {
            reading.marks.status = None;
        }
        reading.checks = Some(checks);
    }
    Ok(reading)
}
