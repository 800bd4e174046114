//! The agent's tool for a commit's CI, one of its workflows, or one run.

use wakeful_protocol::{CiSpec, Error, Spec, WorkflowRunSpec};

use crate::tool::{Action, Arguments, IGNORE_CHECKS, NOTE, PACE, Parameter, ToolCall, ToolEntry, Type};

pub(super) const TOOLS: &[ToolEntry] = &[ToolEntry {
    name: "watch_ci",
    action: Action::Start(spec),
    description: "Wake once when a pushed commit's checks end, or one workflow or run does; for a pull request use \
        watch_pull_request. Gives up after 15 minutes by default.",
    required: &[],
    parameters: &[
        &[
            Parameter("sha", Type::Text, "The commit. Not a branch."),
            Parameter("repository", Type::Text, "owner/repo, or its URL."),
            Parameter("workflow", Type::Text, "Only this one: its name or file."),
            Parameter("url", Type::Text, "A run's URL, in place of those three."),
            Parameter("failFast", Type::Flag, "Wake at the first failure."),
        ],
        IGNORE_CHECKS,
        NOTE,
        PACE,
    ],
}];

fn spec(arguments: &Arguments, _: &ToolCall) -> Result<Spec, Error> {
    let fail_fast = arguments.flag("failFast")?;
    let ignore_checks = arguments.list("ignoreChecks")?;
    let workflow = arguments.optional("workflow")?;
    let sha = arguments.optional::<String>("sha")?;
    match (arguments.optional::<WorkflowRunSpec>("url")?, sha) {
        (Some(mut spec), None) if workflow.is_none() => {
            spec.fail_fast = fail_fast;
            spec.ignore_checks = ignore_checks;
            Ok(Spec::WorkflowRun(spec))
        }
        (Some(_), _) => Err(Error::invalid(
            "`url` names one run, so it takes no `sha` or `workflow`; give one or the other",
        )),
        (None, Some(sha)) => {
            let mut spec = CiSpec::new(arguments.required("repository")?, sha);
            spec.workflow = workflow;
            spec.fail_fast = fail_fast;
            spec.ignore_checks = ignore_checks;
            Ok(Spec::Ci(spec))
        }
        (None, None) => Err(Error::invalid(
            "`sha` is missing; give that and `repository`, or a run's `url`",
        )),
    }
}
