//! Threads in words.

use wakeful_protocol::{ActionReport, ThreadAction, ThreadView, Timestamp, text};

use super::{count, listing, watch::delivery};

pub(in crate::cli) fn headline(thread: &ThreadView) -> String {
    let mut facts = vec![
        thread.state.to_string(),
        format!("turn {}", thread.turn),
        format!("{} mode", thread.mode),
    ];
    if let Some(access) = thread.access {
        facts.push(format!("{access} access"));
    }
    if thread.subagent {
        facts.push("a subagent's".into());
    }
    if let Some(route) = &thread.route {
        facts.push(match route.address.as_str() {
            "" => format!("route {}", route.host),
            address => format!("route {}:{}", route.host, text::one_line(address, text::MAX_SNIPPET)),
        });
    }
    facts.push(if thread.waiting { "waiting" } else { "not waiting" }.into());
    format!("Thread {}: {}.", thread.id, facts.join(", "))
}

pub(in crate::cli) fn thread(thread: &ThreadView, now: Timestamp) -> String {
    let mut parts = vec![headline(thread)];
    if !thread.watches.is_empty() {
        parts.push(listing(&thread.watches, false, now));
    }
    for wake in &thread.wakes {
        let name = wake
            .id
            .as_ref()
            .map_or_else(|| "The next wake".into(), |id| format!("Wake {id}"));
        parts.push(format!(
            "{name} ({})\n  {}",
            delivery(&wake.delivery, now),
            wake.text.trim_end().replace('\n', "\n  ")
        ));
    }
    parts.join("\n\n")
}

pub(in crate::cli) fn stop_report(report: &ActionReport, action: ThreadAction) -> String {
    let mut lines = vec![headline(&report.thread)];
    if !matches!(action, ThreadAction::Unsettle | ThreadAction::Unarchive) {
        lines.push(format!(
            "Cancelled {}.",
            count(report.cancelled.len() as u64, "watch", "watches")
        ));
    }
    if let Some(recall) = &report.recalled {
        let fate = if recall.withdrawn {
            "was withdrawn"
        } else {
            "had been offered, and may still arrive"
        };
        lines.push(format!("Wake {} {fate}.", recall.wake));
    }
    lines.join("\n")
}
