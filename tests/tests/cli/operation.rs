//! Webhooks and metrics, on the node's port.

use reqwest::Method;
use ring::hmac;
use serde_json::json;
use wakeful_tests::node::Node;

use crate::{http, remote, types};

const SECRET: &str = "the webhook's secret";

fn deliver(node: &Node, secret: &str, body: &str) -> u16 {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body.as_bytes());
    let (url, signature) = (
        format!("{}/webhook", node.env["WAKEFUL_ADDR"]),
        format!("sha256={}", hex::encode(tag)),
    );
    http::send(node, Method::POST, &url, &[("x-hub-signature-256", &signature)], body).status
}

#[test]
fn only_a_signed_delivery_makes_a_watch_look_as_json_or_as_a_form_over_tls() {
    let mut node = Node::stopped();
    node.env.extend([
        ("WAKEFUL_WEBHOOK_SECRET", SECRET.into()),
        ("WAKEFUL_TLS_CA", "node.pem".into()),
    ]);
    remote::write_certificate(&node, "node");
    remote::listen(&mut node, &["--tls-cert", "node.pem", "--tls-key", "node.key"]);
    let pull = node.github.repo("acme/app").open_pull("Fix");
    node.ok(&["watch", "pr", &pull.url(), "--every", "1h"]);
    let json = json!({ "issue": { "number": 1 }, "repository": { "html_url": "https://github.com/acme/app" } });
    let form = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("payload", &json.to_string())
        .finish();

    assert_eq!(deliver(&node, "another secret", &form), 401);
    assert_eq!(
        http::send(
            &node,
            Method::POST,
            &format!("{}/webhook", node.env["WAKEFUL_ADDR"]),
            &[],
            &form
        )
        .status,
        401
    );
    assert_eq!(deliver(&node, SECRET, "not an event"), 200);
    assert_eq!(deliver(&node, SECRET, &"x".repeat((1 << 20) + 1)), 413);
    for body in [json.to_string(), form] {
        pull.comment("bob", "hello");
        assert_eq!(deliver(&node, SECRET, &body), 202);
        assert_eq!(types(&node.one(&["wait", "--timeout", "30"])), ["remark"]);
    }
}

#[test]
fn without_a_secret_there_is_no_webhook() {
    let mut node = Node::stopped();
    remote::listen(&mut node, &[]);
    assert_eq!(deliver(&node, "", "{}"), 404);
}

#[test]
fn metrics_need_the_token_and_count_what_happened() {
    let mut node = Node::stopped();
    remote::listen(&mut node, &[]);
    node.ok(&["watch", "timer", "10ms", "--wait"]);
    node.ok(&[
        "watch",
        "pr",
        &node.github.repo("acme/app").open_pull("Fix").url(),
        "--every",
        "1h",
    ]);
    let (url, bearer) = (
        format!("{}/metrics", node.env["WAKEFUL_ADDR"]),
        format!("Bearer {}", node.env["WAKEFUL_TOKEN"]),
    );
    assert_eq!(http::send(&node, Method::GET, &url, &[], "").status, 401);

    let answer = http::send(&node, Method::GET, &url, &[("authorization", &bearer)], "");
    assert!(
        answer.headers["content-type"]
            .as_bytes()
            .starts_with(b"application/openmetrics-text")
    );
    assert!(answer.body.ends_with("# EOF\n"), "{}", answer.body);
    let value = |name: &str| {
        let found = answer
            .body
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse::<f64>().ok());
        found.unwrap_or_else(|| panic!("no {name} in {}", answer.body))
    };
    assert_eq!(
        [
            value("wakeful_watches"),
            value("wakeful_wakes_total"),
            value("wakeful_restarts_total")
        ],
        [1.0, 1.0, 0.0]
    );
    assert_eq!(
        value("wakeful_github_points_total{host=\"github.com\"}"),
        node.github.totals().points as f64
    );
    assert!(value("wakeful_store_write_seconds_total") > 0.0);
}
