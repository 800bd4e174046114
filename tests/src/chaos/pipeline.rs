//! A [`Pipeline`] plays the CI of one commit, and knows from its own script how that stands. One run at a time is
//! live. Every other was either cancelled and then replaced, or skipped, so none of them can fail the commit.

use fastrand::Rng;
use jiff::Timestamp;

use super::history::{Checks, Fact, Gate, Recorder};
use crate::{
    github::{Commit, Conclusion, Job, LogFault, Run, StatusState, runner_log},
    sim::SECOND,
};

pub(super) const WORKFLOW: &str = "CI";
const JOBS: [&str; 3] = ["build", "test", "docs"];
/// What a repository with rules requires.
pub(super) const REQUIRED: [&str; 2] = ["build", "test"];

const LOG_FAULTS: [LogFault; 6] = [
    LogFault::Expired,
    LogFault::Slow(SECOND.saturating_mul(3)),
    LogFault::Slow(SECOND.saturating_mul(30)),
    LogFault::Hang,
    LogFault::Dropped,
    LogFault::IgnoresRange,
];

/// What the log of a failure says, by the id that its job had when it failed.
pub(super) fn cause(failure: u64) -> String {
    format!("error: job {failure} went wrong")
}

pub(super) struct Pipeline {
    commit: Commit,
    has_rules: bool,
    live: Option<LiveRun>,
    has_skipped_run: bool,
    has_status: bool,
    /// GitHub's times are whole seconds, so a second failure within one would look like the first, carried along.
    last_failure: Timestamp,
    history: Recorder,
}

struct LiveRun {
    run: Run,
    jobs: Vec<LiveJob>,
    cancelled: bool,
}

struct LiveJob {
    name: &'static str,
    job: Job,
    state: JobState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum JobState {
    Unfinished,
    Passed,
    /// With the id that it had when it failed.
    Failed(u64),
}

#[derive(Clone, Copy, Debug)]
enum Step {
    /// A status passes before any workflow has been queued.
    PostStatus,
    /// A run begins and skips every job, as one does that a label started.
    Skip,
    /// A run is queued, and replaces the cancelled one if there is one.
    Queue,
    AddJobs,
    Finish,
    Cancel,
    /// The live run is cancelled by the one that replaces it.
    Supersede,
    /// One job gets a new row, and the others stay as they are.
    RerunJob,
    /// A new attempt runs one job again, and carries the others along.
    RerunAttempt,
}

impl Pipeline {
    pub(super) fn new(commit: Commit, has_rules: bool, history: Recorder) -> Self {
        let last_failure = Timestamp::MIN;
        Self {
            commit,
            has_rules,
            live: None,
            has_skipped_run: false,
            has_status: false,
            last_failure,
            history,
        }
    }

    pub(super) fn sha(&self) -> String {
        self.commit.sha()
    }

    /// Takes one step, and notes how the checks then stand.
    pub(super) fn advance(&mut self, now: Timestamp, rng: &mut Rng) {
        let step = self.choose(rng);
        let may_fail = now > self.last_failure;
        let failed_before = self.failed();
        match (step, &mut self.live) {
            (Step::PostStatus, _) => self.post_status(),
            (Step::Skip, _) => self.skip(),
            (Step::Queue, _) => self.queue(rng),
            (Step::AddJobs, Some(live)) => live.add_jobs(),
            (Step::Finish, Some(live)) => live.finish_some(may_fail, rng),
            (Step::Cancel, Some(live)) if may_fail => live.cancel(rng),
            (Step::Supersede, Some(live)) => {
                live.cancel(rng);
                self.queue(rng);
            }
            (Step::RerunJob, Some(live)) => live.rerun_job(rng),
            (Step::RerunAttempt, Some(live)) => live.rerun_attempt(&self.history, rng),
            _ => return,
        }
        let failed = self.failed();
        if failed.iter().any(|failure| !failed_before.contains(failure)) {
            self.last_failure = now;
        }
        let checks = Checks {
            gate: self.gate(),
            all: self.all(),
            failed,
        };
        self.history.note(Fact::Checks {
            head: self.sha(),
            step: format!("{step:?}"),
            checks,
        });
    }

    fn choose(&self, rng: &mut Rng) -> Step {
        use Step::*;
        let weights: &[(Step, usize)] = match &self.live {
            None if self.has_status || self.has_skipped_run => &[(Queue, 5), (Skip, 1)],
            None => &[(Queue, 5), (Skip, 1), (PostStatus, 1)],
            Some(live) if live.cancelled && live.jobs.is_empty() => &[(Queue, 3), (Skip, 1)],
            Some(live) if live.cancelled => &[(Queue, 2), (RerunAttempt, 1)],
            Some(live) if live.jobs.is_empty() => &[(AddJobs, 4), (Cancel, 2), (Supersede, 1), (Skip, 1)],
            Some(live) if live.is_running() => &[(Finish, 12), (Skip, 2), (Supersede, 2), (Cancel, 1), (RerunJob, 1)],
            Some(_) => &[(RerunAttempt, 2), (RerunJob, 1)],
        };
        let lots = Vec::from_iter(
            weights
                .iter()
                .flat_map(|&(step, weight)| std::iter::repeat_n(step, weight)),
        );
        lots[rng.usize(..lots.len())]
    }

    fn post_status(&mut self) {
        self.commit.status("licence", StatusState::Success);
        self.has_status = true;
    }

