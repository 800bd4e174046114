//! Watches in words: what each last saw, when it looks next, and where its news is.

use wakeful_protocol::{
    Current, Delivery, Item, Kind, Repository, Started, ThreadView, Timestamp, WatchState, WatchView, duration, text,
};

use super::{fit, listing::indented, since, until};

const LABEL_COLUMNS: usize = 24;
const COMMAND_COLUMNS: usize = 32;

/// A watch in a listing: its id and name, how it stands, and a line for each thing that is unusual.
pub(super) fn entry(watch: &WatchView, now: Timestamp) -> Vec<String> {
    let current = &watch.current;
    let mut lines = vec![format!("{} {}", watch.id, titled(watch))];
    lines.push(match (watch.ended_at, watch.next_look) {
        (Some(at), _) => {
            let reason = watch.reason.as_ref().unwrap_or(&current.summary);
            format!("{} {}: {reason}", watch.state, since(at, now))
        }
        (None, Some(at)) if watch.kind == Kind::Timer && current.missed.is_none() => format!("due {}", until(at, now)),
        (None, Some(at)) => format!("{} · next look {}", current.summary, until(at, now)),
        (None, None) => current.summary.clone(),
    });
    lines.extend(merge(current).filter(|_| watch.ended_at.is_none()));
    match &watch.delivery {
        None | Some(Delivery::Accepted { .. }) => {}
        Some(unsent) => lines.push(format!("its wake is {}", delivery(unsent, now))),
    }
    lines.extend(watch.last_error.as_ref().map(|error| format!("last error: {error}")));
    lines.extend(watch.note.as_ref().map(|note| format!("note: {note}")));
    lines.extend(cut_command(watch).map(|command| format!("runs: {command}")));
    lines.extend(current.ignored_remarks.map(|ignored| ignored.explain()));
    if !current.missing_variables.is_empty() {
        let names = current.missing_variables.join(", ");
        lines.push(format!("lacks since a restart: {names}"));
    }
    lines
}

/// `merge: ready`, or `merge: blocked (checks, review required)`.
fn merge(current: &Current) -> Option<String> {
    let state = current.merge?;
    let blockers = current.blockers.iter().flatten();
    let blockers: Vec<_> = blockers.map(|blocker| blocker.as_str().replace('_', " ")).collect();
    Some(if blockers.is_empty() {
        format!("merge: {state}")
    } else {
        format!("merge: {state} ({})", blockers.join(", "))
    })
}

/// Its name, and its title if it has one.
pub(super) fn titled(watch: &WatchView) -> String {
    match &watch.current.title {
        Some(title) => format!("{} {}", name(watch), text::quoted(title, text::MAX_SNIPPET)),
        None => name(watch),
    }
}

/// A target on GitHub is spelt so that it can be pasted back. A command follows its label.
pub(in crate::cli) fn name(watch: &WatchView) -> String {
    let item = || {
        watch
            .target
            .parse()
            .ok()
            .map(|item: Item| short(&item.repository) + &item.reference())
    };
    let commit = || {
        let (repository, sha) = watch.target.rsplit_once("/commit/")?;
        Some(format!(
            "{} on {}@{}",
            watch.label.rsplit_once(" on ").map_or("CI", |(what, _)| what),
            short(&repository.parse().ok()?),
            text::short_sha(sha)
        ))
    };
    let name = match watch.kind {
        kind if kind.runs_commands() => Some(format!(
            "{} ({})",
            fit(&watch.label, LABEL_COLUMNS),
            fit(&watch.target, COMMAND_COLUMNS)
        )),
        Kind::Ci => commit(),
        Kind::Ticket => item().map(|item| format!("{}ticket {item}", if watch.attached { "attached " } else { "" })),
        Kind::Deploy | Kind::Release => {
            let repository = watch.target.parse().ok();
            repository.map(|repository| format!("{} in {}", watch.label, short(&repository)))
        }
        _ => item(),
    };
    name.unwrap_or_else(|| watch.label.clone())
}

fn short(repository: &Repository) -> String {
    let host = if repository.host() == "github.com" {
        String::new()
    } else {
        format!("{}/", repository.host())
    };
    format!("{host}{}/{}", repository.owner(), repository.name())
}

/// The command, if its watch's name does not hold all of it.
fn cut_command(watch: &WatchView) -> Option<&String> {
    (watch.kind.runs_commands() && is_cut(&watch.target, COMMAND_COLUMNS)).then_some(&watch.target)
}

fn is_cut(words: &str, columns: usize) -> bool {
    fit(words, columns) != fit(words, usize::MAX)
}

pub(super) fn delivery(delivery: &Delivery, now: Timestamp) -> String {
    match delivery {
        Delivery::Held { why } => format!("held: {}", why.explain()),
        Delivery::Offered { error: Some(error) } => format!("being retried: {error}"),
        Delivery::Accepted { at } => format!("accepted {}", since(*at, now)),
        _ => "offered, not accepted yet".into(),
    }
}

/// The answer to a start, for someone who stays to wait.
pub(in crate::cli) fn watching(started: &Started) -> String {
    let watch = &started.watch;
    let verb = if started.existing {
        "Already watching"
    } else {
        "Watching"
    };
    let mut words = format!(
        "{verb} {}: {}",
        name(watch),
        text::one_line(&watch.current.summary, 500)
    );
    if let Some(url) = &started.signal_url {
        words += &format!("\nA POST to {url} signals it.");
    }
    if let Some(standing) = wakeful_actors::standing(started) {
        words += &format!("\n{standing}");
    }
    if let Some(error) = &watch.last_error {
        words += &format!("\nThe last look failed: {}", text::one_line(error, 500));
    }
    if !started.ignored_options.is_empty() {
        words += &format!(
            "\nThe watch is unchanged, so this ignored: {}",
            started.ignored_options.join(", ")
        );
    }
    words
}

