//! Signals: a word from a person, an agent or a program to a thread that waits for it.

use serde::{Deserialize, Serialize};

use crate::{ThreadId, WatchId};

/// A signal that is waited for. Its name belongs to the thread.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SignalSpec {
    /// Up to 100 letters, digits and `-_./:#`, in any letter case.
    pub name: String,
}

impl SignalSpec {
    /// Waits for the signal with this name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into() }
    }
}

/// A signal to send.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Signal {
    /// Its name.
    pub name: String,
    /// A message of at most 4 KiB.
    pub text: String,
    /// The thread of the agent that sends it, if one does. It can signal another thread only while that one waits.
    pub from: Option<ThreadId>,
}

impl Signal {
    /// A signal from a person, with no message.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            text: String::new(),
            from: None,
        }
    }
}

/// What became of a signal. It is stored either way.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SignalReceipt {
    /// The watch that it fired. With none, it is kept for the thread's next watch on its name.
    pub watch: Option<WatchId>,
}

/// A signal that has come.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Signalled {
    /// Its name.
    pub name: String,
    /// Its message, without control characters.
    pub text: String,
    /// The id of the agent's thread, or else the word for its `sender`.
    pub from: String,
    /// What sort of sender it had.
    #[serde(default)]
    pub sender: Sender,
}

words! {
    /// Who sent a signal.
    #[derive(Default)]
    Sender, "a sender" {
        /// Someone who may operate the thread, through the command line or the API.
        #[default]
        Operator = "operator",
        /// An agent, through its tool.
        Agent = "agent",
        /// Whoever has the watch's URL.
        Url = "url",
    }
}
