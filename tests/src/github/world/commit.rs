//! A [`Commit`] holds check suites and legacy statuses.

use jiff::Timestamp;

use super::{
    Access, World,
    checks::{Run, SuiteRow, Workflow},
    deployment::DeploymentRow,
    job::Job,
    repo::RepoRow,
    rules::ACTIONS,
    table::Id,
};

/// The state of a legacy commit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatusState {
    /// Announced, but not begun.
    Expected,
    /// Under way.
    Pending,
    /// Passed.
    Success,
    /// Failed.
    Failure,
    /// Could not run.
    Error,
}

pub(crate) struct StatusRow {
    pub(crate) serial: u64,
    pub(crate) context: String,
    pub(crate) state: StatusState,
    pub(crate) created_at: Timestamp,
    /// The app that posted it, unless a user did.
    pub(crate) app: Option<String>,
    pub(crate) description: Option<String>,
}

pub(crate) struct CommitRow {
    pub(crate) repo: Id<RepoRow>,
    pub(crate) sha: String,
    pub(crate) parents: Vec<Id<CommitRow>>,
    pub(crate) suites: Vec<Id<SuiteRow>>,
    pub(crate) statuses: Vec<StatusRow>,
    pub(crate) deployments: Vec<Id<DeploymentRow>>,
    pub(crate) access: Access,
}

impl World {
    pub(super) fn add_commit(&mut self, repo: Id<RepoRow>, branch: &str) -> Id<CommitRow> {
        let mut digits = fastrand::Rng::with_seed(self.commits.next_id().database_id());
        let sha = format!("{:032x}{:08x}", digits.u128(..), digits.u32(..));
        let parents = Vec::from_iter(self.repos[repo].branches.get(branch).copied());
        let row = CommitRow {
            repo,
            sha: sha.clone(),
            parents,
            suites: Vec::new(),
            statuses: Vec::new(),
            deployments: Vec::new(),
            access: Access::Open,
        };
        let id = self.commits.add(row);
        self.repos[repo].commits.insert(sha, id);
        self.repos[repo].branches.insert(branch.into(), id);
        id
    }

    pub(crate) fn commit_access(&self, id: Id<CommitRow>) -> Access {
        let commit = &self.commits[id];
        commit.access.max(self.repos[commit.repo].access)
    }
}

handle! {
    /// A commit.
    Commit(CommitRow in commits, "C")
}
target!(Commit);

impl Commit {
    /// Its full SHA, which is the same in every run of a test.
    pub fn sha(&self) -> String {
        self.row(|commit| commit.sha.clone())
    }

    /// Starts a job in a workflow run of its own, both called `name`.
    pub fn check(&self, name: &str) -> Job {
        let job = self.workflow(name).job(name);
        job.start();
        job
    }

    /// Queues a run of a workflow for the `pull_request` event, with no jobs yet. Earlier runs keep their rows.
    pub fn workflow(&self, name: &str) -> Run {
        self.workflow_on(name, "pull_request")
    }

    /// Queues a run of a workflow for another event.
    pub fn workflow_on(&self, name: &str, event: &str) -> Run {
        self.suite(
            ACTIONS,
            Some(Workflow {
                name: name.into(),
                event: event.into(),
                in_rollup: true,
            }),
        )
    }

    /// Queues a `workflow_dispatch` run. It is listed among the suites, but the rollup leaves its jobs out.
    pub fn dispatch(&self, name: &str) -> Run {
        self.suite(
            ACTIONS,
            Some(Workflow {
                name: name.into(),
                event: "workflow_dispatch".into(),
                in_rollup: false,
            }),
        )
    }

    /// Adds the suite of an installed app. Unless it is given a job, it stays queued for ever.
    pub fn app_suite(&self, app: &str) -> Run {
        self.suite(app, None)
    }

    /// Posts a legacy status as a user. It replaces any earlier one of that context.
    pub fn status(&self, context: &str, state: StatusState) {
        self.post(None, context, state);
    }

    /// Posts a legacy status as an app, which meets a rule that names that app.
    pub fn app_status(&self, app: &str, context: &str, state: StatusState) {
        self.post(Some(app.into()), context, state);
    }

    /// Gives a description to the status of that context.
    pub fn describe_status(&self, context: &str, description: &str) {
        self.row(|commit| {
            let status = commit.statuses.iter_mut().find(|status| status.context == context);
            status.expect("the status was posted").description = Some(description.into());
        });
    }

    fn post(&self, app: Option<String>, context: &str, state: StatusState) {
        self.github.world(|world| {
            let status = StatusRow {
                serial: world.serial(),
                context: context.into(),
                state,
                created_at: world.now,
                app,
                description: None,
            };
            let statuses = &mut world.commits[self.id].statuses;
            statuses.retain(|earlier| earlier.context != context);
            statuses.push(status);
        });
    }

    fn suite(&self, app: &str, workflow: Option<Workflow>) -> Run {
        Run::new(
            &self.github,
            self.github.world(|world| world.add_suite(self.id, app, workflow)),
        )
    }
}
