//! The agent's tool for a process.

use wakeful_protocol::{Error, Spec};

use crate::tool::{Action, Arguments, DEADLINE, NOTE, Parameter, ToolCall, ToolEntry, Type};

pub(super) const TOOLS: &[ToolEntry] = &[ToolEntry {
    name: "watch_process",
    action: Action::Start(spec),
    description: "Wake when a process that is already running ends. It gives no status or output; for those, start it with \
        watch_run.",
    required: &["pid"],
    parameters: &[&[Parameter("pid", Type::Integer, "Its id.")], NOTE, DEADLINE],
}];

fn spec(arguments: &Arguments, _: &ToolCall) -> Result<Spec, Error> {
    Ok(Spec::Pid(arguments.required("pid")?))
}
