//! The agent's tool for a release.

use wakeful_protocol::{Error, ReleaseSpec, Spec};

use crate::tool::{Action, Arguments, NOTE, PACE, Parameter, ToolCall, ToolEntry, Type};

pub(super) const TOOLS: &[ToolEntry] = &[ToolEntry {
    name: "watch_release",
    action: Action::Start(spec),
    description: "Wake once when a repository publishes a release. For a bare tag or a package registry, use \
        watch_until.",
    required: &["repository"],
    parameters: &[
        &[
            Parameter("repository", Type::Text, "owner/repo, or its URL."),
            Parameter("tag", Type::Text, "Exact, or like v1.4.*. Default the next."),
            Parameter("prereleases", Type::Flag, "Count those too."),
        ],
        NOTE,
        PACE,
    ],
}];

fn spec(arguments: &Arguments, _: &ToolCall) -> Result<Spec, Error> {
    let mut spec = ReleaseSpec::new(arguments.required("repository")?);
    spec.tag = arguments.optional("tag")?;
    spec.prereleases = arguments.flag("prereleases")?;
    Ok(Spec::Release(spec))
}
