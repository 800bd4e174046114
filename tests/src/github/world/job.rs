//! A [`Job`] is a check run: one piece of work in a [`Run`].

use jiff::Timestamp;

use super::{
    World,
    checks::{Conclusion, Run, Stage, SuiteRow},
    output::Output,
    table::Id,
};

/// What an environment makes a job wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Guard {
    Reviewer,
    Timer,
}

pub(crate) struct Wait {
    pub(crate) environment: String,
    pub(crate) guard: Guard,
}

pub(crate) struct JobRow {
    pub(crate) suite: Id<SuiteRow>,
    /// New for each attempt.
    pub(crate) database_id: u64,
    pub(crate) name: String,
    pub(crate) progress: Stage,
    pub(crate) started_at: Option<Timestamp>,
    pub(crate) completed_at: Option<Timestamp>,
    pub(crate) wait: Option<Wait>,
    /// Whether it shows as in progress although it has ended.
    pub(crate) stuck: bool,
    pub(crate) output: Output,
}

impl World {
    /// The job whose present attempt has this `databaseId`.
    pub(crate) fn job_with(&self, database_id: u64) -> Option<&JobRow> {
        self.jobs
            .rows()
            .map(|(_, job)| job)
            .rfind(|job| job.database_id == database_id)
    }

    pub(super) fn queued_job(&mut self, suite: Id<SuiteRow>, name: String) -> JobRow {
        self.suites[suite].reopen(self.now);
        JobRow {
            suite,
            database_id: self.serial(),
            name,
            progress: Stage::Queued,
            started_at: None,
            completed_at: None,
            wait: None,
            stuck: false,
            output: Output::default(),
        }
    }

    pub(super) fn requeue(&mut self, id: Id<JobRow>) {
        let JobRow { suite, ref name, .. } = self.jobs[id];
        self.jobs[id] = self.queued_job(suite, name.clone());
    }

    pub(super) fn advance(&mut self, id: Id<JobRow>, progress: Stage) {
        let job = &mut self.jobs[id];
        job.progress = progress;
        if progress != Stage::Waiting {
            job.started_at.get_or_insert(self.now);
        }
        job.completed_at = progress.conclusion().map(|_| self.now);
        job.wait = None;
        job.stuck = false;
        self.suites[job.suite].updated_at = self.now;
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

    /// Makes it and its run wait for a reviewer of an environment, until it is started or ended.
    pub fn await_review(&self, environment: &str) {
        self.wait(environment, Guard::Reviewer);
    }

    /// Makes it and its run wait for the timer of an environment, until it is started or ended.
    pub fn await_timer(&self, environment: &str) {
        self.wait(environment, Guard::Timer);
    }

    /// Ends it.
    pub fn finish(&self, conclusion: Conclusion) {
        self.github
            .world(|world| world.advance(self.id, Stage::Completed(conclusion)));
    }

    /// Ends it with `SUCCESS`.
    pub fn pass(&self) {
        self.finish(Conclusion::Success);
    }

    /// Ends it with `FAILURE`.
    pub fn fail(&self) {
        self.finish(Conclusion::Failure);
    }

    /// Shows a job that has ended as `IN_PROGRESS`, with its conclusion and times. Its run still counts it as ended.
    pub fn stick(&self) {
        self.row(|job| job.stuck = true);
    }

    /// Replaces its row with a queued one that has a new id. This handle then stands for the new attempt.
    pub fn rerun(&self) {
        self.github.world(|world| {
            world.requeue(self.id);
            world.suites[world.jobs[self.id].suite].begin_attempt();
        });
    }

    fn wait(&self, environment: &str, guard: Guard) {
        self.github.world(|world| {
            world.advance(self.id, Stage::Waiting);
            world.jobs[self.id].wait = Some(Wait {
                environment: environment.into(),
                guard,
            });
        });
    }
}
