//! What needs attention comes first.

use wakeful_tests::node::Node;

use crate::{driver::Browser, start_timers, watch};

#[test]
#[ignore = "needs Chromium"]
fn trouble_is_first_and_counted_and_failed_checks_do_not_look_like_passed_ones() {
    let node = Node::started();
    let repo = node.github.repo("acme/app");
    let [red, green] = ["red", "green"].map(|thread| {
        let commit = repo.open_pull(thread).head();
        let check = commit.check("test");
        watch(&node, thread, &["ci", &commit.sha(), "--repo", "acme/app"]);
        check
    });
    red.fail();
    green.pass();
    for thread in ["red", "green"] {
        node.ok(&["wait", "--thread", thread]);
    }
    watch(&node, "thread-0000", &["timer", "10ms"]);
    start_timers(&node, 40, 400);

    let browser = Browser::on_dashboard(&node);
    browser.sees("#attention", "2 need attention");
    browser.sees_only(".thread:nth-child(-n+2) h3", &["thread-0000", "red"]);
    assert_eq!(browser.texts(".watch:first-child .concern"), ["nobody is listening"]);
    assert_eq!(browser.texts("[data-key=red] .ended .chip.failed"), ["checks failed"]);
    assert_eq!(browser.value("document.title"), "2 need attention · wakeful");

    browser.click("#attention");
    browser.sees_only(".watch .kind", &["Timer", "CI"]);
    browser.filter("green");
    browser.sees_only(".ended .chip.passed", &["checks passed"]);
    assert_eq!(browser.texts("#attention"), ["2 need attention"]);
}
