//! Why a check failed: its status's description and, for a job of Actions, its log.

use wakeful_forge::{CheckRef, FailureDetail, MAX_LOG_BYTES, mask_tokens};
use wakeful_protocol::text;
use wakeful_rest::intake;

use crate::{
    ids,
    repo::{PAGE, Repo},
    session::Session,
    statuses::{Statuses, job_of},
    wire,
};

/// Fills in `detail` as it goes. `None` is where it could get no further.
pub(crate) async fn read(session: &Session<'_>, check: &CheckRef, detail: &mut FailureDetail) -> Option<()> {
    let (id, sha, number) = ids::parse_status(&check.id)?;
    let repo = Repo::by_id(session, id).await.ok()?;
    let mut statuses = Statuses::first_page(&repo, sha).await.ok()?;
    statuses.complete(&repo).await.ok()?;
    let status = statuses.listed.iter().find(|status| status.id == number)?;
    detail.summary = tidy(session, &text::visible(&status.description)).await;

    let (run, place) = job_of(status).filter(|_| check.job.is_some())?;
    let (owner, name) = repo.name.split_once('/')?;
    let log = if let Some(job) = find_job(&repo, sha, run, place).await {
        let mut steps = job.steps.iter().flatten();
        if let Some(step) = steps.find(|step| step.conclusion.as_deref() == Some("failure")) {
            detail.step = tidy(session, &step.name).await.map(intake::name);
        }
        let id = job.id.to_string();
        let path = ["api", "v1", "repos", owner, name, "actions", "jobs", &id, "logs"];
        session.api.pick_log(&path).await
    } else {
        // The page's own download takes the numbers in the link. It is open where the repository is public.
        let (run, place) = (run.to_string(), place.to_string());
        let path = [owner, name, "actions", "runs", &run, "jobs", &place, "logs"];
        session.api.pick_log(&path).await
    };
    detail.log = tidy(session, &log?).await;
    Some(())
}

/// A link has the run's number in its repository, and the API wants its id on the server. Only an owner may list the
/// runs, so for anyone else the number is tried as the id, and the job's own link shows whether that was right.
async fn find_job(repo: &Repo<'_>, sha: &str, run: u64, place: u64) -> Option<wire::Job> {
    let run_page = format!("/actions/runs/{run}");
    let listed = repo
        .get::<wire::Runs>(&format!("/actions/runs?head_sha={sha}&limit={PAGE}"))
        .await;
    let mut listed = listed.ok().and_then(|runs| runs.workflow_runs).into_iter().flatten();
    let id = listed
        .find(|it| it.html_url.ends_with(&run_page))
        .map_or(run, |it| it.id);

    let job_page = format!("{run_page}/jobs/{place}");
    for page in 1..=wakeful_forge::MAX_PAGES {
        let route = format!("/actions/runs/{id}/jobs");
        let (jobs, _) = repo.counted::<wire::Jobs>(&route, page).await.ok()?;
        let mut jobs = jobs.jobs.filter(|jobs| !jobs.is_empty())?.into_iter();
        if let Some(job) = jobs.find(|job| job.head_sha == sha && job.html_url.ends_with(&job_page)) {
            return Some(job);
        }
    }
    None
}

/// Someone else's words, made printable, masked and capped.
async fn tidy(session: &Session<'_>, given: &str) -> Option<String> {
    let masked = mask_tokens(&session.api.mask(&text::printable(given)).await);
    let trimmed = masked.trim_matches('\n').trim_end();
    (!trimmed.is_empty()).then(|| text::shortened(trimmed, MAX_LOG_BYTES))
}
