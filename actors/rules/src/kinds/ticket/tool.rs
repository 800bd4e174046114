//! The agent's tool for a ticket.

use wakeful_protocol::{Error, Spec, TicketSpec};

use crate::tool::{Action, Arguments, CONVERSATION, ITEM, NOTE, PACE, ToolCall, ToolEntry, item, remarks};

pub(super) const TOOLS: &[ToolEntry] = &[ToolEntry {
    name: "watch_ticket",
    action: Action::Start(spec),
    description: "Be woken when someone replies to, edits, closes, reopens or answers an issue, discussion or pull \
            request. It goes on after each wake for up to 7 days. For checks too, use watch_pull_request.",
    required: &[],
    parameters: &[ITEM, NOTE, PACE, CONVERSATION],
}];

fn spec(arguments: &Arguments, _: &ToolCall) -> Result<Spec, Error> {
    let mut spec = TicketSpec::new(item(arguments)?);
    spec.remarks = remarks(arguments)?;
    Ok(Spec::Ticket(spec))
}
