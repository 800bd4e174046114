//! One node, shared by clients who must not reach each other.

pub(crate) mod attempts;
mod belongings;
pub(crate) mod caller;

use std::{fs::OpenOptions, io::Write};

use reqwest::Method;
use wakeful_protocol::grpc::v1;
use wakeful_tests::{github::TOKEN, node::Node};

use self::{
    belongings::next_wake,
    caller::{Caller, code, timer},
};
use crate::{http, text};

const OPERATOR: &str = "the-token-of-the-operator";
pub(crate) const ANN: &str = "the-token-of-ann";
const BEN: &str = "the-token-of-ben";
const CAT: &str = "the-token-of-cat";

/// Adds three clients. GitHub takes Ann's token and refuses Ben's, and Cat has none.
pub(crate) fn configure(node: &mut Node) {
    let clients = r#"
        [clients.ann]
        token_env = "ANN_TOKEN"
        threads = "ann/"
        forge_token_env = { "github.com" = "ANN_GITHUB" }
        [clients.ben]
        token_env = "BEN_TOKEN"
        threads = "ben/"
        forge_token_env = { "github.com" = "BEN_GITHUB" }
        [clients.cat]
        token_env = "CAT_TOKEN"
        threads = "cat/"
    "#;
    let file = OpenOptions::new().append(true).open(node.home().join("config.toml"));
    file.unwrap().write_all(clients.as_bytes()).unwrap();
    for (name, value) in [
        ("WAKEFUL_TOKEN", OPERATOR),
        ("ANN_TOKEN", ANN),
        ("BEN_TOKEN", BEN),
        ("CAT_TOKEN", CAT),
        ("ANN_GITHUB", TOKEN),
        ("BEN_GITHUB", "a-token-that-github-refuses"),
    ] {
        node.env.insert(name, value.into());
    }
}

/// A node with those clients, to whose port later commands go. `prepare` runs before it starts.
fn shared(prepare: impl FnOnce(&mut Node)) -> (Node, String) {
    let mut node = Node::stopped();
    configure(&mut node);
    prepare(&mut node);
    node.start(&["--listen", "127.0.0.1:0", "--allow-commands"]);
    let url = text(&node.one(&["status"])["url"]).to_owned();
    node.env.insert("WAKEFUL_ADDR", url.clone());
    (node, url)
}

fn holding<'a>(node: &'a mut Node, token: &str, thread: &str) -> &'a Node {
    node.env.insert("WAKEFUL_TOKEN", token.into());
    node.env.insert("WAKEFUL_THREAD", thread.into());
    node
}

#[test]
fn no_call_and_no_tool_reaches_another_client() {
    let (node, url) = shared(|_| {});
    node.runtime().block_on(attempts::try_everything(&url, &node.github));
}

#[test]
fn anothers_watch_is_refused_as_one_that_does_not_exist() {
    let (mut node, _) = shared(|_| {});
    let hers = holding(&mut node, ANN, "ann/1").one(&["watch", "timer", "1h"]);
    let hers = text(&hers["id"]);
    let unused = format!("{}{}", &hers[..hers.len() - 1], u8::from(hers.ends_with('0')));
    let node = holding(&mut node, BEN, "ben/1");
    let refusal = |id| node.call(&["cancel", id]).stdout.replace(id, "ID");
    assert!(refusal(hers).contains("not_found"));
    assert_eq!(refusal(hers), refusal(&unused));
}

#[test]
fn a_clients_pages_and_counts_hold_all_her_threads_and_no_others() {
    let (node, url) = shared(|_| {});
    node.runtime().block_on(async {
        let operator = Caller::connect(&url, OPERATOR).await;
        let his = ["ben/", "ben/1", "ben/2"];
        for thread in his.into_iter().chain(["ann/1", "ann/2", "ben", "ben0", "cat/1"]) {
            operator.start(thread, timer("1h")).await.unwrap();
        }
        let ben = Caller::connect(&url, BEN).await;
        for (after, skipped) in [("", 0), ("ann/1", 0), ("ben/", 1), ("ben/2", 3), ("cat/", 3)] {
            assert_eq!(ben.list(2, after).await.unwrap(), his[skipped..], "{after}");
        }
        let status = ben
            .api()
            .get_status(v1::GetStatusRequest {})
            .await
            .unwrap()
            .into_inner();
        assert_eq!((status.threads, status.watches), (3, 3));
        assert_eq!(operator.list(2, "").await.unwrap().len(), 8);
    });
}

