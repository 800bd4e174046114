//! The simulator's own guarantees, mostly checked with the client's real queries.

use std::time::Duration;

use bytes::Bytes;
use http::{
    Request, Response,
    header::{AUTHORIZATION, DATE, USER_AGENT},
};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use wakeful_github::{Transport, TransportError};

use super::*;

const QUERIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../github/queries");
const CONTEXTS: &str = "/data/nodes/0/statusCheckRollup/contexts";
const STATE_QUERY: &str = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on PullRequest { state } } }";
const VIEWER_QUERY: &str = "{ viewer { login } }";

fn github() -> (SimGitHub, Repo) {
    let start = tokio::time::Instant::now();
    let github = SimGitHub::new(Arc::new(move || Timestamp::UNIX_EPOCH + start.elapsed()));
    (github.clone(), github.repo("acme/app"))
}

fn query(name: &str) -> String {
    std::fs::read_to_string(format!("{QUERIES}/{name}.graphql")).unwrap()
}

fn request(query: &str, variables: Value) -> Request<Bytes> {
    // Of a document with several operations, the first is run.
    let operation = query
        .lines()
        .find_map(|line| line.strip_prefix("query ")?.split(['(', ' ']).next());
    let body = json!({ "query": query, "operationName": operation, "variables": variables }).to_string();
    let headers = Request::post("/graphql")
        .header(AUTHORIZATION, format!("Bearer {TOKEN}"))
        .header(USER_AGENT, "test");
    headers.body(body.into()).unwrap()
}

async fn ping(github: &SimGitHub) -> Result<Response<Bytes>, TransportError> {
    github.send(request(VIEWER_QUERY, json!({}))).await
}

async fn ask(github: &SimGitHub, query: &str, variables: Value) -> Value {
    serde_json::from_slice(github.send(request(query, variables)).await.unwrap().body()).unwrap()
}

async fn read(github: &SimGitHub, name: &str, ids: &[String]) -> Value {
    ask(github, &query(name), json!({ "ids": ids })).await
}

fn column(connection: &Value, field: &str) -> Value {
    connection["nodes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|node| node[field].clone())
        .collect()
}

#[tokio::test(start_paused = true)]
async fn every_query_of_the_client_is_answered_in_full() {
    let (github, repo) = github();
    repo.require(&["build"]);
    repo.require_by_ruleset(&["lint"]);
    let pull = repo.open_pull_from("ann:fix", "Fix");
    repo.require_approvals(1);
    repo.require_resolved_threads(RuleSource::Ruleset);
    repo.require_deployment(RuleSource::Ruleset, "staging");
    let build = pull.head().check("build");
    build.fail_in("make", "no rule to make all");
    let deployment = pull.head().start_deployment("staging");
    deployment.report(DeploymentStatus::Success);
    repo.release("v1");
    pull.request_review("bob");
    pull.request_team_review();
    pull.set_auto_merge(true);
    pull.react(Author::bot("reviewer"), Emoji::ThumbsUp);
    pull.head().status("deploy", StatusState::Pending);
    pull.head().app_suite("idle");
    pull.head().check("release").await_review("production");
    pull.test_merge().app_status("ci", "merged", StatusState::Success);
    pull.comment(Author::bot("linter"), "hello").edit("hello again");
    let review = pull.review("ann", Verdict::Approved, "fine");
    let opener = review.comment_on_line("src/lib.rs", 7, "why?");
    opener.reply(Author::deleted(), "because");
    pull.enqueue();
    pull.merge("ann");
    let (issue, discussion) = (repo.open_issue("ann", "Bug"), repo.open_discussion("ann", "Question"));
    for ticket in [&issue, &discussion] {
        ticket.edit_title("bob", "Renamed");
        ticket.edit_body("bob", "Edited");
        ticket.comment("bob", "hello");
        ticket.close("bob");
        ticket.reopen("bob");
    }
    let placeholder = discussion.comment("ann", "first");
    placeholder.reply("bob", "second").choose_as_answer("ann");
    placeholder.delete();
    let ids = [
        pull.node_id(),
        pull.head().node_id(),
        review.node_id(),
        issue.node_id(),
        discussion.node_id(),
        placeholder.node_id(),
        format!("CR_{}", build.database_id()),
        format!("PRRT_{}", opener.node_id()),
        format!("WFR_{}", build.run().node_id()),
        deployment.node_id(),
        repo.node_id(),
    ];
    let variables = json!({
        "ids": ids, "owner": "acme", "name": "app", "number": 1, "branch": "fix", "sha": pull.head().sha(),
        "tag": "v1", "url": build.run().url(),
    });

    for file in std::fs::read_dir(QUERIES).unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension().is_some_and(|extension| extension == "graphql") && !file.ends_with("schema.graphql") {
            let answer = ask(&github, &std::fs::read_to_string(&file).unwrap(), variables.clone()).await;
            // A number cannot be both a pull request and a discussion.
            let mut errors = answer["errors"].as_array().into_iter().flatten();
            assert_eq!(
                errors.find(|error| error["path"] != json!(["repository", "discussion"])),
                None,
                "{file:?}"
            );
        }
    }
    assert!(github.totals().requests > 0);
}

