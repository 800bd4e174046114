//! How often the checks of one head have failed, which decides how soon another failure is worth a wake.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wakeful_protocol::Check;

use crate::kind::Urgency;

/// From this failure of one check on, the agent is only running it again and again.
const REPETITIVE_FROM: u32 = 6;
/// The most checks whose failures are counted one by one.
const MAX_COUNTED: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Failures {
    /// By `workflow / name`. A cancellation is not counted here.
    by_check: BTreeMap<String, u32>,
    /// Those that have been told, or wait to be.
    reported: u32,
    /// The same, of cancellations.
    cancelled: u32,
}

impl Failures {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Counts a new failure, and notes in it which of its check's it is.
    pub(super) fn add(&mut self, check: &mut Check) {
        if check.is_cancelled() {
            self.cancelled += 1;
            return;
        }
        self.reported += 1;
        let key = format!("{} / {}", check.workflow.as_deref().unwrap_or_default(), check.name);
        if self.by_check.len() < MAX_COUNTED || self.by_check.contains_key(&key) {
            let count = self.by_check.entry(key).or_default();
            *count += 1;
            check.failures = *count;
        }
    }

    /// Says that a failure will never be told, so that the next may be the first.
    pub(super) fn withdraw(&mut self, check: &Check) {
        let count = if check.is_cancelled() {
            &mut self.cancelled
        } else {
            &mut self.reported
        };
        *count = count.saturating_sub(1);
    }

    /// `unsent` are the head's failures that wait to be told.
    pub(super) fn urgency(&self, unsent: &[Check], is_running: bool) -> Urgency {
        let real: Vec<_> = unsent.iter().filter(|check| !check.is_cancelled()).collect();
        if !real.is_empty() && real.iter().all(|check| check.failures >= REPETITIVE_FROM) {
            return Urgency::Repetitive;
        }
        let told_real = self.reported as usize > real.len();
        let told_cancelled = self.cancelled as usize > unsent.len() - real.len();
        let is_further = told_real || (told_cancelled && real.is_empty());
        if is_further && is_running {
            Urgency::Lingers
        } else {
            Urgency::AtOnce
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::failed_check;

    #[test]
    fn only_a_further_failure_lingers_and_only_while_something_runs() {
        use Urgency::{AtOnce, Lingers, Repetitive};
        // The last of each is unsent. `-` is a cancellation.
        for (found, is_running, expected) in [
            ("a", true, AtOnce),
            ("ab", true, Lingers),
            ("ab", false, AtOnce),
            ("a-", true, Lingers),
            ("-", true, AtOnce),
            ("--", true, Lingers),
            ("-a", true, AtOnce),
            ("aaaaa", false, AtOnce),
            ("aaaaaa", false, Repetitive),
            ("aaaaaab", false, AtOnce),
        ] {
            let mut failures = Failures::default();
            let mut last = Check::default();
            for name in found.chars() {
                last = failed_check(&name.to_string());
                if name == '-' {
                    last.conclusion = "cancelled".into();
                }
                failures.add(&mut last);
            }
            assert_eq!(failures.urgency(&[last], is_running), expected, "{found}");
        }
    }
}
