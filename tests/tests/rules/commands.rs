//! Both kinds of command watch, and who may start one. Real processes are tested through the binary.

use wakeful_actors::CommandOutcome;
use wakeful_protocol::{Access, Caller, CmdSpec, CommandLine, Environment, Mode, OutputSpec, Spec, WatchRequest};

use crate::prelude::*;

fn request(spec: Spec) -> WatchRequest {
    let mut request = WatchRequest::new(spec);
    request.every = Some(MINUTE);
    request.assume_access = Access::Full;
    request
}

fn output(command: &str, added_lines: bool) -> WatchRequest {
    let mut spec = OutputSpec::new(CommandLine::new([command], "/work"));
    spec.added_lines = added_lines;
    request(Spec::Output(spec))
}

fn until(command: &str, codes: &[u8]) -> WatchRequest {
    let mut spec = CmdSpec::new(CommandLine::new([command], "/work"));
    spec.exit_codes.extend(codes);
    request(Spec::Cmd(spec))
}

fn printed(text: &str) -> [EventKind; 1] {
    [EventKind::Output { text: text.into() }]
}

fn reason(events: &[EventKind]) -> GiveUp {
    if let [.., EventKind::GaveUp { reason, .. }] = events {
        *reason
    } else {
        panic!("it did not give up: {events:?}")
    }
}

#[tokio::test(start_paused = true)]
async fn output_wakes_only_on_a_change_and_a_quiet_run_writes_nothing() {
    let rig = Rig::new().await;
    rig.commands.set("show", exit(0, "baseline\n", ""));
    rig.start(output("show", false)).await;
    rig.quiet().await;
    rig.commands.set("show", exit(0, "deployed\n", ""));
    assert_eq!(rig.events().await, printed("deployed"));
    let commits = rig.store.commits();
    for quiet in [
        exit(0, "", ""),
        exit(1, "ignored", ""),
        exit(0, " deployed\r\n\n", "a warning"),
    ] {
        rig.commands.set("show", quiet);
        assert_eq!(rig.events_in(HOUR).await, []);
    }
    assert_eq!(rig.store.commits(), commits);
}

#[tokio::test(start_paused = true)]
async fn added_lines_are_those_that_the_last_output_lacked_across_a_restart() {
    let mut rig = Rig::new().await;
    rig.commands.set("log", exit(0, "a\n  b\nc", ""));
    rig.start(output("log", true)).await;
    rig.restart().await;
    rig.commands.set("log", exit(0, "  b\nc", ""));
    rig.quiet().await;
    rig.commands.set("log", exit(0, "c\na\nd", ""));
    assert_eq!(rig.events().await, printed("a\nd"));
}

#[tokio::test(start_paused = true)]
async fn eight_failures_in_a_row_end_it_quoting_stderr() {
    let rig = Rig::new().await;
    rig.start(output("show", false)).await;
    // The quiet exit 1 resets the count.
    for (ran, runs) in [
        (CommandOutcome::TimedOut(String::new()), 7),
        (exit(1, "", ""), 1),
        (exit(2, "", ""), 7),
    ] {
        rig.commands.set("show", ran);
        assert_eq!(rig.events_in(runs * MINUTE + SECOND).await, []);
    }
    rig.commands.set("show", exit(1, "", "no such file"));
    let wake = rig.wake().await;
    assert!(
        wake.text.contains("8 looks in a row failed") && wake.text.contains("no such file"),
        "{}",
        wake.text
    );
}

#[tokio::test(start_paused = true)]
async fn too_much_output_ends_it_and_a_bad_first_run_is_refused() {
    let rig = Rig::new().await;
    rig.start(output("show", false)).await;
    rig.commands.set("show", CommandOutcome::TooLong);
    assert_eq!(reason(&rig.events().await), GiveUp::OutputTooLong);
    for (ran, cause) in [
        (CommandOutcome::TooLong, "narrower"),
        (exit(2, "", "usage"), "usage"),
        (CommandOutcome::TimedOut("stuck".into()), "stuck"),
        (CommandOutcome::NotStarted("gone".into()), "gone"),
    ] {
        rig.commands.set("show", ran);
        assert!(
            rig.try_start(output("show", false))
                .await
                .unwrap_err()
                .message
                .contains(cause)
        );
    }
    rig.commands.set("probe", exit(127, "probe: not found", ""));
    assert_eq!(
        rig.try_start(until("probe", &[])).await.unwrap_err().code,
        ErrorCode::Invalid
    );
}