#[tokio::test(start_paused = true)]
#[should_panic(expected = "unexpected field name: id in type User")]
async fn a_field_that_is_not_modelled_panics() {
    ask(&github().0, "{ viewer { id } }", json!({})).await;
}

#[tokio::test(start_paused = true)]
async fn nested_connections_multiply_and_counts_are_free() {
    let (github, repo) = github();
    let id = repo.open_pull("One").node_id();
    let nested = "query($ids: [ID!]!) { rateLimit { cost } nodes(ids: $ids) { ... on PullRequest {
        comments { totalCount } reviews(last: 4) { nodes { comments(last: 100) { totalCount } } } } } }";
    for (ids, points) in [(1, 1), (29, 1), (30, 2), (100, 5)] {
        let answer = ask(&github, nested, json!({ "ids": vec![&id; ids] })).await;
        assert_eq!(answer["data"]["rateLimit"]["cost"], points, "{ids} ids");
    }
    let answer = ask(&github, nested, json!({ "ids": vec![&id; 101] })).await;
    assert_eq!(answer["errors"][0]["type"], "ARGUMENT_LIMIT");
    assert_eq!(
        github.totals(),
        Totals {
            requests: 5,
            points: 9,
            faults: 0
        }
    );
}

#[tokio::test(start_paused = true)]
async fn a_cursor_keeps_its_place_when_rows_come_and_go() {
    let (github, repo) = github();
    let pull = repo.open_pull("One");
    let comments: Vec<_> = (0..102)
        .map(|number| pull.comment("ann", &number.to_string()))
        .collect();
    let first = read(&github, "pull_activity", &[pull.node_id()]).await;
    let first = &first["data"]["nodes"][0]["comments"];
    assert_eq!(
        (&first["nodes"][0]["body"], &first["pageInfo"]["hasNextPage"]),
        (&json!("101"), &json!(true))
    );

    comments[2].delete();
    comments[50].delete();
    pull.comment("ann", "newest");
    let variables = json!({ "ids": [pull.node_id()], "after": first["pageInfo"]["endCursor"] });
    let second = ask(&github, &query("pull_activity"), variables).await;
    let second = &second["data"]["nodes"][0]["comments"];
    assert_eq!(column(second, "body"), json!(["1", "0"]));
    assert_eq!(
        (&second["totalCount"], &second["pageInfo"]["hasNextPage"]),
        (&json!(101), &json!(false))
    );
}

#[tokio::test(start_paused = true)]
async fn errors_are_partial_and_name_their_paths() {
    let (github, repo) = github();
    let (commit, hidden) = (repo.push("main"), repo.push("main"));
    commit.check("build");
    commit.status("deploy", StatusState::Success);
    hidden.hide();
    repo.deny(Permission::Checks);

    let answer = read(&github, "commit_checks", &[commit.node_id(), hidden.node_id()]).await;
    assert_eq!(
        column(answer.pointer(CONTEXTS).unwrap(), "context"),
        json!([null, "deploy"])
    );
    let errors = answer["errors"]
        .as_array()
        .unwrap()
        .iter()
        .map(|error| json!([error["type"], error["path"]]));
    let expected = json!([
        ["FORBIDDEN", ["nodes", 0, "statusCheckRollup", "contexts", "nodes", 0]],
        ["FORBIDDEN", ["nodes", 0, "checkSuites", "nodes", 0]],
        ["NOT_FOUND", ["nodes", 1]],
    ]);
    assert_eq!(errors.collect::<Value>(), expected);
}

