//! What a delivery's body says has changed.

use std::borrow::Cow;

use serde_json::Value;
use wakeful_actors::Hint;
use wakeful_protocol::Repository;

const MAX_NUMBERS: usize = 100;
const MAX_SHA_BYTES: usize = 64;

pub(super) fn read(body: &[u8]) -> Option<Hint> {
    hint(&payload(body)?)
}

/// A webhook's content type is JSON or, by GitHub's default, a form with the JSON in one field.
fn payload(body: &[u8]) -> Option<Value> {
    let field = || {
        url::form_urlencoded::parse(body)
            .find(|(name, _)| name == "payload")
            .map(|(_, json)| json)
    };
    serde_json::from_slice(body)
        .ok()
        .or_else(|| serde_json::from_str(&field().map(Cow::into_owned)?).ok())
}

fn hint(payload: &Value) -> Option<Hint> {
    let mut hint = match payload["object_kind"].as_str() {
        Some(kind) => of_gitlab(kind, payload)?,
        None => of_github(payload)?,
    };
    hint.commit.take_if(|sha| sha.len() > MAX_SHA_BYTES);
    (!hint.numbers.is_empty() || hint.commit.is_some() || hint.releases).then_some(hint)
}

/// The suffix says that the whole path is the repository's.
fn repository(url: &Value) -> Option<Repository> {
    format!("{}.git", url.as_str()?).parse().ok()
}

fn number(given: &Value) -> Option<u32> {
    given.as_u64()?.try_into().ok()
}

fn of_gitlab(kind: &str, payload: &Value) -> Option<Hint> {
    let mut hint = Hint::new(repository(&payload["project"]["web_url"])?);
    let subject = &payload["object_attributes"];
    // A pipeline has an `iid` too, which is no item's.
    let own = matches!(kind, "merge_request" | "issue" | "work_item").then_some(subject);
    let items = [&payload["merge_request"], &payload["issue"]].into_iter().chain(own);
    hint.numbers = items.filter_map(|item| number(&item["iid"])).collect();
    hint.commit = subject["sha"].as_str().or(payload["sha"].as_str()).map(Into::into);
    hint.releases = kind == "release";
    Some(hint)
}

/// Gitea's are alike. Goes by the objects that a payload holds, so that a new kind of event works too.
fn of_github(payload: &Value) -> Option<Hint> {
    let names = ["html_url", "full_name"].map(|name| &payload["repository"][name]);
    let mut hint = Hint::new(names.into_iter().find_map(repository)?);
    let runs = ["check_run", "check_suite", "workflow_run", "workflow_job"].map(|name| &payload[name]);
    let pulls_of_runs = runs.iter().filter_map(|run| run["pull_requests"].as_array()).flatten();
    let items = ["pull_request", "issue", "discussion"]
        .map(|name| &payload[name])
        .into_iter()
        .chain(pulls_of_runs);
    hint.numbers = items
        .filter_map(|item| number(&item["number"]))
        .take(MAX_NUMBERS)
        .collect();
    let sha = runs
        .iter()
        .map(|run| &run["head_sha"])
        .chain([&payload["sha"], &payload["deployment"]["sha"]])
        .find_map(Value::as_str);
    hint.commit = sha.map(Into::into);
    hint.releases = payload["release"].is_object();
    Some(hint)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn gitlabs_events_name_their_project_and_item() {
        for (mut payload, numbers, commit) in [
            (
                json!({ "object_kind": "merge_request", "object_attributes": { "iid": 7 } }),
                vec![7],
                None,
            ),
            (json!({ "object_kind": "note", "issue": { "iid": 7 } }), vec![7], None),
            (
                json!({ "object_kind": "pipeline", "object_attributes": { "iid": 90, "sha": "abc" }, "merge_request": { "iid": 7 } }),
                vec![7],
                Some("abc"),
            ),
            (json!({ "object_kind": "build", "sha": "abc" }), vec![], Some("abc")),
            (json!({ "object_kind": "release" }), vec![], None),
        ] {
            payload["project"] = json!({ "web_url": "https://git.example/acme/tools/releases" });
            let hint = hint(&payload).unwrap();
            assert_eq!((hint.numbers, hint.commit.as_deref()), (numbers, commit), "{payload}");
            assert_eq!(hint.repository.name(), "releases");
        }
    }

    #[test]
    fn each_sort_of_event_names_what_it_concerns() {
        let run = json!({ "head_sha": "abc", "pull_requests": [{ "number": 7 }, { "number": 8 }] });
        for (mut payload, concerned) in [
            (
                json!({ "pull_request": { "number": 7 }, "review": {} }),
                Some((vec![7], None)),
            ),
            (json!({ "issue": { "number": 7 } }), Some((vec![7], None))),
            (json!({ "discussion": { "number": 7 } }), Some((vec![7], None))),
            (json!({ "check_run": run }), Some((vec![7, 8], Some("abc")))),
            (json!({ "check_suite": run }), Some((vec![7, 8], Some("abc")))),
            (
                json!({ "workflow_run": { "head_sha": "abc", "pull_requests": [] } }),
                Some((vec![], Some("abc"))),
            ),
            (json!({ "sha": "abc", "state": "failure" }), Some((vec![], Some("abc")))),
            (
                json!({ "deployment": { "sha": "abc" }, "deployment_status": {} }),
                Some((vec![], Some("abc"))),
            ),
            (json!({ "release": { "tag_name": "v1" } }), Some((vec![], None))),
            (json!({ "zen": "A ping." }), None),
            (json!({ "issue": { "number": -1 }, "check_run": 3, "sha": [] }), None),
        ] {
            payload["repository"] = json!({ "html_url": "https://git.corp.example/Acme/App" });
            let hint = hint(&payload);
            assert_eq!(
                hint.as_ref().map(|hint| (hint.numbers.clone(), hint.commit.as_deref())),
                concerned,
                "{payload}"
            );
            assert_eq!(
                hint.as_ref().is_some_and(|hint| hint.releases),
                payload["release"].is_object()
            );
            assert!(hint.is_none_or(|hint| hint.repository.host() == "git.corp.example"));
        }
    }
}
