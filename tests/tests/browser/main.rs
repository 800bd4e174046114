//! The dashboard, in headless Chromium against the real node. These need `chromium` and `chromedriver`, so they run
//! only with `cargo test --test browser -- --ignored`.

mod driver;

use driver::{Browser, ENTER, TAB};
use futures::{StreamExt, stream};
use serde_json::json;
use wakeful_protocol::grpc::v1::{StartWatchRequest, wakeful_client::WakefulClient};
use wakeful_tests::{
    github::{Author, Fault, Verdict},
    node::{Node, Signal, until},
    sim::timer,
};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

fn watch(node: &Node, thread: &str, arguments: &[&str]) {
    node.ok(&[&["watch", arguments[0], "--thread", thread], &arguments[1..]].concat());
}

/// Three threads at work: one with a wake held behind its turn, one waiting on a deploy, and one that is done.
fn a_working_day() -> Node {
    let node = Node::started();
    node.github.set_hourly_limit(5000);
    let repo = node.github.repo("acme/app");
    let issues: Vec<_> = (0..6)
        .map(|_| repo.open_issue("alice", "Uploads fail on slow links"))
        .collect();
    watch(&node, "tidy-the-docs", &["timer", "10ms", "--wait"]);
    std::fs::write(node.work().join("deploy.log"), "rolling out\n").unwrap();
    watch(
        &node,
        "release-2.4",
        &["cmd", "--every", "30s", "--", "grep -q healthy deploy.log"],
    );
    watch(
        &node,
        "release-2.4",
        &["timer", "45m", "--note", "check the error rate after the canary"],
    );

    let pull = repo.open_pull("Retry failed uploads");
    let run = pull.head().workflow("CI");
    let [lint, _, build, docs] = ["lint", "test", "build", "docs"].map(|name| run.job(name));
    for job in [build, docs] {
        job.pass();
    }
    watch(&node, "fix-upload-retries", &["pr", &pull.url(), "--every", "15s"]);
    watch(&node, "fix-upload-retries", &["ticket", &issues[5].url(), "--attach"]);
    node.ok(&["thread", "set", "fix-upload-retries", "--turn", "running"]);
    node.github.atomically(|| {
        lint.fail();
        pull.review(
            "maintainer",
            Verdict::ChangesRequested,
            "This retries for ever. Give it a limit.",
        );
    });
    node
}

