//! `POST /webhook`. A delivery that GitHub signed becomes a [`Hint`], and nothing else in it is believed.

use std::{borrow::Cow, sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::State,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use ring::hmac;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::{sync::Semaphore, time::timeout};
use wakeful_actors::{Hint, Runtime};

/// Several times the largest event that concerns a watch.
const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_AT_ONCE: usize = 64;
/// GitHub itself gives up after this long.
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_NUMBERS: usize = 100;

type Reply = (StatusCode, &'static str);

const UNSIGNED: Reply = (
    StatusCode::UNAUTHORIZED,
    "X-Hub-Signature-256 does not match WAKEFUL_WEBHOOK_SECRET\n",
);
const BUSY: Reply = (
    StatusCode::TOO_MANY_REQUESTS,
    "too many deliveries at once; polling will find the change\n",
);

struct Receiver {
    runtime: Runtime,
    key: hmac::Key,
    permits: Semaphore,
}

pub(super) fn routes(runtime: &Runtime, secret: &SecretString) -> Router {
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.expose_secret().as_bytes());
    let receiver = Receiver {
        runtime: runtime.clone(),
        key,
        permits: Semaphore::new(MAX_AT_ONCE),
    };
    Router::new()
        .route("/webhook", post(receive))
        .with_state(Arc::new(receiver))
}

async fn receive(State(receiver): State<Arc<Receiver>>, headers: HeaderMap, body: Body) -> Result<Reply, Reply> {
    let signature = signature(&headers).ok_or(UNSIGNED)?;
    let _permit = receiver.permits.try_acquire().map_err(|_| BUSY)?;
    let body = read(body).await?;
    // This compares in constant time.
    hmac::verify(&receiver.key, &body, &signature).map_err(|_| UNSIGNED)?;
    let Some(hint) = payload(&body).as_ref().and_then(hint) else {
        return Ok((
            StatusCode::OK,
            "this concerns no pull request, ticket, commit or release\n",
        ));
    };
    tracing::debug!(?hint, "a webhook came");
    receiver.runtime.hint(hint).await.map_err(|_| BUSY)?;
    Ok((StatusCode::ACCEPTED, "the watches concerned will look now\n"))
}

fn signature(headers: &HeaderMap) -> Option<Vec<u8>> {
    let header = headers.get("x-hub-signature-256")?.to_str().ok()?;
    hex::decode(header.strip_prefix("sha256=")?).ok()
}

async fn read(body: Body) -> Result<Bytes, Reply> {
    let read = timeout(BODY_TIMEOUT, axum::body::to_bytes(body, MAX_BODY_BYTES)).await;
    let read = read.map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the body took over 10 s\n"))?;
    read.map_err(|_| {
        (
            StatusCode::PAYLOAD_TOO_LARGE,
            "the body is over 1 MiB, or was cut off\n",
        )
    })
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

/// Goes by the objects that a payload holds rather than by its event's name, so a new kind of event works too.
fn hint(payload: &Value) -> Option<Hint> {
    let repository = &payload["repository"];
    let name = repository["html_url"].as_str().or(repository["full_name"].as_str())?;
    let mut hint = Hint::new(name.parse().ok()?);
    let runs = ["check_run", "check_suite", "workflow_run", "workflow_job"].map(|name| &payload[name]);
    let pulls_of_runs = runs.iter().filter_map(|run| run["pull_requests"].as_array()).flatten();
    let items = ["pull_request", "issue", "discussion"]
        .map(|name| &payload[name])
        .into_iter()
        .chain(pulls_of_runs);
    hint.numbers = items
        .filter_map(|item| item["number"].as_u64()?.try_into().ok())
        .take(MAX_NUMBERS)
        .collect();
    let sha = runs
        .iter()
        .map(|run| &run["head_sha"])
        .chain([&payload["sha"], &payload["deployment"]["sha"]])
        .find_map(Value::as_str);
    hint.commit = sha.filter(|sha| sha.len() <= 64).map(Into::into);
    hint.releases = payload["release"].is_object();
    (!hint.numbers.is_empty() || hint.commit.is_some() || hint.releases).then_some(hint)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
