//! What one watch owed its thread, by the world's account alone: all of it in the end, and promptly in the calm.

use wakeful_protocol::EventKind;

use super::{
    Case, Verdict, Watch, ensure, linger,
    news::items,
    truth::{Item, Truth},
};
use crate::chaos::{
    history::{Fact, Subject},
    world::has_rules,
};

/// The time for which the run goes on in real steps after its idle stretch.
const LAST_CALM: std::time::Duration = std::time::Duration::from_secs(300);

pub(super) fn check(case: &Case<'_>, watch: &Watch<'_>, truths: &[Truth]) -> Verdict {
    if watch.answered.is_none() || watch.interrupted.is_some() {
        return Ok(());
    }
    let thread = watch.thread;
    ensure(watch.ending().is_some() || watch.attached, thread, || {
        format!("{watch} is past its deadline, and its thread was never told that it had ended")
    })?;
    let has_result = truths
        .iter()
        .any(|truth| truth.stands() && !truth.doubtful && truth.item == Item::Result);
    let expired = watch.has_told(|event| matches!(event, EventKind::Expired { .. }));
    ensure(!(has_result && expired && saw_it_out(case, watch)), thread, || {
        format!("{watch} expired, though what it waited for had happened")
    })?;

    let told = told_items(case, watch);
    for truth in truths.iter().filter(|truth| is_news(case, watch, truth, truths)) {
        let item = &truth.item;
        let told_at = told.iter().find(|(_, other)| other == item).map(|(place, _)| *place);
        ensure(
            told_at.is_some() || !is_owed_in_the_end(case, watch, truth),
            thread,
            || format!("{watch} never told {item:?}"),
        )?;
        if let Some(due) = due_in_the_calm(case, watch, truth, truths) {
            ensure(told_at.is_some_and(|place| place < due), thread, || {
                format!("{watch} did not tell {item:?} within two intervals and any lingering, though all was calm")
            })?;
        }
    }
    Ok(())
}

fn told_items(case: &Case<'_>, watch: &Watch<'_>) -> Vec<(usize, Item)> {
    let items = |event: &EventKind| match event {
        _ if watch.fires_with(event) => vec![Item::Result],
        // A pull request's `no_checks` has other causes too, so it is not among the items that must be true.
        EventKind::NoChecks { head, .. } => vec![Item::Skipped(head.clone())],
        _ => items(case, watch, event),
    };
    watch
        .told
        .iter()
        .flat_map(|&(place, event)| items(event).into_iter().map(move |item| (place, item)))
        .collect()
}

/// Whether a watch that sees a truth has to tell it.
fn is_news(case: &Case<'_>, watch: &Watch<'_>, truth: &Truth, truths: &[Truth]) -> bool {
    let Some((answered, read)) = watch.answered else {
        return false;
    };
    match truth.item {
        _ if truth.doubtful => false,
        _ if watch.fires_once() => truth.item == Item::Result,
        _ if truth.place < answered => false,
        // With no first look, remarks are dated against a clock that may since have been set.
        Item::Words(_) => read || !case.clock_was_set(watch.asked),
        Item::Draft => false,
        // Only a look that saw a blocker makes it news. Where there are rules, GitHub may block for reasons of its own.
        Item::Mergeable(ref head) => {
            let was_lifted = |blocker: &Truth| {
                matches!(blocker.item, Item::Conflict | Item::Draft)
                    && blocker.until == Some(truth.place)
                    && was_seen(case, watch, blocker.place, truth.place)
            };
            let is_green = |green: &Truth| {
                green.item == Item::Green(head.clone()) && !green.held && green.place < truth.place && green.stands()
            };
            matches!(*watch.subject, Subject::Pull(pull) if !has_rules(pull))
                && truths.iter().any(was_lifted)
                && truths.iter().any(is_green)
        }
        // One from before its head was first seen may be about an earlier head.
        Item::Reaction(_) => {
            let is_push =
                |fact: &Fact| matches!(fact, Fact::Pushed { pull, .. } if *watch.subject == Subject::Pull(*pull));
            let pushes = case.facts().take(truth.place).filter(|(_, fact)| is_push(fact));
            let pushed = pushes.last().map_or(0, |(place, _)| place);
            was_seen(case, watch, pushed, truth.place) && !case.clock_was_set(0)
        }
        // Left and regained between two looks, it was never seen to change.
        Item::Green(_) | Item::Conflict => !truths
            .iter()
            .any(|earlier| earlier.item == truth.item && earlier.place < answered),
        _ => true,
    }
}