/// The answer to an edit: the watch's entry, and the options that an entry lacks.
pub(in crate::cli) fn edited(watch: &WatchView, now: Timestamp) -> String {
    let mut lines = vec![format!("Watch {} is changed.", watch.id)];
    lines.extend(indented(entry(watch, now), usize::MAX));
    if let Some(interval) = watch.interval {
        lines.push(format!("    every: {}", duration::format(interval)));
    }
    let deadline = watch.deadline.map_or_else(|| "none".into(), |at| until(at, now));
    lines.push(format!("    deadline: {deadline}"));
    lines.join("\n")
}

/// The answer to a cancel.
pub(in crate::cli) fn cancelled(watch: &WatchView) -> String {
    let ended = format!("Watch {} ({}) has ended: {}.", watch.id, watch.label, watch.state);
    match wakeful_actors::discarded(watch) {
        Some(discarded) => format!("{ended}\n{discarded}"),
        None => ended,
    }
}

/// The status line: news that is held, or else the watch that looks soonest, attached ones last.
pub(in crate::cli) fn progress(thread: &ThreadView, now: Timestamp) -> String {
    if let Some(held @ Delivery::Held { .. }) = thread.wakes.last().map(|wake| &wake.delivery) {
        return format!("a wake is {}", delivery(held, now));
    }
    let pending = thread.watches.iter().filter(|watch| watch.state == WatchState::Pending);
    let soonest = pending
        .clone()
        .min_by_key(|watch| (watch.attached, watch.next_look.unwrap_or(Timestamp::MAX)));
    let Some(watch) = soonest else {
        return "waiting".into();
    };
    let others = match pending.count() - 1 {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    let next = watch
        .next_look
        .map(|at| format!(" · next look {}", until(at, now)))
        .unwrap_or_default();
    format!(
        "waiting on {}{others}{next} · {}",
        name(watch),
        watch.last_error.as_ref().unwrap_or(&watch.current.summary)
    )
}

#[cfg(test)]
mod tests {
    use wakeful_protocol::{Hold, IgnoredRemarks, WakeView};

    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn pull(id: &str) -> WatchView {
        let mut watch = WatchView::new(id.parse().unwrap(), "t".parse().unwrap(), Kind::PullRequest, at(0));
        watch.target = "https://github.com/acme/app/pull/7".into();
        watch.current.summary = "lint\x1b[2J failed".into();
        watch.next_look = Some(at(145));
        watch
    }

    #[test]
    fn an_entry_explains_every_silence() {
        let mut ignored = IgnoredRemarks::default();
        ignored.own = 2;
        let mut watch = pull("w");
        watch.current.title = Some("Fix\x1b[2J\n\u{202e}it".into());
        watch.current.ignored_remarks = Some(ignored);
        watch.delivery = Some(Delivery::Held { why: Hold::TurnRunning });
        watch.last_error = Some("HTTP\n502".into());
        let expected = [
            "  w acme/app#7 “Fix it”",
            "    lint failed · next look in 45s",
            "    its wake is held: the turn is running",
            "    last error: HTTP 502",
            "    remarks ignored: 2 by this account",
        ];
        assert_eq!(Vec::from_iter(indented(entry(&watch, at(100)), 80)), expected);
    }

    #[test]
    fn each_kind_is_named_on_one_clean_line() {
        let named = |kind, label: &str, target: &str, attached| {
            let mut watch = pull("w");
            watch.kind = kind;
            watch.label = label.into();
            watch.target = target.into();
            watch.attached = attached;
            name(&watch)
        };
        assert_eq!(
            named(Kind::Ci, "", "https://github.com/a/b/commit/0123456789", false),
            "CI on a/b@0123456"
        );
        assert_eq!(
            named(Kind::Ticket, "", "https://github.com/a/b/issues/1", true),
            "attached ticket a/b#1"
        );
        assert_eq!(named(Kind::Cmd, "a command", "bin/x#1", false), "a command (bin/x#1)");
        assert_eq!(
            named(Kind::Output, "log", "cat\x1b[2J\n\u{202e}out", false),
            "log (cat out)"
        );
    }

    #[test]
    fn a_long_command_is_listed_below_its_row() {
        let mut watch = pull("w");
        watch.kind = Kind::Cmd;
        watch.target = "x".repeat(100);
        assert_eq!(entry(&watch, at(0))[2], format!("runs: {}", "x".repeat(100)));
    }

    #[test]
    fn the_status_line_puts_a_held_wake_first() {
        let mut thread = ThreadView::new("t".parse().unwrap());
        thread.watches = vec![pull("w1"), pull("w2")];
        assert_eq!(
            fit(&progress(&thread, at(100)), 80),
            "waiting on acme/app#7 and 1 more · next look in 45s · lint failed"
        );
        thread.wakes.push(WakeView::new(
            None,
            String::new(),
            Delivery::Held { why: Hold::TurnBlocked },
        ));
        assert_eq!(progress(&thread, at(100)), "a wake is held: the thread is blocked");
    }
}
