//! The fields that GitLab works out from others.

use serde_json::{Value, json};

use super::{
    HOST,
    world::{Id, World},
};

pub(super) fn field(world: &World, id: Id, kind: &str, field: &str) -> Value {
    let of = |link: &str, field: &str| world.text(world.follow(id, link).expect("it has an owner"), field);
    let count =
        |counts: &dyn Fn(Id) -> bool| json!(world.list(id, "notes").into_iter().filter(|it| counts(*it)).count());
    let opens_thread = |note: Id| world.get(note, "resolvable") == true && world.get(note, "is reply") != true;
    match (kind, field) {
        ("Project", "webUrl") => json!(format!("https://{HOST}/{}", world.text(id, "fullPath"))),
        ("MergeRequest" | "Issue", "webUrl") => {
            let route = if kind == "Issue" { "issues" } else { "merge_requests" };
            json!(format!(
                "{}/-/{route}/{}",
                of("project", "webUrl"),
                world.text(id, "iid")
            ))
        }
        ("Note", "url") => json!(format!("{}#note_{}", of("item", "webUrl"), id.0)),
        ("Ci::Pipeline", "path") => json!(format!("/{}/-/pipelines/{}", of("project", "fullPath"), id.0)),
        ("Ci::Build", "webPath") => json!(format!("/{}/-/jobs/{}", of("project", "fullPath"), id.0)),
        ("MergeRequest" | "Issue", "userNotesCount") => count(&|note| world.get(note, "system") != true),
        ("MergeRequest", "resolvableDiscussionsCount") => count(&opens_thread),
        ("MergeRequest", "resolvedDiscussionsCount") => {
            count(&|note| opens_thread(note) && world.get(note, "resolved") == true)
        }
        ("MergeRequest", "detailedMergeStatus") => first_obstacle(world, id).into(),
        ("Ci::Pipeline", "status") => composite_status(world, id).into(),
        ("Ci::Pipeline", "downstream") => {
            let jobs = world.list(id, "jobs").into_iter();
            let triggered = jobs.filter_map(|job| world.follow(job, "downstreamPipeline"));
            triggered.map(Id::link).collect()
        }
        _ => Value::Null,
    }
}

fn first_obstacle(world: &World, id: Id) -> &'static str {
    let pipeline = world.follow(id, "headPipeline").map(|it| world.text(it, "status"));
    let project = world.follow(id, "project").expect("it has a project");
    let is_set = |setting| world.get(project, setting) == true;
    let has_open_thread = world.get(id, "resolvableDiscussionsCount") != world.get(id, "resolvedDiscussionsCount");
    match (pipeline.as_deref(), world.text(id, "mergeStatusEnum").as_str()) {
        _ if world.get(id, "state") != "opened" => "NOT_OPEN",
        (_, "UNCHECKED") => "UNCHECKED",
        _ if world.get(id, "draft") == true => "DRAFT_STATUS",
        _ if world.get(id, "commitCount") == 0 => "COMMITS_STATUS",
        _ if has_open_thread && is_set("onlyAllowMergeIfAllDiscussionsAreResolved") => "DISCUSSIONS_NOT_RESOLVED",
        (Some("RUNNING"), _) => "CI_STILL_RUNNING",
        (Some("FAILED" | "CANCELED" | "MANUAL"), _) => "CI_MUST_PASS",
        (Some("SKIPPED"), _) if !is_set("allowMergeOnSkippedPipeline") => "CI_MUST_PASS",
        (_, "CANNOT_BE_MERGED") => "CONFLICT",
        _ if world.get(id, "shouldBeRebased") == true => "NEED_REBASE",
        _ => "MERGEABLE",
    }
}

/// A job that may fail counts as passed, and a pipeline runs on after a failure.
fn composite_status(world: &World, id: Id) -> &'static str {
    let jobs = world.list(id, "jobs").into_iter();
    let status = |job: Id| match (world.text(job, "status"), world.get(job, "allowFailure") == true) {
        (status, true) if status == "FAILED" || status == "CANCELED" => "SUCCESS".into(),
        (status, true) if status == "MANUAL" => "SKIPPED".into(),
        (status, _) => status,
    };
    let statuses: Vec<String> = jobs
        .filter(|job| world.get(*job, "retried") != true)
        .map(status)
        .collect();
    let by_rank = [
        "RUNNING", "MANUAL", "CREATED", "FAILED", "CANCELED", "SUCCESS", "SKIPPED",
    ];
    let first = by_rank.into_iter().find(|rank| statuses.iter().any(|it| it == rank));
    first.unwrap_or("CREATED")
}
