//! Waking T3 Code, which a [`mock`] stands in for.

mod mock;

use std::{
    fs,
    path::Path,
    sync::{Arc, Mutex, MutexGuard},
};

use jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;
use serde_json::{Value, json};
use wakeful_tests::node::{Node, until};

use self::mock::{Fault, Mock, TICKET, TOKEN};
use crate::{exec::until_delivery_shows, text};

const PROTOCOLS: [u64; 2] = [1, 2];

struct Rig {
    node: Node,
    mock: Arc<Mutex<Mock>>,
}

impl Rig {
    fn new(protocol: u64) -> Self {
        Self::asking_every("100ms", protocol)
    }

    fn asking_every(ask_again: &str, protocol: u64) -> Self {
        let mut node = Node::stopped();
        let mock = Arc::new(Mutex::new(Mock::default()));
        mock.lock().unwrap().speak(protocol);
        let listener = node
            .runtime()
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        node.runtime().spawn(mock::serve(listener, mock.clone()));
        fs::write(
            node.work().join("token"),
            format!("\u{feff}{}\r\n", json!({"token": TOKEN})),
        )
        .unwrap();
        node.configure(&format!(
            "ask_again = \"{ask_again}\"\n[hosts.t3]\nurl = \"{url}\"\ntoken_file = \"~/work/token\""
        ));
        node.start(&[]);
        node.ok(&["thread", "set", "t", "--route", "t3:there"]);
        Self { node, mock }
    }

    fn mock(&self) -> MutexGuard<'_, Mock> {
        self.mock.lock().unwrap()
    }

    fn thread(&self) -> Value {
        self.node.one(&["thread", "show", "t"])
    }

    /// The state of each watch, oldest first.
    fn states(&self) -> Vec<String> {
        let thread = self.thread();
        let watches = thread["watches"].as_array().unwrap();
        watches.iter().map(|watch| text(&watch["state"]).to_owned()).collect()
    }

    /// Waits until the node has had several chances to act on how the thread now stands.
    fn until_read_again(&self) {
        let before = self.mock().asked.len();
        until("it is read again", || self.mock().asked.len() > before + 8);
    }

    fn the_command_taken(&self) -> Value {
        until_delivery_shows(&self.node, "accepted");
        let [command] = self.mock().taken.clone().try_into().unwrap();
        command
    }

    fn doctor(&self) -> Value {
        let hops = self.node.call(&["doctor"]).objects();
        hops.into_iter().find(|hop| hop["hop"] == "t3: the server").unwrap()
    }
}

/// Every file below `folder`, as text.
fn contents(folder: &Path) -> String {
    let mut all = String::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            all += &contents(&path);
        } else if path.is_file() {
            all += &String::from_utf8_lossy(&fs::read(path).unwrap());
        }
    }
    all
}

#[test]
fn a_wake_waits_for_the_turn_and_for_approvals() {
    for protocol in PROTOCOLS {
        let rig = Rig::new(protocol);
        rig.mock().set_running();
        rig.thread();
        assert!(rig.mock().asked.is_empty(), "nothing is asked while nothing is watched");
        rig.node.ok(&["watch", "timer", "10ms"]);
        until_delivery_shows(&rig.node, "turn_running");
        rig.mock().set(
            json!({"session": {"status": "ready"}, "latestTurn": null, "hasPendingApprovals": true}),
            json!({"status": "waiting", "pendingRuntimeRequest": {"kind": "command"}}),
        );
        until_delivery_shows(&rig.node, "turn_blocked");
        assert!(rig.mock().offered.is_empty());
        rig.mock().set_idle();
        assert_eq!(rig.the_command_taken()["threadId"], "there");
    }
}

#[test]
fn protocol_1_starts_a_turn_with_the_threads_own_modes() {
    let rig = Rig::new(1);
    rig.mock().thread["interactionMode"] = "plan".into();
    rig.node.ok(&["watch", "timer", "10ms"]);
    let sent = rig.the_command_taken();
    let echoed = ["type", "runtimeMode", "interactionMode"].map(|key| text(&sent[key]));
    assert_eq!(echoed, ["thread.turn.start", "full-access", "plan"]);
    assert!(text(&sent["message"]["text"]).starts_with("[wakeful]"));
}

#[test]
fn a_server_that_is_updated_to_protocol_2_is_woken_over_its_websocket() {
    let rig = Rig::new(1);
    rig.mock().set_running();
    rig.node.ok(&["watch", "timer", "10ms"]);
    until_delivery_shows(&rig.node, "turn_running");
    rig.mock().speak(2);
    let sent = rig.the_command_taken();
    assert!(text(&sent["text"]).starts_with("[wakeful]"));
    let expected = json!({
        "type": "message.dispatch", "commandId": text(&sent["commandId"]), "threadId": "there",
        "messageId": text(&sent["messageId"]), "text": sent["text"], "attachments": [],
        "createdBy": "agent", "creationSource": "server", "dispatchMode": {"type": "start_immediately"},
    });
    assert_eq!(sent, expected);
}

