//! The trigger of an `output` watch: wake when what the command prints changes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wakeful_protocol::{EventKind, GiveUp, text};

use super::{exit_words, timeout_words};
use crate::{
    runner::{MAX_OUTPUT_BYTES, Ran},
    watch::{Folded, Moment},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Changed {
    pub(super) added_lines: bool,
    /// The last output that was not empty.
    last: String,
}

impl Changed {
    pub(super) fn new(added_lines: bool) -> Self {
        Self { added_lines, last: String::new() }
    }

    pub(super) fn fold(&mut self, ran: &Ran, moment: Moment<'_>) -> Folded {
        match ran {
            Ran::Exited { code: 0, stdout, .. } => {
                let news = self.advance(text::printable(stdout).trim()).filter(|_| !moment.is_baseline());
                Folded {
                    events: news.map(|text| EventKind::Output { text }).into_iter().collect(),
                    ..Folded::default()
                }
            }
            // What grep does when it finds nothing.
            Ran::Exited { code: 1, stderr, .. } if stderr.trim().is_empty() => Folded::default(),
            Ran::Exited { code, stderr, .. } => Folded::failed(exit_words(*code, stderr)),
            Ran::TimedOut(stderr) => Folded::failed(timeout_words(stderr, moment.timing)),
            Ran::NotStarted(cause) => Folded::failed(cause.clone()),
            Ran::Delayed(_) => Folded::default(),
            Ran::TooLong => Folded::gave_up(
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
