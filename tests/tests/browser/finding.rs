//! The filter.

use wakeful_tests::node::Node;

use crate::{a_working_day, driver::Browser, start_timers, watch};

#[test]
#[ignore = "needs Chromium"]
fn the_filter_finds_names_projects_titles_and_states_and_survives_a_reload() {
    let node = a_working_day();
    let browser = Browser::on_dashboard(&node);
    for (words, thread) in [
        ("cents", "Round invoices to cents"),
        ("app#7", "Fix the upload retries"),
        ("/infra", "Release 2.4"),
        ("slow links", "Fix the upload retries"),
        ("exec:inbox canary", "Release 2.4"),
        ("held", "Fix the upload retries"),
    ] {
        browser.filter(words);
        browser.sees_only(".thread h3", &[thread]);
    }
    browser.reload();
    browser.sees_only(".thread h3", &["Fix the upload retries"]);
    assert_eq!(browser.value("all('#search')[0].value"), "held");
}

#[test]
#[ignore = "needs Chromium"]
fn a_url_finds_its_one_row_among_a_hundred() {
    let node = Node::started();
    start_timers(&node, 1, 99);
    let pull = node.github.repo("acme/app").open_pull("The needle");
    for thread in ["thread-0000", "other"] {
        watch(&node, thread, &["pr", &pull.url()]);
    }
    let browser = Browser::on_dashboard(&node);
    browser.filter(&pull.url());
    browser.sees_only(".watch .kind", &["PR", "PR"]);
    assert_eq!(browser.texts(".fold"), ["Show 99 other watches"]);
    browser.click(".fold");
    assert_eq!(browser.texts(".watch").len(), 101);
}
