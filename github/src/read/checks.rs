//! The checks of commits: the rollup's rows, and the suites that show what the rollup leaves out.

use std::collections::{BTreeMap, BTreeSet};

use wakeful_forge::{
    CheckRow, Checks, CommitRef, Incomplete, Listed, Listing, MAX_PAGES, Outcome, ReadError, Reporter, WorkflowRun,
};

use crate::{
    answer::{Miss, Part},
    batch::Pass,
    graphql::{
        CHECKS, CheckStatusState,
        commit_checks::{
            Attempts, Context, ContextOnCheckRun, ContextOnStatusContext, ContextOnStatusContextCreator, Reports,
            StatusState, Suite,
        },
    },
    intake, listing,
    listing::{Pair, page},
};

/// A commit's checks, and what is still to be asked about them.
pub(super) struct Reported {
    pub(super) checks: Checks,
    /// The runs that are waiting for something: each one's node id, and its place in the list of runs.
    pub(super) waiting: Vec<(String, usize)>,
}

impl Reported {
    pub(super) fn unread(sha: &str, gap: Incomplete) -> Self {
        Self {
            checks: Checks {
                head: sha.into(),
                gap: Some(gap),
                ..Checks::default()
            },
            waiting: Vec::new(),
        }
    }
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

struct Run {
    id: String,
    run: WorkflowRun,
    waiting: bool,
}

impl Listed for Run {
    fn node(&self) -> &str {
        &self.run.suite
    }
}

pub(super) async fn read(pass: &mut Pass<'_>, commits: &[CommitRef]) -> Vec<Result<Reported, ReadError>> {
    let ids: Vec<_> = commits.iter().map(|commit| commit.id.clone()).collect();
    let needs = |_, pair: &Pair<_, _>| Ok((needs_page(&pair.forward)?, needs_page(&pair.backward)?));
    let read = listing::read_partly(pass, &CHECKS, &ids, lists, needs).await;
    let finish = |(lists, commit): (Result<_, Miss>, &CommitRef)| match lists.map_err(Miss::of_a_dependent) {
        Ok(lists) => Ok(assemble(&commit.sha, lists)),
        Err(Miss::Incomplete(gap)) => Ok(Reported::unread(&commit.sha, gap)),
        Err(Miss::Failed(error)) => Err(error),
    };
    read.into_iter().zip(commits).map(finish).collect()
}

fn needs_page<T>(listing: &Listing<T>) -> Result<bool, Incomplete> {
    if listing.more && listing.pages >= MAX_PAGES {
        Err(Incomplete::TooLong)
    } else {
        Ok(listing.more)
    }
}

/// A commit's checks, if their first pages are all of them.
pub(super) fn of_one_page(sha: &str, commit: &Part) -> Option<Reported> {
    let lists = lists(commit)
        .ok()
        .filter(|lists| !lists.forward.more && !lists.backward.more)?;
    lists.verify().ok().map(|()| assemble(sha, lists))
}

fn lists(node: &Part) -> Result<Pair<Row, Run>, Miss> {
    let mut gap = node.gap();
    let commit: Reports = node
        .decode()
        .map_err(|error| node.gap_below().map_or(Miss::Failed(error), Miss::from))?;
    let forward = match commit.status_check_rollup {
        Some(rollup) => page!(forward rollup.contexts, row)?,
        None => Listing::default(),
    };
    let mut backward = match commit.check_suites {
        Some(suites) => page!(backward suites, run)?,
        None => {
            gap.get_or_insert_with(Incomplete::gap);
            Listing::default()
        }
    };
    let attempts = attempts(node).unwrap_or_default();
    for listed in &mut backward.items {
        listed.run.attempt = attempts.get(&listed.id).and_then(|it| u32::try_from(*it).ok());
    }
    Ok(Pair { forward, backward, gap })
}

/// By the id of each run.
fn attempts(node: &Part) -> Option<BTreeMap<String, i64>> {
    let suites = node.optional::<Attempts>()?.check_suites?.nodes?;
    let runs = suites.into_iter().flatten().filter_map(|suite| suite.workflow_run);
    Some(runs.map(|run| (run.id, run.run_attempt)).collect())
}

fn assemble(sha: &str, lists: Pair<Row, Run>) -> Reported {
    let gap = lists.missing().or_else(|| inconsistency(&lists));
    let Pair { forward, backward, .. } = lists;
    let waiting_suites: BTreeSet<_> = forward
        .items
        .iter()
        .filter(|row| row.check.waiting)
        .filter_map(|row| row.check.suite.clone())
        .collect();
    let (mut runs, mut waiting) = (Vec::new(), Vec::new());
    for listed in backward.items.into_iter().rev() {
        if listed.waiting || waiting_suites.contains(&listed.run.suite) {
            waiting.push((listed.id, runs.len()));
        }
        runs.push(listed.run);
    }
    let rows = forward.items.into_iter().map(|row| row.check).collect();
    Reported {
        checks: Checks {
            head: sha.into(),
            rows,
            runs,
            gap,
        },
        waiting,
    }
}

fn inconsistency(Pair { forward, backward, .. }: &Pair<Row, Run>) -> Option<Incomplete> {
    if forward.count() != forward.total {
        return Some(Incomplete::Partial(
            "GitHub lists a kind of check that this release does not know".into(),
        ));
    }
    let suites: BTreeSet<_> = backward.items.iter().map(|listed| Some(&listed.run.suite)).collect();
    let lacks_its_run = |row: &Row| row.from_workflow && !suites.contains(&row.check.suite.as_ref());
    forward.items.iter().any(lacks_its_run).then(Incomplete::shifted)
}

fn row(context: Context) -> Option<Row> {
    match context {
        Context::CheckRun(job) => Some(job_row(job)),
        Context::StatusContext(status) => Some(status_row(status)),
        Context::Unknown => None,
    }
}

fn job_row(job: ContextOnCheckRun) -> Row {
    let outcome = job.status.within(job.check_suite.status).outcome(job.conclusion);
    Row {
        from_workflow: job.check_suite.workflow_run.is_some(),
        check: CheckRow {
            id: job.id,
            serial: job.database_id.unwrap_or(0),
            name: intake::name(job.name),
            reporter: Reporter::App(job.check_suite.app.and_then(|app| app.database_id)),
            suite: Some(job.check_suite.id),
            outcome,
            waiting: job.status == CheckStatusState::Waiting,
            started: job.started_at,
            ended: job.completed_at.filter(|_| outcome != Outcome::Pending),
            url: job.details_url.and_then(intake::link).or_else(|| intake::link(job.url)),
        },
    }
}

fn status_row(status: ContextOnStatusContext) -> Row {
    let outcome = match status.state {
        StatusState::SUCCESS => Outcome::Success,
        StatusState::FAILURE => Outcome::Failure,
        StatusState::ERROR => Outcome::Error,
        _ => Outcome::Pending,
    };
    let reporter = match status.creator {
        Some(ContextOnStatusContextCreator::Bot) => Reporter::StatusOfAnApp,
        _ => Reporter::Status,
    };
    let check = CheckRow {
        id: status.id,
        serial: 0,
        name: intake::name(status.context),
        reporter,
        suite: None,
        outcome,
        waiting: false,
        started: Some(status.created_at),
        ended: (outcome != Outcome::Pending).then_some(status.created_at),
        url: status.target_url.and_then(intake::link),
    };
    Row {
        check,
        from_workflow: false,
    }
}

fn run(suite: Suite) -> Option<Run> {
    let listed = suite.workflow_run?;
    let run = WorkflowRun {
        suite: suite.id,
        serial: listed.database_id.unwrap_or(0),
        workflow: listed.workflow.id,
        name: intake::name(listed.workflow.name),
        event: intake::name(listed.event),
        outcome: suite.status.outcome(suite.conclusion),
        awaits_reviewer: false,
        url: intake::link(listed.url),
        attempt: None,
    };
    Some(Run {
        id: listed.id,
        run,
        waiting: suite.status == CheckStatusState::Waiting,
    })
}
