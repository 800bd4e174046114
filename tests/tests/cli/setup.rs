//! `wakeful setup`, in a temporary home.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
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
    fs::write(
        at(&node, ".claude.json"),
        r#"{"mcpServers":{"other":{"env":{"KEY":"hush"}}}}"#,
    )
    .unwrap();
    node
}

#[test]
fn setup_finds_a_host_can_be_repeated_and_is_undone_to_the_byte() {
    let node = with_claude_code();
    let first = node.one(&["setup", "--yes"]);
    assert_eq!(
        (text(&first["hosts"][0]), first["changes"].as_array().unwrap().len()),
        ("claude-code", 2)
    );
    let settings = read(&node, ".claude/settings.json");
    assert!(
        ["// mine", "chime", "asyncRewake"]
            .iter()
            .all(|kept| settings.contains(kept)),
        "{settings}"
    );
    assert_eq!(node.one(&["setup", "Claude Code"])["changes"], json!([]));
    node.one(&["setup", "--undo", "--yes"]);
    assert_eq!(read(&node, ".claude/settings.json"), THEIRS);
    let config: Value = serde_json::from_str(&read(&node, ".claude.json")).unwrap();
    assert_eq!(config, json!({"mcpServers": {"other": {"env": {"KEY": "hush"}}}}));
}

#[test]
fn nothing_is_written_without_a_yes_and_no_secret_is_shown() {
    let node = with_claude_code();
    let shown = node.words(&["setup", "--dry-run", "--yes"]);
    assert!(
        shown.stdout.contains("hook claude-code") && !shown.stdout.contains("hush"),
        "{shown:?}"
    );
    node.call(&["setup"]).refused("invalid", "--yes");
    assert_eq!(read(&node, ".claude/settings.json"), THEIRS);
    Node::stopped()
        .call(&["setup", "--yes"])
        .refused("invalid", "no agent host");
}

#[test]
fn one_broken_file_keeps_every_file_as_it_was() {
    let node = with_claude_code();
    fs::write(at(&node, ".claude.json"), "{\n\"a\": 1\n\"b\": 2}").unwrap();
    node.call(&["setup", "--yes", "--service"])
        .refused("invalid", ".claude.json: line 2");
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
    assert_eq!(
        fs::metadata(at(&node, "dotfile")).unwrap().permissions().mode() & 0o777,
        0o640
    );
}

#[test]
fn the_environment_is_pinned_without_its_secrets() {
    let mut node = with_claude_code();
    node.env.extend([
        ("HTTPS_PROXY", "http://me:sesame@127.0.0.1:9".into()),
        ("GH_HOST", "git.example".into()),
    ]);
    let notes = node.one(&["setup", "--yes"])["notes"].to_string();
    assert!(
        notes.contains("only in GH_TOKEN") && notes.contains("HTTPS_PROXY"),
        "{notes}"
    );
    let config = read(&node, ".claude.json");
    assert!(
        ["git.example", &node.env["PATH"], &node.env["WAKEFUL_HOME"]]
            .iter()
            .all(|value| config.contains(value))
    );
    assert!(!(config + &notes).contains("sesame") && !read(&node, ".claude.json").contains(&node.env["GH_TOKEN"]));
}

#[test]
#[cfg(target_os = "linux")]
fn the_login_service_is_enabled_yields_to_a_running_node_and_is_removed() {
    let node = Node::started();
    let link = ".config/systemd/user/default.target.wants/wakeful.service";
    assert!(
        node.one(&["setup", "--service", "--yes"])["notes"]
            .to_string()
            .contains("systemctl --user start")
    );
    assert!(read(&node, link).contains(" serve --service\n"));
    let pid = node.one(&["status"])["pid"].as_u64().unwrap();
    node.ok(&["serve", "--service"]);
    assert_eq!(node.one(&["status"])["pid"], pid);
    node.one(&["setup", "--undo", "--yes"]);
    assert!(!at(&node, link).is_symlink() && !at(&node, ".config/systemd/user/wakeful.service").exists());
}

fn edit_json(node: &Node, path: &str, change: impl FnOnce(&mut Value)) {
    let mut value = serde_json::from_str(&read(node, path)).unwrap();
    change(&mut value);
    fs::write(at(node, path), format!("{value:#}")).unwrap();
}

#[test]
fn a_later_setup_keeps_the_users_additions_drops_what_is_unset_and_shows_no_secret() {
    let mut node = with_claude_code();
    fs::create_dir(at(&node, ".codex")).unwrap();
    node.env.insert("GH_HOST", "git.example".into());
    node.one(&["setup", "--yes"]);
    edit_json(&node, ".claude.json", |config| {
        let server = &mut config["mcpServers"]["wakeful"];
        server["args"] = json!(["mcp", "--allow-commands"]);
        server["env"]["GH_TOKEN"] = json!("sesame");
    });
    let codex = read(&node, ".codex/config.toml").replace("\"mcp\"", "\"mcp\", \"--allow-commands\"");
    fs::write(
        at(&node, ".codex/config.toml"),
        codex.replace("GH_HOST", "GH_TOKEN = 'sesame'\nGH_HOST"),
    )
    .unwrap();
    node.env.remove("GH_HOST");
    let shown = [
        node.one(&["setup", "--yes"]),
        node.one(&["setup", "--undo", "--dry-run"]),
    ];
    assert!(!json!(shown).to_string().contains("sesame"), "{shown:?}");
    for file in [".claude.json", ".codex/config.toml"].map(|path| read(&node, path)) {
        assert!(
            file.contains("--allow-commands") && file.contains("sesame") && !file.contains("GH_HOST"),
            "{file}"
        );
    }
}

#[test]
fn a_hook_that_the_user_adds_to_our_group_is_theirs_and_ours_stays_ours() {
    let (node, path) = (Node::stopped(), ".claude/settings.json");
    node.one(&["setup", "claude", "--yes"]);
    let chime = json!({"command": "chime"});
    edit_json(&node, path, |it| {
        it["hooks"]["Stop"][0]["hooks"]
            .as_array_mut()
            .unwrap()
            .push(chime.clone())
    });
    assert_eq!(node.one(&["setup", "--yes"])["changes"], json!([]));
    node.one(&["setup", "--undo", "--yes"]);
    let left: Value = serde_json::from_str(&read(&node, path)).unwrap();
    assert_eq!(left, json!({"hooks": {"Stop": [{"hooks": [chime]}]}}));
}

#[test]
fn undoing_restores_a_compact_file_and_an_empty_linked_one() {
    let node = with_claude_code();
    let compact = r#"{"hooks":{"Stop":[{"hooks":[{"command":"chime"}]}]}}"#;
    fs::write(at(&node, ".claude/settings.json"), compact).unwrap();
    fs::create_dir(at(&node, ".codex")).unwrap();
    fs::write(at(&node, "dotfile"), "").unwrap();
    symlink("../dotfile", at(&node, ".codex/config.toml")).unwrap();
    node.one(&["setup", "--yes"]);
    assert!(read(&node, "dotfile").contains("wakeful"));
    node.one(&["setup", "--undo", "--yes"]);
    assert!(at(&node, ".codex/config.toml").is_symlink());
    assert_eq!(
        [read(&node, "dotfile"), read(&node, ".claude/settings.json")],
        ["", compact]
    );
}

#[test]
fn a_remote_node_is_warned_of() {
    let mut node = with_claude_code();
    node.env.insert("WAKEFUL_ADDR", "127.0.0.1:9".into());
    assert!(
        node.one(&["setup", "--dry-run"])["notes"]
            .to_string()
            .contains("WAKEFUL_ADDR is not saved")
    );
}
