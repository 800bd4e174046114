//! What one watch told: all of it true, none of it twice, and nothing that was owed left out.

use wakeful_protocol::{EventKind, GiveUp, WatchState};

use super::{Case, Verdict, Watch, ensure};
use crate::chaos::history::{Fact, Order, Subject};

/// The time for which the run goes on in real steps after its idle stretch.
const LAST_CALM: std::time::Duration = std::time::Duration::from_secs(300);

/// A piece of news, named so that the world's account and a wake can be compared.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Item {
    /// A remark, a title or an output. The world never uses the same words twice.
    Words(String),
    /// The run of a job that failed.
    Red(String),
    Green(String),
    Conflict,
    /// What the watch was waiting for, other than checks.
    Result,
}

/// Something that became true in the world.
struct Truth {
    place: usize,
    item: Item,
    /// Whether it was never outdated.
    stands: bool,
}

fn items(event: &EventKind) -> Vec<Item> {
    let job = |url: &Option<String>| {
        Item::Red(url.as_deref().and_then(|url| url.rsplit('/').next()).unwrap_or_default().into())
    };
    vec![match event {
        EventKind::Remark(remark) => Item::Words(remark.snippet.clone().unwrap_or_default()),
        EventKind::TitleChanged(change) => Item::Words(change.title.clone().unwrap_or_default()),
        EventKind::Output { text } => Item::Words(text.clone()),
        EventKind::ChecksFailed { checks, .. } => return checks.iter().map(|check| job(&check.url)).collect(),
        EventKind::ChecksPassed { head } => Item::Green(head.clone()),
        EventKind::Conflict { .. } => Item::Conflict,
        EventKind::Merged(_) | EventKind::Exited { .. } | EventKind::Timer { .. } => Item::Result,
        _ => return Vec::new(),
    }]
}

/// Replays the world as it bears on one subject.
fn truths(case: &Case<'_>, subject: &Subject) -> Vec<Truth> {
    let mut truths: Vec<Truth> = Vec::new();
    let mut head = if let Subject::Commit(sha) = subject { Some(sha) } else { None };
    let is_check = |item: &Item| matches!(item, Item::Red(_) | Item::Green(_));
    for (place, fact) in case.facts() {
        // What holds from here on, and which sort of item that is a whole account of.
        let (holds, sort): (_, fn(&Item) -> bool) = match (fact, subject) {
            (Fact::Pushed { pull, head: sha }, Subject::Pull(mine)) if pull == mine => {
                head = Some(sha);
                (Vec::new(), is_check)
            }
            (Fact::Checks { head: sha, green, all_green, failed }, _) if Some(sha) == head => {
                let green = if matches!(subject, Subject::Commit(_)) { all_green } else { green };
                (
                    failed.iter().cloned().map(Item::Red).chain(green.then(|| Item::Green(sha.clone()))).collect(),
                    is_check,
                )
            }
            (Fact::Conflicting(pull, is), Subject::Pull(mine)) if pull == mine => {
                (is.then_some(Item::Conflict).into_iter().collect(), |item| *item == Item::Conflict)
            }
            (Fact::Remark { on, text, own: false }, _) if on == subject => (vec![Item::Words(text.clone())], |_| false),
            (Fact::Retitled(issue, text), Subject::Issue(mine)) if issue == mine => {
                (vec![Item::Words(text.clone())], |_| false)
            }
            (Fact::Printed(which, text), Subject::Output(mine)) if which == mine => {
                (vec![Item::Words(text.clone())], |_| true)
            }
            (Fact::Merged(other), Subject::Pull(mine)) | (Fact::Ready(other), Subject::Probe(mine))
                if other == mine =>
            {
                (vec![Item::Result], |_| false)
            }
            (_, Subject::Time(due)) if case.latest_time(place) >= *due => (vec![Item::Result], |_| false),
            _ => continue,
        };
        truths
            .iter_mut()
            .filter(|truth| sort(&truth.item) && !holds.contains(&truth.item))
            .for_each(|truth| truth.stands = false);
        for item in holds {
            if !truths.iter().any(|truth| truth.stands && truth.item == item) {
                truths.push(Truth { place, item, stands: true });
            }
        }
    }
    truths
}

