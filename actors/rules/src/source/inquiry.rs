//! What is asked about new failures before they are told, and what is learnt.

use std::collections::BTreeSet;

use wakeful_forge::{CheckRef, CheckRow, Checks, CommitRef, FailureDetail, Outcome};
use wakeful_protocol::{Check, Repository};

/// The failures of one event that get a step and a log.
pub const MAX_EXPLAINED: usize = 3;

/// Whose words about a failure a watch may be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disclosure {
    Nothing,
    /// An app's summary, but nothing that the code under test printed.
    Summary,
    Everything,
}

#[derive(Clone, Debug)]
pub struct Inquiry {
    repository: Repository,
    disclosure: Disclosure,
    pub questions: Vec<Question>,
    /// The tip of the base, where the same checks may fail.
    pub base: Option<CommitRef>,
    /// The commit on which the merge queue ran its checks.
    pub queue: Option<CommitRef>,
}

/// A failure whose detail is wanted.
#[derive(Clone, Debug)]
pub struct Question {
    check: Check,
    pub about: CheckRef,
}

/// As much as could be learnt in time.
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// The failures that were asked about, each with its step and log.
    pub explained: Vec<Check>,
    pub base_failures: Vec<Check>,
    pub queue_failures: Vec<Check>,
}

impl Inquiry {
    pub(crate) fn new(repository: &Repository, disclosure: Disclosure) -> Self {
        Self {
            repository: repository.clone(),
            disclosure,
            questions: Vec::new(),
            base: None,
            queue: None,
        }
    }

    /// `None` if it asks nothing.
    pub(crate) fn if_any(self) -> Option<Box<Self>> {
        let asks = !self.questions.is_empty() || self.base.is_some() || self.queue.is_some();
        asks.then(|| Box::new(self))
    }

    /// The questions about the most telling of `failed`, which are checks of these commits.
    pub fn questions_about(&self, failed: &[Check], commits: &[&Checks]) -> Vec<Question> {
        most_telling(failed)
            .filter_map(|check| self.question(check, commits))
            .take(MAX_EXPLAINED)
            .collect()
    }

    fn question(&self, check: &Check, commits: &[&Checks]) -> Option<Question> {
        let is_namesake = |row: &&CheckRow| row.name == check.name && row.outcome != Outcome::Pending;
        let rows = commits.iter().flat_map(|commit| &commit.rows).filter(is_namesake);
        let row = rows.max_by_key(|row| (row.url == check.url, row.serial))?;
        let has_log = check.workflow.is_some() && self.disclosure == Disclosure::Everything;
        Some(Question {
            check: check.clone(),
            about: CheckRef {
                repository: self.repository.clone(),
                id: row.id.clone(),
                job: has_log.then_some(row.serial),
            },
        })
    }

    /// The check of a question, with as much of its detail as may be shown.
    pub fn answer(&self, question: &Question, detail: &FailureDetail) -> Check {
        let words = match self.disclosure {
            Disclosure::Nothing => None,
            // A workflow writes its own summary.
            Disclosure::Summary => detail.summary.as_ref().filter(|_| question.check.workflow.is_none()),
            Disclosure::Everything => [&detail.log, &detail.annotations, &detail.summary]
                .into_iter()
                .find_map(Option::as_ref),
        };
        let mut check = question.check.clone();
        check.step.clone_from(&detail.step);
        check.log = words.cloned();
        check
    }
}

/// Jobs of one matrix usually fail alike, so one of each comes first. A cancelled job explains nothing beside a failure.
fn most_telling(failed: &[Check]) -> impl Iterator<Item = &Check> {
    let all_cancelled = failed.iter().all(Check::is_cancelled);
    let mut checks: Vec<_> = failed
        .iter()
        .filter(|check| all_cancelled || !check.is_cancelled())
        .collect();
    checks.sort_by_key(|check| !check.required);
    let mut families = BTreeSet::new();
    let (firsts, siblings): (Vec<_>, Vec<_>) = checks.into_iter().partition(|check| families.insert(check.family()));
    firsts.into_iter().chain(siblings)
}

impl Explanation {
    /// Adds what was learnt of each of these failures.
    pub(crate) fn add_to(&self, failed: &mut [Check]) {
        for check in failed {
            if let Some(explained) = self.explained.iter().find(|other| other.is_same(check)) {
                check.step.clone_from(&explained.step);
                check.log.clone_from(&explained.log);
            }
            let is_alike =
                |other: &Check| other.name == check.name && other.workflow == check.workflow && !other.is_cancelled();
            check.fails_on_base = self.base_failures.iter().any(is_alike);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::failed_check;

    #[test]
    fn one_job_of_each_matrix_is_asked_about_before_its_siblings() {
        let mut failed = ["stopped", "test (1)", "test (2)", "lint", "docs"].map(failed_check);
        failed[0].conclusion = "cancelled".into();
        failed[4].required = true;
        let names: Vec<_> = most_telling(&failed).map(|check| &check.name).collect();
        assert_eq!(names, ["docs", "test (1)", "lint", "test (2)"]);
        assert_eq!(most_telling(&failed[..1]).count(), 1);
    }
}
