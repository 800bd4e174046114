//! The empty page, and starting a watch from the form.

use std::time::Duration;

use wakeful_tests::{github::Fault, node::Node};

use crate::{
    driver::{Browser, ENTER, TAB},
    watch,
};

#[test]
#[ignore = "needs Chromium"]
fn the_empty_pages_example_ends_in_a_delivered_wake() {
    let node = Node::started();
    let browser = Browser::on_dashboard(&node);
    browser.sees(".empty", "wakeful setup");
    browser.photograph("empty");
    browser.click("#agent summary");
    browser.sees("#tools", "end your turn");
    browser.sees("#tools", "watch_pull_request");

    let example = browser.texts(".empty pre").remove(0);
    node.ok(&Vec::from_iter(example.split(' ').skip(1)));
    browser.sees(".wake summary", "Accepted");
    browser.sees(".empty", "wakeful setup");
    assert!(browser.texts("#attention").is_empty());
}

#[test]
#[ignore = "needs Chromium"]
fn the_form_takes_any_spelling_and_says_whether_anyone_listens() {
    let node = Node::started();
    let repo = node.github.repo("acme/app");
    let pull = repo.open_pull("Fix");
    repo.open_issue("alice", "Broken");
    let browser = Browser::on_dashboard(&node);

    browser.click("[name=url]");
    browser.press(&format!(" <{}/files>{TAB}mine{ENTER}", pull.url().to_uppercase()));
    browser.sees("#outcome", "Added pull request #1, but nobody is listening");
    assert_eq!(browser.texts("#outcome code"), ["wakeful wait --thread mine"]);
    let _listener = node.spawn(&["wait", "--thread", "mine"]);
    browser.sees("#outcome", "Watching pull request #1");

    browser.click("[name=url]");
    browser.press(&format!("acme/app#2{ENTER}"));
    browser.sees(".watch", "Watching while the thread runs");
    browser.sees("#outcome", "Watching issue #2");
    browser.press(&format!("acme/app#99{ENTER}"));
    browser.sees("#outcome", "GitHub has no");
    browser.value("all('[name=url]')[0].select()");
    browser.press("javascript:alert(1)");
    assert_eq!(
        browser.texts("#outcome"),
        [""],
        "an error goes once its cause is edited"
    );
    browser.press(ENTER);
    browser.sees("#outcome", "is not a target");
    assert!(!browser.texts("#outcome")[0].contains('`'));
    assert_eq!(node.ok(&["ls", "--thread", "mine"]).len(), 2);

    let resets_in = Duration::from_secs(600);
    node.github.fail_next(1, Fault::RateLimit { resets_in });
    browser.sees(".notice", "rate limiting");
    node.ok(&["thread", "stop", "mine"]);
    browser.sees_only(".notice", &[]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_private_or_finished_thread_is_never_suggested() {
    let mut node = Node::started();
    node.env.remove("WAKEFUL_THREAD");
    let _private = node.spawn(&["watch", "timer", "1h", "--wait"]);
    watch(&node, "finished", &["timer", "10ms", "--wait"]);
    let browser = Browser::on_dashboard(&node);
    browser.sees("#totals", "1 thread waiting");
    let suggested = || browser.value("all('[name=thread], option').map((it) => it.value).join()");
    assert_eq!(suggested(), "");
    watch(&node, "working", &["timer", "1h"]);
    browser.sees(".thread h3", "working");
    assert_eq!(suggested(), "working,working");
}