pub(super) fn check(case: &Case<'_>, watch: &Watch<'_>) -> Verdict {
    let (thread, name) = (watch.thread, format!("watch {} ({})", watch.number, watch.at_the_end.id));
    let truths = truths(case, watch.subject);
    let fires_once = matches!(watch.subject, Subject::Commit(_) | Subject::Probe(_) | Subject::Time(_));
    let had_baseline = !fires_once && watch.answered.is_some_and(|(_, read)| read);

    let mut told = Vec::new();
    for (place, item) in
        watch.told.iter().flat_map(|(place, event)| items(event).into_iter().map(move |item| (*place, item)))
    {
        let shown = || truths.iter().filter(|truth| truth.item == item && truth.place <= place);
        ensure(shown().next().is_some(), thread, || format!("{name} told {item:?}, which the world never showed"))?;
        told.push(item.clone());
        let occasions = shown().filter(|truth| !had_baseline || truth.place > watch.asked).count();
        let times = told.iter().filter(|other| **other == item).count();
        ensure(times <= occasions, thread, || {
            format!("{name} told {item:?} {times} times, and it was news {occasions} times")
        })?;
    }

    for (place, event) in &watch.told {
        ensure(has_cause(case, watch, *place, event), thread, || format!("{name} ended with no cause: {event:?}"))?;
    }
    let ends = |event: &EventKind| match event {
        EventKind::Expired { .. } | EventKind::GaveUp { .. } => true,
        _ => items(event).iter().any(|item| fires_once || *item == Item::Result),
    };
    let endings = watch.told.iter().filter(|(_, event)| ends(event)).count();
    ensure(endings <= 1, thread, || format!("{name} ended {endings} times"))?;
    let Some((answered, read)) = watch.answered.filter(|_| !watch.interrupted) else { return Ok(()) };
    let state = watch.at_the_end.state;
    let lasts = watch.at_the_end.attached && state == WatchState::Pending;
    ensure(endings == 1 || lasts, thread, || {
        format!("{name} is {state}, and its thread was never told that it had ended")
    })?;

    // A watch that gave up, or whose deadline came before the calm had done its work, has said so and owes no more.
    let (idled, _) = case.first(|fact| matches!(fact, Fact::Idled(_)).then_some(())).unwrap();
    let outlasted =
        watch.deadline.is_none_or(|deadline| (0..=idled).all(|place| case.latest_time(place) + LAST_CALM < deadline));
    let told_one = |is: fn(&EventKind) -> bool| watch.told.iter().any(|(_, event)| is(event));
    let saw_it_out = outlasted && !told_one(|event| matches!(event, EventKind::GaveUp { .. }));
    let is_result = |truth: &Truth| {
        truth.stands && (truth.item == Item::Result || (fires_once && matches!(truth.item, Item::Green(_))))
    };
    let missed =
        saw_it_out && truths.iter().any(is_result) && told_one(|event| matches!(event, EventKind::Expired { .. }));
    ensure(!missed, thread, || format!("{name} expired, though what it waited for had happened"))?;
    let merged = matches!(watch.subject, Subject::Pull(_)) && told.contains(&Item::Result);
    // With no first look, remarks are dated against a clock that may since have been set.
    let words_are_owed = read || !clock_was_set(case, watch.asked);
    // One that ended while its remarks could not be read has said so.
    let words_are_owed = words_are_owed && !(merged && told_one(|event| matches!(event, EventKind::Degraded { .. })));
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
        ensure(!owed || told.contains(&truth.item), thread, || format!("{name} never told {:?}", truth.item))?;
    }
    Ok(())
}

fn clock_was_set(case: &Case<'_>, since: usize) -> bool {
    case.facts().skip(since).any(|(_, fact)| matches!(fact, Fact::ClockSet(_)))
}

/// Whether the history explains an event that ends a watch without its result.
fn has_cause(case: &Case<'_>, watch: &Watch<'_>, told_at: usize, event: &EventKind) -> bool {
    let mut before = case.facts().take(told_at).map(|(_, fact)| fact);
    match event {
        EventKind::Expired { .. } => {
            watch.deadline.is_some_and(|at| (watch.asked..=told_at).any(|place| case.latest_time(place) >= at))
        }
        EventKind::GaveUp { reason: GiveUp::WakeLimit, .. } => watch.told.len() > 10,
        EventKind::GaveUp { reason: GiveUp::AccessLost, .. } => {
            before.any(|fact| *fact == Fact::Ordered(watch.thread, Order::Restrict(true)))
        }
        EventKind::GaveUp { .. } => before.any(|fact| matches!(fact, Fact::Fault(_) | Fact::Panic(_))),
        _ => true,
    }
}
