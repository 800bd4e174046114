//! Which requests a read makes, against a [`Server`] whose pull requests are all closed and alike.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use bytes::Bytes;
use futures::future::{self, BoxFuture};
use http::{Request, Response};
use jiff::Timestamp;
use serde_json::{Value, json};
use wakeful_forge::*;
use wakeful_github::*;
use wakeful_protocol::{Error, ErrorCode};

/// The status for a request with these ids, if not 200. For 0 no answer comes.
type Trouble = fn(&[Value]) -> Option<u16>;

#[derive(Default)]
struct Script {
    token: Option<&'static str>,
    trouble: Option<Trouble>,
    old: bool,
    /// Each request's operation and number of ids.
    log: Vec<(String, usize)>,
}

struct Server(Mutex<Script>);

impl Server {
    fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap()
    }

    fn sizes(&self) -> Vec<usize> {
        self.script().log.drain(..).map(|(_, size)| size).collect()
    }

    fn operations(&self) -> Vec<String> {
        self.script().log.drain(..).map(|(operation, _)| operation).collect()
    }
}

impl GitHubAccess for Server {
    fn api_url(&self, _: &str) -> Result<String, Error> {
        Ok("http://localhost".into())
    }

    fn token<'a>(&'a self, _: &'a str) -> BoxFuture<'a, Result<Token, Error>> {
        let token = self.script().token.map(|secret| Token::new(secret, "a test"));
        Box::pin(future::ready(
            token.ok_or(Error::new(ErrorCode::Unauthenticated, "log in")),
        ))
    }
}

impl Transport for Server {
    fn send(&self, request: Request<Bytes>) -> BoxFuture<'_, Result<Response<Bytes>, TransportError>> {
        let query: Value = serde_json::from_slice(request.body()).unwrap();
        let ids = query["variables"]["ids"].as_array().unwrap();
        let operation = query["operationName"].as_str().unwrap();
        let mut script = self.script();
        script.log.push((operation.into(), ids.len()));
        let good_token = request.headers()["authorization"] == format!("Bearer {}", script.token.unwrap());
        let status = if good_token {
            script.trouble.and_then(|trouble| trouble(ids)).unwrap_or(200)
        } else {
            401
        };
        let none = json!({ "totalCount": 0, "nodes": [] });
        let pull = json!({
            "url": "https://github.com/acme/app/pull/1", "state": "CLOSED", "isDraft": false, "isInMergeQueue": false,
            "headRefOid": "abc", "baseRefName": "main", "mergeable": "MERGEABLE", "mergeStateStatus": "BEHIND",
            "updatedAt": "2020-01-01T00:00:00Z", "title": "A change", "viewerDidAuthor": true,
            "authorAssociation": "OWNER", "isMergeQueueEnabled": false, "reviewThreads": none, "reactions": none,
            "commits": none, "comments": none, "reviews": none, "closings": none, "removals": none,
        });
        let body = if script.old && ["PullsJoined", "PullFingerprints"].contains(&operation) {
            json!({ "errors": [{ "extensions": { "code": "undefinedField" } }] })
        } else {
            json!({ "data": { "nodes": vec![pull; ids.len()], "viewer": { "login": script.token }, "rateLimit": { "cost": 1 } } })
        };
        match Response::builder().status(status).body(body.to_string().into()) {
            Ok(response) => Box::pin(future::ok(response)),
            Err(_) => Box::pin(future::pending()),
        }
    }
}

fn start() -> (Client, Arc<Server>) {
    let server = Arc::new(Server(Mutex::new(Script {
        token: Some("first"),
        ..Script::default()
    })));
    let began = tokio::time::Instant::now();
    let client = Client::new(ClientOptions {
        host: "github.com".into(),
        access: server.clone(),
        transport: server.clone(),
        now: Arc::new(move || Timestamp::UNIX_EPOCH + began.elapsed()),
        rate_limit_pause: Duration::from_secs(60),
        max_backoff: Duration::from_secs(900),
        reread: Duration::from_secs(1800),
    });
    (client, server)
}

fn wants(count: usize, known: &[Known]) -> Vec<Want> {
    let want = |number: usize| Want {
        target: Target::Pull("acme/app#1".parse().unwrap()),
        node: Some(Node {
            id: number.to_string(),
            url: String::new(),
        }),
        known: known.into(),
        afresh: false,
        thrifty: false,
    };
    (0..count).map(want).collect()
}

/// Takes fingerprints only, and gives the errors.
async fn errors(client: &Client, count: usize) -> Vec<ReadError> {
    client
        .read(wants(count, &[]), ReadMode::Routine)
        .await
        .into_iter()
        .filter_map(Result::err)
        .collect()
}

