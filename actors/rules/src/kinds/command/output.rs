//! The trigger of an `output` watch: wake when what the command prints changes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wakeful_protocol::{EventKind, GiveUp, text};

use super::{exit_words, timeout_words};
use crate::{
    kind::Findings,
    source::{CommandOutcome, MAX_OUTPUT_BYTES, StepContext},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Changed {
    pub(super) added_lines: bool,
    /// The last output that was not empty.
    last: String,
}

impl Changed {
    pub(super) fn new(added_lines: bool) -> Self {
        Self {
            added_lines,
            last: String::new(),
        }
    }

    pub(super) fn fold(&mut self, outcome: &CommandOutcome, step: StepContext<'_>) -> Findings {
        match outcome {
            CommandOutcome::Exited { code: 0, stdout, .. } => {
                let news = self
                    .advance(text::printable(stdout).trim())
                    .filter(|_| !step.is_baseline());
                Findings {
                    events: news.map(|text| EventKind::Output { text }).into_iter().collect(),
                    ..Findings::default()
                }
            }
            // What grep does when it finds nothing.
            CommandOutcome::Exited { code: 1, stderr, .. } if stderr.trim().is_empty() => Findings::default(),
            CommandOutcome::Exited { code, stderr, .. } => Findings::failed(exit_words(*code, stderr)),
            CommandOutcome::TimedOut(stderr) => Findings::failed(timeout_words(stderr, step.timing)),
            CommandOutcome::NotStarted(cause) => Findings::failed(cause.clone()),
            CommandOutcome::Delayed(_) => Findings::default(),
            CommandOutcome::TooLong => Findings::gave_up(
                GiveUp::OutputTooLong,
                format!(
                    "it printed more than {} KiB; use a narrower command, as with grep or tail",
                    MAX_OUTPUT_BYTES / 1024
                ),
            ),
        }
    }

    /// Remembers an output, and gives what is new in it.
    fn advance(&mut self, output: &str) -> Option<String> {
        if output.is_empty() || output == self.last {
            return None;
        }
        let before = std::mem::replace(&mut self.last, output.into());
        if !self.added_lines {
            return Some(output.into());
        }
        // Trimming the whole takes the indent off whichever line comes first, so indents are not compared.
        let known: BTreeSet<_> = before.lines().map(str::trim).chain([""]).collect();
        let added: Vec<_> = output.lines().filter(|line| !known.contains(line.trim())).collect();
        (!added.is_empty()).then(|| added.join("\n"))
    }

    pub(super) fn summary(&self) -> String {
        if self.last.is_empty() {
            "no output".into()
        } else {
            format!("output {}", text::quoted(&self.last, text::MAX_SNIPPET))
        }
    }
}
