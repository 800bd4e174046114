//! Waking T3 Code, which a mock stands in for.

use std::{
    fs,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use wakeful_tests::node::{Node, until};

use crate::{exec::until_delivery_shows, text};

const TOKEN: &str = "the-t3-token-of-this-test";

struct Mock {
    thread: Value,
    listings: usize,
    /// How dispatch answers.
    dispatch: StatusCode,
    dispatched: Vec<Value>,
    tool_fails: bool,
    tool_calls: Vec<Value>,
}

async fn answer(State(mock): State<Arc<Mutex<Mock>>>, uri: Uri, headers: HeaderMap, body: String) -> Response {
    let (mut mock, body) = (
        mock.lock().unwrap(),
        serde_json::from_str::<Value>(&body).unwrap_or_default(),
    );
    let event = |result| {
        format!(
            "event: message\ndata: {}\n\n",
            json!({"id": body["id"], "result": result})
        )
    };
    match (uri.path(), body["method"].as_str()) {
        _ if headers["authorization"] != format!("Bearer {TOKEN}") => StatusCode::UNAUTHORIZED.into_response(),
        ("/api/orchestration/shell", _) => {
            mock.listings += 1;
            Json(json!({"threads": [{"id": "odd", "runtimeMode": "full-access"}, mock.thread]})).into_response()
        }
        ("/api/orchestration/dispatch", _) => {
            mock.dispatched.push(body);
            (mock.dispatch, Json(json!({"echo": TOKEN}))).into_response()
        }
        ("/mcp", Some("initialize")) => ([("mcp-session-id", "s")], event(json!({}))).into_response(),
        ("/mcp", Some("tools/call")) if headers.contains_key("mcp-session-id") => {
            mock.tool_calls.push(body["params"].clone());
            event(json!({"isError": mock.tool_fails, "content": [{"text": "so it went"}]})).into_response()
        }
        _ => StatusCode::ACCEPTED.into_response(),
    }
}

struct Rig {
    node: Node,
    mock: Arc<Mutex<Mock>>,
}

impl Rig {
    fn new() -> Self {
        let mut node = Node::stopped();
        let mock = Arc::new(Mutex::new(Mock {
            thread: json!({"id": "there", "runtimeMode": "full-access", "interactionMode": "default"}),
            listings: 0,
            dispatch: StatusCode::OK,
            dispatched: Vec::new(),
            tool_fails: false,
            tool_calls: Vec::new(),
        }));
        let listener = node
            .runtime()
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        node.runtime()
            .spawn(axum::serve(listener, Router::new().fallback(answer).with_state(mock.clone())).into_future());
        fs::write(
            node.work().join("token"),
            format!("\u{feff}{}\r\n", json!({"token": TOKEN})),
        )
        .unwrap();
        node.configure(&format!(
            "ask_again = \"100ms\"\n[hosts.t3]\nurl = \"{url}\"\ntoken_file = \"~/work/token\""
        ));
        node.start(&[]);
        node.ok(&["thread", "set", "t", "--route", "t3:there"]);
        Self { node, mock }
    }

    fn mock(&self) -> MutexGuard<'_, Mock> {
        self.mock.lock().unwrap()
    }
}

#[test]
fn a_wake_waits_for_the_turn_and_for_approvals_and_keeps_the_modes() {
    let rig = Rig::new();
    rig.mock().thread["session"] = json!({"status": "running"});
    rig.mock().thread["interactionMode"] = "plan".into();
    rig.node.ok(&["thread", "show", "t"]);
    assert_eq!(rig.mock().listings, 0, "nothing is asked while nothing is watched");
    rig.node.ok(&["watch", "timer", "10ms"]);
    until_delivery_shows(&rig.node, "turn_running");
    rig.mock().thread["hasPendingApprovals"] = true.into();
    rig.mock().thread["session"] = json!({"status": "ready"});
    until_delivery_shows(&rig.node, "turn_blocked");
    assert!(rig.mock().dispatched.is_empty());
    rig.mock().thread["hasPendingApprovals"] = false.into();
    until_delivery_shows(&rig.node, "accepted");
    let [sent] = rig.mock().dispatched.clone().try_into().unwrap();
    let echoed = ["threadId", "runtimeMode", "interactionMode"].map(|key| text(&sent[key]));
    assert_eq!(echoed, ["there", "full-access", "plan"]);
    assert!(text(&sent["message"]["text"]).starts_with("[wakeful]"));
}

