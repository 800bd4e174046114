//! A pull request's head commit, and what has been told of its checks. A push resets all of it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_protocol::{Check, EventKind, Gate};

use super::failures::Failures;
use crate::{
    kind::Urgency,
    kinds::checks::{Doubt, IgnoredChecks, Standing},
    source::StepContext,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Head {
    pub(super) sha: String,
    pub(super) first_seen: Timestamp,
    /// As of the last read of its checks.
    pub(super) standing: Option<Standing>,
    told_no_checks: bool,
    told_approval: bool,
    #[serde(default)]
    told_stalled: bool,
    /// Whether the agent has heard of a conflict since this became the head.
    #[serde(default)]
    pub(super) told_conflict: bool,
    former: Option<String>,
    /// Whether the last read showed the former head.
    pub(super) in_doubt: bool,
    #[serde(default, skip_serializing_if = "Failures::is_empty")]
    failures: Failures,
}

/// The commit that an event is about.
pub(super) fn commit_of(event: &EventKind) -> Option<&str> {
    match event {
        EventKind::ChecksFailed { head, .. }
        | EventKind::ChecksPassed { head }
        | EventKind::CheckFinished { head, .. }
        | EventKind::NoChecks { head, .. }
        | EventKind::Stalled { head, .. }
        | EventKind::ApprovalNeeded { head }
        | EventKind::Ready { head }
        | EventKind::HeadChanged { head } => Some(head),
        EventKind::Reaction(reaction) => Some(&reaction.head),
        _ => None,
    }
}

impl Head {
    pub(super) fn new(sha: &str, now: Timestamp) -> Self {
        Self {
            sha: sha.into(),
            first_seen: now,
            standing: None,
            told_no_checks: false,
            told_approval: false,
            told_stalled: false,
            told_conflict: false,
            former: None,
            in_doubt: false,
            failures: Failures::default(),
        }
    }

    /// Just after a push GitHub can still answer with the old head and its green result. So a return to the former
    /// head is believed only when a second read shows it.
    pub(super) fn note_shown(&mut self, sha: &str) {
        self.in_doubt = !self.in_doubt && self.former.as_deref() == Some(sha);
    }

    pub(super) fn move_to(&mut self, sha: &str, now: Timestamp) {
        *self = Self {
            former: Some(std::mem::take(&mut self.sha)),
            ..Self::new(sha, now)
        };
    }

    /// Takes a read of the checks, and gives what is new in it.
    pub(super) fn advance(&mut self, now: Standing, ignored: &IgnoredChecks) -> Vec<EventKind> {
        let before = self.standing.take();
        let head = || self.sha.clone();
        let is_known = |id: &str| {
            before
                .iter()
                .flat_map(|before| &before.concluded)
                .any(|done| done.id == id)
        };
        // An ignored check is still here if it is required.
        let newly_concluded = || {
            let unknown = now.concluded.iter().filter(|done| !is_known(&done.id));
            unknown.filter(|done| !ignored.covers(&done.check))
        };
        let finished: Vec<Check> = newly_concluded().map(|done| done.check.clone()).collect();
        let failed: Vec<Check> = newly_concluded()
            .filter(|done| done.failed)
            .map(|done| self.failures.add(&done.id, done.trigger.as_deref(), done.check.clone()))
            .collect();

        let mut events = Vec::new();
        if !failed.is_empty() {
            events.push(EventKind::ChecksFailed {
                head: head(),
                checks: failed,
            });
        }
        let was_green = before
            .as_ref()
            .is_some_and(|before| before.is_known_green() && now.required.is_subset(&before.required));
        if now.gate == Gate::Passed && !was_green {
            events.push(EventKind::ChecksPassed { head: head() });
        }
        if !finished.is_empty() {
            events.push(EventKind::CheckFinished {
                head: head(),
                checks: finished,
            });
        }
        if now.awaits_approval && !self.told_approval {
            events.push(EventKind::ApprovalNeeded { head: head() });
        }
        self.told_approval |= now.awaits_approval;
        self.standing = Some(now);
        events
    }

    /// How soon these unsent failures are worth a wake.
    pub(super) fn urgency(&self, unsent: &[Check]) -> Urgency {
        let is_running = self.standing.as_ref().is_some_and(|standing| standing.running);
        self.failures.urgency(unsent, is_running)
    }

    /// Says, once, that checks which should have reported by now have not.
    pub(super) fn silence(&mut self, step: StepContext<'_>) -> Option<EventKind> {
        let standing = self
            .standing
            .as_ref()
            .filter(|standing| !self.told_no_checks && standing.is_silent())?;
        let is_overdue = self.first_seen + step.timing.no_checks_after <= step.now;
        let is_explained = standing.doubt == Some(Doubt::Conflict) && self.told_conflict;
        self.told_no_checks = (is_overdue && !is_explained) || standing.stays_skipped(step);
        self.told_no_checks.then(|| EventKind::NoChecks {
            head: self.sha.clone(),
            missing: standing.missing.clone(),
        })
    }

    /// Says, once, that the checks have stopped moving.
    pub(super) fn stall(&mut self, step: StepContext<'_>) -> Option<EventKind> {
        let event = self
            .standing
            .as_ref()
            .filter(|_| !self.told_stalled)?
            .stalled(&self.sha, step)?;
        self.told_stalled = true;
        Some(event)
    }

    /// `incomplete` says that the last read could not judge the checks.
    pub(super) fn revise(&mut self, mut event: EventKind, incomplete: bool) -> Option<EventKind> {
        if commit_of(&event).is_some_and(|commit| commit != self.sha) {
            return None;
        }
        let Some(standing) = &mut self.standing else {
            return Some(event);
        };
        let is_gone = |check: &Check| !standing.concluded.iter().any(|done| done.check.is_same(check));
        let still_holds = match &mut event {
            EventKind::ChecksFailed { checks, .. } => {
                for gone in checks.extract_if(.., |check| is_gone(check)) {
                    self.failures.withdraw(&gone);
                }
                !checks.is_empty()
            }
            EventKind::CheckFinished { checks, .. } => {
                checks.retain(|check| !is_gone(check));
                !checks.is_empty()
            }
            EventKind::ChecksPassed { .. } => {
                // A green that can no longer be confirmed is taken back, and told by the next read that shows it.
                if incomplete || self.in_doubt {
                    standing.take_back_green();
                }
                standing.gate == Gate::Passed
            }
            EventKind::NoChecks { missing, .. } => {
                missing.clone_from(&standing.missing);
                self.told_no_checks = standing.is_silent();
                self.told_no_checks
            }
            EventKind::Stalled { checks, .. } => {
                self.told_stalled = standing.awaits(checks);
                self.told_stalled
            }
            EventKind::ApprovalNeeded { .. } => {
                self.told_approval = standing.awaits_approval;
                self.told_approval
            }
            _ => true,
        };
        still_holds.then_some(event)
    }
}
