//! What one watch told: all of it true, none of it stale, and none of it twice.

use wakeful_protocol::{Check, EventKind};

use super::{
    Case, Verdict, Watch, ensure, shipment,
    truth::{Item, Truth},
};
use crate::chaos::{
    history::{Fact, Subject},
    pipeline::cause,
};

/// How long green is held on a commit that has no workflow run, less the second that GitHub's times may round away.
const SHORTEST_HOLD: std::time::Duration = std::time::Duration::from_secs(29);

pub(super) fn items(case: &Case<'_>, watch: &Watch<'_>, event: &EventKind) -> Vec<Item> {
    if let Some(item) = shipment::item(watch, event) {
        return vec![item];
    }
    vec![match event {
        EventKind::Remark(remark) => Item::Words(remark.snippet.clone().unwrap_or_default()),
        EventKind::TitleChanged(change) => Item::Words(change.title.clone().unwrap_or_default()),
        EventKind::Output { text } => Item::Words(text.clone()),
        EventKind::ChecksFailed { checks, .. } => return checks.iter().map(|check| failure(case, check)).collect(),
        EventKind::ChecksPassed { head } => Item::Green(head.clone()),
        EventKind::NoChecks { head, .. } if matches!(watch.subject, Subject::Commit(_)) => Item::Skipped(head.clone()),
        EventKind::Ready { head } => Item::Mergeable(head.clone()),
        EventKind::Reaction(reaction) => Item::Reaction(reaction.author.trim_end_matches("[bot]").into()),
        EventKind::Conflict { .. } => Item::Conflict,
        EventKind::Timer { .. } if !watch.fires_once() => return Vec::new(),
        EventKind::Merged(_)
        | EventKind::Exited { .. }
        | EventKind::Timer { .. }
        | EventKind::Finished(_)
        | EventKind::Signalled(_) => Item::Result,
        _ => return Vec::new(),
    }]
}

/// The failure that a check's link leads to, which is an old one if its job was only carried along.
fn failure(case: &Case<'_>, check: &Check) -> Item {
    let id = check
        .url
        .as_deref()
        .and_then(|url| url.rsplit('/').next()?.parse().ok())
        .unwrap_or_default();
    let carried = case.first(|fact| match *fact {
        Fact::Carried { failure, as_job } if as_job == id => Some(failure),
        _ => None,
    });
    Item::Red(carried.map_or(id, |(_, failure)| failure))
}

pub(super) fn check<'a>(case: &Case<'a>, watch: &Watch<'a>, truths: &[Truth]) -> Verdict {
    let thread = watch.thread;
    let had_baseline = !watch.fires_once() && watch.answered.is_some_and(|(_, read)| read);

    let items = |event: &EventKind| items(case, watch, event);
    let mut told = Vec::new();
    for (place, item) in watch
        .told
        .iter()
        .flat_map(|(place, event)| items(event).into_iter().map(move |item| (*place, item)))
    {
        let shown = || truths.iter().filter(|truth| truth.item == item && truth.place <= place);
        ensure(shown().next().is_some(), thread, || {
            format!("{watch} told {item:?}, which the world never showed")
        })?;
        ensure(
            shown().any(|truth| !is_too_early(case, watch, truth, place)),
            thread,
            || format!("{watch} told {item:?} before it had lasted"),
        )?;
        if item.is_perishable() {
            let frozen = case.frozen(place);
            let last_look = case.last_look(watch, frozen);
            let is_fresh = |truth: &Truth| truth.place < frozen && truth.until.is_none_or(|until| until > last_look);
            ensure(shown().any(is_fresh), thread, || {
                format!("{watch} told {item:?}, which was no longer true at its last read")
            })?;
        }
        told.push(item.clone());
        // What was still being held at the start is not part of the baseline.
        let occasions = shown()
            .filter(|truth| !had_baseline || truth.held || truth.place > watch.asked)
            .count();
        let times = told.iter().filter(|other| **other == item).count();
        ensure(times <= occasions, thread, || {
            format!("{watch} told {item:?} {times} times, and it was news {occasions} times")
        })?;
    }

    logs_are_their_jobs_own(case, watch)?;
    let endings = watch.told.iter().filter(|(_, event)| watch.ends_with(event)).count();
    ensure(endings <= 1, thread, || format!("{watch} ended {endings} times"))
}

fn logs_are_their_jobs_own(case: &Case<'_>, watch: &Watch<'_>) -> Verdict {
    for (_, event) in &watch.told {
        let EventKind::ChecksFailed { checks, .. } = event else {
            continue;
        };
        for check in checks {
            if let (Some(log), Item::Red(id)) = (&check.log, failure(case, check)) {
                ensure(log.contains(&cause(id)), watch.thread, || {
                    format!("{watch} gave a log for job {id} that lacks its cause: {log:?}")
                })?;
            }
        }
    }
    Ok(())
}

/// Whether something that must last a while was told at once. A last look does not wait.
fn is_too_early(case: &Case<'_>, watch: &Watch<'_>, truth: &Truth, told_at: usize) -> bool {
    let is_last_look = watch
        .deadline
        .is_some_and(|deadline| case.latest_time(told_at) >= deadline);
    // The hold counts from the checks, which may be older than the end of a conflict that hid them.
    let moved = case
        .facts()
        .take(truth.place + 1)
        .filter(|(_, fact)| match (fact, &truth.item) {
            (Fact::Checks { head, .. }, Item::Green(commit)) => head == commit,
            _ => false,
        });
    let since = moved.last().map_or(truth.place, |(place, _)| place);
    truth.held && !is_last_look && !case.may_have_passed(SHORTEST_HOLD, since, told_at)
}
