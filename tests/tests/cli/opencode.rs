//! The OpenCode adapter, against a stand-in for the plugin's socket. `wakeful-agents` runs the real plugin.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::net::UnixListener,
    path::PathBuf,
    sync::mpsc,
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use wakeful_tests::node::{Node, until};

/// A node whose commands come from a shell in session `ses_1`.
fn in_a_session(restricted: bool) -> Node {
    let mut node = Node::started();
    let stamp = json!({
        "session": "ses_1", "key": "abc", "directory": node.work(), "subagent": false, "restricted": restricted,
    });
    node.env.remove("WAKEFUL_THREAD");
    node.env.insert("WAKEFUL_OPENCODE", stamp.to_string());
    fs::create_dir(node.home().join("opencode")).unwrap();
    node
}

/// Serves an idle session, and answers offers with `replies` in turn. Gives the offers.
fn plugin(node: &Node, socket: &str, replies: Vec<Value>) -> mpsc::Receiver<Value> {
    let listener = UnixListener::bind(node.home().join("opencode").join(socket)).unwrap();
    let (offers, received) = mpsc::channel();
    let mut replies = replies.into_iter();
    let restricted = serde_json::from_str::<Value>(&node.env["WAKEFUL_OPENCODE"]).unwrap()["restricted"].take();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let Some(Ok(line)) = BufReader::new(&stream).lines().next() else {
                continue;
            };
            let reply = match serde_json::from_str::<Value>(&line).unwrap().get("wake") {
                Some(wake) => offers.send(wake.clone()).ok().and(replies.next()).unwrap_or_default(),
                None => json!({ "is": "state", "turn": "idle", "restricted": restricted, "seen": 0 }),
            };
            writeln!(stream, "{reply}").ok();
        }
    });
    received
}

fn view(node: &Node) -> Value {
    node.one(&["thread", "show", "ses_1"])
}

#[test]
fn a_failed_offer_is_repeated_under_the_same_id() {
    let node = in_a_session(false);
    let offers = plugin(
        &node,
        "abc-1.sock",
        vec![json!({ "is": "failed", "why": "no" }), json!({ "is": "known" })],
    );
    node.one(&["watch", "timer", "1s"]);
    let next = || offers.recv_timeout(Duration::from_secs(60)).unwrap();
    assert_eq!(next(), next());
    until("the wake is accepted", || {
        view(&node)["wakes"][0]["delivery"]["state"] == "accepted"
    });
}

#[test]
fn a_deleted_session_makes_its_watch_undeliverable() {
    let node = in_a_session(false);
    let _offers = plugin(&node, "abc-1.sock", vec![json!({ "is": "gone" })]);
    node.one(&["watch", "timer", "1s"]);
    until("it is undeliverable", || {
        view(&node)["watches"][0]["state"] == "undeliverable"
    });
}

#[test]
fn a_start_is_refused_when_no_opencode_is_open_in_the_folder() {
    let node = in_a_session(false);
    let _elsewhere = plugin(&node, "def-1.sock", Vec::new());
    let stale = node.home().join("opencode/abc-1.sock");
    drop(UnixListener::bind(&stale).unwrap());
    node.call(&["watch", "timer", "1h"])
        .refused("unavailable", "no OpenCode");
    assert!(!stale.exists());
}

#[test]
fn a_restricted_session_starts_no_command() {
    let node = in_a_session(true);
    let _offers = plugin(&node, "abc-1.sock", Vec::new());
    node.call(&["watch", "cmd", "--wait", "--", "true"])
        .refused("not_permitted", "");
    node.call(&["watch", "cmd", "--", "true"]).refused("not_permitted", "");
}

#[test]
fn setup_keeps_comments_and_can_be_undone() {
    let node = Node::stopped();
    let folder = PathBuf::from(&node.env["HOME"]).join(".config/opencode");
    let (config, plugin) = (folder.join("opencode.jsonc"), folder.join("plugins/wakeful.ts"));
    let mine = "{\n  // Mine.\n  \"share\": \"disabled\"\n}\n";
    fs::create_dir_all(&folder).unwrap();
    fs::write(&config, mine).unwrap();
    assert!(node.words(&["doctor"]).stdout.contains("wakeful setup opencode"));

    node.ok(&["setup", "opencode", "--yes"]);
    let changed = fs::read_to_string(&config).unwrap();
    assert!(
        changed.contains("// Mine.") && changed.contains("\"wakeful\""),
        "{changed}"
    );
    assert!(
        fs::read_to_string(&plugin)
            .unwrap()
            .contains(node.home().join("opencode").to_str().unwrap())
    );
    assert!(!node.words(&["doctor"]).stdout.contains("wakeful setup opencode"));

    node.ok(&["setup", "opencode", "--undo", "--yes"]);
    assert_eq!(fs::read_to_string(&config).unwrap(), mine);
    assert!(!plugin.exists());
}
