//! The agent's tool for a timer.

use wakeful_protocol::{Error, Spec};

use crate::tool::{Action, Arguments, DEADLINE, NO_DEADLINE, NOTE, Parameter, ToolCall, ToolEntry, Type};

pub(super) const TOOLS: &[ToolEntry] = &[ToolEntry {
    name: "watch_timer",
    action: Action::Start(spec),
    description: "Wake after a while, at a time, or on a schedule, in place of sleeping. To wait for a result, use the \
        tool that watches it.",
    required: &[],
    parameters: &[
        &[
            Parameter("duration", Type::Text, "Once: 90s, 1h30m, 09:00 or an RFC 3339 time."),
            Parameter(
                "repeat",
                Type::Text,
                "Instead, again and again: 30m, or cron like 0 9 * * 1-5.",
            ),
            Parameter("timeZone", Type::Text, "Default the user's."),
        ],
        NOTE,
        DEADLINE,
        NO_DEADLINE,
    ],
}];

fn spec(arguments: &Arguments, call: &ToolCall) -> Result<Spec, Error> {
    let once = arguments.optional::<String>("duration")?;
    let repeat = arguments.optional::<String>("repeat")?;
    if once.is_none() && repeat.is_none() {
        return Err(Error::invalid("`duration` is missing; give that, or `repeat`"));
    }
    let zone = arguments.optional("timeZone")?.or_else(|| call.zone.clone());
    Spec::read_timer(once.as_deref(), repeat.as_deref(), zone)
}