    /// Jobs that have ended are left out, since a later skip does replace those.
    fn skip(&mut self) {
        let run = self.commit.workflow(WORKFLOW);
        let jobs = self.live.iter().flat_map(|live| &live.jobs);
        let has_ended = |name| {
            jobs.clone()
                .any(|job| job.name == name && job.state != JobState::Unfinished)
        };
        let names = Vec::from_iter(JOBS.into_iter().filter(|name| !has_ended(*name)));
        // A run with no jobs at all would count by its own conclusion.
        for name in if names.is_empty() { vec!["label"] } else { names } {
            run.job(name).finish(Conclusion::Skipped);
        }
        self.has_skipped_run = true;
    }

    fn queue(&mut self, rng: &mut Rng) {
        let event = if self.live.is_some() && rng.bool() {
            "push"
        } else {
            "pull_request"
        };
        let run = self.commit.workflow_on(WORKFLOW, event);
        let live = self.live.insert(LiveRun {
            run,
            jobs: Vec::new(),
            cancelled: false,
        });
        if rng.u8(..5) > 0 {
            live.add_jobs();
        }
    }

    fn failed(&self) -> Vec<u64> {
        self.live.as_ref().map(LiveRun::failed).unwrap_or_default()
    }

    /// How every check together stands.
    fn all(&self) -> Gate {
        match &self.live {
            Some(live) if live.is_running() => Gate::Pending,
            Some(live) if live.failed().is_empty() => Gate::Passed,
            Some(_) => Gate::Failed,
            None if !self.has_status => Gate::Skipped,
            None if self.has_skipped_run => Gate::Passed,
            None => Gate::PassedWithNoRun,
        }
    }

    /// How the checks stand that a merge needs.
    fn gate(&self) -> Gate {
        let passed = |live: &LiveRun, name| {
            live.jobs
                .iter()
                .any(|job| job.name == name && job.state == JobState::Passed)
        };
        match &self.live {
            _ if !self.has_rules => self.all(),
            // GitHub takes a skip as a required check's success.
            None if self.has_skipped_run => Gate::Passed,
            Some(live) if live.jobs.is_empty() && self.has_skipped_run => Gate::Doubtful,
            Some(live) if REQUIRED.into_iter().all(|name| passed(live, name)) => Gate::Passed,
            _ => Gate::Pending,
        }
    }
}

impl LiveRun {
    fn is_running(&self) -> bool {
        let has_work = self.jobs.is_empty() || self.jobs.iter().any(|job| job.state == JobState::Unfinished);
        has_work && !self.cancelled
    }

    fn failed(&self) -> Vec<u64> {
        if self.cancelled && self.jobs.is_empty() {
            return vec![self.run.database_id()];
        }
        self.jobs.iter().filter_map(LiveJob::failure).collect()
    }

    fn add_jobs(&mut self) {
        self.jobs = JOBS.map(|name| LiveJob::queue(&self.run, name)).into();
    }

    fn unfinished(&mut self) -> impl Iterator<Item = &mut LiveJob> {
        self.jobs.iter_mut().filter(|job| job.state == JobState::Unfinished)
    }

    fn finish_some(&mut self, may_fail: bool, rng: &mut Rng) {
        for job in self.unfinished().take(rng.usize(1..=JOBS.len())) {
            if may_fail && rng.u8(..4) == 0 {
                job.write_log(rng);
                job.finish(Conclusion::Failure);
            } else {
                job.finish(Conclusion::Success);
            }
        }
    }

    fn cancel(&mut self, rng: &mut Rng) {
        for job in self.unfinished() {
            job.finish(Conclusion::Cancelled);
        }
        if self.jobs.len() == JOBS.len() && rng.bool() {
            let mut summary = LiveJob::queue(&self.run, "summary");
            summary.finish(Conclusion::Failure);
            self.jobs.push(summary);
        }
        self.run.conclude(Conclusion::Cancelled);
        self.cancelled = true;
    }

    fn rerun_job(&mut self, rng: &mut Rng) {
        let ended = Vec::from_iter(self.jobs.iter_mut().filter(|job| job.state != JobState::Unfinished));
        if let Some(job) = rng.choice(ended) {
            job.job.rerun();
            job.state = JobState::Unfinished;
        }
    }

    fn rerun_attempt(&mut self, history: &Recorder, rng: &mut Rng) {
        let chosen = rng.usize(..self.jobs.len());
        self.run.rerun(&[&self.jobs[chosen].job]);
        self.jobs[chosen].state = JobState::Unfinished;
        self.cancelled = false;
        for job in &self.jobs {
            if let Some(failure) = job.failure() {
                history.note(Fact::Carried {
                    failure,
                    as_job: job.job.database_id(),
                });
            }
        }
    }
}

impl LiveJob {
    fn queue(run: &Run, name: &'static str) -> Self {
        Self {
            name,
            job: run.job(name),
            state: JobState::Unfinished,
        }
    }

    /// Some logs are missing, and some cannot be had.
    fn write_log(&self, rng: &mut Rng) {
        self.job.step("make", Conclusion::Failure);
        if rng.u8(..8) > 0 {
            self.job.set_log(runner_log("make", &cause(self.job.database_id())));
        }
        if let Some(&fault) = LOG_FAULTS.get(rng.usize(..2 * LOG_FAULTS.len())) {
            self.job.spoil_log(fault);
        }
    }

    fn finish(&mut self, conclusion: Conclusion) {
        self.job.finish(conclusion);
        self.state = match conclusion {
            Conclusion::Success => JobState::Passed,
            _ => JobState::Failed(self.job.database_id()),
        };
    }

    fn failure(&self) -> Option<u64> {
        if let JobState::Failed(id) = self.state {
            Some(id)
        } else {
            None
        }
    }
}
