//! The fold that every kind goes through: refusals at the start, failure counts, and the deadline.

use std::time::Duration;

use wakeful_forge::ReadError;
use wakeful_protocol::{Error, EventKind, GiveUp, WatchState, duration};

use super::Progress;
use crate::{
    kind::Findings,
    settings::Limits,
    source::{Explanation, Look, LookReason, Observation, SourceState, StepContext, cure, refusal},
};

/// A watch's new state and its events, which are one durable write.
#[derive(Debug)]
pub struct Step {
    pub progress: Progress,
    pub findings: Findings,
}

impl Step {
    pub fn changes(&self, before: &Progress) -> bool {
        !self.findings.events.is_empty() || self.findings.end.is_some() || self.progress != *before
    }

    /// Adds the answer to its inquiry.
    pub(super) fn explain(&mut self, explanation: &Explanation) {
        for event in self.findings.events.iter_mut().chain(&mut self.findings.standing) {
            if let EventKind::ChecksFailed { checks, .. } = event {
                explanation.add_to(checks);
            }
        }
        self.progress.watch.explain(explanation);
    }
}

/// Folds a look. Only a first look can be refused. `troubled_for` is how long its reads have been failing.
pub(super) fn step(
    before: &Progress,
    look: &Look,
    troubled_for: Duration,
    context: StepContext<'_>,
    limits: &Limits,
) -> Result<Step, Error> {
    let mut progress = before.clone();
    let delay = look.delay(context.timing);
    let mut findings = match look {
        Look::Read(read) => match &read.result {
            Ok(reading) => progress.see(Observation::Reading(reading), context, limits)?,
            Err(error) => {
                if let Some(refused) = refusal(error).filter(|_| context.is_baseline()) {
                    return Err(refused);
                }
                progress.miss(error, read.is_own_failure, troubled_for, context, limits)
            }
        },
        Look::TimedOut | Look::Nothing => Findings::default(),
        Look::Ran(_) if delay.is_some() && !context.is_baseline() => Findings::default(),
        Look::Ran(outcome) => progress.see(Observation::Outcome(outcome), context, limits)?,
        Look::Followed(report) => progress.see(Observation::Run(report), context, limits)?,
        Look::Probed(state) => progress.see(Observation::Process(state), context, limits)?,
        Look::Clock => progress.see(Observation::Time(&context.now), context, limits)?,
    };
    if context.reason == LookReason::Last && findings.end.is_none() {
        let description = progress.watch.describe();
        let mut last_seen = description.last_seen.unwrap_or(description.current.summary);
        if let Some(cause) = delay.or_else(|| progress.error()) {
            last_seen += &format!("; the last look could not tell: {cause}");
        }
        findings.events.push(EventKind::Expired { last_seen });
        findings.end = Some((WatchState::Expired, "its deadline passed".into()));
    }
    let is_on = |event: &EventKind| progress.watch.event_rule(event).is_on;
    let off = findings.events.extract_if(.., |event| !is_on(event));
    findings.turned_off = off.filter_map(|event| event.event_type()).collect();
    findings.standing.retain(is_on);
    Ok(Step { progress, findings })
}

impl Progress {
    fn see(
        &mut self,
        observation: Observation<'_>,
        context: StepContext<'_>,
        limits: &Limits,
    ) -> Result<Findings, Error> {
        let findings = self.watch.fold(observation, context)?;
        if let Some(cause) = findings.failure {
            return Ok(self.fail(cause, limits));
        }
        self.failures = 0;
        self.last_error = None;
        Ok(findings)
    }

    fn miss(
        &mut self,
        error: &ReadError,
        is_own: bool,
        troubled_for: Duration,
        context: StepContext<'_>,
        limits: &Limits,
    ) -> Findings {
        // Only its own scheduled looks count against a watch.
        if context.reason != LookReason::Routine {
            if is_own {
                self.last_error = Some(error.to_string());
            }
            return Findings::default();
        }
        let mut findings = if is_own {
            self.fail(error.to_string(), limits)
        } else {
            Findings::default()
        };
        if let Some(EventKind::GaveUp { cause, .. }) = findings.events.last_mut() {
            *cause = format!(
                "{}. Start the watch again once the target can be read.",
                cause.trim_end_matches('.')
            );
        }
        let will_give_up = is_own && self.watch.policy().gives_up;
        // The look is timed by the wall clock, and the trouble by the steady one.
        let has_lasted = troubled_for >= context.timing.reread.mul_f64(0.99);
        if let Some(cure) = cure(error).filter(|_| has_lasted && !will_give_up) {
            let said = error.to_string();
            let said = said.trim_end_matches('.');
            let lasted = duration::format(context.timing.reread);
            let cause = format!("nothing could be read for {lasted}: {said}. {cure}. The watch keeps trying.");
            if let SourceState::Forge(tracker) = self.watch.source_state() {
                findings.events.extend(tracker.degrade(cause));
            }
        }
        findings
    }

    fn fail(&mut self, cause: String, limits: &Limits) -> Findings {
        // Capped, so that a watch which never gives up stops writing.
        self.failures = self.failures.saturating_add(1).min(limits.failures);
        let cause = self.last_error.insert(cause);
        if self.failures < limits.failures || !self.watch.policy().gives_up {
            return Findings::default();
        }
        Findings::gave_up(
            GiveUp::Failures,
            format!("{} looks in a row failed; the last: {cause}", self.failures),
        )
    }
}