#[tokio::test(start_paused = true)]
async fn a_rerun_replaces_its_row_and_a_newer_run_does_not() {
    let (github, repo) = github();
    let commit = repo.push("main");
    let run = commit.workflow("CI");
    assert_eq!(
        read(&github, "commit_checks", &[commit.node_id()])
            .await
            .pointer(CONTEXTS),
        None
    );

    let job = run.job("build");
    job.fail();
    let first_attempt = job.database_id();
    job.rerun();
    run.supersede().job("build").pass();
    let answer = read(&github, "commit_checks", &[commit.node_id()]).await;
    let contexts = answer.pointer(CONTEXTS).unwrap();
    assert_eq!(column(contexts, "conclusion"), json!(["CANCELLED", "SUCCESS"]));
    assert!(contexts["nodes"][0]["databaseId"].as_u64().unwrap() > first_attempt.max(u32::MAX.into()));
}

#[tokio::test(start_paused = true)]
async fn a_spent_quota_refuses_until_the_hour_is_over() {
    let (github, _) = github();
    github.set_hourly_limit(1);
    assert_eq!(ping(&github).await.unwrap().headers()["x-ratelimit-remaining"], "0");
    assert_eq!(
        ask(&github, VIEWER_QUERY, json!({})).await["errors"][0]["type"],
        "RATE_LIMIT"
    );
    tokio::time::advance(Duration::from_secs(3600)).await;
    assert_eq!(
        ask(&github, VIEWER_QUERY, json!({})).await["data"]["viewer"]["login"],
        VIEWER
    );
}

#[tokio::test(start_paused = true)]
async fn counted_faults_run_out_and_a_lasting_one_needs_healing() {
    let (github, _) = github();
    github.fail_next(1, Fault::Oversized);
    github.fail(Fault::BadGateway);
    assert_eq!(ping(&github).await.unwrap_err(), TransportError::TooLarge);
    assert_eq!(ping(&github).await.unwrap().status(), 502);
    github.heal();
    assert_eq!(ping(&github).await.unwrap().status(), 200);
    github.set_token("another");
    assert_eq!(ping(&github).await.unwrap().status(), 401);
}

#[tokio::test(start_paused = true)]
async fn only_a_batch_that_is_too_big_or_poisoned_times_out() {
    let (github, repo) = github();
    let (good, poisoned) = (repo.open_pull("Good").node_id(), repo.open_pull("Bad"));
    poisoned.poison();
    github.set_max_ids(2);
    for ids in [
        vec![good.clone(); 2],
        vec![good.clone(); 3],
        vec![good, poisoned.node_id()],
    ] {
        read(&github, "pull_fingerprints", &ids).await;
    }
    let log: Vec<_> = github.log().iter().map(|entry| (entry.ids, entry.fault)).collect();
    assert_eq!(log, [(2, None), (3, Some(Fault::Timeout)), (2, Some(Fault::Timeout))]);
}

#[tokio::test(start_paused = true)]
async fn a_poisoned_target_brings_its_own_fault_until_it_is_shown() {
    let (github, repo) = github();
    let pull = repo.open_pull("Bad");
    let send = || github.send(request(STATE_QUERY, json!({ "ids": [pull.node_id()] })));
    let whole = send().await.unwrap().into_body();
    pull.poison_with(Fault::CutOff);
    assert_eq!(send().await.unwrap().body(), &whole[..whole.len() / 2]);
    pull.poison_with(Fault::ServerError);
    assert_eq!(send().await.unwrap().status(), 500);
    assert_eq!(ping(&github).await.unwrap().status(), 200);
    pull.poison_with(Fault::SlowTimeout);
    assert_eq!(send().await.unwrap().status(), 502);
    assert_eq!(github.log().pop().unwrap().took, Duration::from_secs(10));
    pull.show();
    assert_eq!(send().await.unwrap().body(), &whole);
}

#[tokio::test(start_paused = true)]
async fn a_recurring_fault_meets_every_nth_request() {
    let (github, _) = github();
    github.fail_one_in(2, Fault::ProxyPage);
    for status in [200, 403, 200, 403, 200] {
        assert_eq!(ping(&github).await.unwrap().status(), status);
    }
    github.heal();
    assert_eq!(ping(&github).await.unwrap().status(), 200);
}

