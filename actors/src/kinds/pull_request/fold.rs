//! What a read of a pull request means.

use wakeful_forge::Pull;
use wakeful_forge::PullState;
use wakeful_forge::Reading;
use wakeful_protocol::{Change, Error, ErrorCode, EventKind, EventType};

use super::{PullRequestWatch, head::Head};
use crate::{
    kinds::{
        checks::{Evidence, Standing},
        tracker::is_since_start,
    },
    watch::{Folded, Moment, Occasion},
};

/// The most looks for which an end is put off.
const MAX_PUT_OFF: u8 = 2;

impl PullRequestWatch {
    pub(in crate::kinds) fn fold(&mut self, reading: &Reading, moment: Moment<'_>) -> Result<Folded, Error> {
        let mut folded = Folded::default();
        let ending = reading.pull.as_ref().and_then(|pull| ending(pull, &reading.node.url));
        if let Some((_, how)) = ending.as_ref().filter(|_| moment.is_baseline()) {
            let message = format!("{} is {how} already, so there is nothing to wait for", reading.node.url);
            return Err(Error::new(ErrorCode::AlreadyEnded, message));
        }
        self.tracker.record(reading);
        if let Some(pull) = &reading.pull {
            let had_conflict = self.conflicting;
            if ending.is_none() {
                self.fold_merging(pull, reading, moment, &mut folded);
            }
            self.fold_checks(pull, reading, moment, &mut folded);
            if let Some(head) = self.head.as_mut().filter(|_| self.conflicting && !had_conflict) {
                head.told_conflict = true;
            }
        }
        if moment.is_baseline() {
            folded.events.clear();
        }
        folded.events.extend(self.conversation.fold(reading, moment));
        if let Some((event, how)) = ending {
            // Nothing is read after the end, so it waits a little for remarks that this read may have missed.
            if reading.marks.remarks.is_none() && moment.occasion != Occasion::Last && self.end_put_off < MAX_PUT_OFF {
                self.end_put_off += 1;
                self.tracker.distrust_status();
                return Ok(folded);
            }
            folded.events.extend(self.tracker.missing_remarks().map(|cause| EventKind::Degraded { cause }));
            // Whatever stood in the way of a merge no longer matters.
            (self.conflicting, self.behind) = (false, false);
            folded.fire(event, format!("the pull request was {how}"));
            return Ok(folded);
        }
        if let Some(head) = &mut self.head {
            if !self.tracker.checks_are_incomplete() {
                folded.events.extend(head.silence(moment));
            }
            // A list that is too long is not read again, so nothing shows whether it moves.
            if !self.tracker.checks_are_too_long() {
                folded.events.extend(head.stall(moment));
            }
        }
        folded.ripe_in = self.standing().and_then(Standing::hold);
        if folded.ripe_in.is_some() {
            self.tracker.distrust_status();
        }
        folded.events.extend(self.tracker.degraded(moment));
        Ok(folded)
    }

    fn fold_checks(&mut self, pull: &Pull, reading: &Reading, moment: Moment<'_>, folded: &mut Folded) {
        let keep_passed = self.is_on(EventType::CheckFinished);
        let head = self.head.get_or_insert_with(|| Head::new(&pull.head, moment.now));
        if head.doubts(&pull.head) {
            return self.tracker.distrust_status();
        }
        if head.sha != pull.head {
            head.move_to(&pull.head, moment.now);
            folded.fresh_start = true;
            folded.events.push(EventKind::HeadChanged { head: pull.head.clone() });
        }
        let Some(checks) = &reading.checks else { return };
        // GitHub shows no test merge commit while it works out whether there is a conflict.
        let lost_test_merge = head.standing.as_ref().is_some_and(|standing| standing.on_test_merge)
            && pull.test_merge.is_none()
            && pull.conflicting.is_none();
        if checks.head != pull.head || lost_test_merge {
            return self.tracker.distrust_status();
        }
        let evidence = Evidence { checks, pull: Some(pull), conflicts: self.conflicting, skew: reading.skew };
        self.tracker.record_gap(evidence.gap());
        let mut standing = Standing::judge(evidence, head.standing.as_ref(), moment);
        standing.concluded.retain(|done| done.failed || keep_passed);
        folded.events.extend(head.advance(standing));
    }

    fn fold_merging(&mut self, pull: &Pull, reading: &Reading, moment: Moment<'_>, folded: &mut Folded) {
        self.base.clone_from(&pull.base);
        if rises(&mut self.conflicting, pull.conflicting) {
            folded.events.push(EventKind::Conflict { base: pull.base.clone() });
        }
        if rises(&mut self.behind, pull.is_behind()) {
            folded.events.push(EventKind::Behind { base: pull.base.clone() });
        }
        if let Some(ejection) = &pull.ejection
            && self.ejection.replace(ejection.id.clone()).as_ref() != Some(&ejection.id)
            && (self.head.is_some() || is_since_start(ejection.at, reading, moment))
        {
            folded.events.push(EventKind::QueueRemoved { cause: ejection.reason.clone(), url: ejection.url.clone() });
        }
    }

    pub(in crate::kinds) fn revise(&mut self, event: &mut EventKind) -> bool {
        match event {
            EventKind::Conflict { .. } => self.conflicting,
            EventKind::Behind { .. } => self.behind,
            _ => self.head.as_mut().is_none_or(|head| head.revise(event, self.tracker.checks_are_incomplete())),
        }
    }
}

/// Records a known value, and says whether it has just become true.
fn rises(flag: &mut bool, seen: Option<bool>) -> bool {
    seen.is_some_and(|now| !std::mem::replace(flag, now) && now)
}

fn ending(pull: &Pull, url: &str) -> Option<(EventKind, &'static str)> {
    match &pull.state {
        PullState::Open => None,
        PullState::Merged(by) => Some((EventKind::Merged(Change::new(by.clone(), url.into())), "merged")),
        PullState::Closed(by) => Some((EventKind::Closed(Change::new(by.clone(), url.into())), "closed")),
    }
}