async fn baseline(client: &Client) -> Known {
    let reading = client
        .read(wants(1, &[Known::default()]), ReadMode::Routine)
        .await
        .remove(0)
        .unwrap();
    assert!(reading.pull.is_some() && reading.remarks.is_some());
    Known {
        marks: reading.marks,
        seen: Some(Arc::default()),
        ..Known::default()
    }
}

#[tokio::test(start_paused = true)]
async fn a_quiet_pass_asks_only_for_fingerprints() {
    let (client, server) = start();
    let known = baseline(&client).await;
    assert_eq!(server.operations(), ["PullsJoined", "PullDetails"]);
    let (readings, status) = tokio::spawn(async move {
        (
            client.read(wants(60, &[known]), ReadMode::Routine).await,
            client.status(),
        )
    })
    .await
    .unwrap();
    assert!(readings.iter().all(|reading| reading.as_ref().unwrap().pull.is_none()));
    assert_eq!(server.sizes(), [25, 25, 10]);
    assert_eq!((status.requests, status.points), (5, 5));
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_keeps_failing_shrinks_and_grows_back() {
    let (client, server) = start();
    server.script().trouble = Some(|ids| (ids.len() > 13).then_some(502));
    assert_eq!(errors(&client, 60).await.len(), 50);
    assert_eq!(server.sizes(), [25, 25, 10]);
    assert_eq!(errors(&client, 260).await, []);
    assert_eq!(server.sizes(), [13; 20]);
    server.script().trouble = None;
    errors(&client, 25).await;
    assert_eq!(server.sizes(), [25]);
}

#[tokio::test(start_paused = true)]
async fn a_target_that_hangs_leaves_only_its_own_request_unanswered_and_shrinks_no_batch() {
    let (client, server) = start();
    server.script().trouble = Some(|ids| ids.contains(&"0".into()).then_some(0));
    assert_eq!(
        errors(&client, 55).await,
        vec![ReadError::Unanswered("GitHub gave no answer in 20.0 s".into()); 25]
    );
    errors(&client, 25).await;
    assert_eq!(server.sizes(), [25, 25, 5, 25]);
}

#[tokio::test(start_paused = true)]
async fn an_outage_costs_a_read_three_requests() {
    let (client, server) = start();
    server.script().trouble = Some(|_| Some(504));
    assert_eq!(errors(&client, 500).await.len(), 500);
    assert_eq!(server.sizes().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_ends_the_read_and_nothing_is_sent_until_it_lifts() {
    let (client, server) = start();
    server.script().trouble = Some(|ids| ids.contains(&"25".into()).then_some(429));
    let until = Timestamp::from_second(60).unwrap();
    assert_eq!(errors(&client, 75).await, vec![ReadError::RateLimited { until }; 50]);
    assert_eq!(errors(&client, 1).await, [ReadError::RateLimited { until }]);
    assert_eq!((server.sizes().len(), client.paused_until()), (2, Some(until)));
    tokio::time::advance(Duration::from_secs(60)).await;
    assert_eq!(errors(&client, 1).await, []);
}

#[tokio::test(start_paused = true)]
async fn a_token_is_found_late_and_again_when_it_rotates() {
    let (client, server) = start();
    server.script().token = None;
    assert_eq!(errors(&client, 1).await, [ReadError::Unauthenticated("log in".into())]);
    for (token, requests) in [("first", 1), ("second", 2)] {
        server.script().token = Some(token);
        assert_eq!(errors(&client, 1).await, []);
        assert_eq!(
            (server.sizes().len(), client.status().account),
            (requests, Some(token.into()))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_token_is_not_sent_twice_in_a_read() {
    let (client, server) = start();
    server.script().trouble = Some(|_| Some(401));
    let errors = errors(&client, 50).await;
    assert!(matches!(&errors[49], ReadError::Unauthenticated(advice) if advice.contains("gh auth login")));
    assert_eq!(server.sizes(), [25]);
}

#[tokio::test(start_paused = true)]
async fn an_older_server_gets_basic_queries_and_a_backstop() {
    let (client, server) = start();
    server.script().old = true;
    let known = [baseline(&client).await];
    let refused_twice = ["PullsJoined", "PullsJoined", "PullFingerprints", "PullFingerprints"];
    assert_eq!(
        server.operations(),
        [&refused_twice[..], &["PullSnapshots", "PullDetails", "Reactions"]].concat()
    );
    assert_eq!(client.status().fallbacks, ["fingerprints of pull requests"]);
    for (wait, operations) in [
        (0, &["PullSnapshots"][..]),
        (599, &["PullSnapshots"]),
        (1, &["PullSnapshots", "PullDetails", "Reactions"]),
    ] {
        tokio::time::advance(Duration::from_secs(wait)).await;
        client.read(wants(1, &known), ReadMode::Routine).await;
        assert_eq!(server.operations(), operations);
    }
}