#[test]
#[ignore = "needs Chromium"]
fn it_says_what_each_thread_waits_for_at_any_size_and_in_either_scheme() {
    let node = a_working_day();
    let browser = Browser::on_dashboard(&node);
    assert_eq!(
        browser.texts(".thread h3"),
        ["fix-upload-retries", "release-2.4", "tidy-the-docs"]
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
    ] {
        browser.sees(".watch", words);
    }
    browser.sees(".watch code", "grep -q healthy deploy.log");
    assert_eq!(browser.texts(".ended .chip:not(.passed)"), ["fired"]);
    browser.sees("#quota", "of 5,000 points left");
    assert_eq!(
        browser.value("all('.watch a')[0].href"),
        "https://github.com/acme/app/pull/7"
    );

    assert!(browser.texts("[role=tooltip], .wake pre").is_empty());
    browser.hover(".waiting");
    assert_eq!(browser.texts("[role=tooltip]"), ["Watching pull request #7"]);
    browser.sees(".wake summary", "Held the turn is running");
    browser.sees(".gist", "pull request #7 “Retry failed uploads”: checks failed");
    browser.click(".wake summary");
    let held = node.one(&["thread", "show", "fix-upload-retries"]);
    assert_eq!(browser.texts(".wake pre"), [held["wakes"][0]["text"].as_str().unwrap()]);

    until("the toast has gone", || browser.texts(".toast").is_empty());
    let mut backgrounds = Vec::new();
    for (name, width, height, scheme) in [("desktop", 1100, 960, "light"), ("phone", 375, 1300, "dark")] {
        browser.emulate(width, height, scheme);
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
fn the_eye_closes_and_stops_one_watch_and_a_thread_is_stopped_by_keyboard() {
    let node = Node::started();
    for time in ["1h", "2h", "3h"] {
        watch(&node, "t", &["timer", time]);
    }
    let pending = || {
        node.ok(&["ls"])
            .iter()
            .filter(|watch| watch["state"] == "pending")
            .count()
    };
    let browser = Browser::on_dashboard(&node);
    let lid = || browser.value("getComputedStyle(all('.eye .closed')[0]).opacity");
    assert_eq!(lid(), "0");
    browser.hover(".eye");
    until("the eye closes", || lid() == "1");
    browser.click(".eye");
    browser.sees(".ended", "cancelled");
    browser.value("all('.eye')[0].dispatchEvent(new MouseEvent('click', { bubbles: true, detail: 2 }))");
    browser.sees(".watch", "Fires in");
    assert_eq!(pending(), 2, "the second click of two stops nothing more");

    browser.press(&format!("/{TAB}"));
    assert_eq!(browser.texts("[role=tooltip]"), ["Watching a timer (×2)"]);
    browser.press(&format!("{TAB}{ENTER}"));
    browser.sees("dialog", "Stop all watches of t?");
    browser.press(ENTER);
    assert_eq!(
        (browser.texts("dialog").len(), pending()),
        (0, 2),
        "the safe answer is the default"
    );
    browser.press(&format!("{ENTER}{TAB}{ENTER}"));
    browser.sees("#totals", "0 threads waiting · 0 watches");
    assert_eq!(pending(), 0);
    until("the focus is on the thread", || {
        browser.value("document.activeElement.dataset.key") == "t"
    });
}

#[test]
#[ignore = "needs Chromium"]
fn an_empty_page_helps_and_a_pasted_url_is_watched() {
    let node = Node::started();
    let repo = node.github.repo("acme/app");
    let (pull, issue) = (repo.open_pull("Fix"), repo.open_issue("alice", "Broken"));
    let browser = Browser::on_dashboard(&node);
    browser.sees(".empty", "wakeful setup");
    browser.click("#agent summary");
    browser.sees("#tools", "end your turn");
    browser.sees("#tools", "watch_pull_request");

    browser.click("[name=url]");
    browser.press(&format!(" <{}/files>{TAB}mine{ENTER}", pull.url().to_uppercase()));
    browser.sees(".watch", "pull request #1");
    browser.sees("#outcome", "Watching pull request #1");
    browser.click("[name=url]");
    browser.press(&format!("{}{ENTER}", issue.url()));
    browser.sees(".watch", "Watching while the thread runs");
    browser.sees("#outcome", "Watching issue #2");
    browser.press(&format!("javascript:alert(1){ENTER}"));
    browser.sees("#outcome", "is not a target");
    assert_eq!(node.ok(&["ls", "--thread", "mine"]).len(), 2);

    node.github.fail_next(
        1,
        Fault::RateLimit {
            resets_in: std::time::Duration::from_secs(600),
        },
    );
    browser.sees(".notice", "rate limiting");
}

#[test]
#[ignore = "needs Chromium"]
fn it_shows_nothing_without_a_login_and_says_when_it_is_no_longer_live() {
    let node = Node::started();
    watch(&node, "private-work", &["timer", "1h"]);
    let (link, browser) = (
        node.one(&["ui"])["url"].as_str().unwrap().to_owned(),
        Browser::start(&node),
    );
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

    let pid = node.one(&["status"])["pid"].as_i64().unwrap() as i32;
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
    browser.sees(".notice", "Not live");
}

#[test]
#[ignore = "needs Chromium"]
fn ten_thousand_watches_make_a_small_page_on_which_any_can_be_found() {
    let node = Node::started();
    node.runtime().block_on(async {
        let socket = format!("unix://{}", node.home().join("node.sock").display());
        let api = WakefulClient::connect(socket).await.unwrap();
        let start = async |number: usize| {
            let thread = format!("thread-{:04}", number % 1000).parse().unwrap();
            api.clone()
                .start_watch(StartWatchRequest::new(&thread, timer("20h")))
                .await
                .map(drop)
                .unwrap();
        };
        stream::iter(0..10_000)
            .map(start)
            .buffer_unordered(256)
            .collect::<()>()
            .await;
    });
    let browser = Browser::on_dashboard(&node);
    browser.sees("#totals", "1,000 threads waiting · 10,000 watches");
    assert_eq!(
        browser.value("[all('.thread').length, all('.watch').length]"),
        json!([30, 180])
    );
    browser.click("[data-action=more]");
    browser.sees(".more", "60 of 1,000");
    browser.press("/THREAD-0007");
    until("one thread is left", || browser.texts(".thread h3") == ["thread-0007"]);
    assert_eq!(browser.texts(".watch").len(), 10);
    browser.click(".fold");
    assert_eq!(browser.texts(".watch").len(), 6);
}
