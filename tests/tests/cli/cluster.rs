//! Real nodes on a real PostgreSQL. The threads are many enough that each node runs some.

use std::{collections::BTreeSet, time::Duration};

use reqwest::Method;
use serde_json::{Value, json};
use tonic::{Request, Streaming, transport::Channel};
use wakeful_protocol::grpc::v1::{self, notice, wakeful_client::WakefulClient};
use wakeful_tests::{
    members::{Cluster, TOKEN},
    node::{Node, Running, Signal, until},
};

use crate::{clients, dashboard::logged_in, http::send, text, types};

fn threads() -> Vec<String> {
    (0..12).map(|number| format!("t{number:02}")).collect()
}

fn metric(cluster: &Cluster, node: usize, name: &str) -> f64 {
    let (url, bearer) = (format!("{}/metrics", cluster.url(node)), format!("Bearer {TOKEN}"));
    let body = send(
        &cluster.nodes[node],
        Method::GET,
        &url,
        &[("authorization", &bearer)],
        "",
    )
    .body;
    let value = body
        .lines()
        .find_map(|line| line.strip_prefix(&format!("wakeful_{name} ")));
    value.expect(name).parse().unwrap()
}

fn api(node: &Node) -> WakefulClient<Channel> {
    let socket = format!("unix://{}", node.home().join("node.sock").display());
    node.runtime().block_on(WakefulClient::connect(socket)).unwrap()
}

fn next<T>(node: &Node, stream: &mut Streaming<T>) -> T {
    let next = async { tokio::time::timeout(Duration::from_secs(30), stream.message()).await };
    node.runtime().block_on(next).unwrap().unwrap().unwrap()
}

#[test]
fn any_node_takes_any_call_hint_or_signal() {
    let secret = |node: &mut Node| _ = node.env.insert("WAKEFUL_WEBHOOK_SECRET", "secret".into());
    let Some(cluster) = Cluster::of(2, "forwarding", secret) else {
        return;
    };
    let (one, two) = (&cluster.nodes[0], &cluster.nodes[1]);
    let pull = one.github.repo("acme/app").open_pull("Fix");
    let start = |thread: &String| one.one(&["watch", "pr", &pull.url(), "--every", "1h", "--thread", thread]);
    let watches = Vec::from_iter(threads().iter().map(start));
    let ids = |watches: &[Value]| BTreeSet::from_iter(watches.iter().map(|watch| watch["id"].to_string()));
    assert_eq!(ids(&two.ok(&["ls"])), ids(&watches));
    assert_eq!(two.one(&["status"])["watches"], 12);
    assert!((1.0..12.0).contains(&metric(&cluster, 0, "watches")));
    assert_eq!(metric(&cluster, 0, "cluster_shards"), 128.0);
    assert!(metric(&cluster, 0, "cluster_forwarded_total") > 0.0);

    pull.comment("bob", "hello");
    let body = json!({ "issue": { "number": 1 }, "repository": { "full_name": "acme/app" } }).to_string();
    let webhook = format!("{}/webhook", cluster.url(0));
    assert_eq!(
        send(one, Method::POST, &webhook, &[("x-gitlab-token", "secret")], &body).status,
        202
    );
    for (thread, watch) in threads().iter().zip(&watches) {
        assert_eq!(
            types(&two.one(&["wait", "--timeout", "30", "--thread", thread])),
            ["remark"]
        );
        assert_eq!(two.one(&["cancel", text(&watch["id"])])["state"], "cancelled");
    }

    let port = cluster.url(1);
    for thread in threads() {
        let [by_url, _] = ["url", "tool"].map(|name| one.one(&["watch", "signal", name, "--thread", &thread]));
        let (_, path) = text(&by_url["signal_url"]).split_once("/signal/").unwrap();
        assert_eq!(
            send(one, Method::POST, &format!("{port}/signal/{path}"), &[], "").status,
            202
        );
        let call = v1::CallToolRequest {
            thread: "t00".into(),
            name: "send_signal".into(),
            arguments_json: json!({ "name": "tool", "thread": thread }).to_string(),
            ..Default::default()
        };
        one.runtime().block_on(api(one).call_tool(call)).unwrap();
    }
    assert_eq!(two.one(&["status"])["watches"], 0);

    let (origin, bearer) = logged_in(two);
    let headers = [("authorization", &*bearer), ("content-type", "application/json")];
    for thread in threads() {
        let body = json!({ "thread": thread }).to_string();
        assert_eq!(
            send(two, Method::POST, &format!("{origin}/api/stop"), &headers, &body).status,
            200
        );
    }
}

