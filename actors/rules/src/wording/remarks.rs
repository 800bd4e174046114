//! Remarks as lines of a wake.

use std::{cmp::Reverse, collections::BTreeMap};

use wakeful_protocol::{Remark, Verdict, WatchView, text};

use super::{
    budget::{Allowance, Share},
    quote::{link, prefixed, quote},
};

/// The authors that a count of what was left out names.
const MAX_COUNTED_AUTHORS: usize = 5;
/// The characters given of what a reply answers, or of the remark that an edit changed.
const MAX_CONTEXT: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rank {
    Verdict,
    Person,
    BotReview,
    Chatter,
}

fn rank(remark: &Remark) -> Rank {
    match remark.review {
        _ if remark.bot && (remark.edited || remark.is_top_level()) => Rank::Chatter,
        _ if remark.bot => Rank::BotReview,
        Some(Verdict::Commented) | None => Rank::Person,
        Some(_) => Rank::Verdict,
    }
}

/// People's approvals and requests for changes.
pub(super) fn verdicts(remarks: &[&Remark], allowance: &Allowance) -> Vec<String> {
    let verdicts = remarks.iter().filter(|remark| rank(remark) == Rank::Verdict);
    let lines = verdicts.flat_map(|remark| lines(remark, allowance.verdicts.bytes));
    under("Reviews:", lines.collect())
}

/// The other remarks, with people first. `unread` more are known only by their number.
pub(super) fn others(remarks: &[&Remark], unread: usize, watch: &WatchView, allowance: &Allowance) -> Vec<String> {
    let mut shown = Vec::new();
    let mut left_out = Vec::new();
    for (wanted, Share { items, bytes }) in [
        (Rank::Person, allowance.people),
        (Rank::BotReview, allowance.bot_reviews),
        (Rank::Chatter, allowance.chatter),
    ] {
        let mut ranked: Vec<_> = remarks.iter().copied().filter(|it| rank(it) == wanted).collect();
        // A review sums up its remarks, and of those the newest say how things stand.
        let excess = ranked.len().saturating_sub(items);
        let mut by_worth = ranked.clone();
        by_worth.sort_by_key(|remark| remark.review.is_some());
        by_worth.truncate(excess);
        ranked.retain(|remark| !by_worth.iter().any(|other| std::ptr::eq(*other, *remark)));
        shown.extend(ranked.into_iter().flat_map(|remark| lines(remark, bytes)));
        left_out.extend(by_worth);
    }
    if left_out.len() + unread > 0 {
        let count = left_out.len() + unread;
        shown.push(format!(
            "- and {count} more{}{}",
            tally(&left_out),
            link(Some(&watch.target))
        ));
    }
    under("Remarks:", shown)
}

fn under(heading: &str, mut lines: Vec<String>) -> Vec<String> {
    if !lines.is_empty() {
        lines.insert(0, heading.into());
    }
    lines
}

fn tally(remarks: &[&Remark]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for remark in remarks {
        *counts.entry(author(remark)).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let named = counts.iter().take(MAX_COUNTED_AUTHORS);
    let named = Vec::from_iter(named.map(|(author, count)| format!("{count} by {author}")));
    if named.is_empty() {
        return String::new();
    }
    format!(" ({})", named.join(", "))
}

fn author(remark: &Remark) -> String {
    let login = text::login(remark.author.as_deref().unwrap_or_default());
    if remark.bot { login + "[bot]" } else { login }
}

fn lines(remark: &Remark, bytes: usize) -> Vec<String> {
    let mut line = format!("- {} {}{}", author(remark), verb(remark), place(remark));
    if let Some(start) = context(remark) {
        line += &format!(" that begins {}", text::quoted(start, MAX_CONTEXT));
    }
    if let Some(answered) = &remark.reply_to {
        line += &format!(", in reply to {}", text::quoted(answered, MAX_CONTEXT));
    }
    if remark.resolved == Some(true) {
        line += ", in a resolved thread";
    }
    let words = [&remark.added, &remark.body, &remark.snippet]
        .into_iter()
        .find_map(Option::as_ref);
    if words.is_none() {
        line += " (not quoted)";
    }
    line += &link(Some(&remark.url));
    let quoted = words.map(|words| prefixed(&text::shortened(words, bytes)));
    if context(remark).is_some() {
        line += "\n  Its new lines:";
    }
    [vec![line], quoted.unwrap_or_default()].concat()
}

/// The start of an edited remark, unless its new lines are all that it says.
fn context(remark: &Remark) -> Option<&str> {
    let added = remark.added.as_deref()?;
    let is_all_new = remark.body.as_deref()?.split_whitespace().eq(added.split_whitespace());
    remark.snippet.as_deref().filter(|_| !is_all_new)
}

fn verb(remark: &Remark) -> &'static str {
    match (remark.review, remark.edited) {
        (Some(Verdict::Dismissed), _) => "had a review dismissed",
        (Some(_), true) => "edited a review",
        (Some(Verdict::Approved), _) => "approved",
        (Some(Verdict::ChangesRequested), _) => "requested changes",
        (Some(_), _) => "reviewed",
        (None, true) => "edited a comment",
        (None, false) => "commented",
    }
}

fn place(remark: &Remark) -> String {
    match (&remark.path, remark.line) {
        (Some(path), Some(line)) => {
            let path = text::one_line(path, text::MAX_SNIPPET);
            format!(" on {}", text::quoted(&format!("{path}:{line}"), usize::MAX))
        }
        (Some(path), None) => format!(" on {}", quote(path)),
        (None, _) => String::new(),
    }
}
