//! A command watch: a command line, and the trigger that makes a run of it news.

mod output;
#[cfg(test)]
mod tests;
mod tool;
mod until;

use std::sync::Arc;

use jiff::Timestamp;
use output::Changed;
use serde::{Deserialize, Serialize};
use until::Until;
use wakeful_protocol::{CommandLine, Error, EventKind, Kind, Spec, WatchOptions, duration};

use super::command_line::{self, tidy_label, with_output};
use crate::{
    kind::{Description, EventRule, Findings, IgnoredOptions, Policy, Ranges, WatchKind, differing, summarised},
    settings::Timing,
    source::{CaptureMode, CommandOutcome, CommandRun, Inherited, Job, SourceState, StepContext},
    tool::ToolEntry,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandWatch {
    command: Arc<CommandLine>,
    label: Option<String>,
    trigger: Trigger,
    #[serde(flatten)]
    inherited: Inherited,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Trigger {
    Until(Until),
    Changed(Changed),
}

impl CommandWatch {
    fn new(command: &CommandLine, label: Option<&str>, trigger: Trigger) -> Result<Self, Error> {
        command_line::check(command)?;
        Ok(Self {
            command: Arc::new(command.clone()),
            label: tidy_label(label.unwrap_or_default())?,
            trigger,
            inherited: Inherited::default(),
        })
    }

    fn is_output(&self) -> bool {
        matches!(self.trigger, Trigger::Changed(_))
    }
}

fn exit_words(code: i32, printed: &str) -> String {
    with_output(format!("exit status {code}"), printed)
}

fn timeout_words(printed: &str, timing: &Timing) -> String {
    with_output(
        format!("no exit within {}", duration::format(timing.command_timeout)),
        printed,
    )
}

impl WatchKind for CommandWatch {
    type Source = CommandRun;
    const TOOLS: &[ToolEntry] = tool::TOOLS;

    fn from_spec(spec: &Spec, _: &Timing, _: Timestamp) -> Option<Result<Self, Error>> {
        if let Spec::Cmd(spec) = spec {
            return Some(Self::new(
                &spec.command,
                None,
                Trigger::Until(Until::new(&spec.exit_codes)),
            ));
        }
        let Spec::Output(spec) = spec else { return None };
        Some(Self::new(
            &spec.command,
            spec.label.as_deref(),
            Trigger::Changed(Changed::new(spec.added_lines)),
        ))
    }

    fn policy(&self) -> Policy {
        Policy {
            ranges: Some(if self.is_output() {
                output_ranges
            } else {
                Ranges::firing_once
            }),
            pauses: self.is_output(),
            // An `output` watch needs its first run, as its baseline.
            starts_early: !self.is_output(),
            options: if self.is_output() { &["label"] } else { &[] },
            ..Policy::PLAIN
        }
    }

    fn request(&self) -> Job {
        let capture = if self.is_output() {
            CaptureMode::Whole
        } else {
            CaptureMode::Tail
        };
        Job {
            command: self.command.clone(),
            digest: self.inherited.digest.clone(),
            capture,
        }
    }

    fn fold(&mut self, outcome: &CommandOutcome, step: StepContext<'_>) -> Result<Findings, Error> {
        if let Some(reason) = outcome.delay().filter(|_| step.is_baseline() && self.is_output()) {
            return Err(Error::unavailable(format!(
                "the command's first run is its baseline, but {reason}; try again"
            )));
        }
        let findings = match &mut self.trigger {
            Trigger::Until(until) => until.fold(outcome, self.command.arguments.len() == 1, step),
            Trigger::Changed(changed) => changed.fold(outcome, step),
        };
        let gave_up = findings.events.iter().find_map(|event| match event {
            EventKind::GaveUp { cause, .. } => Some(cause),
            _ => None,
        });
        match findings.failure.as_ref().or(gave_up) {
            Some(cause) if step.is_baseline() => {
                Err(Error::invalid(format!("the command's first run failed: {cause}")))
            }
            _ => Ok(findings),
        }
    }

    fn describe(&self) -> Description {
        let (kind, noun, summary) = match &self.trigger {
            Trigger::Until(until) => (Kind::Cmd, "a command", until.summary()),
            Trigger::Changed(changed) => (Kind::Output, "a command's output", changed.summary()),
        };
        let label = self.label.clone().unwrap_or_else(|| noun.into());
        let mut current = summarised(summary);
        current.directory = Some(self.command.directory.display().to_string());
        current.missing_variables.clone_from(&self.inherited.missing_variables);
        Description {
            may_overrun: matches!(&self.trigger, Trigger::Until(until) if !until.has_exited()),
            ..Description::new(kind, self.command.to_string(), label, current)
        }
    }

    fn edit(&mut self, options: &WatchOptions) -> Result<(), Error> {
        if let Some(label) = &options.label {
            self.label = tidy_label(label)?;
        }
        Ok(())
    }

    fn duplicate_of(&self, other: &Self, asked: &Spec) -> Option<IgnoredOptions> {
        let own = &self.command;
        let its = &other.command;
        if own.directory != its.directory || own.variables != its.variables || own.to_string() != its.to_string() {
            return None;
        }
        match (&self.trigger, &other.trigger) {
            (Trigger::Until(own), Trigger::Until(its)) => (own.codes == its.codes).then(Vec::new),
            (Trigger::Changed(own), Trigger::Changed(its)) => {
                let names_a_label = matches!(asked, Spec::Output(asked) if asked.label.is_some());
                Some(differing([
                    ("label", names_a_label && other.label != self.label),
                    ("added_lines", its.added_lines != own.added_lines),
                ]))
            }
            (Trigger::Until(_), Trigger::Changed(_)) | (Trigger::Changed(_), Trigger::Until(_)) => None,
        }
    }

    fn event_rule(&self, event: &EventKind) -> EventRule {
        EventRule {
            may_loop: matches!(event, EventKind::Output { .. }),
            ..EventRule::PLAIN
        }
    }

    fn source_state(&mut self) -> SourceState<'_> {
        SourceState::Command(&mut self.command, &mut self.inherited)
    }
}

fn output_ranges(timing: &Timing) -> Ranges {
    Ranges {
        interval: Some((
            timing.output_interval,
            timing.min_output_interval..=timing.max_output_interval,
        )),
        deadline: Some((timing.long_deadline, timing.long_deadline)),
        may_be_endless: false,
    }
}
