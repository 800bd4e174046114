//! The agent's tool for a commit's CI.

use wakeful_protocol::{CiSpec, Error, Spec};

use crate::tool::{Action, Arguments, IGNORE_CHECKS, NOTE, PACE, Parameter, ToolCall, ToolEntry, Type};

pub(super) const TOOLS: &[ToolEntry] = &[ToolEntry {
    name: "watch_ci",
    action: Action::Start(spec),
    description: "Be woken once, when every check of one pushed commit has concluded. The deadline is 15 minutes unless \
            you give one, up to 24 hours. End your turn after calling it.",
    required: &["sha", "repository"],
    parameters: &[
        &[
            Parameter("sha", Type::Text, "The commit's SHA, whole or short. Not a branch."),
            Parameter("repository", Type::Text, "owner/repo, or its URL."),
            Parameter("failFast", Type::Flag, "Wake at the first failure."),
        ],
        IGNORE_CHECKS,
        NOTE,
        PACE,
    ],
}];

fn spec(arguments: &Arguments, _: &ToolCall) -> Result<Spec, Error> {
    let mut spec = CiSpec::new(arguments.required("repository")?, arguments.required::<String>("sha")?);
    spec.fail_fast = arguments.flag("failFast")?;
    spec.ignore_checks = arguments.list("ignoreChecks")?;
    Ok(Spec::Ci(spec))
}
