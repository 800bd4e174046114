//! The dashboard, in headless Chromium against the real node. These need `chromium` and `chromedriver`, so they run
//! only with `cargo test --test browser -- --ignored`.

mod attention;
mod connection;
mod driver;
mod finding;
mod form;
mod reading;
mod stopping;

use std::fs;

use driver::Browser;
use futures::{StreamExt, stream};
use serde_json::json;
use wakeful_protocol::grpc::v1::{StartWatchRequest, wakeful_client::WakefulClient};
use wakeful_tests::{
    github::{Author, Verdict},
    node::{Node, until},
    sim::timer,
};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

fn watch(node: &Node, thread: &str, arguments: &[&str]) {
    node.ok(&[&["watch", arguments[0], "--thread", thread], &arguments[1..]].concat());
}

/// Starts a watch from a checkout of that name.
fn watch_in(node: &Node, checkout: &str, thread: &str, arguments: &[&str]) {
    let directory = node.work().join(checkout);
    fs::create_dir_all(&directory).unwrap();
    let mut command = node.command(&[&["watch", arguments[0], "--thread", thread], &arguments[1..]].concat());
    let output = command.current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// Starts timers in turn on `thread-0000`, `thread-0001` and so on.
fn start_timers(node: &Node, threads: usize, timers: usize) {
    node.runtime().block_on(async {
        let socket = format!("unix://{}", node.home().join("node.sock").display());
        let api = WakefulClient::connect(socket).await.unwrap();
        let start = async |number: usize| {
            let thread = format!("thread-{:04}", number % threads).parse().unwrap();
            let request = StartWatchRequest::new(&thread, timer("20h"));
            api.clone().start_watch(request).await.map(drop).unwrap();
        };
        stream::iter(0..timers)
            .map(start)
            .buffer_unordered(256)
            .collect::<()>()
            .await;
    });
}

const UPLOADS: &str = "6f1c2a9e-41d7-4b0a-9c55-0e8d3b7a21f4";
const RELEASE: &str = "b83e07d2-5a6c-4f19-8d42-77c1e9f0a3b6";
const INVOICES: &str = "2d94f6b1-c038-47ae-b1f7-5a60d2c8e913";

/// Three threads at work: one with a wake held behind its turn, one waiting on a deploy, and one whose CI has passed.
fn a_working_day() -> Node {
    let mut node = Node::stopped();
    node.configure("[hosts.exec.inbox]\ncommand = [\"sh\", \"-c\", \"cat >/dev/null\"]\n");
    node.start(&[]);
    node.github.set_hourly_limit(5000);
    for (thread, name) in [
        (UPLOADS, "Fix the upload retries"),
        (RELEASE, "Release 2.4"),
        (INVOICES, "Round invoices to cents"),
    ] {
        node.ok(&["thread", "set", thread, "--name", name, "--route", "exec:inbox"]);
    }

    let repo = node.github.repo("acme/app");
    let issues: Vec<_> = (0..6)
        .map(|_| repo.open_issue("alice", "Uploads fail on slow links"))
        .collect();
    let pull = repo.open_pull("Retry failed uploads");
    let run = pull.head().workflow("CI");
    let [lint, _, build, docs] = ["lint", "test", "build", "docs"].map(|name| run.job(name));
    for job in [build, docs] {
        job.pass();
    }
    watch_in(&node, "app", UPLOADS, &["pr", &pull.url(), "--every", "15s"]);
    watch_in(&node, "app", UPLOADS, &["ticket", &issues[5].url(), "--attach"]);
    node.ok(&["thread", "set", UPLOADS, "--turn", "running"]);
    node.github.atomically(|| {
        lint.fail();
        pull.review(
            "maintainer",
            Verdict::ChangesRequested,
            "This retries for ever. Give it a limit.",
        );
    });

    fs::write(node.work().join("deploy.log"), "rolling out\n").unwrap();
    watch_in(
        &node,
        "infra",
        RELEASE,
        &["cmd", "--every", "30s", "--", "grep -q healthy ../deploy.log"],
    );
    watch_in(
        &node,
        "infra",
        RELEASE,
        &["timer", "45m", "--note", "check the error rate after the canary"],
    );

    let commit = node.github.repo("acme/billing").open_pull("Round to cents").head();
    let test = commit.check("test");
    watch_in(
        &node,
        "billing",
        INVOICES,
        &["ci", &commit.sha(), "--repo", "acme/billing"],
    );
    test.pass();
    node
}

#[test]
#[ignore = "needs Chromium"]
fn it_says_what_each_thread_waits_for_at_any_size_and_in_either_scheme() {
    let node = a_working_day();
    let browser = Browser::on_dashboard(&node);
    browser.sees_only(
        ".thread h3",
        &["Fix the upload retries", "Release 2.4", "Round invoices to cents"],
    );
    for words in [
        "1 failed",
        "1 running",
        "2 passed",
        "Retry failed uploads",
        "Blocked: checks",
        "Every 15s · next look",
        "Deadline in 7d",
        "Watching while the thread runs",
        "/infra",
    ] {
        browser.sees(".watch", words);
    }
    for words in ["/billing", "Route exec:inbox", RELEASE] {
        browser.sees(".origin", words);
    }
    browser.sees(".watch code", "grep -q healthy ../deploy.log");
    browser.sees("#quota", "of 5,000 points left");
    assert_eq!(
        browser.value("all('.watch a')[0].href"),
        "https://github.com/acme/app/pull/7"
    );

    assert!(browser.texts("[role=tooltip], .wake pre").is_empty());
    browser.hover(".waiting");
    assert_eq!(browser.texts("[role=tooltip]"), ["Watching pull request #7"]);
    browser.sees(".wake summary", "Held the turn is running");
    browser.sees(".wake summary", "Accepted");
    browser.sees(
        ".gist",
        "checks failed, 1 remark · pull request #7 “Retry failed uploads”",
    );
    browser.click(".wake summary");
    let held = node.one(&["thread", "show", UPLOADS]);
    assert_eq!(browser.texts(".wake pre"), [held["wakes"][0]["text"].as_str().unwrap()]);
    browser.click(".wake summary");
    browser.hover("h1");

    browser.sees_only(".toast, #paused", &[]);
    let mut backgrounds = Vec::new();
    for (name, width, height, scheme) in [("desktop", 1100, 1090, "light"), ("phone", 375, 1300, "dark")] {
        browser.emulate(width, height, scheme);
        // The manual's picture should not have a temporary folder's name in it.
        let work = json!(node.work().canonicalize().unwrap());
        browser.value(&format!(
            "all('bdi').forEach((it) => it.textContent = it.textContent.replace({work}, '/src'))"
        ));
        browser.photograph(name);
        assert!(
            browser.value("document.documentElement.scrollWidth").as_u64() <= Some(width.into()),
            "{name}"
        );
        backgrounds.push(browser.value("getComputedStyle(document.body).backgroundColor"));
    }
    assert_ne!(backgrounds[0], backgrounds[1]);
    assert_eq!(browser.errors(), json!([]));
}

#[test]
#[ignore = "needs Chromium"]
fn a_wake_is_followed_live_with_one_toast_and_its_text_stays_text() {
    let node = Node::started();
    let pull = node.github.repo("acme/app").open_pull(MARKUP);
    watch(&node, MARKUP, &["pr", &pull.url(), "--note", MARKUP]);
    watch(
        &node,
        MARKUP,
        &["cmd", "--", &format!("false # javascript:alert(1) {MARKUP}")],
    );
    let browser = Browser::on_dashboard(&node);
    assert!(browser.texts(".toast").is_empty());

    pull.head().check(MARKUP).fail();
    browser.sees(".wake summary", "Held nobody is listening");
    browser.click(".toast button");
    browser.sees(".wake pre", MARKUP);
    let offered = node.one(&["wait", "--thread", MARKUP, "--no-ack"]);
    node.ok(&["ack", offered["id"].as_str().unwrap()]);
    browser.sees(".wake summary", "Accepted");
    assert_eq!(
        browser.texts(".wake pre"),
        [offered["text"].as_str().unwrap()],
        "it stays open"
    );

    pull.comment("bob", MARKUP);
    until("there is a second wake", || browser.texts(".wake").len() == 2);
    assert_eq!(browser.texts(".toast b"), [MARKUP]);
    assert_eq!(
        browser.value("all('main img, #toasts img, a:not([href^=https])').length"),
        0
    );
    assert_eq!(browser.errors(), json!([]));
}

#[test]
#[ignore = "needs Chromium"]
fn a_quiet_pull_request_explains_its_silence_and_is_found_by_its_title() {
    let node = Node::started();
    let pull = node.github.repo("acme/app").open_pull("Retry failed uploads");
    watch(&node, "other", &["timer", "1h"]);
    watch(
        &node,
        "t",
        &["pr", &pull.url(), "--linger", "1h", "--ignore-author", "noisy"],
    );
    pull.comment("noisy", "+1");
    pull.comment(Author::bot("vercel"), "Preview is ready");
    let browser = Browser::on_dashboard(&node);
    browser.sees(".watch", "Minor news is held");
    browser.sees(".watch", "Remarks ignored: 1 by ignored authors");
    browser.press("/failed UPLOADS");
    until("one thread is left", || browser.texts(".thread h3") == ["t"]);
    assert_eq!(browser.errors(), json!([]));
}

#[test]
#[ignore = "needs Chromium"]
fn ten_thousand_watches_make_a_small_page_on_which_any_can_be_found() {
    let node = Node::started();
    start_timers(&node, 1000, 10_000);
    let browser = Browser::on_dashboard(&node);
    browser.sees("#totals", "1,000 threads waiting · 10,000 watches");
    assert_eq!(
        browser.value("[all('.thread').length, all('.watch').length]"),
        json!([30, 180])
    );
    browser.filter("THREAD-0007");
    browser.sees_only(".thread h3", &["thread-0007"]);
    assert_eq!(browser.texts(".watch").len(), 6);
    browser.enter(".fold");
    assert_eq!(browser.texts(".watch").len(), 10);
    assert_eq!(browser.value("document.activeElement.textContent"), "Show less");
}

#[test]
#[ignore = "needs Chromium"]
fn more_threads_take_the_focus_and_a_change_to_one_of_300_touches_no_other() {
    let node = Node::started();
    start_timers(&node, 300, 1800);
    let browser = Browser::on_dashboard(&node);
    for shown in (30..300).step_by(30) {
        browser.enter("[data-action=more]");
        until("the first new thread has the focus", || {
            browser.value("all('.thread').indexOf(document.activeElement)") == shown
        });
    }
    assert_eq!(browser.value("all('.thread').length"), 300);

    // A card that is drawn again loses any attribute that is not its own.
    browser.value("all('.thread').forEach((card) => card.setAttribute('data-untouched', ''))");
    node.ok(&["thread", "set", "thread-0007", "--name", "renamed"]);
    browser.sees_only(".thread:not([data-untouched]) h3", &["renamed"]);
    assert_eq!(browser.errors(), json!([]));
}