/// Whether a watch must have had a good look between two places.
fn was_seen(case: &Case<'_>, watch: &Watch<'_>, from: usize, to: usize) -> bool {
    watch.answered.is_some_and(|(answered, _)| {
        case.elapsed(from.max(answered).max(case.calm)) + 2 * watch.every <= case.elapsed(to)
    })
}

/// A watch that gave up, or whose deadline came before the calm had done its work, has said so and owes no more.
fn saw_it_out(case: &Case<'_>, watch: &Watch<'_>) -> bool {
    let outlasts = |deadline| (0..=case.idled).all(|place| case.latest_time(place) + LAST_CALM < deadline);
    watch.deadline.is_none_or(outlasts) && !watch.has_told(|event| matches!(event, EventKind::GaveUp { .. }))
}

fn is_owed_in_the_end(case: &Case<'_>, watch: &Watch<'_>, truth: &Truth) -> bool {
    let could_see = case.lasted(watch, case.settled) && !is_spoiled_in_the_calm(case, watch.subject);
    let is_owed = match (&truth.item, watch.told.last_chunk()) {
        // One that ended while its remarks could not be read has said so.
        (Item::Words(_), Some([(_, EventKind::Degraded { .. }), (_, EventKind::Merged(_))])) => false,
        (Item::Words(_), _) => {
            let merged = watch.has_told(|event| matches!(event, EventKind::Merged(_)));
            could_see || merged || saw_it_out(case, watch)
        }
        (Item::Result, _) => saw_it_out(case, watch) && truth.place < case.idled,
        _ => could_see,
    };
    is_owed && truth.stands()
}

/// The place by which a truth had to be told, if it lasted that long in the calm and so did the watch.
fn due_in_the_calm(case: &Case<'_>, watch: &Watch<'_>, truth: &Truth, truths: &[Truth]) -> Option<usize> {
    let (answered, _) = watch.answered?;
    let (since, intervals) = match held_since(case, watch, truth, truths) {
        // It is news only an interval after it was seen.
        Some(place) => (place, 3),
        None => (truth.place, 2),
    };
    let seen = case.elapsed(since.max(answered).max(case.calm));
    let due = case.place_at(linger::released(case, watch, truth, truths, seen) + intervals * watch.every);
    let lasts = truth.until.is_none_or(|until| until > due) && case.lasted(watch, due);
    (due <= case.idled && lasts && !is_spoiled_in_the_calm(case, watch.subject)).then_some(due)
}

/// If a truth is news only once its checks have stood still for a while, the place at which they last moved.
fn held_since(case: &Case<'_>, watch: &Watch<'_>, truth: &Truth, truths: &[Truth]) -> Option<usize> {
    let holds_the_result = |other: &&Truth| watch.fires_once() && other.held && other.place >= truth.place;
    let held = if truth.held {
        truth
    } else {
        truths.iter().find(holds_the_result)?
    };
    let (Item::Skipped(commit) | Item::Green(commit)) = &held.item else {
        return None;
    };
    let moves = case
        .facts()
        .filter(|(_, fact)| matches!(fact, Fact::Checks { head, .. } if head == commit));
    moves.map(|(place, _)| place.max(truth.place)).last()
}

fn is_spoiled_in_the_calm(case: &Case<'_>, subject: &Subject) -> bool {
    case.between(case.healed..case.calm)
        .any(|entry| matches!(&entry.fact, Fact::Spoiled(bad, _) if bad == subject))
}
