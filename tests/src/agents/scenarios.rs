//! The scenarios that hold for every agent program. A [`Fixture`] is a program that is set up, with one thread open.

use std::{fs, thread};

use serde_json::{Value, json};

use super::{
    Agent, Model, Scenario,
    model::{self, DONE, HOLD, Message},
    sandbox,
};
use crate::node::{Node, Signal, until};

pub(super) fn shared<A: Agent>() -> Vec<Scenario> {
    vec![
        ("a_failure_wakes_the_thread_once", a_failure_wakes_the_thread_once::<A>),
        ("a_killed_node_still_wakes_once", a_killed_node_still_wakes_once::<A>),
        (
            "a_failed_run_wakes_across_a_restart",
            a_failed_run_wakes_across_a_restart::<A>,
        ),
        (
            "a_wake_waits_for_the_running_turn",
            a_wake_waits_for_the_running_turn::<A>,
        ),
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

fn a_failed_run_wakes_across_a_restart<A: Agent>() {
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

pub(super) struct Fixture<A> {
    pub(super) agent: A,
    pub(super) thread: String,
    pub(super) model: Model,
    pub(super) node: Node,
}

impl<A: Agent> Fixture<A> {
    pub(super) fn new() -> Self {
        let mut node = Node::stopped();
        node.env.remove("WAKEFUL_THREAD");
        node.env.insert("PATH", sandbox::path());
        let model = Model::serve(node.runtime(), A::DIALECT);
        A::configure(&mut node, &model.base_url);
        let setup = node.words(&["setup", A::NAME, "--yes"]);
        assert_eq!(setup.code, Some(0), "setup failed: {}{}", setup.stdout, setup.stderr);
        node.start(&[]);
        let mut agent = A::start(&node);
        let thread = agent.open_thread();
        Self {
            agent,
            thread,
            model,
            node,
        }
    }

    /// Has the model watch a new pull request and end its turn. Gives a way to fail its check.
    pub(super) fn watch(&mut self) -> impl Fn() + use<A> {
        let pull = self.node.github.repo("acme/app").open_pull("Fix");
        let lint = pull.head().check("lint");
        let result = self.call("watch_pull_request", &json!({ "url": pull.url() }));
        assert_eq!(
            self.node.ok(&["ls"]).len(),
            1,
            "no watch was started; the model was told: {result}"
        );
        move || lint.fail()
    }

    /// Has the model call a tool and end its turn. Gives what the model was told.
    pub(super) fn call(&mut self, tool: &str, arguments: &Value) -> String {
        let prompt = model::call(tool, arguments);
        self.begin(&prompt);
        self.rest();
        match self.received().pop() {
            Some(Message::ToolResult(result)) => result,
            other => panic!("the turn ended on {other:?}, not on the result of {tool}"),
        }
    }

    /// Starts a turn that runs until the model is released.
    pub(super) fn hold(&mut self) {
        self.begin(HOLD);
    }

    fn begin(&mut self, prompt: &str) {
        self.agent.prompt(&self.thread, prompt);
        until("the model receives the prompt", || {
            self.received().contains(&Message::User(prompt.into()))
        });
    }

    pub(super) fn rest(&mut self) {
        until("the turn ends", || self.agent.is_idle(&self.thread));
    }

    pub(super) fn received(&self) -> Vec<Message> {
        self.model.received(&self.thread)
    }

    /// The node's one thread.
    pub(super) fn view(&self) -> Value {
        let watches = self.node.ok(&["ls"]);
        let thread = watches[0]["thread"].as_str().expect("a watch has a thread");
        self.node.one(&["thread", "show", thread])
    }

    /// Asserts that the model gets one wake, about the failed check, and no other. Gives the message before it.
    pub(super) fn woken_once(&mut self) -> Message {
        until("the model receives the wake", || self.received().iter().any(is_wake));
        // With the wake accepted nothing is left to send, and a copy that the program still holds precedes this turn.
        until("the node counts the wake as delivered", || {
            self.view()["wakes"][0]["delivery"]["state"] == "accepted"
        });
        self.rest();
        self.begin("Is there anything else?");
        self.rest();
        let received = self.received();
        let wakes: Vec<_> = (0..received.len()).filter(|at| is_wake(&received[*at])).collect();
        assert_eq!(wakes.len(), 1, "the model must receive one wake");
        assert!(
            matches!(&received[wakes[0]], Message::User(text) if text.contains("lint")),
            "it must name the check"
        );
        received[wakes[0] - 1].clone()
    }
}

pub(super) fn is_wake(message: &Message) -> bool {
    matches!(message, Message::User(text) if text.starts_with("[wakeful]"))
}

impl<A> Drop for Fixture<A> {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("the model last received:");
            for message in self.model.received(&self.thread) {
                eprintln!("  {:.600}", format!("{message:?}"));
            }
            eprint!(
                "{}",
                fs::read_to_string(self.node.home().join("node.log")).unwrap_or_default()
            );
        }
    }
}
