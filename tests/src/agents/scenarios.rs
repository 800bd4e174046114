//! The scenarios that hold for every agent program, and some that several have among their own.

use std::{fs, os::unix::fs::PermissionsExt, thread::sleep, time::Duration};

use serde_json::json;

pub(super) use super::fixture::{Fixture, is_wake};
use super::{
    Agent, Scenario,
    model::{DONE, Message},
};
use crate::node::{Signal, until};

/// Long enough for a wake that must not come.
const A_WHILE: Duration = Duration::from_secs(2);

pub(super) fn shared<A: Agent>() -> Vec<Scenario> {
    vec![
        ("a_failure_wakes_the_thread_once", a_failure_wakes_the_thread_once::<A>),
        ("a_killed_node_still_wakes_once", a_killed_node_still_wakes_once::<A>),
        (
            "a_wake_waits_for_the_running_turn",
            a_wake_waits_for_the_running_turn::<A>,
        ),
        (
            "twenty_wakes_during_turns_are_each_seen_once",
            twenty_wakes_during_turns_are_each_seen_once::<A>,
        ),
        (
            "twelve_wakes_in_a_row_are_each_seen_once",
            twelve_wakes_in_a_row_are_each_seen_once::<A>,
        ),
        ("no_wake_overrides_an_interrupt", no_wake_overrides_an_interrupt::<A>),
        ("a_resumed_thread_is_woken_once", a_resumed_thread_is_woken_once::<A>),
    ]
}

fn a_failure_wakes_the_thread_once<A: Agent>() {
    let mut fixture = Fixture::<A>::new();
    let fail = fixture.watch();
    fail();
    fixture.woken_once();
}

fn a_killed_node_still_wakes_once<A: Agent>() {
    let mut fixture = Fixture::<A>::new();
    let fail = fixture.watch();
    fixture.node.signal(Signal::KILL);
    fail();
    fixture.node.start(&[]);
    fixture.woken_once();
}

fn a_wake_waits_for_the_running_turn<A: Agent>() {
    let mut fixture = Fixture::<A>::new();
    let fail = fixture.watch();
    fixture.hold();
    fail();
    until("the node holds the wake behind the turn", || {
        let view = fixture.view();
        view["turn"] == "running" && view["wakes"][0].is_object()
    });
    fixture.model.release();
    assert_eq!(
        fixture.woken_once(),
        Message::Assistant(DONE.into()),
        "the wake came before the turn's last words"
    );
}

fn twenty_wakes_during_turns_are_each_seen_once<A: Agent>() {
    each_is_seen_once::<A>(20, |fixture, number| {
        fixture.hold();
        let note = fixture.ring(number);
        until("the node has the wake", || {
            fixture.view()["wakes"].to_string().contains(&note)
        });
        fixture.model.release();
        note
    });
}

fn twelve_wakes_in_a_row_are_each_seen_once<A: Agent>() {
    each_is_seen_once::<A>(12, |fixture, number| fixture.ring(number));
}

fn each_is_seen_once<A: Agent>(wakes: usize, ring: fn(&mut Fixture<A>, usize) -> String) {
    let mut fixture = Fixture::<A>::new();
    let _fail = fixture.watch();
    let mut notes = Vec::new();
    for number in 1..=wakes {
        let note = ring(&mut fixture, number);
        until(&format!("the model sees {note}"), || fixture.times_seen(&note) > 0);
        fixture.rest();
        notes.push(note);
    }
    fixture.settle();
    let times: Vec<_> = notes.iter().map(|note| fixture.times_seen(note)).collect();
    assert_eq!(times, vec![1; wakes]);
}

/// Where the program hides an interrupt, the news comes with the user's next prompt.
fn no_wake_overrides_an_interrupt<A: Agent>() {
    let mut fixture = Fixture::<A>::new();
    let fail = fixture.watch();
    fixture.hold();
    fixture.agent.interrupt(&fixture.thread);
    fixture.rest();
    if A::TELLS_OF_INTERRUPTS {
        until("the watch is cancelled", || {
            fixture.view()["watches"][0]["state"] == "cancelled"
        });
    }
    fail();
    if !A::TELLS_OF_INTERRUPTS {
        until("the node has the wake", || fixture.view()["wakes"][0].is_object());
    }
    sleep(A_WHILE);
    assert_eq!(fixture.times_seen("lint"), 0, "a wake overrode the interrupt");
    fixture.begin("Carry on.");
    fixture.settle();
    let wakes = fixture.received().into_iter().filter(is_wake).count();
    assert_eq!(wakes, usize::from(!A::TELLS_OF_INTERRUPTS));
}

fn a_resumed_thread_is_woken_once<A: Agent>() {
    let mut fixture = Fixture::<A>::new();
    let fail = fixture.watch();
    fixture.agent.quit();
    fail();
    until("the node has the wake", || fixture.view()["wakes"][0].is_object());
    fixture.agent.resume(&fixture.node, &fixture.thread);
    fixture.woken_once();
}

/// For a program that has a hook after a shell command.
pub(super) fn a_new_pull_request_is_watched<A: Agent>() {
    let mut fixture = Fixture::<A>::set_up_with(&["--auto-watch"]);
    let pull = fixture.node.github.repo("acme/app").open_pull("Fix");
    let lint = pull.head().check("lint");
    let gh = fixture.node.work().join("gh");
    let script = format!(
        "#!/bin/sh\n[ $3 = --fill ] || echo 'a pull request already exists:'\necho {}\n[ $3 = --fill ]\n",
        pull.url()
    );
    fs::write(&gh, script).unwrap();
    fs::set_permissions(&gh, fs::Permissions::from_mode(0o755)).unwrap();
    for unwatched in ["./gh pr view --fill", "./gh pr create --fail"] {
        fixture.shell(unwatched);
        assert!(fixture.node.ok(&["ls"]).is_empty(), "{unwatched}");
    }
    fixture.shell("./gh pr create --fill");
    assert_eq!(
        fixture.times_seen("Watching pull request #1"),
        1,
        "the agent must be told"
    );
    lint.fail();
    fixture.woken_once();
}

/// For a program that is given full access.
pub(super) fn a_failed_run_wakes_across_a_restart<A: Agent>() {
    let mut fixture = Fixture::<A>::new();
    let [go, runs] = ["go", "runs"].map(|name| fixture.node.work().join(name));
    let command = format!(
        "echo >> {}; until [ -e {} ]; do sleep 0.1; done; echo 'error: lint found 3 faults'; exit 3",
        runs.display(),
        go.display()
    );
    let result = fixture.call("watch_run", &json!({ "command": command }));
    assert!(result.contains("End your turn"), "the model was told: {result}");
    fixture.node.signal(Signal::KILL);
    fs::write(go, "").unwrap();
    fixture.node.start(&[]);
    fixture.woken_once();
    let wake = fixture.received().into_iter().find(is_wake);
    assert!(
        matches!(&wake, Some(Message::User(text)) if text.contains("status 3") && text.contains("error: lint found")),
        "it must give the status and the cause: {wake:?}"
    );
    assert_eq!(fs::read_to_string(runs).unwrap(), "\n", "it must run once");
}
