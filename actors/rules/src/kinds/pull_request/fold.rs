//! What a read of a pull request means.

use wakeful_forge::{Pull, PullState, Reading};
use wakeful_protocol::{Change, Error, ErrorCode, EventKind, EventType};

use super::{PullRequestWatch, head::Head};
use crate::{
    kind::Findings,
    kinds::checks::{Evidence, Standing},
    source::{LookReason, StepContext, is_since_start},
};

/// The most looks for which an end is put off.
const MAX_PUT_OFF: u8 = 2;

impl PullRequestWatch {
    pub(super) fn fold_reading(&mut self, reading: &Reading, step: StepContext<'_>) -> Result<Findings, Error> {
        let mut findings = Findings::default();
        let ending = reading.pull.as_ref().and_then(|pull| ending(pull, &reading.node.url));
        if let Some((_, how)) = ending.as_ref().filter(|_| step.is_baseline()) {
            let message = format!("{} is {how} already, so there is nothing to wait for", reading.node.url);
            return Err(Error::new(ErrorCode::AlreadyEnded, message));
        }
        self.tracker.record(reading);
        if let Some(pull) = &reading.pull {
            let had_conflict = self.conflicting;
            if ending.is_none() {
                self.fold_merging(pull, reading, step, &mut findings);
            }
            self.fold_checks(pull, reading, step, &mut findings);
            if let Some(head) = self.head.as_mut().filter(|_| self.conflicting && !had_conflict) {
                head.told_conflict = true;
            }
        }
        if step.is_baseline() {
            findings.events.clear();
        }
        findings.events.extend(self.conversation.fold(reading, step));
        if let Some((event, how)) = ending {
            // Nothing is read after the end, so it waits a little for remarks that this read may have missed.
            if reading.marks.remarks.is_none() && step.reason != LookReason::Last && self.end_put_off < MAX_PUT_OFF {
                self.end_put_off += 1;
                self.tracker.distrust_status();
                return Ok(findings);
            }
            findings.events.extend(
                self.tracker
                    .missing_remarks()
                    .map(|cause| EventKind::Degraded { cause }),
            );
            // Whatever stood in the way of a merge no longer matters.
            self.conflicting = false;
            self.behind = false;
            findings.fire(event, format!("the pull request was {how}"));
            return Ok(findings);
        }
        if let Some(head) = &mut self.head {
            if !self.tracker.checks_are_incomplete() {
                findings.events.extend(head.silence(step));
            }
            // A list that is too long is not read again, so nothing shows whether it moves.
            if !self.tracker.checks_are_too_long() {
                findings.events.extend(head.stall(step));
            }
        }
        findings.ripe_in = self.standing().and_then(Standing::hold);
        if findings.ripe_in.is_some() {
            self.tracker.distrust_status();
        }
        findings.events.extend(self.tracker.degraded(step));
        Ok(findings)
    }

    fn fold_checks(&mut self, pull: &Pull, reading: &Reading, step: StepContext<'_>, findings: &mut Findings) {
        let keep_passed = self.is_on(EventType::CheckFinished);
        let head = self.head.get_or_insert_with(|| Head::new(&pull.head, step.now));
        head.note_shown(&pull.head);
        if head.in_doubt {
            return self.tracker.distrust_status();
        }
        if head.sha != pull.head {
            head.move_to(&pull.head, step.now);
            findings.fresh_start = true;
            findings.events.push(EventKind::HeadChanged {
                head: pull.head.clone(),
            });
        }
        let Some(checks) = &reading.checks else { return };
        // GitHub shows no test merge commit while it works out whether there is a conflict.
        let lost_test_merge = head.standing.as_ref().is_some_and(|standing| standing.on_test_merge)
            && pull.test_merge.is_none()
            && pull.conflicting.is_none();
        if checks.head != pull.head || lost_test_merge {
            return self.tracker.distrust_status();
        }
        let evidence = Evidence {
            checks,
            pull: Some(pull),
            conflicts: self.conflicting,
            skew: reading.skew,
        };
        self.tracker.record_gap(evidence.gap());
        let mut standing = Standing::judge(evidence, head.standing.as_ref(), step);
        standing.concluded.retain(|done| done.failed || keep_passed);
        findings.events.extend(head.advance(standing));
    }

    fn fold_merging(&mut self, pull: &Pull, reading: &Reading, step: StepContext<'_>, findings: &mut Findings) {
        self.base.clone_from(&pull.base);
        // An unknown value changes nothing.
        let conflicting = pull.conflicting.unwrap_or(self.conflicting);
        if conflicting && !self.conflicting {
            findings.events.push(EventKind::Conflict {
                base: pull.base.clone(),
            });
        }
        self.conflicting = conflicting;

        let behind = pull.is_behind().unwrap_or(self.behind);
        if behind && !self.behind {
            findings.events.push(EventKind::Behind {
                base: pull.base.clone(),
            });
        }
        self.behind = behind;

        let Some(ejection) = &pull.ejection else { return };
        let is_new = self.ejection.as_ref() != Some(&ejection.id);
        if is_new && (self.head.is_some() || is_since_start(ejection.at, reading, step)) {
            findings.events.push(EventKind::QueueRemoved {
                cause: ejection.reason.clone(),
                url: ejection.url.clone(),
            });
        }
        self.ejection = Some(ejection.id.clone());
    }
}

fn ending(pull: &Pull, url: &str) -> Option<(EventKind, &'static str)> {
    match &pull.state {
        PullState::Open => None,
        PullState::Merged(by) => Some((EventKind::Merged(Change::new(by.clone(), url.into())), "merged")),
        PullState::Closed(by) => Some((EventKind::Closed(Change::new(by.clone(), url.into())), "closed")),
    }
}