#[test]
fn steering_names_the_run_and_a_refused_steer_is_sent_afresh() {
    let rig = Rig::new(2);
    rig.mock().set_running();
    rig.mock().fault = Some(Fault::Refuses);
    rig.node.ok(&["thread", "set", "t", "--mode", "steer"]);
    rig.node.ok(&["watch", "timer", "10ms"]);
    until("it is refused", || !rig.mock().offered.is_empty());
    rig.mock().fault = None;
    let sent = rig.the_command_taken();
    let steer = json!({"type": "steer_active", "targetRunId": "run-1"});
    assert_eq!(sent["dispatchMode"], steer);
    assert_ne!(sent["commandId"], rig.mock().offered[0]["commandId"]);
}

#[test]
fn an_unknown_protocol_is_refused_before_anything_else_is_asked() {
    let rig = Rig::new(3);
    rig.node
        .call(&["watch", "timer", "10ms"])
        .refused("unavailable", "protocol 3");
    let hop = rig.doctor();
    assert!(hop["ok"] == false && text(&hop["detail"]).contains("protocol 3"));
    assert!(rig.mock().asked.iter().all(|path| path.starts_with("/.well-known/")));
}

#[test]
fn doctor_names_the_protocol() {
    for protocol in PROTOCOLS {
        let hop = Rig::new(protocol).doctor();
        let is_named = text(&hop["detail"]).contains(&format!("protocol {protocol}"));
        assert!(hop["ok"] == true && is_named, "{hop}");
    }
}

#[test]
fn a_thread_whose_state_is_missing_is_not_idle() {
    for (protocol, field) in [(1, "session"), (2, "status")] {
        let rig = Rig::new(protocol);
        rig.mock().thread.as_object_mut().unwrap().remove(field);
        rig.node.ok(&["watch", "timer", "10ms"]);
        until_delivery_shows(&rig.node, "turn_blocked");
        rig.until_read_again();
        assert!(rig.mock().offered.is_empty());
    }
}

#[test]
fn a_doubtful_send_is_repeated_under_its_ids() {
    for protocol in PROTOCOLS {
        let mut rig = Rig::new(protocol);
        rig.mock().fault = Some(Fault::LosesTheReply);
        rig.node.ok(&["watch", "timer", "10ms"]);
        until("it is repeated", || rig.mock().offered.len() > 1);
        rig.node.restart();
        rig.mock().fault = None;
        let taken = rig.the_command_taken();
        for sent in &rig.mock().offered {
            assert_eq!(sent["messageId"], taken["messageId"]);
            assert_eq!(sent["message"], taken["message"]);
        }
    }
}

#[test]
fn a_missing_route_has_no_fall_back() {
    for protocol in PROTOCOLS {
        let rig = Rig::new(protocol);
        rig.mock().fault = Some(Fault::NoRoute);
        rig.node.ok(&["watch", "timer", "10ms"]);
        until_delivery_shows(&rig.node, "404");
        assert!(rig.mock().asked.iter().all(|path| path != "/mcp"));
    }
}

#[test]
fn no_token_or_ticket_is_shown_logged_or_stored() {
    for protocol in PROTOCOLS {
        let mut rig = Rig::new(protocol);
        // The WebSocket library traces whole frames, and this server puts the token in one.
        rig.node.env.insert("WAKEFUL_LOG", "trace".into());
        rig.node.restart();
        rig.mock().set_running();
        rig.node.ok(&["watch", "timer", "10ms"]);
        let mut seen = String::new();
        for (fault, words) in [(Fault::NoRoute, "404 Not Found"), (Fault::Refuses, "not for")] {
            rig.mock().fault = Some(fault);
            rig.mock().set_idle();
            until(words, || {
                seen += &rig.thread().to_string();
                seen.contains(words)
            });
        }
        rig.mock().fault = None;
        seen += &rig.the_command_taken().to_string();
        let log = rig.node.signal(Signal::TERM).stderr;
        assert!(log.contains("not for"), "the refusal is logged");
        for (place, written) in [("listing", seen), ("log", log), ("home", contents(&rig.node.home()))] {
            assert!(!written.contains(TOKEN) && !written.contains(TICKET), "{place}");
        }
    }
}

