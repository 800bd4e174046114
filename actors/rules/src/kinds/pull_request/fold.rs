//! What a read of a pull request means.

use wakeful_forge::{Pull, PullState, Reading};
use wakeful_protocol::{Change, Error, ErrorCode, EventKind, EventType, text};

use super::{PullRequestWatch, head::Head, reactions::Reactions};
use crate::{
    kind::Findings,
    kinds::checks::{Evidence, Standing},
    source::{Disclosure, Inquiry, LookReason, StepContext, is_since_start},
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
        let has_changed = self.tracker.has_moved(reading) || self.standing().is_some_and(Standing::is_in_flight);
        let former_head = self.sha().map(String::from);
        self.tracker.record(reading);
        // Held news is about to go out, and may not call it ready on an old word.
        if step.reason == LookReason::Fresh && reading.marks.merge_state.is_none() {
            self.readiness.forget_word();
        }
        if let Some(pull) = &reading.pull {
            self.fold_pull(pull, reading, has_changed, step, &mut findings);
        }
        // Or a word that comes back as it was would look like no change.
        if self.readiness.awaits_forge() {
            self.tracker.distrust_merge_state();
        }
        if step.is_baseline() {
            findings.standing = self.standing_work(std::mem::take(&mut findings.events), reading);
        }
        let hears_remarks = self.is_on(EventType::Remark);
        findings
            .events
            .extend(self.conversation.fold(reading, hears_remarks, step));
        findings
            .events
            .extend(self.fold_reactions(reading, former_head.as_deref()));
        match ending {
            Some((event, how)) => self.end(event, how, reading, step, &mut findings),
            None => self.go_on(reading, step, &mut findings),
        }
        Ok(findings)
    }

    fn fold_pull(
        &mut self,
        pull: &Pull,
        reading: &Reading,
        has_changed: bool,
        step: StepContext<'_>,
        findings: &mut Findings,
    ) {
        self.title = Some(text::one_line(&pull.title, text::MAX_SNIPPET).into());
        self.author_trusted = pull.author_trusted;
        let had_conflict = self.conflicting;
        if pull.state == PullState::Open {
            self.fold_merging(pull, reading, step, findings);
            self.readiness.record(pull, has_changed);
        }
        self.fold_checks(pull, reading, step, findings);
        if let Some(head) = self.head.as_mut().filter(|_| self.conflicting && !had_conflict) {
            head.told_conflict = true;
        }
        if pull.merging.queued || findings.fresh_start {
            self.queue_checks = Box::default();
        }
    }

    /// What a start has to say, of all that its baseline `found`.
    fn standing_work(&self, mut found: Vec<EventKind>, reading: &Reading) -> Vec<EventKind> {
        use EventKind::{ApprovalNeeded, Behind, ChecksFailed, Conflict};
        found.retain(|event| {
            matches!(
                event,
                ChecksFailed { .. } | Conflict { .. } | Behind { .. } | ApprovalNeeded { .. }
            )
        });
        found.extend(self.conversation.standing(reading));
        found.extend(self.ready());
        found
    }

    fn ready(&self) -> Option<EventKind> {
        let head = self.sha().filter(|_| self.is_ready())?;
        Some(EventKind::Ready { head: head.into() })
    }

    fn fold_reactions(&mut self, reading: &Reading, former_head: Option<&str>) -> Vec<EventKind> {
        let (Some(head), Some(given)) = (&self.head, &reading.reactions) else {
            return Vec::new();
        };
        let heard: Vec<_> = given
            .iter()
            .filter(|reacted| self.conversation.hears(reacted, reading))
            .collect();
        let since = (former_head == Some(&head.sha)).then(|| head.first_seen + reading.skew);
        let mut reactions = self.reactions.take().unwrap_or_default();
        let events = reactions.fold(&heard, &head.sha, since);
        self.reactions = (*reactions != Reactions::default()).then_some(reactions);
        events
    }

    fn end(&mut self, event: EventKind, how: &str, reading: &Reading, step: StepContext<'_>, findings: &mut Findings) {
        // Nothing is read after the end, so it waits a little for remarks that this read may have missed.
        if reading.marks.remarks.is_none() && step.reason != LookReason::Last && self.end_put_off < MAX_PUT_OFF {
            self.end_put_off += 1;
            return self.tracker.distrust_status();
        }
        let missing = self.tracker.missing_remarks();
        findings
            .events
            .extend(missing.map(|cause| EventKind::Degraded { cause }));
        // Whatever stood in the way of a merge no longer matters.
        self.conflicting = false;
        self.behind = false;
        self.has_ended = true;
        findings.fire(event, format!("the pull request was {how}"));
    }

    fn go_on(&mut self, reading: &Reading, step: StepContext<'_>, findings: &mut Findings) {
        if self.head.as_ref().is_some_and(|head| !head.in_doubt) {
            let became_ready = self.readiness.advance(self.branch());
            findings.events.extend(self.ready().filter(|_| became_ready));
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
        findings.inquiry = self.inquiry(findings, reading);
    }

    /// What has to be found out about the failures in these findings.
    fn inquiry(&self, findings: &Findings, reading: &Reading) -> Option<Box<Inquiry>> {
        let pull = reading.pull.as_ref()?;
        let disclosure = if self.conversation.quotes(self.author_trusted) {
            Disclosure::Everything
        } else if self.conversation.quotes(true) {
            Disclosure::Summary
        } else {
            Disclosure::Nothing
        };
        let mut inquiry = Inquiry::new(self.tracker.target().repository(), disclosure);
        let commits: Vec<_> = reading.checks.iter().chain(&pull.test_merge).collect();
        let mut on_head = self.standing().into_iter().flat_map(Standing::failures);
        let has_real_failure = on_head.any(|done| !done.check.is_cancelled());
        for event in findings.events.iter().chain(&findings.standing) {
            match event {
                EventKind::ChecksFailed { checks, .. } if self.is_on(EventType::ChecksFailed) => {
                    let only_cancelled = checks.iter().all(|check| check.is_cancelled());
                    if !(only_cancelled && has_real_failure) {
                        inquiry.questions = inquiry.questions_about(checks, &commits);
                        inquiry.base.clone_from(&pull.merging.base_tip);
                    }
                }
                EventKind::QueueRemoved { .. } if self.is_on(EventType::QueueRemoved) && !pull.merging.queued => {
                    inquiry.queue = pull.ejection.as_ref().and_then(|ejection| ejection.commit.clone());
                }
                _ => {}
            }
        }
        inquiry.if_any()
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
            ignored: &self.ignored_checks,
        };
        self.tracker.record_gap(evidence.gap());
        let mut standing = Standing::judge(evidence, head.standing.as_ref(), step);
        standing.concluded.retain(|done| done.failed || keep_passed);
        findings.events.extend(head.advance(standing, &self.ignored_checks));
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
            self.queue_checks = Box::default();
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
        PullState::Merged(by) => {
            let mut change = Change::new(by.clone(), url.into());
            change.commit.clone_from(&pull.merging.merge_commit);
            Some((EventKind::Merged(change), "merged"))
        }
        PullState::Closed(by) => Some((EventKind::Closed(Change::new(by.clone(), url.into())), "closed")),
    }
}
