//! Failed checks as lines of a wake.

use std::collections::{BTreeMap, BTreeSet};

use wakeful_forge::shorten_log;
use wakeful_protocol::{Check, WatchView, text};

use super::{
    budget::Share,
    quote::{fenced, link, quote},
};

/// Past this many failures, only those that tell something new have a line of their own.
const MAX_LINES: usize = 10;
/// So many cancelled jobs are listed like any failure, if there is nothing else.
const FEW_CANCELLED: usize = 3;
/// From this failure of one check on, the wake says that reruns do not help.
const HOPELESS_FROM: u32 = 3;
const MAX_SHORT_NAME: usize = 60;

pub(super) fn lines(heading: String, checks: &[Check], watch: &WatchView, share: Share) -> Vec<String> {
    let (mut cancelled, mut failed): (Vec<_>, Vec<_>) = checks.iter().partition(|check| check.is_cancelled());
    let stand_alone = failed.is_empty();
    if stand_alone {
        let is_few = cancelled.len() <= FEW_CANCELLED;
        failed.extend(cancelled.extract_if(.., |check| is_few || check.log.is_some()));
    }
    let (listed, others) = choose(failed, share.items.min(MAX_LINES));

    let mut lines = vec![heading];
    let mut logs = Vec::new();
    for check in listed {
        lines.push(format!("- {}", described(check)));
        lines.extend(advice(check, watch));
        let Some(log) = &check.log else { continue };
        let gist = without_timings(log);
        match logs.iter().find(|(other, _)| *other == gist) {
            Some((_, name)) => lines.push(format!("  Its log reads like that of {name}.")),
            None => {
                lines.push(fenced(shorten_log(log, share.bytes).trim_end()));
                logs.push((gist, quote(&check.name)));
            }
        }
    }
    let page = link(Some(&watch.target));
    if !others.is_empty() {
        let named = names(&others, share.items);
        lines.push(format!(
            "- and {} more ({}): {named}{page}",
            others.len(),
            tally(&others)
        ));
    }
    if !cancelled.is_empty() {
        let named = stand_alone.then(|| format!(": {}", names(&cancelled, FEW_CANCELLED)));
        let jobs = text::count(cancelled.len(), "cancelled job");
        lines.push(format!("- {jobs}{}{page}", named.unwrap_or_default()));
    }
    lines
}

/// Those that get a line, with the explained and the required first, and then the others.
fn choose(mut failed: Vec<&Check>, most: usize) -> (Vec<&Check>, Vec<&Check>) {
    failed.sort_by_key(|check| (check.log.is_none(), !check.required));
    if failed.len() <= most {
        return (failed, Vec::new());
    }
    let mut families = BTreeSet::new();
    let mut listed = Vec::new();
    let mut others = Vec::new();
    for check in failed {
        let is_first_of_family = families.insert(check.family());
        let tells_more = is_first_of_family || check.log.is_some() || check.failures >= HOPELESS_FROM;
        if tells_more && listed.len() < most {
            listed.push(check);
        } else {
            others.push(check);
        }
    }
    (listed, others)
}

/// A check on one line.
pub(super) fn described(check: &Check) -> String {
    let mut line = format!("{} ({})", quote(&check.name), conclusion(check));
    if let Some(workflow) = check.workflow.as_ref().filter(|workflow| **workflow != check.name) {
        line += &format!(" in {}", quote(workflow));
    }
    if check.required {
        line += ", required";
    }
    if let Some(attempt) = check.attempt.filter(|attempt| *attempt > 1) {
        line += &format!(", attempt {attempt}");
    }
    if let Some(step) = &check.step {
        line += &format!(", at the step {}", quote(step));
    }
    line + &link(check.url.as_deref())
}

fn advice(check: &Check, watch: &WatchView) -> Vec<String> {
    let mut lines = Vec::new();
    if check.fails_on_base {
        let base = watch.current.base.as_deref().map_or_else(|| "the base".into(), quote);
        lines.push(format!(
            "  It also fails on {base}, the base, so this change may not be the cause."
        ));
    }
    if check.failures >= HOPELESS_FROM {
        let times = check.failures;
        lines.push(format!(
            "  It has failed {times} times on this commit: reruns are not helping."
        ));
    }
    lines
}

fn conclusion(check: &Check) -> String {
    let word = check
        .conclusion
        .chars()
        .filter(|c| c.is_ascii_alphabetic() || *c == '_');
    word.take(20).collect()
}

fn tally(checks: &[&Check]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for check in checks {
        *counts.entry(conclusion(check)).or_default() += 1;
        if check.fails_on_base {
            *counts.entry("on the base too".into()).or_default() += 1;
        }
    }
    if counts.len() == 1 {
        return counts.into_keys().collect();
    }
    Vec::from_iter(counts.iter().map(|(what, count)| format!("{count} {what}"))).join(", ")
}

fn names(checks: &[&Check], most: usize) -> String {
    let named = checks
        .iter()
        .take(most)
        .map(|check| text::quoted(&check.name, MAX_SHORT_NAME));
    let more = (checks.len() > most).then(|| "…".to_owned());
    named.chain(more).collect::<Vec<_>>().join(", ")
}

/// A log's words, less those such as `0.41s` that differ between any two runs.
fn without_timings(log: &str) -> Vec<&str> {
    let is_timing = |word: &&str| {
        let word = word.trim_matches(|c: char| c.is_ascii_punctuation());
        let number = word.strip_suffix("ms").or(word.strip_suffix('s'));
        number.is_some_and(|number| number.parse::<f64>().is_ok())
    };
    log.split_whitespace().filter(|word| !is_timing(word)).collect()
}
