//! `wakeful ls` and `wakeful thread ls` in words: what needs attention, then the rest, with what is over only counted.

use std::cmp::Reverse;

use wakeful_protocol::{ThreadView, Timestamp, WatchState, WatchView};

use super::{count, fit, heading, thread::label, watch::entry};
use crate::{adapter::is_live, attention::Concern};

const INDENT: &str = "  ";

pub(in crate::cli) fn listing(threads: &[ThreadView], all: bool, width: usize, now: Timestamp) -> String {
    let mut troubled = Vec::new();
    let mut sections = Vec::new();
    let mut left_out = 0;
    for thread in newest_first(threads) {
        let mut lines = Vec::new();
        for watch in &thread.watches {
            match Concern::of(watch, thread, now) {
                Some(concern) => troubled.push((concern, thread, watch)),
                None if all || is_live(watch) => lines.extend(indented(entry(watch, now), width)),
                None => left_out += 1,
            }
        }
        if !lines.is_empty() {
            sections.push(format!("{}\n{}", heading(thread, width), lines.join("\n")));
        }
    }
    if !troubled.is_empty() {
        troubled.sort_by_key(|(concern, ..)| *concern);
        sections.insert(0, needing_attention(&troubled, width, now));
    }
    if left_out > 0 {
        let ended = count(left_out, "watch has", "watches have");
        sections.push(fit(&format!("{ended} ended; --all lists those too."), width));
    }
    sections.join("\n\n")
}

fn needing_attention(troubled: &[(Concern, &ThreadView, &WatchView)], width: usize, now: Timestamp) -> String {
    let number = count(troubled.len() as u64, "watch needs", "watches need");
    let mut lines = vec![fit(&format!("{number} attention; `wakeful why ID` says more"), width)];
    for (concern, thread, watch) in troubled {
        let mut entry = entry(watch, now);
        entry.insert(1, format!("{}, in {}", concern.words().to_uppercase(), label(thread)));
        lines.extend(indented(entry, width));
    }
    lines.join("\n")
}

/// An entry's first line is indented once, and the others twice.
pub(super) fn indented(entry: Vec<String>, width: usize) -> impl Iterator<Item = String> {
    entry.into_iter().enumerate().map(move |(row, line)| {
        let indent = INDENT.repeat(if row == 0 { 1 } else { 2 });
        format!("{indent}{}", fit(&line, width.saturating_sub(indent.len())))
    })
}

fn newest_first(threads: &[ThreadView]) -> Vec<&ThreadView> {
    let mut threads: Vec<_> = threads.iter().collect();
    threads.sort_by_key(|thread| Reverse(thread.watches.iter().map(|watch| watch.started_at).max()));
    threads
}

pub(in crate::cli) fn threads(threads: &[ThreadView], all: bool, width: usize, now: Timestamp) -> String {
    let mut shown = Vec::new();
    for thread in newest_first(threads) {
        let concerns = thread
            .watches
            .iter()
            .filter_map(|watch| Concern::of(watch, thread, now));
        let concern = concerns.min().map(Concern::words).or(thread.error.as_deref());
        if all || concern.is_some() || thread.watches.iter().any(is_live) {
            shown.push((thread, concern));
        }
    }
    shown.sort_by_key(|(_, concern)| concern.is_none());
    let mut lines = Vec::new();
    for (thread, concern) in &shown {
        lines.push(heading(thread, width));
        lines.extend(indented(vec![facts(thread, *concern)], width));
    }
    match threads.len() - shown.len() {
        0 if shown.is_empty() => lines.push("There are no threads.".into()),
        0 => {}
        rest => {
            let rest = count(rest as u64, "thread has", "threads have");
            lines.push(fit(&format!("{rest} nothing pending; --all lists those too."), width));
        }
    }
    lines.join("\n")
}

fn facts(thread: &ThreadView, concern: Option<&str>) -> String {
    let pending = thread.watches.iter().filter(|watch| watch.state == WatchState::Pending);
    let mut facts = Vec::from_iter(concern.map(|concern| format!("needs attention: {concern}")));
    facts.push(count(pending.count() as u64, "pending watch", "pending watches"));
    facts.push(format!("turn {}", thread.turn));
    facts.push(match thread.live_route() {
        Some(route) => format!("woken through {}", route.host),
        None if thread.listening => "has a listener".into(),
        None => "no listener".into(),
    });
    facts.join(" · ")
}

#[cfg(test)]
mod tests {
    use unicode_width::UnicodeWidthStr;
    use wakeful_protocol::{Delivery, Gate, Hold, Kind};

    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn pull(id: &str, summary: &str) -> WatchView {
        let mut watch = WatchView::new(id.parse().unwrap(), "t".parse().unwrap(), Kind::PullRequest, at(0));
        watch.target = "https://github.com/acme/app/pull/7".into();
        watch.current.title = Some("修正\x1b[2J uploads".into());
        watch.current.summary = summary.into();
        watch.next_look = Some(at(145));
        watch
    }

    fn billing() -> ThreadView {
        let mut held = pull("w1", "checks are running");
        held.delivery = Some(Delivery::Held { why: Hold::TurnRunning });
        let mut ended = pull("w2", "checks are running");
        ended.state = WatchState::Cancelled;
        ended.ended_at = Some(at(40));
        ended.next_look = None;
        ended.reason = Some("it was cancelled".into());
        let mut red = pull("w3", "lint failed");
        red.current.checks = Some(Gate::Failed);
        let mut thread = ThreadView::new("t".parse().unwrap());
        thread.name = Some("the invoice fix".into());
        thread.project = Some("/src/billing".into());
        thread.watches = vec![held, ended, red];
        thread
    }

    #[test]
    fn trouble_comes_first_and_what_has_ended_is_counted() {
        let expected = "\
1 watch needs attention; `wakeful why ID` says more
  w3 acme/app#7 “修正 uploads”
    CHECKS FAILED, in the invoice fix (billing)
    lint failed · next look in 45s

the invoice fix (billing) · thread t
  w1 acme/app#7 “修正 uploads”
    checks are running · next look in 45s
    its wake is held: the turn is running

1 watch has ended; --all lists those too.";
        assert_eq!(listing(&[billing()], false, 80, at(100)), expected);
        assert!(listing(&[billing()], true, 80, at(100)).ends_with("cancelled 1m ago: it was cancelled"));
    }

    #[test]
    fn no_line_is_wider_than_the_terminal() {
        for width in [10, 24, 40] {
            let both = [listing, threads].map(|show| show(&[billing()], true, width, at(100)));
            for line in both.join("\n").lines() {
                assert!(line.width() <= width, "{line}");
            }
        }
    }
}