#[tokio::test(start_paused = true)]
async fn an_answer_of_tiny_objects_is_just_small_enough_to_be_accepted() {
    let (github, _) = github();
    github.fail(Fault::TinyObjects);
    let body = ping(&github).await.unwrap().into_body();
    assert!((7_900_000..8_000_000).contains(&body.len()));
    serde_json::from_slice::<serde::de::IgnoredAny>(&body).unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_query_takes_time_by_its_targets_and_more_for_their_merge_state() {
    let (github, repo) = github();
    let ids = vec![repo.open_pull("One").node_id(); 25];
    let lookups = r#"{ a: repository(owner: "acme", name: "app") { __typename }
                       b: repository(owner: "acme", name: "app") { __typename } }"#;
    github.charge_time(true);
    ask(&github, VIEWER_QUERY, json!({})).await;
    ask(&github, lookups, json!({})).await;
    ask(&github, STATE_QUERY, json!({ "ids": ids })).await;
    ask(
        &github,
        &STATE_QUERY.replace("state", "mergeable"),
        json!({ "ids": ids }),
    )
    .await;
    let times = Vec::from_iter(
        github
            .log()
            .iter()
            .map(|entry| (entry.began.as_millisecond(), entry.took.as_millis())),
    );
    assert_eq!(times, [(0, 40), (40, 80), (120, 1000), (1120, 6000)]);
}

#[tokio::test(start_paused = true)]
async fn an_older_server_rejects_only_documents_with_a_missing_field() {
    let (github, repo) = github();
    let ids = [repo.open_pull("One").node_id()];
    github.set_missing_fields(&["mergeStateStatus"]);
    assert_eq!(
        read(&github, "pull_details", &ids).await["errors"][0]["extensions"]["code"],
        "undefinedField"
    );
    assert_eq!(
        ask(&github, STATE_QUERY, json!({ "ids": ids })).await["data"]["nodes"][0]["state"],
        "OPEN"
    );
}

#[tokio::test(start_paused = true)]
async fn a_delayed_answer_shows_the_world_as_it_was_when_asked() {
    let (github, repo) = github();
    let pull = repo.open_pull("One");
    let ids = [pull.node_id()];
    github.set_delay(Duration::from_secs(5));
    let (answer, ()) = tokio::join!(biased; read(&github, "pull_snapshots", &ids), async { pull.close("ann") });
    assert_eq!(answer["data"]["nodes"][0]["state"], "OPEN");

    github.set_skew(SignedDuration::from_mins(2));
    assert_eq!(
        ping(&github).await.unwrap().headers()[DATE],
        "Thu, 01 Jan 1970 00:02:05 GMT"
    );
}

#[tokio::test]
async fn http_answers_at_both_paths_and_can_drop_a_connection() {
    let (github, _) = github();
    let server = github.serve().await.unwrap();
    let post = async |path: &str, user_agent: &str| {
        let body = json!({ "query": VIEWER_QUERY }).to_string();
        let head = format!("POST {path} HTTP/1.1\r\nconnection: close\r\nauthorization: Bearer {TOKEN}\r\n");
        let request = format!(
            "{head}user-agent: {user_agent}\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut socket = tokio::net::TcpStream::connect(server.address()).await.unwrap();
        socket.write_all(request.as_bytes()).await.unwrap();
        let mut answer = String::new();
        socket.read_to_string(&mut answer).await.unwrap();
        answer
    };
    assert!(post("/graphql", "test").await.contains(VIEWER));
    assert!(post("/api/graphql", "test").await.contains(VIEWER));
    assert!(post("/graphql", "").await.starts_with("HTTP/1.1 403"));
    github.fail_next(1, Fault::Dropped);
    assert_eq!(post("/graphql", "test").await, "");
}

#[tokio::test(start_paused = true)]
async fn a_carried_job_has_a_new_id_and_its_old_times() {
    let (github, repo) = github();
    let commit = repo.push("main");
    let run = commit.workflow("CI");
    let (lint, test) = (run.job("lint"), run.job("test"));
    lint.fail();
    run.conclude(Conclusion::Cancelled);
    commit.dispatch("Release").job("publish").pass();
    let rows = "query($id: ID!) { node(id: $id) { ... on Commit { checkSuites(last: 9) { nodes { conclusion } }
        statusCheckRollup { contexts(first: 9) { nodes { ... on CheckRun { completedAt } } } } } } }";
    let read = async || ask(&github, rows, json!({ "id": commit.node_id() })).await["data"]["node"].take();
    assert_eq!(
        column(&read().await["checkSuites"], "conclusion"),
        json!(["CANCELLED", "SUCCESS"])
    );

    tokio::time::advance(Duration::from_secs(60)).await;
    let first_attempt = lint.database_id();
    run.rerun(&[&test]);
    test.pass();
    let after = read().await;
    assert!(lint.database_id() > first_attempt);
    assert_eq!(
        column(&after["checkSuites"], "conclusion"),
        json!(["FAILURE", "SUCCESS"])
    );
    let ends = column(&after["statusCheckRollup"]["contexts"], "completedAt");
    assert_eq!(ends, json!(["1970-01-01T00:00:00Z", "1970-01-01T00:01:00Z"]));
}

