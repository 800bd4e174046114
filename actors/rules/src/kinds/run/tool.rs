//! The agent's tool for a long command.

use wakeful_protocol::{Error, RunSpec, Spec};

use crate::tool::{Action, Arguments, COMMAND, DEADLINE, NOTE, Parameter, ToolCall, ToolEntry, Type, command};

pub(super) const TOOLS: &[ToolEntry] = &[ToolEntry {
    name: "watch_run",
    action: Action::Start(spec),
    description: "Run a long command once, in the background, and wake with its status and output when it ends: a build, \
        tests, a migration. Each call is a new run. Cancel, or the deadline (24 hours), kills it.",
    required: &["command"],
    parameters: &[
        COMMAND,
        &[
            Parameter("match", Type::Text, "A regex. Lines that match wake you while it runs."),
            Parameter(
                "intervalSeconds",
                Type::Number,
                "How long such lines gather. Default 10.",
            ),
            Parameter("label", Type::Text, "A few words for the user."),
        ],
        NOTE,
        DEADLINE,
    ],
}];

fn spec(arguments: &Arguments, call: &ToolCall) -> Result<Spec, Error> {
    let mut spec = RunSpec::new(command(arguments, call)?);
    spec.pattern = arguments.optional("match")?;
    spec.label = arguments.optional("label")?;
    Ok(Spec::Run(spec))
}
