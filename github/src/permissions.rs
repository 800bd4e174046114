//! Which permission a token lacks, going by the field that GitHub refused it.

use std::collections::BTreeSet;

/// The permission that a field needs, as GitHub's settings name it.
fn needed_for(field: &str) -> Option<&'static str> {
    Some(match field {
        "workflowRun" | "workflow" | "resource" => "Actions",
        "checkSuites" | "checkSuite" | "checkRuns" => "Checks",
        "status" => "Commit statuses",
        "pendingDeploymentRequests" | "deployments" | "latestStatus" | "statuses" => "Deployments",
        "baseRef" | "ref" | "commit" | "commits" | "head" | "object" | "potentialMergeCommit" | "testMerge" => {
            "Contents"
        }
        "release" | "releases" | "latestRelease" | "file" => "Contents",
        "reviews" => "Pull requests",
        _ => return None,
    })
}

/// Says what to grant, if the refused fields show that.
pub(crate) fn advice<'a>(refused: impl Iterator<Item = &'a str>) -> Option<String> {
    let missing: BTreeSet<_> = refused.filter_map(needed_for).collect();
    let names: Vec<_> = missing.iter().map(|name| format!("{name}: read")).collect();
    let mut advice = match &names[..] {
        [] => return None,
        [name] => format!("the token lacks the permission {name}"),
        _ => format!("the token lacks the permissions {}", names.join(", ")),
    };
    if missing.contains("Checks") {
        advice += " (a fine-grained token cannot have Checks, so use `gh auth login`)";
    }
    Some(advice)
}
