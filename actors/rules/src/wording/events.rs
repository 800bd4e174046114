//! Each event as lines of a wake.

use std::time::Duration;

use wakeful_protocol::{
    Change, Check, EventKind, Remark, Verdict, WatchView, duration, text,
    text::{MAX_SNIPPET, short_sha},
};

/// A list stops here, and counts the rest.
const MAX_ITEMS: usize = 10;
pub(super) const MAX_LINK: usize = 512;
const MAX_CAUSE: usize = 600;

/// Failed checks, passed checks, remarks, and then the rest in the order that it happened.
pub(super) fn lines(events: &[EventKind], watch: &WatchView) -> Vec<String> {
    let mut failed = vec![];
    let mut passed = vec![];
    let mut remarks = vec![];
    let mut rest = vec![];
    let mut ending = vec![];
    let mut uncounted_remarks = 0;
    for event in events {
        match event {
            EventKind::ChecksFailed { head, checks } => {
                failed.extend(list(
                    format!("Checks failed on {}:", short_sha(head)),
                    checks.iter().map(check),
                    0,
                ));
            }
            EventKind::ChecksPassed { head } => passed.push(green(head, watch)),
            EventKind::Remark(found) => remarks.push(found),
            EventKind::MoreRemarks { count } => uncounted_remarks += *count as usize,
            EventKind::CheckFinished { head, checks } => {
                rest.push(
                    list(
                        format!("Checks finished on {}:", short_sha(head)),
                        checks.iter().map(check),
                        0,
                    )
                    .join("\n"),
                );
            }
            EventKind::Expired { .. } | EventKind::GaveUp { .. } => ending.push(sentence(event)),
            // Why it is not a pass, and what it waits for, are in how things stand.
            EventKind::NoChecks { .. } | EventKind::Stalled { .. } => {
                rest.push(format!(
                    "{}\nNow: {}.",
                    sentence(event),
                    text::one_line(&watch.current.summary, MAX_CAUSE)
                ));
            }
            _ => rest.push(sentence(event)),
        }
    }
    let remarks = list("Remarks:".into(), remarks.into_iter().map(remark), uncounted_remarks);
    // The latest say how things stand now.
    let earlier = rest.len().saturating_sub(MAX_ITEMS);
    rest.splice(
        ..earlier,
        (earlier > 0).then(|| format!("There were {earlier} earlier changes, and then:")),
    );
    [failed, passed, remarks, rest, ending].concat()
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

fn list(heading: String, items: impl ExactSizeIterator<Item = String>, uncounted: usize) -> Vec<String> {
    let more = items.len().saturating_sub(MAX_ITEMS) + uncounted;
    let items = items
        .take(MAX_ITEMS)
        .chain((more > 0).then(|| format!("and {more} more")));
    let mut lines: Vec<_> = items.map(|item| format!("- {item}")).collect();
    if !lines.is_empty() {
        lines.insert(0, heading);
    }
    lines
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
            list(heading, missing.iter().map(|name| quote(name)), 0).join("\n")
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
            list(heading, checks.iter().map(check), 0).join("\n")
        }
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
        EventKind::Expired { last_seen } => {
            format!(
                "The deadline passed. Last seen: {}",
                text::one_line(last_seen, MAX_CAUSE)
            )
        }
        EventKind::GaveUp { cause, .. } => format!("The watch gave up: {}", explain(cause)),
        _ => "Something happened that this release has no words for.".into(),
    }
}

fn check(check: &Check) -> String {
    format!(
        "{} ({}){}",
        quote(&check.name),
        text::one_line(&check.conclusion, 20),
        link(check.url.as_deref())
    )
}

fn remark(remark: &Remark) -> String {
    let verb = match (remark.review, remark.edited) {
        (Some(Verdict::Dismissed), _) => "had a review dismissed",
        (Some(_), true) => "edited a review",
        (Some(Verdict::Approved), _) => "approved",
        (Some(Verdict::ChangesRequested), _) => "requested changes",
        (Some(_), _) => "reviewed",
        (None, true) => "edited a comment",
        (None, false) => "commented",
    };
    let author = remark
        .author
        .as_deref()
        .map_or_else(|| "a deleted account".into(), login);
    let path = remark
        .path
        .as_deref()
        .map(|path| format!(" on {}", quote(path)))
        .unwrap_or_default();
    let words = match remark.snippet.as_deref() {
        None => " (not quoted)".into(),
        Some("") => String::new(),
        Some(snippet) => format!(": {}", quote(snippet)),
    };
    format!("{author} {verb}{path}{words}{}", link(Some(&remark.url)))
}

fn done(what: &str, change: &Change) -> String {
    let by = change
        .actor
        .as_deref()
        .map(|actor| format!(" by {}", login(actor)))
        .unwrap_or_default();
    let words = [&change.title, &change.reason, &change.snippet]
        .into_iter()
        .flatten()
        .next();
    format!(
        "{what}{by}{}{}",
        words.map_or_else(|| ".".into(), |words| format!(": {}", quote(words))),
        link(Some(&change.url))
    )
}

/// Command output, in a fence that it cannot close.
fn fenced(output: &str) -> String {
    let output = text::printable(output);
    let longest = output.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{output}\n{fence}")
}

fn quote(words: &str) -> String {
    text::quoted(words, MAX_SNIPPET)
}

/// A cause can hold what GitHub or a command said.
fn explain(cause: &str) -> String {
    text::quoted(cause, MAX_CAUSE)
}

fn login(name: &str) -> String {
    name.chars()
        .filter(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c))
        .take(100)
        .collect()
}

/// Anyone can set a check's link, so only a plain http(s) URL is shown.
fn link(url: Option<&str>) -> String {
    let is_plain = |url: &&str| {
        (url.starts_with("https://") || url.starts_with("http://"))
            && url.len() <= MAX_LINK
            && url.bytes().all(|byte| byte.is_ascii_graphic())
    };
    url.filter(is_plain).map(|url| format!(" {url}")).unwrap_or_default()
}
