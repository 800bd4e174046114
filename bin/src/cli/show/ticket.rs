//! A ticket's snapshot in words.

use wakeful_protocol::{TicketSnapshot, Timestamp, text};

use super::{count, since};

pub(in crate::cli) fn ticket(ticket: &TicketSnapshot, now: Timestamp) -> String {
    let mut facts = vec![ticket.state.to_string()];
    if ticket.draft {
        facts.push("draft".into());
    }
    if ticket.answered {
        facts.push("answered".into());
    }
    facts.push(count(ticket.comments.into(), "comment", "comments"));
    let title = text::quoted(&ticket.title, text::MAX_SNIPPET);
    format!(
        "{title}: {}. Read {}.\n{}",
        facts.join(", "),
        since(ticket.read_at, now),
        ticket.url
    )
}
