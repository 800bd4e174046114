//! A CI watch is keyed on one commit, and fires once when its checks have concluded.

use serde::{Deserialize, Serialize};
use wakeful_forge::Checks;
use wakeful_forge::Known;
use wakeful_forge::Reading;
use wakeful_forge::Target;
use wakeful_protocol::{CiSpec, Current, Error, EventKind, Gate, Kind, Repository, Spec, text};

use super::{
    Rules, Source, Watch,
    checks::{self, Doubt, Evidence, Standing},
    tracker::Tracker,
};
use crate::{
    Timing,
    watch::{Folded, Moment, Occasion, Ranges},
};

/// From git's shortest abbreviation to a whole SHA-256.
const SHA_LENGTHS: std::ops::RangeInclusive<usize> = 4..=64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CiWatch {
    repository: Repository,
    /// As it was given, until a read has shown all of it.
    sha: String,
    fail_fast: bool,
    pub(super) tracker: Tracker,
    standing: Option<Standing>,
    told_approval: bool,
    #[serde(default)]
    told_stalled: bool,
}

impl CiWatch {
    pub(super) fn new(spec: &CiSpec) -> Result<Self, Error> {
        let (repository, sha) = (spec.repository.clone(), text::trim(&spec.sha).to_ascii_lowercase());
        if !SHA_LENGTHS.contains(&sha.len()) || !sha.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            let given = text::excerpt(&spec.sha);
            return Err(Error::invalid(format!(
                "{given} is not a SHA, and a branch can move; give what `git rev-parse` prints"
            )));
        }
        let tracker = Tracker::new(Target::Commit { repository: repository.clone(), sha: sha.clone() });
        Ok(Self {
            repository,
            sha,
            fail_fast: spec.fail_fast,
            tracker,
            standing: None,
            told_approval: false,
            told_stalled: false,
        })
    }

    pub(super) fn fold(&mut self, reading: &Reading, moment: Moment<'_>) -> Folded {
        let mut folded = Folded::default();
        self.tracker.record(reading);
        self.repository.clone_from(self.tracker.target().repository());
        if let Some(checks) = &reading.checks {
            self.judge(checks, reading, moment);
        }
        if let Some((event, reason)) = self.verdict(moment) {
            folded.events.extend(self.tracker.trouble().map(|cause| EventKind::Degraded { cause }));
            folded.fire(event, reason);
            return folded;
        }
        if let Some(standing) = &self.standing {
            folded.ripe_in = standing.hold();
            if standing.awaits_approval && !self.told_approval && !moment.is_baseline() {
                folded.events.push(EventKind::ApprovalNeeded { head: self.sha.clone() });
            }
            self.told_approval |= standing.awaits_approval;
            let can_stall = !self.told_stalled && !self.tracker.checks_are_too_long();
            if let Some(stalled) = standing.stalled(&self.sha, moment).filter(|_| can_stall) {
                self.told_stalled = true;
                folded.events.push(stalled);
            }
        }
        folded.events.extend(self.tracker.degraded(moment));
        folded
    }

    fn judge(&mut self, checks: &Checks, reading: &Reading, moment: Moment<'_>) {
        // Every spelling of one commit shares its reads from here on.
        self.sha.clone_from(&checks.head);
        self.tracker.respell(Target::Commit { repository: self.repository.clone(), sha: self.sha.clone() });
        let evidence = Evidence { checks, pull: None, conflicts: false, skew: reading.skew };
        let mut standing = Standing::judge(evidence, self.standing.as_ref(), moment);
        standing.concluded.retain(|done| done.failed);
        self.standing = Some(standing);
    }

    /// The event that ends it and the reason, once its checks have concluded.
    fn verdict(&self, moment: Moment<'_>) -> Option<(EventKind, &'static str)> {
        let (standing, head) = (self.tracker.confirmed(self.standing.as_ref())?, self.sha.clone());
        let may_show_more = match standing.doubt {
            Some(Doubt::TooEarly) => true,
            Some(Doubt::Incomplete) => !self.tracker.checks_stay_incomplete() && moment.occasion != Occasion::Last,
            _ => false,
        };
        let is_settled = !standing.running && !standing.awaits_approval && !may_show_more;
        match standing.gate {
            Gate::Passed => Some((EventKind::ChecksPassed { head }, "its checks passed")),
            Gate::Failed if is_settled || self.fail_fast => {
                let checks = standing.failures().map(|done| done.check.clone()).collect();
                Some((EventKind::ChecksFailed { head, checks }, "its checks failed"))
            }
            _ if standing.stays_skipped(moment) => {
                Some((EventKind::NoChecks { head, missing: Vec::new() }, "its checks were all skipped"))
            }
            _ => None,
        }
    }

    pub(super) fn revise(&mut self, event: &EventKind) -> bool {
        let Some(standing) = &self.standing else { return true };
        match event {
            EventKind::ApprovalNeeded { .. } => {
                self.told_approval = standing.awaits_approval;
                self.told_approval
            }
            EventKind::Stalled { checks, .. } => {
                self.told_stalled = standing.awaits(checks);
                self.told_stalled
            }
            _ => true,
        }
    }
}

impl Rules for CiWatch {
    fn kind(&self) -> Kind {
        Kind::Ci
    }

    fn target(&self) -> String {
        self.tracker.url().map_or_else(|| format!("{}/commit/{}", self.repository, self.sha), String::from)
    }

    fn label(&self) -> String {
        format!("CI on {}", text::short_sha(&self.sha))
    }

    fn ranges(&self, timing: &Timing) -> Option<Ranges> {
        Some(Ranges::firing_once(timing))
    }

    fn source(&self) -> Source {
        let in_flight = self.tracker.follows(self.standing.as_ref());
        Source::GitHub(self.tracker.interest(Known { in_flight, ..Known::default() }, Some(&self.sha)))
    }

    fn current(&self) -> Current {
        let standing = self.tracker.confirmed(self.standing.as_ref());
        checks::current(self.tracker.url().map(|_| &*self.sha), standing)
    }

    fn is_same(&self, other: &Watch) -> bool {
        let Watch::Ci(other) = other else { return false };
        let abbreviates = self.sha.starts_with(&other.sha) || other.sha.starts_with(&self.sha);
        (self.repository == other.repository && abbreviates) || self.tracker.is_same(&other.tracker)
    }

    fn differs_from(&self, spec: &Spec) -> Vec<(&'static str, bool)> {
        vec![("fail_fast", matches!(spec, Spec::Ci(spec) if spec.fail_fast != self.fail_fast))]
    }

    fn last_seen(&self) -> String {
        match self.current() {
            current if current.checks == Some(Gate::None) && current.counts == Some(Default::default()) => {
                format!("no checks ever reported on {}", text::short_sha(&self.sha))
            }
            current => current.summary,
        }
    }

    fn gives_up(&self) -> bool {
        false
    }

    fn is_perishable(&self, event: &EventKind) -> bool {
        matches!(event, EventKind::ApprovalNeeded { .. } | EventKind::Stalled { .. })
    }

    fn tracker(&self) -> Option<&Tracker> {
        Some(&self.tracker)
    }
}