#[test]
fn streams_of_all_threads_outlast_nodes_that_come_and_go() {
    let Some(mut cluster) = Cluster::of(1, "streams", |_| {}) else {
        return;
    };
    let mut api = api(&cluster.nodes[0]);
    let (mut wakes, mut changes) = cluster.nodes[0].runtime().block_on(async {
        let wakes = api.subscribe_all(Request::new(Default::default())).await.unwrap();
        let changes = api.follow_changes(Request::new(Default::default())).await.unwrap();
        (wakes.into_inner(), changes.into_inner())
    });
    let mut all_wake = |node: &Node| {
        let mut owed = BTreeSet::from_iter(threads());
        for thread in &owed {
            node.one(&["watch", "timer", "10ms", "--thread", thread]);
        }
        while !owed.is_empty() {
            let Some(notice::Kind::Wake(wake)) = next(node, &mut wakes).kind else {
                panic!("not a wake")
            };
            node.ok(&["ack", &wake.id]);
            assert!(owed.remove(&wake.thread), "{wake:?}");
        }
    };
    cluster.join(|_| {});
    cluster.balanced(0, 2);
    all_wake(&cluster.nodes[0]);
    let mut unchanged = BTreeSet::from_iter(threads());
    while !unchanged.is_empty() {
        unchanged.remove(&next(&cluster.nodes[0], &mut changes).thread.unwrap_or_default());
    }
    assert_eq!(cluster.nodes[1].signal(Signal::TERM).code, Some(0));
    all_wake(&cluster.nodes[0]);
}

#[test]
fn a_wait_rides_out_a_node_that_hangs() {
    let Some(cluster) = Cluster::of(2, "a hung node", |_| {}) else {
        return;
    };
    let (one, two) = (&cluster.nodes[0], &cluster.nodes[1]);
    let wait = |thread: &String| {
        one.one(&["watch", "signal", "go", "--thread", thread]);
        one.spawn(&["wait", "--thread", thread])
    };
    let waits = Vec::from_iter(threads().iter().map(wait));
    until("all are waiting", || {
        one.ok(&["thread", "ls"]).iter().all(|it| it["subscribed"] == true)
    });
    two.send(Signal::STOP);
    cluster.balanced(0, 1);
    for (thread, wait) in threads().iter().zip(waits) {
        one.one(&["signal", "go", "--thread", thread]);
        assert_eq!(types(&wait.object()), ["signalled"]);
    }
    two.send(Signal::CONT);
    cluster.balanced(1, 2);
    assert!(metric(&cluster, 1, "cluster_lease_lapses_total") >= 1.0);
}

#[test]
fn health_fails_while_the_database_is_away_and_all_resumes() {
    let Some(cluster) = Cluster::of(1, "an outage", |_| {}) else {
        return;
    };
    let (node, url) = (&cluster.nodes[0], format!("{}/health", cluster.url(0)));
    let health = || send(node, Method::GET, &url, &[], "").status;
    assert_eq!(health(), 200);
    node.one(&["watch", "signal", "go"]);
    let wait = node.spawn(&["wait"]);
    cluster.database.crash();
    until("the check fails", || health() == 503);
    until("the lease lapses", || metric(&cluster, 0, "cluster_lease_held") == 0.0);
    node.call(&["watch", "timer", "1h"]).refused("unavailable", "database");
    node.call(&["ls"]).refused("unavailable", "database");
    cluster.database.start();
    until("the check passes", || health() == 200);
    node.one(&["signal", "go"]);
    assert_eq!(types(&wait.object()), ["signalled"]);
}