#[test]
fn a_client_never_ends_the_operators_subscription() {
    let (node, url) = shared(|_| {});
    node.runtime().block_on(async {
        let operator = Caller::connect(&url, OPERATOR).await;
        let subscribe = async |caller: &Caller, prefix: &str| {
            let request = v1::SubscribeAllRequest { prefix: prefix.into() };
            caller
                .api()
                .subscribe_all(request)
                .await
                .map(tonic::Response::into_inner)
        };
        let mut all = subscribe(&operator, "").await.unwrap();
        let mut bens = subscribe(&operator, "ben/").await.unwrap();
        let mut hers = subscribe(&operator.on_behalf_of("ann"), "").await.unwrap();
        let refusal = subscribe(&operator.on_behalf_of("ben"), "b").await.unwrap_err();
        assert_eq!(code(&refusal), "not_permitted");
        for (thread, notices) in [("t", &mut all), ("ben/1", &mut bens), ("ann/1", &mut hers)] {
            operator.start(thread, timer("1ms")).await.unwrap();
            assert_eq!(next_wake(notices).await.thread, thread);
        }
    });
}

#[test]
fn a_client_cannot_reach_the_machine_though_commands_are_allowed() {
    let (mut node, url) = shared(|_| {});
    for kind in ["cmd", "output", "run"] {
        let start = ["watch", kind, "--", "true"];
        holding(&mut node, ANN, "ann/1")
            .call(&start)
            .refused("not_permitted", "a client cannot");
        holding(&mut node, OPERATOR, "ann/1").ok(&start);
    }
    node.runtime().block_on(async {
        let operator = Caller::connect(&url, OPERATOR).await;
        let blank = v1::UpdateThreadRequest {
            thread: "ann/1".into(),
            ..Default::default()
        };
        let route = Some(wakeful_protocol::Route::new("none", "").into());
        for update in [
            v1::UpdateThreadRequest {
                access: v1::Access::Full.into(),
                ..blank.clone()
            },
            v1::UpdateThreadRequest { route, ..blank },
        ] {
            let refusal = operator.on_behalf_of("ann").api().update_thread(update.clone()).await;
            assert_eq!(code(&refusal.unwrap_err()), "not_permitted");
            operator.api().update_thread(update).await.unwrap();
        }
    });
}

#[test]
fn no_command_is_given_or_can_show_a_clients_token() {
    let (node, _) = shared(|_| {});
    std::fs::write(node.work().join("tokens"), format!("{ANN} {}", node.env["BEN_GITHUB"])).unwrap();
    let script = "echo \"given: ${ANN_TOKEN-no} ${BEN_GITHUB-no}\"; cat tokens";
    let wake = node
        .ok(&["watch", "run", "--wait", "--", script])
        .pop()
        .unwrap()
        .to_string();
    assert!(wake.contains("given: no no"), "{wake}");
    assert!(!wake.contains(ANN) && !wake.contains(&node.env["BEN_GITHUB"]), "{wake}");
}

#[test]
fn only_the_operator_reads_metrics_or_speaks_for_a_node_or_a_client() {
    let (mut node, url) = shared(|_| {});
    let issue = node.github.repo("acme/app").open_issue("alice", "A bug").url();
    for thread in ["ann/1", "t"] {
        holding(&mut node, OPERATOR, thread).ok(&["watch", "ticket", &issue]);
    }
    let scrape = |token: &str| {
        let headers = [("authorization", &*format!("Bearer {token}"))];
        http::send(&node, Method::GET, &format!("{url}/metrics"), &headers, "")
    };
    assert_eq!(scrape(ANN).status, 403);
    let hint = |token: &str| {
        let headers = [("authorization", &*format!("Bearer {token}"))];
        http::send(
            &node,
            Method::POST,
            &format!("{url}/wakeful.peer.v1.Peer/Hint"),
            &headers,
            "",
        )
        .status
    };
    assert_eq!((hint(ANN), hint(OPERATOR)), (403, 200));
    let metrics = scrape(OPERATOR).body;
    for labels in [r#"{host="github.com"}"#, r#"{host="github.com",identity="client ann"}"#] {
        assert!(metrics.contains(labels), "{metrics}");
    }
    assert!(node.words(&["status"]).stdout.contains("client ann: agent"));
    node.runtime().block_on(async {
        for (token, client) in [(BEN, "ann"), (OPERATOR, "nobody"), (OPERATOR, "")] {
            let caller = Caller::connect(&url, token).await.on_behalf_of(client);
            assert_eq!(code(&caller.thread("ann/1").await.unwrap_err()), "not_permitted");
        }
    });
}

