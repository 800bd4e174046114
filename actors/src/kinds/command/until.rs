//! The trigger of a `cmd` watch: probe until the exit status is one that was named.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wakeful_protocol::{EventKind, duration, text};

use super::exit_words;
use crate::{
    runner::Ran,
    watch::{Folded, Moment, Occasion},
};

/// What a shell exits with when it cannot execute, or cannot find, a program.
const CANNOT_START: [i32; 2] = [126, 127];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Until {
    pub(super) codes: BTreeSet<u8>,
    /// How the last run ended. Its output is left out, or a probe that prints the time would cost a write each run.
    last: Option<String>,
}

impl Until {
    pub(super) fn new(codes: &BTreeSet<u8>) -> Self {
        Self { codes: if codes.is_empty() { [0].into() } else { codes.clone() }, last: None }
    }

    pub(super) fn fold(&mut self, ran: &Ran, through_shell: bool, moment: Moment<'_>) -> Folded {
        let mut folded = Folded::default();
        self.last = Some(match ran {
            Ran::Exited { code, stdout, .. } if self.codes.iter().any(|named| i32::from(*named) == *code) => {
                let event = EventKind::Exited { code: *code, text: text::printable(stdout).trim().into() };
                folded.fire(event, format!("it exited with status {code}"));
                exit_words(*code, "")
            }
            Ran::Exited { code, stdout, .. }
                if moment.is_baseline() && through_shell && CANNOT_START.contains(code) =>
            {
                return Folded::failed(exit_words(*code, stdout));
            }
            Ran::Exited { code, stdout, .. } => {
                exit_words(*code, if moment.occasion == Occasion::Last { stdout } else { "" })
            }
            Ran::TimedOut | Ran::TooLong => {
                format!("no exit within {}", duration::format(moment.timing.command_timeout))
            }
            Ran::NotStarted(cause) => return Folded::failed(cause.clone()),
        });
        folded
    }

    pub(super) fn summary(&self) -> String {
        let codes: Vec<_> = self.codes.iter().map(u8::to_string).collect();
        format!("{} (awaited: {})", self.last.as_deref().unwrap_or("it has not run"), codes.join(" or "))
    }
}
