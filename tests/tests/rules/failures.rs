//! Why it is red: the step and the log of a failure, and what stands in for them.

use wakeful_protocol::{Check, Quote};
use wakeful_tests::github::{Association, Job, LINK_OPERATION, Level, LogFault, SIGNATURE, TOKEN, runner_log};

use crate::prelude::*;

const CAUSE: &str = "error: the ledger does not balance";

fn failed_checks(events: impl IntoIterator<Item = EventKind>) -> Vec<Check> {
    let checks = events.into_iter().filter_map(|event| match event {
        EventKind::ChecksFailed { checks, .. } => Some(checks),
        _ => None,
    });
    checks.flatten().collect()
}

/// The one failure of the next wake, and its text.
async fn failure(rig: &Rig) -> (Check, String) {
    let wake = rig.wake().await;
    let checks = failed_checks(wake.events.into_iter().map(|event| event.kind));
    let [check] = checks.try_into().expect("one check failed");
    (check, wake.text)
}

async fn watched_job() -> (Rig, Job) {
    let rig = Rig::new().await;
    let job = rig.watched_pull().await.head().workflow("CI").job("test");
    (rig, job)
}

fn requests(rig: &Rig, operation: &str) -> usize {
    rig.github
        .log()
        .iter()
        .filter(|request| request.operation == operation)
        .count()
}

#[tokio::test(start_paused = true)]
async fn a_failure_comes_with_its_step_and_the_cause_from_far_up_its_log() {
    let (rig, job) = watched_job().await;
    rig.repo.require(&["test"]);
    job.run().job("docs").start();
    let chatter = (0..2000)
        .map(|number| format!("test case_{number} ... ok\n"))
        .collect::<String>();
    job.fail_in("cargo test", &format!("{chatter}\u{1b}[31m{CAUSE}\u{1b}[0m\n{chatter}"));
    let (check, text) = failure(&rig).await;
    assert_eq!(check.workflow.as_deref(), Some("CI"));
    assert_eq!((check.required, check.attempt), (true, Some(1)));
    assert_eq!(check.step.as_deref(), Some("cargo test"));
    let log = check.log.unwrap();
    assert!(log.len() <= 4096 && log.contains(CAUSE), "{log}");
    for noise in ["2027-01-15T", "[31m", "orphan"] {
        assert!(!log.contains(noise), "{log}");
    }
    assert!(text.contains(CAUSE) && text.contains("cargo test"), "{text}");
}

