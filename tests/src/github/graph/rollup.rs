//! The rows of a commit's rollup, and how GitHub itself judges them.

use std::collections::HashMap;

use super::{paging::Key, value::constant};
use crate::github::{
    Conclusion, StatusState,
    world::{
        World,
        checks::Workflow,
        commit::{CommitRow, StatusRow},
        job::JobRow,
    },
};

/// One row of a commit's rollup.
#[derive(Clone, Copy)]
pub(super) enum Context<'w> {
    Job(&'w JobRow),
    Status(&'w StatusRow),
}

/// How a row counts in its rollup, which takes the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Success,
    Pending,
    Failure,
}

impl<'w> Context<'w> {
    /// Every row, those of superseded runs too.
    pub(super) fn all(world: &'w World, commit: &'w CommitRow) -> impl Iterator<Item = Self> {
        let suites = commit.suites.iter().map(|&suite| &world.suites[suite]);
        let jobs = suites
            .filter(|suite| suite.is_in_rollup())
            .flat_map(|suite| &suite.jobs);
        jobs.map(|&job| Self::Job(&world.jobs[job]))
            .chain(commit.statuses.iter().map(Self::Status))
    }

    /// The newest row of each check.
    pub(super) fn newest(world: &'w World, commit: &'w CommitRow) -> Vec<Self> {
        let mut rows = Vec::from_iter(Self::all(world, commit));
        rows.sort_by_key(|row| row.key());
        let by_check: HashMap<_, _> = rows
            .into_iter()
            .map(|row| ((row.app(world), row.workflow(world), row.name()), row))
            .collect();
        by_check.into_values().collect()
    }

    pub(super) fn app(self, world: &'w World) -> Option<&'w str> {
        match self {
            Self::Job(job) => Some(&world.suites[job.suite].app),
            Self::Status(status) => status.app.as_deref(),
        }
    }

    fn workflow(self, world: &'w World) -> Option<&'w Workflow> {
        match self {
            Self::Job(job) => world.suites[job.suite].workflow.as_ref(),
            Self::Status(_) => None,
        }
    }

    pub(super) fn name(self) -> &'w str {
        match self {
            Self::Job(job) => &job.name,
            Self::Status(status) => &status.context,
        }
    }

    pub(super) fn standing(self) -> Standing {
        match self {
            Self::Job(job) => match job.progress.conclusion() {
                None => Standing::Pending,
                Some(Conclusion::Success | Conclusion::Neutral | Conclusion::Skipped) => Standing::Success,
                Some(_) => Standing::Failure,
            },
            Self::Status(status) => match status.state {
                StatusState::Success => Standing::Success,
                StatusState::Expected | StatusState::Pending => Standing::Pending,
                StatusState::Failure | StatusState::Error => Standing::Failure,
            },
        }
    }

    pub(super) fn key(self) -> Key {
        Key::serial(match self {
            Self::Job(job) => job.database_id,
            Self::Status(status) => status.serial,
        })
    }

    /// The state under which the rollup counts it.
    pub(super) fn counted_as(self) -> String {
        match self {
            Self::Job(job) => job
                .progress
                .conclusion()
                .map_or_else(|| constant(job.progress), constant),
            Self::Status(status) => constant(status.state),
        }
    }
}
