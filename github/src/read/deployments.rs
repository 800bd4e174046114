//! The newest deployment of a commit to each environment that its watches name.

use wakeful_forge::{
    Deployment, DeploymentStage, Deployments, Incomplete, Listed, Listing, ReadError, Want, is_same_name,
};
use wakeful_protocol::text;

use super::{
    Job, Jobs, approvals,
    fingerprint::{Fingerprint, Subject, hash},
    workflows,
};
use crate::{
    answer::{Miss, Part},
    batch::Pass,
    connection::Connection,
    failure,
    graphql::{
        DEPLOYMENT_LIST, DEPLOYMENT_STATUSES, DeploymentStatusState,
        deployment_list::{Attempt, Attempts},
        deployment_statuses::{History, HistoryStatusesNodes as HistoryStatus},
    },
    intake, listing,
    listing::{Direction, page},
};

impl Listed for Attempt {
    fn node(&self) -> &str {
        &self.id
    }
}

/// Fills in a deployment from a status of either query.
macro_rules! take_status {
    ($deployment:expr, $status:expr) => {{
        $deployment.stage = stage($status.state);
        $deployment.description.clone_from(&$status.description);
        $deployment.environment_url.clone_from(&$status.environment_url);
        $deployment.log_url.clone_from(&$status.log_url);
    }};
}

pub(super) fn fingerprint(node: &Part) -> Result<Fingerprint, ReadError> {
    let commit: Attempts = node.decode_whole().map_err(Miss::into_error)?;
    let mark = hash(&commit.deployments);
    let (sha, url) = (commit.oid.clone(), commit.url.clone());
    let attempts = list(commit).map_err(Miss::into_error)?;
    Ok(Fingerprint::plain(mark, url, Subject::Deployments { sha, attempts }))
}

pub(super) async fn complete(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    find_newest(pass, jobs).await;
    read_histories(pass, jobs).await;
    read_approvals(pass, jobs).await;
    for job in jobs.0.iter_mut().flatten() {
        for deployment in job.deployments_mut() {
            tidy(pass.connection, deployment).await;
        }
    }
}

async fn find_newest(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    pass.begin_stage();
    for slot in &mut jobs.0 {
        if let Ok(job) = slot
            && job.needs_details()
            && let Subject::Deployments { sha, attempts } = &mut job.print.subject
        {
            let found_at_once = newest(attempts, &job.want).len();
            let has_all = |list: &Listing<Attempt>| job.want.parts().all(|name| newest_to(list, name).is_some());
            let next = |node: &Part| list(node.decode_whole()?);
            let pages = (&*job.reading.node.id, &mut *attempts, Direction::Backward);
            if let Err(miss) = listing::extend(pass, &DEPLOYMENT_LIST, pages, next, has_all).await {
                *slot = Err(miss.into_error());
                continue;
            }
            let newest = newest(attempts, &job.want);
            // The fingerprint does not show one that is beyond the first page.
            if newest.len() > found_at_once {
                job.reading.marks.status = None;
            }
            job.reading.deployments = Some(Deployments {
                head: sha.clone(),
                environments: environments(attempts),
                newest,
            });
        }
    }
}

/// A success can come and be made inactive between two looks.
async fn read_histories(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    let (owners, ids) = jobs.choose_many(|job| {
        let inactive = job.deployments().filter(|it| it.stage == DeploymentStage::Abandoned);
        inactive.map(|it| it.id.clone()).collect()
    });
    let decode = |node: &Part, _| history(node).map_err(|miss| miss.of_a_dependent().into_error());
    let histories = pass.batches(&DEPLOYMENT_STATUSES, &ids, decode).await;
    let answers = histories.into_iter().zip(ids);
    let answers = answers.map(|(history, id)| history.map(|history| (id, history)));
    jobs.apply(owners, answers.collect(), |job, (id, result)| {
        if let Some(deployment) = job.deployments_mut().find(|it| it.id == id)
            && let Some(status) = result
        {
            take_status!(deployment, status);
        }
    });
}

/// The last status that gave a result, if any did.
fn history(node: &Part) -> Result<Option<HistoryStatus>, Miss> {
    let history: History = node.decode_whole()?;
    let page = history.statuses.ok_or_else(Incomplete::gap)?;
    let statuses: Option<Vec<_>> = page.nodes.and_then(|nodes| nodes.into_iter().collect());
    let mut statuses = statuses.ok_or_else(Incomplete::gap)?;
    let is_whole = statuses.len() as i64 == page.total_count;
    // GitHub does not say in which order they come.
    let latest = history.latest_status.map(|status| status.id);
    if statuses.first().map(|status| &status.id) != latest.as_ref() {
        statuses.reverse();
    }
    let is_inactive = |status: &HistoryStatus| status.state == DeploymentStatusState::Inactive;
    if !statuses
        .first()
        .is_some_and(|it| is_inactive(it) && Some(&it.id) == latest.as_ref())
    {
        return Err(Incomplete::shifted().into());
    }
    match statuses.into_iter().find(|status| status.state.is_result()) {
        None if !is_whole => Err(Incomplete::gap().into()),
        result => Ok(result),
    }
}

