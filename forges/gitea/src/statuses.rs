//! A commit's statuses, which are all the checks that Gitea has.

use std::collections::{BTreeMap, BTreeSet};

use wakeful_forge::{CheckRow, Checks, Incomplete, MAX_PAGES, Outcome, ReadError, Reporter, WorkflowRun};
use wakeful_rest::intake;

use crate::{
    ids, marks,
    repo::{PAGE, Repo, gap_of},
    wire,
};

/// The events that the rules count for a pull request. A job of any other is a plain status, since Gitea counts all.
const RUN_EVENTS: [&str; 3] = ["push", "pull_request", "pull_request_target"];

/// The pages that have been read of a commit's statuses. Any new status shows on the first.
#[derive(Clone)]
pub(crate) struct Statuses {
    sha: String,
    pub(crate) listed: Vec<wire::Status>,
    total: Option<usize>,
    pub(crate) repository: Option<wire::Repository>,
}

impl Statuses {
    pub(crate) async fn first_page(repo: &Repo<'_>, sha: &str) -> Result<Self, ReadError> {
        Self::page(repo, sha, 1).await
    }

    async fn page(repo: &Repo<'_>, sha: &str, page: usize) -> Result<Self, ReadError> {
        let route = format!("/commits/{sha}/status");
        let (combined, total): (wire::Combined, _) = repo.counted(&route, page).await?;
        if let Some(repository) = &combined.repository {
            repo.verify(repository.id)?;
        }
        Ok(Self {
            sha: sha.into(),
            listed: combined.statuses.unwrap_or_default(),
            total,
            repository: combined.repository,
        })
    }

    pub(crate) fn mark(&self) -> u64 {
        let ids: BTreeSet<_> = self.listed.iter().map(|status| status.id).collect();
        marks::hash(&(ids, self.total))
    }

    /// Reads the other pages, and says why the list is still not whole.
    pub(crate) async fn complete(&mut self, repo: &Repo<'_>) -> Result<Option<Incomplete>, ReadError> {
        let (mut pages, mut last_size) = (1, self.listed.len());
        // A full page is never taken for the last, in case a server counts only the page in its header too.
        while last_size >= PAGE || (last_size > 0 && self.total.is_none_or(|total| self.listed.len() < total)) {
            if pages == MAX_PAGES {
                return Ok(Some(Incomplete::TooLong));
            }
            pages += 1;
            let next = match Self::page(repo, &self.sha, pages).await {
                Ok(next) => next,
                Err(error) => return gap_of(error).map(Some),
            };
            last_size = next.listed.len();
            self.listed.extend(next.listed);
        }
        // A status that is posted between two pages pushes another onto both.
        let read = self.listed.len();
        let mut contexts = BTreeSet::new();
        self.listed.retain(|status| contexts.insert(status.context.clone()));
        let is_whole = self.listed.len() == read && self.total.is_none_or(|total| read >= total);
        Ok((!is_whole).then(Incomplete::shifted))
    }

    pub(crate) async fn into_checks(mut self, repo: &Repo<'_>) -> Result<Checks, ReadError> {
        let gap = self.complete(repo).await?;
        let page = self.repository.as_ref().map_or("", |repository| &repository.html_url);
        let mut runs = BTreeMap::<String, WorkflowRun>::new();
        let mut rows = Vec::new();
        for status in &self.listed {
            let mut row = row(status, ids::status(repo.id, &self.sha, status.id), page);
            if let Some(run) = run_of(status, &row) {
                row.suite = Some(run.suite.clone());
                let run = runs.entry(run.suite.clone()).or_insert(run);
                run.outcome = together(run.outcome, row.outcome);
            }
            rows.push(row);
        }
        Ok(Checks {
            head: self.sha,
            rows,
            runs: runs.into_values().collect(),
            gap,
        })
    }
}

/// `page` is that of its repository.
fn row(status: &wire::Status, id: String, page: &str) -> CheckRow {
    let outcome = match status.status.as_str() {
        "success" => Outcome::Success,
        "warning" => Outcome::Neutral,
        "skipped" => Outcome::Skipped,
        "failure" => Outcome::Failure,
        "error" => Outcome::Error,
        _ => Outcome::Pending,
    };
    CheckRow {
        id,
        serial: status.id,
        name: intake::name(status.context.clone()),
        reporter: Reporter::Status,
        suite: None,
        outcome,
        waiting: false,
        started: Some(status.created_at),
        ended: (outcome != Outcome::Pending).then_some(status.created_at),
        url: intake::link(absolute(&status.target_url, page)),
    }
}

/// Actions gives a link as a path from the root of the server that has `page`.
fn absolute(link: &str, page: &str) -> String {
    if !link.starts_with('/') {
        return link.into();
    }
    let origin: Vec<_> = page.split('/').take(3).collect();
    origin.join("/") + link
}

/// The run and the job in the link of a status that Actions posted.
pub(crate) fn job_of(status: &wire::Status) -> Option<(u64, u64)> {
    if status.creator.as_ref().is_some_and(|creator| creator.id > 0) {
        return None;
    }
    let (run, job) = status
        .target_url
        .rsplit_once("/actions/runs/")?
        .1
        .split_once("/jobs/")?;
    Some((run.parse().ok()?, job.parse().ok()?))
}

/// The run that a job belongs to, as far as that one job shows it. Its context is `Workflow / job (event)`.
fn run_of(status: &wire::Status, row: &CheckRow) -> Option<WorkflowRun> {
    let (number, _) = job_of(status)?;
    let (workflow, _) = status.context.split_once(" / ")?;
    let (_, event) = status.context.strip_suffix(')')?.rsplit_once(" (")?;
    let url = row.url.as_ref().and_then(|url| url.rsplit_once("/jobs/"));
    RUN_EVENTS.contains(&event).then(|| WorkflowRun {
        suite: format!("run {number}"),
        serial: number.cast_signed(),
        workflow: intake::name(workflow.into()),
        name: intake::name(workflow.into()),
        event: event.into(),
        outcome: row.outcome,
        awaits_reviewer: false,
        url: url.map(|(run, _)| run.into()),
        attempt: None,
    })
}

/// How a run stands that has two such jobs.
fn together(one: Outcome, other: Outcome) -> Outcome {
    let by_weight = [Outcome::Pending, Outcome::Failure, Outcome::Error, Outcome::Success];
    by_weight
        .into_iter()
        .find(|it| [one, other].contains(it))
        .unwrap_or(one)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_link_has_the_sub_path_already() {
        let page = "https://example.com/git/acme/app";
        assert_eq!(absolute("/git/acme/app/x", page), "https://example.com/git/acme/app/x");
        assert_eq!(absolute("https://ci.example/1", page), "https://ci.example/1");
    }
}
