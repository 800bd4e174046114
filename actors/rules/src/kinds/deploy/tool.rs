//! The agent's tool for a deployment.

use wakeful_protocol::{DeploySpec, Error, Spec};

use crate::tool::{Action, Arguments, NOTE, PACE, Parameter, ToolCall, ToolEntry, Type};

pub(super) const TOOLS: &[ToolEntry] = &[ToolEntry {
    name: "watch_deployment",
    action: Action::Start(spec),
    description: "Wake once when a commit's GitHub deployment to an environment ends, as after a merge. If the project \
        records no deployments, give watch_ci its deploy workflow.",
    required: &["sha", "repository", "environment"],
    parameters: &[
        &[
            Parameter("sha", Type::Text, "The commit. Not a branch."),
            Parameter("repository", Type::Text, "owner/repo, or its URL."),
            Parameter("environment", Type::Text, "Such as production."),
        ],
        NOTE,
        PACE,
    ],
}];

fn spec(arguments: &Arguments, _: &ToolCall) -> Result<Spec, Error> {
    Ok(Spec::Deploy(DeploySpec::new(
        arguments.required("repository")?,
        arguments.required::<String>("sha")?,
        arguments.required::<String>("environment")?,
    )))
}
