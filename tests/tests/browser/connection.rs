//! Logging in, and what the page does when the node is away.

use rustix::process::{Pid, kill_process};
use wakeful_tests::node::{Node, Signal};

use crate::{driver::Browser, start_timers, watch};

#[test]
#[ignore = "needs Chromium"]
fn it_shows_nothing_without_a_login() {
    let node = Node::started();
    watch(&node, "private-work", &["timer", "1h"]);
    let link = node.one(&["ui"])["url"].as_str().unwrap().to_owned();
    let browser = Browser::start(&node);
    let (bare, _) = link.split_once('#').unwrap();
    browser.open(bare);
    browser.sees(".notice", "not logged in");
    assert!(
        !browser
            .value("document.body.innerHTML")
            .to_string()
            .contains("private-work")
    );
    browser.open(&link);
    browser.sees(".thread", "private-work");
    assert_eq!(browser.value("location.href"), bare);
    browser.open(bare);
    browser.sees(".thread", "private-work");
}

#[test]
#[ignore = "needs Chromium"]
fn an_open_page_comes_back_by_itself_after_a_restart() {
    let node = Node::autostarting();
    watch(&node, "before", &["timer", "1h"]);
    let browser = Browser::on_dashboard(&node);
    node.ok(&["shutdown"]);
    browser.sees(".notice", "Not live");

    watch(&node, "after", &["timer", "1h"]);
    browser.sees_only(".thread h3", &["after", "before"]);
    browser.sees_only(".notice", &[]);
    browser.reload();
    browser.sees_only(".thread h3", &["after", "before"]);
}

/// Lets the node go on, even if the test fails.
struct Suspended(Pid);

impl Drop for Suspended {
    fn drop(&mut self) {
        kill_process(self.0, Signal::CONT).ok();
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_suspended_node_is_reported_in_view_until_it_goes_on() {
    let node = Node::started();
    start_timers(&node, 20, 20);
    let browser = Browser::on_dashboard(&node);
    browser.value("scrollTo(0, 1000)");
    let suspended = Suspended(Pid::from_raw(node.one(&["status"])["pid"].as_i64().unwrap() as i32).unwrap());
    kill_process(suspended.0, Signal::STOP).unwrap();
    browser.sees(".notice", "Not live: the node does not answer");
    assert_eq!(
        browser.value("scrollY > 500 && all('.notice')[0].getBoundingClientRect().top >= 0"),
        true
    );
    assert_eq!(browser.value("document.title"), "Not live · wakeful");

    drop(suspended);
    browser.sees_only(".notice", &[]);
    assert_eq!(browser.value("document.title"), "wakeful");
}
