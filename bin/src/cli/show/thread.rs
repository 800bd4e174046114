//! Threads in words.

use std::path::Path;

use unicode_width::UnicodeWidthStr;
use wakeful_protocol::{ActionReport, ThreadAction, ThreadView, Timestamp, text};

use super::{
    count, fit,
    listing::indented,
    watch::{delivery, entry},
};

/// The least of a heading that goes to a thread's name.
const NAME_COLUMNS: usize = 20;

/// The last part of its project's path.
pub(in crate::cli) fn project(thread: &ThreadView) -> Option<&str> {
    Path::new(thread.project.as_ref()?).file_name()?.to_str()
}

/// `the invoice fix (billing-web)`, or as much of that as there is.
fn known_as(thread: &ThreadView) -> Option<String> {
    match (thread.name.as_deref(), project(thread)) {
        (Some(name), Some(project)) => Some(format!("{name} ({project})")),
        (name, project) => name.or(project).map(String::from),
    }
}

/// The shortest way to tell a thread from others.
pub(super) fn label(thread: &ThreadView) -> String {
    match known_as(thread).filter(|_| thread.name.is_some()) {
        Some(name) => name,
        None => heading(thread, usize::MAX),
    }
}

/// Its name and its id. Commands take the id, so that gets a line of its own rather than be cut.
pub(in crate::cli) fn heading(thread: &ThreadView, width: usize) -> String {
    let Some(name) = known_as(thread) else {
        return fit(&format!("thread {}", thread.id), width);
    };
    let id = format!(" · thread {}", thread.id);
    let name = fit(&name, width.saturating_sub(id.width()).max(NAME_COLUMNS));
    if name.width() + id.width() <= width {
        return name + &id;
    }
    let id = fit(&format!("thread {}", thread.id), width);
    format!("{}\n{id}", fit(&known_as(thread).unwrap_or_default(), width))
}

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
    if let Some(route) = thread.live_route() {
        facts.push(match route.address.as_str() {
            "" => format!("route {}", route.host),
            address => format!("route {}:{}", route.host, text::one_line(address, usize::MAX)),
        });
    } else if !thread.listening {
        facts.push("no listener".into());
    }
    facts.push(if thread.waiting { "waiting" } else { "not waiting" }.into());
    let name = thread
        .name
        .as_ref()
        .map(|name| format!(" {}", text::quoted(name, usize::MAX)));
    let project = thread
        .project
        .as_ref()
        .map(|path| format!(" in {}", text::one_line(path, usize::MAX)));
    let known_as: String = [name, project].into_iter().flatten().collect();
    format!("Thread {}{known_as}: {}.", thread.id, facts.join(", "))
}

pub(in crate::cli) fn thread(thread: &ThreadView, now: Timestamp) -> String {
    let mut parts = vec![headline(thread)];
    if !thread.watches.is_empty() {
        let entries = thread
            .watches
            .iter()
            .map(|watch| indented(entry(watch, now), usize::MAX));
        parts.push(Vec::from_iter(entries.flatten()).join("\n"));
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
    if report.was_unknown {
        if action == ThreadAction::Stop {
            lines.clear();
        }
        lines.push(format!(
            "wakeful knew no thread {}, so no watch was ended. `wakeful thread ls` shows the ids.",
            text::excerpt(report.thread.id.as_str())
        ));
    } else if !matches!(action, ThreadAction::Unsettle | ThreadAction::Unarchive) {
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
