//! Bad input gets one message that names the cause, and leaves no watch behind.

use wakeful_tests::node::Node;

#[test]
fn a_typing_mistake_is_named_and_starts_nothing() {
    let node = Node::started();
    let url = node.github.repo("acme/app").open_pull("Fix").url();
    let large = "x".repeat(100_000);
    for (arguments, words) in [
        (&["watch", "pr", &url, "acme/app"][..], "`acme/app` is not a target"),
        (&["watch", "pr", &url, "--every", "soon"], "--every: `soon`"),
        (&["watch", "pr", &url, "--every", "-5"], "--every: `-5`"),
        (&["watch", "pr", &url, "--deadline", "1x"], "--deadline: `1x`"),
        (&["watch", "pr", &url, "--wait", "--timeout", ""], "--timeout"),
        (&["watch", "pr", &url, "--thread", ""], "--thread"),
        (&["watch", "pr", "7"], "not a git checkout"),
        (&["watch", "pr"], "not a git checkout"),
        (&["watch", "ci"], "not a git checkout"),
        (&["watch", "ci", "--repo", "acme/app"], "no commit is checked out"),
        (&["watch", "ci", "main", "--repo", "acme/app"], "`main` is not a SHA"),
        (&["watch", "ci", "abc1234", "--repo", "app"], "--repo: `app`"),
        (&["watch", "cmd", "--exit-code", "256", "--", "true"], "0 to 255"),
        (&["watch", "output", "--", " "], "no command"),
        (&["watch", "timer", "tomorrow"], "not a duration"),
        (&["watch", "timer", "25:00"], "not a time"),
        (&["watch", "timer", "09:00", "--tz", "Mars/Olympus"], "Mars/Olympus"),
        (&["watch", "timer", "--repeat", "61 * * * *"], "cron"),
        (&["watch", "pid", "-1"], "process id"),
        (&["watch", "signal", "two words"], "name"),
        (&["watch", "timer", "1m", "--note", &"x".repeat(2000)], "note"),
        (
            &[
                "watch", "cmd", "--", "echo", &large, &large, &large, &large, &large, &large,
            ],
            "too large",
        ),
    ] {
        node.call(arguments).refused("invalid", words);
    }
    assert!(node.ok(&["ls"]).is_empty());
}

#[test]
fn a_usage_error_is_status_2_and_json_for_a_program() {
    let node = Node::stopped();
    let done = node.call(&["watch", "pr", "--on", "everything"]);
    assert_eq!(
        (done.code, done.objects()[0]["error"]["code"].as_str()),
        (Some(2), Some("invalid"))
    );
    assert!(done.stdout.contains("checks_failed"), "{done:?}");
    assert_eq!(node.words(&["wach"]).stdout, "");
}

#[test]
fn an_error_for_a_person_is_one_clean_line_on_standard_error() {
    let done = Node::stopped().words(&["watch", "pr", "\x1b[2Jnot\na target"]);
    assert_eq!(
        (done.code, done.stdout.as_str(), done.stderr.lines().count()),
        (Some(1), "", 1)
    );
    assert!(done.stderr.starts_with("wakeful: `not a target`"), "{done:?}");
}

#[test]
fn the_thread_comes_from_the_flag_then_the_user_then_the_host() {
    let mut node = Node::started();
    node.one(&["setup", "claude-code", "--yes"]);
    node.env.extend([
        ("CODEX_THREAD_ID", "codex".into()),
        ("CLAUDE_CODE_SESSION_ID", "claude".into()),
    ]);
    assert_eq!(
        node.one(&["watch", "timer", "1h", "--thread", "flag"])["thread"],
        "flag"
    );
    for (variable, thread) in [
        ("WAKEFUL_THREAD", "t"),
        ("CODEX_THREAD_ID", "codex"),
        ("CLAUDE_CODE_SESSION_ID", "claude"),
    ] {
        assert_eq!(node.ok(&["watch", "timer", "1ms", "--wait"])[1]["thread"], thread);
        node.env.insert(variable, String::new());
    }
    node.call(&["watch", "timer", "1h"]).refused("invalid", "--wait");
    node.call(&["wait"]).refused("invalid", "--thread");
}

#[test]
fn a_refused_github_token_says_how_to_mend_it_and_is_never_shown() {
    let mut node = Node::autostarting();
    node.env.insert("GH_TOKEN", "a-revoked-token".into());
    let done = node.call(&["watch", "pr", &node.github.repo("acme/app").open_pull("Fix").url()]);
    done.refused("unauthenticated", "wakeful restart");
    assert!(node.ok(&["ls"]).is_empty());
    let log = std::fs::read_to_string(node.home().join("node.log")).unwrap();
    assert!(!format!("{done:?}{log}{:?}", node.call(&["status"])).contains("a-revoked-token"));
}