/// A deployment also waits on a timer, which needs nobody. Only the commit's runs can show that.
async fn read_approvals(pass: &mut Pass<'_>, jobs: &mut Jobs) {
    let is_waiting = |it: &Deployment| it.stage == DeploymentStage::AwaitsReviewer;
    let (chosen, commits) = jobs.choose(|job| job.deployments().any(is_waiting).then(|| job.reading.node.id.clone()));
    let waiting = workflows::waiting(pass, &commits).await;
    let runs: Vec<_> = waiting.iter().flatten().flatten().flatten().cloned().collect();
    let mut answers = approvals::read(pass, &runs).await.into_iter();
    let mut only_timers = |runs: Option<Vec<String>>| {
        let answers: Vec<_> = answers.by_ref().take(runs.map_or(0, |runs| runs.len())).collect();
        let awaits: Vec<_> = answers.into_iter().collect::<Result<_, _>>()?;
        Ok(!awaits.is_empty() && !awaits.contains(&true))
    };
    let verdicts = waiting
        .into_iter()
        .map(|runs| runs.and_then(&mut only_timers))
        .collect();
    jobs.apply(chosen, verdicts, |job, only_timers| {
        if only_timers {
            // A request for a reviewer may follow, and would not move the fingerprint.
            job.reading.marks.status = None;
            for deployment in job
                .deployments_mut()
                .filter(|it| it.stage == DeploymentStage::AwaitsReviewer)
            {
                deployment.stage = DeploymentStage::Pending;
            }
        }
    });
}

/// Anyone who may deploy writes these.
async fn tidy(connection: &Connection, deployment: &mut Deployment) {
    let description = failure::tidy(connection, deployment.description.take()).await;
    deployment.description = description.map(|words| text::one_line(&words, text::MAX_SNIPPET));
    for url in [&mut deployment.environment_url, &mut deployment.log_url] {
        *url = failure::tidy(connection, url.take().and_then(intake::link)).await;
    }
}

fn list(commit: Attempts) -> Result<Listing<Attempt>, Miss> {
    let deployments = commit.deployments.ok_or_else(Incomplete::gap)?;
    Ok(page!(backward deployments, Some)?)
}

fn newest_to<'a>(attempts: &'a Listing<Attempt>, environment: &str) -> Option<&'a Attempt> {
    let is_to = |name: &String| is_same_name(name, environment);
    attempts
        .items
        .iter()
        .find(|it| it.environment.as_ref().is_some_and(is_to))
}

fn newest(attempts: &Listing<Attempt>, want: &Want) -> Vec<Deployment> {
    let mut newest: Vec<Deployment> = Vec::new();
    for attempt in want.parts().filter_map(|name| newest_to(attempts, name)) {
        if newest.iter().all(|other| other.id != attempt.id) {
            newest.push(deployment(attempt));
        }
    }
    newest
}

fn environments(attempts: &Listing<Attempt>) -> Vec<String> {
    let mut names = Vec::new();
    for name in attempts
        .items
        .iter()
        .filter_map(|it| it.environment.clone())
        .map(intake::name)
    {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn deployment(attempt: &Attempt) -> Deployment {
    let mut deployment = Deployment {
        id: attempt.id.clone(),
        // It has matched a watch's name, so it is as short as that.
        environment: attempt.environment.clone().unwrap_or_default(),
        stage: DeploymentStage::Pending,
        description: None,
        environment_url: None,
        log_url: None,
    };
    if let Some(status) = &attempt.latest_status {
        take_status!(deployment, status);
    }
    deployment
}

/// Later stages look closer at one that waits or is inactive.
fn stage(state: DeploymentStatusState) -> DeploymentStage {
    match state {
        DeploymentStatusState::Success => DeploymentStage::Success,
        DeploymentStatusState::Failure => DeploymentStage::Failure,
        DeploymentStatusState::Error => DeploymentStage::Error,
        DeploymentStatusState::Inactive => DeploymentStage::Abandoned,
        DeploymentStatusState::InProgress => DeploymentStage::InProgress,
        DeploymentStatusState::Waiting => DeploymentStage::AwaitsReviewer,
        DeploymentStatusState::Other => DeploymentStage::Pending,
    }
}

impl Job {
    fn deployments(&self) -> impl Iterator<Item = &Deployment> {
        self.reading.deployments.iter().flat_map(|all| &all.newest)
    }

    fn deployments_mut(&mut self) -> impl Iterator<Item = &mut Deployment> {
        self.reading.deployments.iter_mut().flat_map(|all| &mut all.newest)
    }
}
