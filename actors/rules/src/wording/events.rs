//! Each event as lines of a wake.

use std::time::Duration;

use wakeful_protocol::{Change, EventKind, GiveUp, Kind, WatchView, duration, text, text::short_sha};

use super::{
    budget::Allowance,
    endings, failures,
    failures::described,
    quote::{fenced, link, quote},
    remarks,
};

/// A list stops here, and counts the rest.
const MAX_ITEMS: usize = 10;
const MAX_CAUSE: usize = 1000;
/// The most characters in the line that says how things stand.
pub const MAX_SUMMARY: usize = 1200;

/// People's verdicts, failed checks, passed checks, other changes in their order, remarks, and the end.
pub(super) fn lines(events: &[EventKind], watch: &WatchView, allowance: &Allowance) -> Vec<String> {
    let mut failed = vec![];
    let mut passed = vec![];
    let mut said = vec![];
    let mut changes = vec![];
    let mut ending = vec![];
    let mut unread_remarks = 0;
    for event in events {
        match event {
            EventKind::ChecksFailed { head, checks } => {
                let heading = format!("Checks failed on {}:", short_sha(head));
                failed.extend(failures::lines(heading, checks, watch, allowance.failures));
            }
            EventKind::ChecksPassed { head } => passed.push(green(head, watch)),
            EventKind::Remark(remark) => said.push(remark),
            EventKind::MoreRemarks { count } => unread_remarks += *count as usize,
            EventKind::Expired { last_seen } if watch.kind == Kind::Run => {
                ending.push(endings::cut_short("The deadline passed", last_seen, watch));
            }
            EventKind::GaveUp {
                reason: GiveUp::Lost,
                cause,
            } => {
                ending.push(endings::cut_short("The command is lost", cause, watch));
            }
            EventKind::Expired { .. } | EventKind::GaveUp { .. } => ending.push(sentence(event)),
            _ => changes.push(sentence(event)),
        }
    }
    // The latest say how things stand now.
    let earlier = changes.len().saturating_sub(MAX_ITEMS);
    changes.splice(
        ..earlier,
        (earlier > 0).then(|| format!("There were {earlier} earlier changes, and then:")),
    );
    let was_ejected = events
        .iter()
        .any(|event| matches!(event, EventKind::QueueRemoved { .. }));
    let in_queue = &watch.current.queue_checks;
    if was_ejected && !in_queue.is_empty() {
        let heading = "These checks failed in the queue:".into();
        changes.extend(failures::lines(heading, in_queue, watch, allowance.failures));
    }
    let verdicts = remarks::verdicts(&said, allowance);
    let others = remarks::others(&said, unread_remarks, watch, allowance);
    [verdicts, failed, passed, changes, others, ending].concat()
}

fn green(head: &str, watch: &WatchView) -> String {
    let counts = watch.current.counts.unwrap_or_default();
    let head = short_sha(head);
    let gate = if counts.failed + counts.pending > 0 {
        "The required checks"
    } else {
        "Checks"
    };
    match counts.skipped {
        0 => format!("{gate} passed on {head}."),
        all if all == counts.passed => format!("{gate} passed on {head}, but only because they were skipped."),
        some => format!(
            "{gate} passed on {head}: {} ran, and {some} skipped.",
            counts.passed - some
        ),
    }
}

fn list(heading: String, items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(MAX_ITEMS);
    let items = items
        .take(MAX_ITEMS)
        .chain((more > 0).then(|| format!("and {more} more")));
    items.fold(heading, |list, item| format!("{list}\n- {item}"))
}

