//! A [`Run`] is a check suite: one run of a workflow, or an app's work on a commit. A [`Job`] is a check run in it.

use jiff::Timestamp;

use super::World;
use super::commit::CommitRow;
use super::table::Id;

/// How a job or a run ended. A run takes the last in this order that one of its jobs has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conclusion {
    /// Did not need to run.
    Skipped,
    /// Neither passed nor failed.
    Neutral,
    /// Passed.
    Success,
    /// Given up on by GitHub.
    Stale,
    /// Cancelled.
    Cancelled,
    /// Needs a person.
    ActionRequired,
    /// Ran out of time.
    TimedOut,
    /// Could not start.
    StartupFailure,
    /// Failed.
    Failure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Queued,
    InProgress,
    Completed(Conclusion),
}

impl Stage {
    pub(crate) fn conclusion(self) -> Option<Conclusion> {
        match self {
            Self::Completed(conclusion) => Some(conclusion),
            Self::Queued | Self::InProgress => None,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Workflow {
    pub(crate) name: String,
    pub(crate) event: String,
}

pub(crate) struct SuiteRow {
    pub(crate) commit: Id<CommitRow>,
    pub(crate) app: String,
    pub(crate) workflow: Option<Workflow>,
    pub(crate) jobs: Vec<Id<JobRow>>,
    /// Overrides the progress that its jobs imply.
    pinned: Option<Stage>,
    pub(crate) updated_at: Timestamp,
}

pub(crate) struct JobRow {
    pub(crate) suite: Id<SuiteRow>,
    /// New for each attempt.
    pub(crate) database_id: u64,
    pub(crate) name: String,
    pub(crate) progress: Stage,
}

impl World {
    pub(crate) fn progress(&self, suite: &SuiteRow) -> Stage {
        let jobs = || suite.jobs.iter().map(|&job| self.jobs[job].progress);
        suite.pinned.unwrap_or_else(|| match jobs().filter_map(Stage::conclusion).max() {
            Some(worst) if jobs().all(|job| job.conclusion().is_some()) => Stage::Completed(worst),
            _ if jobs().all(|job| job == Stage::Queued) => Stage::Queued,
            _ => Stage::InProgress,
        })
    }

    pub(super) fn add_suite(&mut self, commit: Id<CommitRow>, app: &str, workflow: Option<Workflow>) -> Id<SuiteRow> {
        let id = self.suites.add(SuiteRow {
            commit,
            app: app.into(),
            workflow,
            jobs: Vec::new(),
            pinned: None,
            updated_at: self.now,
        });
        self.commits[commit].suites.push(id);
        id
    }

    fn queued_job(&mut self, suite: Id<SuiteRow>, name: String) -> JobRow {
        let database_id = self.serial();
        let row = &mut self.suites[suite];
        row.updated_at = self.now;
        // A run that had ended is under way again.
        row.pinned.take_if(|pinned| pinned.conclusion().is_some());
        JobRow { suite, database_id, name, progress: Stage::Queued }
    }

    fn advance(&mut self, id: Id<JobRow>, progress: Stage) {
        let job = &mut self.jobs[id];
        job.progress = progress;
        self.suites[job.suite].updated_at = self.now;
    }

    fn pin(&mut self, id: Id<SuiteRow>, pinned: Option<Stage>) {
        let suite = &mut self.suites[id];
        suite.pinned = pinned;
        suite.updated_at = self.now;
    }
}

handle! {
    /// A workflow run, or an app's suite. It is queued until a job starts, and completes with its last job.
    Run(SuiteRow in suites, "CS")
}

impl Run {
    /// Queues a job.
    pub fn job(&self, name: &str) -> Job {
        self.github.world(|world| {
            let row = world.queued_job(self.id, name.into());
            let id = world.jobs.add(row);
            world.suites[self.id].jobs.push(id);
            Job::new(&self.github, id)
        })
    }

    /// Keeps it in progress whatever its jobs say, as a job that waits on `needs:` does.
    pub fn hold(&self) {
        self.pin(Some(Stage::InProgress));
    }

    /// Lets it follow its jobs again, after [`hold`](Self::hold) or [`await_approval`](Self::await_approval).
    pub fn release(&self) {
        self.pin(None);
    }

    /// Makes it wait for a maintainer, as the run of a fork does: completed, with `ACTION_REQUIRED`.
    pub fn await_approval(&self) {
        self.finish(Conclusion::ActionRequired);
    }

    /// Ends it with `STARTUP_FAILURE`, as a broken workflow file does.
    pub fn fail_to_start(&self) {
        self.finish(Conclusion::StartupFailure);
    }

    /// Ends it, and its unfinished jobs, with one conclusion.
    pub fn finish(&self, conclusion: Conclusion) {
        self.github.world(|world| {
            let ended = Stage::Completed(conclusion);
            for job in world.suites[self.id].jobs.clone() {
                if world.jobs[job].progress.conclusion().is_none() {
                    world.advance(job, ended);
                }
            }
            world.pin(self.id, world.suites[self.id].jobs.is_empty().then_some(ended));
        });
    }

    /// Queues a newer run of the same workflow and event, and cancels what is left of this one. Its rows stay.
    pub fn supersede(&self) -> Run {
        let (commit, app, workflow) = self.row(|suite| (suite.commit, suite.app.clone(), suite.workflow.clone()));
        let newer = self.github.world(|world| world.add_suite(commit, &app, workflow));
        self.finish(Conclusion::Cancelled);
        Run::new(&self.github, newer)
    }

    fn pin(&self, pinned: Option<Stage>) {
        self.github.world(|world| world.pin(self.id, pinned));
    }
}

handle! {
    /// A job: one check run.
    Job(JobRow in jobs, "CR")
}

impl Job {
    /// The `databaseId` of its present attempt.
    pub fn database_id(&self) -> u64 {
        self.row(|job| job.database_id)
    }

    /// The run that it belongs to.
    pub fn run(&self) -> Run {
        Run::new(&self.github, self.row(|job| job.suite))
    }

    /// Puts it in progress.
    pub fn start(&self) {
        self.github.world(|world| world.advance(self.id, Stage::InProgress));
    }

    /// Ends it.
    pub fn finish(&self, conclusion: Conclusion) {
        self.github.world(|world| world.advance(self.id, Stage::Completed(conclusion)));
    }

    /// Ends it with `SUCCESS`.
    pub fn pass(&self) {
        self.finish(Conclusion::Success);
    }

    /// Ends it with `FAILURE`.
    pub fn fail(&self) {
        self.finish(Conclusion::Failure);
    }

    /// Replaces its row with a queued one that has a new id. This handle then stands for the new attempt.
    pub fn rerun(&self) {
        self.github.world(|world| {
            let JobRow { suite, ref name, .. } = world.jobs[self.id];
            world.jobs[self.id] = world.queued_job(suite, name.clone());
        });
    }
}
