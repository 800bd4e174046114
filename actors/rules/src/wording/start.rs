//! The answers to a start and to an edit.

use std::time::Duration;

use wakeful_protocol::{Blocker, CommandLine, Gate, Kind, Merge, Own, Started, WatchState, WatchView, duration, text};

use super::{CLOSING, MAX_WAKE_BYTES, budget, events, missing_variables, name, now};

const STANDS: &str = "This stands already, and you will not be told it again:";

/// Says how things stand and what the agent should do. `own` is given for a watch that reads remarks, and
/// `run_limit` for a command that may not end within it. `unheard` says that its wake would reach nobody.
pub fn started(answer: &Started, own: Option<Own>, run_limit: Option<Duration>, unheard: bool) -> String {
    let opening = opening(answer);
    let mut closing = closing(answer, own, run_limit);
    closing.push(if unheard {
        how_to_collect(answer)
    } else {
        next_step(answer).into()
    });
    budget::fit(MAX_WAKE_BYTES, 1, |allowance| {
        let mut standing = events::lines(&answer.standing, &answer.watch, allowance);
        if !standing.is_empty() {
            standing.insert(0, STANDS.into());
        }
        [&opening[..], &standing, &closing].concat().join("\n")
    })
}

/// Only the work that a start found standing, for a caller who stays to wait. Internal.
pub fn standing(answer: &Started) -> Option<String> {
    let write = |allowance: &_| {
        let lines = events::lines(&answer.standing, &answer.watch, allowance).join("\n");
        format!("{STANDS}\n{lines}\n{CLOSING}")
    };
    (!answer.standing.is_empty()).then(|| budget::fit(MAX_WAKE_BYTES, 1, write))
}

pub fn edited(watch: &WatchView) -> String {
    let mut lines = vec![format!("Changed the watch {} on {}.", watch.id, name(watch))];
    lines.extend(pace(watch));
    lines.join("\n")
}

fn opening(answer: &Started) -> Vec<String> {
    let watch = &answer.watch;
    let mut lines = vec![if answer.existing {
        format!("Already watching {} as {}, which is unchanged.", name(watch), watch.id)
    } else {
        format!("Watching {} as {}.", name(watch), watch.id)
    }];
    if !answer.ignored_options.is_empty() {
        lines.push(format!(
            "Ignored: {}. To change those, edit the watch, or cancel it and start again.",
            answer.ignored_options.join(", ")
        ));
    }
    lines
}

fn closing(answer: &Started, own: Option<Own>, run_limit: Option<Duration>) -> Vec<String> {
    let watch = &answer.watch;
    let mut lines = Vec::new();
    if watch.interval.is_some() || watch.current.missed.is_some() {
        lines.push(now(watch));
        let error = watch.last_error.as_ref();
        lines.extend(error.map(|error| format!("The last look could not tell: {error}")));
    }
    lines.extend(pace(watch));
    lines.extend(hints(answer));
    lines.extend(missing_variables(watch));
    lines.extend(run_limit.map(|limit| {
        format!(
            "A command that takes over {} will be killed and run again each time. For a long job, cancel this and \
             use `wakeful watch run` or the tool watch_run.",
            duration::format(limit)
        )
    }));
    let account = answer.account.as_deref().unwrap_or("the token's account");
    lines.extend(own.map(|own| match own {
        Own::Marked => {
            format!("Add <!-- wakeful --> to each remark that you write: only those of {account} are ignored.")
        }
        _ => format!("Remarks by {account} are ignored."),
    }));
    if !answer.standing.is_empty() {
        lines.push(CLOSING.into());
    }
    lines
}

fn pace(watch: &WatchView) -> Option<String> {
    if watch.state != WatchState::Pending {
        return None;
    }
    let until = watch
        .deadline
        .map_or_else(|| "with no deadline".into(), |at| format!("until {at:.0}"));
    Some(match watch.interval {
        _ if watch.kind == Kind::Run => format!("It may run {until}, and is then ended."),
        Some(every) => format!("It looks every {}, {until}.", duration::format(every)),
        None if watch.kind == Kind::Timer && watch.current.missed.is_none() => return None,
        None => format!("The watch goes on {until}."),
    })
}

/// How to signal a watch or to see what its command prints, and a warning for a schedule that comes too late.
fn hints(answer: &Started) -> Vec<String> {
    let watch = &answer.watch;
    let mut lines = Vec::new();
    if watch.kind == Kind::Run {
        lines.push(format!("`wakeful logs {}` shows its output.", watch.id));
    }
    if watch.kind == Kind::Signal && watch.state == WatchState::Pending {
        let words = ["wakeful", "signal", &watch.target, "--thread", watch.thread.as_str()];
        let command = CommandLine::new(words, "");
        let thread = text::quoted(watch.thread.as_str(), usize::MAX);
        lines.push(format!(
            "A person sends it with `{command}`, and an agent with send_signal to the thread {thread}."
        ));
    }
    if watch.current.missed.is_some() && watch.deadline.is_some() && watch.next_look >= watch.deadline {
        lines.push(
            "Its first time comes after its deadline, so it will only expire. Edit it to have no deadline.".into(),
        );
    }
    let url = answer.signal_url.as_ref();
    lines.extend(
        url.map(|url| format!("A POST to {url} sends it too. That address is a secret, and is given only once.")),
    );
    lines
}

fn how_to_collect(answer: &Started) -> String {
    let watch = &answer.watch;
    let command = CommandLine::new(["wakeful", "wait", "--thread", watch.thread.as_str()], "");
    let first = if watch.state == WatchState::Pending && (!answer.standing.is_empty() || shows_work(watch)) {
        "Deal with what stands first, since no wake will come for it. "
    } else {
        ""
    };
    format!(
        "{first}Nothing listens to this thread yet, so its wake is kept until `{command}` collects it. Run that, or end \
         your turn if something else will. `wakeful setup` connects an agent, which is then woken by itself."
    )
}

fn next_step(answer: &Started) -> &'static str {
    let watch = &answer.watch;
    match watch.state {
        WatchState::Pending if watch.attached => "It is attached: nobody waits on it, and changes wake the thread.",
        WatchState::Pending if !answer.standing.is_empty() || shows_work(watch) => {
            "Deal with what stands first, since no wake will come for it. Then end your turn, and do not poll: you will \
             be woken when there is news."
        }
        WatchState::Pending => "End your turn now, and do not poll: you will be woken when there is news.",
        _ => "That is settled already. End your turn now: the wake is on its way.",
    }
}

/// Whether a pull request waits for its agent, and not for anyone else.
fn shows_work(watch: &WatchView) -> bool {
    use Blocker::{Behind, ChangesRequested, Conflict, UnresolvedThreads};
    let current = &watch.current;
    let Some(blockers) = &current.blockers else {
        return false;
    };
    let is_work = |blocker: &Blocker| matches!(blocker, Conflict | Behind | ChangesRequested | UnresolvedThreads);
    let may_merge = blockers.is_empty() && current.merge != Some(Merge::Queued) && current.checks == Some(Gate::Passed);
    may_merge || current.checks == Some(Gate::Failed) || blockers.iter().any(is_work)
}
