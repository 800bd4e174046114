//! The agent's tool for a timer.

use wakeful_protocol::{Error, Spec};

use crate::tool::{Action, Arguments, NOTE, Parameter, ToolCall, ToolEntry, Type};

pub(super) const TOOLS: &[ToolEntry] = &[ToolEntry {
    name: "watch_timer",
    action: Action::Start(spec),
    description: "Be woken once after a while, in place of sleeping. End your turn after calling it.",
    required: &["duration"],
    parameters: &[
        &[Parameter(
            "duration",
            Type::Text,
            "Such as 90s, 20m or 1h30m, or an RFC 3339 time; at most 24 hours.",
        )],
        NOTE,
    ],
}];

fn spec(arguments: &Arguments, _: &ToolCall) -> Result<Spec, Error> {
    Ok(Spec::Timer(arguments.required("duration")?))
}
