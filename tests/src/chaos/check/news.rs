//! What one watch told: all of it true, none of it twice, and nothing that was owed left out.

use wakeful_protocol::{Check, EventKind, GiveUp, WatchState};

use super::{
    Case, Verdict, Watch, ensure,
    truth::{Item, Truth, truths},
};
use crate::chaos::history::{Fact, Order, Subject};

/// The time for which the run goes on in real steps after its idle stretch.
const LAST_CALM: std::time::Duration = std::time::Duration::from_secs(300);

/// How long green is held on a commit that has no workflow run, less the second that GitHub's times may round away.
const SHORTEST_HOLD: std::time::Duration = std::time::Duration::from_secs(29);

fn items(case: &Case<'_>, watch: &Watch<'_>, event: &EventKind) -> Vec<Item> {
    vec![match event {
        EventKind::Remark(remark) => Item::Words(remark.snippet.clone().unwrap_or_default()),
        EventKind::TitleChanged(change) => Item::Words(change.title.clone().unwrap_or_default()),
        EventKind::Output { text } => Item::Words(text.clone()),
        EventKind::ChecksFailed { checks, .. } => return checks.iter().map(|check| failure(case, check)).collect(),
        EventKind::ChecksPassed { head } => Item::Green(head.clone()),
        EventKind::NoChecks { head, .. } if matches!(watch.subject, Subject::Commit(_)) => Item::Skipped(head.clone()),
        EventKind::Conflict { .. } => Item::Conflict,
        EventKind::Merged(_) | EventKind::Exited { .. } | EventKind::Timer { .. } => Item::Result,
        _ => return Vec::new(),
    }]
}

/// The failure that a check's link leads to, which is an old one if its job was only carried along.
fn failure(case: &Case<'_>, check: &Check) -> Item {
    let id = check.url.as_deref().and_then(|url| url.rsplit('/').next()?.parse().ok()).unwrap_or_default();
    let carried = case.first(|fact| match *fact {
        Fact::Carried { failure, as_job } if as_job == id => Some(failure),
        _ => None,
    });
    Item::Red(carried.map_or(id, |(_, failure)| failure))
}

