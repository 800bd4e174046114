//! Words for people. Each function here is pure, and is handed the time.

mod listing;
mod status;
mod table;
mod thread;
mod ticket;
mod watch;
mod why;

pub(super) use listing::{listing, threads};
pub(super) use status::Report;
pub(super) use table::fit;
pub(super) use thread::{heading, headline, project, stop_report, thread};
pub(super) use ticket::ticket;
use wakeful_protocol::{Timestamp, duration};
pub(super) use watch::{cancelled, edited, name, progress, watching};
pub(super) use why::why;

/// `in 5m`, or `now` once it is due.
fn until(time: Timestamp, now: Timestamp) -> String {
    match time.duration_since(now) {
        ahead if ahead.as_millis() >= 500 => format!("in {}", duration::approximate(ahead.unsigned_abs())),
        _ => "now".into(),
    }
}

/// `5m ago`.
fn since(time: Timestamp, now: Timestamp) -> String {
    match now.duration_since(time) {
        behind if behind.as_millis() >= 500 => format!("{} ago", duration::approximate(behind.unsigned_abs())),
        _ => "just now".into(),
    }
}

fn count(number: u64, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}
