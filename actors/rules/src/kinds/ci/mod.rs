//! A CI watch is keyed on one commit, and fires once when its checks have concluded: all of them, those of one
//! workflow, or those of one run.

mod scope;
#[cfg(test)]
mod tests;
mod tool;

use jiff::Timestamp;
use scope::Scope;
use serde::{Deserialize, Serialize};
use wakeful_forge::{Checks, Known, Reading};
use wakeful_protocol::{
    CheckCounts, CiSpec, Error, EventKind, Gate, Kind, Repository, Spec, WatchOptions, WorkflowRunSpec, text,
};

use super::{
    checks,
    checks::{Doubt, Evidence, IgnoredChecks, Standing},
    names,
};
use crate::{
    kind::{Description, EventRule, Findings, IgnoredOptions, Policy, Ranges, WatchKind, differing},
    settings::Timing,
    source::{Disclosure, ForgeRead, Inquiry, Interest, LookReason, SourceState, StepContext, Tracker},
    tool::ToolEntry,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CiWatch {
    repository: Repository,
    /// As it was given, until a read has shown all of it. A run's is empty until then.
    sha: String,
    #[serde(default, skip_serializing_if = "Scope::is_commit")]
    scope: Scope,
    fail_fast: bool,
    #[serde(default, skip_serializing_if = "IgnoredChecks::is_empty")]
    ignored_checks: IgnoredChecks,
    tracker: Tracker,
    standing: Option<Standing>,
    /// The names of the workflows that the standing rests on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    workflows: Vec<String>,
    told_approval: bool,
    #[serde(default)]
    told_stalled: bool,
}

impl CiWatch {
    fn of_commit(spec: &CiSpec) -> Result<Self, Error> {
        let scope = match &spec.workflow {
            Some(given) => Scope::Workflow {
                name: names::name(given, "a workflow", "`Deploy` or `deploy.yml`")?,
                others: None,
            },
            None => Scope::Commit,
        };
        Ok(Self {
            fail_fast: spec.fail_fast,
            ignored_checks: IgnoredChecks::new(&spec.ignore_checks)?,
            ..Self::new(&spec.repository, names::sha(&spec.sha)?, scope)
        })
    }

    fn of_run(spec: &WorkflowRunSpec) -> Result<Self, Error> {
        Ok(Self {
            fail_fast: spec.fail_fast,
            ignored_checks: IgnoredChecks::new(&spec.ignore_checks)?,
            ..Self::new(&spec.repository, String::new(), Scope::Run(spec.id))
        })
    }

    fn new(repository: &Repository, sha: String, scope: Scope) -> Self {
        Self {
            tracker: Tracker::new(scope.target(repository, &sha)),
            repository: repository.clone(),
            sha,
            scope,
            fail_fast: false,
            ignored_checks: IgnoredChecks::default(),
            standing: None,
            workflows: Vec::new(),
            told_approval: false,
            told_stalled: false,
        }
    }

    fn judge(&mut self, checks: &Checks, reading: &Reading, step: StepContext<'_>) {
        // Every spelling of one commit shares its reads from here on.
        self.sha.clone_from(&checks.head);
        self.tracker.respell(self.scope.target(&self.repository, &self.sha));
        let evidence = Evidence {
            checks,
            pull: None,
            conflicts: false,
            skew: reading.skew,
            ignored: &self.ignored_checks,
        };
        let mut standing = Standing::judge(evidence, self.standing.as_ref(), step);
        standing.concluded.retain(|done| done.failed);
        self.standing = Some(standing);
        self.workflows = names::kept(evidence.workflows());
    }

    /// Its caller chose the commit, so nothing that the code printed is withheld.
    fn inquiry(&self, event: &EventKind, judged: &Checks) -> Option<Box<Inquiry>> {
        let EventKind::ChecksFailed { checks, .. } = event else {
            return None;
        };
        let mut inquiry = Inquiry::new(&self.repository, Disclosure::Everything);
        inquiry.questions = inquiry.questions_about(checks, &[judged]);
        inquiry.if_any()
    }

    /// The event that ends it and the reason, once its checks have concluded.
    fn verdict(&self, step: StepContext<'_>) -> Option<(EventKind, &'static str)> {
        let standing = checks::confirmed(self.standing.as_ref(), &self.tracker)?;
        let head = self.sha.clone();
        let may_show_more = match standing.doubt {
            Some(Doubt::TooEarly) => true,
            Some(Doubt::Incomplete) => !self.tracker.checks_stay_incomplete() && step.reason != LookReason::Last,
            _ => false,
        };
        let is_settled = !standing.running && !standing.awaits_approval && !may_show_more;
        match standing.gate {
            Gate::Passed => Some((EventKind::ChecksPassed { head }, "its checks passed")),
            Gate::Failed if is_settled || self.fail_fast => {
                let checks = standing.failures().map(|done| done.check.clone()).collect();
                Some((EventKind::ChecksFailed { head, checks }, "its checks failed"))
            }
            _ if standing.stays_skipped(step) => Some((
                EventKind::NoChecks {
                    head,
                    missing: Vec::new(),
                },
                "its checks were all skipped",
            )),
            _ => None,
        }
    }
}

impl WatchKind for CiWatch {
    type Source = ForgeRead;
    const TOOLS: &[ToolEntry] = tool::TOOLS;

    fn from_spec(spec: &Spec, _: &Timing, _: Timestamp) -> Option<Result<Self, Error>> {
        match spec {
            Spec::Ci(spec) => Some(Self::of_commit(spec)),
            Spec::WorkflowRun(spec) => Some(Self::of_run(spec)),
            _ => None,
        }
    }

    fn policy(&self) -> Policy {
        Policy {
            ranges: Some(Ranges::firing_once),
            gives_up: false,
            options: &["fail_fast", "ignore_checks"],
            ..Policy::PLAIN
        }
    }

    fn request(&self) -> Interest {
        let in_flight = checks::are_followed(self.standing.as_ref(), &self.tracker);
        self.tracker.interest(
            Known {
                in_flight,
                part: self.scope.workflow().map(Into::into),
                ..Known::default()
            },
            Some(&*self.sha).filter(|sha| !sha.is_empty()),
        )
    }

    fn fold(&mut self, reading: &Reading, step: StepContext<'_>) -> Result<Findings, Error> {
        let mut findings = Findings::default();
        self.tracker.record(reading);
        self.repository.clone_from(self.tracker.target().repository());
        let workflows = reading.workflows.as_deref().unwrap_or_default();
        let judged = reading.checks.as_ref().map(|all| self.scope.narrow(all, workflows));
        if let Some(checks) = &judged {
            self.scope.note(workflows);
            self.judge(checks, reading, step);
        }
        if let Some((event, reason)) = self.verdict(step) {
            findings
                .events
                .extend(self.tracker.trouble().map(|cause| EventKind::Degraded { cause }));
            findings.inquiry = judged.and_then(|checks| self.inquiry(&event, &checks));
            findings.fire(event, reason);
            return Ok(findings);
        }
        if let Some(standing) = &self.standing {
            findings.ripe_in = standing.hold();
            if standing.awaits_approval && !self.told_approval {
                let list = if step.is_baseline() {
                    &mut findings.standing
                } else {
                    &mut findings.events
                };
                list.push(EventKind::ApprovalNeeded { head: self.sha.clone() });
            }
            self.told_approval |= standing.awaits_approval;
            let can_stall = !self.told_stalled && !self.tracker.checks_are_too_long();
            if let Some(stalled) = standing.stalled(&self.sha, step).filter(|_| can_stall) {
                self.told_stalled = true;
                findings.events.push(stalled);
            }
        }
        findings.events.extend(self.tracker.degraded(step));
        Ok(findings)
    }

    fn describe(&self) -> Description {
        let url = self.tracker.url();
        let target = url.map_or_else(|| self.scope.url(&self.repository, &self.sha), String::from);
        let mut current = checks::current(
            url.map(|_| &*self.sha),
            checks::confirmed(self.standing.as_ref(), &self.tracker),
        );
        current.workflows.clone_from(&self.workflows);
        let never_reported = current.checks == Some(Gate::None) && current.counts == Some(CheckCounts::default());
        let last_seen = match self.scope.absence(&self.sha).filter(|_| never_reported) {
            Some(absence) => {
                current.summary = absence;
                None
            }
            None => never_reported.then(|| format!("no checks ever reported on {}", text::short_sha(&self.sha))),
        };
        Description {
            last_seen,
            trouble: self.tracker.trouble(),
            ..Description::new(Kind::Ci, target, self.scope.label(&self.sha), current)
        }
    }

    fn ignores(&self) -> Vec<String> {
        let mut words = Vec::from_iter(self.ignored_checks.in_words());
        if !self.fail_fast {
            words.push("a failure while other checks still run (--fail-fast tells it at once)".into());
        }
        words
    }

    fn edit(&mut self, options: &WatchOptions) -> Result<(), Error> {
        let before = (self.fail_fast, self.ignored_checks.clone());
        self.fail_fast = options.fail_fast.unwrap_or(self.fail_fast);
        self.ignored_checks.edit(options)?;
        if before != (self.fail_fast, self.ignored_checks.clone()) {
            self.tracker.distrust_status();
        }
        Ok(())
    }

    fn duplicate_of(&self, other: &Self, asked: &Spec) -> Option<IgnoredOptions> {
        let ignore_checks = match asked {
            Spec::Ci(asked) => &asked.ignore_checks,
            Spec::WorkflowRun(asked) => &asked.ignore_checks,
            _ => return None,
        };
        let is_same_commit = self.repository == other.repository && names::abbreviates(&self.sha, &other.sha);
        let is_same = self.scope.is_same(&other.scope) && (is_same_commit || self.tracker.is_same(&other.tracker));
        let options = [
            ("fail_fast", other.fail_fast != self.fail_fast),
            ("ignore_checks", self.ignored_checks.lacks_any_of(ignore_checks)),
        ];
        is_same.then(|| differing(options))
    }

    fn event_rule(&self, event: &EventKind) -> EventRule {
        let is_perishable = matches!(event, EventKind::ApprovalNeeded { .. } | EventKind::Stalled { .. });
        EventRule {
            is_perishable,
            ..EventRule::PLAIN
        }
    }

    fn revise(&mut self, event: EventKind) -> Option<EventKind> {
        let Some(standing) = &self.standing else {
            return Some(event);
        };
        match &event {
            EventKind::ApprovalNeeded { .. } => {
                self.told_approval = standing.awaits_approval;
                self.told_approval.then_some(event)
            }
            EventKind::Stalled { checks, .. } => {
                self.told_stalled = standing.awaits(checks);
                self.told_stalled.then_some(event)
            }
            _ => Some(event),
        }
    }

    fn source_state(&mut self) -> SourceState<'_> {
        SourceState::Forge(&mut self.tracker)
    }
}