#[tokio::test(start_paused = true)]
async fn no_detail_is_fetched_for_a_pass_or_for_a_failure_that_was_told() {
    let (rig, job) = watched_job().await;
    let other = job.run().job("docs");
    other.set_log("all is well");
    other.pass();
    rig.quiet().await;
    assert_eq!(
        (requests(&rig, "FailureDetails"), requests(&rig, LINK_OPERATION)),
        (0, 0)
    );
    job.fail_in("cargo test", CAUSE);
    failure(&rig).await;
    assert_eq!(rig.events_in(2 * HOUR).await, []);
    assert_eq!((requests(&rig, "FailureDetails"), rig.github.downloads().len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_log_that_cannot_be_had_gives_way_to_annotations_and_holds_nothing_back() {
    let faults = [
        LogFault::Expired,
        LogFault::Slow(MINUTE),
        LogFault::Hang,
        LogFault::Dropped,
    ];
    for fault in faults.map(Some).into_iter().chain([None]) {
        let (rig, job) = watched_job().await;
        job.step("cargo test", Conclusion::Failure);
        job.annotate(Level::Warning, "src/old.rs", 1, "this is deprecated");
        job.annotate(Level::Failure, "src/ledger.rs", 42, "off by one");
        if let Some(fault) = fault {
            job.set_log(runner_log("cargo test", CAUSE));
            job.spoil_log(fault);
        }
        job.fail();
        let checks = failed_checks(rig.events_in(MINUTE + 11 * SECOND).await);
        assert_eq!(checks.len(), 1, "{fault:?}");
        assert_eq!(checks[0].step.as_deref(), Some("cargo test"), "{fault:?}");
        let log = checks[0].log.clone().unwrap_or_default();
        assert!(
            log.contains("src/ledger.rs:42") && log.contains("off by one"),
            "{fault:?}: {log}"
        );
        assert!(!log.contains("deprecated"), "{log}");
        assert_eq!(rig.watch().await.last_error, None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_log_that_is_slow_but_in_time_or_that_comes_whole_is_used() {
    for fault in [LogFault::Slow(5 * SECOND), LogFault::IgnoresRange] {
        let (rig, job) = watched_job().await;
        job.fail_in("cargo test", CAUSE);
        job.spoil_log(fault);
        assert!(failure(&rig).await.1.contains(CAUSE), "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_whose_detail_cannot_be_read_at_all_is_told_bare() {
    let (rig, job) = watched_job().await;
    rig.github.time_out_operation(Some("FailureDetails"));
    rig.github.fail_rest(Some(500));
    job.fail_in("cargo test", CAUSE);
    let (check, _) = failure(&rig).await;
    assert_eq!((check.step, check.log), (None, None));
    assert_eq!(rig.watch().await.last_error, None);
}

#[tokio::test(start_paused = true)]
async fn of_an_enormous_log_the_end_is_read_and_no_more_than_64_mib() {
    let (rig, job) = watched_job().await;
    // Long lines, which a debug build gets through quickly.
    let filler = format!("{}\n", ".".repeat((1 << 20) - 1)).repeat(70);
    job.set_log(filler + &runner_log("cargo test", CAUSE));
    job.fail();
    assert!(failure(&rig).await.1.contains(CAUSE));
    let size = |range: &str| {
        let (first, last) = range.strip_prefix("bytes=").unwrap().split_once('-').unwrap();
        last.parse::<usize>().unwrap() + 1 - first.parse::<usize>().unwrap()
    };
    let downloads = rig.github.downloads();
    let asked: usize = downloads
        .iter()
        .map(|download| size(download.range.as_ref().unwrap()))
        .sum();
    assert!(asked <= 64 << 20, "{downloads:?}");
}

#[tokio::test(start_paused = true)]
async fn an_app_is_explained_by_its_summary_and_a_status_by_its_description() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    let scan = pull.head().app_suite("scanner").job("scan");
    scan.summarise("2 new alerts", "A path is built from user input.");
    scan.fail();
    let log = failure(&rig).await.0.log.unwrap();
    assert!(
        log.contains("2 new alerts") && log.contains("built from user input"),
        "{log}"
    );

    let head = pull.push();
    head.status("coverage", StatusState::Failure);
    head.describe_status("coverage", "71% is under the target of 80%");
    assert_eq!(
        failure(&rig).await.0.log.as_deref(),
        Some("71% is under the target of 80%")
    );
    assert_eq!(requests(&rig, LINK_OPERATION), 0);
}

#[tokio::test(start_paused = true)]
async fn one_download_serves_every_thread() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    rig.runtime.start(&"u".parse().unwrap(), pr(&pull)).await.unwrap();
    let job = pull.head().check("test");
    rig.runtime
        .start(&"v".parse().unwrap(), ci(&pull.head().sha()))
        .await
        .unwrap();
    job.fail_in("cargo test", CAUSE);
    job.spoil_log(LogFault::Slow(2 * SECOND));
    let wakes = rig.wakes_in(2 * MINUTE).await;
    assert_eq!(wakes.iter().filter(|wake| wake.text.contains(CAUSE)).count(), 3);
    assert_eq!((rig.github.downloads().len(), requests(&rig, "FailureDetails")), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn the_token_stays_from_the_host_of_logs_and_the_signed_link_from_the_wake() {
    for rig in [Rig::new().await, Rig::with(|builder| builder.github(RemoteLogin)).await] {
        let head = rig.watched_pull().await.head();
        head.check("test").fail_in("cargo test", CAUSE);
        let broken = head.check("lint");
        broken.fail_in("cargo clippy", "error: unused");
        broken.spoil_log(LogFault::Dropped);
        let wake = rig.wake().await;
        assert!(wake.text.contains(CAUSE), "{}", wake.text);
        assert!(rig.github.downloads().iter().all(|download| !download.had_credentials));
        let shown = format!("{wake:?} {:?}", rig.view().await);
        assert!(!shown.contains(SIGNATURE) && !shown.contains(TOKEN), "{shown}");
    }
}

#[tokio::test(start_paused = true)]
async fn what_looks_like_a_token_is_masked_in_logs_and_annotations() {
    let secret = format!("ghp_{}", "a1B2".repeat(9));
    let (rig, job) = watched_job().await;
    job.fail_in("deploy", &format!("error: {secret} was refused"));
    let annotated = job.run().job("publish");
    annotated.annotate(Level::Failure, "publish.sh", 3, &format!("{secret} has expired"));
    annotated.fail();
    let wake = rig.wake().await;
    assert!(wake.text.contains("was refused") && wake.text.contains("has expired"));
    assert!(!format!("{wake:?}").contains(&secret), "{}", wake.text);
}

#[tokio::test(start_paused = true)]
async fn what_a_strangers_code_printed_is_left_out_unless_everyone_is_quoted() {
    let stranger = || Author::user("mallory", Association::None);
    for (author, quote, is_shown) in [
        (stranger(), Quote::Trusted, false),
        (stranger(), Quote::All, true),
        ("alice".into(), Quote::Trusted, true),
        (Author::bot("dependabot"), Quote::Trusted, true),
        (Author::viewer(), Quote::None, false),
    ] {
        let rig = Rig::new().await;
        let pull = rig.repo.open_pull("Their title");
        pull.set_author(author.clone());
        rig.start(pr_with(&pull, |spec| spec.remarks.quote = Some(quote))).await;
        let job = pull.head().check("test");
        job.annotate(Level::Failure, "src/a.rs", 1, CAUSE);
        job.summarise("Tests", CAUSE);
        job.fail_in("cargo test", CAUSE);
        let shown = format!("{:?}", rig.wake().await);
        assert_eq!(shown.contains(CAUSE), is_shown, "{author:?}, {quote}: {shown}");
        assert_eq!(shown.contains("Their title"), is_shown, "{author:?}, {quote}: {shown}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_log_that_one_thread_may_see_does_not_reach_one_that_may_not() {
    let rig = Rig::new().await;
    let pull = rig.repo.open_pull("A change");
    pull.set_author(Author::user("mallory", Association::None));
    let job = pull.head().check("test");
    rig.start(pr(&pull)).await;
    rig.runtime
        .start(&"ci".parse().unwrap(), ci(&pull.head().sha()))
        .await
        .unwrap();
    job.fail_in("cargo test", CAUSE);
    let wakes = rig.wakes_in(2 * MINUTE).await;
    assert_eq!(wakes.len(), 2);
    for wake in wakes {
        assert_eq!(
            format!("{wake:?}").contains(CAUSE),
            wake.thread != rig.thread,
            "{}",
            wake.text
        );
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_first_three_distinct_failures_have_a_log() {
    let rig = Rig::new().await;
    let run = rig.watched_pull().await.head().workflow("CI");
    for name in ["build", "docs", "lint", "package", "test"] {
        run.job(name).fail_in(name, &format!("error: {name} is broken"));
    }
    let checks = failed_checks(rig.events().await);
    assert_eq!(checks.len(), 5);
    assert_eq!(checks.iter().filter(|check| check.log.is_some()).count(), 3);
}

#[tokio::test(start_paused = true)]
async fn cancelled_jobs_do_not_crowd_out_the_failure() {
    let rig = Rig::new().await;
    let run = rig.watched_pull().await.head().workflow("CI");
    for number in 0..29 {
        run.job(&format!("build ({number})")).finish(Conclusion::Cancelled);
    }
    run.job("zip").fail_in("zip", CAUSE);
    let text = rig.wake().await.text;
    assert!(text.contains(CAUSE), "{text}");
    let lines = Vec::from_iter(text.lines().filter(|line| line.contains("cancelled")));
    assert!(matches!(lines[..], [line] if line.contains("29")), "{text}");
    assert_eq!(rig.github.downloads().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_the_base_shares_says_so() {
    for fails_on_base in [true, false] {
        let (rig, job) = watched_job().await;
        let base = rig.repo.tip().workflow_on("CI", "push");
        base.job("docs").fail();
        base.job("test").finish(if fails_on_base {
            Conclusion::Failure
        } else {
            Conclusion::Success
        });
        job.fail();
        let (check, text) = failure(&rig).await;
        assert_eq!(check.fails_on_base, fails_on_base);
        assert_eq!(text.to_lowercase().contains("also fails on"), fails_on_base, "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_ejection_gives_the_check_that_failed_in_the_queue() {
    let rig = Rig::new().await;
    let pull = rig.watched_pull().await;
    let run = pull.enqueue().workflow_on("CI", "merge_group");
    run.job("lint").pass();
    run.job("test").fail_in("cargo test", CAUSE);
    rig.quiet().await;
    pull.eject("failed_checks");
    let wake = rig.wake().await;
    let queue_checks = &wake.watches[0].current.queue_checks;
    assert!(
        matches!(&queue_checks[..], [check] if check.name == "test"),
        "{queue_checks:?}"
    );
    assert!(wake.text.contains(CAUSE), "{}", wake.text);
    pull.push();
    rig.quiet().await;
    assert_eq!(rig.watch().await.current.queue_checks, []);
}

#[tokio::test(start_paused = true)]
async fn each_attempt_has_its_own_log_and_the_third_says_that_reruns_do_not_help() {
    let (rig, job) = watched_job().await;
    for attempt in 1..=3 {
        job.fail_in("cargo test", &format!("error: try {attempt}"));
        let (check, text) = failure(&rig).await;
        assert_eq!((check.attempt, check.failures), (Some(attempt), attempt));
        assert!(text.contains(&format!("error: try {attempt}")), "{text}");
        assert_eq!(text.contains("not helping"), attempt == 3, "{text}");
        job.rerun();
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_during_a_download_is_final() {
    let (rig, job) = watched_job().await;
    job.fail_in("cargo test", CAUSE);
    job.spoil_log(LogFault::Slow(8 * SECOND));
    pass(MINUTE + 2 * SECOND).await;
    assert_eq!(rig.github.downloads().len(), 1);
    rig.act(ThreadAction::Stop).await;
    rig.quiet().await;
}
