//! The agent's tools for signals.

use wakeful_protocol::{Error, SignalSpec, Spec};

use crate::tool::{Action, Arguments, DEADLINE, NOTE, Parameter, ToolCall, ToolEntry, Type};

const NAME: &[Parameter] = &[Parameter("name", Type::Text, "Such as schema-landed.")];

pub(super) const TOOLS: &[ToolEntry] = &[
    ToolEntry {
        name: "watch_signal",
        action: Action::Start(spec),
        description: "Wake when a person, another agent or a program says so, where there is nothing to poll. The answer \
            says how to send it.",
        required: &["name"],
        parameters: &[NAME, NOTE, DEADLINE],
    },
    ToolEntry {
        name: "send_signal",
        action: Action::Signal,
        description: "Wake another agent that is waiting with watch_signal.",
        required: &["name"],
        parameters: &[
            NAME,
            &[
                Parameter("thread", Type::Text, "The receiver's thread. Default your own."),
                Parameter("message", Type::Text, "At most 4 KiB."),
            ],
        ],
    },
];

fn spec(arguments: &Arguments, _: &ToolCall) -> Result<Spec, Error> {
    Ok(Spec::Signal(SignalSpec::new(arguments.required::<String>("name")?)))
}