fn sentence(event: &EventKind) -> String {
    match event {
        EventKind::NoChecks { head, missing } if missing.is_empty() => {
            format!(
                "The tests have not run on {}, and nothing is running. That is not a pass.",
                short_sha(head)
            )
        }
        EventKind::NoChecks { head, missing } => {
            let heading = format!(
                "Nothing is running on {}, and these required checks have not reported:",
                short_sha(head)
            );
            list(heading, missing.iter().map(|name| quote(name)))
        }
        EventKind::ApprovalNeeded { head } => {
            let who = "a maintainer, or the reviewer of an environment";
            format!(
                "A workflow on {} cannot go on until it is approved by {who}. Tell the user.",
                short_sha(head)
            )
        }
        EventKind::Stalled { head, checks } => {
            let heading = format!(
                "These checks on {} have not been seen to move for a long time:",
                short_sha(head)
            );
            list(heading, checks.iter().map(described))
        }
        EventKind::CheckFinished { head, checks } => {
            let heading = format!("Checks finished on {}:", short_sha(head));
            list(heading, checks.iter().map(described))
        }
        EventKind::Ready { head } => format!("Nothing is in the way of merging {}.", short_sha(head)),
        EventKind::Reaction(reaction) => format!(
            "{}[bot] gave a thumbs-up while the head was {}, which is how some review bots approve.{}",
            text::login(&reaction.author),
            short_sha(&reaction.head),
            link(Some(&reaction.url))
        ),
        EventKind::HeadChanged { head } => format!("The head is now {}.", short_sha(head)),
        EventKind::Conflict { base } => format!("It conflicts with {}.", quote(base)),
        EventKind::Behind { base } => format!("It is behind {}, which blocks the merge.", quote(base)),
        EventKind::QueueRemoved { cause, url } => {
            let cause = cause
                .as_deref()
                .map(|cause| format!(" for {}", quote(cause)))
                .unwrap_or_default();
            format!("It was removed from the merge queue{cause}.{}", link(url.as_deref()))
        }
        EventKind::Degraded { cause } => {
            format!(
                "News may be missing or late. If you cannot mend the cause, tell the user: {}",
                explain(cause)
            )
        }
        EventKind::Merged(change) => done("It was merged", change),
        EventKind::Closed(change) => done("It was closed", change),
        EventKind::Reopened(change) => done("It was reopened", change),
        EventKind::ReadyForReview(change) => done("It was marked ready for review", change),
        EventKind::TitleChanged(change) => done("Its title was changed", change),
        EventKind::BodyEdited(change) => done("Its description was edited", change),
        EventKind::Answered(change) => done("An answer was chosen", change),
        EventKind::Output { text } => format!("It has new output:\n{}", fenced(text)),
        EventKind::Exited { code, text } if text.is_empty() => format!("It exited with status {code}."),
        EventKind::Exited { code, text } => {
            format!("It exited with status {code}. Its output ended:\n{}", fenced(text))
        }
        EventKind::Timer {
            late_seconds: 0..=1, ..
        } => "Its time has come.".into(),
        EventKind::Timer { late_seconds, .. } => {
            format!(
                "Its time has come. It fired {} late.",
                duration::approximate(Duration::from_secs(*late_seconds))
            )
        }
        EventKind::Finished(end) => endings::finished(end),
        EventKind::Deployed(deployment) => endings::deployed(deployment),
        EventKind::Released(release) => endings::released(release),
        EventKind::Signalled(signal) => endings::signalled(signal),
        EventKind::Expired { last_seen } => {
            format!(
                "The deadline passed. Last seen: {}",
                text::one_line(last_seen, MAX_SUMMARY)
            )
        }
        EventKind::GaveUp { cause, .. } => format!("The watch gave up: {}", explain(cause)),
        _ => "Something happened that this release has no words for.".into(),
    }
}

fn done(what: &str, change: &Change) -> String {
    let by = change
        .actor
        .as_deref()
        .map(|actor| format!(" by {}", text::login(actor)))
        .unwrap_or_default();
    let commit = change
        .commit
        .as_deref()
        .map(|sha| format!(", as the commit {}", text::login(sha)));
    let commit = commit.unwrap_or_default();
    let words = [&change.title, &change.reason, &change.snippet]
        .into_iter()
        .flatten()
        .next();
    format!(
        "{what}{by}{commit}{}{}",
        words.map_or_else(|| ".".into(), |words| format!(": {}", quote(words))),
        link(Some(&change.url))
    )
}

/// A cause can hold what GitHub or a command said.
fn explain(cause: &str) -> String {
    text::quoted(cause, MAX_CAUSE)
}
