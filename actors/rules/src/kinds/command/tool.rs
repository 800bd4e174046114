//! The agent's tools for commands.

use wakeful_protocol::{CmdSpec, Error, OutputSpec, Spec};

use crate::tool::{Action, Arguments, COMMAND, NOTE, PACE, Parameter, ToolCall, ToolEntry, Type, WATCH_ID, command};

pub(super) const TOOLS: &[ToolEntry] = &[
    ToolEntry {
        name: "watch_until",
        action: Action::Start(until),
        description: "Run a command every 30 seconds, and be woken once when it succeeds: for a deploy, a release or a job. \
            The deadline is 15 minutes unless you give one, up to 24 hours. End your turn after calling it.",
        required: &["command"],
        parameters: &[
            COMMAND,
            &[Parameter(
                "exitCodes",
                Type::List(&Type::Integer),
                "The exit statuses to wait for. Default 0.",
            )],
            NOTE,
            PACE,
        ],
    },
    ToolEntry {
        name: "watch_command",
        action: Action::Start(output),
        description: "Run a command now and then, and be woken when what it prints changes, up to 10 times. Keep its output \
            under 4 KiB and free of timestamps. End your turn after calling it.",
        required: &["command"],
        parameters: &[
            COMMAND,
            &[
                Parameter(
                    "everyMinutes",
                    Type::Number,
                    "The time between runs. Default 10, at least 1.",
                ),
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
