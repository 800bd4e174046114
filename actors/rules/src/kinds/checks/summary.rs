//! How a commit's checks stand, in one line and as a listing's data.

use wakeful_protocol::{CheckCounts, Current, Gate, text};

use super::{Doubt, Standing};

/// The checks that a summary names in one list.
const MAX_NAMED: usize = 3;

/// `standing` is `None` if the checks could not be read.
pub(in crate::kinds) fn current(head: Option<&str>, standing: Option<&Standing>) -> Current {
    let mut current = Current::default();
    current.checks = Some(standing.map_or(Gate::Unknown, |standing| standing.gate));
    current.counts = standing.map(|standing| standing.counts);
    current.head = head.map(String::from);
    current.summary = match (head, standing) {
        (Some(head), Some(standing)) => format!("{} on {}", summary(standing), text::short_sha(head)),
        (Some(head), None) => format!("the checks on {} could not be read", text::short_sha(head)),
        (None, _) => "nothing could be read yet".into(),
    };
    current
}

fn summary(standing: &Standing) -> String {
    let gate = match standing.gate {
        Gate::None if standing.doubt == Some(Doubt::AllSkipped) => "no check ran".into(),
        Gate::None => "no checks".into(),
        gate if standing.required.is_empty() => format!("checks {gate}"),
        gate => format!("required checks {gate}"),
    };
    let parts = parts(standing);
    if parts.is_empty() {
        gate
    } else {
        format!("{gate} ({})", parts.join("; "))
    }
}

fn parts(standing: &Standing) -> Vec<String> {
    let CheckCounts {
        passed,
        skipped,
        pending,
        ..
    } = standing.counts;
    let mut parts = Vec::new();
    let all_cancelled = standing.failures().all(|done| done.check.is_cancelled());
    let (stopped, failed): (Vec<_>, Vec<_>) = standing
        .failures()
        .partition(|done| done.check.is_cancelled() && !all_cancelled);
    parts.extend(named("failed", failed.iter().map(|done| &done.check.name).collect()));
    for (count, what) in [
        (stopped.len() as u32, "more stopped"),
        (pending, "running"),
        (passed - skipped, "passed"),
        (skipped, "skipped"),
        (standing.ignored, "ignored"),
    ] {
        if count > 0 {
            parts.push(format!("{count} {what}"));
        }
    }
    parts.extend(named("required not reported", standing.missing.iter().collect()));
    if standing.running && pending == 0 && standing.ignored > 0 {
        parts.push("a workflow is still running".into());
    }
    if standing.awaits_approval {
        parts.push("a workflow awaits approval".into());
    }
    if standing.on_test_merge {
        parts.push("the test merge commit's checks count".into());
    }
    let doubt = match standing.doubt {
        Some(Doubt::TooEarly) => Some("CI may be yet to start"),
        Some(Doubt::Conflict) => Some("no pull_request workflow starts during a conflict"),
        Some(Doubt::Incomplete) => Some("not all could be read"),
        Some(Doubt::AllSkipped) | None => None,
    };
    parts.extend(doubt.map(String::from));
    parts
}

fn named(what: &str, names: Vec<&String>) -> Option<String> {
    let shown: Vec<_> = names
        .iter()
        .take(MAX_NAMED)
        .map(|name| text::quoted(name, 60))
        .collect();
    let more = if names.len() > shown.len() { ", …" } else { "" };
    (!names.is_empty()).then(|| format!("{} {what}: {}{more}", names.len(), shown.join(", ")))
}