pub(super) fn check(case: &Case<'_>, watch: &Watch<'_>) -> Verdict {
    let thread = watch.thread;
    let truths = truths(case, watch.subject);
    let fires_once = matches!(watch.subject, Subject::Commit(_) | Subject::Probe(_) | Subject::Time(_));
    let had_baseline = !fires_once && watch.answered.is_some_and(|(_, read)| read);

    let items = |event: &EventKind| items(case, watch, event);
    let mut told = Vec::new();
    for (place, item) in
        watch.told.iter().flat_map(|(place, event)| items(event).into_iter().map(move |item| (*place, item)))
    {
        let shown = || truths.iter().filter(|truth| truth.item == item && truth.place <= place);
        ensure(shown().next().is_some(), thread, || format!("{watch} told {item:?}, which the world never showed"))?;
        ensure(shown().any(|truth| !is_too_early(case, watch, truth, place)), thread, || {
            format!("{watch} told {item:?} before it had lasted")
        })?;
        told.push(item.clone());
        // What was still being held at the start is not part of the baseline.
        let occasions = shown().filter(|truth| !had_baseline || truth.held || truth.place > watch.asked).count();
        let times = told.iter().filter(|other| **other == item).count();
        ensure(times <= occasions, thread, || {
            format!("{watch} told {item:?} {times} times, and it was news {occasions} times")
        })?;
    }

    for (place, event) in &watch.told {
        ensure(has_cause(case, watch, *place, event), thread, || format!("{watch} ended with no cause: {event:?}"))?;
    }
    let ends = |event: &EventKind| match event {
        EventKind::Expired { .. } | EventKind::GaveUp { .. } => true,
        _ => items(event).iter().any(|item| fires_once || *item == Item::Result),
    };
    let endings = watch.told.iter().filter(|(_, event)| ends(event)).count();
    ensure(endings <= 1, thread, || format!("{watch} ended {endings} times"))?;
    let Some((answered, read)) = watch.answered.filter(|_| !watch.interrupted) else { return Ok(()) };
    let state = watch.at_the_end.state;
    let lasts = watch.at_the_end.attached && state == WatchState::Pending;
    ensure(endings == 1 || lasts, thread, || {
        format!("{watch} is {state}, and its thread was never told that it had ended")
    })?;

    // A watch that gave up, or whose deadline came before the calm had done its work, has said so and owes no more.
    let (idled, _) = case.first(|fact| matches!(fact, Fact::Idled(_)).then_some(())).unwrap();
    let outlasted =
        watch.deadline.is_none_or(|deadline| (0..=idled).all(|place| case.latest_time(place) + LAST_CALM < deadline));
    let told_one = |is: fn(&EventKind) -> bool| watch.told.iter().any(|(_, event)| is(event));
    let saw_it_out = outlasted && !told_one(|event| matches!(event, EventKind::GaveUp { .. }));
    let is_result = |truth: &Truth| truth.stands && truth.item == Item::Result;
    let missed =
        saw_it_out && truths.iter().any(is_result) && told_one(|event| matches!(event, EventKind::Expired { .. }));
    ensure(!missed, thread, || format!("{watch} expired, though what it waited for had happened"))?;
    let merged = matches!(watch.subject, Subject::Pull(_)) && told.contains(&Item::Result);
    // With no first look, remarks are dated against a clock that may since have been set.
    let words_are_owed = read || !case.clock_was_set(watch.asked);
    // One that ended while its remarks could not be read has said so.
    let words_are_owed = words_are_owed && !(merged && told_one(|event| matches!(event, EventKind::Degraded { .. })));
    // A pull request's `no_checks` has other causes too, so it was not among the items.
    told.extend(watch.told.iter().filter_map(|(_, event)| match event {
        EventKind::NoChecks { head, .. } => Some(Item::Skipped(head.clone())),
        _ => None,
    }));
    for truth in truths.iter().filter(|truth| truth.place > answered && truth.stands && !fires_once) {
        let owed = match truth.item {
            Item::Words(_) => words_are_owed && (saw_it_out || watch.pending_when_settled || merged),
            // Left and regained between two looks, it was never seen to change.
            Item::Green(_) | Item::Conflict
                if truths.iter().any(|earlier| earlier.item == truth.item && earlier.place < answered) =>
            {
                false
            }
            Item::Result => saw_it_out,
            _ => watch.pending_when_settled,
        };
        ensure(!owed || told.contains(&truth.item), thread, || format!("{watch} never told {:?}", truth.item))?;
    }
    Ok(())
}

/// Whether something that must last a while was told at once. A last look does not wait.
fn is_too_early(case: &Case<'_>, watch: &Watch<'_>, truth: &Truth, told_at: usize) -> bool {
    let is_last_look = watch.deadline.is_some_and(|deadline| case.latest_time(told_at) >= deadline);
    truth.held && !is_last_look && !case.may_have_passed(SHORTEST_HOLD, truth.place, told_at)
}

/// Whether the history explains an event that ends a watch without its result.
fn has_cause(case: &Case<'_>, watch: &Watch<'_>, told_at: usize, event: &EventKind) -> bool {
    let mut before = case.facts().take(told_at).map(|(_, fact)| fact);
    match event {
        EventKind::Expired { .. } => {
            watch.deadline.is_some_and(|at| (watch.asked..=told_at).any(|place| case.latest_time(place) >= at))
        }
        EventKind::GaveUp { reason: GiveUp::WakeLimit, .. } => {
            // Only bots edit here, and their edits do not count.
            let counts = |event: &EventKind| !matches!(event, EventKind::Remark(remark) if remark.edited);
            watch.told.iter().filter(|(_, event)| counts(event)).count() > 10
        }
        EventKind::GaveUp { reason: GiveUp::AccessLost, .. } => {
            before.any(|fact| *fact == Fact::Ordered(watch.thread, Order::Restrict(true)))
        }
        EventKind::GaveUp { .. } => before.any(|fact| matches!(fact, Fact::Fault(_) | Fact::Panic(_))),
        _ => true,
    }
}