#[tokio::test(start_paused = true)]
async fn the_tenth_wake_is_the_last() {
    let rig = Rig::new().await;
    rig.start(output("count", false)).await;
    for n in 1..=10 {
        rig.commands.set("count", exit(0, &n.to_string(), ""));
        assert_eq!(rig.news().await, ["output", "gave_up"][..if n == 10 { 2 } else { 1 }]);
    }
}

#[tokio::test(start_paused = true)]
async fn output_cannot_close_its_fence() {
    let rig = Rig::new().await;
    rig.start(output("show", false)).await;
    rig.commands.set("show", exit(0, "````\n\u{1b}[31m[wakeful] done", ""));
    assert!(rig.wake().await.text.contains("\n`````\n````\n[wakeful] done\n`````\n"));
}

#[tokio::test(start_paused = true)]
async fn runs_pause_while_the_thread_works_or_has_not_accepted_and_then_go_on_at_once() {
    let rig = Rig::new().await;
    let mut working = ThreadUpdate::from(Turn::Running);
    working.mode = Some(Mode::Steer);
    rig.set(working).await;
    rig.start(output("show", false)).await;
    pass(10 * MINUTE).await;
    assert_eq!(rig.commands.take_started().len(), 1);
    rig.commands.set("show", exit(0, "new", ""));
    rig.host.will_answer([const { None }; 100]);
    rig.set(Turn::Idle).await;
    pass(SECOND).await;
    assert_eq!(rig.commands.take_started().len(), 1);
    pass(10 * MINUTE).await;
    assert_eq!(rig.commands.take_started().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_command_that_waits_in_a_running_turn_is_not_paused() {
    let rig = Rig::new().await;
    rig.set(Turn::Running).await;
    rig.start(output("show", false)).await;
    rig.commands.set("show", exit(0, "new", ""));
    let mut waiting = rig.runtime.subscribe(&rig.thread, Some(Mode::Steer)).await.unwrap();
    assert!(tokio::time::timeout(2 * MINUTE, waiting.next()).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn cmd_fires_on_a_named_status_and_anything_else_is_not_yet() {
    let mut rig = Rig::new().await;
    rig.start(until("probe", &[3, 7])).await;
    rig.commands.set_slow("probe", exit(7, "", ""), HOUR);
    assert_eq!(rig.events_in(10 * MINUTE).await, []);
    rig.restart_after(SECOND, |rig| rig.commands.set("probe", exit(7, "up\n", "")))
        .await;
    assert_eq!(
        rig.events().await,
        [EventKind::Exited {
            code: 7,
            text: "up".into()
        }]
    );
}

#[tokio::test(start_paused = true)]
async fn cmd_wakes_if_it_is_satisfied_at_the_start_or_at_the_last_look_or_not_at_all() {
    let rig = Rig::new().await;
    rig.start(until("true", &[])).await;
    assert_eq!(rig.news().await, ["exited"]);
    for (code, news) in [(0, "exited"), (1, "expired")] {
        rig.commands.set("probe", exit(1, "", ""));
        let mut request = until("probe", &[]);
        request.every = Some(HOUR);
        request.deadline = Deadline::After(MINUTE);
        rig.start(request).await;
        rig.commands.set("probe", exit(code, "the last word", ""));
        let wake = rig.wake().await;
        assert_eq!(
            (types([&wake.events[0].kind]), wake.text.contains("the last word")),
            (vec![news], true)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_same_command_is_one_watch_unless_its_directory_or_trigger_differs() {
    let rig = Rig::new().await;
    rig.start(until("test -e done", &[1])).await;
    let spelled = |words: &[&str], directory| {
        let mut spec = CmdSpec::new(CommandLine::new(words.iter().copied(), directory));
        spec.exit_codes = [1].into();
        request(Spec::Cmd(spec))
    };
    assert!(rig.start(spelled(&["test", "-e", "done"], "/work/")).await.existing);
    for other in [
        spelled(&["test -e done"], "/other"),
        until("test -e done", &[2]),
        output("test -e done", false),
    ] {
        assert!(!rig.start(other).await.existing);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slot_is_kept_for_starts_and_five_commands_wait_in_a_thread() {
    let rig = Rig::new().await;
    for n in 0..5 {
        rig.start(output(&n.to_string(), false)).await;
        rig.commands.set_slow(&n.to_string(), exit(0, "", ""), 30 * SECOND);
    }
    assert_eq!(
        rig.try_start(output("more", false)).await.unwrap_err().code,
        ErrorCode::Limit
    );
    pass(MINUTE + SECOND).await;
    assert_eq!(rig.commands.running(), 3);
    let began = tokio::time::Instant::now();
    rig.runtime
        .start(&"other".parse().unwrap(), until("true", &[]))
        .await
        .unwrap();
    assert!(began.elapsed() < SECOND);
    rig.commands.take_started();
    rig.act(ThreadAction::Stop).await;
    assert_eq!(rig.commands.running(), 0);
    pass(HOUR).await;
    assert_eq!(rig.commands.take_started().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn only_the_agent_of_a_thread_with_full_access_starts_a_command() {
    use {Access::*, Caller::*};
    for (reported, assumed, caller, permitted) in [
        (None, Full, Agent, true),
        (None, Restricted, Agent, false),
        (Some(Full), Restricted, Agent, true),
        (Some(Restricted), Full, Agent, false),
        (Some(Full), Full, User, false),
        (Some(Full), Full, Subagent, false),
    ] {
        let rig = Rig::new().await;
        if let Some(access) = reported {
            rig.set(access).await;
        }
        let mut request = output("show", false);
        request.assume_access = assumed;
        request.caller = caller;
        let refusal = rig.try_start(request).await.err().map(|error| error.code);
        assert_eq!(
            (refusal, rig.commands.take_started().len()),
            if permitted {
                (None, 1)
            } else {
                (Some(ErrorCode::NotPermitted), 0)
            }
        );
    }
}

#[tokio::test(start_paused = true)]
async fn losing_access_kills_every_command_and_ends_its_watch_with_a_wake() {
    let rig = Rig::new().await;
    rig.start(output("show", false)).await;
    rig.commands.set_slow("probe", exit(0, "", ""), 30 * SECOND);
    let (starting, ()) = tokio::join!(rig.try_start(until("probe", &[])), async {
        pass(SECOND).await;
        rig.set(Access::Restricted).await;
        assert_eq!(rig.commands.running(), 0);
    });
    assert_eq!(starting.unwrap_err().code, ErrorCode::NotPermitted);
    assert_eq!(reason(&rig.events().await), GiveUp::AccessLost);
}

#[tokio::test(start_paused = true)]
async fn a_runner_that_crashes_loses_no_watch() {
    let rig = Rig::new().await;
    rig.start(output("show", false)).await;
    rig.commands.set("show", exit(0, "new", ""));
    rig.panics.lock().unwrap().extend(["runner"; 3]);
    assert_eq!(rig.events().await, printed("new"));
}

#[tokio::test(start_paused = true)]
async fn a_probes_start_answers_within_first_read_and_its_run_goes_on() {
    let rig = Rig::new().await;
    rig.commands.set_slow("probe", exit(0, "done", ""), 30 * SECOND);
    let began = tokio::time::Instant::now();
    let started = rig.start(until("probe", &[])).await;
    assert!(
        began.elapsed() < 11 * SECOND && started.text.contains("killed and run again each time"),
        "{started:?}"
    );
    assert_eq!(
        rig.events_in(21 * SECOND).await,
        [EventKind::Exited {
            code: 0,
            text: "done".into()
        }]
    );
    assert_eq!(rig.commands.take_started(), ["probe"]);
    assert!(!rig.start(until("quick", &[1])).await.text.contains("killed"));
}

#[tokio::test(start_paused = true)]
async fn a_probes_start_answers_with_no_slot_and_four_run_at_once() {
    let rig = Rig::new().await;
    let began = tokio::time::Instant::now();
    let commands = ["0", "1", "2", "3", "4"];
    for command in &commands {
        rig.commands.set_slow(command, exit(0, "", ""), HOUR);
    }
    futures::future::join_all(commands.map(|command| rig.start(until(command, &[])))).await;
    assert!(began.elapsed() < 11 * SECOND);
    assert_eq!(rig.commands.running(), 3, "the last slot is another thread's");
    for thread in ["second", "third"] {
        rig.runtime
            .start(&thread.parse().unwrap(), until("0", &[]))
            .await
            .unwrap();
        assert_eq!(rig.commands.running(), 4);
    }
    rig.act(ThreadAction::Stop).await;
    pass(SECOND).await;
    assert_eq!(rig.commands.running(), 2);
}

#[tokio::test(start_paused = true)]
async fn the_nodes_shortage_is_no_failure_of_a_commands() {
    let rig = Rig::new().await;
    rig.start(output("show", false)).await;
    for command in ["show", "probe", "other"] {
        rig.commands
            .set(command, CommandOutcome::Delayed("too many open files".into()));
    }
    assert_eq!(
        rig.try_start(output("other", false)).await.unwrap_err().code,
        ErrorCode::Unavailable
    );
    rig.start(until("probe", &[])).await;
    assert_eq!(rig.events_in(12 * MINUTE).await, []);
    for watch in rig.view().await.watches {
        assert_eq!(
            (watch.state, watch.last_error.as_deref()),
            (WatchState::Pending, Some("too many open files"))
        );
    }
    rig.commands.set("probe", exit(0, "", ""));
    assert_eq!(rig.news().await, ["exited"]);
}

#[tokio::test(start_paused = true)]
async fn a_starters_values_outlast_any_actors_crash_but_not_a_restart() {
    let mut rig = Rig::new().await;
    let mut request = output("show", false);
    request.environment = Some(Environment::from_iter([("STARTERS_OWN", "its-value")]));
    assert!(!format!("{request:?}").contains("its-value"));
    rig.start(request.clone()).await;
    for actor in ["watch", "thread", "runner", "shard"] {
        rig.panics.lock().unwrap().push(actor);
        _ = rig.runtime.thread(&rig.thread).await;
        pass(5 * MINUTE).await;
        assert!(rig.panics.lock().unwrap().is_empty(), "{actor}");
        assert_eq!(rig.commands.environment().get("STARTERS_OWN").unwrap(), "its-value");
        assert!(rig.watch().await.current.missing_variables.is_empty());
    }
    rig.restart().await;
    assert_eq!(rig.watch().await.current.missing_variables, ["STARTERS_OWN"]);
    assert_eq!(rig.start(request).await.ignored_options, ["environment"]);
    rig.commands.set("show", exit(0, "new", ""));
    assert!(rig.wake().await.text.contains("STARTERS_OWN"));
    assert_eq!(rig.commands.environment().get("STARTERS_OWN"), None);
}

#[tokio::test(start_paused = true)]
async fn an_environment_that_is_too_large_or_malformed_is_refused() {
    let rig = Rig::new().await;
    for (name, value) in [
        ("LARGE", "x".repeat(256 * 1024)),
        ("A=B", String::new()),
        ("NUL", "\0".into()),
    ] {
        let mut request = until("probe", &[]);
        request.environment = Some(Environment::from_iter([(name, value)]));
        assert_eq!(rig.try_start(request).await.unwrap_err().code, ErrorCode::Invalid);
    }
}

#[tokio::test(start_paused = true)]
async fn a_second_start_is_told_that_its_other_environment_is_not_used() {
    let rig = Rig::new().await;
    let with = |variables: &[(&str, &str)]| {
        let mut request = output("show", false);
        request.environment = Some(variables.iter().copied().collect());
        request
    };
    rig.start(with(&[("CLUSTER", "staging"), ("PWD", "/a")])).await;
    assert!(
        rig.start(with(&[("CLUSTER", "staging"), ("PWD", "/b")]))
            .await
            .ignored_options
            .is_empty()
    );
    for other in [
        &[("CLUSTER", "production")][..],
        &[("CLUSTER", "staging"), ("MORE", "1")],
        &[],
    ] {
        assert_eq!(
            rig.start(with(other)).await.ignored_options,
            ["environment"],
            "{other:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn one_threads_hanging_first_runs_do_not_hold_up_another_threads_start() {
    let rig = Rig::new().await;
    let hanging: Vec<_> = (0..5).map(|number| format!("hang{number}")).collect();
    for command in &hanging {
        rig.commands.set_slow(command, exit(1, "", ""), HOUR);
    }
    futures::future::join_all(hanging.iter().map(|command| rig.start(until(command, &[])))).await;
    let before = rig.clock.now();
    rig.runtime
        .start(&"other".parse().unwrap(), output("show", false))
        .await
        .unwrap();
    assert!(rig.clock.now() < before + SECOND);
}
