//! A `run` watch starts a long command once, and tells of its end and of any lines that match.

#[cfg(test)]
mod tests;
mod tool;

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wakeful_protocol::{CommandLine, Error, EventKind, Finished, GiveUp, Kind, RunSpec, Spec, WatchOptions};

use super::command_line::{self, tidy_label};
use crate::{
    kind::{Description, EventRule, Findings, IgnoredOptions, Policy, Ranges, WatchKind, summarised},
    settings::Timing,
    source::{LongRun, LookReason, Matcher, RunOrder, RunReport, RunState, SourceState, StepContext},
    time,
    tool::ToolEntry,
};

/// After so many wakes for lines that match, only the end is told.
const MAX_MATCH_WAKES: u32 = 10;
const OVERDUE: &str = "it was still running, and so was ended";
const LOST: &str = "it is gone and left no status, as after a reboot, and is not run again";
const LEAST_GATHERING: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunWatch {
    /// As it would be typed.
    command: String,
    #[serde(default)]
    directory: Option<String>,
    label: Option<String>,
    pattern: Option<String>,
    /// How far its output has been searched.
    offset: u64,
    match_wakes: u32,
    /// The command, until it has been made ready. It is never stored, so no restart can run it again.
    #[serde(skip)]
    launch: Option<Arc<CommandLine>>,
    /// Whether the last fold counted a wake, which its lines do not need if they join unsent ones.
    #[serde(skip)]
    has_just_counted: bool,
    /// What its last look saw.
    #[serde(skip)]
    outcome: Option<String>,
    /// Whether that was its end, and no success.
    #[serde(skip)]
    has_failed: bool,
    /// Its outcome and its output, after its last look.
    #[serde(skip)]
    last_seen: Option<String>,
}

impl RunWatch {
    fn new(spec: &RunSpec) -> Result<Self, Error> {
        command_line::check(&spec.command)?;
        if let Some(pattern) = &spec.pattern {
            Matcher::new(pattern)?;
        }
        Ok(Self {
            command: spec.command.to_string(),
            directory: Some(spec.command.directory.display().to_string()),
            label: tidy_label(spec.label.as_deref().unwrap_or_default())?,
            pattern: spec.pattern.clone(),
            offset: 0,
            match_wakes: 0,
            launch: Some(Arc::new(spec.command.clone())),
            has_just_counted: false,
            outcome: None,
            has_failed: false,
            last_seen: None,
        })
    }

    fn tells_matches(&self) -> bool {
        self.match_wakes < MAX_MATCH_WAKES
    }

    fn finish(&mut self, finished: Finished, outcome: String, findings: &mut Findings) {
        self.has_failed = finished.code != Some(0);
        findings.fire(EventKind::Finished(finished), &outcome);
        self.outcome = Some(outcome);
    }
}

fn finished(report: &RunReport, at: Timestamp, step: StepContext<'_>) -> Finished {
    let mut finished = Finished::default();
    finished.seconds = time::between(step.started_at, at).as_secs_f64().round() as u64;
    finished.text.clone_from(&report.text);
    finished.log.clone_from(&report.log);
    finished
}

/// A sentence, and below it the end of the output.
fn with_output(sentence: &str, report: &RunReport) -> String {
    format!("{sentence}\n{}", report.text).trim_end().into()
}

impl WatchKind for RunWatch {
    type Source = LongRun;
    const TOOLS: &[ToolEntry] = tool::TOOLS;

    fn from_spec(spec: &Spec, _: &Timing, _: Timestamp) -> Option<Result<Self, Error>> {
        let Spec::Run(spec) = spec else { return None };
        Some(Self::new(spec))
    }

    fn policy(&self) -> Policy {
        Policy {
            ranges: Some(ranges),
            options: &["label"],
            ..Policy::PLAIN
        }
    }

    fn request(&self) -> RunOrder {
        let pattern = self.pattern.clone().filter(|_| self.tells_matches());
        RunOrder {
            launch: self.launch.clone(),
            search: pattern.map(|pattern| (pattern, self.offset)),
        }
    }

    fn fold(&mut self, report: &RunReport, step: StepContext<'_>) -> Result<Findings, Error> {
        let mut findings = Findings::default();
        self.launch = None;
        self.has_just_counted = report.matched.is_some();
        if let Some((text, offset)) = &report.matched {
            self.offset = *offset;
            self.match_wakes += 1;
            findings.events.push(EventKind::Output { text: text.clone() });
        }
        match report.state {
            RunState::Refused(ref refusal) => return Err(refusal.clone()),
            RunState::Running if step.reason == LookReason::Last => {
                self.outcome = Some(OVERDUE.into());
                self.last_seen = Some(with_output(OVERDUE, report));
            }
            RunState::Running => {}
            RunState::Exited { code, at } => {
                let mut finished = finished(report, at, step);
                finished.code = Some(code);
                self.finish(finished, format!("it exited with status {code}"), &mut findings);
            }
            RunState::Killed { signal, at } => {
                let mut finished = finished(report, at, step);
                finished.signal = Some(signal);
                self.finish(finished, format!("it was killed by signal {signal}"), &mut findings);
            }
            RunState::Lost => {
                findings.end = Findings::gave_up(GiveUp::Lost, LOST.into()).end;
                findings.events.push(EventKind::GaveUp {
                    reason: GiveUp::Lost,
                    cause: with_output(LOST, report),
                });
                self.outcome = Some("it is gone".into());
            }
        }
        Ok(findings)
    }

    fn describe(&self) -> Description {
        let summary = match &self.outcome {
            Some(outcome) => outcome.clone(),
            None if self.tells_matches() => "it is running".into(),
            None => format!("it is running; after {MAX_MATCH_WAKES} wakes for lines that match, only its end is told"),
        };
        let label = self.label.clone().unwrap_or_else(|| "a long command".into());
        let mut current = summarised(summary);
        current.directory.clone_from(&self.directory);
        current.failed = self.has_failed;
        Description {
            last_seen: self.last_seen.clone(),
            ..Description::new(Kind::Run, self.command.clone(), label, current)
        }
    }

    fn edit(&mut self, options: &WatchOptions) -> Result<(), Error> {
        if let Some(label) = &options.label {
            self.label = tidy_label(label)?;
        }
        Ok(())
    }

    fn duplicate_of(&self, _: &Self, _: &Spec) -> Option<IgnoredOptions> {
        None
    }

    fn event_rule(&self, event: &EventKind) -> EventRule {
        EventRule {
            accumulates: matches!(event, EventKind::Output { .. }),
            ..EventRule::PLAIN
        }
    }

    fn revise(&mut self, event: EventKind) -> Option<EventKind> {
        if self.has_just_counted && matches!(event, EventKind::Output { .. }) {
            self.has_just_counted = false;
            self.match_wakes -= 1;
        }
        Some(event)
    }

    fn source_state(&mut self) -> SourceState<'_> {
        SourceState::Nothing
    }
}

fn ranges(timing: &Timing) -> Ranges {
    Ranges {
        interval: Some((
            timing.match_interval,
            LEAST_GATHERING..=timing.max_interval.max(LEAST_GATHERING),
        )),
        deadline: Some((timing.wait_deadline, timing.long_deadline)),
        may_be_endless: false,
    }
}
