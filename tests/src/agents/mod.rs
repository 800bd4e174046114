//! Real agent programs, woken by the real node. An `Agent` is one such program, talking to a scripted `Model`.
//! A `Scenario` is a test that must hold for it. [`sandbox`] fetches the programs, and cuts them off from the network.

mod chat;
mod claude_code;
mod codex;
mod copilot;
mod extension;
mod fixture;
mod model;
mod opencode;
mod pi;
pub mod sandbox;
mod scenarios;
mod terminal;

use std::panic;

use self::model::{Dialect, Model};
use crate::node::Node;

/// A real agent program. Every method blocks, and panics on a surprise. Dropping it ends the program.
trait Agent: Sized {
    /// Its name in `wakeful setup`.
    const NAME: &str;
    /// How it talks to a model.
    const DIALECT: Dialect;

    /// Whether it tells wakeful of an interrupt, which is then a Stop.
    const TELLS_OF_INTERRUPTS: bool = true;

    /// Writes the configuration that a user had before `wakeful setup`, with the model at `base_url`.
    fn configure(node: &mut Node, base_url: &str);

    /// Starts the program, after `wakeful setup`.
    fn start(node: &Node) -> Self;

    /// Opens a thread, and gives the id that [`Dialect::hear`] finds in its requests.
    fn open_thread(&mut self) -> String;

    /// Sends the user's words, and does not wait for the turn.
    fn prompt(&mut self, thread: &str, text: &str);

    /// Whether no turn is running.
    fn is_idle(&mut self, thread: &str) -> bool;

    /// Does what Esc does to a running turn.
    fn interrupt(&mut self, thread: &str);

    /// Ends the program.
    fn quit(&mut self);

    /// Starts the program again on a thread, with no prompt.
    fn resume(&mut self, node: &Node, thread: &str);

    /// Scenarios for this program alone.
    fn own_scenarios() -> Vec<Scenario> {
        Vec::new()
    }
}

/// A guarantee, and the test that panics if it is broken.
type Scenario = (&'static str, fn());

/// An agent program that can be run for real.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Program {
    /// Claude Code.
    ClaudeCode,
    /// Codex.
    Codex,
    /// GitHub Copilot CLI.
    Copilot,
    /// OpenCode.
    Opencode,
    /// Pi.
    Pi,
}

impl Program {
    /// Runs the scenarios whose names hold `filter`, and prints a line for each. Gives whether each passed.
    pub fn run(self, filter: &str) -> Vec<bool> {
        match self {
            Self::ClaudeCode => run::<claude_code::ClaudeCode>(filter),
            Self::Codex => run::<codex::Codex>(filter),
            Self::Copilot => run::<copilot::Copilot>(filter),
            Self::Pi => run::<pi::Pi>(filter),
            Self::Opencode => run::<opencode::OpenCode>(filter),
        }
    }
}

fn run<A: Agent>(filter: &str) -> Vec<bool> {
    let all = scenarios::shared::<A>().into_iter().chain(A::own_scenarios());
    let outcomes = all.filter(|(name, _)| name.contains(filter)).map(|(name, scenario)| {
        let passed = panic::catch_unwind(scenario).is_ok();
        println!("{} {}: {name}", if passed { "ok    " } else { "FAILED" }, A::NAME);
        passed
    });
    outcomes.collect()
}
