//! Stopping a watch or a thread, by mouse, finger and keyboard.

use serde_json::Value;
use wakeful_tests::node::{Node, until};

use crate::{
    driver::{Browser, ENTER, TAB},
    watch,
};

fn three_timers() -> Node {
    let node = Node::started();
    for time in ["1h", "2h", "3h"] {
        watch(&node, "t", &["timer", time, "--note", time]);
    }
    node
}

/// The notes of the pending watches of thread `t`.
fn pending(node: &Node) -> Vec<Value> {
    let watches = node.ok(&["ls", "--thread", "t"]);
    let pending = watches.iter().filter(|watch| watch["state"] == "pending");
    pending.map(|watch| watch["note"].clone()).collect()
}

#[test]
#[ignore = "needs Chromium"]
fn rows_hold_still_under_the_pointer_so_the_watch_aimed_at_is_the_one_stopped() {
    let node = three_timers();
    let browser = Browser::on_dashboard(&node);
    assert_eq!(browser.texts(".stop"), ["Stop"; 3]);
    let places = || browser.value("all('.stop').map((button) => button.getBoundingClientRect().top)");
    let before = places();
    browser.hover(".stop");
    watch(&node, "newer", &["timer", "1h"]);
    browser.sees("#paused", "Updates wait");
    browser.click_in_place();
    browser.sees(".stopped", "Note: 1h");
    browser.sees(".toast", "Stopped watching a timer");
    assert_eq!(places(), before);
    browser.click_in_place();
    assert!(
        browser.texts(".stopping").is_empty(),
        "a second click stops nothing more"
    );
    assert_eq!(pending(&node), ["2h", "3h"]);

    browser.hover("h1");
    browser.sees_only(".thread h3", &["newer", "t"]);
    browser.sees(".ended", "cancelled");
    browser.sees_only("#paused", &[]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_stop_can_be_undone_and_the_focus_stays_on_its_row() {
    let node = three_timers();
    let browser = Browser::on_dashboard(&node);
    browser.enter(".stop");
    assert_eq!(browser.texts(".stop"), ["Undo", "Stop", "Stop"]);
    browser.press(ENTER);
    assert!(browser.texts(".stopping, .toast").is_empty());

    // This stop is asked for later, so the first would have taken effect before it.
    browser.press(&format!("{TAB}{ENTER}"));
    browser.sees(".ended", "cancelled");
    assert_eq!(pending(&node), ["1h", "3h"]);
    assert_eq!(browser.value("document.activeElement.matches('.watch.ended')"), true);
}

#[test]
#[ignore = "needs Chromium"]
fn a_second_tap_reaches_no_other_watch() {
    let node = three_timers();
    let browser = Browser::on_dashboard(&node);
    browser.emulate(375, 900, "light");
    browser.tap_twice(".stop");
    browser.enter(".watch:last-child .stop");
    until("the last watch has stopped", || !pending(&node).contains(&"3h".into()));
    assert!(pending(&node).contains(&"2h".into()));
}

#[test]
#[ignore = "needs Chromium"]
fn leaving_the_page_does_not_undo_a_stop() {
    let node = three_timers();
    let browser = Browser::on_dashboard(&node);
    browser.enter(".stop");
    browser.open("about:blank");
    until("it has stopped", || pending(&node) == ["2h", "3h"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_thread_is_stopped_by_keyboard() {
    let node = three_timers();
    let browser = Browser::on_dashboard(&node);
    browser.press(&format!("/{TAB}"));
    assert_eq!(browser.texts("[role=tooltip]"), ["Watching a timer (×3)"]);
    browser.press(&format!("{TAB}{ENTER}"));
    browser.sees("dialog", "Stop all watches of t?");
    browser.press(ENTER);
    assert!(browser.texts("dialog").is_empty());
    assert_eq!(pending(&node).len(), 3, "the safe answer is the default");
    browser.press(&format!("{ENTER}{TAB}{ENTER}"));
    browser.sees("#totals", "0 threads waiting · 0 watches");
    assert!(pending(&node).is_empty());
    until("the focus is on the thread", || {
        browser.value("document.activeElement.dataset.key") == "t"
    });
}
