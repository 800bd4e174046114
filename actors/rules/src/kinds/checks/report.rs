//! Holds the gate of a pull request against GitHub's own merge state, for `wakeful doctor --pr`.

use jiff::Timestamp;
use wakeful_forge::{MergeState, Pull, PullState, Reading};
use wakeful_protocol::Gate;

use super::{Evidence, IgnoredChecks, Standing};
use crate::{
    settings::Timing,
    source::{LookReason, StepContext},
};

/// Says how the gate stands and whether GitHub agrees. An error is a disagreement, or a read that cannot tell. Internal.
pub fn compare_gate(reading: &Reading, timing: &Timing, now: Timestamp) -> Result<String, String> {
    let (Some(pull), Some(checks)) = (&reading.pull, &reading.checks) else {
        return match reading.pull.as_ref().map(|pull| &pull.state) {
            Some(PullState::Merged(_) | PullState::Closed(_)) => Ok("it has ended, so it has no gate".into()),
            _ => Err("its head moved while it was read; try again".into()),
        };
    };
    // As a last look, which does not wait for CI to be queued.
    let step = StepContext {
        now,
        started_at: now,
        reason: LookReason::Last,
        every: timing.pr_interval,
        timing,
    };
    let evidence = Evidence {
        checks,
        pull: Some(pull),
        conflicts: pull.conflicting == Some(true),
        skew: reading.skew,
        ignored: &IgnoredChecks::default(),
    };
    let standing = Standing::judge(evidence, None, step);
    let ours = super::current(Some(&pull.head), Some(&standing)).summary;
    if let Some(gap) = evidence.gap() {
        return Err(format!("{ours}: {gap}"));
    }
    compare(&standing, pull)
        .map(|theirs| format!("{ours}. {theirs}"))
        .map_err(|theirs| format!("{ours}. {theirs}"))
}

fn compare(standing: &Standing, pull: &Pull) -> Result<&'static str, &'static str> {
    let is_green = standing.gate == Gate::Passed;
    let requires_some = !standing.required.is_empty();
    match pull.merge_state {
        None => Ok("GitHub gives no merge state yet, so there is nothing to compare; try again shortly"),
        Some(MergeState::Dirty) => Ok("GitHub says only that it conflicts"),
        Some(MergeState::Behind) => Ok("GitHub says only that it is behind its base"),
        Some(MergeState::Blocked) if is_green && pull.awaits_review() => {
            Ok("GitHub blocks the merge until it is approved, so it says nothing of the checks")
        }
        Some(MergeState::Blocked) if is_green => Err(
            "GitHub disagrees: the merge is blocked. Unless a rule that is not about checks explains that, such as one \
             on unresolved threads, this is a false green",
        ),
        Some(MergeState::Blocked) => Ok("GitHub agrees that it cannot merge"),
        Some(MergeState::Clean | MergeState::Unstable) if is_green && requires_some => {
            Ok("GitHub agrees that the required checks are met")
        }
        Some(MergeState::Clean | MergeState::Unstable) if requires_some => {
            Err("GitHub disagrees: it would merge, so it takes the required checks as met")
        }
        Some(MergeState::Clean) if is_green => Ok("GitHub agrees that every check has passed"),
        Some(MergeState::Clean) if standing.gate == Gate::None => {
            Ok("GitHub would merge it, as nothing is required; wakeful wants a check that ran")
        }
        Some(MergeState::Clean) => Err("GitHub disagrees: it takes every check as passed"),
        Some(MergeState::Unstable) if is_green => {
            Err("GitHub disagrees: it counts a check as not passed, perhaps one of a run that was replaced")
        }
        Some(MergeState::Unstable) => Ok("GitHub agrees that not every check has passed"),
    }
}