#[test]
fn snapshots_and_logs_are_shared_within_an_identity_and_no_further() {
    let (mut node, _) = shared(|node| _ = node.env.insert("BEN_GITHUB", TOKEN.into()));
    let repo = node.github.repo("acme/app");
    let issue = repo.open_issue("alice", "A bug").url();
    holding(&mut node, ANN, "ann/0").ok(&["watch", "ticket", &issue]);
    node.ok(&["ticket", &issue]);
    for token in [BEN, CAT, OPERATOR] {
        holding(&mut node, token, "t")
            .call(&["ticket", &issue])
            .refused("not_found", "no watch");
    }

    let pull = repo.open_pull("A change");
    let job = pull.head().workflow("CI").job("test");
    let watchers = [(ANN, "ann/1"), (ANN, "ann/2"), (BEN, "ben/1")];
    for (token, thread) in watchers {
        holding(&mut node, token, thread).ok(&["watch", "pr", &pull.url()]);
    }
    job.fail_in("Test", "error: it is broken");
    for (token, thread) in watchers {
        let wake = holding(&mut node, token, thread).one(&["wait"]);
        assert!(text(&wake["text"]).contains("it is broken"), "{wake}");
    }
    assert_eq!(node.github.downloads().len(), 2);
}

#[test]
fn a_client_reads_as_the_node_only_where_no_variable_is_named_for_her() {
    let (mut node, _) = shared(|node| _ = node.env.remove("ANN_GITHUB"));
    let issue = node.github.repo("acme/app").open_issue("alice", "A bug").url();
    let start = ["watch", "ticket", &issue];
    holding(&mut node, CAT, "cat/1").ok(&start);
    assert_eq!(node.one(&["status"])["github"], serde_json::json!([]));
    holding(&mut node, ANN, "ann/1")
        .call(&start)
        .refused("unauthenticated", "ANN_GITHUB");
    holding(&mut node, BEN, "ben/1")
        .call(&start)
        .refused("unauthenticated", "BEN_GITHUB");
}

#[test]
fn gitea_and_gitlab_are_sent_the_clients_token() {
    let mut node = Node::stopped();
    let (sender, received) = std::sync::mpsc::channel();
    let refuse = move |headers: reqwest::header::HeaderMap| {
        let values = headers.values().map(|value| value.to_str().unwrap().to_owned() + "\n");
        sender.send(values.collect::<String>()).unwrap();
        std::future::ready(reqwest::StatusCode::UNAUTHORIZED)
    };
    let listener = node
        .runtime()
        .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
        .unwrap();
    let server = format!("url = 'http://{}'\ntoken_env = 'OWN'", listener.local_addr().unwrap());
    node.runtime()
        .spawn(axum::serve(listener, axum::Router::new().fallback(refuse)).into_future());
    node.configure(&format!(
        "[gitea.'tea.invalid']\n{server}\n[gitlab.'lab.invalid']\n{server}\n\
         [clients.ann]\ntoken_env = 'ANN_TOKEN'\nthreads = 'ann/'\n\
         forge_token_env = {{ 'tea.invalid' = 'HERS', 'lab.invalid' = 'HERS' }}"
    ));
    node.env.insert("OWN", "the-nodes-secret".into());
    node.env.insert("HERS", "the-clients-secret".into());
    node.start(&[]);
    for issue in [
        "https://tea.invalid/acme/app/issues/1",
        "https://lab.invalid/acme/app/-/issues/1",
    ] {
        for (thread, secret) in [("ann/1", "the-clients-secret"), ("t", "the-nodes-secret")] {
            node.call(&["watch", "ticket", issue, "--thread", thread])
                .refused("unauthenticated", "");
            let sent = Vec::from_iter(received.try_iter());
            assert!(
                !sent.is_empty() && sent.iter().all(|headers| headers.contains(secret)),
                "{sent:?}"
            );
        }
    }
}

#[test]
fn a_bearer_token_that_is_missing_or_shared_stops_the_node() {
    let mut node = Node::stopped();
    configure(&mut node);
    for (token, cause) in [
        ("", "no bearer token"),
        (ANN, "as client ann"),
        (OPERATOR, "as the operator"),
    ] {
        node.env.insert("BEN_TOKEN", token.into());
        node.call(&["serve", "--listen", "127.0.0.1:0"])
            .refused("invalid", cause);
    }
}
