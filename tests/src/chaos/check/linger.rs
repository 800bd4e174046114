//! How long minor news may wait for more, and that it does wait.

use std::time::Duration;

use wakeful_protocol::EventKind;

use super::{
    Case, Verdict, Watch, ensure,
    truth::{Item, Truth},
};
use crate::{
    chaos::{
        agent::thread_number,
        history::{Fact, Gate},
    },
    sim::HOUR,
};

const LONGEST_WAIT: Duration = HOUR.saturating_mul(4);
/// From this failure of one check on one head, they linger like edits.
const HOPELESS: usize = 6;

/// The time into the run at which a truth that a watch could see from `seen` has lingered long enough.
pub(super) fn released(
    case: &Case<'_>,
    watch: &Watch<'_>,
    truth: &Truth,
    truths: &[Truth],
    seen: Duration,
) -> Duration {
    let wait = *watch.linger.end();
    match (&truth.item, &case.history.entries[truth.place].fact) {
        (Item::Words(_), Fact::BotCommented { .. }) => seen + wait,
        (Item::Words(_), Fact::Edited { .. }) => seen + doubled(watch),
        (Item::Red(_), Fact::Checks { head, .. }) => {
            let is_earlier = |other: &&Truth| matches!(other.item, Item::Red(_)) && other.place < truth.place;
            let is_on_head = |other: &&Truth| is_about(case, other.place, head);
            match truths.iter().filter(is_earlier).filter(is_on_head).count() {
                0 => seen,
                earlier if earlier + 1 >= HOPELESS => seen + doubled(watch),
                _ => at_rest_since(case, head).map_or(seen + wait, |since| since.clamp(seen, seen + wait)),
            }
        }
        _ => seen,
    }
}

fn is_about(case: &Case<'_>, place: usize, commit: &str) -> bool {
    matches!(&case.history.entries[place].fact, Fact::Checks { head, .. } if head == commit)
}

/// The time from which nothing ran on a commit, if that lasted to the end.
fn at_rest_since(case: &Case<'_>, commit: &str) -> Option<Duration> {
    let (place, fact) = case
        .facts()
        .filter(|(place, _)| is_about(case, *place, commit))
        .last()?;
    matches!(fact, Fact::Checks { checks, .. } if checks.all != Gate::Pending).then(|| case.elapsed(place))
}

/// The longest that the wait of a watch can have become.
fn doubled(watch: &Watch<'_>) -> Duration {
    let is_like_an_edit = |event: &EventKind| match event {
        EventKind::Remark(remark) => remark.bot && remark.edited,
        EventKind::ChecksFailed { checks, .. } => checks.iter().all(|check| check.failures as usize >= HOPELESS),
        _ => false,
    };
    let wakes = watch.told.chunk_by(|a, b| a.0 == b.0);
    let doublings = wakes.filter(|wake| wake.iter().all(|(_, event)| is_like_an_edit(event)));
    doublings.fold(*watch.linger.end(), |wait, _| LONGEST_WAIT.min(2 * wait))
}

/// A wake that holds only bots' comments goes no sooner than one of them has waited.
pub(super) fn check(case: &Case<'_>) -> Verdict {
    for (place, wake) in case.taken() {
        let is_early = |event: &wakeful_protocol::Event| {
            let (EventKind::Remark(remark), Some(watch)) = (&event.kind, case.watches.get(&event.watch)) else {
                return false;
            };
            let has_waited = |since| case.may_have_passed(*watch.linger.start(), since, place);
            remark.bot && case.lasted(watch, place) && !first_untold_write(case, watch, place).is_some_and(has_waited)
        };
        ensure(!wake.events.iter().all(is_early), thread_number(&wake.thread), || {
            format!("wake {} held only bots' comments, and did not wait", wake.id)
        })?;
    }
    Ok(())
}

/// The place of the first thing that a bot wrote after the last of its words that a watch had told before a place.
fn first_untold_write(case: &Case<'_>, watch: &Watch<'_>, before: usize) -> Option<usize> {
    let writes = case.all(|fact| match fact {
        Fact::BotCommented { on, text } | Fact::Edited { on, text, .. } if on == watch.subject => Some(text),
        _ => None,
    });
    let was_told = |text: &String| {
        let mut earlier = watch.told.iter().filter(|(place, _)| *place < before);
        earlier.any(|(_, event)| matches!(event, EventKind::Remark(remark) if remark.snippet.as_ref() == Some(text)))
    };
    let untold = writes.iter().rev().take_while(|(_, text)| !was_told(text));
    untold.last().map(|(place, _)| *place)
}