#[tokio::test(start_paused = true)]
async fn a_waiting_run_says_what_it_waits_for() {
    let (github, repo) = github();
    let commit = repo.push("main");
    let job = commit.check("deploy");
    job.await_timer("production");
    let suites = "query($id: ID!) { node(id: $id) { ... on Commit {
        checkSuites(last: 1) { nodes { status workflowRun { id } } } } } }";
    let suites = ask(&github, suites, json!({ "id": commit.node_id() })).await;
    let suite = &suites["data"]["node"]["checkSuites"]["nodes"][0];
    assert_eq!(suite["status"], "WAITING");

    let waits = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on WorkflowRun {
        waits: pendingDeploymentRequests(first: 9) { nodes { waitTimer } } } } }";
    let read = async || ask(&github, waits, json!({ "ids": [suite["workflowRun"]["id"]] })).await;
    assert_eq!(
        column(&read().await["data"]["nodes"][0]["waits"], "waitTimer"),
        json!([30])
    );
    job.start();
    assert_eq!(
        column(&read().await["data"]["nodes"][0]["waits"], "waitTimer"),
        json!([])
    );
    repo.deny(Permission::Actions);
    assert_eq!(read().await["errors"][0]["type"], "FORBIDDEN");
}

#[tokio::test(start_paused = true)]
async fn the_merge_state_follows_the_trunk_the_app_and_the_test_merge() {
    let (github, repo) = github();
    repo.require(&["build"]);
    repo.require_from("build", "buildkite");
    let pull = repo.open_pull("Upper");
    pull.stack_on(&repo.open_pull("Lower"));
    let state = async || {
        let answer = read(&github, "pull_details", &[pull.node_id()]).await;
        answer["data"]["nodes"][0]["mergeStateStatus"].clone()
    };
    pull.head().check("build").pass();
    assert_eq!(state().await, "BLOCKED");
    pull.head().app_status("buildkite", "build", StatusState::Success);
    let merge = pull.test_merge();
    assert_eq!(state().await, "CLEAN");
    merge.app_status("buildkite", "build", StatusState::Failure);
    assert_eq!(state().await, "BLOCKED");
}

#[tokio::test(start_paused = true)]
async fn rest_shows_protection_and_leaves_graphql_its_own_faults() {
    let (github, repo) = github();
    repo.require(&["build"]);
    let get = async |path: &str| {
        let headers = Request::get(path)
            .header(AUTHORIZATION, format!("Bearer {TOKEN}"))
            .header(USER_AGENT, "test");
        github.send(headers.body(Bytes::new()).unwrap()).await.unwrap()
    };
    github.fail_next(1, Fault::InsufficientScopes);
    let branch: Value = serde_json::from_slice(get("/api/v3/repos/acme/app/branches/main").await.body()).unwrap();
    assert_eq!(
        branch["protection"]["required_status_checks"]["contexts"],
        json!(["build"])
    );
    assert_eq!(
        (github.log()[0].operation.as_str(), github.log()[0].cost),
        ("GET branch", 0)
    );
    assert_eq!(
        ask(&github, VIEWER_QUERY, json!({})).await["errors"][0]["type"],
        "INSUFFICIENT_SCOPES"
    );

    assert_eq!(get("/api/v3/graphql").await.status(), 404);
    github.fail_rest(Some(403));
    assert_eq!(get("/repos/acme/app/branches/main").await.status(), 403);
    assert_eq!(ping(&github).await.unwrap().status(), 200);
}
