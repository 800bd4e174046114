//! The REST routes that the client reads.

use bytes::Bytes;
use http::{Response, StatusCode, header};
use serde_json::{Value, json};

use super::world::{Id, World};

/// `route` is what follows `/api/v4/projects/`.
pub(super) fn answer(world: &mut World, route: &str) -> Response<Bytes> {
    let (key, rest) = route.split_once('/').unwrap_or((route, ""));
    let path = key.replace("%2F", "/");
    let projects = world.list(World::ROOT, "projects");
    let is_named = |id: &&Id| id.0.to_string() == key || world.get(**id, "fullPath") == path;
    if let Some(&project) = projects.iter().find(is_named) {
        let route: Vec<_> = rest.split_terminator('/').collect();
        return within(world, project, &route).map_or_else(not_found, |body| Response::new(body.into()));
    }
    let Some(moved) = world.find(World::ROOT, "projects", "former path", &path) else {
        return not_found();
    };
    let location = format!("/api/v4/projects/{}/{rest}", moved.0);
    let response = Response::builder()
        .status(StatusCode::MOVED_PERMANENTLY)
        .header(header::LOCATION, location.trim_end_matches('/'));
    response.body(Bytes::new()).expect("a valid answer")
}

fn within(world: &mut World, project: Id, route: &[&str]) -> Option<String> {
    let body = match *route {
        [] => json!({ "id": project.0, "path_with_namespace": world.get(project, "fullPath") }),
        ["jobs", job, "trace"] => {
            let job = world.find(project, "jobs", "id", &format!("gid://gitlab/Ci::Build/{job}"))?;
            return world.get(job, "log").as_str().map(String::from);
        }
        ["repository", "commits", name] => json!({ "id": commit(world, project, name)?["sha"] }),
        ["repository", "commits", sha, "merge_requests"] => Value::from_iter(
            commit(world, project, sha)?["merge request"]
                .as_u64()
                .map(|iid| json!({ "iid": iid })),
        ),
        ["merge_requests", iid] => {
            let item = world.find(project, "mergeRequests", "iid", iid)?;
            if let Value::String(status) = world.get(item, "status once checked") {
                world.set(item, "mergeStatusEnum", status.into());
            }
            json!({ "id": item.0 })
        }
        [kind, iid, "resource_state_events"] => {
            let list = if kind == "issues" { "issues" } else { "mergeRequests" };
            world.get(world.find(project, list, "iid", iid)?, "state events")
        }
        _ => panic!("the simulated GitLab has no route {route:?}"),
    };
    Some(body.to_string())
}

/// By its SHA, the start of that, or its branch.
fn commit(world: &World, project: Id, name: &str) -> Option<Value> {
    let commits = world.get(project, "commits");
    let is_named = |it: &&Value| it["branch"] == name || it["sha"].as_str().is_some_and(|sha| sha.starts_with(name));
    commits.as_array()?.iter().rfind(is_named).cloned()
}

fn not_found() -> Response<Bytes> {
    let mut response = Response::new(r#"{"message":"404 Not Found"}"#.into());
    *response.status_mut() = StatusCode::NOT_FOUND;
    response
}
