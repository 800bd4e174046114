//! The checks of commits: the rollup's rows, and the suites that show what the rollup leaves out.

use std::collections::BTreeSet;

use crate::{
    CheckRow, Checks, Incomplete, Outcome, ReadError, WorkflowRun,
    answer::Miss,
    batch::Pass,
    graphql::{
        CHECKS,
        commit_checks::{CheckConclusionState, CheckStatusState, Context, Reports, StatusState, Suite},
    },
    intake,
    listing::{self, Listed, Listing, MAX_PAGES, PAGE, Pair, page},
};

/// A commit by its node id and its full SHA.
pub(super) struct Commit {
    pub(super) id: String,
    pub(super) sha: String,
}

struct Row {
    check: CheckRow,
    from_workflow: bool,
}

impl Listed for Row {
    fn node(&self) -> &str {
        &self.check.id
    }
}

impl Listed for WorkflowRun {
    fn node(&self) -> &str {
        &self.suite
    }
}

pub(super) async fn read(
    pass: &mut Pass<'_>,
    commits: &[Commit],
) -> Vec<Result<Result<Checks, Incomplete>, ReadError>> {
    let ids: Vec<_> = commits.iter().map(|commit| commit.id.clone()).collect();
    let needs = |_, pair: &Pair<_, _>| Ok((needs_page(&pair.forward)?, needs_page(&pair.backward)?));
    let read = listing::read(pass, &CHECKS, &ids, |node| lists(node.decode_whole()?), needs).await;
    let finish = |(lists, commit): (Result<_, Miss>, &Commit)| {
        Miss::split(lists.map_err(Miss::of_a_dependent).and_then(|lists| Ok(assemble(&commit.sha, lists)?)))
    };
    read.into_iter().zip(commits).map(finish).collect()
}

/// Part of a commit's checks proves nothing, so a list that cannot be finished is not begun.
fn needs_page<T>(listing: &Listing<T>) -> Result<bool, Incomplete> {
    let too_long = listing.more && (listing.total > MAX_PAGES * PAGE || listing.pages >= MAX_PAGES);
    if too_long { Err(Incomplete::TooLong) } else { Ok(listing.more) }
}

/// A commit's checks, if their first pages are all of them.
pub(super) fn of_one_page(commit: Reports) -> Option<Checks> {
    let sha = commit.oid.clone();
    let lists = lists(commit).ok().filter(|lists| !lists.forward.more && !lists.backward.more)?;
    lists.forward.verify().and(lists.backward.verify()).and_then(|()| assemble(&sha, lists)).ok()
}

fn lists(commit: Reports) -> Result<Pair<Row, WorkflowRun>, Miss> {
    let forward = match commit.status_check_rollup {
        Some(rollup) => page!(forward rollup.contexts, row)?,
        None => Listing::default(),
    };
    Ok(Pair { forward, backward: page!(backward commit.check_suites.ok_or_else(listing::gap)?, run)? })
}

fn assemble(sha: &str, Pair { forward, backward }: Pair<Row, WorkflowRun>) -> Result<Checks, Incomplete> {
    if forward.count() != forward.total {
        return Err(Incomplete::Partial("GitHub lists a kind of check that this release does not know".into()));
    }
    let suites: BTreeSet<_> = backward.items.iter().map(|run| Some(&run.suite)).collect();
    if forward.items.iter().any(|row| row.from_workflow && !suites.contains(&row.check.suite.as_ref())) {
        return Err(listing::shifted());
    }
    let rows = forward.items.into_iter().map(|row| row.check).collect();
    Ok(Checks { head: sha.into(), rows, runs: backward.items.into_iter().rev().collect() })
}

fn row(context: Context) -> Option<Row> {
    Some(match context {
        Context::CheckRun(run) => Row {
            from_workflow: run.check_suite.workflow_run.is_some(),
            check: CheckRow {
                id: run.id,
                serial: run.database_id.unwrap_or(0),
                name: intake::name(run.name),
                // An app that was deleted must not make its run look like a status.
                app: Some(run.check_suite.app.map(|app| intake::name(app.slug)).unwrap_or_default()),
                suite: Some(run.check_suite.id),
                outcome: outcome(run.status, run.conclusion),
                url: run.details_url.and_then(intake::link).or_else(|| intake::link(run.url)),
            },
        },
        Context::StatusContext(status) => Row {
            from_workflow: false,
            check: CheckRow {
                id: status.id,
                serial: 0,
                name: intake::name(status.context),
                app: None,
                suite: None,
                outcome: match status.state {
                    StatusState::SUCCESS => Outcome::Success,
                    StatusState::FAILURE => Outcome::Failure,
                    StatusState::ERROR => Outcome::Error,
                    _ => Outcome::Pending,
                },
                url: status.target_url.and_then(intake::link),
            },
        },
        Context::Unknown => return None,
    })
}

fn run(suite: Suite) -> Option<WorkflowRun> {
    let run = suite.workflow_run?;
    Some(WorkflowRun {
        suite: suite.id,
        serial: run.database_id.unwrap_or(0),
        workflow: run.workflow.id,
        name: intake::name(run.workflow.name),
        event: intake::name(run.event),
        outcome: outcome(suite.status, suite.conclusion),
        url: intake::link(run.url),
    })
}

fn outcome(status: CheckStatusState, conclusion: Option<CheckConclusionState>) -> Outcome {
    // A rerun can carry its last conclusion while it waits.
    match conclusion.filter(|_| matches!(status, CheckStatusState::COMPLETED)) {
        Some(CheckConclusionState::SUCCESS) => Outcome::Success,
        Some(CheckConclusionState::SKIPPED) => Outcome::Skipped,
        Some(CheckConclusionState::NEUTRAL) => Outcome::Neutral,
        Some(CheckConclusionState::FAILURE) => Outcome::Failure,
        Some(CheckConclusionState::TIMED_OUT) => Outcome::TimedOut,
        Some(CheckConclusionState::STARTUP_FAILURE) => Outcome::StartupFailure,
        Some(CheckConclusionState::CANCELLED) => Outcome::Cancelled,
        Some(CheckConclusionState::STALE) => Outcome::Stale,
        Some(CheckConclusionState::ACTION_REQUIRED) => Outcome::ActionRequired,
        Some(CheckConclusionState::Other(_)) | None => Outcome::Pending,
    }
}
