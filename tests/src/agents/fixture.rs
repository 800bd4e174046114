//! A [`Fixture`] is an agent program that is set up, with one thread open.

use std::{fs, thread};

use serde_json::{Value, json};

use super::{
    Agent, Model,
    model::{self, HOLD, Message},
    sandbox,
};
use crate::node::{Node, until};

pub(super) struct Fixture<A> {
    pub(super) agent: A,
    pub(super) thread: String,
    pub(super) model: Model,
    pub(super) node: Node,
}

impl<A: Agent> Fixture<A> {
    pub(super) fn new() -> Self {
        Self::set_up_with(&[])
    }

    /// `flags` are for `wakeful setup`.
    pub(super) fn set_up_with(flags: &[&str]) -> Self {
        let mut node = Node::stopped();
        node.env.remove("WAKEFUL_THREAD");
        node.env.insert("PATH", sandbox::path());
        let model = Model::serve(node.runtime(), A::DIALECT);
        A::configure(&mut node, &model.base_url);
        let setup = node.words(&[&["setup", A::NAME, "--yes"], flags].concat());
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
        self.obey(&model::call(tool, arguments))
    }

    /// The same for a shell command.
    pub(super) fn shell(&mut self, command: &str) -> String {
        self.obey(&model::shell(command))
    }

    fn obey(&mut self, prompt: &str) -> String {
        self.begin(prompt);
        self.rest();
        let result = self.received().into_iter().rev().find_map(|message| match message {
            Message::ToolResult(result) => Some(result),
            _ => None,
        });
        result.unwrap_or_else(|| panic!("the model had no result for: {prompt}"))
    }

    /// Starts a turn that runs until the model is released.
    pub(super) fn hold(&mut self) {
        self.model.hold();
        self.begin(&format!("{HOLD} ({})", self.received().len()));
    }

    pub(super) fn begin(&mut self, prompt: &str) {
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

    /// Starts a timer that fires at once. Gives the words by which its wake is known.
    pub(super) fn ring(&self, number: usize) -> String {
        let note = format!("bell {number};");
        let view = self.view();
        let thread = view["id"].as_str().expect("a thread has an id");
        self.node
            .one(&["watch", "timer", "1ms", "--thread", thread, "--note", &note]);
        note
    }

    /// How often some words are in what the model was last given.
    pub(super) fn times_seen(&self, words: &str) -> usize {
        format!("{:?}", self.received()).matches(words).count()
    }

    /// Waits for every wake to be accepted, and then has one more turn, which any second copy would precede.
    pub(super) fn settle(&mut self) {
        until("the node counts each wake as delivered", || {
            let view = self.view();
            let mut wakes = view["wakes"].as_array().into_iter().flatten();
            wakes.all(|wake| wake["delivery"]["state"] == "accepted")
        });
        self.rest();
        self.begin("Is there anything else?");
        self.rest();
    }

    /// Asserts that the model gets one wake, about the failed check, and no other. Gives the message before it.
    pub(super) fn woken_once(&mut self) -> Message {
        until("the model receives the wake", || self.received().iter().any(is_wake));
        self.settle();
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