#[test]
fn what_belongs_to_one_machine_is_refused() {
    let Some(cluster) = Cluster::of(1, "refusals", |_| {}) else {
        return;
    };
    for line in [
        "watch cmd -- true",
        "watch run -- true",
        "watch output -- date",
        "watch pid 1",
        "thread set t --route codex",
    ] {
        let words = Vec::from_iter(line.split(' '));
        cluster.nodes[0].call(&words).refused("not_permitted", "one machine");
    }
}

#[test]
fn a_node_that_cannot_join_says_why_without_the_password() {
    let Some(cluster) = Cluster::empty("bad starts") else {
        return;
    };
    let mut node = cluster.home();
    node.call(&["serve"]).refused("invalid", "--listen");
    let port = cluster.database.port();
    for (url, cause) in [
        ("mysql://me:hunter2@127.0.0.1/db".into(), "postgres://"),
        (
            format!("postgres://me:hunter2@127.0.0.1:{port}/postgres"),
            "\"me\" does not exist",
        ),
    ] {
        node.env.insert("WAKEFUL_DATABASE_URL", url);
        let done = node.words(&["serve", "--listen", "127.0.0.1:0"]);
        assert!(
            done.stderr.contains(cause) && !done.stderr.contains("hunter2"),
            "{done:?}"
        );
        assert_eq!(done.code, Some(1));
    }
}

#[test]
fn clients_are_kept_apart_on_every_node() {
    let Some(cluster) = Cluster::of(2, "clients in a cluster", clients::configure) else {
        return;
    };
    // Each attempt is on a new thread, so about half of them are passed on.
    let (node, url) = (&cluster.nodes[0], cluster.url(0));
    node.runtime()
        .block_on(clients::attempts::try_everything(&url, &node.github));
    let mut as_ann = node.command(&["watch", "timer", "10ms", "--wait"]);
    as_ann
        .env("WAKEFUL_ADDR", url)
        .env("WAKEFUL_TOKEN", clients::ANN)
        .env_remove("WAKEFUL_THREAD");
    assert_eq!(Running::new(&mut as_ann).finish().code, Some(0));
}

#[test]
fn a_node_that_cannot_be_asked_is_named_and_never_passes_for_silence() {
    let Some(mut cluster) = Cluster::of(1, "nodes that disagree", |_| {}) else {
        return;
    };
    cluster.join(|node| _ = node.env.insert("WAKEFUL_TOKEN", "another-token".into()));
    cluster.balanced(0, 2);
    let one = &cluster.nodes[0];
    one.call(&["ls"]).refused("unavailable", "refused the token");
    assert!(text(&one.one(&["status"])["cluster"]["nodes"][1]["error"]).contains("refused the token"));

    cluster.nodes[1].send(Signal::STOP);
    let wait = |thread: &String| one.spawn(&["wait", "--timeout", "0", "--thread", thread]);
    let waits = Vec::from_iter(threads().iter().map(wait));
    let codes = BTreeSet::from_iter(waits.into_iter().map(|wait| wait.finish().code));
    assert!(!codes.contains(&Some(124)), "{codes:?}");
}

#[test]
fn a_private_wait_outlasts_a_slow_restart_of_its_node_and_starts_no_other() {
    let Some(mut cluster) = Cluster::of(2, "a slow restart", |_| {}) else {
        return;
    };
    let one = &mut cluster.nodes[0];
    one.env.remove("WAKEFUL_THREAD");
    let serving = one.env.clone();
    one.env
        .retain(|name, _| !["WAKEFUL_DATABASE_URL", "WAKEFUL_NO_AUTOSTART"].contains(name));
    let waits = [(); 6].map(|()| one.spawn(&["watch", "timer", "4s", "--wait"]));
    waits.iter().for_each(|wait| _ = wait.object());
    one.signal(Signal::TERM);
    one.call(&["ls"]).refused("unavailable", "belongs to a cluster");
    std::thread::sleep(Duration::from_secs(6));
    one.env = serving;
    one.start(&["--listen", "127.0.0.1:0"]);
    for wait in waits {
        assert_eq!(types(&wait.object()), ["timer"]);
    }
}
