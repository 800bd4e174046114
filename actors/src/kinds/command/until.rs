//! The trigger of a `cmd` watch: probe until the exit status is one that was named.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wakeful_protocol::{EventKind, text};

use super::{exit_words, timeout_words};
use crate::{
    runner::Ran,
    watch::{Folded, Moment, Occasion},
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
        Self { codes: if codes.is_empty() { [0].into() } else { codes.clone() }, last: None }
    }

    pub(super) fn fold(&mut self, ran: &Ran, through_shell: bool, moment: Moment<'_>) -> Folded {
        let mut folded = Folded::default();
        let (code, words) = match ran {
            Ran::Exited { code, stdout, .. } if self.codes.iter().any(|named| i32::from(*named) == *code) => {
                let event = EventKind::Exited { code: *code, text: text::printable(stdout).trim().into() };
                folded.fire(event, format!("it exited with status {code}"));
                (Some(*code), exit_words(*code, ""))
            }
            Ran::Exited { code, stdout, .. }
                if moment.is_baseline() && through_shell && CANNOT_START.contains(code) =>
            {
                return Folded::failed(exit_words(*code, stdout));
            }
            Ran::Exited { code, stdout, .. } => (Some(*code), exit_words(*code, stdout)),
            Ran::TimedOut(printed) => (None, timeout_words(printed, moment.timing)),
            Ran::TooLong => return Folded::failed("it printed too much".into()),
            Ran::NotStarted(cause) => return Folded::failed(cause.clone()),
            Ran::Delayed(_) => return folded,
        };
        if moment.occasion == Occasion::Last || self.last.as_ref().is_none_or(|(before, _)| *before != code) {
            self.last = Some((code, words));
        }
        folded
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
