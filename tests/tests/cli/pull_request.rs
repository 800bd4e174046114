//! Pull requests, from the command line to a simulated GitHub and back.

use wakeful_tests::node::{Node, Running};

use crate::{text, types};

#[test]
fn one_command_waits_for_a_failure() {
    let mut node = Node::autostarting();
    node.env.remove("WAKEFUL_THREAD");
    let pull = node.github.repo("acme/app").open_pull("Fix");
    let lint = pull.head().check("lint");
    let waiting = node.spawn(&["watch", "pr", &pull.url(), "--wait"]);
    assert_eq!(waiting.object()["current"]["checks"], "pending");
    lint.fail();
    let wake = waiting.object();
    assert_eq!(
        (types(&wake), text(&wake["events"][0]["checks"][0]["name"])),
        (vec!["checks_failed"], "lint")
    );
    assert_eq!(waiting.finish().code, Some(0));
    assert_eq!(node.one(&["ls"])["state"], "cancelled");
}

#[test]
fn news_from_while_the_node_was_dead_is_told_and_options_hold() {
    let mut node = Node::started();
    let pull = node.github.repo("acme/app").open_pull("Fix");
    node.ok(&[
        "watch",
        "pr",
        &pull.url(),
        "--ignore-author",
        "@noisy",
        "--quote",
        "none",
    ]);
    node.signal(wakeful_tests::node::Signal::KILL);
    pull.comment("noisy", "ignore me");
    pull.comment("bob", "unquoted words");
    node.start(&[]);
    let wake = node.one(&["wait"]);
    assert_eq!(
        (types(&wake), text(&wake["events"][0]["author"])),
        (vec!["remark"], "bob")
    );
    assert!(!wake.to_string().contains("unquoted words"));
}

#[test]
fn many_targets_are_answered_in_order_and_one_refusal_spares_the_rest() {
    let node = Node::started();
    let repo = node.github.repo("acme/app");
    let mut urls: Vec<_> = (0..20).map(|_| repo.open_pull("Fix").url()).collect();
    urls.insert(3, "acme/app#999".into());
    let done = Running::new(node.command(&["--json", "watch", "pr"]).args(&urls)).finish();
    let printed = done.objects();
    let answers: Vec<_> = printed
        .iter()
        .map(|o| o["target"].as_str().unwrap_or_else(|| text(&o["error"]["code"])))
        .collect();
    urls[3] = "not_found".into();
    assert_eq!(answers, urls);
    assert_eq!((done.code, node.ok(&["ls"]).len()), (Some(1), 20));
}

#[test]
fn in_a_checkout_a_number_or_nothing_names_the_pull_request() {
    let node = Node::started();
    let repo = node.github.repo("acme/app");
    let (first, second) = (repo.open_pull("Fix"), repo.open_pull_from("topic", "Add"));
    for git in [
        "init --initial-branch topic",
        "remote add origin git@github.com:Acme/app.git",
    ] {
        assert_eq!(
            Running::new(node.program("git").args(git.split(' '))).finish().code,
            Some(0)
        );
    }
    assert_eq!(node.one(&["watch", "pr"])["target"], second.url());
    assert_eq!(node.one(&["watch", "pr", "1"])["target"], first.url());
    assert_eq!(node.one(&["watch", "pr", "#1"])["existing"], true);
    node.call(&["watch", "pr", "0"])
        .refused("invalid", "`0` is not the number");
}

#[test]
fn stop_refuses_the_starts_of_a_command_that_are_still_waiting_their_turn() {
    let node = Node::started();
    let repo = node.github.repo("acme/app");
    let urls: Vec<_> = (0..20).map(|_| repo.open_pull("Fix").url()).collect();
    node.github.fail(wakeful_tests::github::Fault::Hang);
    let starting = Running::new(node.command(&["--json", "watch", "pr"]).args(&urls));
    wakeful_tests::node::until("a first look is under way", || node.github.totals().requests > 0);
    node.ok(&["thread", "stop", "t"]);
    assert!(
        starting
            .finish()
            .objects()
            .iter()
            .all(|answer| answer["error"]["code"] == "stopped")
    );
    assert!(node.ok(&["ls"]).is_empty());
}

#[test]
fn an_answer_of_tiny_objects_is_refused_unparsed() {
    let node = Node::started();
    let pull = node.github.repo("acme/app").open_pull("Fix");
    node.github.fail(wakeful_tests::github::Fault::TinyObjects);
    let started = node.one(&["watch", "pr", &pull.url()]);
    assert!(
        crate::text(&started["last_error"]).contains("larger than any query"),
        "{started}"
    );
}
