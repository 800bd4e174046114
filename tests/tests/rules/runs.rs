//! Long commands and processes.

use wakeful_actors::ProcessState;
use wakeful_protocol::{Access, CommandLine, PidSpec, RunSpec, Spec, WatchRequest};

use wakeful_storage::Store;

use crate::prelude::*;

fn run(command: &str, pattern: Option<&str>) -> WatchRequest {
    let mut spec = RunSpec::new(CommandLine::new([command], "/work"));
    spec.pattern = pattern.map(Into::into);
    let mut request = WatchRequest::new(Spec::Run(spec));
    request.assume_access = Access::Full;
    request
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_told_within_two_seconds_with_its_cause() {
    let rig = Rig::new().await;
    rig.start(run("make", None)).await;
    let compiling = "compiling\n".repeat(2000);
    rig.machine
        .print("make", &format!("{compiling}error: `x` is not defined\n{compiling}"));
    pass(20 * MINUTE).await;
    rig.machine.exit("make", 2);
    let wakes = rig.wakes_in(2 * SECOND).await;
    let text = &wakes[0].text;
    assert!(
        text.contains("It failed with status 2 after 20m.") && text.contains("error: `x` is not defined"),
        "{text}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_quiet_command_writes_nothing_and_no_restart_runs_it_again() {
    let mut rig = Rig::new().await;
    rig.start(run("make", Some("warning"))).await;
    rig.restart().await;
    let commits = rig.store.stats().commits;
    rig.machine.print("make", "compiling\n");
    assert_eq!(rig.events_in(HOUR).await, []);
    assert_eq!(rig.store.stats().commits, commits);
    assert_eq!(rig.machine.begun(), ["make"]);
}

#[tokio::test(start_paused = true)]
async fn one_that_left_no_status_gives_up_with_its_output() {
    let mut rig = Rig::new().await;
    rig.start(run("make", None)).await;
    rig.machine.print("make", "step 3 of 9\n");
    rig.restart_after(HOUR, |rig| rig.machine.lose("make")).await;
    let events = rig.events().await;
    assert!(
        matches!(&events[..], [EventKind::GaveUp { reason: GiveUp::Lost, cause }] if cause.contains("step 3 of 9")),
        "{events:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn one_that_ended_in_time_is_not_expired_by_a_late_node() {
    let mut rig = Rig::new().await;
    rig.start(run("make", None)).await;
    rig.restart_after(2 * DAY, |rig| rig.machine.exit("make", 0)).await;
    assert_eq!(rig.news().await, ["finished"]);
}

#[tokio::test(start_paused = true)]
async fn the_deadline_and_lost_access_end_it() {
    let rig = Rig::new().await;
    let mut request = run("make", None);
    request.deadline = Deadline::After(MINUTE);
    rig.start(request).await;
    rig.machine.print("make", "step 1\nContinue? [y/N] ");
    let text = rig.wake().await.text;
    assert!(
        text.contains("was ended.\n```\nstep 1\nContinue? [y/N]\n```\n`wakeful logs w-"),
        "{text}"
    );
    assert!(rig.machine.running().is_empty());
    rig.start(run("make", None)).await;
    rig.set(Access::Restricted).await;
    assert!(rig.machine.running().is_empty());
    assert_eq!(rig.news().await, ["gave_up"]);
    assert_eq!(
        rig.try_start(run("make", None)).await.unwrap_err().code,
        ErrorCode::NotPermitted
    );
}

#[tokio::test(start_paused = true)]
async fn matches_gather_and_after_ten_wakes_only_the_end_is_told() {
    let rig = Rig::new().await;
    rig.start(run("train", Some("^epoch"))).await;
    for epoch in 1..=10 {
        rig.machine.print("train", &format!("epoch {epoch}\nloss 1\n"));
        pass(3 * SECOND).await;
        rig.machine.print("train", "epoch done\n");
        let wake = rig.wake().await;
        let text = format!("epoch {epoch}\nepoch done");
        assert_eq!(wake.events[0].kind, EventKind::Output { text });
        assert_eq!(wake.text.contains("only its end is told"), epoch == 10, "{}", wake.text);
    }
    rig.machine.print("train", "epoch 11\n");
    rig.quiet().await;
    rig.machine.exit("train", 0);
    assert_eq!(rig.news().await, ["finished"]);
}

#[tokio::test(start_paused = true)]
async fn a_line_matches_before_it_ends_or_across_a_pause() {
    let rig = Rig::new().await;
    rig.start(run("test", Some(r"upload \.\.\. FAILED|Continue\?"))).await;
    rig.machine.print("test", "test upload ... ");
    rig.quiet().await;
    for (printed, line) in [("FAILED\n", "test upload ... FAILED"), ("Continue?", "Continue?")] {
        rig.machine.print("test", printed);
        assert_eq!(rig.events().await, [EventKind::Output { text: line.into() }]);
    }
    rig.quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_thread_has_five_and_their_output_goes_with_their_watches() {
    let rig = Rig::new().await;
    for _ in 0..5 {
        assert!(!rig.start(run("make", None)).await.existing);
    }
    assert_eq!(
        rig.try_start(run("make", None)).await.unwrap_err().code,
        ErrorCode::Limit
    );
    assert_eq!(rig.machine.begun().len(), 5);
    rig.machine.exit("make", 0);
    pass(MINUTE).await;
    assert_eq!(rig.machine.kept(), 5);
    pass(8 * DAY).await;
    assert_eq!(rig.machine.kept(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_process_whose_id_was_reused_has_ended() {
    let mut rig = Rig::new().await;
    rig.set(Access::Restricted).await;
    rig.machine.spawn_process(7);
    rig.start(WatchRequest::new(Spec::Pid(PidSpec::new(7)))).await;
    rig.machine
        .set_process(7, ProcessState::Unreadable("too many open files".into()));
    rig.quiet().await;
    rig.restart_after(MINUTE, |rig| rig.machine.spawn_process(7)).await;
    assert_eq!(types(&rig.events_in(2 * SECOND).await), ["finished"]);
}
