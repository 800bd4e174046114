//! The agent's tools for commands.

use wakeful_protocol::{CmdSpec, Error, OutputSpec, Spec};

use crate::tool::{Action, Arguments, COMMAND, NOTE, PACE, Parameter, ToolCall, ToolEntry, Type, WATCH_ID, command};

pub(super) const TOOLS: &[ToolEntry] = &[
    ToolEntry {
        name: "watch_until",
        action: Action::Start(until),
        description: "Repeat a quick probe every 30 s until it succeeds, then wake: for a port, a file or a health check. It \
            must be safe to repeat, and is killed after 60 s; for a build use watch_run. Gives up after 15 minutes by default.",
        required: &["command"],
        parameters: &[
            COMMAND,
            &[Parameter(
                "exitCodes",
                Type::List(&Type::Integer),
                "Statuses to wait for. Default 0.",
            )],
            NOTE,
            PACE,
        ],
    },
    ToolEntry {
        name: "watch_command",
        action: Action::Start(output),
        description: "Repeat a quick command, and wake when its output changes, up to 10 times; for a state to be reached, use \
            watch_until. It must be safe to repeat, and print under 4 KiB with no timestamps.",
        required: &["command"],
        parameters: &[
            COMMAND,
            &[
                Parameter("everyMinutes", Type::Number, "Default 10, at least 1."),
                Parameter("label", Type::Text, "A few words for the user."),
                Parameter("addedLines", Type::Flag, "Tell only the lines that are new."),
            ],
            NOTE,
            PACE,
        ],
    },
    ToolEntry {
        name: "unwatch_command",
        action: Action::Cancel,
        description: "Stop watching a command.",
        required: &["watchId"],
        parameters: &[WATCH_ID],
    },
];

fn until(arguments: &Arguments, call: &ToolCall) -> Result<Spec, Error> {
    let mut spec = CmdSpec::new(command(arguments, call)?);
    spec.exit_codes = arguments.list("exitCodes")?;
    Ok(Spec::Cmd(spec))
}

fn output(arguments: &Arguments, call: &ToolCall) -> Result<Spec, Error> {
    let mut spec = OutputSpec::new(command(arguments, call)?);
    spec.label = arguments.optional("label")?;
    spec.added_lines = arguments.flag("addedLines")?;
    Ok(Spec::Output(spec))
}
