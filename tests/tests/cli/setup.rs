//! `wakeful setup`, in a temporary home.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use wakeful_tests::node::Node;

use crate::text;

const THEIRS: &str = "\u{feff}{\r\n  // mine\r\n  \"hooks\": {\r\n    \"Stop\": [\r\n      {\"hooks\": [{\"command\": \"chime\"}]}\r\n    ]\r\n  },\r\n  \"key\": \"hush\"\r\n}\r\n";

fn at(node: &Node, path: &str) -> PathBuf {
    Path::new(&node.env["HOME"]).join(path)
}

fn read(node: &Node, path: &str) -> String {
    fs::read_to_string(at(node, path)).unwrap()
}

fn with_claude_code() -> Node {
    let node = Node::stopped();
    fs::create_dir(at(&node, ".claude")).unwrap();
    fs::write(at(&node, ".claude/settings.json"), THEIRS).unwrap();
    fs::write(at(&node, ".claude.json"), r#"{"mcpServers":{"other":{"env":{"KEY":"hush"}}}}"#).unwrap();
    node
}

#[test]
fn setup_finds_a_host_can_be_repeated_and_is_undone_to_the_byte() {
    let node = with_claude_code();
    let first = node.one(&["setup", "--yes"]);
    assert_eq!((text(&first["hosts"][0]), first["changes"].as_array().unwrap().len()), ("claude-code", 2));
    let settings = read(&node, ".claude/settings.json");
    assert!(["// mine", "chime", "asyncRewake"].iter().all(|kept| settings.contains(kept)), "{settings}");
    assert_eq!(node.one(&["setup", "Claude Code"])["changes"], serde_json::json!([]));
    node.one(&["setup", "--undo", "--yes"]);
    assert_eq!(read(&node, ".claude/settings.json"), THEIRS);
    let config: serde_json::Value = serde_json::from_str(&read(&node, ".claude.json")).unwrap();
    assert_eq!(config, serde_json::json!({"mcpServers": {"other": {"env": {"KEY": "hush"}}}}));
}

#[test]
fn nothing_is_written_without_a_yes_and_no_secret_is_shown() {
    let node = with_claude_code();
    let shown = node.words(&["setup", "--dry-run", "--yes"]);
    assert!(shown.stdout.contains("hook claude-code") && !shown.stdout.contains("hush"), "{shown:?}");
    node.call(&["setup"]).refused("invalid", "--yes");
    assert_eq!(read(&node, ".claude/settings.json"), THEIRS);
    Node::stopped().call(&["setup", "--yes"]).refused("invalid", "no agent host");
}

#[test]
fn one_broken_file_keeps_every_file_as_it_was() {
    let node = with_claude_code();
    fs::write(at(&node, ".claude.json"), "{\n\"a\": 1\n\"b\": 2}").unwrap();
    node.call(&["setup", "--yes", "--service"]).refused("invalid", ".claude.json: line 2");
    assert_eq!(read(&node, ".claude/settings.json"), THEIRS);
    assert!(!at(&node, ".config").exists());
}

#[test]
fn a_linked_file_stays_linked_and_keeps_its_mode() {
    let node = with_claude_code();
    fs::rename(at(&node, ".claude/settings.json"), at(&node, "dotfile")).unwrap();
    symlink("../dotfile", at(&node, ".claude/settings.json")).unwrap();
    fs::set_permissions(at(&node, "dotfile"), fs::Permissions::from_mode(0o640)).unwrap();
    node.one(&["setup", "--yes"]);
    assert!(at(&node, ".claude/settings.json").is_symlink() && read(&node, "dotfile").contains("asyncRewake"));
    assert_eq!(fs::metadata(at(&node, "dotfile")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn the_environment_is_pinned_without_its_secrets() {
    let mut node = with_claude_code();
    node.env.extend([("HTTPS_PROXY", "http://me:sesame@127.0.0.1:9".into()), ("GH_HOST", "git.example".into())]);
    let notes = node.one(&["setup", "--yes"])["notes"].to_string();
    assert!(notes.contains("only in GH_TOKEN") && notes.contains("HTTPS_PROXY"), "{notes}");
    let config = read(&node, ".claude.json");
    assert!(["git.example", &node.env["PATH"], &node.env["WAKEFUL_HOME"]].iter().all(|value| config.contains(value)));
    assert!(!(config + &notes).contains("sesame") && !read(&node, ".claude.json").contains(&node.env["GH_TOKEN"]));
}

#[test]
#[cfg(target_os = "linux")]
fn the_login_service_is_enabled_yields_to_a_running_node_and_is_removed() {
    let node = Node::started();
    let link = ".config/systemd/user/default.target.wants/wakeful.service";
    assert!(node.one(&["setup", "--service", "--yes"])["notes"].to_string().contains("systemctl --user start"));
    assert!(read(&node, link).contains(" serve --service\n"));
    let pid = node.one(&["status"])["pid"].as_u64().unwrap();
    node.ok(&["serve", "--service"]);
    assert_eq!(node.one(&["status"])["pid"], pid);
    node.one(&["setup", "--undo", "--yes"]);
    assert!(!at(&node, link).is_symlink() && !at(&node, ".config/systemd/user/wakeful.service").exists());
}
