//! Judges a commit's checks, the same way for every kind of watch.
//!
//! The **gate** is what decides a merge: the required checks, or all of them if none is required. Green means that the
//! tests ran and passed, so where there is a [`Doubt`] about that, the gate is not green.

mod ignored;
mod judge;
mod report;
mod runs;
mod summary;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, time::Duration};

pub(super) use ignored::IgnoredChecks;
use jiff::Timestamp;
pub(super) use judge::Evidence;
pub use judge::failed_checks;
pub use report::compare_gate;
use serde::{Deserialize, Serialize};
pub(super) use summary::current;
use wakeful_forge::Outcome;
use wakeful_protocol::{Check, CheckCounts, EventKind, Gate};

use crate::source::{StepContext, Tracker};

/// How a commit's checks stand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Standing {
    pub(super) gate: Gate,
    pub(super) counts: CheckCounts,
    pub(super) concluded: Vec<Concluded>,
    pub(super) required: BTreeSet<String>,
    /// Required names that have not reported.
    pub(super) missing: Vec<String>,
    /// Whether a check or a workflow run is queued or in progress.
    pub(super) running: bool,
    pub(super) awaits_approval: bool,
    /// The pending checks that the gate waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    awaited: Vec<Check>,
    /// A hash that changes when those move, and when it last did.
    #[serde(default)]
    motion: u64,
    #[serde(default)]
    moved_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) doubt: Option<Doubt>,
    /// Whether the test merge commit has checks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) on_test_merge: bool,
    /// Whether it was green at the last complete read, and no later one has shown otherwise.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    was_green: bool,
    /// How many checks were left out at the watch's wish.
    #[serde(default, skip_serializing_if = "is_zero")]
    ignored: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// Why checks that have not failed are not green either.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Doubt {
    AllSkipped,
    /// A quick status can land before CI is queued.
    TooEarly,
    /// The pull request conflicts, so CI never started.
    Conflict,
    /// Some checks, or the rules, could not be read.
    Incomplete,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Concluded {
    /// A rerun has a new one.
    pub(super) id: String,
    pub(super) failed: bool,
    pub(super) check: Check,
    /// A hash of a job's run and times, which it keeps when it is carried into a new attempt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    execution: Option<u64>,
    /// The event that started its workflow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) trigger: Option<String>,
}

/// An outcome's word; `None` while it is pending.
fn conclusion(outcome: Outcome) -> Option<&'static str> {
    Some(match outcome {
        Outcome::Pending => return None,
        Outcome::Success => "success",
        Outcome::Skipped => "skipped",
        Outcome::Neutral => "neutral",
        Outcome::Failure => "failure",
        Outcome::Error => "error",
        Outcome::TimedOut => "timed_out",
        Outcome::StartupFailure => "startup_failure",
        Outcome::Cancelled => "cancelled",
        Outcome::Stale => "stale",
        Outcome::ActionRequired => "action_required",
    })
}

pub(super) fn has_failed(outcome: Outcome) -> bool {
    !matches!(
        outcome,
        Outcome::Pending | Outcome::Success | Outcome::Skipped | Outcome::Neutral
    )
}

/// Whether each look has to read the checks. A list that is too long is not read again.
pub(super) fn are_followed(standing: Option<&Standing>, tracker: &Tracker) -> bool {
    standing.is_some_and(Standing::is_in_flight) && !tracker.checks_are_too_long()
}

/// The standing, unless the last read could not confirm it.
pub(super) fn confirmed<'a>(standing: Option<&'a Standing>, tracker: &Tracker) -> Option<&'a Standing> {
    standing.filter(|standing| !tracker.checks_are_incomplete() || standing.is_partial())
}

impl Standing {
    pub(super) fn failures(&self) -> impl Iterator<Item = &Concluded> {
        self.concluded.iter().filter(|done| done.failed)
    }

    /// Whether it can change with nothing to show for that in a fingerprint.
    pub(super) fn is_in_flight(&self) -> bool {
        self.running || self.doubt == Some(Doubt::TooEarly)
    }

    /// The longest that it may still wait for CI to be queued.
    pub(super) fn hold(&self) -> Option<Duration> {
        (self.doubt == Some(Doubt::TooEarly)).then_some(judge::MAX_HOLD)
    }

    pub(super) fn is_partial(&self) -> bool {
        self.doubt == Some(Doubt::Incomplete)
    }

    /// Whether it is green, or was when that could last be told.
    pub(super) fn is_known_green(&self) -> bool {
        self.gate == Gate::Passed || self.was_green
    }

    /// Forgets a green that was never told, so that the next read which shows it tells it.
    pub(super) fn take_back_green(&mut self) {
        self.was_green = false;
        if self.gate == Gate::Passed {
            self.gate = Gate::Pending;
        }
    }

    /// Whether nothing is under way, and something that should have reported has not.
    pub(super) fn is_silent(&self) -> bool {
        let never_started = self.gate == Gate::Pending && self.doubt == Some(Doubt::Conflict);
        !self.running && !self.awaits_approval && (self.gate == Gate::None || !self.missing.is_empty() || never_started)
    }

    /// Whether every check was skipped, and that has held for an interval.
    pub(super) fn stays_skipped(&self, step: StepContext<'_>) -> bool {
        // Two looks are an interval apart only roughly.
        self.doubt == Some(Doubt::AllSkipped) && self.is_unmoved_for(step.every.mul_f64(0.9), step.now)
    }

    /// The event, if what the gate waits for has not moved for `stalled_after`.
    pub(super) fn stalled(&self, head: &str, step: StepContext<'_>) -> Option<EventKind> {
        let has_stalled = !self.awaited.is_empty() && self.is_unmoved_for(step.timing.stalled_after, step.now);
        has_stalled.then(|| EventKind::Stalled {
            head: head.into(),
            checks: self.awaited.clone(),
        })
    }

    /// Whether these are still all that it waits for.
    pub(super) fn awaits(&self, checks: &[Check]) -> bool {
        self.awaited == checks
    }

    fn is_unmoved_for(&self, time: Duration, now: Timestamp) -> bool {
        self.moved_at.is_some_and(|at| at + time <= now)
    }
}
