//! CI and ticket watches, from the command line to a simulated GitHub and back.

use wakeful_tests::node::{Node, Running};

use crate::{text, types};

#[test]
fn a_commit_is_one_watch_however_it_is_named_and_outlasts_a_restart() {
    let mut node = Node::brisk("");
    let commit = node.github.repo("acme/app").push("main");
    let (sha, lint, _unfinished) = (commit.sha(), commit.check("lint"), commit.check("test"));
    let watch = node.one(&[
        "watch",
        "ci",
        &sha[..8],
        "--owner",
        "acme",
        "--repo",
        "app",
        "--fail-fast",
    ]);
    assert_eq!(node.one(&["watch", "ci", text(&watch["target"])])["id"], watch["id"]);
    assert!(
        node.words(&["ls"])
            .stdout
            .contains(&format!("CI on acme/app@{}", &sha[..7]))
    );
    node.restart();
    lint.fail();
    let wake = node.one(&["wait"]);
    assert_eq!(
        (types(&wake), text(&wake["events"][0]["head"])),
        (vec!["checks_failed"], &*sha)
    );
}

#[test]
fn with_no_commit_named_the_checkouts_head_is_asked_for() {
    let node = Node::brisk("");
    node.github.repo("acme/app");
    let git = |line: &str| Running::new(node.program("git").args(line.split(' '))).finish().stdout;
    git("init");
    git("remote add origin git@github.com:acme/app.git");
    git("-c user.name=a -c user.email=a@example.com commit --allow-empty --message unpushed");
    let head = git("rev-parse HEAD");
    node.call(&["watch", "ci"]).refused("not_found", &head[..7]);
    node.call(&["watch", "ci", "HEAD"]).refused("not_found", &head[..7]);
}

#[test]
fn an_attached_ticket_shares_its_snapshot_and_outlasts_a_restart() {
    let mut node = Node::brisk("");
    let pull = node.github.repo("acme/app").open_pull("Fix");
    node.call(&["ticket", &pull.url()])
        .refused("not_found", "no watch has read");
    let watch = node.one(&["watch", "ticket", &pull.url(), "--attach", "--ignore-author", "noisy"]);
    assert!(watch["attached"] == true && watch["deadline"].is_null(), "{watch}");
    assert_eq!(node.one(&["ticket", "acme/app#1"])["state"], "open");
    assert!(
        node.words(&["ticket", &pull.url()])
            .stdout
            .starts_with("“Fix”: open, 0 comments.")
    );
    let shown = node.words(&["thread", "show", "t"]).stdout;
    assert!(
        shown.contains("not waiting") && shown.contains("attached ticket acme/app#1"),
        "{shown}"
    );
    node.restart();
    pull.comment("noisy", "ignore me");
    pull.close("bob");
    assert_eq!(types(&node.one(&["wait"])), ["closed"]);
}
