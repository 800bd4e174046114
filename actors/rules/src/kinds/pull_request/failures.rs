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
    /// A count and the id of the last, by `trigger / workflow / name`. A cancellation is not counted here.
    by_check: BTreeMap<String, (u32, String)>,
    /// Those that have been told, or wait to be.
    reported: u32,
    /// The same, of cancellations.
    cancelled: u32,
}

impl Failures {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Counts a new failure, and gives it back with the count of its check. A rerun has a new `id`.
    pub(super) fn add(&mut self, id: &str, trigger: Option<&str>, mut check: Check) -> Check {
        if check.is_cancelled() {
            self.cancelled += 1;
            return check;
        }
        self.reported += 1;
        let workflow = check.workflow.as_deref().unwrap_or_default();
        let key = format!("{} / {workflow} / {}", trigger.unwrap_or_default(), check.name);
        if self.by_check.len() < MAX_COUNTED || self.by_check.contains_key(&key) {
            let (count, last) = self.by_check.entry(key).or_default();
            if last != id {
                *count += 1;
                *last = id.into();
            }
            check.failures = *count;
        }
        check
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
    fn a_check_counts_each_of_its_runs_once_and_none_for_another_trigger() {
        let mut failures = Failures::default();
        let seen = [("1", "push"), ("2", "pull_request"), ("1", "push"), ("3", "push")];
        let counts = seen.map(|(id, trigger)| failures.add(id, Some(trigger), failed_check("test")).failures);
        assert_eq!(counts, [1, 1, 1, 2]);
    }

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
            for (id, name) in found.char_indices() {
                last = failed_check(&name.to_string());
                if name == '-' {
                    last.conclusion = "cancelled".into();
                }
                last = failures.add(&id.to_string(), None, last);
            }
            assert_eq!(failures.urgency(&[last], is_running), expected, "{found}");
        }
    }
}
