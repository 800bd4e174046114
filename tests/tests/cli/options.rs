//! A watch's options: at its start, from the configuration, and changed later.

use serde_json::{Value, json};
use wakeful_tests::{
    github::{Author, Pull},
    node::{Node, until},
};

use crate::{text, types};

fn open_pull(node: &Node) -> Pull {
    node.github.repo("acme/app").open_pull("Retry the upload")
}

fn configured(tables: &str) -> Node {
    let mut node = Node::stopped();
    node.configure(tables);
    node.start(&[]);
    node
}

fn edit(node: &Node, watch: &Value, flags: &[&str]) -> Value {
    node.one(&[&["watch", "edit", text(&watch["id"])], flags].concat())
}

#[track_caller]
fn until_listed(node: &Node, words: &str) {
    until(words, || node.words(&["ls"]).stdout.contains(words));
}

#[test]
fn an_ignored_check_is_left_out_and_its_pattern_may_hold_a_comma() {
    let node = Node::started();
    let pull = open_pull(&node);
    pull.head().check("test (linux, nightly)").fail();
    let lint = pull.head().check("lint");
    let ignore = ["--ignore-check", "test (*, nightly)"];
    let sha = pull.head().sha();
    for start in [
        vec!["watch", "pr", &pull.url()],
        vec!["watch", "ci", &sha, "--repo", "acme/app"],
    ] {
        let started = node.one(&[&start[..], &ignore].concat());
        assert_eq!(started["current"]["checks"], "pending");
    }
    lint.pass();
    assert!(types(&node.one(&["wait"])).iter().all(|name| *name == "checks_passed"));
}

#[test]
fn lingering_news_is_listed_as_held_and_a_cancel_says_that_it_is_discarded() {
    let node = Node::brisk("");
    for kind in ["pr", "ticket"] {
        let pull = open_pull(&node);
        let watch = node.one(&["watch", kind, &pull.url(), "--linger", "1h"]);
        pull.comment(Author::bot("vercel"), "Preview is ready");
        until_listed(&node, "held: it is minor");
        assert!(
            node.words(&["thread", "show", "t"])
                .stdout
                .contains("held: it is minor")
        );
        let said = node.words(&["cancel", text(&watch["id"])]).stdout;
        assert!(said.contains("discarded"), "{said}");
    }
    assert_eq!(node.call(&["wait"]).code, Some(3));
}

#[test]
fn a_cancel_lists_what_it_discarded_as_data_and_otherwise_says_nothing_of_it() {
    let node = Node::started();
    let pull = open_pull(&node);
    let watch = node.one(&["watch", "pr", &pull.url()]);
    pull.comment("bob", "not yet");
    until_listed(&node, "held: ");
    let cancelled = node.one(&["cancel", text(&watch["id"])]);
    assert_eq!(cancelled["discarded"][0]["author"], "bob");

    let quiet = node.one(&["watch", "timer", "1h"]);
    assert!(!node.words(&["cancel", text(&quiet["id"])]).stdout.contains("discarded"));
}

#[test]
fn a_listing_gives_the_title_the_merge_state_and_ignored_remarks() {
    let node = Node::started();
    let pull = node
        .github
        .repo("acme/app")
        .open_pull("Retry\x1b[2J the\u{202e} upload");
    pull.head().check("lint");
    node.ok(&["watch", "pr", &pull.url(), "--ignore-author", "noisy"]);
    pull.comment("noisy", "+1");
    until_listed(&node, "remarks ignored: 1 by ignored authors");
    for command in [&["ls"][..], &["thread", "show", "t"]] {
        let shown = node.words(command).stdout;
        assert!(shown.contains("acme/app#1 “Retry the upload”\n"), "{shown}");
        assert!(shown.contains("merge: blocked (checks)"), "{shown}");
    }
}

#[test]
fn an_edit_keeps_held_news_and_outlasts_a_restart() {
    let mut node = Node::started();
    let pull = open_pull(&node);
    let watch = node.one(&["watch", "pr", &pull.url(), "--note", "the old plan"]);
    node.ok(&["thread", "set", "t", "--turn", "running"]);
    pull.comment("bob", "not yet");
    until_listed(&node, "held: the turn is running");
    let edited = edit(
        &node,
        &watch,
        &["--note", "the new plan", "--every", "2", "--deadline", "none"],
    );
    assert_eq!(
        (&edited["interval_seconds"], &edited["deadline"]),
        (&json!(2.0), &Value::Null)
    );
    node.restart();
    node.ok(&["thread", "set", "t", "--turn", "idle"]);
    let wake = node.one(&["wait"]);
    assert_eq!(wake["events"][0]["body"], "not yet");
    assert_eq!(wake["watches"][0]["note"], "the new plan");
    assert_eq!(edit(&node, &watch, &["--note", ""])["note"], Value::Null);
}

