//! What follows a merge: runs of workflows, deployments and releases.

use std::{collections::BTreeSet, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Repository, text};

/// One run of a workflow, which is followed through reruns that begin before it ends.
///
/// Parses from the URL of the run, or of one of its jobs or attempts.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WorkflowRunSpec {
    /// Where it is.
    pub repository: Repository,
    /// The number in its URL.
    pub id: u64,
    /// Whether to fire at the first failure, rather than when every job has concluded.
    pub fail_fast: bool,
    /// Patterns, with `*` and `?`, for jobs to leave out.
    pub ignore_checks: BTreeSet<String>,
}

impl WorkflowRunSpec {
    /// Waits for every job of a run.
    pub fn new(repository: Repository, id: u64) -> Self {
        Self {
            repository,
            id,
            fail_fast: false,
            ignore_checks: BTreeSet::new(),
        }
    }
}

impl FromStr for WorkflowRunSpec {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self, Error> {
        let address = given.to_ascii_lowercase();
        let read = || {
            let (repository, rest) = address.split_once("/actions/runs/")?;
            let digits = rest.split(|c: char| !c.is_ascii_alphanumeric()).next()?;
            Some(Self::new(repository.parse().ok()?, digits.parse().ok()?))
        };
        read().ok_or_else(|| {
            let given = text::excerpt(given.rsplit('@').next().unwrap_or(given));
            Error::invalid(format!(
                "{given} is not a run; give a URL like https://github.com/owner/repo/actions/runs/123"
            ))
        })
    }
}

/// A commit whose deployment to one environment is waited for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeploySpec {
    /// Where it is.
    pub repository: Repository,
    /// Its SHA, whole or short. A branch name is refused.
    pub sha: String,
    /// The environment's name.
    pub environment: String,
}

impl DeploySpec {
    /// Waits for that deployment to end.
    pub fn new(repository: Repository, sha: impl Into<String>, environment: impl Into<String>) -> Self {
        Self {
            repository,
            sha: sha.into(),
            environment: environment.into(),
        }
    }
}

/// A repository whose next release is waited for. Drafts never count.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ReleaseSpec {
    /// The repository.
    pub repository: Repository,
    /// A tag, or a pattern with `*` and `?`. A tag that is already out fires at once.
    pub tag: Option<String>,
    /// Whether prereleases count.
    pub prereleases: bool,
}

impl ReleaseSpec {
    /// Waits for any new release.
    pub fn new(repository: Repository) -> Self {
        Self {
            repository,
            tag: None,
            prereleases: false,
        }
    }
}

/// A deployment that has ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Deployment {
    /// The full SHA of the commit.
    pub head: String,
    /// Where it went.
    pub environment: String,
    /// How it ended.
    pub state: DeploymentState,
    /// What was deployed, or the deployment's log.
    pub url: Option<String>,
    /// What its deployer said of it.
    pub description: Option<String>,
}

words! {
    /// How a deployment ended.
    #[derive(Default)]
    DeploymentState, "the end of a deployment" {
        /// It succeeded, though a later one may have taken its place.
        Success = "success",
        /// It failed.
        Failure = "failure",
        /// It could not be carried out.
        #[default]
        Error = "error",
    }
}

/// A release that has been published.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Release {
    /// Its tag.
    pub tag: String,
    /// Its page.
    pub url: String,
    /// Whether it is marked as a prerelease.
    pub prerelease: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_run_however_it_is_pasted() {
        let expected = Ok(WorkflowRunSpec::new("acme/app".parse().unwrap(), 123));
        for given in [
            "https://github.com/acme/app/actions/runs/123",
            " <HTTPS://www.GitHub.com/Acme/App/Actions/Runs/123/job/9?pr=7#step:1:2>\r\n",
            "github.com/acme/app/actions/runs/123/attempts/2",
        ] {
            assert_eq!(given.parse(), expected, "{given}");
        }
        for given in ["123", "github.com/acme/app/actions/runs/", "acme/app/actions/runs/12x"] {
            assert!(given.parse::<WorkflowRunSpec>().is_err(), "{given}");
        }
    }
}
