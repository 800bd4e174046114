//! What holds for each program that wakeful joins through a JavaScript extension.

use std::fs;

use serde_json::{Value, json};

use super::{
    Agent, Scenario, chat,
    model::ModelRequest,
    scenarios::{self, Fixture, is_wake},
};
use crate::node::{self, Signal, until};

pub(super) const ALLOW_COMMANDS: &str = "WAKEFUL_ALLOW_COMMANDS";

pub(super) fn scenarios<A: Agent>() -> Vec<Scenario> {
    vec![
        (
            "a_new_pull_request_is_watched",
            scenarios::a_new_pull_request_is_watched::<A>,
        ),
        ("a_shell_knows_its_session", a_shell_knows_its_session::<A>),
        (
            "an_interrupt_while_the_node_is_down_is_stop",
            an_interrupt_while_the_node_is_down_is_stop::<A>,
        ),
        (
            "a_wake_whose_acceptance_was_lost_is_not_told_again",
            a_wake_whose_acceptance_was_lost_is_not_told_again::<A>,
        ),
        ("commands_need_the_users_word", commands_need_the_users_word::<A>),
    ]
}

/// These programs name no session in a request. One without wakeful's instructions is not heard, so its test fails.
pub(super) fn read_request(session: &str, body: &Value) -> Option<ModelRequest> {
    let is_instructed = body["messages"].to_string().contains("do not sleep or poll");
    Some(ModelRequest {
        thread: session.into(),
        messages: chat::messages(body).filter(|_| is_instructed)?,
    })
}

fn a_shell_knows_its_session<A: Agent>() {
    let mut fixture = Fixture::<A>::new();
    fixture.shell(&format!("{} watch timer 2s", node::binary().display()));
    assert_eq!(fixture.view()["id"], fixture.thread);
    until("the model receives the wake", || fixture.received().iter().any(is_wake));
    let hops = fixture.node.ok(&["doctor"]);
    assert!(
        hops.iter().any(|hop| hop["detail"] == "1 with the extension loaded"),
        "{hops:?}"
    );
}

fn an_interrupt_while_the_node_is_down_is_stop<A: Agent>() {
    let mut fixture = Fixture::<A>::new();
    let fail = fixture.watch();
    fixture.hold();
    fixture.node.signal(Signal::KILL);
    fixture.agent.interrupt(&fixture.thread);
    fixture.rest();
    fail();
    fixture.node.start(&[]);
    until("the watch is cancelled", || {
        fixture.view()["watches"][0]["state"] == "cancelled"
    });
    fixture.begin("Carry on.");
    fixture.rest();
    assert!(
        !fixture.received().iter().any(is_wake),
        "the wake overrode the interrupt"
    );
}

/// Plays a crash of both sides between the wake's arrival and its acceptance, by putting back an older store.
fn a_wake_whose_acceptance_was_lost_is_not_told_again<A: Agent>() {
    let mut fixture = Fixture::<A>::new();
    let fail = fixture.watch();
    fixture.agent.quit();
    fail();
    let thread = fixture.thread.clone();
    fixture.node.one(&["thread", "set", &thread, "--turn", "idle"]);
    fixture.node.one(&["wait", "--no-ack", "--thread", &thread]);
    fixture.node.signal(Signal::KILL);
    let store = fixture.node.home().join("store.redb");
    let unaccepted = fs::read(&store).unwrap();
    for _ in 0..2 {
        fs::write(&store, &unaccepted).unwrap();
        fixture.node.start(&[]);
        fixture.agent.resume(&fixture.node, &thread);
        until("the wake is accepted", || {
            fixture.view()["wakes"][0]["delivery"]["state"] == "accepted"
        });
        fixture.rest();
        fixture.begin(&format!("Are you there? ({})", fixture.received().len()));
        fixture.rest();
        assert_eq!(fixture.received().into_iter().filter(is_wake).count(), 1);
        fixture.agent.quit();
        fixture.node.signal(Signal::KILL);
    }
}

fn commands_need_the_users_word<A: Agent>() {
    let mut fixture = Fixture::<A>::new();
    let _fail = fixture.watch();
    assert_eq!(fixture.view()["access"], "full");
    fixture.agent.quit();
    fixture.node.env.remove(ALLOW_COMMANDS);
    fixture.agent.resume(&fixture.node, &fixture.thread);
    let told = fixture.call("watch_run", &json!({ "command": "true" }));
    assert_eq!(fixture.view()["access"], "restricted");
    assert_eq!(fixture.node.ok(&["ls"]).len(), 1, "{told}");
}