#[test]
fn an_interrupt_is_a_stop_whatever_the_session_says() {
    for (protocol, session) in [(1, "ready"), (1, "running"), (2, "")] {
        let rig = Rig::new(protocol);
        rig.mock().set_running();
        rig.node.ok(&["watch", "timer", "1h"]);
        rig.node.ok(&["watch", "timer", "10ms"]);
        until_delivery_shows(&rig.node, "turn_running");
        rig.mock().set(json!({"session": {"status": session}}), json!({}));
        rig.mock().interrupt(Some(Timestamp::now()));
        until("the watch ends", || rig.states()[0] == "cancelled");
        assert_eq!(rig.thread()["wakes"], json!([]));
        assert!(rig.mock().offered.is_empty());
    }
}

#[test]
fn an_old_interrupt_ends_only_the_watches_that_started_before_it() {
    for protocol in PROTOCOLS {
        // So that the next start is the first to learn of the interrupt.
        let mut rig = Rig::asking_every("1h", protocol);
        rig.node.ok(&["watch", "timer", "1h"]);
        rig.mock().interrupt(Some(Timestamp::now()));
        rig.node.ok(&["watch", "timer", "1h"]);
        assert_eq!(rig.states(), ["cancelled", "pending"]);
        rig.node.restart();
        rig.node.ok(&["watch", "timer", "10ms"]);
        rig.the_command_taken();
        assert_eq!(rig.states(), ["cancelled", "pending", "fired"]);
    }
}

#[test]
fn an_interrupt_that_is_not_known_to_be_past_refuses_starts_until_the_next_turn() {
    let ahead = Timestamp::now() + SignedDuration::from_hours(1);
    for (protocol, at) in [(1, None), (2, None), (2, Some(ahead))] {
        let rig = Rig::new(protocol);
        rig.node.ok(&["watch", "timer", "1h"]);
        rig.mock().interrupt(at);
        until("the watch ends", || rig.states() == ["cancelled"]);
        rig.node
            .call(&["watch", "timer", "1h"])
            .refused("thread_inactive", "interrupted");
        rig.mock().set_running();
        rig.node.ok(&["watch", "timer", "1h"]);
    }
}

#[test]
fn a_thread_that_is_gone_archived_or_settled_loses_its_access_and_is_not_woken() {
    for protocol in PROTOCOLS {
        for how in ["deleted", "archived", "settled"] {
            let rig = Rig::new(protocol);
            rig.mock().set_running();
            rig.node.ok(&["watch", "cmd", "--", "false"]);
            rig.node.ok(&["watch", "timer", "10ms"]);
            until_delivery_shows(&rig.node, "turn_running");
            let mut mock = rig.mock();
            mock.set_idle();
            match how {
                "deleted" => mock.thread = Value::Null,
                "archived" => mock.thread["archivedAt"] = json!(Timestamp::now()),
                _ => mock.thread["settledOverride"] = "settled".into(),
            }
            drop(mock);
            until("access is lost", || rig.thread()["access"] == "restricted");
            assert_eq!(rig.states()[0], "cancelled");
            assert_eq!(rig.thread()["wakes"], json!([]));
            rig.node.call(&["watch", "timer", "1h"]).refused("thread_inactive", how);
            assert!(rig.mock().offered.is_empty());
            rig.mock().speak(protocol);
            rig.node.ok(&["watch", "cmd", "--", "false"]);
        }
    }
}

#[test]
fn neither_a_failed_listing_nor_a_mistyped_route_ends_a_watch() {
    let rig = Rig::new(2);
    rig.node.ok(&["watch", "timer", "1h"]);
    rig.mock().fault = Some(Fault::NoListing);
    rig.until_read_again();
    assert_eq!(rig.thread()["access"], "full");
    rig.mock().fault = None;
    rig.node.ok(&["thread", "set", "t", "--route", "t3:three"]);
    until("access is lost", || rig.thread()["access"] == "restricted");
    assert_eq!(rig.states(), ["pending"]);
}

#[test]
fn a_start_is_refused_when_it_could_not_or_must_not_wake() {
    let rig = Rig::new(2);
    rig.mock().thread["runtimeMode"] = "approval-required".into();
    rig.node
        .call(&["watch", "cmd", "--", "true"])
        .refused("not_permitted", "access");
    for route in ["t3", "t3:odd"] {
        rig.node.ok(&["thread", "set", "t", "--route", route]);
        rig.node
            .call(&["watch", "timer", "1h"])
            .refused("not_found", "--route t3:ID");
    }
    fs::write(rig.node.work().join("token"), "stale").unwrap();
    rig.node
        .call(&["watch", "timer", "1h"])
        .refused("unauthenticated", "t3 auth session issue");
}

#[test]
fn access_that_was_widened_is_seen_at_the_next_start_despite_an_odd_thread() {
    let rig = Rig::new(1);
    rig.mock().thread["interactionMode"] = "plan".into();
    rig.node
        .call(&["watch", "cmd", "--", "false"])
        .refused("not_permitted", "restricted");
    rig.mock().thread["interactionMode"] = "default".into();
    rig.node.ok(&["watch", "cmd", "--", "false"]);
}
