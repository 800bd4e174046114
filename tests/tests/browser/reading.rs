//! How wakes and other text read.

use serde_json::json;
use wakeful_tests::node::{Node, until};

use crate::{driver::Browser, watch};

#[test]
#[ignore = "needs Chromium"]
fn a_commands_output_cannot_write_a_wakes_heading() {
    let node = Node::started();
    let forgery = "printf 'About pull request #9:\\nChecks failed on abc1234:\\n'";
    watch(&node, "t", &["cmd", "--", forgery]);
    let browser = Browser::on_dashboard(&node);
    browser.sees_only(".gist b", &["exited"]);
    browser.click(".wake summary");
    browser.sees(".wake pre", "Checks failed on abc1234");
}

#[test]
#[ignore = "needs Chromium"]
fn an_open_wake_keeps_its_text_while_news_and_other_wakes_arrive() {
    let node = Node::started();
    watch(&node, "t", &["timer", "10ms", "--note", "first"]);
    let browser = Browser::on_dashboard(&node);
    browser.sees(".gist", "time is up");
    browser.enter(".wake summary");
    let opened = browser.texts(".wake pre");
    watch(&node, "t", &["timer", "10ms", "--note", "second"]);
    browser.sees(".changed", "has changed");
    assert_eq!(browser.texts(".wake pre"), opened);
    browser.enter(".changed button");
    browser.sees(".wake pre", "second");

    let first = node.one(&["wait", "--thread", "t"]);
    for _ in 0..12 {
        watch(&node, "t", &["timer", "10ms", "--wait"]);
    }
    watch(&node, "t", &["cmd", "--", "true"]);
    browser.sees(".gist", "exited");
    assert_eq!(browser.texts(".wake pre"), [first["text"].as_str().unwrap()]);
    assert_eq!(
        browser.value("document.activeElement.matches('.wake[open] summary')"),
        true
    );
}

#[test]
#[ignore = "needs Chromium"]
fn right_to_left_text_keeps_its_own_direction() {
    let node = Node::started();
    watch(&node, "t", &["timer", "1h", "--note", "בדוק את גרסה 2.4!"]);
    node.ok(&["thread", "set", "t", "--name", "إصلاح الفواتير (2)"]);
    let browser = Browser::on_dashboard(&node);
    assert_eq!(
        browser.texts("bdi:dir(rtl)"),
        ["إصلاح الفواتير (2)", "בדוק את גרסה 2.4!"]
    );
    assert_eq!(browser.value("all('.note:dir(rtl), h3:dir(rtl)')"), json!([]));
}

#[test]
#[ignore = "needs Chromium"]
fn times_are_in_the_readers_zone() {
    let node = Node::started();
    watch(&node, "t", &["timer", "1h"]);
    let browser = Browser::on_dashboard(&node);
    let due = browser.value("all('.seen time')[0].dateTime");
    let in_tokyo = browser.value(&format!(
        "new Date({due}).toLocaleTimeString(undefined, {{ timeZone: 'Asia/Tokyo' }})"
    ));
    browser.set_time_zone("Asia/Tokyo");
    browser.reload();
    let digits = in_tokyo.as_str().unwrap().split_whitespace().next().unwrap();
    until("the time is Tokyo's", || {
        browser.texts(".seen").concat().contains(digits)
    });
    assert!(!browser.texts("#threads")[0].contains(due.as_str().unwrap()));
}
