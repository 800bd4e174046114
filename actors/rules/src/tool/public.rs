//! What a host sees of the tools.

#![warn(missing_docs)]

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value};
use wakeful_protocol::{Access, Caller, Environment, Generation};

/// A tool, as a model is told of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tool {
    /// Its name.
    pub name: &'static str,
    /// When to use it.
    pub description: &'static str,
    /// The JSON Schema of its arguments.
    pub input_schema: Map<String, Value>,
    /// What calling it does, which decides whether a host should ask first.
    pub effect: Effect,
}

/// What a tool does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// Nothing.
    Lists,
    /// Starts a watch that runs nothing, or changes the options of one that is running.
    Watches,
    /// Ends one of the thread's own watches.
    Cancels,
    /// Runs a command, now and later. Never lift a host's approval prompt for such a tool.
    RunsCommands,
    /// Sends a signal, which can wake another thread.
    Signals,
}

/// A model's call, and what only its host can say about it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToolCall {
    /// The tool.
    pub name: String,
    /// The model's arguments.
    pub arguments: Value,
    /// Who is calling.
    pub caller: Caller,
    /// The thread's generation when the call was issued, for a host that queues calls.
    pub generation: Option<Generation>,
    /// The access to assume if none has been reported.
    pub assume_access: Access,
    /// Where commands run. Without one they are refused.
    pub directory: Option<PathBuf>,
    /// The `PATH` for commands, if not the runtime's.
    pub path: Option<String>,
    /// The agent's environment, for commands. It lies over the runtime's own.
    pub environment: Option<Environment>,
    /// The user's time zone, such as `Europe/Berlin`, if not the runtime's.
    pub zone: Option<String>,
}

impl ToolCall {
    /// A call by the thread's own agent.
    pub fn new(name: impl Into<String>, arguments: Value) -> Self {
        Self {
            name: name.into(),
            arguments,
            caller: Caller::Agent,
            generation: None,
            assume_access: Access::Restricted,
            directory: None,
            path: None,
            environment: None,
            zone: None,
        }
    }
}

/// A tool's result. A refusal is an [`Error`](wakeful_protocol::Error) instead, whose message is for the model too.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolResult {
    /// The result in words.
    pub text: String,
    /// The result as data. A start's has `watchId`. It repeats the words as `text`, since some hosts show only this.
    pub structured: Value,
}

impl ToolResult {
    pub(crate) fn new(text: String, mut structured: Value) -> Self {
        structured["text"] = text.clone().into();
        Self { text, structured }
    }
}
