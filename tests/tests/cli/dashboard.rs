//! The dashboard's door and its API. The page itself is tested in a browser.

use std::{fs, os::unix::fs::PermissionsExt};

use reqwest::Method;
use serde_json::{Value, json};
use wakeful_tests::node::{Node, until};

use crate::{http, remote, text};

const JSON: (&str, &str) = ("content-type", "application/json");

/// The dashboard's origin, and the answer to the link's code.
fn log_in(node: &Node, link: &str) -> (String, http::Answer) {
    let (origin, code) = link.trim().split_once("/#login=").unwrap();
    let body = json!({ "code": code }).to_string();
    (
        origin.into(),
        http::send(node, Method::POST, &format!("{origin}/api/login"), &[JSON], &body),
    )
}

/// The origin, and the `authorization` header.
pub(crate) fn logged_in(node: &Node) -> (String, String) {
    let (origin, answer) = log_in(node, text(&node.one(&["ui"])["url"]));
    (
        origin,
        format!(
            "Bearer {}",
            text(&serde_json::from_str::<Value>(&answer.body).unwrap()["token"])
        ),
    )
}

#[test]
fn all_data_and_actions_need_the_token_and_the_dashboards_own_host_and_origin() {
    let node = Node::started();
    let watch = node.one(&["watch", "timer", "1h"]);
    let ((origin, bearer), body) = (
        logged_in(&node),
        json!({ "thread": "t", "watch": watch["id"] }).to_string(),
    );
    let token = ("authorization", &*bearer);
    for (method, path) in [
        ("GET", "about"),
        ("GET", "live"),
        ("POST", "watch"),
        ("POST", "cancel"),
        ("POST", "stop"),
    ] {
        let url = format!("{origin}/api/{path}");
        let status = |headers: &[_]| http::send(&node, method.parse().unwrap(), &url, headers, &body).status;
        assert_eq!(
            [status(&[JSON]), status(&[JSON, ("authorization", "Bearer guess")])],
            [401; 2],
            "{path}"
        );
        for foreign in [
            ("host", "elsewhere.example"),
            ("origin", "http://127.0.0.1:1"),
            ("origin", "null"),
        ] {
            assert_eq!(status(&[JSON, token, foreign]), 403, "{path} {foreign:?}");
        }
    }
    assert_eq!(log_in(&node, &format!("{origin}/#login=guess")).1.status, 401);
    assert_eq!(node.one(&["ls"])["state"], "pending");

    let page = http::send(&node, Method::GET, &origin, &[], "");
    assert!(
        page.headers["content-security-policy"]
            .as_bytes()
            .starts_with(b"default-src 'none'")
    );
    let stopped = http::send(
        &node,
        Method::POST,
        &format!("{origin}/api/stop"),
        &[JSON, token, ("origin", &origin)],
        &body,
    );
    assert_eq!((stopped.status, text(&node.one(&["ls"])["state"])), (200, "cancelled"));
}

#[test]
fn it_cannot_start_a_command_or_change_access() {
    let node = Node::started();
    let (origin, bearer) = logged_in(&node);
    for (path, body) in [
        ("watch", json!({ "thread": "t", "url": "touch ran" })),
        ("watch", json!({ "thread": "t", "url": "acme/app#1" })),
        ("watch", json!({ "thread": "t", "command": "touch ran" })),
        ("stop", json!({ "thread": "t", "access": "full" })),
    ] {
        let headers = [JSON, ("authorization", &bearer)];
        let answer = http::send(
            &node,
            Method::POST,
            &format!("{origin}/api/{path}"),
            &headers,
            &body.to_string(),
        );
        assert!((400..500).contains(&answer.status), "{body}: {answer:?}");
    }
    assert!(node.ok(&["ls"]).is_empty() && node.one(&["thread", "show", "t"])["access"].is_null());
}

#[test]
fn the_browser_is_given_a_link_that_works_once() {
    let mut node = Node::started();
    let (browser, opened) = (node.work().join("browser"), node.work().join("opened"));
    fs::write(&browser, "#!/bin/sh\necho \"$1\" >opening && mv opening opened\n").unwrap();
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o700)).unwrap();
    node.env.insert("BROWSER", format!("{} %s:firefox", browser.display()));
    assert!(node.words(&["ui"]).stdout.contains("http://127.0.0.1:"));
    until("the browser is run", || opened.exists());
    let link = fs::read_to_string(opened).unwrap();
    assert_eq!(
        [log_in(&node, &link).1.status, log_in(&node, &link).1.status],
        [200, 401]
    );
}

#[test]
fn the_port_gives_no_link() {
    let mut node = Node::stopped();
    remote::listen(&mut node, &[]);
    node.call(&["ui"]).refused("not_permitted", "its machine");
}

#[test]
fn a_login_outlasts_a_kill_and_only_its_hash_is_stored() {
    let mut node = Node::started();
    let (origin, bearer) = logged_in(&node);
    node.restart();
    let about = http::send(
        &node,
        Method::GET,
        &format!("{origin}/api/about"),
        &[("authorization", &bearer)],
        "",
    );
    assert_eq!(about.status, 200);
    let saved = fs::read_to_string(node.home().join("dashboard.json")).unwrap();
    assert!(!saved.contains(bearer.trim_start_matches("Bearer ")), "{saved}");
}

#[test]
fn no_login_carries_over_from_a_port_that_another_program_took() {
    let mut node = Node::started();
    let (origin, bearer) = logged_in(&node);
    node.signal(wakeful_tests::node::Signal::KILL);
    let _other = std::net::TcpListener::bind(origin.trim_start_matches("http://")).unwrap();
    node.start(&[]);
    let (moved, _) = logged_in(&node);
    let about = http::send(
        &node,
        Method::GET,
        &format!("{moved}/api/about"),
        &[("authorization", &bearer)],
        "",
    );
    assert_eq!(about.status, 401);
}

#[test]
fn the_short_form_of_a_target_is_watched_as_what_it_turns_out_to_be() {
    let node = Node::started();
    let repo = node.github.repo("acme/app");
    repo.open_pull("Fix");
    repo.open_issue("alice", "Broken");
    let (origin, bearer) = logged_in(&node);
    for (target, kind) in [("acme/app#1", "pr"), ("acme/app#2", "ticket")] {
        let body = json!({ "thread": "t", "url": target }).to_string();
        let headers = [JSON, ("authorization", &bearer)];
        let answer = http::send(&node, Method::POST, &format!("{origin}/api/watch"), &headers, &body);
        let started: Value = serde_json::from_str(&answer.body).unwrap();
        assert_eq!((&started["kind"], &started["listening"]), (&kind.into(), &false.into()));
    }
}
