//! A [`Run`] is a check suite: one run of a workflow, or an app's work on a commit.

use jiff::Timestamp;

use super::{
    World,
    commit::CommitRow,
    job::{Job, JobRow},
    table::Id,
};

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
    Waiting,
    InProgress,
    Completed(Conclusion),
}

impl Stage {
    pub(crate) fn conclusion(self) -> Option<Conclusion> {
        match self {
            Self::Completed(conclusion) => Some(conclusion),
            Self::Queued | Self::Waiting | Self::InProgress => None,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Workflow {
    pub(crate) name: String,
    pub(crate) event: String,
    /// Whether the commit's rollup lists its jobs.
    pub(crate) in_rollup: bool,
}

impl Workflow {
    /// That of `Deploy site` is `deploy-site.yml`.
    pub(crate) fn path(&self) -> String {
        format!(".github/workflows/{}.yml", self.name.to_lowercase().replace(' ', "-"))
    }
}

pub(crate) struct SuiteRow {
    pub(crate) commit: Id<CommitRow>,
    pub(crate) app: String,
    pub(crate) workflow: Option<Workflow>,
    pub(crate) jobs: Vec<Id<JobRow>>,
    /// Overrides the progress that its jobs imply.
    pinned: Option<Stage>,
    /// Overrides only the conclusion that its jobs imply, until the next attempt.
    own_conclusion: Option<Conclusion>,
    pub(crate) attempt: u32,
    pub(crate) updated_at: Timestamp,
}

impl SuiteRow {
    pub(crate) fn is_in_rollup(&self) -> bool {
        self.workflow.as_ref().is_none_or(|workflow| workflow.in_rollup)
    }

    /// Puts a run that had ended under way again.
    pub(super) fn reopen(&mut self, now: Timestamp) {
        self.pinned.take_if(|pinned| pinned.conclusion().is_some());
        self.updated_at = now;
    }

    pub(super) fn begin_attempt(&mut self) {
        self.own_conclusion = None;
        self.attempt += 1;
    }
}

impl World {
    pub(crate) fn progress(&self, suite: &SuiteRow) -> Stage {
        let jobs = || suite.jobs.iter().map(|&job| self.jobs[job].progress);
        if jobs().any(|job| job == Stage::Waiting) {
            return Stage::Waiting;
        }
        suite
            .pinned
            .unwrap_or_else(|| match jobs().filter_map(Stage::conclusion).max() {
                Some(worst) if jobs().all(|job| job.conclusion().is_some()) => {
                    Stage::Completed(suite.own_conclusion.unwrap_or(worst))
                }
                _ if jobs().all(|job| job == Stage::Queued) => Stage::Queued,
                _ => Stage::InProgress,
            })
    }

    pub(crate) fn run_url(&self, id: Id<SuiteRow>) -> String {
        let repo = self.commits[self.suites[id].commit].repo;
        format!("{}/actions/runs/{}", self.repos[repo].url(), id.database_id())
    }

    pub(super) fn add_suite(&mut self, commit: Id<CommitRow>, app: &str, workflow: Option<Workflow>) -> Id<SuiteRow> {
        let id = self.suites.add(SuiteRow {
            commit,
            app: app.into(),
            workflow,
            jobs: Vec::new(),
            pinned: None,
            own_conclusion: None,
            attempt: 1,
            updated_at: self.now,
        });
        self.commits[commit].suites.push(id);
        id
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
    /// The `databaseId` of its workflow run.
    pub fn database_id(&self) -> u64 {
        self.id.database_id()
    }

    /// Its page.
    pub fn url(&self) -> String {
        self.github.world(|world| world.run_url(self.id))
    }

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

    /// Like [`finish`](Self::finish), but that is also the run's own conclusion whatever its jobs say, as when the
    /// summary job of a cancelled run fails.
    pub fn conclude(&self, conclusion: Conclusion) {
        self.row(|suite| suite.own_conclusion = Some(conclusion));
        self.finish(conclusion);
    }

    /// Queues a newer run of the same workflow and event, and cancels this one unless it has ended. Its rows stay.
    pub fn supersede(&self) -> Run {
        let (commit, app, workflow) = self.row(|suite| (suite.commit, suite.app.clone(), suite.workflow.clone()));
        let newer = self.github.world(|world| world.add_suite(commit, &app, workflow));
        let progress = self.github.world(|world| world.progress(&world.suites[self.id]));
        if progress.conclusion().is_none() {
            self.conclude(Conclusion::Cancelled);
        }
        Run::new(&self.github, newer)
    }

    /// Begins a new attempt, which queues these jobs again. The others keep their results and times under new ids.
    pub fn rerun(&self, jobs: &[&Job]) {
        self.github.world(|world| {
            world.suites[self.id].begin_attempt();
            for id in world.suites[self.id].jobs.clone() {
                if jobs.iter().any(|job| job.id == id) {
                    world.requeue(id);
                } else {
                    world.jobs[id].database_id = world.serial();
                }
            }
        });
    }

    fn pin(&self, pinned: Option<Stage>) {
        self.github.world(|world| world.pin(self.id, pinned));
    }
}