#[test]
fn an_edit_changes_who_and_what_is_ignored() {
    let node = Node::started();
    let pull = open_pull(&node);
    let (lint, coverage) = (pull.head().check("lint"), pull.head().check("coverage"));
    let watch = node.one(&[
        "watch",
        "pr",
        &pull.url(),
        "--ignore-author",
        "bob",
        "--ignore-check",
        "lint",
    ]);
    edit(
        &node,
        &watch,
        &["--unignore-author", "@bob", "--ignore-author", "carol"],
    );
    node.github
        .atomically(|| (pull.comment("carol", "one"), pull.comment("bob", "two")));
    let wake = node.one(&["wait"]);
    assert_eq!(
        (types(&wake), text(&wake["events"][0]["author"])),
        (vec!["remark"], "bob")
    );

    edit(&node, &watch, &["--unignore-check", "lint", "--ignore-check", "cov*"]);
    node.github.atomically(|| (coverage.fail(), lint.fail()));
    let failed = node.one(&["wait"])["events"][0]["checks"].take();
    assert_eq!((text(&failed[0]["name"]), &failed[1]), ("lint", &Value::Null));
}

#[test]
fn an_edit_can_send_lingering_news_at_once() {
    let node = Node::started();
    let pull = open_pull(&node);
    let watch = node.one(&["watch", "pr", &pull.url(), "--linger", "1h"]);
    pull.comment(Author::bot("vercel"), "Preview is ready");
    until_listed(&node, "held: it is minor");
    let said = node
        .words(&["watch", "edit", text(&watch["id"]), "--linger", "0s"])
        .stdout;
    assert!(said.contains("is changed") && said.contains("acme/app#"), "{said}");
    assert_eq!(types(&node.one(&["wait"])), ["remark"]);
}

#[test]
fn an_edit_that_cannot_apply_is_refused() {
    let node = Node::started();
    let watch = node.one(&["watch", "pr", &open_pull(&node).url()]);
    let id = text(&watch["id"]);
    let call = |flags: &[&str]| node.call(&[&["watch", "edit", id], flags].concat());
    call(&[]).refused("invalid", "");
    call(&["--no-fail-fast"]).refused("invalid", "fail");
    call(&["--every", "9d"]).refused("invalid", "1h");
    call(&["--linger", "-1"]).refused("invalid", "--linger");
    call(&["--note", "n", "--thread", "other"]).refused("not_found", "");
    assert_eq!(call(&["--fail-fast", "--no-fail-fast"]).code, Some(2));
    node.ok(&["cancel", id]);
    assert_eq!(call(&["--note", "n"]).code, Some(1));
}

#[test]
fn defaults_apply_to_starts_of_their_kind_that_do_not_name_them() {
    let node = configured("[defaults.pr]\nevery = '7s'\ndeadline = 'none'\nnote = 'house rules'");
    let plain = node.one(&["watch", "pr", &open_pull(&node).url()]);
    assert_eq!(
        (&plain["interval_seconds"], &plain["deadline"]),
        (&json!(7.0), &Value::Null)
    );
    let named = node.one(&["watch", "pr", &open_pull(&node).url(), "--every", "9s"]);
    assert_eq!(
        (&named["interval_seconds"], text(&named["note"])),
        (&json!(9.0), "house rules")
    );
    assert_eq!(node.one(&["watch", "timer", "1h"])["note"], Value::Null);
}

#[test]
fn the_command_line_hides_no_default_behind_one_of_its_own() {
    let node = configured(
        "[defaults.pr]\nignore-author = 'noisy'\nquote = 'none'\n\
         [defaults.ci]\nevery = '200ms'\nfail-fast = true\n\
         [defaults.output]\nlabel = 'the log'",
    );
    let pull = open_pull(&node);
    node.ok(&["watch", "pr", &pull.url()]);
    node.github
        .atomically(|| (pull.comment("noisy", "+1"), pull.comment("bob", "unquoted")));
    let wake = node.one(&["wait"]);
    assert_eq!(
        (types(&wake), &wake["events"][0]["body"]),
        (vec!["remark"], &Value::Null)
    );

    let commit = open_pull(&node).head();
    let lint = commit.check("lint");
    commit.check("slow");
    node.ok(&["watch", "ci", &commit.sha(), "--repo", "acme/app"]);
    lint.fail();
    assert_eq!(types(&node.one(&["wait"])), ["checks_failed"]);

    assert_eq!(node.one(&["watch", "output", "--", "true"])["label"], "the log");
}

#[test]
fn a_bad_default_stops_the_node_with_file_line_and_key() {
    let node = Node::stopped();
    for (line, key) in [
        ("lingr = '0s'", "lingr"),
        ("every = '9d'", "every"),
        ("fail_fast = true", "fail_fast"),
    ] {
        node.configure(&format!("[defaults.pr]\n{line}"));
        node.call(&["serve"])
            .refused("invalid", &format!("config.toml:8: `defaults.pr.{key}`"));
    }
}
