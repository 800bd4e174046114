//! `wakeful why` in words: the answer first, and then what it rests on.

use std::collections::BTreeMap;

use wakeful_protocol::{
    CommandLine, Delivery, Diagnosis, Hold, Kind, Looks, ThreadView, Timestamp, WatchState, WatchView, duration, text,
};

use super::{count, headline, since, table, until, watch::titled};

pub(in crate::cli) fn why(diagnosis: &Diagnosis, now: Timestamp) -> String {
    let Diagnosis { watch, thread, .. } = diagnosis;
    let mut ignores = diagnosis.ignores.clone();
    let ignored = watch.current.ignored_remarks;
    ignores.extend(ignored.map(|ignored| format!("so far, {}", ignored.explain())));
    let sections = [
        format!("{} {}\n{}", watch.id, titled(watch), line(&answer(diagnosis, now))),
        section("How it stands", &standing(watch, now)),
        section("Its last looks, since the node started", &looks(&diagnosis.looks, now)),
        section("It ignores", &ignores),
        section("Its unsent news", &unsent(diagnosis)),
        headline(thread),
    ];
    Vec::from_iter(sections.into_iter().filter(|section| !section.is_empty())).join("\n\n")
}

fn line(words: &str) -> String {
    text::one_line(words, usize::MAX)
}

fn section(title: &str, lines: &[String]) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let lines = lines.iter().map(|line| format!("\n  {}", line.replace('\n', " ")));
    format!("{title}:{}", String::from_iter(lines))
}

/// Why the thread has not been woken, or when it was.
fn answer(diagnosis: &Diagnosis, now: Timestamp) -> String {
    let Diagnosis { watch, thread, .. } = diagnosis;
    let woke = match &watch.delivery {
        Some(Delivery::Held { why }) => {
            return format!(
                "It has news, which is held: {}. {}",
                why.explain(),
                cure(*why, diagnosis, now)
            );
        }
        Some(Delivery::Accepted { at }) => format!("Its last wake was accepted {}.", since(*at, now)),
        Some(Delivery::Offered { error: Some(error) }) => {
            return format!("It has news, but the offer of its wake failed, and is being retried: {error}");
        }
        Some(_) => return "Its wake has been offered, and nobody has accepted it yet.".into(),
        None => "It has sent no wake.".into(),
    };
    match (watch.state, &watch.last_error) {
        (WatchState::Pending, Some(error)) => format!("Its last look could not tell: {error}. {woke}"),
        (WatchState::Pending, None) if !thread.listening && thread.live_route().is_none() => format!(
            "It has no news. {woke} Nothing listens to its thread, so a wake would be held: {}",
            collect(thread)
        ),
        (WatchState::Pending, None) => format!("It has no news. {woke}"),
        (state, _) => {
            let reason = watch.reason.as_deref().unwrap_or(state.as_str());
            format!("It has ended: {}. {woke}", reason.trim_end_matches('.'))
        }
    }
}

fn collect(thread: &ThreadView) -> String {
    let command = CommandLine::new(["wakeful", "wait", "--thread", thread.id.as_str()], "");
    format!("`{command}` collects the wake, and `wakeful setup` connects an agent.")
}

fn cure(why: Hold, diagnosis: &Diagnosis, now: Timestamp) -> String {
    let thread = &diagnosis.thread;
    match why {
        Hold::NoConsumer if thread.live_route().is_some() => {
            "Open or resume the agent's session, and it gets the wake.".into()
        }
        Hold::NoConsumer => collect(thread),
        Hold::TurnRunning => "It goes when the turn ends, or an hour after the last word from the agent.".into(),
        Hold::TurnBlocked => "Open the agent, and answer what it asks.".into(),
        Hold::StoreFailing => "`wakeful status` has the cause.".into(),
        Hold::Lingering => {
            let at = diagnosis.lingers_until.unwrap_or(now);
            format!("It goes with the next wake, or alone {}.", until(at, now))
        }
        _ => "It goes by itself.".into(),
    }
}

fn standing(watch: &WatchView, now: Timestamp) -> Vec<String> {
    let current = &watch.current;
    let is_pending = watch.state == WatchState::Pending;
    let polls = watch.interval.filter(|_| is_pending && watch.kind != Kind::Run);
    let is_paused = is_pending && watch.kind == Kind::Output && watch.next_look.is_none();
    let facts = [
        (!current.summary.is_empty()).then(|| format!("it last saw: {}", current.summary)),
        current
            .directory
            .as_ref()
            .map(|path| format!("its command is `{}`, in {path}", watch.target)),
        polls.map(|every| format!("it looks every {}", duration::format(every))),
        watch.next_look.map(|at| format!("its next look is {}", until(at, now))),
        is_paused.then(|| "it does not run until its thread is idle, with no wake unaccepted".into()),
        watch
            .deadline
            .filter(|_| is_pending)
            .map(|at| format!("it expires {}", until(at, now))),
        watch.ended_at.map(|at| format!("{} {}", watch.state, since(at, now))),
    ];
    facts.into_iter().flatten().map(|fact| line(&fact)).collect()
}

fn looks(looks: &[Looks], now: Timestamp) -> Vec<String> {
    let row = |looks: &Looks| {
        let number = count(looks.count.into(), "look", "looks");
        vec![since(looks.at, now), number, looks.result.clone()]
    };
    table::align(&Vec::from_iter(looks.iter().rev().map(row)))
}

fn unsent(diagnosis: &Diagnosis) -> Vec<String> {
    let mut counts = BTreeMap::new();
    for event in diagnosis.unsent.iter().filter_map(|event| event.event_type()) {
        *counts.entry(event).or_insert(0) += 1;
    }
    counts
        .iter()
        .map(|(event, count)| format!("{count} × {event}"))
        .collect()
}