#[test]
fn a_doubtful_send_is_repeated_under_its_ids_and_shows_no_token() {
    let mut rig = Rig::new();
    rig.mock().dispatch = StatusCode::BAD_GATEWAY;
    rig.node.ok(&["watch", "timer", "10ms"]);
    until_delivery_shows(&rig.node, "502");
    until("it is shown", || {
        let shown = rig.node.words(&["thread", "show", "t"]).stdout;
        assert!(!shown.contains(TOKEN));
        shown.contains("echo")
    });
    rig.node.restart();
    rig.mock().dispatch = StatusCode::OK;
    let ids = |sent: &Value| (sent["commandId"].clone(), sent["message"]["messageId"].clone());
    until_delivery_shows(&rig.node, "accepted");
    let sent: Vec<_> = rig.mock().dispatched.iter().map(ids).collect();
    assert!(
        sent.len() > 1 && sent[0].0.is_string() && sent.iter().all(|ids| *ids == sent[0]),
        "{sent:?}"
    );
}

#[test]
fn without_dispatch_the_tool_is_used_and_its_error_is_no_acceptance() {
    let rig = Rig::new();
    rig.mock().dispatch = StatusCode::NOT_FOUND;
    rig.mock().tool_fails = true;
    rig.node.ok(&["watch", "timer", "10ms"]);
    until_delivery_shows(&rig.node, "so it went");
    rig.mock().tool_fails = false;
    until_delivery_shows(&rig.node, "accepted");
    let calls = rig.mock().tool_calls.clone();
    assert!(calls.iter().all(|call| *call == calls[0]) && calls[0]["arguments"]["clientRequestId"].is_string());
    assert_eq!(
        [text(&calls[0]["name"]), text(&calls[0]["arguments"]["mode"])],
        ["t3_thread_send", "queue"]
    );
}

#[test]
fn an_interrupt_or_archiving_is_a_stop_and_refuses_starts() {
    for (key, value, how) in [
        ("session", json!({"status": "interrupted"}), "interrupted"),
        ("archivedAt", json!("2026"), "archived"),
    ] {
        let rig = Rig::new();
        rig.node.ok(&["watch", "timer", "1h"]);
        rig.mock().thread[key] = value;
        until("the watch ends", || rig.node.one(&["ls"])["state"] == "cancelled");
        rig.node.call(&["watch", "timer", "1h"]).refused("thread_inactive", how);
    }
}

#[test]
fn a_start_is_refused_when_it_could_not_or_must_not_wake() {
    let rig = Rig::new();
    rig.mock().thread["runtimeMode"] = "approval-required".into();
    rig.node
        .call(&["watch", "cmd", "--", "true"])
        .refused("not_permitted", "access");
    rig.node.ok(&["thread", "set", "t", "--route", "t3"]);
    rig.node
        .call(&["watch", "timer", "1h"])
        .refused("not_found", "--route t3:ID");
    fs::write(rig.node.work().join("token"), "stale").unwrap();
    rig.node
        .call(&["watch", "timer", "1h"])
        .refused("unauthenticated", "t3 auth session issue");
}

#[test]
fn access_that_was_widened_is_seen_at_the_next_start_despite_an_odd_thread() {
    let rig = Rig::new();
    rig.mock().thread["interactionMode"] = "plan".into();
    rig.node
        .call(&["watch", "cmd", "--", "false"])
        .refused("not_permitted", "restricted");
    rig.mock().thread["interactionMode"] = "default".into();
    rig.node.ok(&["watch", "cmd", "--", "false"]);
}
