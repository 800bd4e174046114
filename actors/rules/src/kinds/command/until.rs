//! The trigger of a `cmd` watch: probe until the exit status is one that was named.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wakeful_protocol::{EventKind, text};

use super::{exit_words, timeout_words};
use crate::{
    kind::Findings,
    source::{CommandOutcome, LookReason, StepContext},
};

/// What a shell exits with when it cannot execute, or cannot find, a program.
const CANNOT_START: [i32; 2] = [126, 127];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Until {
    pub(super) codes: BTreeSet<u8>,
    /// The last exit status, and the first run that ended so, in words. Keeping each run's output would make a probe
    /// that prints the time cost a write a run.
    last: Option<(Option<i32>, String)>,
}

impl Until {
    pub(super) fn new(codes: &BTreeSet<u8>) -> Self {
        Self {
            codes: if codes.is_empty() { [0].into() } else { codes.clone() },
            last: None,
        }
    }

    pub(super) fn fold(&mut self, outcome: &CommandOutcome, through_shell: bool, step: StepContext<'_>) -> Findings {
        let mut findings = Findings::default();
        let (code, words) = match outcome {
            CommandOutcome::Exited { code, stdout, .. }
                if self.codes.iter().any(|named| i32::from(*named) == *code) =>
            {
                let event = EventKind::Exited {
                    code: *code,
                    text: text::printable(stdout).trim().into(),
                };
                findings.fire(event, format!("it exited with status {code}"));
                (Some(*code), exit_words(*code, ""))
            }
            CommandOutcome::Exited { code, stdout, .. }
                if step.is_baseline() && through_shell && CANNOT_START.contains(code) =>
            {
                return Findings::failed(exit_words(*code, stdout));
            }
            CommandOutcome::Exited { code, stdout, .. } => (Some(*code), exit_words(*code, stdout)),
            CommandOutcome::TimedOut(printed) => (None, timeout_words(printed, step.timing)),
            CommandOutcome::TooLong => return Findings::failed("it printed too much".into()),
            CommandOutcome::NotStarted(cause) => return Findings::failed(cause.clone()),
            CommandOutcome::Delayed(_) => return findings,
        };
        if step.reason == LookReason::Last || self.last.as_ref().is_none_or(|(before, _)| *before != code) {
            self.last = Some((code, words));
        }
        findings
    }

    /// Whether it has had a run, and the last one ended by itself.
    pub(super) fn has_exited(&self) -> bool {
        matches!(self.last, Some((Some(_), _)))
    }

    pub(super) fn summary(&self) -> String {
        let codes: Vec<_> = self.codes.iter().map(u8::to_string).collect();
        format!(
            "{} (awaited: {})",
            self.last.as_ref().map_or("no run has ended", |(_, words)| words),
            codes.join(" or ")
        )
    }
}
